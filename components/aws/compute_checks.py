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
_LABELS_OF_COREDNS = {"k8s-app": "kube-dns", "eks.amazonaws.com/component": "coredns"}


def homeless(eks: EksSettings, entry: "ClusterEntry") -> Iterator[str]:
    """A sentence for each."""
    running = [each for each in eks.all_node_groups().values() if each.min_size]
    if not (eks.is_new and (running or eks.fargate_profiles)):
        return
    if coredns := eks.all_managed_addons().get("coredns"):
        selected = any(
            each.labels.items() <= _LABELS_OF_COREDNS.items() or "podLabels" in coredns.configuration
            for each in eks.fargate_selectors("kube-system")
        )
        if not (selected or _fits(running, _TOLERATED_BY_COREDNS, coredns.configuration)):
            yield _nowhere("CoreDNS", "kube-system")
    gitops = entry.gitops
    if gitops.install and gitops.engine != "none" and gitops.hub in (None, entry.name):
        namespace = gitops.engine_namespace
        if not (_may_be_selected(eks, namespace) or _fits(running, (), gitops.bootstrap.values)):
            yield _nowhere("the GitOps engine", namespace)


def addons_without_nodes(eks: EksSettings, addons: Iterable[EnabledAddon]) -> Iterator[Problem]:
    """For a cluster that has Fargate profiles, and no Karpenter."""
    if not (eks.is_new and eks.fargate_profiles):
        return
    groups = list(eks.all_node_groups().values())
    for addon in (each for each in addons if each.settings.app and not each.definition.packaged):
        here = ("addons", addon.name)
        if addon.definition.aws and addon.definition.aws.needs_nodes:
            if not groups:
                yield Problem(here, f"{addon.name} needs nodes, and this cluster has Fargate alone.")
        elif not (
            _may_be_selected(eks, addon.namespace)
            or _fits(groups, ("CriticalAddonsOnly",), addon.settings.values)  # Some charts tolerate that.
        ):
            yield Problem(here, _nowhere(addon.name, addon.namespace))


def _may_be_selected(eks: EksSettings, namespace: str) -> bool:
    """Only its chart knows a pod's labels, but they are not CoreDNS's."""
    return any(not it.labels.items() & _LABELS_OF_COREDNS.items() for it in eks.fargate_selectors(namespace))


def _fits(groups: Iterable[NodeGroup], tolerated: tuple[str, ...], settings: object) -> bool:
    """Tolerations that the user gives are taken to be the right ones."""
    has_tolerations = any("tolerations" in keys for keys, _ in leaves(settings))
    return any(
        has_tolerations or all(it.effect == "PreferNoSchedule" or it.key in tolerated for it in group.taints)
        for group in groups
    )


def _nowhere(name: str, namespace: str) -> str:
    return (
        f"{name} would have nowhere to run: no node starts without taints, "
        f"and no Fargate profile selects it in the namespace {namespace}."
    )
