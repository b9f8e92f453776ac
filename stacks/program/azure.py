"""The `azure:` block of stacks.yaml: which components it stands for, and what is wrong with it."""

from __future__ import annotations

import base64
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic.alias_generators import to_camel

from bridge.errors import Problem, did_you_mean
from components.azure.addon_scope import has_projects
from components.azure.checks import engine_problems
from components.azure.day2 import is_the_clusters_own
from components.azure.preflight import claims, examine, handed_over
from components.azure.settings import GITOPS_NAMESPACE, AroSettings
from gitops.model import AzureFacts
from stacks.config.graph import references_in_use

if TYPE_CHECKING:
    import pulumi

    from components.azure import AroCluster
    from components.parts import Cloud
    from stacks.config.model import ClusterConfig
    from stacks.program.context import ProgramContext

_AZURE_KEYS = frozenset(map(to_camel, AzureFacts.model_fields))
_SANDBOX_CA = Path(".stacks/sandbox/tls/ca.crt")


def build(cluster: ClusterConfig, context: ProgramContext) -> Cloud:
    """The infrastructure, the ARO cluster and its addons; or, with no `aro`, the infrastructure alone."""
    # These import Pulumi, which `preflight` does without.
    from components.azure import AroAddons, AroCluster, AzureInfrastructure
    from components.parts import Cloud

    azure = cluster.azure
    assert azure is not None
    if azure.aro is None:
        return Cloud(AzureInfrastructure(cluster.id, azure=azure))
    proxy_url = cluster.access_in_use.proxy_url
    aro = AroCluster(cluster.id, azure=azure, proxy_url=proxy_url, ca_data=_ca_data(cluster, context))
    addons = AroAddons(
        cluster.id,
        cluster=aro,
        addons=cluster.addons,
        catalog=cluster.catalog,
        chart_repo=context.sandbox.chart_repo_url if context.sandbox else None,
        chart_versions=context.chart_versions,
    )
    aro.resources = [*aro.resources, *_registration(aro, azure.aro, context)]
    return Cloud(aro, list(addons))


def preflight(clusters: Mapping[str, ClusterConfig]) -> Iterable[Problem]:
    """What would fail halfway through a run, in any cluster's `azure` or its addons."""
    holders: dict[tuple[object, ...], str] = {}
    for name, cluster in clusters.items():
        if cluster.azure is None:
            continue
        problems = [
            *examine(cluster.id, cluster.azure, cluster.addons, cluster.catalog),
            *_gitops_problems(cluster, cluster.azure.aro),
            *_hub_problems(cluster, cluster.azure.aro, clusters),
            *_reference_problems(cluster),
        ]
        for claim in claims(cluster.id, cluster.azure):
            holder = holders.setdefault((cluster.sandbox, claim.key), name)
            if holder != name:
                problems.append(Problem(claim.path, f"{holder} has {claim.what} too. {claim.advice}"))
        yield from (Problem(("clusters", name, *each.path), each.message) for each in problems)


def _registration(
    cluster: AroCluster, aro: AroSettings, context: ProgramContext
) -> Sequence[pulumi.Resource]:
    from bridge.kube.target import Target
    from components.azure import AcmRegistration

    if aro.acm is None:
        return []
    hub = context.stack_output(aro.acm.hub, "gitops").apply(lambda text: Target.parse(text).connection)
    return AcmRegistration(
        cluster.id, cluster=cluster, hub=hub, cluster_set=aro.acm.cluster_set, labels=aro.acm.labels
    ).resources


def _gitops_problems(cluster: ClusterConfig, aro: AroSettings | None) -> Iterator[Problem]:
    gitops = cluster.gitops
    if aro is None:
        return
    runs_argocd = gitops.engine == "argocd" and gitops.hub in (None, cluster.name)
    if not runs_argocd:
        if (admin := cluster.addons.get("openshiftGitops")) and admin.enabled:
            yield Problem(("addons", "openshiftGitops"), "this cluster runs no Argo CD of its own.")
        return
    yield from engine_problems(gitops)
    if has_projects(cluster.addons):
        yield from _project_problems(cluster)
    from_red_hat = gitops.install and aro.gitops_operator.source == "redhat-operators"
    if from_red_hat and aro.is_new and aro.pull_secret is None and not cluster.sandbox:
        yield Problem(
            ("azure", "aro"), "pullSecret is required: without it there is no GitOps operator to install."
        )


def _project_problems(cluster: ClusterConfig) -> Iterator[Problem]:
    engine = cluster.gitops.namespace or GITOPS_NAMESPACE
    if (cluster.addons["openshiftGitops"].namespace or GITOPS_NAMESPACE) != engine:
        yield Problem(("addons", "openshiftGitops"), f"its namespace must be Argo CD's, {engine}.")
    for name, app in cluster.apps.items():
        namespace = app.namespace or name
        if app.enabled and app.project is None and is_the_clusters_own(namespace):
            yield Problem(
                ("apps", name), f"the workloads project refuses {namespace}. Set `project: platform`."
            )


def _hub_problems(
    cluster: ClusterConfig, aro: AroSettings | None, clusters: Mapping[str, ClusterConfig]
) -> Iterator[Problem]:
    if aro is None or aro.acm is None:
        return
    name, at = aro.acm.hub, ("azure", "aro", "acm", "hub")
    if (hub := clusters.get(name)) is None:
        yield Problem(at, f'no cluster named "{name}".{did_you_mean(name, clusters)}')
    elif hub is cluster:
        yield Problem(at, "a hub manages itself as local-cluster. Leave acm out here.")
    elif not hub.has_api:
        yield Problem(at, f"{name} cannot be a hub: it has no Kubernetes API.")
    elif cluster.sandbox and not hub.sandbox:
        yield Problem(at, "a sandbox cluster cannot register with a real hub.")


def _reference_problems(cluster: ClusterConfig) -> Iterator[Problem]:
    """References to what this cluster will not hand over, such as the issuer of one that has none."""
    if cluster.azure is None or cluster.azure.aro is None:
        return
    sections = handed_over(cluster.id, cluster.azure, cluster.addons, cluster.catalog)
    for at, reference in references_in_use(cluster):
        for section, keys in sections.items():
            asked = reference.keys[len(section) :][:1]
            # A key that no cluster has is reported with the other references.
            is_plausible = section != ("azure",) or (asked and asked[0] in _AZURE_KEYS)
            if reference.keys[: len(section)] == section and asked and asked[0] not in keys and is_plausible:
                yield Problem(at, f'{reference}: this cluster hands over no "{asked[0]}" there.')


def _ca_data(cluster: ClusterConfig, context: ProgramContext) -> str | None:
    if cluster.sandbox:
        file = context.project_dir / _SANDBOX_CA
        return base64.b64encode(file.read_bytes()).decode() if file.exists() else None
    return cluster.access_in_use.ca_data(context.project_dir)
