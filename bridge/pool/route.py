"""Decide which of a module's providers come from the pool, and log why tofu must start the others."""

import json
import re
from collections.abc import Callable, Mapping
from hashlib import sha256
from pathlib import Path

from bridge.pool import eligible, placeholders
from bridge.pool.lease import REATTACH_VARIABLE, Lease
from bridge.pool.messages import LeaseRequest
from bridge.pool.owner import SOCKET_VARIABLE
from bridge.pool.packages import Package
from bridge.providers import REGISTRIES, conda_forge_mirror
from bridge.terraform import lock_file
from bridge.terraform.spec import Spec, bind
from bridge.values import reveal

_NOT_FOR_PROVIDERS = re.compile(
    r"STACKS_.*|TF_VAR_.*|TF_(WORKSPACE|ENCRYPTION)|PULUMI_(?!ACCESS_TOKEN).*|(OLD)?PWD|_"
)
"""They differ from run to run. A pooled provider does not get them, so it cannot have the wrong ones."""
_NAMING_A_LOGIN = re.compile(r"SSL_CERT_(FILE|DIR)|AWS_\w+_FILE|AWS_CA_BUNDLE|ARM_\w+_PATH")
"""As relative paths, they would mean other credentials in another folder."""
_CLI_CONFIG_FILES = ("~/.tofurc", "~/.terraformrc", "~/.config/opentofu/tofurc")


class Unfit(Exception):
    """Says why a provider takes the stock path."""


class Route:
    def __init__(
        self, spec: Spec, work_folder: Path, environ: Mapping[str, str], log: Callable[[str], None]
    ) -> None:
        self._spec, self._work_folder, self._environ, self._log = spec, work_folder, environ, log
        self._said: set[str] = set()
        self._objection = _objection(spec, environ)

    def leave(self, reason: str) -> None:
        """Take the stock path from now on."""
        self._objection = self._objection or reason

    def packages_at_hand(self, project_dir: Path) -> list[Package]:
        """Those that `init` need not hash."""
        if self._objection:
            return []
        sources = self._spec.interface["providers"].values()
        registry = REGISTRIES[self._spec.executor]
        addresses = [each if each.count("/") > 1 else f"{registry}/{each}" for each in sources]
        source = self._spec.provider_source
        if source == "registry":
            folder = Path(self._environ["TF_PLUGIN_CACHE_DIR"])
        else:
            folder = conda_forge_mirror() if source == "conda-forge" else project_dir / source
        try:
            return placeholders.available(
                self._work_folder, addresses, folder, is_mirror=source != "registry"
            )
        except OSError as error:  # Such as a read-only cache, which stock tofu can do with.
            self.leave(str(error))
            return []

    def lease(self, words_of: Callable[[], set[str]], folder: Path, *, lasting: bool) -> Lease | None:
        """`folder` is where tofu would start its providers."""
        locked = lock_file.read(self._work_folder / lock_file.NAME)
        if self._objection or not locked:
            if locked:
                self._say(f"stock path: {self._objection}.")
            return None
        words, requests, unfit, lease = words_of(), {}, {}, None
        for address, entry in locked.items():
            try:
                requests[address] = self._request(address, entry, words, folder, locked.keys() - {address})
            except (Unfit, OSError) as reason:
                unfit[address] = str(reason)
        try:
            if requests:
                lease = Lease(self._environ[SOCKET_VARIABLE], requests, lasting=lasting, has_all=not unfit)
                unfit |= lease.refused
        except OSError as error:
            self.leave(f"the provider pool does not answer ({error})")
            return self.lease(words_of, folder, lasting=lasting)
        for address, entry in locked.items():
            name, why = address.partition("/")[2], unfit.get(address)
            self._say(f"stock path for {name}: {why}." if why else f"fast path for {name} {entry.version}.")
        return lease

    def _request(
        self, address: str, entry: lock_file.Entry, words: set[str], folder: Path, others: set[str]
    ) -> LeaseRequest:
        if objection := eligible.objection(address):
            raise Unfit(objection)
        if "action_trigger" in words:
            raise Unfit("actions stream their replies, which the relay does not pass on")
        environ = {
            key: value for key, value in self._environ.items() if not _NOT_FOR_PROVIDERS.fullmatch(key)
        }
        for key, value in environ.items():
            if _NAMING_A_LOGIN.fullmatch(key) and value and not value.startswith(("/", "~")):
                raise Unfit(f"{key} is a relative path")
        package = Package(self._work_folder / placeholders.INSTALLED, address, entry.version)
        if not (program := package.program) or (checksum := package.checksum()) not in entry.hashes:
            raise Unfit("its package matches no checksum in the lock file")
        return LeaseRequest(
            program=str(program),
            checksum=checksum,
            environ=environ,
            settings=self._settings(others),
            folder=str(folder.resolve()),
            types=sorted(each for each in words if each.startswith(f"{address.rpartition('/')[2]}_")),
        )

    def _settings(self, others: set[str]) -> str:
        """Without aliases, so that a cluster's modules share processes whichever of those they use."""
        of_others = {each.rpartition("/")[2] for each in others}
        blocks = {key: each for key, each in self._spec.providers.items() if "." not in key}
        settings = {key: reveal(bind(blocks[key], self._environ)) for key in blocks.keys() - of_others}
        # A root has provider blocks of its own, so it shares its processes with no other module.
        described = [settings, self._spec.state_key if self._spec.root else None]
        return sha256(json.dumps(described, sort_keys=True, default=repr).encode()).hexdigest()

    def _say(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self._log(text)


def _objection(spec: Spec, environ: Mapping[str, str]) -> str | None:
    """What keeps all of a module's providers off the fast path."""
    if SOCKET_VARIABLE not in environ:
        return "only `stacks` runs a provider pool"
    if not environ[SOCKET_VARIABLE]:
        return "the provider pool is switched off"
    if spec.command:
        return "its `command` may change the providers' environment"
    for name, value in environ.items():
        if value and name.startswith(("TF_LOG", "TF_CLI_ARGS_init", REATTACH_VARIABLE)):
            return f"{name} is set"
    named = environ.get("TF_CLI_CONFIG_FILE")
    for file in [Path(named)] if named else [Path(each).expanduser() for each in _CLI_CONFIG_FILES]:
        if file.is_file() and b"dev_overrides" in file.read_bytes():
            return f"{file} has dev_overrides"
    return None
