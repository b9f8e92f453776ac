"""The `kubernetes:` section of a cluster."""

from bridge.settings import Later, Settings


class KubernetesSettings(Settings):
    """A cluster in a kubeconfig file, or one that a module makes. The ambient context is never used."""

    alternatives = tuple(
        frozenset(each.split())
        for each in ("kubeconfig", "kubeconfigData", "token", "tokenCommand", "clientCertificate clientKey")
    )

    kubeconfig: str | None = None
    """A file. It needs `context`."""
    context: str | None = None
    """The one to use in `kubeconfig`, or in a `kubeconfigData` that has several."""

    endpoint: Later[str] | None = None
    """The API server's URL, or its host. With `kubeconfigData`, it takes the place of the one in there."""
    ca_data: Later[str] | None = None
    """The API server's CA, as PEM or as PEM in base64. Default: the machine's CAs."""
    token_command: Later[list[Later[str]]] | None = None
    """A program that prints an ExecCredential, and its arguments. It runs at each use."""
    token: Later[str] | None = None
    """A reference to a module's output or to `secretEnv`, as are the three below."""
    client_certificate: Later[str] | None = None
    """PEM, or PEM in base64. It needs `clientKey`."""
    client_key: Later[str] | None = None
    kubeconfig_data: Later[str] | None = None
    """The text of a whole kubeconfig."""

    @property
    def credentials(self) -> dict[str, object]:
        """The secret ones that are set, by their key in stacks.yaml."""
        given = {
            "token": self.token,
            "clientCertificate": self.client_certificate,
            "clientKey": self.client_key,
            "kubeconfigData": self.kubeconfig_data,
        }
        return {key: value for key, value in given.items() if value is not None}
