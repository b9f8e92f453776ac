"""Mistakes in `kubernetes:` that show without running anything. Paths start at the cluster."""

from collections.abc import Iterator

from bridge.errors import Problem
from bridge.kube.connection import as_base64_pem, as_https_url
from bridge.kube.errors import KubeError
from bridge.settings import Deferred
from components.kubernetes.settings import KubernetesSettings

_HERE = ("kubernetes",)
_LOGINS = "tokenCommand, token, clientCertificate with clientKey, or kubeconfigData"


def kubernetes_problems(settings: KubernetesSettings, *, sandbox: bool) -> Iterator[Problem]:
    """A sandbox cluster needs none of these settings, but those that it has must be right for later."""
    yield from _value_problems(settings)
    logins = {"clientCertificate" if key == "clientKey" else key for key in settings.credentials}
    logins |= {"tokenCommand"} if settings.token_command is not None else set()
    if settings.kubeconfig is not None:
        yield from _file_problems(settings, logins, sandbox=sandbox)
    elif logins or settings.endpoint is not None or settings.ca_data is not None:
        yield from _login_problems(settings, logins)
    elif not sandbox:
        message = f"kubeconfig is required: the ambient one is never used. Or give endpoint and {_LOGINS}."
        yield Problem(_HERE, message)


def _file_problems(settings: KubernetesSettings, logins: set[str], *, sandbox: bool) -> Iterator[Problem]:
    if settings.context is None and not sandbox:
        yield Problem(_HERE, "context is required: the ambient one is never used.")
    others = {"endpoint": settings.endpoint, "caData": settings.ca_data}
    for key in sorted(logins | {key for key, value in others.items() if value is not None}):
        yield Problem((*_HERE, key), f"give kubeconfig or {key}, not both.")


def _login_problems(settings: KubernetesSettings, logins: set[str]) -> Iterator[Problem]:
    if len(logins) != 1:
        yield Problem(_HERE, f"give one way to sign in: {_LOGINS}.")
    if settings.kubeconfig_data is None:
        if settings.endpoint is None:
            yield Problem(_HERE, "endpoint is required.")
        if settings.context is not None:
            yield Problem((*_HERE, "context"), "context is for kubeconfig and kubeconfigData.")
    if (settings.client_certificate is None) != (settings.client_key is None):
        yield Problem(_HERE, "give both clientCertificate and clientKey.")


def _value_problems(settings: KubernetesSettings) -> Iterator[Problem]:
    for key, value in settings.credentials.items():
        if not (isinstance(value, Deferred) and value.lone_keys[:1] in (("modules",), ("secretEnv",))):
            yield Problem(
                (*_HERE, key),
                "a credential is read at each use, so it must be one reference and nothing else: "
                "${{ modules.NAME.OUTPUT }} or ${{ secretEnv.NAME }}.",
            )
    if settings.token_command == []:
        yield Problem((*_HERE, "tokenCommand"), "name a program.")
    words: object = settings.token_command
    for word in words if isinstance(words, list) else [words]:
        if isinstance(word, Deferred) and "secretEnv" in word.roots:
            message = "a command line is stored in clear. Let the command read that variable itself."
            yield Problem((*_HERE, "tokenCommand"), message)
    for key, text, check in (
        ("endpoint", settings.endpoint, as_https_url),
        ("caData", settings.ca_data, as_base64_pem),
    ):
        if isinstance(text, str):
            try:
                check("it", text)
            except KubeError as error:
                yield Problem((*_HERE, key), str(error))
