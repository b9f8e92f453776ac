"""`varsFrom` and `dataFrom`: values from a file, a ConfigMap, a Secret or a store of secrets."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pulumi

from bridge import Connection
from bridge.errors import BridgeError, did_you_mean
from bridge.kube.objects import read_data
from gitops import HandoffError, limits
from stacks.config import vars_file
from stacks.config.model import ClusterConfig, SecretConfig, SecretSource, VarsSource
from stacks.program import secret_stores
from stacks.program.context import ProgramContext


def layer(
    module: str,
    source: VarsSource,
    connection: Connection | None,
    cluster: ClusterConfig,
    context: ProgramContext,
    after: Sequence[pulumi.Resource],
) -> pulumi.Input[Mapping[str, Any]]:
    values: pulumi.Input[Mapping[str, Any]]
    if source.file is not None:
        values = from_file(module, source, context.project_dir)
    elif source.is_in_the_cluster:
        assert connection is not None
        values = _from_object(module, source, connection, context, after)
    else:
        values = _from_store(f"{module}: varsFrom", source, cluster, context)
    return pulumi.Output.secret(values) if source.is_sensitive else values


def filled(name: str, secret: SecretConfig, cluster: ClusterConfig, context: ProgramContext) -> SecretConfig:
    """With what its `dataFrom` holds."""
    data, at = {}, f"secrets.{name}.dataFrom"
    for source in secret.data_from:
        for key, value in _from_store(at, source, cluster, context).items():
            try:
                data[limits.data_key(key)] = pulumi.Output.secret(value)
            except HandoffError as error:
                raise BridgeError(f"{at}: {error}. Rename it with `varsKeys`.") from None
    return secret.model_copy(update={"data": data | secret.data})


def _from_store(
    at: str, source: SecretSource, cluster: ClusterConfig, context: ProgramContext
) -> dict[str, Any]:
    try:
        data = secret_stores.read(source, cluster, context)
    except BridgeError as error:
        raise BridgeError(f"{at}: {error}") from None
    return _chosen(at, source, data, secret_stores.describe(source))


def _from_object(
    module: str,
    source: VarsSource,
    connection: Connection,
    context: ProgramContext,
    after: Sequence[pulumi.Resource],
) -> pulumi.Output[dict[str, Any]]:

    def read(given: list[Any]) -> dict[str, Any]:
        kind, name = ("Secret", source.secret) if source.secret else ("ConfigMap", source.config_map)
        try:
            data = read_data(
                Connection(**given[0]),
                "Secret" if source.secret else "ConfigMap",
                source.namespace,
                str(name),
                environ=context.environ,
                project_dir=context.project_dir,
            )
            return _chosen(f"{module}: varsFrom", source, data, f"the {kind} {source.namespace}/{name}")
        except BridgeError as error:
            raise pulumi.RunError(str(error)) from None

    # What the module waits for may be what writes the object.
    ids = [each.id for each in after if isinstance(each, pulumi.CustomResource)]
    # The cluster's credentials are secret, which does not make what they read so.
    return pulumi.Output.unsecret(pulumi.Output.all(connection.fields(), *ids).apply(read))


def from_file(module: str, source: VarsSource, project_dir: Path) -> dict[str, Any]:
    file = project_dir / Path(str(source.file)).expanduser()
    data = vars_file.read(file) if file.exists() else None
    return _chosen(f"{module}: varsFrom", source, data, f"the file {source.file}")


def _chosen(at: str, source: SecretSource, data: Mapping[str, Any] | None, origin: str) -> dict[str, Any]:
    advice = "To go on without it, set `optional: true`."
    if data is None and not source.optional:
        raise BridgeError(f"{at}: {origin} does not exist. {advice}")
    if data is None or source.vars_keys is None:
        return dict(data or {})
    chosen = {}
    for entry in source.vars_keys:
        key, _, variable = entry.partition(":")
        if key in data:
            chosen[variable or key] = data[key]
        elif not source.optional:
            raise BridgeError(f'{at}: {origin} has no key "{key}".{did_you_mean(key, data)} {advice}')
    return chosen
