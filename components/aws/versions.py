"""An EKS cluster's versions: Kubernetes', its managed addons' and its nodes' AMIs."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from components.aws import names
from components.aws.settings import AwsSettings, EksSettings
from components.caller import ask
from components.versions import KUBERNETES, CloudAnswer, ClusterVersions, VersionSetting

if TYPE_CHECKING:
    from bridge.terraform.state import Instance
    from components.catalog.settings import AddonSettings

_EKS = ("aws", "eks")


class EksVersions(ClusterVersions):
    def __init__(self, aws: AwsSettings, eks: EksSettings, addons: Mapping[str, AddonSettings]) -> None:
        super().__init__([*_settings(eks), *_karpenters_images(addons.get("karpenter"))])
        self._aws, self._eks = aws, eks

    def applied(self, resources: Iterable[Instance]) -> dict[str, str]:
        found, groups = {}, {}
        for each in resources:
            if each.type == "aws_eks_cluster":  # Newer than the handoff's, after `up --target`.
                found[KUBERNETES] = each.attributes["version"]
            elif each.type == "aws_eks_addon":
                found[each.attributes["addon_name"]] = each.attributes["addon_version"]
            elif each.type == "aws_eks_node_group":
                groups[each.attributes["node_group_name"]] = each.attributes["release_version"]
        return found | self._by_key(groups)

    def ask(
        self, handoff: Mapping[str, Any], environ: Mapping[str, str], kubernetes: str | None = None
    ) -> CloudAnswer:
        from components.aws.credentials import command  # Slow to import.

        where = (handoff["aws"]["clusterName"], self._aws.region, self._aws)
        words = [sys.executable, "-P", "-m", *command("components.aws.live_versions", *where)]
        words += [f"--addon={name}" for name in self._eks.all_managed_addons()]
        words += [f"--kubernetes={kubernetes}"] if kubernetes else []
        found = json.loads(ask("AWS", words, environ, prefix="live_versions.py: "))
        return CloudAnswer(found["live"] | self._by_key(found["nodeGroups"]), found["offered"])

    def _by_key(self, releases: Mapping[str, str]) -> dict[str, str]:
        """From the groups' names in EKS."""
        return {
            f"nodeGroups.{key}": release
            for key, group in self._eks.all_node_groups().items()
            for name, release in releases.items()
            if name == group.name or re.fullmatch(re.escape(names.node_group_prefix(key)) + r"\w{26}", name)
        }


def _settings(eks: EksSettings) -> Iterator[VersionSetting]:
    if eks.is_new:
        yield VersionSetting(KUBERNETES, eks.version, (*_EKS, "version"))
    for name, addon in eks.all_managed_addons().items():
        yield VersionSetting(name, addon.version, (*_EKS, "managedAddons", name, "version"))
    for key, group in eks.all_node_groups().items():
        keys = (*_EKS, "nodeGroups", key, "releaseVersion")
        yield VersionSetting(f"nodeGroups.{key}", group.release_version, keys, variant=group.ami_type)


def _karpenters_images(karpenter: AddonSettings | None) -> Iterator[VersionSetting]:
    options = karpenter.options if karpenter and karpenter.enabled else None
    if options is None:
        return
    pools = options.get("nodePools")
    places: dict[tuple[str, ...], Any] = {
        ("nodePools", key): each for key, each in (pools.items() if isinstance(pools, dict) else ())
    }
    if options.get("defaultNodePool") is not False:
        places = {("nodes",): options.get("nodes"), **places}
    for keys, values in places.items():
        given = values.get("amiAlias") if isinstance(values, dict) else None
        alias = given if isinstance(given, str) else None
        yield VersionSetting(
            ".".join(["karpenter", *keys]),
            alias,
            ("addons", "karpenter", *keys, "amiAlias"),
            variant=(alias or "al2023").partition("@")[0],
            published_at=("apps", "-".join(["karpenter-nodes", *keys[1:]]), "values", "amiAlias"),
        )
