"""Flux's HelmReleases, which take their values from the handoff ConfigMap, and their sources."""

import re
from collections.abc import Mapping
from hashlib import sha256
from typing import Any

from gitops.errors import HandoffError
from gitops.render.config_maps import release_key
from gitops.spec import HandoffSpec, Manifest, Release, Repository
from gitops.text import to_json
from gitops.unknown import UNKNOWN, is_unknown

_SOURCES = "source.toolkit.fluxcd.io/v1"
_INTERVAL = "10m"
# By default Flux pauses for as long as it tries, so one failure would use up a gate's ten minutes.
_RETRY = {"name": "RetryOnFailure", "retryInterval": "30s"}
_CREDENTIAL_KEYS = {
    "username": "username",
    "password": "password",
    "sshPrivateKey": "identity",
    "knownHosts": "known_hosts",
}


def objects(handoff: HandoffSpec) -> list[Manifest]:
    sources = [_source(handoff, each) for each in handoff.delivered]
    return [*sources, *(_helm_release(handoff, each) for each in handoff.delivered)]


def repository_secret(
    handoff: HandoffSpec, repository: Repository, credentials: Mapping[str, str]
) -> Manifest:
    data = {theirs: credentials[ours] for ours, theirs in _CREDENTIAL_KEYS.items() if ours in credentials}
    return handoff.manifest("v1", "Secret", handoff.object_name(f"repo-{repository.name}"), stringData=data)


def _source(handoff: HandoffSpec, release: Release) -> Manifest:
    if not release.repo:
        raise HandoffError(f"gitops.repo is needed: the Git repository that holds {release.path}")
    if release.type != "helm":
        raise HandoffError(f"{release.path} is not a chart, and with Flux an app must be one")
    spec: dict[str, Any] = {"interval": _INTERVAL, "url": release.repo}
    if release.path:
        # Flux takes no scp-like address.
        spec |= {
            "url": re.sub(r"^([^/@]+@[^/:]+):", r"ssh://\1/", release.repo),
            "ref": _ref(release.version),
        }
    elif release.repo.startswith("oci://"):
        spec |= {"type": "oci", **_provider(handoff, release.repo)}
    for repository in handoff.repositories:
        if repository.url.rstrip("/") == release.repo.rstrip("/"):
            spec["secretRef"] = {"name": handoff.object_name(f"repo-{repository.name}")}
    return handoff.manifest(_SOURCES, _source_kind(release), handoff.object_name(release.name), spec=spec)


def _provider(handoff: HandoffSpec, url: str) -> dict[str, str]:
    """For signing in to a cloud's registry with the controller's identity. Flux prefers a `secretRef`."""
    host = url.split("/")[2]
    if re.fullmatch(r"\d{12}\.dkr[.-]ecr[.-].+", host):
        return {"provider": "aws"}
    # ACR may allow anonymous pulls, which a provider would end on a cluster with no identity in Azure.
    if re.fullmatch(r".+\.azurecr\.(io|cn|us)", host) and "azure" in handoff.facts:
        return {"provider": "azure"}
    return {}


def _source_kind(release: Release) -> str:
    return "GitRepository" if release.path else "HelmRepository"


def _ref(revision: str) -> dict[str, str]:
    """Argo CD asks the server what a revision is. Flux must be told."""
    if re.fullmatch(r"[0-9a-f]{40}", revision):
        return {"commit": revision}
    if revision == "HEAD":
        raise HandoffError("Flux needs a branch, tag or commit as the revision, not HEAD")
    if revision.startswith("refs/"):
        return {"name": revision}
    return {"tag" if re.fullmatch(r"v?\d+\.\d+\.\d+.*", revision) else "branch": revision}


def _helm_release(handoff: HandoffSpec, release: Release) -> Manifest:
    name = handoff.object_name(release.name)
    chart: dict[str, Any] = {"sourceRef": {"kind": _source_kind(release), "name": name}}
    if release.path:
        chart |= {"chart": release.path, "reconcileStrategy": "Revision"}
    else:
        chart |= {"chart": release.chart, "version": release.version}
    spec = {
        "interval": _INTERVAL,
        "timeout": "5m",
        "releaseName": release.name,
        "targetNamespace": release.namespace,
        # Where Helm itself keeps its record, so that Flux takes over a release that Terraform made.
        "storageNamespace": release.namespace,
        "chart": {"spec": chart},
        "install": {"createNamespace": True, "strategy": _RETRY},
        "upgrade": {"crds": "CreateReplace", "strategy": _RETRY},
        "valuesFrom": [
            {"kind": "ConfigMap", "name": handoff.config_map_name, "valuesKey": release_key(release)},
            # No such object exists. By its name, new values make a new generation, for a gate to wait for.
            {"kind": "ConfigMap", "name": _digest_name(release), "optional": True},
        ],
    }
    if earlier := [each.wave for each in handoff.delivered if each.wave < release.wave]:
        previous = (each for each in handoff.delivered if each.wave == max(earlier))
        spec["dependsOn"] = [{"name": handoff.object_name(each.name)} for each in previous]
    return handoff.manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, spec=spec)


def _digest_name(release: Release) -> str:
    text = to_json(release.values)
    return UNKNOWN if is_unknown(text) else f"values-digest-{sha256(text.encode()).hexdigest()[:16]}"
