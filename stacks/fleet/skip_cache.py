"""Let `up` and `preview` skip Pulumi for a cluster if nothing that its last `up` read or wrote has changed.

Whatever is in doubt counts as changed: the price of that is a run that finds nothing to do.
"""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, partial
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from bridge.errors import BridgeError
from bridge.gate import forward, sealing
from bridge.gate.admission import Admitted
from bridge.plugin.call import Call
from bridge.settings import as_mapping
from bridge.terraform import closure, doubts, encryption, sources
from bridge.terraform.inputs import check_folder, local_files
from bridge.terraform.spec import Spec, pinned
from bridge.terraform.state import State
from stacks.config import ClusterConfig
from stacks.config.charts import charts_of
from stacks.config.graph import references_in
from stacks.config.lockfile import LockFile
from stacks.engine.checkpoint import Checkpoint, Resource
from stacks.fleet import records
from stacks.fleet.results import Outcome
from stacks.fleet.session import Session
from stacks.manifests.project import typed_apps

_OUR_PACKAGES = ("bridge", "components", "gitops", "stacks")

Digests = dict[str, str]
"""By what was digested, in words that complete "... changed"."""


class CannotSkip(BridgeError):
    """Says why the cluster cannot be skipped."""


class SkipCache:
    """Make it before the cluster's `up`, so that an edit during that run is a change for the next."""

    def __init__(self, session: Session, cluster: ClusterConfig, upstream: Mapping[str, Outcome]) -> None:
        self._session, self._cluster, self._stack = session, cluster, session.stack(cluster)
        self._key = f"terraform/{self._stack.project}/{cluster.id}/.unchanged.json"
        self._inputs: Digests | None = None
        try:
            self._inputs = self._read_inputs(upstream)
        except (BridgeError, OSError) as reason:
            self._say(f"not skipped: {reason}")

    def unchanged(self) -> Checkpoint | None:
        """The stack's checkpoint, if Pulumi would find nothing to do."""
        if self._inputs is None:
            return None
        try:
            if (proof := self._stack.blobs.read(self._key)) is None:
                raise CannotSkip("no up has recorded what it read.")
            recorded = json.loads(proof)
            _require_same(self._inputs | self._charts(self._session.lock), recorded)
            checkpoint, results = self._read_results()
            _require_same(results, recorded)
            self._require_pins(checkpoint)
            self._require_own_states_at_rest(checkpoint)
        except (BridgeError, OSError, ValueError) as reason:
            self._say(f"not skipped: {reason}")
            return None
        self._say("skipped: nothing has changed since the last up.")
        return checkpoint

    def record(self) -> None:
        """After a successful `up`, and once that has added its versions to stacks.lock."""
        if self._inputs is None:
            return
        try:
            charts = self._charts(LockFile.read(self._session.config.dir), self._session.lock)
            digests = self._inputs | charts | self._read_results()[1]
            records.write_beside_the_states(self._stack, self._key, json.dumps(digests, indent=2))
        except (BridgeError, OSError, ValueError) as reason:
            self._say(f"will not be skipped: {reason}")

    def _read_inputs(self, upstream: Mapping[str, Outcome]) -> Digests:
        """All that the program reads, but for the modules' files. Nothing depends on the checkout's place."""
        session, config, cluster = self._session, self._session.config, self._cluster
        if any(each.path is None for each in cluster.value_sources):
            raise CannotSkip("it reads a ConfigMap, a Secret or a store of secrets.")
        if session.options.overrides_a_rule:
            raise CannotSkip("a rule is overridden.")
        before = sorted(config.order[cluster.name])
        spokes = [each for each in config.clusters.values() if each.gitops.hub == cluster.name]
        secret_names = [
            str(each.keys[1]) for _, each in references_in(cluster) if each.keys[0] == "secretEnv"
        ]
        files = [cluster.access.ca_file, *cluster.gitops.consumers, *cluster.policies]
        sandbox = session.sandbox
        inputs = {
            "its configuration": [config.project, config.toolchain, self._stack.store, cluster],
            "an app's type": [each.type for each in typed_apps(session.checkout, cluster).values()],
            "a related cluster's configuration": [*(config.clusters[name] for name in before), *spokes],
            "an upstream output": [
                sorted(
                    (
                        (name in upstream and upstream[name].outputs)
                        or session.outputs(config.clusters[name])
                    ).items()
                )
                for name in before
            ],
            "a secretEnv value": self._disguised([*map(os.environ.get, secret_names)]),
            "a file of values": self._disguised(self._named(each.path for each in cluster.value_sources)),
            "a file that it names": self._named(files),
            "TF_ENCRYPTION": encryption.VARIABLE in os.environ,
            "the sandbox": cluster.sandbox and [sandbox.git_url, sandbox.chart_repo_url],
            "pulumi-gitops-bridge": _our_own_digest(),
        }
        return {what: _digest(value) for what, value in inputs.items()}

    def _named(self, paths: Iterable[str | None]) -> list[dict[str, str]]:
        return [_contents(self._session.config.dir / Path(each).expanduser()) for each in paths if each]

    def _disguised(self, secrets: list[Any]) -> str:
        """A slow hash of secrets, so that whoever reads the store cannot quickly test guesses against it."""
        salt = f"{self._stack.store.url} {self._stack.project}"
        return sealing.slow_to_guess(_digest(secrets).encode(), salt).hex() if secrets else ""

    def _charts(self, *locks: LockFile) -> Digests:
        """A later lock file beats an earlier one."""
        locked = {name: each for lock in locks for name, each in lock.charts_of(self._cluster.id).items()}
        return {"a chart's version": _digest([locked.get(each.name) for each in charts_of(self._cluster)])}

    def _read_results(self) -> tuple[Checkpoint, Digests]:
        stack = self._stack
        if stack.store.pulumi_url:
            raise CannotSkip("Pulumi's state is kept elsewhere.")
        store, files = stack.blobs, stack.checkpoint_files()
        if (saved := files.pop("", None)) is None or files:
            raise CannotSkip("Pulumi's state is compressed, or gone.")
        if stack.checkout_lock.last_engine or store.keys(
            f".pulumi/locks/organization/{stack.project}/{stack.name}"
        ):
            raise CannotSkip("another run is at work, or the last one did not finish.")
        checkpoint = Checkpoint.of(json.loads(saved))
        if any(
            each.record.get("initErrors") or each.record.get("outputs", {}).get("drifted")
            for each in checkpoint.resources
        ):
            raise CannotSkip("a resource has yet to be repaired.")
        digests = {"Pulumi's state": sha256(saved).hexdigest()}
        survey = stack.survey()
        if survey.unaccounted(checkpoint):
            raise CannotSkip("a state belongs to no module.")
        if any(forward.has_seen_more(stack.project_dir, store, *each) for each in survey.records.items()):
            raise CannotSkip("this checkout knows of work that the store does not.")
        digests["a module's record"] = _digest(survey.records)
        for label, module in checkpoint.modules.items():
            if not (applied := module.output("applied")):
                raise CannotSkip(f"the creation of {label} did not finish.")
            self._require_applied_files(module)
            if not module.is_in_store:
                continue
            text = store.read(store.state_object(module.input("stateKey"))) or b""
            state = State.saved(text, label)
            if (state.lineage, state.serial) != (applied["lineage"], applied["serial"]):
                raise CannotSkip(f"the state of {label} changed.")
            digests[f"the state of {label}"] = sha256(text).hexdigest()
        return checkpoint, digests

    def _require_applied_files(self, module: Resource) -> None:
        """Compare a module's files with the digest of its last apply. Built-in ones count as our own code."""
        if written := self._cluster.enabled_modules.get(module.label):
            spec = Spec(
                source=module.input("source"),
                location=module.input("location"),
                hooks=as_mapping(written.hooks) if written.hooks else {},
                command=written.command,
                interface=module.input("interface"),
            )
            if reason := closure.doubt(spec, self._stack.environ):
                raise CannotSkip(f"{module.label} must be planned, because {reason}.")
            if "folders" not in spec.interface or any(
                e["branch"] for e in spec.interface["commits"].values()
            ):
                raise CannotSkip(f"the source of {module.label} may have moved.")
            if local_files(self._stack.project_dir, spec).digest != module.input("filesDigest"):
                raise CannotSkip(f"a file of {module.label} changed.")

    def _require_pins(self, checkpoint: Checkpoint) -> None:
        if self._session.config.toolchain.is_rehearsal(self._cluster):
            return  # A rehearsal takes conda-forge's versions.
        locked = self._session.lock.providers_of(self._cluster.id)
        for label, module in checkpoint.modules.items():
            pinned = locked.get(module.input("source"), {})
            for address, used in module.output("applied")["providers"].items():
                if pinned.get(address, used["version"]) != used["version"]:
                    raise CannotSkip(f"a provider's version for {label} changed.")

    def _require_own_states_at_rest(self, checkpoint: Checkpoint) -> None:
        """Only tofu knows the way to a state outside the store, and it may need secrets to get there."""
        stack = self._stack
        if all(each.is_in_store for each in checkpoint.modules.values()):
            return
        listener = partial(self._session.reporter.event, self._cluster.name)
        for label, module in stack.checkpoint(with_secrets=True).modules.items():
            if module.is_in_store:
                continue
            call, old = (
                Call(module.urn, stack.project_dir, stack.environ, listener, preview=True),
                module.stored(),
            )
            spec = pinned(Spec.from_inputs(old.inputs), old)
            if spec.root and spec.is_local:
                check_folder(sources.on_disk(stack.project_dir, spec, spec.source), spec)
            if reason := doubts.reason_to_plan(call, spec, old):
                raise CannotSkip(f"{label} must be planned, because {reason}.")
            if not Admitted.is_at_rest(call, spec, old):
                raise CannotSkip(f"the state of {label} may have changed.")

    def _say(self, text: str) -> None:
        self._session.say(self._cluster.name, text, "log")


def _require_same(now: Digests, recorded: Any) -> None:
    for what, digest in now.items():
        if not isinstance(recorded, dict) or recorded.get(what) != digest:
            raise CannotSkip(f"{what} changed.")


def _digest(value: Any) -> str:
    def plain(other: Any) -> Any:
        if isinstance(other, BaseModel):
            return [sorted(other.model_fields_set), dict(other)]
        return sorted(other) if isinstance(other, set | frozenset) else [type(other).__name__, repr(other)]

    return sha256(json.dumps(value, default=plain).encode()).hexdigest()


def _contents(path: Path) -> dict[str, str]:
    return {str(file.relative_to(path)): sha256(file.read_bytes()).hexdigest() for file in _files(path)}


def _files(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    # `up` writes the values files, which are inside our package when its checkout is the project.
    elif path.is_dir() and path.parts[-2:] != ("gitops", "values"):
        for entry in sorted(path.iterdir()):
            if not entry.name.startswith((".", "__pycache__")):
                yield from _files(entry)


@cache
def _our_own_digest() -> str:
    specs = map(find_spec, _OUR_PACKAGES)
    return _digest([_contents(Path(each.origin).parent) for each in specs if each and each.origin])
