"""`stacks status`: follow each handoff value through the live objects, and find where it stops.

The chain is the ConfigMap, the cluster Secret, the Application and the ServiceAccount.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from bridge import values as nested
from bridge.kube import pauses, registration
from bridge.kube.api import Manifest, Ref
from bridge.kube.objects import data_of
from bridge.kube.target import HelmRelease
from gitops.flat import flatten
from gitops.model import DOCUMENT_SECTIONS, IDENTITY_ANNOTATIONS, document_in
from gitops.paths import Keys, leaves
from gitops.render.argocd import SECRET_TYPE, VALUES_ANNOTATION
from gitops.render.config_maps import DOCUMENT_KEY, VALUES_KEY, slice_name
from gitops.spec import OWNER_LABEL
from gitops.text import as_text
from stacks.contract.live import Published, application_values, parsed, root_errors, same
from stacks.manifests.objects import dig

Stage = Literal["ConfigMap", "Secret", "Application", "ServiceAccount"]


@dataclass(frozen=True)
class Link:
    stage: Stage
    object: str
    problem: str | None = None


@dataclass(frozen=True)
class Trail:
    """One value, and the live objects that it should have reached."""

    path: str
    value: Any
    links: Sequence[Link]

    @property
    def broken(self) -> Link | None:
        return next((each for each in self.links if each.problem), None)


class Chain:
    def __init__(self, published: Published) -> None:
        self._published = published
        self._where = published.where

    def trails(self, outputs: Mapping[Keys, Any] | None = None) -> Iterator[Trail]:
        """`outputs` are the modules' own, which are ahead if a run failed before it published."""
        document = self._published.document
        published = dict(leaves({key: document[key] for key in DOCUMENT_SECTIONS if document.get(key)}))
        for keys, value in {**published, **(outputs or {})}.items():
            links = list(self._links(keys, value)) if self._where.connection else []
            yield Trail(".".join(keys), value, links)

    def app_problems(self) -> list[str]:
        """What is wrong with the apps themselves, whichever values they take."""
        if not self._where.connection:
            return []
        # A paused app is meant to be out of sync.
        running = ((each, live) for each, live in self._deployers if not (live and pauses.pause_of(live)))
        lags = (self._published.lag(each, live, healthy=False) for each, live in running)
        api = self._published.clusters.cluster
        needed = (
            each for each in self._published.in_namespaces if each.kind in ("ConfigMap", "ServiceAccount")
        )
        gone = (f"{each} does not exist" for each in needed if api.get(each) is None)
        return [*root_errors(self._published), *filter(None, lags), *gone]

    def _links(self, keys: Keys, value: Any) -> Iterator[Link]:
        flat = self._flat_keys.get(keys)
        yield self._copy("ConfigMap", self._where.config_map, keys, value, flat, (DOCUMENT_KEY, VALUES_KEY))
        if self._has_secret:
            yield self._copy("Secret", self._where.registration, keys, value, flat, (VALUES_ANNOTATION,))
        for release, live in self._deployers:
            app = self._published.values["apps"][release.name]
            if places := _places(app.get("kustomize") if "type" in app else app["values"], keys, value):
                yield self._application(release, live, places, value)
            if "type" in app and (places := _places(app["values"], keys, value)):
                yield self._own_config_map(release, {str(at[0]): app["values"][at[0]] for at in places})
        yield from self._accounts(keys, value)

    def _copy(
        self, stage: Stage, name: str, keys: Keys, value: Any, flat: str | None, documents: Sequence[str]
    ) -> Link:
        texts = self._texts[stage]
        if isinstance(texts, str):
            return Link(stage, name, texts)
        found = {key: dig(self._documents[stage][key], *keys) for key in documents}
        wrong = [key for key in documents if not same(value, found[key])]
        if wrong:
            return Link(stage, name, _has(found[wrong[0]], wrong[0]))
        if flat and texts.get(flat) != as_text(value):
            return Link(stage, name, _has(texts.get(flat), flat))
        return Link(stage, name)

    @cached_property
    def _has_secret(self) -> bool:
        api = self._published.clusters.engine
        return self._where.engine == "argocd" and not registration.is_left_out(api, self._where)

    @cached_property
    def _flat_keys(self) -> dict[Keys, str]:
        return {
            each.keys: key for key, each in flatten(self._published.document, self._where.addon_names).items()
        }

    @cached_property
    def _texts(self) -> dict[Stage, Mapping[str, str] | str]:
        """The ConfigMap's data and the Secret's annotations, or why there are none to read."""
        api, namespace = self._published.clusters.engine, self._where.namespace
        config_map = api.get(Ref("v1", "ConfigMap", namespace, self._where.config_map))
        secret = api.get(Ref("v1", "Secret", namespace, self._where.registration))
        lost = [key for key in (SECRET_TYPE, OWNER_LABEL) if not dig(secret, "metadata", "labels", key)]
        annotations = dig(secret, "metadata", "annotations") or {}
        return {
            "ConfigMap": data_of(config_map) if config_map else "does not exist",
            "Secret": "does not exist"
            if not secret
            else f"has lost its label {lost[0]}"
            if lost
            else annotations,
        }

    @cached_property
    def _documents(self) -> dict[Stage, dict[str, Any]]:
        def document(texts: object, key: str) -> Any:
            found = parsed(dig(texts, key))
            return document_in(found) if key != DOCUMENT_KEY and isinstance(found, dict) else found

        keys = (DOCUMENT_KEY, VALUES_KEY, VALUES_ANNOTATION)
        return {stage: {key: document(texts, key) for key in keys} for stage, texts in self._texts.items()}

    @cached_property
    def _deployers(self) -> list[tuple[HelmRelease, Manifest | None]]:
        return [(each, self._published.deployer(each)) for each in self._published.deployed]

    def _own_config_map(self, release: HelmRelease, values: Mapping[str, Any]) -> Link:
        """The one through which an app that is no chart gets its values."""
        ref = Ref("v1", "ConfigMap", release.namespace, slice_name(release.name))
        name, live = f"{ref.namespace}/{ref.name}", self._published.clusters.cluster.get(ref)
        data = data_of(live) if live else {}
        wrong = (_has(data.get(key), key) for key, each in values.items() if data.get(key) != as_text(each))
        return Link("ConfigMap", name, next(wrong, None) if live else "does not exist")

    def _application(
        self, release: HelmRelease, live: Manifest | None, places: Sequence[nested.Keys], value: Any
    ) -> Link:
        if live is None:
            return Link("Application", release.application, "does not exist")
        # A HelmRelease holds no values of its own: it reads the ConfigMap.
        found = dict(nested.leaves(application_values(live))) if release.owner == "argocd" else None
        wrong = [place for place in places if found is not None and found.get(place) != value]
        problem = _has(found.get(wrong[0]), nested.dotted(wrong[0])) if found is not None and wrong else None
        return Link("Application", release.application, problem)

    def _accounts(self, keys: Keys, value: Any) -> Iterator[Link]:
        """A service account must exist, and carry its identity wherever that goes by annotation."""
        if keys[0] not in ("addons", "apps") or len(keys) != 3 or keys[2] not in IDENTITY_ANNOTATIONS:
            return
        facts, annotation = dig(self._published.document, *keys[:2]) or {}, IDENTITY_ANNOTATIONS[keys[2]]
        if "serviceAccount" not in facts:
            return
        ref = Ref("v1", "ServiceAccount", facts.get("namespace"), facts["serviceAccount"])
        name, live = f"{ref.namespace}/{ref.name}", self._published.clusters.cluster.get(ref)
        found = dig(live, "metadata", "annotations", annotation)
        given = nested.leaves(self._published.values["apps"])
        expected = found is not None or any((at[-1], leaf) == (annotation, value) for at, leaf in given)
        expected |= keys[0] == "apps" and facts.get("identity") != "podIdentity"
        wrong = _has(found, annotation) if expected and found != value else None
        yield Link("ServiceAccount", name, wrong if live else "does not exist")


def _places(values: Any, keys: Keys, value: Any) -> list[nested.Keys]:
    """Where a release's values hold this value. Short ones could be there by chance."""
    if not isinstance(value, str) or len(value) < 3 or keys[-1] == "namespace":
        return []
    return [place for place, leaf in nested.leaves(values) if leaf == value]


def _has(found: Any, where: str) -> str:
    return f"has nothing in {where}" if found is None else f"has {as_text(found)} in {where}"
