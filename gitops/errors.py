"""The error that this package raises for a handoff that is invalid, or too large for Kubernetes."""


class HandoffError(ValueError):
    """The handoff cannot be published as it is. The message names the key."""
