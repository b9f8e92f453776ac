"""Do its identity and its ConfigMap reach the pods that one of the team's apps renders?"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from bridge.kube.api import Manifest
from bridge.values import leaves
from components.platform import ServiceAccount
from gitops import HandoffError
from gitops.model import IDENTITY_ANNOTATIONS, WORKLOAD_IDENTITY_LABEL
from gitops.paths import suggestion
from gitops.render.config_maps import slice_name, slices
from gitops.spec import Release
from gitops.unknown import is_unknown
from stacks.contract.findings import Review
from stacks.manifests import objects
from stacks.manifests.objects import dig

_NAME_A_CONFIG_MAP = ("configMapRef", "configMapKeyRef", "configMap")


class _Pod(NamedTuple):
    namespace: str
    template: Manifest

    @property
    def account(self) -> str:
        spec = self.template["spec"]
        return f"{self.namespace}/{spec.get('serviceAccountName') or spec.get('serviceAccount') or 'default'}"

    @property
    def config_maps(self) -> Iterator[Mapping[str, Any]]:
        """Its references to those without which it cannot start."""
        for keys, _ in leaves(self.template):
            if keys[-1] == "name" and keys[-2] in _NAME_A_CONFIG_MAP:
                reference: Any = self.template
                for key in keys[:-1]:
                    reference = reference[key]
                if not reference.get("optional"):
                    yield reference


def review(found: Review, release: Release) -> None:
    """After the app has been rendered for `found`."""
    if release.addon or found.documents is None:
        return
    rendered = list(objects.parse(found.documents))
    pods = [pod for each in rendered if (pod := _pod_of(each, release.namespace))]
    own = {dig(each, "metadata", "name") for each in rendered if each["kind"] == "ConfigMap"}
    for key, message in dict.fromkeys(_config_map_problems(found, release, pods, own)):
        found.fault("missing-key", message, key)
    facts = found.view.handoff.document.get("apps", {}).get(release.key)
    if not facts or is_unknown(facts["serviceAccount"]):
        return
    fact = next(each for each in IDENTITY_ANNOTATIONS if each in facts)
    for message in (*_account_problems(found, release, facts, fact), *_pod_problems(pods, release, facts)):
        found.fault("trust", message, f"apps.{release.key}.{fact}")
    if release.account:  # We publish it, so no render has it.
        published = {IDENTITY_ANNOTATIONS[fact]: facts[fact]} if release.account["annotations"] else {}
        found.accounts.append((ServiceAccount(release.namespace, facts["serviceAccount"], published), None))


def _config_map_problems(
    found: Review, release: Release, pods: list[_Pod], own: set[Any]
) -> Iterator[tuple[str, str]]:
    name = slice_name(release.name)
    try:
        data = next((e["data"] for e in slices(found.view.handoff) if e["metadata"]["name"] == name), None)
    except HandoffError as error:
        found.gaps.append(f"{error}.")
        return
    for pod, reference in ((one, each) for one in pods for each in one.config_maps):
        asked, key = reference["name"], reference.get("key")
        if asked in own or asked not in (name, slice_name(release.key)):
            continue
        if asked != name:
            yield asked, f"a pod reads the ConfigMap {asked}, which keeps the app's first name: {name}."
        elif data is None:
            wanted = "`handoff`" if release.type == "helm" else "`values` or `handoff`"
            yield asked, f"a pod reads the ConfigMap {name}, which is made only for an app with {wanted}."
        elif pod.namespace != release.namespace:
            yield (
                asked,
                f"a pod in {pod.namespace} reads {name}, which is in {release.namespace}. Set `namespace`.",
            )
        elif key and key not in data and not (key.startswith("custom_") and found.view.has("key", key)):
            yield key, f"a pod reads the key {key} of {name}, which nothing writes.{suggestion(key, data)}"


def _account_problems(found: Review, release: Release, facts: Mapping[str, Any], fact: str) -> Iterator[str]:
    name, annotation = facts["serviceAccount"], IDENTITY_ANNOTATIONS[fact]
    own = [each for each, _ in found.accounts if (each.namespace, each.name) == (release.namespace, name)]
    carried = next((each.annotations.get(annotation) for each in own), None)
    if release.account:
        if carried not in (None, facts[fact]):
            yield f"its manifests give the service account {name} their own {annotation}. Remove that."
    elif not own:
        yield (
            f"the chart makes no service account {release.namespace}/{name}, which its identity trusts. "
            "Have it make one, and set serviceAccount.path to where it reads that one's name."
        )
    elif facts.get("identity") != "podIdentity" and not carried:
        yield f"the chart does not give the service account {name} the annotations in its values."


def _pod_problems(pods: list[_Pod], release: Release, facts: Mapping[str, Any]) -> Iterator[str]:
    account = f"{release.namespace}/{facts['serviceAccount']}"
    labels = [dig(each.template, "metadata", "labels") for each in pods if each.account == account]
    if pods and not labels:
        used = ", ".join(sorted({each.account for each in pods}))
        yield f"its identity is for the service account {account}, but its pods run as {used}."
    elif "clientId" in facts and any(dig(each, WORKLOAD_IDENTITY_LABEL) != "true" for each in labels):
        yield f'a pod that runs as {account} needs the label {WORKLOAD_IDENTITY_LABEL}: "true".'


def _pod_of(manifest: Manifest, namespace: str) -> _Pod | None:
    """A pod, or the template of a workload's pods. Not a hook's, such as a chart's test."""
    spec = manifest.get("spec")
    for each in (manifest, dig(spec, "template"), dig(spec, "jobTemplate", "spec", "template")):
        if dig(each, "spec", "containers") and not objects.hooks_of(manifest):
            return _Pod(dig(manifest, "metadata", "namespace") or namespace, each)
    return None
