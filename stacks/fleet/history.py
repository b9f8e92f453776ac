"""A cluster's history in the state store: who applied which plan, from which commit, and how that ended.

Each run has an object of its own, written before it acts. So two runs cannot lose each other's entry, and one
that was killed stays `unfinished`.
"""

import getpass
import os
import secrets
import socket
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from textwrap import shorten
from typing import Literal

from pydantic import ConfigDict
from pydantic.alias_generators import to_camel

from bridge.changes import Action, Record
from bridge.errors import BridgeError
from bridge.gate.record import read_record
from bridge.terraform.spec import FORMAT
from bridge.terraform.state import Damaged
from stacks.config import ClusterConfig
from stacks.engine.stack import PulumiStack
from stacks.fleet import records
from stacks.fleet.repository import Commit
from stacks.fleet.results import Outcome
from stacks.fleet.session import Session

_READS_AT_A_TIME = 8
_LONGEST_ERROR = 500
_CI_USERS = ("GITHUB_TRIGGERING_ACTOR", "GITHUB_ACTOR", "GITLAB_USER_LOGIN")


class Entry(Record):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True)

    format: int = FORMAT
    started: datetime
    finished: datetime | None = None
    command: str
    caller: str | None = None
    """As the cluster's cloud knows them. None if it has no cloud, or that did not answer."""
    user: str
    """The machine's user, and the machine."""
    on_behalf_of: str | None = None
    """Who started the CI job, or the operator's resource."""
    commit: str | None = None
    dirty: bool | None = None
    plan_id: str | None = None
    result: Literal["changed", "failed", "unfinished"] = "unfinished"
    changes: dict[Action, int] = {}
    """Of a run that failed, those that it had planned by then."""
    modules: list[str] = []
    error: str | None = None


def keys_of(stack: PulumiStack) -> list[str]:
    return [each for each in reversed(stack.blobs.keys(_folder(stack))) if each.endswith(".json")]


def entries_of(stack: PulumiStack, limit: int, warn: Callable[[str], None]) -> list[Entry]:
    """The newest first."""

    def read(key: str) -> Entry | None:
        try:
            return read_record(stack.blobs, key, Entry)
        except Damaged:
            warn(f"{stack.blobs.url}/{key} is damaged, and is left out.")
            return None

    with ThreadPoolExecutor(1 if stack.blobs.is_local else _READS_AT_A_TIME) as pool:
        return [each for each in pool.map(read, keys_of(stack)[:limit]) if each]


class Journal:
    """One run's entry for one cluster. A run that changes nothing, and does not fail, leaves none."""

    def __init__(
        self,
        session: Session,
        cluster: ClusterConfig,
        command: str,
        commit: Commit,
        plan_id: str | None = None,
    ) -> None:
        self._session, self._cluster = session, cluster
        self._command, self._commit, self._plan_id = command, commit, plan_id
        self._entry: Entry | None = None
        self._name = secrets.token_hex(4)

    def kept(self, act: Callable[[], Outcome]) -> Outcome:
        """`act` calls `begin` before it may change anything."""
        try:
            outcome = act()
        except Exception as error:
            expected = isinstance(error, BridgeError | OSError)
            self._end(Outcome("failed", message=str(error) if expected else type(error).__name__))
            raise
        self._end(outcome)
        return outcome

    def begin(self) -> None:
        if self._entry is None:
            session = self._session
            self._write(
                Entry(
                    started=datetime.now(UTC),
                    command=self._command,
                    caller=session.signed_in(self._cluster),
                    user=f"{getpass.getuser()}@{socket.gethostname()}",
                    on_behalf_of=session.on_behalf_of or next(filter(None, map(os.getenv, _CI_USERS)), None),
                    commit=self._commit.id,
                    dirty=self._commit.is_dirty,
                    plan_id=self._plan_id,
                )
            )

    def _end(self, outcome: Outcome) -> None:
        """The run's result matters more than its entry, which then stays unfinished."""
        try:
            if outcome.applied:
                self.begin()  # Edits to the apps' files are approved without running Pulumi.
            if self._entry and (outcome.applied or outcome.status == "failed"):
                self._write(_ended(self._entry, outcome))
            elif self._entry:
                stack = self._session.stack(self._cluster)
                records.writable(stack).delete(self._key(stack, self._entry))
        except (BridgeError, OSError) as error:
            self._session.say(self._cluster.name, f"its history lacks this run's result: {error}", "warning")

    def _write(self, entry: Entry) -> None:
        stack = self._session.stack(self._cluster)
        text = entry.model_dump_json(indent=2, by_alias=True, exclude_none=True)
        records.write_beside_the_states(stack, self._key(stack, entry), text)
        self._entry = entry

    def _key(self, stack: PulumiStack, entry: Entry) -> str:
        return f"{_folder(stack)}/{entry.started:%Y%m%dT%H%M%S.%f}-{self._name}.json"


def _ended(entry: Entry, outcome: Outcome) -> Entry:
    has_failed = outcome.status == "failed"
    return entry.model_copy(
        update={
            "finished": datetime.now(UTC),
            "result": "failed" if has_failed else "changed",
            "plan_id": entry.plan_id or (outcome.plan_id if outcome.applied else None),
            "changes": dict(Counter(each.action for each in outcome.changes)),
            "modules": sorted({each.module for each in outcome.changes}),
            "error": shorten(outcome.message, _LONGEST_ERROR) if has_failed else None,
        }
    )


def _folder(stack: PulumiStack) -> str:
    """Apart from the cluster's own prefix, which every run lists. No cluster's id starts with a dot."""
    return f"terraform/{stack.project}/.history/{stack.name}"
