"""One Pulumi operation on one cluster: its program, and what the provider reports while it runs."""

import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from bridge.changes import Change
from bridge.errors import BridgeError, Refused
from bridge.gate.upgrades import upgrades_in
from bridge.plugin.call import STOPPED, Call
from bridge.plugin.handler import Handler, Stored
from bridge.plugin.kinds import kind_of, new_handler
from bridge.run import RUN_DIR_VARIABLE, Event, RunFolder
from bridge.toolchain import TOFU, require
from stacks.config import ClusterConfig
from stacks.engine.checkpoint import Checkpoint, Resource
from stacks.engine.command import PulumiError
from stacks.engine.strays import Survey
from stacks.fleet import apps, pins
from stacks.fleet.results import ClusterPlan, Outcome, Status
from stacks.fleet.session import Session
from stacks.fleet.versions import readiness
from stacks.program.context import ProgramContext, SandboxRepositories

_PLANS_AT_A_TIME = 4
_CUT_SHORT = "Pulumi or its plugin ended before this had finished. Run the command again."
_UNPUBLISHED = (
    "with --target no handoff is published, so the apps still read the last one. "
    "Run `stacks up` without it as soon as you can."
)

_Question = Callable[[Handler], Callable[[Call, Stored], object]]


class Operation:
    def __init__(self, session: Session, cluster: ClusterConfig, **options: Any) -> None:
        """`options` are laid over the session's."""
        self.session, self.cluster = session, cluster
        self.options = session.options.model_copy(
            update={
                "ignore_drift": tuple(cluster.ignore_drift),
                "spare_unreported_drift": session.spare_unreported_drift,
                **options,
            }
        )
        self.stack, self.part = session.stack(cluster), session.parts.get(cluster.name)
        served = session.sandbox.git_url if cluster.sandbox and session.sandbox.running else ""
        self.plan = ClusterPlan(cluster.id, urlsplit(served).netloc, session.cluster_record(cluster).spent)
        self.drift = ClusterPlan(cluster.id)
        self.errors: dict[str, str] = {}
        """By module; the empty name is for an error of the program or of Pulumi."""
        self.warnings: dict[str, None] = {}
        self.deleting: set[str] = set()
        self._at_work: set[str] = set()
        self.planned_outputs: dict[str, Any] = {}

    def listen(self, event: Event) -> None:
        if event.kind == "started":
            self._at_work.add(event.module)
        elif event.kind in ("finished", "failed"):
            self._at_work.discard(event.module)
        if event.kind == "planned":
            self.plan.add(event)
            self._warn_of(event.changes)
        elif event.kind == "warning":
            self.warnings[event.in_full] = None
        elif event.kind == "drifted":
            self.drift.add(event)
        elif event.kind == "failed":
            self.errors[event.module] = self.cluster.platform.explain(event.module, event.text)
        elif event.kind == "started" and event.text == "deleting":
            self.deleting.add(event.module)
        # While adopting, most resources are refused on purpose.
        if not self.options.adopt_only or event.kind in ("warning", "progress"):
            self.session.reporter.event(self.cluster.name, event)

    def _warn_of(self, changes: Sequence[Change]) -> None:
        platform, fleet = self.cluster.platform, self.session.config.clusters.values()
        quotas = platform.quota_warnings(changes, (each.platform for each in fleet), self.stack.environ)
        unfit = readiness.warnings(self.session, self.cluster, changes)
        for text in (*platform.plan_warnings(changes), *quotas, *unfit):
            self.warn(text)
        for each in upgrades_in(changes) if self.part else ():
            self.warn(f"the target needs the cluster, so this also upgrades Kubernetes to 1.{each.after}.")

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.listen(Event(kind="warning", module="", text=text))

    def run(self, action: Callable[[RunFolder], object]) -> bool:
        """Whether it succeeded. If not, `errors` says why."""
        require(TOFU)  # The plugin would install it too, but out of sight.
        with self.session.run_folder(self.options) as run:
            try:
                action(run)
            except PulumiError as error:
                self.session.say(self.cluster.name, error.output, "log")
                self.errors |= dict.fromkeys(self._at_work, _CUT_SHORT)
                self.errors = self.errors or {"": str(error)}
        self._at_work.clear()
        return not self.errors

    @contextmanager
    def tidying_up(self) -> Iterator[None]:
        """After an update. If the store has failed, that must not hide what the modules had to say."""
        with self._noting_a_failure():
            failed = self.deleting & self.errors.keys()
            # A module's own record tells whether its teardown has begun.
            if failed and (half_deleted := failed - self.stack.checkpoint().modules.keys()):
                self.stack.mend(half_deleted)
        with self._noting_a_failure():
            yield

    @contextmanager
    def _noting_a_failure(self) -> Iterator[None]:
        try:
            yield
        except (BridgeError, OSError) as error:
            self.errors.setdefault("", str(error))

    def outcome(self, status: Status, outputs: Mapping[str, Any] | None = None) -> Outcome:
        if self.errors:
            return replace(self.failure(), plan=self.plan)
        warnings = list(self.warnings)
        return Outcome(status, self.plan, outputs=outputs or {}, drift=self.drift.changes, warnings=warnings)

    def failure(self) -> Outcome:
        causes = {module: text for module, text in self.errors.items() if text != STOPPED} or {"": STOPPED}
        lines = (f"{module}: {text}" if module else text for module, text in sorted(causes.items()))
        failed_in = sorted(filter(None, causes))
        return Outcome("failed", message="\n".join(lines), failed_in=failed_in, warnings=list(self.warnings))

    def refuse_the_wrong_state(self) -> None:
        self._refuse_moved_state()
        self._refuse_rehearsing_a_root()

    def _refuse_moved_state(self) -> None:
        """Empty state in a new place would have everything made a second time."""
        project, was = self.stack.project, self.session.lock.clusters.get(self.cluster.id)
        if was is None or self.cluster.sandbox:
            return
        store = self.stack.store
        where = ("url", "pulumi_url", "organization")
        moved = was.project != project or any(getattr(was.state, key) != getattr(store, key) for key in where)
        if moved and not self.stack.checkpoint().resources:
            raise Refused(
                f'it is deployed as project "{was.project}" with its state in {was.state.url}, and '
                f'there is no state for "{project}" in {store.url}. '
                "Change that back, or copy the state there first."
            )

    def refuse_lost_stack(self) -> None:
        """For a stack that is not there, as in a new checkout of a project whose state is local."""
        was = self.session.lock.clusters.get(self.cluster.id)
        if was and not self.cluster.sandbox and not self.options.accept_lost_state:
            raise Refused(
                f"stacks.lock says that it is deployed, but {was.state.url} has no state for it. "
                "Restore that state, or run where it is. To go on with the modules' states that are left, "
                "if any, pass --accept-lost-state."
            )

    def _refuse_rehearsing_a_root(self) -> None:
        """A root's state has no mark of the sandbox, and is the same file for both."""
        roots = [name for name, each in self.cluster.enabled_modules.items() if each.root]
        if roots and self.session.is_rehearsal(self.cluster) and not self.options.accept_new_world:
            raise Refused(
                f"it is deployed for real, and a run in the sandbox would use the real state of "
                f"{', '.join(roots)}. Give each root another `backend` for the sandbox, "
                "and pass --accept-new-world."
            )

    def plan_deletes(self, checkpoint: Checkpoint, resources: Sequence[Resource]) -> None:
        """Pulumi's preview never calls Delete."""
        self._ask("planning", lambda handler: handler.delete, checkpoint, resources[::-1])

    def look_for_drift(self, checkpoint: Checkpoint) -> None:
        """The calls that a refresh makes, without the cost of starting Pulumi and its plugin."""
        self._ask("refreshing", lambda handler: handler.read, checkpoint, checkpoint.made)

    def _ask(
        self, doing: str, question: _Question, checkpoint: Checkpoint, resources: Sequence[Resource]
    ) -> None:
        """Ask each resource's handler, in a call that cannot write. The checkpoint has its secrets."""

        def ask(resource: Resource) -> None:
            stored = resource.stored()
            call = Call(resource.urn, self.stack.project_dir, environ, listen, preview=True, memo=memo)
            call.options, call.survivors, call.sealing_key = self.options, stored.survivors, key
            with suppress(BridgeError), call.reported(doing):  # `listen` has the error.
                question(handlers[kind_of(resource.urn)])(call, stored)

        def listen(event: Event) -> None:
            with one_at_a_time:
                self.listen(event)

        memo: dict[object, Any] = {}
        key = checkpoint.sealing_key if checkpoint.has_credential_outputs else ""
        one_at_a_time = threading.RLock()
        handlers = {kind: new_handler(kind) for kind in {kind_of(each.urn) for each in resources}}
        with self.session.run_folder(self.options) as run, ThreadPoolExecutor(_PLANS_AT_A_TIME) as pool:
            environ = {**self.stack.plugin_environ, RUN_DIR_VARIABLE: str(run.path)}
            list(pool.map(ask, resources))

    def warn_of_strays(self, survey: Survey, checkpoint: Checkpoint, expected: Collection[str] = ()) -> None:
        for text in survey.unaccounted(checkpoint, expected).values():
            self.warn(text)

    def remark_on_apps(self, checkpoint: Checkpoint) -> None:
        for text in apps.remarks(self.session, self.cluster, checkpoint):
            self.warn(text)

    def program(self, upstream: Mapping[str, Outcome]) -> Callable[[], None]:
        """`upstream` has this run's outcomes, which in a preview lay planned values over stored ones."""
        import pulumi

        from stacks.engine.automation import exports
        from stacks.program.cluster import configure, declare

        session, config, cluster = self.session, self.session.config, self.cluster
        if self.part:
            self.warn(_UNPUBLISHED)
        outputs = {
            name: (name in upstream and upstream[name].outputs) or session.outputs(config.clusters[name])
            for name in config.order[cluster.name]
        }
        sandbox = session.sandbox
        context = ProgramContext(
            project=config.project,
            project_dir=config.dir,
            clusters=config.clusters,
            stack_output=lambda name, key: _as_output(outputs[name], name, key),
            options=self.options,
            environ=self.stack.environ,
            sandbox=SandboxRepositories(sandbox.git_url, sandbox.chart_repo_url) if cluster.sandbox else None,
            chart_versions=pins.chart_versions(cluster, session.lock, self.stack.checkpoint),
            published_keys=lambda: self.stack.checkpoint().published_keys,
            warn=self.warn,
        )

        def run() -> None:
            try:
                configure(config, cluster, session.lock)
                declare(cluster, context)
            except BridgeError as error:
                self.errors[""] = str(error)
                raise pulumi.RunError(str(error)) from None
            for key, value in exports().items():
                self.planned_outputs[key] = None
                pulumi.Output.from_input(value).apply(partial(self.planned_outputs.__setitem__, key))

        return run


def _as_output(outputs: Mapping[str, Any], cluster: str, key: str) -> Any:
    import pulumi

    if key not in outputs:
        raise BridgeError(
            f"{cluster} has not made what this cluster needs of it. Run `stacks up {cluster}` first."
        )
    known = pulumi.Output.from_input(outputs[key])
    return known.apply(lambda value: pulumi.UNKNOWN if value is None else value)
