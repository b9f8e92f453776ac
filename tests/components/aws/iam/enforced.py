"""A sandbox that enforces a policy, the way its manual says."""

import json
from contextlib import contextmanager


@contextmanager
def enforcing(sandbox, policy):
    """Gives a list, which holds the log's (decision, action, resource) once the block has ended."""
    home = sandbox.state_dir.parent
    file, log, decisions = home / "iam-policy.json", home / "logs" / "iam.log", []
    log.write_text("")
    file.write_text(json.dumps(policy))
    try:
        yield decisions
    finally:
        file.unlink()
        decisions += [tuple(line.split(" ", 2)) for line in log.read_text().splitlines()]


def actions(decisions, decision):
    return {action for made, action, _ in decisions if made == decision}
