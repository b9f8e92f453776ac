"""What can be seen of one module from its work folder: its sources, its state and its plans.

Nothing here writes to a state or takes a lock. What does is in `bridge.gate.writer`.
"""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from bridge.plugin.call import Call
from bridge.terraform import messages, pins
from bridge.terraform.backend import Backend, backend_of
from bridge.terraform.blobs import Blobs
from bridge.terraform.configuration import VARIABLES_FILE, Additions, Configuration, fetching_root
from bridge.terraform.environment import environment_of
from bridge.terraform.folder import PLAN_FILE, WorkFolder
from bridge.terraform.hooks import run_hook
from bridge.terraform.init import Init
from bridge.terraform.plan import Plan
from bridge.terraform.spec import Pins, Spec, bind
from bridge.terraform.state import State
from bridge.terraform.store import STORE_VARIABLE, StateStore
from bridge.terraform.tofu import Tofu, TofuError, failure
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
        self._tofu = Tofu(self.folder, self.environ)
        self._plan_file = self.folder.path / PLAN_FILE
        self._initialised = False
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

    @cached_property
    def backend(self) -> Backend:
        if self.spec.root and not self.folder.cwd.exists():
            self.fetch()
        return backend_of(self.spec, self.folder.cwd, self.call.project_dir, self.call.environ)

    @property
    def state_file(self) -> Path | None:
        """If the state is a file whose path is known without asking tofu."""
        is_plain = self.backend.type == "local" and not (self.spec.root or self.spec.workspace)
        return Path(self.backend.settings["path"]) if is_plain else None

    def look_at(self, state_file: Path) -> None:
        """Plan on this file from now on, in place of the module's backend. Not for a root."""
        self.backend, self._initialised = Backend("local", {"path": str(state_file)}), False

    @property
    def providers_in_use(self) -> Pins:
        return pins.read(self.folder.cwd)

    def hook(self, name: str, **documents: Any) -> None:
        run_hook(name, self.folder, self.environ, **documents)

    def fetch(self, *, update: bool = False) -> list[dict[str, str]]:
        """Download the module and all that it calls, and list them as `modules.json` does."""
        where = self.folder.project_copy
        self.folder.generate(where, {"main.tf.json": fetching_root(self.spec)})
        finished = self._tofu.run("get", "-no-color", *["-update"] * update, cwd=where)
        self.folder.generate(where, {})
        # This root passes no provider, which tofu points out once all is downloaded.
        causes = re.findall(r"Error: (.*)", finished.stderr)
        if finished.status and (not causes or any("provider" not in each.lower() for each in causes)):
            raise failure(finished)
        manifest = json.loads((where / ".terraform/modules/modules.json").read_bytes())
        return [each for each in manifest["Modules"] if each["Key"]]

    def module_folders(self) -> dict[str, str]:
        """After `init`: by the path of its calls, where each module's files are, from the root."""
        manifest = self.folder.cwd / ".terraform/modules/modules.json"
        listed = json.loads(manifest.read_bytes())["Modules"] if manifest.exists() else []
        return {"": ".", **{each["Key"]: each["Dir"] for each in listed}}

    def init(self) -> None:
        if self._initialised:
            return
        self.hook("preInit")
        self._configure(Additions())
        if self.backend.type in ("cloud", "remote"):
            self._tofu.route.leave(f"the {self.backend.type} backend needs whole schemas")
        if secret_texts(bind([self.spec.backend, self.spec.backend_config], self.call.environ)):
            self.folder.forget_the_backend_afterwards()
        Init(self._tofu, self.backend).ensure()
        self._initialised = True
        self.hook("postInit")

    def state(self) -> State:
        state = self._saved_state()
        if state is None or state.is_encrypted:
            self.init()
            state = State.printed(self._tofu.succeed("state", "pull").stdout)
        self._tofu.types_in_state = {each["type"] for each in state.document.get("resources", [])}
        return state

    def plan(self, additions: Additions, *, unread_if_empty: bool = False) -> Plan:
        """Reading a plan takes as long as making it, and a look for drift mostly finds none."""
        self.init()
        if self._tofu.types_in_state is None:
            self.state()
        self.hook("prePlan")
        output = self._save_plan(additions)
        if unread_if_empty and messages.plans_nothing(output) and "postPlan" not in self.spec.hooks:
            return Plan({}, self.call.label, self.spec.root, output)
        document = State.printed(self._tofu.succeed("show", "-json", str(self._plan_file)).stdout).document
        plan = Plan(document, self.call.label, self.spec.root, output)
        self.call.hide(plan.secrets)
        self.hook("postPlan", plan=document)
        return plan

    def _saved_state(self) -> State | None:
        """Straight from where it is, if that is known: much quicker than tofu, which may also write."""
        if file := self.state_file:
            return State.saved(file.read_bytes() if file.exists() else None, file)
        if not self.spec.in_store:
            return None
        key = self.store.state_object(self.spec.state_key)
        content = self.store.read(key)
        if content is None and self.backend.type in MAKE_ABSENT_STATES:
            self._spare_an_absent_state()
        return State.saved(content, f"{self.store.url}/{key}")

    def _spare_an_absent_state(self) -> None:
        self.look_at(self.folder.path / "absent.tfstate")

    def _save_plan(self, additions: Additions) -> str:
        self._configure(additions)
        flags = [*self._plan_flags, *["-destroy"] * additions.destroy]
        flags += [f"-exclude={each}" for each in additions.excluded]
        # A provider whose settings are unknown would fall back on defaults, and ask the wrong server.
        flags += ["-refresh=false"] * (not is_known(self.spec.providers))
        try:
            return self._tofu.succeed(
                "plan", "-json", f"-out={self._plan_file}", f"-var-file={VARIABLES_FILE}", *flags
            ).stdout
        except TofuError as error:
            # A root was not written for sensitive variables, and tofu knows which outputs they reach.
            reached = messages.outputs_to_mark(error.output) if self.spec.root else set()
            if reached <= additions.sensitive_outputs:
                raise
            return self._save_plan(
                replace(additions, sensitive_outputs=additions.sensitive_outputs | reached)
            )

    def _configure(self, additions: Additions) -> None:
        configuration = Configuration(self.spec, self.backend, self.call.project_dir, self.call.environ)
        self.folder.generate(self.folder.cwd, configuration.files(additions) | dict(additions.files))
