"""The `kubernetes:` section of a cluster."""

from bridge.settings import Settings


class KubernetesSettings(Settings):
    """Any existing cluster. The ambient kubectl context is never used."""

    kubeconfig: str | None = None
    """Required outside the sandbox."""
    context: str | None = None
    """Required outside the sandbox."""
