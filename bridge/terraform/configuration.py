"""The files that make a module runnable: a root that calls it, or additions to a root of the user's.

Users' values go through a tfvars file, in which no text is a template.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bridge.kube.connection import CREDENTIALS
from bridge.run import SANDBOX_VARIABLE
from bridge.terraform.backend import Backend
from bridge.terraform.spec import Spec, bind
from bridge.values import UNKNOWN, Secret, is_known, leaves, reveal

CALL = "this"
PREFIX = f"module.{CALL}."
"""Starts every address in a generated root's state."""

SANDBOX_MARK = "sandbox:"
VARIABLES_FILE = "stacks.auto.tfvars.json"
BACKEND_FILE = "stacks.tfbackend.json"
_NO_VARIABLES = ("source", "version", "providers", "count", "for_each", "lifecycle", "depends_on", "locals")
UNKNOWN_UNTIL_APPLY = "${jsondecode(timestamp())}"


@dataclass(frozen=True)
class Additions:
    """What one plan has that the module's spec does not."""

    destroy: bool = False
    refresh: bool = True
    imports: bool = True
    forget: Sequence[str] = ()
    """Addresses in the module that are to leave the state undestroyed."""
    excluded: Sequence[str] = ()
    """Whole addresses that are to be left as they are."""
    sensitive_outputs: frozenset[str] = frozenset()
    """Of a root."""
    unmarked: frozenset[str] = frozenset()
    """Variables of a root that get a secret, and that tofu will not take as sensitive."""
    guarded: bool = True
    """Whether a root's provider is told its `allowed_account_ids`, if it is told nothing else."""
    files: Mapping[str, Any] = field(default_factory=dict)
    """More JSON documents, by their path from the root."""
    questions: Mapping[str, Any] = field(default_factory=dict)
    """Data sources to read as well, by type and name. The plan's output has their ids."""
    providers: Mapping[str, Any] | None = None
    """In place of the spec's, with a cluster's credentials filled in. `init` needs none of those."""
    bare: bool = False
    """For a teardown by the state alone, without the module's configuration."""


def literal(text: str) -> str:
    """Text that Terraform's JSON syntax will not read as a template."""
    return text.replace("${", "$${").replace("%{", "%%{")


def owner_mark(spec: Spec, environ: Mapping[str, str]) -> str:
    """The state's `owner` output. The sandbox has a store of its own, but no backend of a module's own."""
    return SANDBOX_MARK * (SANDBOX_VARIABLE in environ and not spec.in_store) + spec.owner


def fetching_root(spec: Spec, values: Mapping[str, Any]) -> dict[str, Any]:
    """Just enough of a root for `tofu get`. A source inside the module may depend on the values."""
    names = [each for each in values if re.fullmatch(r"[^\W\d][\w-]*", each) and each not in _NO_VARIABLES]
    call = {name: f"${{var.{name}}}" for name in names} | _source(spec)
    return (
        {"variable": {name: {} for name in names}, "module": {CALL: call}}
        if names
        else {"module": {CALL: call}}
    )


