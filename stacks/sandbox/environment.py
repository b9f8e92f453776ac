"""The variables that point a tool at the sandbox, and those that must not reach it."""

import configparser
import io
import os
import re
import shutil
import sys
import sysconfig
from collections.abc import Mapping
from pathlib import Path

from bridge import toolchain
from bridge.files import write_atomically
from stacks.sandbox.azure import environment as azure
from stacks.sandbox.home import LOOPBACK, Home, SandboxError

DEFAULT_ACCOUNT = "123456789012"
DEFAULT_REGION = "us-east-1"
SECRET_KEY = "sandbox"
KUBECTL = toolchain.Package("kubernetes-client", "1.34.3")

_USERS_OWN = re.compile(
    r"(AWS|TF_AWS|AMAZON|ARM|AZURE|MSI|IDENTITY|GOOGLE|GCLOUD|CLOUDSDK|KUBE|KUBERNETES|ARGOCD)_.*"
    r"|KUBECONFIG|BOTO_CONFIG|HELM_(KUBE|REPOSITORY|REGISTRY).*|(HTTPS?|ALL|NO)_PROXY"
    r"|PULUMI_(ACCESS_TOKEN|BACKEND_URL|CONFIG_PASSPHRASE.*)",
    re.IGNORECASE,
)


def is_users_own(name: str) -> bool:
    """Whether the variable could lead a tool to a real cloud, cluster, proxy or state store."""
    return _USERS_OWN.fullmatch(name) is not None


def aws_variables(home: Home, account: str | None = None) -> dict[str, str]:
    emulator = f"http://{home.address('aws')}"
    return {
        "AWS_ENDPOINT_URL": emulator,
        "AWS_ACCESS_KEY_ID": _access_key(account),
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        "AWS_REGION": DEFAULT_REGION,
        "AWS_DEFAULT_REGION": DEFAULT_REGION,
        "AWS_CONFIG_FILE": str(home.aws_config),
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
        # S3 Control puts the account in front of the endpoint's host. Only a proxy saves that name from DNS.
        "HTTP_PROXY": emulator,
        "NO_PROXY": f"{LOOPBACK},localhost",
    }


def variables(home: Home, account: str | None, path: str) -> dict[str, str]:
    return {
        "STACKS_SANDBOX": "1",
        "KUBECONFIG": str(home.kubeconfig),
        **aws_variables(home, account),
        **azure.variables(home),
        "AZURE_CONFIG_DIR": str(home.root / "azure"),
        "CLOUDSDK_CONFIG": str(home.root / "gcloud"),
        "HELM_CONFIG_HOME": str(home.root / "helm-client"),
        "HELM_CACHE_HOME": str(home.root / "helm-client"),
        "PULUMI_BACKEND_URL": f"file://{home.state}",
        "PULUMI_CONFIG_PASSPHRASE_FILE": str(home.state / "passphrase"),
        "PULUMI_PYTHON_CMD": sys.executable,
        "PULUMI_SKIP_UPDATE_CHECK": "true",
        "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
        "CHECKPOINT_DISABLE": "1",
        "PATH": os.pathsep.join(dict.fromkeys([*map(str, _tool_folders()), *path.split(os.pathsep)])),
    }


def add_profiles(home: Home, accounts: Mapping[str, str | None]) -> None:
    """Stand in for the user's named AWS profiles."""
    config = configparser.ConfigParser(interpolation=None)
    config.read(home.aws_config)
    for name, account in accounts.items():
        config["default" if name == "default" else f"profile {name}"] = {
            "aws_access_key_id": _access_key(account),
            "aws_secret_access_key": SECRET_KEY,
        }
    text = io.StringIO()
    config.write(text)
    write_atomically(home.aws_config, text.getvalue().encode())


def _access_key(account: str | None) -> str:
    """The emulator takes the account from the access key."""
    if account is not None and not re.fullmatch(r"[0-9]{12}", account):
        raise SandboxError(f'An AWS account id has 12 digits, and "{account}" has not.')
    return account or DEFAULT_ACCOUNT


def install_clients(*, kubectl: bool) -> None:
    """What a user's shell needs. A Pulumi from its makers comes with its language hosts."""
    if kubectl and shutil.which("kubectl") is None:
        toolchain.install(KUBECTL)
    if toolchain.require(toolchain.PULUMI).is_relative_to(toolchain.cache_dir()):
        toolchain.install(toolchain.PULUMI_PYTHON_HOST)


def _tool_folders() -> list[Path]:
    """Our console scripts, and our copies of Pulumi and kubectl unless the user has their own."""
    folders = [Path(sysconfig.get_path("scripts"))]
    if (pulumi := toolchain.find(toolchain.PULUMI)) and pulumi.is_relative_to(toolchain.cache_dir()):
        folders += [pulumi.parent, toolchain.PULUMI_PYTHON_HOST.prefix / "bin"]
    if KUBECTL.installed and shutil.which("kubectl") is None:
        folders.append(KUBECTL.prefix / "bin")
    return folders
