"""Build the `Connection` to a cluster from `kubernetes:` settings whose values are modules' outputs."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pulumi

from bridge.kube.connection import Connection, as_base64_pem, as_https_url
from bridge.kube.errors import KubeError
from bridge.kube.kubeconfig import from_text
from bridge.kube.late_credentials import ENDPOINT, SERVER_IN
from bridge.settings import Deferred
from bridge.terraform.spec import FROM_ENVIRONMENT
from components.gitops.outputs import Resolved, resolve_outputs
from components.kubernetes.settings import KubernetesSettings
from components.platform import BuildContext
from gitops.unknown import is_unknown


def connection(
    settings: KubernetesSettings,
    written: KubernetesSettings,
    context: BuildContext,
    *,
    proxy_url: str | None,
    ca_data: str | None,
) -> Connection:
    """`written` are the same settings with their references, which is how the credentials are kept."""

    def server_in(text: str) -> dict[str, Any]:
        return from_text(text, settings.context, context.project_dir)[0]

    endpoint: Any = settings.endpoint
    authority: Any = None
    if settings.kubeconfig_data is not None:
        server = _in_clear(server_in, settings.kubeconfig_data)
        endpoint = _in_clear(lambda it: it.get("server"), server) if endpoint is None else endpoint
        authority = _in_clear(lambda it: it.get("certificate-authority-data"), server)
    if settings.ca_data is not None:
        authority = _in_clear(partial(as_base64_pem, "caData"), settings.ca_data)
    sources = {key: _source(each, context) for key, each in written.credentials.items()}
    if sources and isinstance(written.endpoint, Deferred) and written.endpoint.lone_keys[:1] == ("modules",):
        sources[ENDPOINT] = _source(written.endpoint, context)
    elif written.endpoint is None:
        sources[SERVER_IN] = sources["kubeconfigData"]
    outlines = pulumi.Output.all(*(each._outline for each in context.earlier_modules.values()))
    return Connection(
        endpoint=_in_clear(lambda text: as_https_url("endpoint", text), endpoint),
        ca_data=ca_data or authority,
        token_command=() if settings.token_command is None else _without_secrets(settings.token_command),
        context=settings.context,
        proxy_url=proxy_url,
        credentials=sources or None,
        generation=outlines.apply(lambda found: " ".join(each.generation for each in found)),
    )


def _source(reference: object, context: BuildContext) -> Any:
    assert isinstance(reference, Deferred)
    root, name, *keys = reference.lone_keys
    if root == "secretEnv":
        return {FROM_ENVIRONMENT: name}
    return context.earlier_modules[str(name)]._as_credential(tuple(keys))


def _without_secrets(command: Any) -> pulumi.Output[Any]:
    def checked(resolved: Resolved) -> Any:
        if resolved.secrets:
            raise pulumi.RunError(
                "kubernetes.tokenCommand has a sensitive value, and a command line is stored in clear. "
                "If the value is no secret, have the module give it with nonsensitive()."
            )
        return command

    return resolve_outputs(command).apply(checked)


def _in_clear(derive: Callable[..., Any], *values: Any) -> pulumi.Output[Any]:
    """An address or a CA is no secret, although modules often mark them so, and a teardown needs them."""

    def checked(known: list[Any]) -> Any:
        try:
            return pulumi.UNKNOWN if any(map(is_unknown, known)) else derive(*known)
        except KubeError as error:
            raise pulumi.RunError(f"kubernetes: {error}") from None

    return pulumi.Output.unsecret(pulumi.Output.all(*values).apply(checked))