class Configuration:
    def __init__(self, spec: Spec, backend: Backend, project_dir: Path, environ: Mapping[str, str]) -> None:
        self._spec, self._backend = spec, backend
        self._project_dir, self._environ = project_dir, environ
        self._variables: dict[str, Any] = {}
        self._values: dict[str, Any] = {}

    def files(self, additions: Additions) -> dict[str, Any]:
        """JSON documents, by file name."""
        self._variables, self._values = {}, {}
        self._provider_settings = additions.providers or self._spec.providers
        prefix = "" if self._spec.root else PREFIX
        files = (
            self._additions_to_root(additions) if self._spec.root else {"main.tf.json": self._calling_root()}
        )
        main = next(iter(files.values()))
        if additions.bare:
            del main["module"], main["output"]["values"], main["output"]["sensitive"]
        main["data"] = additions.questions
        if additions.imports and not additions.destroy:
            main["import"] = [
                {"to": prefix + address, "id": self._setting("import", identifier)}
                for address, identifier in self._spec.imports.items()
            ]
        main |= _forgetting([prefix + address for address in additions.forget])
        main["variable"] = self._variables
        documents = {name: {key: part for key, part in file.items() if part} for name, file in files.items()}
        return {**{name: each for name, each in documents.items() if each}, VARIABLES_FILE: self._values}

    def _calling_root(self) -> dict[str, Any]:
        interface = self._spec.interface
        call = _source(self._spec) | {
            name: self._argument(name, value) for name, value in self._spec.vars.items()
        }
        configured = {key.partition(".")[0] for key in self._spec.providers}
        if interface["needed_aliases"]:
            # Once any provider is passed, none is inherited.
            passed = [*interface["needed_aliases"], *(configured & set(interface["configurations"]))]
            call["providers"] = {key: key for key in sorted(passed)}
        outputs = {name: f'module.{CALL}["{name}"]' for name in interface["outputs"]}
        return {
            "terraform": {
                "backend": self._backend_block(),
                "required_providers": {
                    name: {"source": interface["providers"][name]} for name in sorted(configured)
                },
            },
            "provider": self._providers(lambda _: True),
            "module": {CALL: call},
            "output": {
                "owner": {"value": literal(owner_mark(self._spec, self._environ))},
                "values": {
                    "value": {name: f"${{{each}}}" for name, each in outputs.items()},
                    "sensitive": True,
                },
                # Plain issensitive() misses a secret that is nested in the value.
                "sensitive": {
                    "value": {
                        name: f"${{issensitive(jsonencode({each}))}}" for name, each in outputs.items()
                    },
                    "sensitive": True,
                },
            },
        }

    def _additions_to_root(self, additions: Additions) -> dict[str, Any]:
        def can_override(key: str) -> bool:
            return "." not in key or key in self._spec.interface["configurations"]

        def is_needed(key: str) -> bool:
            return additions.guarded or self._spec.providers[key].keys() != {"allowed_account_ids"}

        declared = self._spec.interface["variables"]
        self._values |= reveal({name: each for name, each in self._spec.vars.items() if is_known(each)})
        files: dict[str, Any] = {
            "stacks.tf.json": {"provider": self._providers(lambda key: not can_override(key))},
            "stacks_override.tf.json": {
                "provider": self._providers(lambda key: can_override(key) and is_needed(key)),
                "variable": {
                    name: {"sensitive": True}
                    for name, value in self._spec.vars.items()
                    if any(isinstance(leaf, Secret) for _, leaf in leaves(value))
                    and not (declared[name]["sensitive"] or name in additions.unmarked)
                },
                "output": {name: {"sensitive": True} for name in sorted(additions.sensitive_outputs)},
            },
        }
        if self._backend.declared:
            return {**files, BACKEND_FILE: self._backend_block()[self._backend.type]}
        files["stacks_override.tf.json"]["terraform"] = {"backend": self._backend_block()}
        return files

    def _backend_block(self) -> dict[str, Any]:
        # Only OpenTofu evaluates a backend's settings.
        escape = literal if self._spec.executor == "opentofu" else str
        settings = self._locate_files(self._backend.settings)
        return {
            self._backend.type: _rebuild(
                settings, lambda leaf: escape(leaf) if isinstance(leaf, str) else leaf
            )
        }

    def _providers(self, wanted: Callable[[str], bool]) -> dict[str, list[Any]]:
        blocks: dict[str, list[Any]] = {}
        for key, settings in self._provider_settings.items():
            if wanted(key):
                name, _, alias = key.partition(".")
                block = self._setting(
                    name, self._locate_files(bind(_without_credentials(settings), self._environ))
                )
                blocks.setdefault(name, []).append({**block, "alias": alias} if alias else block)
        return blocks

    def _setting(self, name: str, value: Any) -> Any:
        """Written out, because a nested block cannot be a variable; only secrets stay out of the file."""

        def expression(leaf: Any) -> Any:
            if leaf is UNKNOWN or isinstance(leaf, Secret):
                return self._argument(f"stacks_{name}_{len(self._variables)}", leaf)
            return literal(leaf) if isinstance(leaf, str) else leaf

        return _rebuild(value, expression)

    def _argument(self, name: str, value: Any) -> Any:
        """Secrets and unknowns are marked leaf by leaf: a wholly marked map would break `for_each`."""
        if value is UNKNOWN:
            return UNKNOWN_UNTIL_APPLY
        if isinstance(value, Secret) or not any(_is_marked(leaf) for _, leaf in leaves(value)):
            self._variables[name] = {"sensitive": True} if isinstance(value, Secret) else {}
            self._values[name] = reveal(value)
            return f"${{var.{name}}}"
        if isinstance(value, list):
            return [self._argument(f"{name}__{index}", each) for index, each in enumerate(value)]
        return {
            literal(key): self._argument(f"{name}__{index}", each)
            for index, (key, each) in enumerate(value.items())
        }

    def _locate_files(self, setting: Any, key: str = "") -> Any:
        """They are named from the project's folder, and a root or a built-in module runs elsewhere."""
        if isinstance(setting, dict):
            return {name: self._locate_files(each, name) for name, each in setting.items()}
        if isinstance(setting, list):
            return [self._locate_files(each, key) for each in setting]
        if isinstance(setting, str) and re.search(r"(path|file)s?$|^(credentials|command)$", key):
            file = self._project_dir / setting
            return str(file) if len(setting) < 256 and file.is_file() else setting
        return setting


def _source(spec: Spec) -> dict[str, Any]:
    version = spec.interface.get("version") or spec.version
    return {"source": literal(spec.source), **({"version": version} if version else {})}


def _without_credentials(settings: Any) -> Any:
    if not isinstance(settings, dict):
        return settings
    return {key: _without_credentials(each) for key, each in settings.items() if key != CREDENTIALS}


def _is_marked(leaf: Any) -> bool:
    return leaf is UNKNOWN or isinstance(leaf, Secret)


def _rebuild(value: Any, change_leaf: Callable[[Any], Any]) -> Any:
    """Settings with every leaf changed, and those that are null left out."""
    if isinstance(value, dict):
        return {key: _rebuild(each, change_leaf) for key, each in value.items() if each is not None}
    return [_rebuild(each, change_leaf) for each in value] if isinstance(value, list) else change_leaf(value)


def _forgetting(addresses: Sequence[str]) -> dict[str, Any]:
    """`removed` refuses a resource that is still declared, so each first moves to a name that is not."""
    dummies = {
        address: re.sub(r"[\w-]+(\[[^\]]*\])?$", f"forgotten_{index}", address)
        for index, address in enumerate(addresses)
    }
    return {
        "moved": [{"from": address, "to": dummy} for address, dummy in dummies.items()],
        "removed": [{"from": dummy, "lifecycle": {"destroy": False}} for dummy in dummies.values()],
    }
