"""The providers that may outlive a tofu command, in any version whose protocol the pool speaks."""

from bridge.providers import REGISTRIES, WRITING_NO_FILES


def objection(address: str) -> str | None:
    """Neither a protocol nor a schema tells whether a provider writes files or runs programs."""
    registry, _, name = address.partition("/")
    if registry in REGISTRIES.values() and name in WRITING_NO_FILES:
        return None
    return "it may write files or run programs"
