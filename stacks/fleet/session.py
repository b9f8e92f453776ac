"""What every fleet command needs: stacks, the sandbox, a way to report, and a way to stop."""

import os
import shutil
import tempfile
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

from bridge import toolchain
from bridge.errors import BridgeError, Refused
from bridge.files import private_dir
from bridge.plugin.fork_server import ForkServer
from bridge.pool import serving, wake
from bridge.processes import ProcessId
from bridge.run import SANDBOX_VARIABLE, Event, RunFolder, RunOptions
from bridge.terraform.folder import sweep
from bridge.terraform.store import StateStore
from stacks.config import ClusterConfig, Config
from stacks.config.graph import Graph
from stacks.config.lockfile import LockFile
from stacks.engine.checkpoint import Checkpoint
from stacks.engine.stack import PulumiStack
from stacks.fleet import schedule
from stacks.fleet.cluster_record import ClusterRecord
from stacks.fleet.results import Outcome
from stacks.manifests.downloads import Downloads
from stacks.manifests.files import Checkout
from stacks.sandbox import Sandbox

if TYPE_CHECKING:
    from stacks.engine.partial import Part

DEFAULT_PARALLEL = 4


class Reporter(Protocol):
    def event(self, cluster: str, event: Event) -> None: ...


def environ_for(cluster: ClusterConfig, sandbox: Sandbox) -> dict[str, str]:
    """With the credentials for the cluster's cloud."""
    environ = toolchain.with_scripts_on_path({**os.environ, "STACKS_CLUSTER": cluster.name})
    environ.pop(SANDBOX_VARIABLE, None)
    account = cluster.platform.account
    if cluster.sandbox:
        environ[SANDBOX_VARIABLE] = "1"
        return sandbox.environ(environ, account.sandbox.account_id) if sandbox.running else environ
    if account.section and sandbox.was_entered(environ):
        raise Refused(
            "it is a real cluster, and this shell has `stacks sandbox env` loaded. Use another shell."
        )
    return environ


