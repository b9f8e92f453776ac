"""A module's Pulumi inputs and outputs. Users' state holds them, so every name here is for ever."""

import dataclasses
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from pydantic.alias_generators import to_camel

from bridge.errors import BridgeError
from bridge.plugin.handler import Stored
from bridge.values import Secret, decode, encode, reveal, secret_texts

FORMAT = 2

FROM_ENVIRONMENT = "$env"
"""`{"$env": NAME}` in a setting is read at each use, so that a credential is never stored."""

_NOT_STORED = ("as_applied", "written_files")

Pins = dict[str, dict[str, Any]]
"""By provider address: its `version` and `hashes`."""


@dataclass(frozen=True, kw_only=True)
class Spec:
    """All that it takes to plan, apply or destroy a module. Values may be Secret or UNKNOWN."""

    source: str
    version: str | None = None
    location: str | None = None
    """The folder of a source that was given by absolute path: from the project's, if it is inside."""
    is_built_in: bool = False
    """One of our own, whose kept files are all that there is of it."""
    vars: dict[str, Any] = field(default_factory=dict)
    vars_from: list[Any] = field(default_factory=list)
    """Folded into `vars` before anything is stored."""
    written: dict[str, Any] = field(default_factory=dict)
    """If `vars` were written by hand: `{"references": PATHS}`, where they were not. It is not stored."""
    providers: dict[str, Any] = field(default_factory=dict)
    imports: dict[str, Any] = field(default_factory=dict)
    hooks: dict[str, Any] = field(default_factory=dict)
    git: dict[str, Any] = field(default_factory=dict)

    state_key: str = ""
    owner: str = ""
    store: dict[str, Any] = field(default_factory=dict)
    backend: dict[str, Any] = field(default_factory=dict)
    backend_config: dict[str, Any] = field(default_factory=dict)
    encryption: str | None = None
    """The key of its state, as `Encryption.key` names it."""
    root: bool = False
    workspace: str | None = None
    allow_empty_state: bool = False

    executor: str = "opentofu"
    executor_version: str | None = None
    command: str | None = None
    parallelism: int | None = None
    provider_source: str = "registry"
    pins: Pins = field(default_factory=dict)

    protect: bool = False
    allow_kubernetes: bool = False
    on_delete: Literal["destroy", "forget"] = "destroy"
    forget: list[str] = field(default_factory=list)
    installs: dict[str, Any] = field(default_factory=dict)
    """The fields of an `Installation`, if the module's Helm release is a GitOps engine."""
    after: str | None = None
    """Stands for what other modules did to the resources that this one reads. A change has it planned."""
    follows: list[str] = field(default_factory=list)
    """The outputs that are read from the cloud, so that a change to one is drift."""
    credential_outputs: list[str] = field(default_factory=list)
    """The outputs with which we sign in to the cluster. They are secret, whatever the module says."""
    always_planned: str | None = None
    """Why it must be planned in every run, if it must."""

    files: Secret | None = None
    """Its local folders and its hooks' scripts, as `Sources` packs them."""
    files_digest: str = ""
    interface: dict[str, Any] = field(default_factory=dict)

    as_applied: bool = False
    """Whether tofu sees the kept files, in place of those on disk. Neither this nor the next is stored."""
    written_files: tuple[str, ...] = ()
    """The kept files that the module itself has written since."""

    @classmethod
    def from_inputs(cls, inputs: Mapping[str, Any]) -> Self:
        if inputs.get("format", FORMAT) > FORMAT:
            raise BridgeError("a newer pulumi-gitops-bridge wrote this state. Upgrade it here too.")
        stored = {each.name: to_camel(each.name) for each in dataclasses.fields(cls)}
        return cls(**{name: decode(inputs[key]) for name, key in stored.items() if key in inputs})

    def to_inputs(self) -> dict[str, Any]:
        inputs: dict[str, Any] = {"format": FORMAT}
        for name, value in vars(self).items():
            if name in ("vars", "providers"):
                inputs[name] = {key: encode(entry) for key, entry in value.items()}
            elif name not in _NOT_STORED and (value or not isinstance(value, dict | list | bool | None)):
                inputs[to_camel(name)] = encode(value)
        return inputs

    @property
    def is_local(self) -> bool:
        return self.source == "." or self.source == ".." or self.source.startswith(("./", "../"))

    @property
    def in_store(self) -> bool:
        """Whether its state is at the store's usual place for it."""
        return not (self.root or self.backend or self.backend_config or self.workspace)

    @property
    def secrets(self) -> set[str]:
        return secret_texts([self.vars, self.vars_from, self.providers, self.backend, self.hooks, self.git])


