"""`TerraformModule`: any Terraform module, as a Pulumi resource."""

import os
from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import pulumi
from pulumi import UNKNOWN as PULUMI_UNKNOWN

from bridge.errors import did_you_mean
from bridge.kube.connection import FROM_OUTPUT
from bridge.plugin.handler import type_token
from bridge.settings import Settings, as_mapping
from bridge.terraform.options import Executor, GitAccess, Hooks
from bridge.terraform.outline import Outline
from bridge.terraform.sources import portable_name
from bridge.terraform.spec import Pins, Spec
from bridge.terraform.store import StateStore
from bridge.values import Keys, decode


@dataclass(frozen=True)
class _Defaults:
    store: StateStore = field(default_factory=StateStore)
    executor: Executor = "opentofu"
    executor_version: str | None = None
    provider_source: str = "registry"
    pins: Mapping[str, Pins] = field(default_factory=dict)


_defaults: ContextVar[_Defaults] = ContextVar("defaults")


def configure(
    *,
    state: str | Mapping[str, Any] | StateStore | None = None,
    executor: Executor = "opentofu",
    executor_version: str | None = None,
    providers: str = "registry",
    pins: Mapping[str, Pins] | None = None,
) -> None:
    """Set the defaults of every module that this program goes on to declare, in components too.

    `state` is an s3://, azblob:// or gs:// URL. Without one, states are local: beside Pulumi's if
    that is in a folder, or else in `.stacks/state`. `providers` is `registry`, `conda-forge` or a
    mirror folder. `pins` are provider versions by module source.
    """
    store = StateStore.model_validate(state or {})
    _defaults.set(_Defaults(store, executor, executor_version, providers, pins or {}))


class TerraformModule(pulumi.CustomResource):
    """A module and its own Terraform state. The arguments are those of `modules:` in stacks.yaml.

    `vars`, `providers` and `imports` may hold Outputs at any depth. `forget` lists addresses that
    leave the state undestroyed once the module drops them; `on_delete="forget"` does so for all.
    """

    def __init__(
        self,
        name: str,
        *,
        source: str | os.PathLike[str],
        version: str | None = None,
        vars: Mapping[str, Any] | None = None,
        vars_from: Sequence[pulumi.Input[Mapping[str, Any]]] = (),
        providers: Mapping[str, Any] | None = None,
        imports: Mapping[str, pulumi.Input[str]] | None = None,
        hooks: Hooks | Mapping[str, Any] | None = None,
        git: GitAccess | Mapping[str, Any] | None = None,
        backend: Mapping[str, Any] | None = None,
        backend_config: Mapping[str, Any] | None = None,
        root: bool = False,
        workspace: str | None = None,
        allow_empty_state: bool = False,
        executor: Executor | None = None,
        executor_version: str | None = None,
        command: str | None = None,
        parallelism: int | None = None,
        protect: bool = False,
        allow_kubernetes: bool = False,
        on_delete: Literal["destroy", "forget"] = "destroy",
        forget: Sequence[str] = (),
        _spec: Mapping[str, Any] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        defaults = _defaults.get(None) or _Defaults()
        if not isinstance(source, str):
            source = str(source) if Path(source).is_absolute() else f"./{source}"
        if executor in (None, defaults.executor):
            executor_version = executor_version or defaults.executor_version
        is_path = source.startswith((".", "/"))
        spec = Spec(
            source=source,
            version=version,
            vars=dict(vars or {}),
            vars_from=list(vars_from),
            providers=dict(providers or {}),
            imports=dict(imports or {}),
            hooks=_section(Hooks, hooks),
            git=_section(GitAccess, git),
            store=defaults.store.stored(),
            backend=dict(backend or {}),
            backend_config=dict(backend_config or {}),
            encryption=defaults.store.encryption.key if defaults.store.encryption and not root else None,
            root=root,
            workspace=workspace,
            allow_empty_state=allow_empty_state,
            executor=executor or defaults.executor,
            executor_version=executor_version,
            command=command,
            parallelism=parallelism,
            provider_source=defaults.provider_source,
            pins=defaults.pins.get(portable_name(source) if is_path else source, {}),
            protect=protect,
            allow_kubernetes=allow_kubernetes,
            on_delete=on_delete,
            forget=list(forget),
            **(_spec or {}),  # Fields that only our own components set.
        )
        results = dict.fromkeys(("outputs", "sensitiveNames", "sensitiveOutputs"))
        super().__init__(
            type_token("TerraformModule"), name, spec.to_inputs() | results | {"outline": None}, opts
        )
        self.outputs = ModuleOutputs(name, *(pulumi.get(self, each) for each in results))
        self._is_destroyed = not root and on_delete == "destroy"
        self._address = {"module": name, "store": spec.store}

    def _as_credential(self, keys: Keys) -> pulumi.Output[Any]:
        """Where the plugin can read an output again. It is unknown while the output is, and never secret."""
        source = {FROM_OUTPUT: {**self._address, "keys": list(keys)}}
        return pulumi.Output.unsecret(self.outputs[str(keys[0])].apply(lambda _: source))

    @property
    def _outline(self) -> pulumi.Output[Outline]:
        """Always known. It is empty for a module whose last apply recorded none."""
        text: pulumi.Output[Any] = pulumi.get(self, "outline")
        return text.apply(
            lambda each: Outline.model_validate_json(each) if isinstance(each, str) else Outline(),
            run_with_unknowns=True,
        )


@dataclass(frozen=True)
class ModuleOutputs:
    """`outputs["name"]` is an Output, and a secret one if any part of it is sensitive."""

    _module: str
    _plain: pulumi.Output[Any]
    _sensitive_names: pulumi.Output[list[str]]
    _sensitive: pulumi.Output[Any]

    def __getitem__(self, name: str) -> pulumi.Output[Any]:
        def pick(sensitive: list[str]) -> pulumi.Output[Any]:
            if name in sensitive:
                return self._sensitive.apply(lambda outputs: decode(outputs[name]))
            # With unknowns, so that one unknown output does not hide the others.
            return self._plain.apply(
                lambda outputs: self._pick(outputs, name, sensitive), run_with_unknowns=True
            )

        return self._sensitive_names.apply(pick)

    def _once_recorded(self, name: str) -> pulumi.Output[Any]:
        """For an output that a built-in module has gained: unknown in a state from before that."""

        def pick(outputs: Any) -> Any:
            return (
                self._pick(outputs, name, [])
                if isinstance(outputs, dict) and name in outputs
                else PULUMI_UNKNOWN
            )

        return self._plain.apply(pick, run_with_unknowns=True)

    def _pick(self, outputs: Any, name: str, sensitive: list[str]) -> Any:
        if name not in outputs:
            suggestion = did_you_mean(name, [*outputs, *sensitive])
            raise pulumi.RunError(f'the module {self._module} has no output named "{name}".{suggestion}')
        return decode(outputs[name]) if isinstance(outputs[name], str) else PULUMI_UNKNOWN


def _section(model: type[Settings], given: Any) -> dict[str, Any]:
    return as_mapping(model.model_validate(given)) if given else {}
