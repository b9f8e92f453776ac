"""Wait until the load balancers and nodes that a cluster's controllers made are gone.

Only those controllers can remove them cleanly, so `drain` and `release` wait here before they remove one.
"""

import subprocess
from collections.abc import Sequence

from bridge.errors import BridgeError
from bridge.kube.kubeconfig import locate
from bridge.kube.waiting import Deadline
from bridge.plugin.call import Call

_TIMEOUT = 300


def wait_for_leftovers(call: Call, command: Sequence[str] | None, deadline: Deadline) -> None:
    """Run `command`, which prints a line for each leftover, until it prints nothing."""
    if command:
        deadline.wait("load balancers and nodes to go", lambda: _list(call, command))


def _list(call: Call, command: Sequence[str]) -> list[str]:
    try:
        reply = subprocess.run(
            [locate(command[0]), *command[1:]],
            env=call.environ,
            cwd=call.project_dir,
            capture_output=True,
            text=True,
            timeout=_TIMEOUT,
            check=True,
        )
    except (OSError, subprocess.SubprocessError) as error:
        reason = error.stderr.strip() if isinstance(error, subprocess.CalledProcessError) else error
        raise BridgeError(f"could not list the cluster's load balancers and nodes: {reason}") from None
    return [line for line in reply.stdout.splitlines() if line.strip()]
