"""Build a `HandoffSpec` from a `Handoff`'s arguments, and replace the Outputs in it with their values."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pulumi

from bridge.values import dotted
from components.gitops.hub import Hub
from components.gitops.outputs import Resolved, resolve_outputs, without_outputs
from components.gitops.settings import GitOpsSettings, SecretSettings
from components.parts import Addon, Facts
from gitops import HandoffError
from gitops.flat import AddonNames
from gitops.model import APP_FACTS
from gitops.spec import Generator, HandoffSpec, Release, Repository, Spoke

_GENERATOR_SCRIPT = Path(__file__).with_name("generator.py")


def declared(
    name: str,
    facts: Facts,
    addons: Sequence[Addon],
    releases: Sequence[Release],
    gitops: GitOpsSettings,
    hub: Hub | None,
) -> HandoffSpec:
    """Its facts, its apps' values and its annotations may still hold Outputs."""
    server: Any = hub and hub.server
    return HandoffSpec(
        id=name,
        facts=facts,
        releases=releases,
        addon_names={each.name: AddonNames(each.flat_prefix, each.flat_keys) for each in addons},
        custom_types=gitops.custom_types,
        engine=gitops.engine,
        namespace=gitops.engine_namespace,
        project=gitops.project,
        root_app=gitops.root_app,
        route=gitops.route,
        repo=gitops.repo,
        revision=gitops.revision,
        path=gitops.path,
        labels=gitops.labels,
        annotations=gitops.annotations,
        repositories=[Repository(name=key, url=r.url, type=r.type) for key, r in gitops.repositories.items()],
        generator=_generator(gitops),
        spoke=Spoke(server=server, config=hub.config or {}) if hub else None,
        joins=not gitops.install,
        register_as=gitops.register_as,
        adopted_secret=gitops.secret_name,
    )


def outline(spec: HandoffSpec) -> HandoffSpec:
    """With every Output marked as unknown: enough to name the resources."""
    return with_values(spec, Resolved(without_outputs(_public(spec))))


def public_values(spec: HandoffSpec) -> pulumi.Output[Resolved]:
    return resolve_outputs(_public(spec))


def with_values(spec: HandoffSpec, public: Resolved) -> HandoffSpec:
    """`public` comes from `public_values`. A sensitive value in it is refused."""
    if public.secrets:
        raise HandoffError(
            f"{', '.join(sorted({dotted(keys) for keys in public.secrets}))} is sensitive, and the handoff "
            "holds no secrets: put the value in a Kubernetes Secret with `secrets:`"
        )
    values, hub = public.value, public.value["gitops"]["hub"]
    return replace(
        spec,
        facts={section: values[_users_key(section)] for section in spec.facts},
        releases=[replace(each, **values["apps"][each.key]) for each in spec.releases],
        annotations=values["gitops"]["annotations"],
        spoke=hub and Spoke(**hub),
    )


def private_values(secrets: Mapping[str, SecretSettings], gitops: GitOpsSettings) -> dict[str, Any]:
    """What goes into Secrets of its own, and is never part of a spec."""
    credentials = {
        name: {
            "username": each.username,
            "password": each.password,
            "sshPrivateKey": each.ssh_private_key,
            "knownHosts": each.known_hosts,
        }
        for name, each in gitops.repositories.items()
    }
    return {"secrets": {name: each.data for name, each in secrets.items()}, "repositories": credentials}


def _public(spec: HandoffSpec) -> dict[str, Any]:
    """What anyone who can read the cluster or the repository will see, under the keys of stacks.yaml."""
    return {
        **{_users_key(section): facts for section, facts in spec.facts.items()},
        "apps": {each.key: _unsettled(each) for each in spec.releases},
        "gitops": {"annotations": spec.annotations, "hub": spec.spoke and vars(spec.spoke)},
    }


def _unsettled(release: Release) -> dict[str, Any]:
    """The fields that may hold Outputs. A chart's are published only if GitOps installs it."""
    if release.owner != "gitops" and release.type == "helm":
        return {"values": {}}
    return {name: getattr(release, name) for name in ("repo", "values", "kustomize", "account")}


def _users_key(section: str) -> str:
    return {"custom": "handoff", "apps": APP_FACTS}.get(section, section)


def _generator(gitops: GitOpsSettings) -> Generator | None:
    if gitops.route != "configMap":
        return None
    chosen, script = gitops.generator, _GENERATOR_SCRIPT.read_text(encoding="utf-8")
    return Generator(image=chosen.image, script=script, interval=chosen.interval, url=chosen.url)
