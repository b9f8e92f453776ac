"""Describe an apply or a destroy before it starts (rule 4: intent is recorded before action).

`writing` stores the description. If the run dies, `admission` uses it in any checkout to name the resources
that may be orphaned.
"""

import getpass
import secrets
import socket
from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from typing import Literal

from bridge.changes import DESTRUCTIVE
from bridge.gate.record import Intent
from bridge.terraform.configuration import PREFIX
from bridge.terraform.plan import Plan
from bridge.terraform.state import State


def intent_of(
    action: Literal["apply", "destroy"], plan: Plan | None, state: State, hooks: Collection[str]
) -> Intent:
    ids = state.ids
    actions = {plan.whole(each.address): each.action for each in plan.changes} if plan else {}
    return Intent(
        action=action,
        run=secrets.token_hex(8),
        by=f"{getpass.getuser()}@{socket.gethostname()}",
        since=datetime.now(UTC),
        creating={
            address: ids.get(address) for address, it in actions.items() if it in ("create", "replace")
        },
        deleting=tuple(
            address for address, it in actions.items() if it in (*DESTRUCTIVE, "forget", "create")
        ),
        hooks=tuple(hooks),
    )


def unrecorded(intent: Intent | None, begun: Mapping[str, str | None], state: State) -> dict[str, str | None]:
    """What a run may have made that the state lacks, by address, with the id if this checkout saw one."""
    ids, meant = state.ids, intent.creating if intent else {}
    lacking = [address for address, old in meant.items() if address not in ids or ids[address] == old]
    seen = {address: made for address, made in begun.items() if address not in ids or address in lacking}
    return dict.fromkeys(lacking) | seen


def describe(intent: Intent) -> str:
    doing = "apply" if intent.action == "apply" else "teardown"
    return f"the {doing} that {intent.by} began at {intent.since:%Y-%m-%d %H:%M:%S} UTC"


def name_orphans(ids: Mapping[str, str | None]) -> str:
    named = (each.removeprefix(PREFIX) + (f" (id {ids[each]})" if ids[each] else "") for each in ids)
    return (
        f"{len(ids)} resource{'s' * (len(ids) > 1)} may be orphaned: {', '.join(named)}. "
        "Delete any that exists, or take it over with `import`."
    )
