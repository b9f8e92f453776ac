"""Ask Azure who is signed in, for `stacks doctor`."""

import json
from collections.abc import Mapping

from bridge.kube.kubeconfig import locate
from components.azure.settings import AzureSettings
from components.caller import ask


def caller(azure: AzureSettings, environ: Mapping[str, str]) -> str:
    """The user's name, or the application's id."""
    words = [
        locate("stacks-aro"),
        "whoami",
        f"--subscription-id={azure.subscription_id}",
        *azure.sign_in_flags(),
    ]
    return str(json.loads(ask("Azure", words, environ, prefix="stacks-aro: ")))
