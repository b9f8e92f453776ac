"""One cluster's Pulumi stack."""

import json
import secrets
import socket
import tempfile
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from bridge.errors import BridgeError
from bridge.files import private_dir, write_atomically
from bridge.plugin.call import Call, name_in
from bridge.plugin.fork_server import ForkServer
from bridge.run import PROJECT_DIR_VARIABLE, RUN_DIR_VARIABLE, Event, RunFolder, restored
from bridge.terraform.blobs import Blobs
from bridge.terraform.store import STATE_DIR_VARIABLE, STORE_VARIABLE, StateStore
from stacks.engine import backend, passphrase, releases
from stacks.engine.checkpoint import Checkpoint
from stacks.engine.command import Pulumi, PulumiError
from stacks.engine.locks import CheckoutLock, Holder, Locked
from stacks.engine.strays import Survey

if TYPE_CHECKING:
    from stacks.engine.partial import Part

Program = Callable[[], None]
Listener = Callable[[Event], None]


class PulumiStack:
    def __init__(
        self,
        project: str,
        name: str,
        project_dir: Path,
        store: StateStore,
        environ: Mapping[str, str],
        home: Path,
        forks: ForkServer,
    ) -> None:
        """`home` is for working files, which no other project shares."""
        self._home, self._forks = home, forks
        self.project, self.name, self.project_dir, self.store = project, name, project_dir, store
        self.environ = {**environ, PROJECT_DIR_VARIABLE: str(project_dir)}
        """What the provider plugin, tofu and hooks get."""
        self.environ[STORE_VARIABLE] = json.dumps(store.stored())
        if store.is_local:
            self.environ[STATE_DIR_VARIABLE] = str(store.folder(project_dir))
        self.checkout_lock = CheckoutLock(home / "claims" / f"{name}.json")

    @cached_property
    def blobs(self) -> Blobs:
        """The store, to read from."""
        return Blobs(self.store, self.project_dir, self.environ)

    @property
    def plugin_environ(self) -> dict[str, str]:
        """What a handler has under Pulumi, and passes on to hooks."""
        return restored(self._cli.environ)

    def checkpoint(self, *, with_secrets: bool = False) -> Checkpoint:
        # Reading its file is much quicker than starting Pulumi to be told the same.
        files = self.checkpoint_files()
        path = f"{self.blobs.url}/{self._checkpoint_key}{min(files)}" if files else ""
        if not files and self._has_the_usual_layout:
            return Checkpoint(exists=False)
        if [*files] == [""] and not with_secrets:
            try:
                return Checkpoint.of(json.loads(files[""]))
            except ValueError:
                raise BridgeError(
                    f"Pulumi's state, {path}, is cut short or damaged. Restore it: "
                    f"{self.name}.json.bak is the version before. Or delete it, and pass --accept-lost-state."
                ) from None
        try:
            exported = self._looking.run(["stack", "export", *["--show-secrets"] * with_secrets, *self._flag])
        except PulumiError as error:
            if "no stack named" not in error.output and releases.UNMARKED_STORE not in error.output:
                if with_secrets:
                    self._require_passphrase(self.checkpoint())
                raise self._unreadable(error) from error
            if files:
                raise BridgeError(
                    f"this Pulumi cannot read {path}. Use {releases.OLDEST_WITH_ZSTANDARD} or later."
                ) from None
            return Checkpoint(exists=False)
        return Checkpoint.of(json.loads(exported))

    def call(self, checkpoint: Checkpoint, urn: str, listener: Listener, *, may_write: bool = False) -> Call:
        """For reaching a resource's state or its cluster without Pulumi."""
        # It takes Pulumi to decrypt the key, which is needed only to read credentials from a module.
        key = self.checkpoint(with_secrets=True).sealing_key if checkpoint.has_credential_outputs else ""
        return Call(urn, self.project_dir, self.environ, listener, preview=not may_write, sealing_key=key)

    def checkpoint_files(self) -> dict[str, bytes]:
        """Those in the store, by the suffix of their compression."""
        suffixes = () if self.store.pulumi_url else ("", *releases.COMPRESSED)
        found = {each: self.blobs.read(self._checkpoint_key + each) for each in suffixes}
        return {suffix: content for suffix, content in found.items() if content is not None}

    def survey(self) -> Survey:
        return Survey.of(self.blobs, self.project, self.name)

    def checkpoint_with_strays(self, survey: Survey) -> Checkpoint:
        """With its secrets, and as it will be once the next update has taken the strays in."""
        checkpoint = self.checkpoint(with_secrets=True)
        return checkpoint.with_modules(survey.recoverable(checkpoint, checkpoint.sealing_key))

    def deployed_stacks(self) -> list[str]:
        """The names of the project's stacks in this store. One may have been emptied since."""
        if self._has_the_usual_layout:
            keys = self.blobs.keys(f".pulumi/stacks/{self.project}")
            files = (releases.CHECKPOINT_FILE.fullmatch(each.rpartition("/")[2]) for each in keys)
            return sorted({each["stack"] for each in files if each})
        return [name for name, each in self._listing().items() if each.get("resourceCount")]

    def preview(
        self,
        program: Program,
        run: RunFolder,
        listener: Listener,
        *,
        refresh: bool = False,
        part: "Part | None" = None,
    ) -> dict[str, str]:
        """By URN, what an update would do. Nothing is locked or written, not even a new stack."""
        steps: dict[str, str] = {}

        def note_step(event: Any) -> None:
            if event.resource_pre_event:
                steps[event.resource_pre_event.metadata.urn] = event.resource_pre_event.metadata.op.value

        checkpoint, cli, name = self.checkpoint(), self._cli, self._full_name
        if checkpoint.exists:
            self._write_settings(checkpoint)
        else:
            cli, name = self._scratch_backend(run.path / "scratch"), self.name
        if provider := self._provider_to_move_to(checkpoint):
            listener(Event(kind="warning", module="", text=f"`up` will encrypt its secrets with {provider}."))
        stack = _open(self._following(cli, run, listener), name)
        _run(partial(stack.preview, refresh=refresh or None, on_event=note_step), program, part)
        return steps

    def create(self) -> None:
        self._write_settings(Checkpoint(exists=False))  # Those of an earlier stack would not fit.
        provider = ["--secrets-provider", self._secrets_provider] if self._secrets_provider else []
        self._cli.run(["stack", "init", self._full_name, "--no-select", *provider])

    def try_secrets_provider(self) -> None:
        """Have it encrypt a key for a scratch stack."""
        with tempfile.TemporaryDirectory(dir=self._cli.work_dir) as folder:
            self._scratch_backend(Path(folder), f"--secrets-provider={self._secrets_provider}")

    def up(
        self, program: Program, run: RunFolder, listener: Listener, part: "Part | None" = None, **options: Any
    ) -> None:
        self._update(run, listener, lambda stack: _run(partial(stack.up, **options), program, part))

    @contextmanager
    def locked(self, run: RunFolder, listener: Listener) -> Iterator[None]:
        """Hold Pulumi's lock, by an update of nothing whose program lasts as long as the block."""
        from stacks.engine.partial import Part  # Slow to import.

        ready, released = threading.Event(), threading.Event()

        def hold() -> None:
            ready.set()
            released.wait()

        with ThreadPoolExecutor(1) as pool:
            update = pool.submit(self.up, hold, run, listener, Part())
            update.add_done_callback(lambda _: ready.set())
            try:
                ready.wait()
                if update.done():
                    update.result()
                yield
            finally:
                released.set()
            update.result()

    def destroy(self, run: RunFolder, listener: Listener) -> None:
        self._update(run, listener, lambda stack: stack.destroy())

    def lock_holder(self) -> Holder | None:
        """Of a stack that exists. Outside Pulumi Cloud, Pulumi tells only by refusing a command."""
        if self.store.in_pulumi_cloud:
            return Holder.in_pulumi_cloud() if self._listing()[self.name].get("updateInProgress") else None
        with tempfile.TemporaryDirectory(dir=self._cli.work_dir) as folder:
            try:
                self._with_scratch_settings(Path(folder)).run(releases.lock_probe(self.name))
            except PulumiError as error:
                if (holder := Holder.named_in(error.output)) is None and "already exists" not in error.output:
                    raise
                return holder
        return None

    def release_lock(self) -> None:
        self._cli.run(["cancel", "--yes", *self._flag])

    def mend(self, half_deleted: Collection[str] = ()) -> None:
        checkpoint = self.checkpoint()
        self._import(replace(checkpoint, deployment=checkpoint.mended(half_deleted)))

    def select_in_project(self) -> None:
        """Make this the stack of plain `pulumi` in the project's own folder, as `pulumi stack init` would."""
        environ = {**self._cli.environ, "PULUMI_HOME": self.environ.get("PULUMI_HOME", "")}
        environ["PULUMI_BACKEND_URL"] = environ["PULUMI_BACKEND_URL"].partition("?")[0]
        Pulumi(environ, self.project_dir).run(["stack", "select", self.name])

    @property
    def _checkpoint_key(self) -> str:
        return f".pulumi/stacks/{self.project}/{self.name}.json"

    @property
    def _has_the_usual_layout(self) -> bool:
        """A bucket from before Pulumi had that mark may keep its stacks elsewhere."""
        if self.store.pulumi_url:
            return False
        is_marked = self.store.is_local or self.blobs.read(releases.LAYOUT_MARK) is not None
        return is_marked or not self.blobs.keys(".pulumi/stacks")

    @property
    def _full_name(self) -> str:
        return (
            f"{self.store.organization}/{self.project}/{self.name}" if self.store.organization else self.name
        )

    @property
    def _flag(self) -> list[str]:
        return ["--stack", self._full_name]

    @cached_property
    def _cli(self) -> Pulumi:
        environ = passphrase.with_passphrase(self.environ, self.store, self.project_dir)
        work_dir = self._workspace(self._home / "pulumi")
        return backend.pulumi_for(self.store, self.project_dir, environ, work_dir)

    @property
    def _looking(self) -> Pulumi:
        return self._cli.with_variables(releases.WRITING_NOTHING)

    @cached_property
    def _secrets_provider(self) -> str | None:
        return backend.secrets_provider(self.store, self.environ)

    def _listing(self) -> dict[str, dict[str, Any]]:
        only = ["--organization", self.store.organization] if self.store.organization else []
        try:
            listed = json.loads(self._looking.run(["stack", "ls", "--json", *only]))
        except PulumiError as error:
            if releases.UNMARKED_STORE not in error.output:
                raise self._unreadable(error) from error
            listed = []
        return {each["name"].rpartition("/")[2] if only else each["name"]: each for each in listed}

    def _unreadable(self, error: PulumiError) -> BridgeError:
        return BridgeError(f"cannot read the state in {self.store.pulumi_url or self.store.url}: {error}")

    def _workspace(self, folder: Path) -> Path:
        settings = yaml.safe_dump({"name": self.project, "runtime": "python"})
        write_atomically(private_dir(folder) / "Pulumi.yaml", settings.encode())
        return folder

    def _write_settings(self, checkpoint: Checkpoint) -> None:
        """From the state itself, so that two checkouts need nothing else in common."""
        self._require_passphrase(checkpoint)
        settings, wanted = checkpoint.stack_settings, self._secrets_provider
        if checkpoint.exists and checkpoint.secrets_provider is None and wanted not in (None, "passphrase"):
            settings = {"secretsprovider": str(wanted)}  # Before 3.135, `stack init` records none.
        write_atomically(self._cli.work_dir / f"Pulumi.{self.name}.yaml", yaml.safe_dump(settings).encode())

    def _require_passphrase(self, checkpoint: Checkpoint) -> None:
        if checkpoint.secrets_provider == "passphrase" and not passphrase.has_passphrase(self._cli.environ):
            then = " One `up` with it moves them to the `secretsProvider`." * bool(self._secrets_provider)
            raise BridgeError(
                f"its secrets are encrypted with a passphrase. Set {passphrase.PASSPHRASE}.{then}"
            )

    def _provider_to_move_to(self, checkpoint: Checkpoint) -> str | None:
        recorded, wanted = checkpoint.secrets_provider, self._secrets_provider
        if recorded is None or wanted is None or wanted == "default":
            return None
        return None if backend.is_same_secrets_provider(recorded, wanted) else wanted

    def _with_scratch_settings(self, folder: Path) -> Pulumi:
        work_dir = self._workspace(folder)
        write_atomically(folder / "passphrase", secrets.token_urlsafe().encode())
        environ = passphrase.using_passphrase_file(self._cli.environ, folder / "passphrase")
        return replace(self._cli, environ=environ, work_dir=work_dir)

    def _scratch_backend(self, folder: Path, *flags: str) -> Pulumi:
        cli = self._with_scratch_settings(folder).with_variables({"PULUMI_BACKEND_URL": folder.as_uri()})
        cli.run(["stack", "init", self.name, "--no-select", *flags])
        return cli

    def _update(self, run: RunFolder, listener: Listener, operation: Callable[[Any], object]) -> None:
        survey, checkpoint = self.survey(), self.checkpoint()
        if checkpoint.exists:
            self._write_settings(checkpoint)
        else:
            self.create()
        if checkpoint.interrupted or (checkpoint.exists and self.checkout_lock.last_engine):
            self._recover(listener)
        if checkpoint.exists and survey.strays(checkpoint):
            self._take_in(survey, listener)
        cli = replace(self._following(self._cli, run, listener), on_start=self.checkout_lock.record_engine)
        with self._locking():
            if provider := self._provider_to_move_to(checkpoint):
                if holder := self.lock_holder():  # Pulumi reads the state for this before it takes the lock.
                    raise Locked(holder)
                listener(Event(kind="progress", module="", text=f"encrypting its secrets with {provider}"))
                cli.run(["stack", "change-secrets-provider", provider, *self._flag])
            operation(_open(cli, self._full_name))
        self.checkout_lock.record_engine(None)

    def _take_in(self, survey: Survey, listener: Listener) -> None:
        """Pulumi then updates each stray that the program has, and deletes the others."""
        key, checkpoint = self.checkpoint(with_secrets=True).sealing_key, self.checkpoint()
        if strays := survey.recoverable(checkpoint, key):
            names = ", ".join(map(name_in, strays))
            listener(Event(kind="warning", module="", text=f"recording what Pulumi lost track of: {names}."))
            self._import(checkpoint.with_modules(strays))

    def _import(self, checkpoint: Checkpoint) -> None:
        document = json.dumps({**checkpoint.format, "deployment": checkpoint.deployment})
        with self._locking():
            self._cli.run(["stack", "import", *self._flag], document)

    def _recover(self, listener: Listener) -> None:
        if holder := self.lock_holder():
            ours = self.checkout_lock.last_engine
            if holder.alive_here or (holder.host, holder.pid) != (socket.gethostname(), ours and ours.pid):
                raise Locked(holder)
            listener(
                Event(kind="warning", module="", text=f"releasing the lock of a run that died: {holder}.")
            )
            self.release_lock()
        if self.checkpoint().interrupted:
            self.mend()

    def _following(self, cli: Pulumi, run: RunFolder, listener: Listener) -> Pulumi:
        """The CLI, with the plugin's events passed on as they come."""
        seen = 0

        def read_events() -> None:
            nonlocal seen
            with run.events_file.open("rb") as events:
                events.seek(seen)
                lines = events.read().split(b"\n")[:-1]
            for line in lines:
                seen += len(line) + 1
                listener(Event.model_validate_json(line))

        variables = {RUN_DIR_VARIABLE: str(run.path), **self._forks.variables()}
        return replace(cli.with_variables(variables), on_tick=read_events)

    @contextmanager
    def _locking(self) -> Iterator[None]:
        try:
            yield
        except PulumiError as error:
            if holder := Holder.named_in(error.output):
                raise Locked(holder) from error
            raise


def _run(operation: Callable[..., object], program: Program, part: "Part | None") -> None:
    if part:
        part.run(operation, program)
    else:
        operation(program=program)


def _open(cli: Pulumi, name: str) -> Any:
    from stacks.engine.automation import open_stack  # Pulumi's SDK is slow to import.

    return open_stack(cli, name)
