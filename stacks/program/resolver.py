"""Turn references into Outputs. Each is a promise at first, so resources can be declared in any order."""

import json
import os
from collections.abc import Callable, Mapping
from typing import Any, Self

import pulumi
from pulumi import UNKNOWN

from bridge import TerraformModule
from bridge.errors import BridgeError, did_you_mean
from bridge.terraform.spec import FROM_ENVIRONMENT
from bridge.values import Keys, leaves
from components.catalog.checks import refuse
from components.platform import DeclaredCluster
from gitops.unknown import is_unknown
from stacks.config import ClusterConfig
from stacks.config.references import Reference, Template, interpolate, substitute
from stacks.manifests.files import Checkout
from stacks.manifests.project import folder_problems, typed_apps
from stacks.program.context import ProgramContext

CREDENTIAL_SETTINGS = ("providers", "backend", "backend_config", "git", "hooks")


class Resolver:
    """Use it as a context manager, and call `answer` before the block ends."""

    def __init__(self, cluster: ClusterConfig, context: ProgramContext) -> None:
        self._cluster, self._context = cluster, context
        self._promised: dict[Reference, tuple[pulumi.Output[Any], Callable[[pulumi.Output[Any]], None]]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        """Pulumi waits for every Output, so one that was promised and never given would hang the run."""

        def fail(_: None) -> None:
            raise pulumi.RunError(str(error))

        for _, keep in self._promised.values():
            keep(pulumi.Output.from_input(None).apply(fail))

    def resolved(self) -> ClusterConfig:
        """The cluster's settings without what is switched off, and with Outputs for references."""
        cluster, checkout = self._cluster, Checkout(self._context.project_dir)
        refuse(cluster.name, folder_problems(checkout, cluster))
        modules = {
            name: module.model_copy(
                update={key: substitute(getattr(module, key), _bound_late) for key in CREDENTIAL_SETTINGS}
            )
            for name, module in cluster.enabled_modules.items()
        }
        in_use = {
            "modules": modules,
            "notifications": {},  # Their secrets are read only when there is something to post.
            "providers": substitute(cluster.providers, _bound_late),
            "addons": {name: addon for name, addon in cluster.addons.items() if addon.enabled},
            "apps": typed_apps(checkout, cluster),
        }
        resolved: ClusterConfig = substitute(cluster.model_copy(update=in_use), self._output)
        return resolved

    def answer(
        self, declared: DeclaredCluster, modules: Mapping[str, TerraformModule], custom: Mapping[str, Any]
    ) -> None:
        cluster, facts = self._cluster, declared.cluster.facts
        handoff = {
            **facts,
            "cluster": {**facts["cluster"], "name": cluster.name, "environment": cluster.environment},
            "addons": {addon.name: addon.facts for addon in declared.addons},
            "apps": {app.name: app.facts for app in declared.identities},
            "custom": custom,
        }
        for reference, (_, keep) in list(self._promised.items()):
            keys = reference.keys
            if keys[0] == "modules":
                value = _dig(modules[str(keys[1])].outputs[str(keys[2])], keys[3:], reference)
            elif keys[0] == "clusters":
                value = self._upstream(reference)
            else:
                value = _dig(handoff, keys, reference)
            keep(pulumi.Output.from_input(value))
            del self._promised[reference]

    def _output(self, template: Template) -> pulumi.Output[Any]:
        if template.lone:
            return self._promise(template.lone)

        def joined(values: list[Any]) -> str:
            try:
                return interpolate(values)
            except ValueError as error:
                raise pulumi.RunError(f"{template}: {error}") from None

        parts = (self._promise(each) if isinstance(each, Reference) else each for each in template.parts)
        return pulumi.Output.all(*parts).apply(joined)

    def _promise(self, reference: Reference) -> pulumi.Output[Any]:
        if reference.keys[0] == "secretEnv":
            name = str(reference.keys[1])
            if name not in os.environ:
                raise BridgeError(f"{reference}: that environment variable is not set.")
            return pulumi.Output.secret(os.environ[name])
        if reference not in self._promised:
            self._promised[reference] = pulumi.deferred_output()
        return self._promised[reference][0]

    def _upstream(self, reference: Reference) -> Any:
        def pick(document: str) -> Any:
            value = _dig(json.loads(document), reference.keys[2:], reference)
            return UNKNOWN if any(is_unknown(leaf) for _, leaf in leaves(value)) else value

        return self._context.stack_output(str(reference.keys[1]), "handoff").apply(pick)


def _bound_late(template: Template) -> Any:
    """A credential is read by the provider at each use, so it is never stored, and may rotate."""
    lone = template.lone
    return {FROM_ENVIRONMENT: lone.keys[1]} if lone and lone.keys[0] == "secretEnv" else template


def _dig(value: Any, keys: Keys, reference: Reference) -> Any:
    if not keys or is_unknown(value):
        return value
    if isinstance(value, pulumi.Output):
        return value.apply(lambda known: _dig(known, keys, reference))
    key = keys[0]
    if isinstance(value, list) and str(key).isdecimal() and int(key) < len(value):
        return _dig(value[int(key)], keys[1:], reference)
    if isinstance(value, Mapping) and str(key) in value:
        return _dig(value[str(key)], keys[1:], reference)
    suggestion = did_you_mean(str(key), value) if isinstance(value, Mapping) else ""
    raise pulumi.RunError(f'{reference}: there is no "{key}" in that value.{suggestion}')
