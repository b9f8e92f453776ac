"""Set a module up for tofu: its generated files, its variables, its backend and its `init`."""

import json
import re
from dataclasses import replace
from functools import cached_property

from bridge.errors import BridgeError
from bridge.terraform.backend import Backend, backend_of
from bridge.terraform.configuration import BACKEND_FILE, VARIABLES_FILE, Additions, Configuration
from bridge.terraform.downloads import Downloads
from bridge.terraform.environment import executor_is
from bridge.terraform.init import Init
from bridge.terraform.process import Finished
from bridge.terraform.spec import bind
from bridge.terraform.tofu import Tofu, TofuError
from bridge.values import secret_texts

_NEEDS_INIT = re.compile(r"(tofu|terraform)\s+init\b")
_TOO_SENSITIVE = "Backend config contains sensitive values"


class Setup:
    def __init__(self, tofu: Tofu) -> None:
        self._tofu, self._folder = tofu, tofu.folder
        self._call, self._spec = tofu.folder.call, tofu.folder.spec
        self._additions = Additions()
        self._unmarked = frozenset[str]()
        self._flags: list[str] = []
        self._may_be_stale = False

    @cached_property
    def backend(self) -> Backend:
        return backend_of(self._spec, self._call.project_dir, self._call.environ)

    def init(self) -> None:
        self._init()
        if not self.backend.type:
            self._settle_the_roots_backend()

    def _init(self) -> None:
        if self._try_to_init():
            return
        # A root's backend takes no sensitive variable, and only tofu can tell which of ours reach it.
        secret = [name for name, value in self._spec.vars.items() if secret_texts(value)]
        self._unmarked = frozenset(secret)
        for name in secret:
            self._unmarked -= {name}
            self._folder.remember("init", None)
            self._unmarked |= set() if self._try_to_init() else {name}
        if not self._try_to_init():
            raise TofuError(f"{_TOO_SENSITIVE}. Give those settings under `backendConfig`.")

    def _try_to_init(self) -> bool:
        """False if the backend has a sensitive value."""
        spec, commits = self._spec, self._spec.interface.get("commits", {})
        self.configure(Additions())
        if self._unmarked or secret_texts(bind([spec.backend, spec.backend_config], self._call.environ)):
            self._folder.forget_the_backend_afterwards()
        self._tofu.place.has_own_backend = self.backend.declared
        init = Init(self._tofu, self.backend, [*self._flags, *self._values_for("init")])
        try:
            self._may_be_stale = not init.ensure(
                lambda: Downloads(self._tofu).get_the_calls(commits) if commits else None
            )
        except TofuError as error:
            if _TOO_SENSITIVE in str(error):
                return False
            raise
        return True

    def _settle_the_roots_backend(self) -> None:
        """Only `init` tells whether it is local, and then the paths in `backendConfig` are the project's."""
        spec, project_dir = self._spec, self._call.project_dir
        found, given = Backend.found_by_init(self._folder.data_dir), self.backend.settings
        if found.type in ("cloud", "remote"):
            self._tofu.place.runs_remotely = True
            self._tofu.route.leave(f"the {found.type} backend needs whole schemas")
        if found.type != "local":
            return
        if not spec.is_local and "path" not in given:
            raise BridgeError("a remote root with local state needs `backendConfig: {path: ...}`.")
        paths = {key: str(project_dir / value) for key, value in given.items()}
        former = Backend.local(found.settings | paths, project_dir / spec.source)
        if spec.location and "path" not in given and (file := former.file(spec.workspace)).exists():
            beside = Backend.local(found.settings | paths, self._tofu.place.home).file(spec.workspace)
            if file.resolve() != beside.resolve():
                self._call.warn(
                    f"its state is in {file}. Plain tofu looks for it in {beside}: move it there."
                )
                paths = former.settings
        if paths and not (found.declared and paths == given):
            self.backend = (
                Backend("local", paths, declared=True)
                if found.declared
                else Backend.local(paths, self._tofu.place.home)
            )
            self._init()

    def succeed(self, *words: str) -> Finished:
        """Run a tofu command. If tofu asks for an `init` that we skipped, run that and try again."""
        at = 2 if words[0] == "state" else 1
        try:
            return self._tofu.succeed(*words[:at], *self._values_for(words[0]), *words[at:])
        except TofuError as error:
            if not (self._may_be_stale and words[0] != "apply" and _NEEDS_INIT.search(str(error))):
                raise
        additions = self._additions
        self._folder.remember("init", None)
        self._init()
        self.configure(additions)
        return self.succeed(*words)

    def _values_for(self, subcommand: str) -> list[str]:
        """Every command of OpenTofu reads the backend and encryption blocks, which may use variables."""
        spec = self._spec
        if subcommand == "apply":
            takes_them = executor_is(spec, "opentofu", (1, 11)) or executor_is(spec, "terraform", (1, 10))
        else:
            takes_them = subcommand in ("init", "plan") or executor_is(spec, "opentofu", (1, 8))
        return [f"-var-file={self._folder.variables_file}"] * takes_them

    def configure(self, additions: Additions) -> None:
        self._additions = additions
        configuration = Configuration(self._spec, self.backend, self._call.project_dir, self._call.environ)
        documents = configuration.files(replace(additions, unmarked=self._unmarked)) | dict(additions.files)
        self._folder.variables_file.write_text(json.dumps(documents.pop(VARIABLES_FILE)), encoding="utf-8")
        backend_file = self._folder.scratch / BACKEND_FILE
        backend_file.write_text(json.dumps(settings := documents.pop(BACKEND_FILE, {})), encoding="utf-8")
        self._flags = [f"-backend-config={backend_file}"] * bool(settings)
        self._tofu.place.files = self._folder.generate(documents)
