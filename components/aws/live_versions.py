"""Print as JSON the versions that an EKS cluster runs, and those that EKS offers for it."""

import json
from collections.abc import Sequence
from typing import Any

from components.aws.credentials import Target, parser, run
from components.versions import KUBERNETES


def _print(target: Target, addons: Sequence[str], kubernetes: str | None) -> None:
    eks, name = target.client("eks"), target.cluster

    def listed(operation: str, expression: str, **request: str) -> list[Any]:
        return list(eks.get_paginator(operation).paginate(**request).search(expression))

    live = {KUBERNETES: eks.describe_cluster(name=name)["cluster"]["version"]}
    for addon in set(addons).intersection(listed("list_addons", "addons", clusterName=name)):
        live[addon] = eks.describe_addon(clusterName=name, addonName=addon)["addon"]["addonVersion"]
    groups = {
        group: eks.describe_nodegroup(clusterName=name, nodegroupName=group)["nodegroup"].get(
            "releaseVersion"
        )
        for group in listed("list_nodegroups", "nodegroups", clusterName=name)
    }
    offered = {KUBERNETES: listed("describe_cluster_versions", "clusterVersions[].clusterVersion")}
    for addon in addons:
        offered[addon] = listed(
            "describe_addon_versions",
            "addons[].addonVersions[].addonVersion",
            addonName=addon,
            kubernetesVersion=kubernetes or live[KUBERNETES],
        )
    print(json.dumps({"live": live, "nodeGroups": groups, "offered": offered}))


if __name__ == "__main__":
    flags = parser(__doc__)
    flags.add_argument("--addon", dest="addons", action="append", default=[], help="a managed addon")
    flags.add_argument("--kubernetes", help="the version to offer addons for; default: the cluster's")
    run(flags, _print)
