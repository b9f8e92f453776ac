"""What runs where, and moving it on: `versions`, `upgrade`, and the checks before an upgrade."""
