"""`tofu init`, once for each set of sources, providers and backend settings."""

import json
import re
from collections.abc import Sequence
from contextlib import nullcontext
from hashlib import sha256
from pathlib import Path

from filelock import FileLock

from bridge import providers
from bridge.files import private_dir
from bridge.pool import placeholders
from bridge.terraform import lock_file, pins, platform_hashes
from bridge.terraform.backend import Backend
from bridge.terraform.configuration import BACKEND_FILE
from bridge.terraform.process import Finished
from bridge.terraform.spec import Pins
from bridge.terraform.tofu import Tofu, TofuError, failure
from bridge.toolchain import cache_dir

_NOT_IN_MIRROR = re.compile(r"provider\s+\S+/([\w-]+)\s+was\s+not\s+found\s+in\s+any")
_PIN_CONFLICT = re.compile(r"locked\s+provider\s+(\S+)\s+\S+\s+does\s+not\s+match")


class Init:
    def __init__(self, tofu: Tofu, backend: Backend) -> None:
        self._tofu, self._backend, self._folder = tofu, backend, tofu.folder
        self._call, self._spec = tofu.folder.call, tofu.folder.spec
        self._lock_file = tofu.folder.cwd / lock_file.NAME

    def ensure(self) -> None:
        stamp = self._stamp()
        if self._folder.recall("init") != stamp or not self._providers_are_there():
            self._folder.remember("init", None)
            self._init_with_this_platforms_hashes()
            self._folder.remember("init", stamp)

    def _init_with_this_platforms_hashes(self) -> None:
        spec = self._spec
        if spec.provider_source != "registry" or not spec.interface["providers"] or self._own_lock_file():
            self._init(spec.pins)
        elif not self._init_from_the_cache():
            # One installs, and the others learn from it.
            with FileLock(cache_dir() / "provider-hashes.lock"):
                if not self._init_from_the_cache():
                    self._init(spec.pins)
                    platform_hashes.remember(spec.pins, self._folder.cwd)

    def _init_from_the_cache(self) -> bool:
        if (known := platform_hashes.added_to(self._spec.pins)) is None:
            return False
        try:
            self._init(known)
        except TofuError as error:
            if "checksum" not in str(error):  # A mirror may have another build of a version by now.
                raise
            return False
        return True

    def _stamp(self) -> str:
        spec, environ = self._spec, self._tofu.environ
        what = [spec.source, spec.interface, spec.pins, spec.workspace, list(spec.providers)]
        how = [environ["STACKS_EXECUTOR"], environ.get("TF_CLI_CONFIG_FILE"), vars(self._backend)]
        return sha256(json.dumps([what, how], sort_keys=True).encode()).hexdigest()

    def _providers_are_there(self) -> bool:
        """They are links into a cache, which may have been emptied."""
        return all(each.exists() for each in self._folder.cwd.glob(".terraform/providers/*/*/*/*/*"))

    def _init(self, pinned: Pins) -> None:
        spec, backend = self._spec, self._backend
        if backend.type == "local":
            private_dir(Path(backend.settings["path"]).parent)
        if own_lock_file := self._own_lock_file():
            self._lock_file.write_bytes(own_lock_file)
        else:
            pins.write(self._folder.cwd, pinned, with_hashes=spec.provider_source == "registry")
        self._mirror([source.rpartition("/")[2] for source in spec.interface["providers"].values()])
        flags = [f"-backend-config={BACKEND_FILE}"] * (backend.declared and bool(backend.settings))
        flags += ["-reconfigure"] * (backend.type != "cloud")
        # Unlike OpenTofu, Terraform does not lock the shared plugin cache.
        with FileLock(cache_dir() / "plugins.lock") if spec.executor == "terraform" else nullcontext():
            finished = self._run("-no-color", *flags)
        if not finished.status:
            return
        outgrown = pinned.keys() & set(_PIN_CONFLICT.findall(finished.stderr))
        if outgrown and not own_lock_file:
            self._call.warn(f"the pinned version no longer suits the module: {', '.join(sorted(outgrown))}.")
            self._init({address: pin for address, pin in pinned.items() if address not in outgrown})
        elif self._mirror(_NOT_IN_MIRROR.findall(finished.stderr)):
            self._init(pinned)  # The state holds a provider that the configuration no longer names.
        else:
            raise failure(finished)

    def _run(self, *flags: str) -> Finished:
        if packages := self._tofu.route.packages_at_hand(self._call.project_dir):
            locked = self._lock_file.read_bytes()
            with placeholders.standing_in(self._folder.cwd, packages):
                finished = self._tofu.run("init", *flags)
            if not _PIN_CONFLICT.search(finished.stderr):
                return finished
            self._lock_file.write_bytes(locked)  # The mirror's newest version may not be the one to pick.
        return self._tofu.run("init", *flags)

    def _own_lock_file(self) -> bytes | None:
        name = f"{self._spec.source.removeprefix('./')}/{lock_file.NAME}".removeprefix("./")
        return self._folder.sources.files.get(name) if self._spec.root else None

    def _mirror(self, names: Sequence[str]) -> bool:
        """Whether any of these providers had to be added to the conda-forge mirror."""
        if self._spec.provider_source != "conda-forge":
            return False
        locked = lock_file.read(self._lock_file)
        versions = {address.rpartition("/")[2]: entry.version for address, entry in locked.items()}
        added = [name for name in names if providers.add_to_mirror(name, versions.get(name))]
        return bool(added)
