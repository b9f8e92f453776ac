"""Resolve a revision for the controller, and check a commit out for a Job.

Credentials are never on a command line or in a Git configuration file.
"""

import base64
import os
import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote, urlsplit

from pydantic import Field

from bridge.errors import BridgeError
from bridge.files import write_atomically
from stacks.operator.resource import Part, Source


class GitError(BridgeError):
    """The repository cannot be read, or lacks the revision."""


class Credentials(Part):
    """The keys of an Argo CD repository Secret that git needs, and the servers' keys."""

    username: str = ""
    password: str = Field(default="", repr=False)
    bearer_token: str = Field(default="", repr=False)
    ssh_private_key: str = Field(default="", repr=False)
    insecure: bool = False
    proxy: str = Field(default="", repr=False)
    no_proxy: str = ""
    known_hosts: str = ""

    @property
    def user(self) -> str:
        return self.username or "x-access-token"


def resolve(source: Source, credentials: Credentials) -> str:
    """The commit that the revision names now."""
    name = source.revision
    wanted = [f"{name}^{{}}", name, f"refs/heads/{name}", f"refs/tags/{name}^{{}}", f"refs/tags/{name}"]
    with _environment(credentials) as environ:
        listed = _git(["ls-remote", "--", source.repository, *wanted], environ, timeout=60)
    commits = {ref: commit for commit, _, ref in (line.partition("\t") for line in listed.splitlines())}
    for ref in wanted:
        if ref in commits:
            return commits[ref]
    raise GitError(f'{source.repository} has no branch or tag "{name}". A commit needs its full id.')


def check_out(source: Source, commit: str, credentials: Credentials, folder: Path) -> None:
    with _environment(credentials) as environ:
        _git(["init", "--quiet", str(folder)], environ)
        _git(["-C", str(folder), "fetch", "--quiet", "--depth=1", "--", source.repository, commit], environ)
        _git(["-C", str(folder), "checkout", "--quiet", "FETCH_HEAD"], environ)


def for_modules(source: Source, credentials: Credentials, folder: Path) -> dict[str, str]:
    """Variables with which tofu can fetch `git::` modules from the same server. They hold no secret."""
    variables, server = {}, urlsplit(source.repository)
    if credentials.ssh_private_key:
        variables["GIT_SSH_COMMAND"] = _ssh_command(credentials, folder)
    if credentials.password and server.scheme in ("http", "https"):
        login = ":".join(quote(each, safe="") for each in (credentials.user, credentials.password))
        write_atomically(folder / "logins", f"{server.scheme}://{login}@{server.netloc}\n".encode())
        helper = f"store --file={shlex.quote(str(folder / 'logins'))}"
        variables |= {
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": "credential.helper",
            "GIT_CONFIG_VALUE_0": helper,
        }
    return variables


def _git(arguments: list[str], environ: dict[str, str], timeout: float = 900) -> str:
    try:
        return subprocess.run(
            ["git", *arguments],
            env=environ,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout,
            check=True,
        ).stdout
    except subprocess.CalledProcessError as error:
        if "terminal prompts disabled" in error.stderr:
            raise GitError(
                "the repository wants credentials, and none of this namespace's repositorySecrets "
                "has any that it accepts."
            ) from None
        raise GitError(f"git: {' '.join(error.stderr.split())[:500]}") from None
    except subprocess.TimeoutExpired:
        raise GitError(f"the repository gave no answer in {timeout:.0f} s.") from None


@contextmanager
def _environment(credentials: Credentials) -> Iterator[dict[str, str]]:
    # A redirect could lead past the allow-list, and take the credentials along.
    settings = {"http.followRedirects": "false", "credential.helper": ""}
    settings |= {"http.lowSpeedLimit": "1", "http.lowSpeedTime": "60"}
    if credentials.bearer_token:
        settings["http.extraHeader"] = f"Authorization: Bearer {credentials.bearer_token}"
    elif credentials.password:
        pair = f"{credentials.user}:{credentials.password}"
        settings["http.extraHeader"] = f"Authorization: Basic {base64.b64encode(pair.encode()).decode()}"
    if credentials.insecure:
        settings["http.sslVerify"] = "false"
    environ = {
        **os.environ,
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_ALLOW_PROTOCOL": "http:https:ssh",
        "LC_ALL": "C",
    }
    if credentials.proxy:
        settings["http.proxy"] = credentials.proxy
        environ |= dict.fromkeys(("no_proxy", "NO_PROXY"), credentials.no_proxy)
    environ["GIT_CONFIG_COUNT"] = str(len(settings))
    for index, (key, value) in enumerate(settings.items()):
        environ |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    with tempfile.TemporaryDirectory() as folder:
        yield {**environ, "GIT_SSH_COMMAND": _ssh_command(credentials, Path(folder))}


def _ssh_command(credentials: Credentials, folder: Path) -> str:
    key, hosts = folder / "key", folder / "known_hosts"
    # ssh refuses a key without its last newline.
    write_atomically(key, f"{credentials.ssh_private_key.strip()}\n".encode())
    write_atomically(hosts, credentials.known_hosts.encode())
    options = {
        "BatchMode": "yes",
        "IdentitiesOnly": "yes",
        "IdentityFile": f'"{key}"' if credentials.ssh_private_key else "none",
        "UserKnownHostsFile": f'"{hosts}"',
        "StrictHostKeyChecking": "no" if credentials.insecure else "yes",
        "ConnectTimeout": "30",
    }
    return shlex.join(["ssh", *(f"-o{name}={value}" for name, value in options.items())])
