"""What can be done with one module in its work folder: fetch, init, read its state, plan and apply."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from bridge.errors import BridgeError
from bridge.plugin.call import Call
from bridge.terraform import messages, pins, presence
from bridge.terraform.backend import Backend, backend_of
from bridge.terraform.configuration import VARIABLES_FILE, Configuration, fetching_root
from bridge.terraform.environment import environment_of
from bridge.terraform.folder import WorkFolder
from bridge.terraform.hooks import run_hook
from bridge.terraform.init import Init
from bridge.terraform.plan import Plan
from bridge.terraform.process import Finished
from bridge.terraform.spec import Pins, Spec, bind
from bridge.terraform.state import State
from bridge.terraform.tofu import Tofu, failure
from bridge.values import is_known, secret_texts


class Runner:
    def __init__(self, call: Call, spec: Spec) -> None:
        self.call, self.spec = call, spec
        self.folder = WorkFolder(call, spec)
        self.environ = environment_of(spec, call.project_dir, call.environ)
        self.tofu = Tofu(self.folder, self.environ)
        self._plan_file = self.folder.path / "plan"
        self._initialised = False
        late_bound = bind([spec.providers, spec.backend, spec.backend_config, spec.git], call.environ)
        call.hide(spec.secrets | secret_texts(late_bound))

    @classmethod
    @contextmanager
    def open(cls, call: Call, spec: Spec) -> Iterator[Self]:
        runner = cls(call, spec)
        with runner.folder.opened():
            try:
                yield runner
            finally:
                runner._plan_file.unlink(missing_ok=True)

    @cached_property
    def backend(self) -> Backend:
        if self.spec.root and not self.folder.cwd.exists():
            self.fetch()
        return backend_of(self.spec, self.folder.cwd, self.call.project_dir, self.call.environ)

    def leave_an_absent_state_absent(self) -> None:
        """For a preview: plan on a scratch state, where `init` would write an empty one to the store."""
        backend, url = self.backend, self.spec.store.get("url")
        if url is None or backend.type not in presence.MAKE_ABSENT_STATES or self._unsaved_state.exists():
            return
        try:
            if not presence.exists(url, backend, self.call.environ):
                self.backend = Backend("local", {"path": str(self.folder.path / "absent.tfstate")})
        except BridgeError as error:
            self.call.log(f"{error}. Tofu will try for itself.")

    @property
    def _unsaved_state(self) -> Path:
        """Tofu leaves this file when it cannot write to the backend. It is the only record."""
        return self.folder.cwd / "errored.tfstate"

    @property
    def providers_in_use(self) -> Pins:
        return pins.read(self.folder.cwd)

    def hook(self, name: str, **documents: Any) -> None:
        run_hook(name, self.folder, self.environ, **documents)

    def fetch(self, *, update: bool = False) -> list[dict[str, str]]:
        """Download the module and all that it calls, and list them as `modules.json` does."""
        where = self.folder.project_copy
        self.folder.generate(where, {"main.tf.json": fetching_root(self.spec)})
        finished = self.tofu.run("get", "-no-color", *["-update"] * update, cwd=where)
        self.folder.generate(where, {})
        # This root passes no provider, which tofu points out once all is downloaded.
        causes = re.findall(r"Error: (.*)", finished.stderr)
        if finished.status and (not causes or any("provider" not in each.lower() for each in causes)):
            raise failure(finished)
        manifest = json.loads((where / ".terraform/modules/modules.json").read_bytes())
        return [each for each in manifest["Modules"] if each["Key"]]

    def init(self) -> None:
        if self._initialised:
            return
        self.hook("preInit")
        self._configure()
        if self.backend.type in ("cloud", "remote"):
            self.tofu.route.leave(f"the {self.backend.type} backend needs whole schemas")
        Init(self.tofu, self.backend).ensure()
        self._initialised = True
        self._rescue_unsaved_state()
        self.hook("postInit")

    def state(self) -> State:
        if self.backend.type == "local" and not self.spec.root and "TF_ENCRYPTION" not in self.environ:
            file = Path(self.backend.settings["path"])
            state = State.parse(file.read_text(encoding="utf-8") if file.exists() else "")
        else:
            self.init()
            state = State.parse(self.tofu.succeed("state", "pull").stdout)
        self.tofu.types_in_state = {each["type"] for each in state.document.get("resources", [])}
        return state

    def plan(self, *, destroy: bool = False, lock: bool, forget: Sequence[str] = ()) -> Plan:
        self._save_plan(destroy=destroy, lock=lock, forget=forget)
        return self._read_plan()

    def plan_repair(self) -> Plan | None:
        """What it would take to undo drift. With none, as is usual, the plan need not be read."""
        finished = self._save_plan(lock=False)
        unread = messages.plans_nothing(finished.stdout) and "postPlan" not in self.spec.hooks
        return None if unread else self._read_plan()

    def apply(self) -> None:
        """Apply the saved plan, which is exactly what the guards saw."""
        flags = [f"-parallelism={self.spec.parallelism}"] if self.spec.parallelism else []
        # A saved plan lacks the values of ephemeral variables.
        flags += [f"-var-file={VARIABLES_FILE}"] * (self.spec.root and self.spec.interface["ephemeral"])
        self.tofu.succeed("apply", "-json", *flags, str(self._plan_file))

    def force_unlock(self, lock_id: str) -> None:
        self.init()
        self.tofu.succeed("force-unlock", "-force", lock_id)

    def _save_plan(self, *, destroy: bool = False, lock: bool, forget: Sequence[str] = ()) -> Finished:
        self.init()
        if self.tofu.types_in_state is None:
            self.state()
        self._configure(imports=not destroy, forget=forget)
        self.hook("prePlan")
        flags = ["-destroy"] * destroy + ["-lock=false"] * (not lock)
        # A provider whose settings are unknown would fall back on defaults, and ask the wrong server.
        flags += ["-refresh=false"] * (not is_known(self.spec.providers))
        return self.tofu.succeed(
            "plan", "-json", f"-out={self._plan_file}", f"-var-file={VARIABLES_FILE}", *flags
        )

    def _read_plan(self) -> Plan:
        document = State.parse(self.tofu.succeed("show", "-json", str(self._plan_file)).stdout).document
        self.hook("postPlan", plan=document)
        return Plan(document, self.call.label, self.spec.root)

    def _configure(self, *, imports: bool = True, forget: Sequence[str] = ()) -> None:
        configuration = Configuration(self.spec, self.backend, self.call.project_dir, self.call.environ)
        self.folder.generate(self.folder.cwd, configuration.files(imports=imports, forget=forget))

    def _rescue_unsaved_state(self) -> None:
        unsaved = self._unsaved_state
        if unsaved.exists():
            self.call.warn(f"saving the state that an earlier run could not, from {unsaved}.")
            self.tofu.succeed("state", "push", unsaved.name)
            unsaved.rename(self.folder.path / "rescued.tfstate")
