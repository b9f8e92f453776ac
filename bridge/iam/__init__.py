"""Read IAM policies: what a change to one grants or takes away, and whom a role's trust policy lets in."""
