"""What a user's shell gets from `stacks sandbox env`, besides the variables that every run gets."""

import os
import shlex
import shutil
from pathlib import Path

from bridge import toolchain
from bridge.files import private_dir, write_atomically
from bridge.providers import REGISTRIES
from stacks.sandbox.home import Home
from stacks.sandbox.kubernetes import write_kubeconfig

_SOURCES = (*REGISTRIES.values(), "github.com", ".githubusercontent.com")
"""Where `tofu init` gets providers and public modules."""


def variables(home: Home, of_a_run: dict[str, str], cluster: str | None) -> dict[str, str]:
    """Some tools ignore an endpoint's variable, so HTTPS goes to the emulator too, which refuses it."""
    tools = private_dir(home.root / "bin")
    path = [each for each in of_a_run["PATH"].split(os.pathsep) if each != str(tools)]
    _wrap_aws(tools, shutil.which("aws", path=os.pathsep.join(path)))
    tofu = toolchain.require(toolchain.TOFU)
    ours = [tools, *([tofu.parent] if tofu.is_relative_to(toolchain.cache_dir()) else [])]
    chosen = {
        "PATH": os.pathsep.join(dict.fromkeys([*map(str, ours), *path])),
        "HTTPS_PROXY": of_a_run["HTTP_PROXY"],
        "NO_PROXY": ",".join([of_a_run["NO_PROXY"], *_SOURCES]),
    }
    if cluster is not None:
        # One that has no API server gets no context, or kubectl would work on another cluster.
        contexts = dict.fromkeys([cluster, *home.clusters] if cluster in home.clusters else [])
        chosen["KUBECONFIG"] = str(file := home.root / f"kubeconfig.{cluster}")
        write_kubeconfig(home, list(contexts), file)
    return of_a_run | chosen


def _wrap_aws(tools: Path, aws: str | None) -> None:
    """For SQS, RDS and EMR, version 1 of the CLI takes an endpoint from its flag alone."""
    if aws is None:
        (tools / "aws").unlink(missing_ok=True)
        return
    flag = '${AWS_ENDPOINT_URL:+--endpoint-url "$AWS_ENDPOINT_URL"}'
    write_atomically(tools / "aws", f'#!/bin/sh\nexec {shlex.quote(aws)} {flag} "$@"\n'.encode(), mode=0o700)
