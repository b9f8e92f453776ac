"""Decide which providers may be pooled, that is, kept running between tofu commands. `route` asks."""

from bridge.providers import REGISTRIES, WRITING_NO_FILES


def objection(address: str) -> str | None:
    """Why the provider may not be pooled, or None if it may.

    It goes by a fixed list, since neither a protocol nor a schema tells whether a provider writes files or
    runs programs.
    """
    registry, _, name = address.partition("/")
    if registry in REGISTRIES.values() and name in WRITING_NO_FILES:
        return None
    return "it may write files or run programs"