class Session:
    """One command's run over a fleet. Use it as a context manager."""

    def __init__(
        self,
        config: Config,
        reporter: Reporter,
        options: RunOptions | None = None,
        parallel: int = DEFAULT_PARALLEL,
    ) -> None:
        self.config, self.reporter, self.parallel = config, reporter, parallel
        self.options = options or RunOptions()
        self.spare_unreported_drift = False
        self.lock = LockFile.read(config.dir)
        self.sandbox, self.checkout = Sandbox(config.dir), Checkout(config.dir)
        self.requests: list[Literal["stop", "interrupt"]] = []
        self._runs: set[RunFolder] = set()
        self._cleanup = ExitStack()
        stores = (config.state_of(each).url for each in config.clusters.values() if not each.sandbox)
        self._forks = self._cleanup.enter_context(closing(ForkServer(stores)))
        self._locked: set[str] = set()
        self.vouched_for: set[str] = set()
        """The ids of clusters that the caller knows to be this project's, whatever stacks.lock says."""
        self.removed: list[ClusterConfig] | None = None
        """Once they have been looked for."""
        self._cluster_records: dict[tuple[str, bool], ClusterRecord] = {}
        self.parts: dict[str, Part] = {}
        """By cluster name, all that `--target` lets the run touch."""
        self.on_behalf_of: str | None = None
        """For the history, where the run is not a person's or a CI job's."""
        self.checked_out: str | None = None
        """The commit, if the caller has just checked one out, perhaps not around the project's folder."""
        self._callers: dict[str, str | None] = {}

    def __enter__(self) -> "Session":
        home = private_dir(self.config.dir / ".stacks")
        (home / ".gitignore").write_text("*\n")
        self._cleanup.callback(sweep, self.config.dir)
        pool = serving(self.parallel, enabled=self.config.toolchain.provider_pool)
        self._pool_variables = self._cleanup.enter_context(pool)
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @property
    def home(self) -> Path:
        """For this project's working files. Another file in the same folder may be another project."""
        shared, name = self.config.dir / ".stacks", self.config.file.name
        return shared if name == "stacks.yaml" else shared / "projects" / name

    @property
    def stopping(self) -> bool:
        return bool(self.requests)

    def request(self, request: Literal["stop", "interrupt"]) -> None:
        """Safe to call from a signal handler."""
        self.requests.append(request)
        for run in self._runs.copy():
            run.signal(request)

    def say(self, cluster: str, text: str, kind: Literal["progress", "warning", "log"] = "progress") -> None:
        self.reporter.event(cluster, Event(kind=kind, module="", text=text))

    def warm_up(self, *, plugins: bool) -> None:
        """Have another core start what the run is sure to need, while this one reads the store."""
        wake(self._pool_variables)
        if plugins:
            self._forks.variables()

    def start_sandbox(self, clusters: Sequence[ClusterConfig]) -> None:
        """Edits to the charts that it serves already are left for `push_to_sandbox`."""
        if sandboxed := [each for each in clusters if each.sandbox]:
            from stacks.sandbox.fleet import packages, start

            start(self.config.dir, sandboxed, progress=lambda text: self.say("", text), edits=False)
            if self.config.toolchain.providers in ("registry", "conda-forge"):
                # Here, where progress shows and the user's proxy is set, and not later in the plugin.
                for package in packages(sandboxed):
                    toolchain.install(package)

    def push_to_sandbox(self, cluster: ClusterConfig) -> None:
        """What a merge does for a real cluster: Argo CD then applies the project's charts as they are."""
        if cluster.sandbox and cluster.has_api:
            from stacks.sandbox.fleet import folders

            self.sandbox.push(dict(folders(self.config.dir, cluster)))

    @cached_property
    def downloads(self) -> Downloads:
        return Downloads(Path(tempfile.mkdtemp(dir=self._runs_dir)))

    def stack(self, cluster: ClusterConfig) -> PulumiStack:
        environ = environ_for(cluster, self.sandbox) | self._pool_variables
        store = (
            StateStore(url=f"file://{self.sandbox.state_dir}")
            if cluster.sandbox
            else self.config.state_of(cluster)
        )
        environ |= cluster.platform.account.store_variables(store.url, environ)
        return PulumiStack(
            self.config.project, cluster.id, self.config.dir, store, environ, self.home, self._forks
        )

    def cluster_record(self, cluster: ClusterConfig) -> ClusterRecord:
        """As it was when this run first looked, so that a plan keeps its id."""
        if (key := (cluster.id, cluster.sandbox)) not in self._cluster_records:
            self._cluster_records[key] = ClusterRecord.of(self.stack(cluster))
        return self._cluster_records[key]

    def signed_in(self, cluster: ClusterConfig) -> str | None:
        """Who runs this, as the cluster's cloud knows them."""
        account = cluster.platform.account
        if (key := repr((cluster.sandbox, account.providers()))) not in self._callers:
            try:
                self._callers[key] = account.signed_in(environ_for(cluster, self.sandbox))
            except BridgeError as error:
                self._callers[key] = None
                self.say(cluster.name, f"could not learn who is signed in: {error}", "log")
        return self._callers[key]

    def is_rehearsal(self, cluster: ClusterConfig) -> bool:
        """Whether it is marked as a sandbox, while it is also deployed for real."""
        was = self.lock.clusters.get(cluster.id)
        return cluster.sandbox and was is not None and was.project == self.config.project

    def is_gone(self, cluster: ClusterConfig) -> bool:
        """A sandbox that is not running has lost all that it held, whatever its old state says."""
        return cluster.sandbox and not self.sandbox.running

    def checkpoint(self, cluster: ClusterConfig) -> Checkpoint:
        return Checkpoint() if self.is_gone(cluster) else self.stack(cluster).checkpoint()

    def outputs(self, cluster: ClusterConfig) -> Mapping[str, str]:
        """The stack outputs of the cluster's last `up`: `handoff`, `values` and `gitops`."""
        outputs = self.checkpoint(cluster).outputs
        if "handoff" not in outputs:
            raise BridgeError(f"{cluster.name} has no handoff yet. Run `stacks up {cluster.name}` first.")
        return outputs

    def lock_in_checkout(self, cluster: ClusterConfig) -> None:
        """Keep other runs in this checkout off the cluster until this one ends."""

        def wait_for(engine: ProcessId) -> None:
            self.say(cluster.name, f"waiting for pulumi (pid {engine.pid}) of an earlier run to finish")
            if not engine.wait(give_up=lambda: self.stopping):
                raise Refused(f"pulumi (pid {engine.pid}) of an earlier run is still at work.")

        if cluster.id not in self._locked:
            self._cleanup.enter_context(self.stack(cluster).checkout_lock.held(wait_for))
            self._locked.add(cluster.id)

    @contextmanager
    def run_folder(self, options: RunOptions) -> Iterator[RunFolder]:
        run = RunFolder.create(Path(tempfile.mkdtemp(dir=self._runs_dir)) / "run", options)
        self._runs.add(run)
        try:
            for request in self.requests:
                run.signal(request)
            yield run
        finally:
            self._runs.discard(run)

    def each(
        self,
        order: Graph,
        step: Callable[[ClusterConfig, Mapping[str, Outcome]], Outcome],
        then: Callable[["Session", ClusterConfig, Outcome], None] = lambda *_: None,
    ) -> dict[str, Outcome]:
        """Take a step for every cluster in `order`. No failure escapes: it is that cluster's outcome."""

        def guarded(name: str, so_far: Mapping[str, Outcome]) -> Outcome:
            if self.stopping:
                return Outcome("skipped", message="the run was stopped.")
            try:
                return step(self.config.clusters[name], so_far)
            except (BridgeError, OSError) as error:
                return Outcome("failed", message=str(error))
            except Exception as error:
                self.say(name, traceback.format_exc(), "log")
                return Outcome("failed", message=f"unexpected {type(error).__name__}: {error}")

        def whole(name: str, so_far: Mapping[str, Outcome]) -> Outcome:
            outcome = guarded(name, so_far)
            then(self, self.config.clusters[name], outcome)
            return outcome

        return schedule.run(order, whole, self.parallel)

    def each_apart(
        self, clusters: Sequence[ClusterConfig], step: Callable[[ClusterConfig], Outcome]
    ) -> dict[str, Outcome]:
        """As `each`, where no cluster waits for another."""
        return self.each({each.name: set() for each in clusters}, lambda cluster, _: step(cluster))

    def order_of(self, clusters: Sequence[ClusterConfig], *, reverse: bool = False) -> Graph:
        return schedule.among(self.config.order, [each.name for each in clusters], reverse=reverse)

    @cached_property
    def _runs_dir(self) -> Path:
        folder = Path(tempfile.mkdtemp(dir=private_dir(self.config.dir / ".stacks" / "runs")))
        self._cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        return folder
