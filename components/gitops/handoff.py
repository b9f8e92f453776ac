"""`Handoff`: the one thing that crosses from Terraform to GitOps."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Protocol

import pulumi

from bridge import Connection
from bridge.errors import Refused
from bridge.kube.resources import Drain, Publication, Release
from bridge.kube.revision import Entry
from bridge.kube.target import Target
from components.gitops import native, revisions, spec
from components.gitops.helm import helm_release
from components.gitops.hub import Hub
from components.gitops.outputs import Resolved, resolve_outputs, without_outputs
from components.gitops.releases import Declared, declare
from components.gitops.settings import AppSettings, GitOpsSettings, SecretSettings, enabled_apps
from components.parts import Addon, AppIdentity, Cluster
from gitops import HandoffError, values_file
from gitops.spec import HandoffSpec
from gitops.text import to_json
from gitops.validate import validate


class Bootstrap(Protocol):
    @property
    def resources(self) -> Sequence[pulumi.Resource]:
        """What puts the engine and its CRDs in the cluster."""


@dataclass(frozen=True)
class _PublicationInputs:
    """The resolved handoff as the plugin's `Publication` takes it, or why it cannot be published."""

    revision: str = ""
    entries: list[Entry] = field(default_factory=list, repr=False)
    secrets: str = field(default="[]", repr=False)
    handoff: str = ""
    values: str = ""
    refusal: str = ""


