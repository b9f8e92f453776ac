"""Why an app has no manifests to show."""

from bridge.errors import BridgeError


class NotRendered(BridgeError):
    """The message is the reason."""


class Broken(NotRendered):
    """The engine refuses it, and so would Argo CD."""


class Unavailable(NotRendered):
    """Something that it needs cannot be had here, so it may be sound."""
