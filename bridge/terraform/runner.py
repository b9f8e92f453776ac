"""What can be seen of one module from its work folder: its sources, its state and its plans.

Nothing here writes to a state or takes a lock. What does is in `bridge.gate.writer`.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from bridge.plugin.call import Call
from bridge.terraform import encryption, former_copy, messages, pins
from bridge.terraform.backend import Backend
from bridge.terraform.blobs import Blobs
from bridge.terraform.configuration import Additions
from bridge.terraform.downloads import Downloads
from bridge.terraform.environment import environment_of
from bridge.terraform.folder import WorkFolder
from bridge.terraform.hooks import run_hook
from bridge.terraform.plan import Plan
from bridge.terraform.setup import Setup
from bridge.terraform.spec import Pins, Spec, bind
from bridge.terraform.state import Damaged, State
from bridge.terraform.store import STORE_VARIABLE, StateStore
from bridge.terraform.tofu import Tofu, TofuError
from bridge.values import is_known, secret_texts

MAKE_ABSENT_STATES = ("azurerm", "gcs")
"""The backends in which `init` writes an empty state if it finds none."""


class Runner:
    _plan_flags: tuple[str, ...] = ("-lock=false",)

    def __init__(self, call: Call, spec: Spec) -> None:
        if STORE_VARIABLE in call.environ:
            spec = replace(spec, store=json.loads(call.environ[STORE_VARIABLE]))
        self.call, self.spec = call, spec
        self.folder = WorkFolder(call, spec)
        self.environ = environment_of(spec, call.project_dir, call.environ)
        self._tofu = Tofu(self.folder, dict(self.environ))
        self._setup = Setup(self._tofu)
        self.place, self.downloads = self._tofu.place, Downloads(self._tofu)
        self.earlier_key: str | None = encryption.CLEAR
        """The key that its state was last written with. `saved_state` corrects it where it can."""
        self._initialised = self._has_seen_the_state = False
        late_bound = bind([spec.providers, spec.backend, spec.backend_config, spec.git], call.environ)
        call.hide(spec.secrets | secret_texts(late_bound))

    @classmethod
    @contextmanager
    def open(cls, call: Call, spec: Spec) -> Iterator[Self]:
        runner = cls(call, spec)
        with runner.folder.opened():
            yield runner

    @cached_property
    def store(self) -> Blobs:
        return Blobs(StateStore.model_validate(self.spec.store), self.call.project_dir, self.call.environ)

    @property
    def backend(self) -> Backend:
        return self._setup.backend

    @property
    def backend_in_use(self) -> Backend:
        """Of a root, as `init` has found it. A local one has absolute paths."""
        if not self.backend.declared:
            return self.backend
        self.init()
        found = Backend.found_by_init(self.folder.data_dir)
        return Backend.local(found.settings, self.place.home) if found.type == "local" else found

    @property
    def state_file(self) -> Path | None:
        """If the state is a file whose path is known without asking tofu."""
        is_plain = self.backend.type == "local" and not (self.spec.root or self.spec.workspace)
        return Path(self.backend.settings["path"]) if is_plain else None

    def look_at(self, state_file: Path) -> None:
        """Plan on this file from now on, in place of the module's backend."""
        self._setup.backend, self._initialised = Backend("local", {"path": str(state_file)}), False
        self._tofu.environ.pop("TF_WORKSPACE", None)

    def decrypted(self, state_file: Path) -> State:
        other = Runner(self.call, self.spec)
        other.look_at(state_file)
        other.earlier_key = self.earlier_key
        self._initialised = False  # They share the work folder.
        return other.state()

    @property
    def providers_in_use(self) -> Pins:
        return pins.read(self.folder.path)

    def hook(self, name: str, **documents: Any) -> None:
        run_hook(name, self.folder, self.environ, **documents)

    def init(self) -> None:
        if self._initialised:
            return
        spec, commits = self.spec, self.spec.interface.get("commits", {})
        if spec.root and not spec.is_local:
            self.downloads.get_the_root(commits)
        self.hook("preInit")
        self._open_the_keys()
        self._setup.init()
        self._initialised = True
        self.hook("postInit")

    def saved_state(self) -> State | None:
        """Straight from where it is, if that is known: much quicker than tofu, which may also write.

        If it is encrypted, it has only its lineage and its serial.
        """
        if file := self.state_file:
            state = State.saved(file.read_bytes() if file.exists() else None, file)
        elif self.spec.in_store:
            key = self.store.state_object(self.spec.state_key)
            content = self.store.read(key)
            if content is None and self.backend.type in MAKE_ABSENT_STATES:
                self._spare_an_absent_state()
            state = State.saved(content, f"{self.store.url}/{key}")
        else:
            return None
        self._has_seen_the_state = True
        self.earlier_key = encryption.key_of(state) if state.document else self.spec.encryption
        return state

    def state(self) -> State:
        state = self.saved_state()
        if state is None:
            state = self._pull()
        elif state.is_encrypted:
            known = ("decrypted", state.document["encrypted_data"])
            state = self.call.memo[known] = self.call.memo.get(known) or self._pull()
        self._tofu.types_in_state = {each["type"] for each in state.document.get("resources", [])}
        self.place.former_base = former_copy.named_in(state, self.folder.path)
        return state

    def plan(self, additions: Additions, *, unread_if_empty: bool = False) -> Plan:
        """Reading a plan takes as long as making it, and a look for drift mostly finds none."""
        if self._tofu.types_in_state is None:
            self.state()
        self.init()
        self.hook("prePlan")
        answers = ""
        # Asked apart, a root's own plan needs no file of ours.
        if (
            self.spec.root
            and additions.questions
            and (answers := self.ask(replace(additions, providers=None)))
        ):
            additions = replace(additions, questions={}, guarded=not _asks_the_default(additions))
        try:
            output = answers + self._save_plan(additions)
        except TofuError as error:
            error.output = answers + error.output
            raise
        if unread_if_empty and messages.plans_nothing(output) and "postPlan" not in self.spec.hooks:
            return Plan({}, self.call.label, self.spec.root, output)
        document = State.printed(
            self._setup.succeed("show", "-json", str(self.folder.plan_file)).stdout
        ).document
        plan = Plan(document, self.call.label, self.spec.root, output)
        self.call.hide(plan.secrets)
        self.hook("postPlan", plan=document)
        return plan

    def ask(self, additions: Additions) -> str:
        """The output of a plan that only reads the `questions`. Empty if tofu will not."""
        self.init()
        self._setup.configure(
            Additions(imports=False, questions=additions.questions, providers=additions.providers)
        )
        targets = [
            f"-target=data.{kind}.{name}" for kind, names in additions.questions.items() for name in names
        ]
        try:
            return self._setup.succeed("plan", "-json", "-lock=false", "-refresh=false", *targets).stdout
        except TofuError as error:
            self.call.log(f"could not ask in a plan of its own: {error}")
            return ""

    def newest_providers(self) -> Pins:
        """Those that `init` picks, within the module's constraints, for a spec without pins."""
        self.folder.remember("init", None)
        self.init()
        self.folder.remember("init", None)  # Or a module without pins would take these for its own.
        return self.providers_in_use

    def _open_the_keys(self) -> None:
        if not self._has_seen_the_state:
            with suppress(Damaged):  # Then tofu says so, if it needs the state.
                self.saved_state()
        key = self.spec.encryption or encryption.CLEAR
        keys = [key] if self.earlier_key is None else [key, self.earlier_key]
        if any(keys):
            self.call.hide(encryption.passphrases(keys, self.environ))
            self._tofu.environ[encryption.VARIABLE] = encryption.configuration(key, keys, self.environ)

    def _pull(self) -> State:
        try:
            self.init()
            return State.printed(self._setup.succeed("state", "pull", "-no-color").stdout)
        except TofuError as error:
            if self.earlier_key and "decryption failed" in str(error):
                key = encryption.describe(self.earlier_key)
                raise TofuError(f"{key} does not decrypt its state.\n{error}") from error
            raise

    def _spare_an_absent_state(self) -> None:
        self.look_at(self.folder.path / "absent.tfstate")

    def _save_plan(self, additions: Additions) -> str:
        self._setup.configure(additions)
        flags = [*self._plan_flags, *["-destroy"] * additions.destroy]
        flags += [f"-exclude={each}" for each in additions.excluded]
        # A provider whose settings are unknown would fall back on defaults, and ask the wrong server.
        flags += ["-refresh=false"] * (not additions.refresh or not is_known(self.spec.providers))
        try:
            return self._setup.succeed("plan", "-json", f"-out={self.folder.plan_file}", *flags).stdout
        except TofuError as error:
            # A root was not written for sensitive variables, and tofu knows which outputs they reach.
            reached = messages.outputs_to_mark(error.output) if self.spec.root else set()
            if reached <= additions.sensitive_outputs:
                raise
            return self._save_plan(
                replace(additions, sensitive_outputs=additions.sensitive_outputs | reached)
            )


def _asks_the_default(additions: Additions) -> bool:
    """Whether the provider `aws` has to sign in for the questions, and so checks its account then."""
    return any(each["provider"] == "aws" for names in additions.questions.values() for each in names.values())
