"""What a cluster will publish, as far as its configuration and its values file tell. No state is read."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import pulumi

from bridge.errors import BridgeError
from bridge.run import RunOptions
from gitops import HandoffError
from gitops.model import (
    DOCUMENT_SECTIONS,
    IDENTITY_ANNOTATIONS,
    NUMERIC_TEXTS,
    Document,
    document_in,
    workloads,
)
from gitops.paths import Keys, leaves, lookup
from gitops.spec import HandoffSpec, Release
from gitops.unknown import UNKNOWN, is_unknown
from stacks.config import ClusterConfig, Config
from stacks.config.lockfile import LockFile
from stacks.config.model import ModuleConfig
from stacks.config.references import Template, substitute
from stacks.engine.checkpoint import MODULE, Checkpoint
from stacks.forecast.dry_run import NothingExists, dry_run
from stacks.manifests.objects import dig
from stacks.program.cluster import declare
from stacks.program.context import ProgramContext, SandboxRepositories


def forecast(
    config: Config,
    cluster: ClusterConfig,
    lock: LockFile,
    recorded: Checkpoint | None = None,
    *,
    sandbox: SandboxRepositories | None = None,
) -> HandoffSpec:
    """By running the cluster's real program, in which modules have the recorded outputs, or none."""
    modules = {name: ModuleConfig(source=each.source) for name, each in cluster.enabled_modules.items()}
    secrets = {name: each.model_copy(update={"data_from": []}) for name, each in cluster.secrets.items()}
    offline = substitute(cluster.model_copy(update={"modules": modules, "secrets": secrets}), _without_state)
    context = ProgramContext(
        project=config.project,
        project_dir=config.dir,
        clusters=config.clusters,
        stack_output=lambda name, key: pulumi.Output.from_input(None).apply(lambda _: pulumi.UNKNOWN),
        options=RunOptions(),
        sandbox=(sandbox or SandboxRepositories(UNKNOWN, UNKNOWN)) if cluster.sandbox else None,
        chart_versions=lock.charts_of(cluster.id),
        published_keys=tuple,
    )
    try:
        handoff = dry_run(
            lambda: declare(offline, context).plan(),
            config.project,
            cluster.id,
            _Recorded(recorded or Checkpoint()),
        )
    except (pulumi.RunError, HandoffError) as error:
        raise BridgeError(str(error)) from None
    assert handoff is not None
    return handoff


class _Recorded(NothingExists):
    def __init__(self, checkpoint: Checkpoint) -> None:
        self._modules = checkpoint.modules

    def new_resource(self, args: pulumi.runtime.MockResourceArgs) -> tuple[str | None, dict[str, Any]]:
        module = self._modules.get(args.name.rpartition(".")[2]) if args.typ == MODULE else None
        outputs = module.record.get("outputs", {}) if module else {}
        return None, {key: outputs[key] for key in ("outputs", "sensitiveNames") if key in outputs}


def module_outputs(
    config: Config, cluster: ClusterConfig, lock: LockFile, recorded: Checkpoint
) -> dict[Keys, Any]:
    """The handoff's values that come from modules, as those last applied, whether published or not."""
    configured = forecast(config, cluster, lock).document
    applied = leaves(forecast(config, cluster, lock, recorded).document)
    return {
        keys: value
        for keys, value in applied
        if is_unknown(lookup(configured, keys)) and not is_unknown(value)
    }


def _without_state(template: Template) -> Any:
    if any(each.keys[0] == "secretEnv" for each in template.references):
        return UNKNOWN
    keys = template.lone_keys
    if len(keys) == 3 and keys[0] in ("addons", "apps") and keys[2] in IDENTITY_ANNOTATIONS:
        return _identity(f"{keys[0]}.{keys[1]}", str(keys[2]))
    return template


def _identity(path: str, key: str) -> str:
    """Still unknown, but not to be mistaken for another addon's or app's."""
    return f"{UNKNOWN} {path}.{key}"


def with_recorded(handoff: HandoffSpec, recorded: Document, nulls: frozenset[str]) -> HandoffSpec:
    """The plan with what its values file knows. `nulls` are the paths that it left out as null."""
    facts = {
        key: _filled(handoff.document[key], document_in(recorded).get(key), (key,), nulls)
        for key in DOCUMENT_SECTIONS
        if key in handoff.document
    }

    def known(release: Release, field: str) -> Any:
        return _filled(getattr(release, field), dig(recorded, "apps", release.name, field), (), frozenset())

    releases = [
        replace(e, values=known(e, "values"), kustomize=known(e, "kustomize")) for e in handoff.releases
    ]
    return replace(handoff, facts=facts, releases=releases)


def completed(handoff: HandoffSpec, recorded: Document, nulls: frozenset[str]) -> HandoffSpec:
    """For `check`: as `with_recorded`, and with samples for the unknowns whose form matters."""
    handoff = with_recorded(handoff, recorded, nulls)
    facts = handoff.facts
    for path, given in workloads(facts):
        given |= {key: _identity(path, key) for key in IDENTITY_ANNOTATIONS if is_unknown(given.get(key))}
    for (section, key), sample in NUMERIC_TEXTS.items():
        if is_unknown(facts.get(section, {}).get(key)):
            facts[section][key] = sample
    return handoff


def _filled(planned: Any, recorded: Any, keys: Keys, nulls: frozenset[str]) -> Any:
    if isinstance(planned, Mapping):
        return {
            key: _filled(child, dig(recorded, key), (*keys, key), nulls) for key, child in planned.items()
        }
    if isinstance(planned, list) and isinstance(recorded, list) and len(planned) == len(recorded):
        return [
            _filled(ours, theirs, keys, frozenset()) for ours, theirs in zip(planned, recorded, strict=True)
        ]
    known = recorded is not None or ".".join(keys) in nulls
    return recorded if is_unknown(planned) and known else planned


def disagreements(planned: Any, recorded: Any, nulls: frozenset[str], keys: Keys = ()) -> Iterator[str]:
    """The paths at which a values file cannot be what this plan comes to."""
    path = ".".join(keys)
    if isinstance(planned, Mapping) and isinstance(recorded, Mapping):
        for key in sorted({*planned, *recorded}, key=str):
            inner = (*keys, str(key))
            if key in planned and key in recorded:
                yield from disagreements(planned[key], recorded[key], nulls, inner)
            elif not (is_unknown(planned.get(key)) and ".".join(inner) in nulls):
                yield ".".join(inner)
    elif isinstance(planned, list) and isinstance(recorded, list) and len(planned) == len(recorded):
        for at, pair in enumerate(zip(planned, recorded, strict=True)):
            yield from disagreements(*pair, nulls, (*keys, str(at)))
    elif not is_unknown(planned) and (planned != recorded or type(planned) is not type(recorded)):
        yield path
