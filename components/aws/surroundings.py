"""What Karpenter and the load balancer controller would find on a cluster that was built elsewhere."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import pulumi

from bridge import TerraformModule
from components.aws.account import MODULES
from components.aws.makers import EksMakers
from components.aws.settings import AwsSettings
from components.catalog.selection import EnabledAddon

_ROLE_TAGS = {"internet-facing": "kubernetes.io/role/elb", "internal": "kubernetes.io/role/internal-elb"}
_NO_NODE_GROUPS = (
    "Karpenter's nodes would get the cluster's own security group alone, while the other nodes seem to have "
    "{}, so pods on the two could not reach each other. "
    "List the nodes' groups under aws.eks.nodeSecurityGroupIds."
)

Warnings = pulumi.Output[list[str]]


class Surroundings:
    """`cluster` is the module that reads the cluster, and `subnet_ids` are the nodes' if they were given."""

    def __init__(
        self,
        name: str,
        aws: AwsSettings,
        makers: pulumi.Output[EksMakers],
        cluster: TerraformModule,
        subnet_ids: Any,
        parent: pulumi.Resource,
    ) -> None:
        assert aws.eks
        self._aws, self._eks, self._makers, self._cluster = aws, aws.eks, makers, cluster.outputs
        self._subnets_are_given = subnet_ids is not None
        if subnet_ids is None:
            subnet_ids = makers.apply(lambda each: each.subnet_ids or cluster.outputs["subnet_ids"])
        self.module = TerraformModule(
            f"{name}.eks-surroundings",
            source=MODULES / "surroundings",
            vars={"cluster_name": aws.eks.existing, "node_subnet_ids": subnet_ids},
            providers={"aws": aws.provider()},
            _spec={"after": makers.apply(lambda each: each.revision), "follows": ["public_subnet_ids"]},
            opts=pulumi.ResourceOptions(parent=parent),
        )
        self._found = self.module.outputs

    def warnings(self, addon: EnabledAddon) -> Iterator[Warnings]:
        """Several, so that one which is unknown in a preview does not hold back the others."""
        if addon.name == "awsLoadBalancerController":
            yield from self._for_load_balancers()
        if addon.name == "karpenter":
            yield from self._for_karpenter(
                addon.settings.options.get("nodes") or {}, addon.is_set("defaultNodePool")
            )

    def _for_load_balancers(self) -> Iterator[Warnings]:
        network = self._aws.network
        wants_none = (
            network and "public_subnet_ids" in network.model_fields_set and network.public_subnet_ids == []
        )
        schemes = ["internal"] if wants_none else list(_ROLE_TAGS)
        yield self._found["zones"].apply(
            lambda zones: _too_few_zones({each: zones[each] for each in schemes})
        )
        if not wants_none:
            yield self._makers.apply(_planned_without_public_subnets)
        if (groups := self._eks.node_security_group_ids) is not None:
            tagged = self._found["tagged_security_group_ids"]
            yield pulumi.Output.all(groups, tagged, self._eks.existing).apply(
                lambda each: _not_one_tagged(*each)
            )

    def _for_karpenter(self, overrides: Any, has_node_pool: bool) -> Iterator[Warnings]:
        mode: pulumi.Output[Any] = self._makers.apply(
            lambda it: it.authentication_mode or self._cluster["authentication_mode"]
        )
        yield mode.apply(_without_access_entries)
        if not has_node_pool or not isinstance(overrides, Mapping):
            return
        if self._eks.node_security_group_ids is None and "securityGroupIds" not in overrides:
            tagged, own = self._found["tagged_security_group_ids"], self._cluster["security_group_id"]
            yield pulumi.Output.all(tagged, own).apply(lambda each: _other_node_groups(*each))
            yield self._makers.apply(_planned_node_groups)
        if not self._subnets_are_given and "subnetIds" not in overrides:
            yield self._found["unfit_node_subnet_ids"].apply(_unfit_for_nodes)


def _too_few_zones(zones: Mapping[str, int]) -> list[str]:
    return [
        f"the load balancer controller would find {'subnets in one zone only' if count else 'no subnet'} for "
        f"{scheme} load balancers. Tag a subnet in each of two zones with {_ROLE_TAGS[scheme]}=1."
        for scheme, count in zones.items()
        if count < 2
    ]


def _planned_without_public_subnets(makers: EksMakers) -> list[str]:
    subnets = makers.planned("aws_subnet") if makers.is_pending and not makers.subnet_ids else []
    tagged = any(_ROLE_TAGS["internet-facing"] in (each["tags"] or {}) for each in subnets)
    has_none = subnets and not tagged and not makers.planned("aws_internet_gateway")
    return _too_few_zones({"internet-facing": 0}) if has_none else []


def _not_one_tagged(groups: Collection[str], tagged: Collection[str], cluster: str) -> list[str]:
    count = len(set(groups) & set(tagged))
    if len(groups) < 2 or count == 1:
        return []
    return [
        f"the load balancer controller needs exactly one of the nodes' security groups to have the tag "
        f"kubernetes.io/cluster/{cluster}, and {count} have it."
    ]


def _without_access_entries(mode: str | None) -> list[str]:
    if mode != "CONFIG_MAP":
        return []
    advice = "Set its authentication mode to API_AND_CONFIG_MAP."
    return [f"Karpenter's nodes need an access entry, which this cluster refuses. {advice}"]


def _other_node_groups(tagged: Collection[str], own: str) -> list[str]:
    others = sorted(set(tagged) - {own})
    return [_NO_NODE_GROUPS.format(", ".join(others))] if others else []


def _planned_node_groups(makers: EksMakers) -> list[str]:
    tag = f"kubernetes.io/cluster/{makers.cluster.get('name')}"
    planned = any(tag in (each["tags"] or {}) for each in makers.planned("aws_security_group"))
    return [_NO_NODE_GROUPS.format("a group of their own")] if planned and makers.is_pending else []


def _unfit_for_nodes(subnets: Collection[str]) -> list[str]:
    if not subnets:
        return []
    return [
        f"Karpenter would start nodes in the control plane's subnets, of which {', '.join(subnets)} "
        "are public or have no default route. Name the nodes' subnets under aws.network.privateSubnetIds."
    ]
