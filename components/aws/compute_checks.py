"""Whether a new EKS cluster's addons, and the pods that it needs to come up, will have anywhere to run."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from bridge.errors import Problem
from bridge.values import leaves
from components.aws.settings import EksSettings, NodeGroup
from components.catalog.selection import EnabledAddon

if TYPE_CHECKING:
    from components.platform import ClusterEntry

_TOLERATED_BY_COREDNS = ("CriticalAddonsOnly", "node-role.kubernetes.io/control-plane")


def homeless(eks: EksSettings, entry: "ClusterEntry") -> Iterator[str]:
    """A sentence for each. Tolerations that the user gives are taken to be the right ones."""
    groups = [each for each in eks.all_node_groups().values() if each.min_size]
    if not (eks.is_new and (groups or eks.fargate_profiles)):
        return
    needs: list[tuple[str, str, tuple[str, ...], object]] = []
    if coredns := eks.all_managed_addons().get("coredns"):
        needs.append(("CoreDNS", "kube-system", _TOLERATED_BY_COREDNS, coredns.configuration))
    gitops = entry.gitops
    if gitops.install and gitops.engine != "none" and gitops.hub in (None, entry.name):
        needs.append(("the GitOps engine", gitops.engine_namespace, (), gitops.bootstrap.values))
    for name, namespace, tolerated, settings in needs:
        has_tolerations = any("tolerations" in keys for keys, _ in leaves(settings))
        on_nodes = any(has_tolerations or _admits(each, tolerated) for each in groups)
        if not (on_nodes or eks.fargate_selectors(namespace)):
            yield (
                f"{name} would have nowhere to run: there is no node group without taints, "
                f"and no Fargate profile for the namespace {namespace}."
            )


def addons_without_nodes(eks: EksSettings, addons: Iterable[EnabledAddon]) -> Iterator[Problem]:
    """For a cluster that has Fargate profiles, and nothing that could start a node."""
    if not (eks.is_new and eks.fargate_profiles) or eks.all_node_groups():
        return
    for addon in (each for each in addons if each.settings.app and not each.definition.packaged):
        here = ("addons", addon.name)
        if addon.definition.aws and addon.definition.aws.needs_nodes:
            yield Problem(here, f"{addon.name} needs nodes, and this cluster has Fargate alone.")
        elif not eks.fargate_selectors(addon.namespace):
            yield Problem(
                here,
                f"{addon.name} would have nowhere to run: there is no node group, "
                f"and no Fargate profile for the namespace {addon.namespace}.",
            )


def _admits(group: NodeGroup, tolerated: tuple[str, ...]) -> bool:
    return all(each.effect == "PreferNoSchedule" or each.key in tolerated for each in group.taints)
