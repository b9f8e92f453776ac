"""Does the identity of one of the team's apps reach the pods that the app renders?"""

from collections.abc import Iterator, Mapping
from typing import Any

from bridge.kube.api import Manifest
from components.platform import ServiceAccount
from gitops.model import IDENTITY_ANNOTATIONS, WORKLOAD_IDENTITY_LABEL
from gitops.spec import Release
from gitops.unknown import is_unknown
from stacks.contract.findings import Review
from stacks.manifests import objects
from stacks.manifests.objects import dig


def review(found: Review, release: Release) -> None:
    """After the app has been rendered for `found`."""
    facts = None if release.addon else found.view.handoff.document.get("apps", {}).get(release.key)
    if not facts or found.documents is None or is_unknown(facts["serviceAccount"]):
        return
    fact = next(each for each in IDENTITY_ANNOTATIONS if each in facts)
    pods = [each for each in map(_pod_of, objects.parse(found.documents)) if each]
    for message in (*_account_problems(found, release, facts, fact), *_pod_problems(pods, release, facts)):
        found.fault("trust", message, f"apps.{release.key}.{fact}")
    if release.account:  # We publish it, so no render has it.
        published = {IDENTITY_ANNOTATIONS[fact]: facts[fact]} if release.account["annotations"] else {}
        found.accounts.append((ServiceAccount(release.namespace, facts["serviceAccount"], published), None))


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


def _pod_problems(pods: list[Manifest], release: Release, facts: Mapping[str, Any]) -> Iterator[str]:
    name = facts["serviceAccount"]
    running = [each for each in pods if _account_of(each) == name]
    if pods and not running:
        used = ", ".join(sorted({*map(_account_of, pods)}))
        yield f"its identity is for the service account {name}, but the pods of {release.key} run as {used}."
    elif "clientId" in facts and any(
        dig(e, "metadata", "labels", WORKLOAD_IDENTITY_LABEL) != "true" for e in running
    ):
        yield f'a pod that runs as {name} needs the label {WORKLOAD_IDENTITY_LABEL}: "true".'


def _pod_of(manifest: Manifest) -> Manifest | None:
    """A pod, or the template of a workload's pods. Not a hook's, such as a chart's test."""
    templates = (
        manifest,
        dig(manifest, "spec", "template"),
        dig(manifest, "spec", "jobTemplate", "spec", "template"),
    )
    pods = (each for each in templates if dig(each, "spec", "containers") and not objects.hooks_of(manifest))
    return next(pods, None)


def _account_of(pod: Manifest) -> str:
    return str(dig(pod, "spec", "serviceAccountName") or dig(pod, "spec", "serviceAccount") or "default")
