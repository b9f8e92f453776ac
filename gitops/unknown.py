"""The marker for a handoff value that is not known until apply, as in a preview or `stacks check`."""

UNKNOWN = "(known after apply)"


def is_unknown(value: object) -> bool:
    """Whether the value is unknown, or is text with an unknown part."""
    return isinstance(value, str) and UNKNOWN in value
