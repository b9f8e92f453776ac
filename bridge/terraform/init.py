"""`tofu init`, once for each set of sources, providers and backend settings."""

import json
import posixpath
import re
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from hashlib import sha256
from pathlib import Path

from filelock import FileLock

from bridge import providers
from bridge.files import private_dir
from bridge.pool import placeholders
from bridge.terraform import lock_file, pins, platform_hashes
from bridge.terraform.backend import Backend
from bridge.terraform.process import Finished
from bridge.terraform.spec import Pins
from bridge.terraform.tofu import Tofu, TofuError, failure
from bridge.toolchain import cache_dir

_NOT_IN_MIRROR = re.compile(r"provider\s+\S+/([\w-]+)\s+was\s+not\s+found\s+in\s+any")
_PIN_CONFLICT = re.compile(r"locked\s+provider\s+(\S+)\s+\S+\s+does\s+not\s+match")


class Init:
    def __init__(self, tofu: Tofu, backend: Backend, flags: Sequence[str]) -> None:
        self._tofu, self._backend, self._flags, self._folder = tofu, backend, flags, tofu.folder
        self._call, self._spec = tofu.folder.call, tofu.folder.spec
        self._lock_file = tofu.folder.lock_file

    def ensure(self, download: Callable[[], None]) -> bool:
        """Run `init` unless nothing has changed since the last one. True if it ran."""
        stamp = self._stamp(self._spec.pins)
        if stamp in (self._folder.recall("init") or ()) and self._providers_are_there():
            return False
        self._folder.remember("init", None)
        download()
        self._init_with_this_platforms_hashes()
        if own := self._own_lock_file():
            lock_file.prefer(own, self._lock_file)
        # The next command has the versions that this one chose as its pins.
        self._folder.remember("init", [stamp, self._stamp(pins.read(self._folder.path))])
        return True

    def _init_with_this_platforms_hashes(self) -> None:
        spec = self._spec
        if spec.provider_source != "registry" or not spec.interface["providers"] or self._own_lock_file():
            self._init(spec.pins)
        elif not self._init_from_the_cache():
            # One installs, and the others learn from it.
            with FileLock(cache_dir() / "provider-hashes.lock"):
                if not self._init_from_the_cache():
                    self._init(spec.pins)
                    platform_hashes.remember(spec.pins, self._folder.path)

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

    def _stamp(self, pinned: Pins) -> str:
        spec, environ = self._spec, self._tofu.environ
        calls = {name: spec.interface.get(name) for name in ("providers", "version", "commits", "folders")}
        what = [spec.source, spec.files_digest, calls, pinned, spec.workspace, list(spec.providers)]
        how = [environ["STACKS_EXECUTOR"], environ.get("TF_CLI_CONFIG_FILE"), vars(self._backend)]
        how += [str(self._call.project_dir), repr(self._own_lock_file())]
        return sha256(json.dumps([what, how], sort_keys=True).encode()).hexdigest()

    def _providers_are_there(self) -> bool:
        """They are links into a cache, which may have been emptied."""
        return all(each.exists() for each in self._folder.data_dir.glob("providers/*/*/*/*/*"))

    def _init(self, pinned: Pins) -> None:
        spec, backend = self._spec, self._backend
        if backend.type == "local" and "path" in backend.settings:
            private_dir(Path(backend.settings["path"]).parent)
        if own_lock_file := self._own_lock_file():
            self._lock_file.write_bytes(own_lock_file)
        else:
            pins.write(self._folder.path, pinned, with_hashes=spec.provider_source == "registry")
        self._mirror([source.rpartition("/")[2] for source in spec.interface["providers"].values()])
        # As -reconfigure, which a `cloud` block refuses.
        (self._folder.data_dir / "terraform.tfstate").unlink(missing_ok=True)
        # Unlike OpenTofu, Terraform does not lock the shared plugin cache.
        with FileLock(cache_dir() / "plugins.lock") if spec.executor == "terraform" else nullcontext():
            finished = self._run("-no-color", *self._flags)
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
            with placeholders.standing_in(self._folder.path, packages):
                finished = self._tofu.run("init", *flags)
            if finished.status <= 0:
                return finished
            self._lock_file.write_bytes(locked)  # Tofu may not pick the version that we did.
        return self._tofu.run("init", *flags)

    def _own_lock_file(self) -> bytes | None:
        spec = self._spec
        if not spec.root or (spec.pins and not spec.is_local):
            return None
        if spec.as_applied and spec.is_local:
            kept = self._folder.sources.files.get(posixpath.normpath(f"{spec.source}/{lock_file.NAME}"))
            return kept or lock_file.own_in(self._tofu.place.home)
        return lock_file.own_in(self._tofu.place.home)

    def _mirror(self, names: Sequence[str]) -> bool:
        """Whether any of these providers had to be added to the conda-forge mirror."""
        if self._spec.provider_source != "conda-forge":
            return False
        locked = lock_file.read(self._lock_file)
        versions = {address.rpartition("/")[2]: entry.version for address, entry in locked.items()}
        added = [name for name in names if providers.add_to_mirror(name, versions.get(name))]
        return bool(added)
