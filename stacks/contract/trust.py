"""Does the service account that carries an addon's identity have the name that the identity trusts?"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from gitops.model import IDENTITY_ANNOTATIONS
from stacks.contract.findings import Fault
from stacks.contract.view import ConsumerView


@dataclass(frozen=True)
class Account:
    namespace: str | None
    name: str | None
    """None where a chart that we cannot render chooses it."""
    annotations: Mapping[str, Any]


def rendered_accounts(manifests: Iterable[Mapping[str, Any]], namespace: str | None) -> Iterator[Account]:
    for manifest in manifests:
        if manifest.get("kind") == "ServiceAccount":
            metadata = manifest.get("metadata") or {}
            annotations = metadata.get("annotations") or {}
            yield Account(metadata.get("namespace") or namespace, metadata.get("name"), annotations)


def configured_accounts(values: Any, namespace: str | None, key: str = "") -> Iterator[Account]:
    """By the convention that nearly every chart follows: `name` beside `annotations`."""
    if isinstance(values, Mapping):
        annotations = values.get("annotations")
        annotations = annotations if isinstance(annotations, Mapping) else {}
        if key == "serviceAccount" or annotations.keys() & IDENTITY_ANNOTATIONS.values():
            yield Account(namespace, values.get("name") or None, annotations)
        for inner, child in values.items():
            yield from configured_accounts(child, namespace, inner)


def trust_faults(
    view: ConsumerView, accounts: Iterable[Account], addon: str | None = None
) -> Iterator[Fault]:
    """`addon` is whose chart this is, if we know."""
    accounts = list(accounts)
    for name, facts in view.handoff.document["addons"].items():
        trusted = [value for key, value in facts.items() if key.lower().endswith("serviceaccount")]
        for fact, annotation in IDENTITY_ANNOTATIONS.items():
            if fact not in facts or not trusted:
                continue
            carriers = [each for each in accounts if each.annotations.get(annotation) == facts[fact]]
            if name == addon and not carriers and all(each.name not in trusted for each in accounts):
                # Pod Identity leaves no annotation: it goes by the name alone.
                carriers = accounts[:1]
            for each in carriers:
                if each.name not in (None, *trusted) or each.namespace not in (None, facts.get("namespace")):
                    yield Fault(
                        "trust",
                        f"addons.{name}.{fact} trusts the service account "
                        f"{facts.get('namespace')}/{trusted[0]}, "
                        f"but the chart uses {each.namespace}/{each.name or trusted[0]}.",
                        f"addons.{name}.{fact}",
                    )