class Handoff(pulumi.ComponentResource):
    """Publishes a cluster's facts for GitOps, and takes its apps down in order when it is deleted.

    `name` names the objects that own workloads, so it must never change. `cluster_name` may.
    Without `gitops` settings it makes no Application, as there is no repository to make one from.
    `identities` are what the apps with `aws` or `azure` have in the cloud.
    `readers` gives, for a handoff, the keys that must not be dropped, and who reads each.
    With a Kubernetes provider in `opts`, that provider writes the objects.
    """

    document: pulumi.Output[str]
    """The published handoff, as JSON."""
    values: pulumi.Output[str]
    """The text of the values file."""
    location: pulumi.Output[str]
    """Where it is published, as the JSON of a `HandoffLocation`."""

    def __init__(
        self,
        name: str,
        *,
        cluster: Cluster,
        addons: Iterable[Addon] = (),
        custom: Mapping[str, Any] | None = None,
        gitops: GitOpsSettings | Mapping[str, Any] | None = None,
        apps: Mapping[str, AppSettings | Mapping[str, Any]] | None = None,
        identities: Iterable[AppIdentity] = (),
        secrets: Mapping[str, SecretSettings | Mapping[str, Any]] | None = None,
        bootstrap: Bootstrap | None = None,
        hub: Hub | None = None,
        cluster_name: str | None = None,
        environment: str | None = None,
        readers: Callable[[HandoffSpec], Mapping[str, str]] = lambda handoff: {},
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("gitops-bridge:components:Handoff", name, None, opts)
        gitops, addons = GitOpsSettings.model_validate(gitops or {"rootApp": False}), list(addons)
        of_apps = {each.name: each for each in identities}
        declared = declare(addons, enabled_apps(apps), of_apps, gitops)
        named = {key: value for key, value in (("name", cluster_name), ("environment", environment)) if value}
        facts = {
            **cluster.facts,
            "cluster": {**cluster.facts["cluster"], **named},
            "addons": {each.name: each.facts for each in addons},
            **({"apps": {name: each.facts for name, each in of_apps.items()}} if of_apps else {}),
            "custom": custom or {},
        }
        self._spec = spec.declared(name, facts, addons, [each.release for each in declared], gitops, hub)
        self._outline = spec.outline(self._spec)
        self._secrets = _with_those_of(addons, secrets or {})
        self._private = spec.private_values(self._secrets, gitops)
        self._cluster, self._readers = cluster, readers
        self._provider = self.get_provider("kubernetes:core/v1:ConfigMap")
        self._engine = list(bootstrap.resources) if bootstrap else []
        self._refuse_the_impossible(declared)

        where = _stored([_fields(cluster.connection), hub and hub.name, hub and _fields(hub.connection)])
        self._target = where.apply(lambda parts: revisions.target(self._outline, *parts))
        self.location = self._target.apply(
            lambda target: revisions.location(self._outline, target).model_dump_json()
        )
        # A component's own dependencies are not its children's, and the order of teardown rests on them.
        given = opts.depends_on if opts and isinstance(opts.depends_on, Sequence) else ()
        base = [*cluster.resources, *self._engine]
        releases = self._releases(declared, base, [*base, *given]) if cluster.connection else []
        in_cloud = [each for addon in addons for each in addon.resources]
        in_cloud += [each for identity in of_apps.values() for each in identity.resources]
        everything = [*base, *given, *in_cloud, *releases]
        publication = self._publication(everything)
        if cluster.connection:
            self._drain(publication)
        self.document, self.values = publication.handoff, publication.values
        self.register_outputs({})

    @property
    def whereabouts(self) -> pulumi.Output[str]:
        """Another name for `location`."""
        return self.location

    def plan(self) -> pulumi.Output[HandoffSpec]:
        """What is to be published, known in a preview too: values that are not known yet are marked."""
        return spec.public_values(self._spec).apply(lambda public: spec.with_values(self._spec, public))

    def _refuse_the_impossible(self, declared: Sequence[Declared]) -> None:
        if self._provider and self._spec.spoke:
            raise Refused("a spoke is published to two clusters, which one Kubernetes provider cannot do.")
        if self._cluster.connection is None:
            needy = [f"createRelease of {each.release.addon}" for each in declared if each.chart]
            needy += [] if self._provider else [f"secrets.{name}" for name in self._secrets]
            if needy:
                raise Refused(f"{needy[0]} needs a Kubernetes API, and {self._spec.id} has none.")

    def _releases(
        self, declared: Sequence[Declared], base: Sequence[Any], for_apps: Sequence[Any]
    ) -> list[pulumi.Resource]:
        """Each wave depends on the one before, so releases that go together drain in reverse order."""
        made: list[pulumi.Resource] = []
        for _, wave in groupby(declared, key=lambda each: each.release.wave):
            earlier = list(made)
            for each in wave:
                needs = [*(base if each.release.addon else for_apps), *each.resources, *earlier]
                made += self._release(each, needs)
        return made

    def _release(self, declared: Declared, needs: Sequence[Any]) -> list[pulumi.Resource]:
        prefix = f"{self._spec.id}.{declared.release.name}"
        release = Release(
            f"{prefix}-release",
            target=self._target.apply(Target.model_dump_json),
            release=revisions.helm_release(self._outline, declared.release).model_dump_json(),
            leftovers_command=_stored(declared.leftovers_command).apply(json.dumps),
            opts=self._after(needs),
        )
        if declared.chart is None or self._cluster.connection is None:
            return [release]
        # After the Release, which refuses while GitOps still owns the workloads.
        opts = self._after([release])
        return [
            release,
            helm_release(
                f"{prefix}-helm", declared.chart, self._cluster.connection, take_ownership=True, opts=opts
            ),
        ]

    def _publication(self, needs: Sequence[Any]) -> Publication:
        parts = pulumi.Output.all(
            self._target, spec.public_values(self._spec), resolve_outputs(self._private)
        )
        inputs = parts.apply(lambda each: self._inputs(*each))
        if self._provider:
            outline = self._entries(self._outline, without_outputs(self._private))
            entries = inputs.apply(_entries_or_fail)
            needs = [*needs, *native.publish(self._outline, outline, entries, self._after(needs))]
        return Publication(
            f"{self._spec.id}.handoff",
            revision=inputs.apply(lambda each: each.revision),
            secrets=inputs.apply(lambda each: each.secrets),
            handoff=inputs.apply(lambda each: each.handoff),
            values=inputs.apply(lambda each: each.values),
            refusal=inputs.apply(lambda each: each.refusal),
            opts=self._after(needs),
        )

    def _inputs(self, target: Target, public: Resolved, private: Resolved) -> _PublicationInputs:
        """A refusal is handed to the plugin, which reports it like any other guard's."""
        try:
            handoff = spec.with_values(self._spec, public)
            validate(handoff.values, handoff.custom_types)
            entries = self._entries(handoff, private.value) if target.connection or self._provider else []
            ours = [] if self._provider else entries
            revision = revisions.revision(
                handoff,
                target,
                [each for each in ours if not each.sensitive],
                readers=dict(sorted(self._readers(handoff).items())),
                engine_pending=bool(self._engine),
            )
        except HandoffError as error:
            return _PublicationInputs(refusal=str(error))
        return _PublicationInputs(
            revision=to_json(revision.model_dump(mode="json")),
            entries=entries,
            secrets=to_json([each.model_dump(mode="json") for each in ours if each.sensitive]),
            handoff=to_json(handoff.document),
            values=values_file.write(handoff.values, handoff.nulls),
        )

    def _entries(self, handoff: HandoffSpec, private: Mapping[str, Any]) -> list[Entry]:
        entries = [*revisions.secret_entries(handoff, self._secrets, private), *revisions.entries(handoff)]
        places = [(each.side if self._spec.spoke else "", each.ref) for each in entries]
        for place in places:
            if places.count(place) > 1:
                raise HandoffError(f"{place[1]} would be published twice: rename the secret or the app")
        return entries

    def _drain(self, publication: Publication) -> None:
        releases = [revisions.helm_release(self._outline, each).model_dump() for each in self._spec.releases]
        Drain(
            f"{self._spec.id}.drain",
            target=self._target.apply(Target.model_dump_json),
            releases=json.dumps(releases),
            leftovers_command=_stored(self._cluster.leftovers_command).apply(json.dumps),
            opts=self._after([publication]),
        )

    def _after(self, resources: Sequence[Any]) -> pulumi.ResourceOptions:
        return pulumi.ResourceOptions(parent=self, depends_on=list(resources))


def _with_those_of(addons: Sequence[Addon], secrets: Mapping[str, Any]) -> dict[str, SecretSettings]:
    merged = {name: SecretSettings.model_validate(each) for name, each in secrets.items()}
    for addon in addons:
        for name, data in addon.secrets.items():
            if name in merged:
                raise Refused(f'the addon {addon.name} has a Secret named "{name}" too: rename the other.')
            merged[name] = SecretSettings(namespace=addon.facts["namespace"], data=dict(data))
    return merged


def _fields(connection: Connection | pulumi.Output[Any] | None) -> Any:
    return connection.fields() if isinstance(connection, Connection) else connection


def _stored(value: Any) -> pulumi.Output[Any]:
    """A connection or a command, settled. These are kept in clear, so that a teardown needs no program."""

    def checked(resolved: Resolved) -> Any:
        if resolved.secrets:
            raise pulumi.RunError(
                "a cluster's connection may hold no secret: give a command that fetches it."
            )
        return resolved.value

    return resolve_outputs(value).apply(checked)


def _entries_or_fail(inputs: _PublicationInputs) -> list[Entry]:
    if inputs.refusal:
        raise pulumi.RunError(f"{inputs.refusal}. Nothing was published.")
    return inputs.entries
