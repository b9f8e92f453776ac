"""A handoff whose values may still be Outputs, and the plan that it becomes once they are settled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pulumi

from bridge import Connection
from bridge.values import Keys, dotted
from components.gitops.settings import GitOpsSettings, SecretSettings
from components.parts import Addon, Facts
from gitops import HandoffError
from gitops.flat import AddonNames
from gitops.plan import Generator, Plan, Release, Repository, Spoke

_GENERATOR_SCRIPT = Path(__file__).with_name("generator.py")


@dataclass(frozen=True, kw_only=True)
class Hub:
    """The cluster whose Argo CD manages this one."""

    name: str
    """It must not change while the hub is the same."""
    connection: Connection | pulumi.Output[Any]
    """Or an Output of a connection's fields."""
    server: pulumi.Input[str] | None = None
    """This cluster's API as the hub reaches it. With None, the hub gets a service account's token."""
    config: Mapping[str, Any] | None = None
    """With `server`: the `config` of Argo CD's cluster Secret."""


@dataclass(frozen=True, kw_only=True)
class Draft:
    id: str
    facts: Facts
    addons: Sequence[Addon]
    custom: Mapping[str, Any]
    releases: Sequence[Release]
    gitops: GitOpsSettings
    secrets: Mapping[str, SecretSettings]
    hub: Hub | None

    @property
    def public(self) -> dict[str, Any]:
        """What anyone who can read the cluster or the repository will see, under the user's own keys."""
        delivered = (each for each in self.releases if each.owner == "gitops")
        return {
            **self.facts,
            "addons": {each.name: each.facts for each in self.addons},
            "handoff": self.custom,
            "apps": {each.name: {"repo": each.repo, "values": each.values} for each in delivered},
            "gitops": {
                "annotations": self.gitops.annotations,
                "hub": self.hub and {"server": self.hub.server, "config": self.hub.config or {}},
            },
        }

    @property
    def private(self) -> dict[str, Any]:
        """What goes into Secrets of its own."""
        credentials = {
            name: {
                "username": each.username,
                "password": each.password,
                "sshPrivateKey": each.ssh_private_key,
                "knownHosts": each.known_hosts,
            }
            for name, each in self.gitops.repositories.items()
        }
        return {
            "secrets": {name: each.data for name, each in self.secrets.items()},
            "repositories": credentials,
        }

    def plan(self, public: Mapping[str, Any], secret_at: Sequence[Keys] = ()) -> Plan:
        """Given `public` with plain values, and where in it a value was sensitive."""
        if secret_at:
            raise HandoffError(
                f"{', '.join(sorted({dotted(keys) for keys in secret_at}))} is sensitive, and the handoff "
                "holds no secrets: put the value in a Kubernetes Secret with `secrets:`"
            )
        gitops, hub = self.gitops, public["gitops"]["hub"]
        return Plan(
            id=self.id,
            facts={**{key: public[key] for key in (*self.facts, "addons")}, "custom": public["handoff"]},
            releases=[
                replace(each, **public["apps"].get(each.name, {"values": {}})) for each in self.releases
            ],
            addon_names={each.name: AddonNames(each.flat_prefix, each.flat_keys) for each in self.addons},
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
            annotations=public["gitops"]["annotations"],
            repositories=[
                Repository(name=name, url=r.url, type=r.type) for name, r in gitops.repositories.items()
            ],
            generator=self._generator(),
            spoke=hub and Spoke(**hub),
            joins=not gitops.install,
            register_as=gitops.register_as,
        )

    def _generator(self) -> Generator | None:
        if self.gitops.route != "configMap":
            return None
        chosen, script = self.gitops.generator, _GENERATOR_SCRIPT.read_text(encoding="utf-8")
        return Generator(image=chosen.image, script=script, interval=chosen.interval, url=chosen.url)
