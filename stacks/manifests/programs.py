"""Run Helm, Kustomize and Git for a render."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from bridge.toolchain import SHORT_LIVED_GO
from stacks.manifests.errors import NotRendered, Unavailable

TIMEOUT = 60


def output_of(
    command: Sequence[str | Path],
    failure: type[NotRendered],
    *,
    cwd: Path | None = None,
    variables: Mapping[str, str] | None = None,
    given: str = "",
) -> str:
    """It reaches no cluster, and asks for no password. If it fails, `failure` is raised with its message."""
    quiet = {"KUBECONFIG": os.devnull, "GIT_TERMINAL_PROMPT": "0", **SHORT_LIVED_GO}
    try:
        reply = subprocess.run(
            command,
            input=given,
            cwd=cwd,
            env={**os.environ, **quiet, **(variables or {})},
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=TIMEOUT,
            start_new_session=True,  # With no terminal, ssh cannot prompt.
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise Unavailable(f"{Path(command[0]).name} did not finish in {TIMEOUT} s.") from None
    except OSError as error:
        raise Unavailable(f"{Path(command[0]).name} could not run: {error.strerror}.") from None
    if reply.returncode:
        said = reply.stderr.partition("Use --debug")[0]
        raise failure(" ".join((said.partition("Error: ")[2] or said).split()))
    return reply.stdout