@dataclass(frozen=True, kw_only=True)
class Result:
    """What an apply left behind."""

    outputs: dict[str, Any] = field(default_factory=dict)
    """By name; a sensitive one is a Secret."""
    providers: Pins = field(default_factory=dict)
    lineage: str = ""
    serial: int = 0
    resources: int = 0
    written_files: list[str] = field(default_factory=list)
    """Those of its kept files that the apply changed."""
    drifted: bool = False
    """It needs another apply whatever its inputs: it has drifted, or the last one did not finish."""
    unfinished: bool = False
    """The last apply may not have reached its hooks."""
    world: str = "{}"
    """A `World`, as JSON."""
    outline: str = "{}"
    """An `Outline`, as JSON."""
    own_values: Secret | None = None
    """Of a root: the digest of those with which it was planned."""
    state_digest: Secret | None = None
    """Of a state outside the store, which others write too, and not always with a new serial."""

    @classmethod
    def from_outputs(cls, stored: Mapping[str, Any]) -> Self:
        sensitive = decode(reveal(stored.get("sensitiveOutputs", {})))
        return cls(
            outputs={**decode(stored.get("outputs", {})), **{k: Secret(v) for k, v in sensitive.items()}},
            drifted=bool(stored.get("drifted")),
            unfinished=bool(stored.get("unfinished")),
            world=stored.get("world", "{}"),
            outline=stored.get("outline", "{}"),
            written_files=json.loads(stored.get("writtenFiles", "[]")),
            own_values=stored.get("ownValues"),
            state_digest=stored.get("stateDigest"),
            **decode(stored.get("applied", {})),
        )

    def to_outputs(self) -> dict[str, Any]:
        # Pulumi makes a whole property secret when any part is, so sensitive outputs have their own.
        sensitive = {name: value for name, value in self.outputs.items() if isinstance(value, Secret)}
        applied = {name: getattr(self, name) for name in ("providers", "lineage", "serial", "resources")}
        return {
            "outputs": {name: encode(value) for name, value in self.outputs.items() if name not in sensitive},
            "sensitiveNames": sorted(sensitive),
            "sensitiveOutputs": Secret({name: encode(reveal(value)) for name, value in sensitive.items()}),
            "applied": encode(applied),
            "drifted": self.drifted,
            "unfinished": self.unfinished,
            "world": self.world,
            "outline": self.outline,
            "writtenFiles": json.dumps(self.written_files),
            **({"ownValues": self.own_values} if self.own_values else {}),
            **({"stateDigest": self.state_digest} if self.state_digest else {}),
        }


def as_applied(stored: Stored) -> Spec:
    spec, result = Spec.from_inputs(stored.inputs), Result.from_outputs(stored.outputs)
    if "folders" not in spec.interface and spec.source.startswith("./_modules/") and not spec.root:
        spec = dataclasses.replace(spec, is_built_in=True)  # Format 1 has no `location`.
    return dataclasses.replace(
        spec, pins=result.providers or spec.pins, as_applied=True, written_files=tuple(result.written_files)
    )


def pinned(spec: Spec, old: Stored | None) -> Spec:
    """A provider that nothing pins stays at the version that was applied."""
    applied = Result.from_outputs(old.outputs if old else {})
    return dataclasses.replace(spec, pins=applied.providers | spec.pins)


def bind(setting: Any, environ: Mapping[str, str]) -> Any:
    """The setting, with each `{"$env": NAME}` read from the environment, as a Secret."""
    if isinstance(setting, list):
        return [bind(each, environ) for each in setting]
    if not isinstance(setting, dict):
        return setting
    if setting.keys() != {FROM_ENVIRONMENT}:
        return {key: bind(each, environ) for key, each in setting.items()}
    name = setting[FROM_ENVIRONMENT]
    if name not in environ:
        raise BridgeError(f"the environment variable {name} is not set.")
    return Secret(environ[name])
