"""Can each service account that carries a role or an identity assume it?

The cloud is asked what a role really trusts. Where it cannot be, an addon's identity is taken to trust the
account that the handoff names.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

from components.platform import ServiceAccount, Trust
from gitops.model import IDENTITY_ANNOTATIONS, Document, workloads
from stacks.contract.findings import Review

Ask = Callable[[Sequence[ServiceAccount]], Iterable[Trust]]
"""A platform's `trust`, for one cluster."""


def review(reviews: Sequence[Review], own: Review, ask: Ask) -> None:
    """Add to the reviews of those that make the accounts. `own` takes what belongs to none of them."""
    makers = [(account, each) for each in reviews for account, _ in each.accounts]
    answered = set()
    for answer in ask([account for account, _ in makers]):
        key = _path_of(answer.role, own.view.handoff.document)
        answered |= {answer.role} if answer.is_certain else set()
        for found in [each for account, each in makers if account == answer.account] or [own]:
            if answer.problem and answer.is_certain:
                found.fault("trust", answer.problem, key)
            elif answer.problem:
                found.gaps.append(answer.problem)
    for found in reviews:
        for key, problem in _against_the_handoff(found, answered):
            found.fault("trust", problem, key)


def _path_of(role: str, handoff: Document) -> str | None:
    return next((f"{path}.roleArn" for path, each in workloads(handoff) if each.get("roleArn") == role), None)


def _against_the_handoff(found: Review, answered: set[str]) -> Iterator[tuple[str, str]]:
    for owner, facts in workloads(found.view.handoff.document):
        trusted = [value for key, value in facts.items() if key.lower().endswith("serviceaccount")]
        its_own = [account for account, addon in found.accounts if f"addons.{addon}" == owner]
        for fact, annotation in IDENTITY_ANNOTATIONS.items():
            if fact not in facts or not trusted:
                continue
            carriers = [each for each, _ in found.accounts if each.annotations.get(annotation) == facts[fact]]
            if not carriers and all(each.name not in trusted for each in its_own):
                carriers = its_own[:1]  # Pod Identity leaves no annotation: it goes by the name alone.
            elif facts[fact] in answered:
                continue
            for each in carriers:
                if each.name not in (None, *trusted) or each.namespace not in (None, facts.get("namespace")):
                    path, wanted = f"{owner}.{fact}", f"{facts.get('namespace')}/{trusted[0]}"
                    used = f"{each.namespace}/{each.name or trusted[0]}"
                    yield path, f"{path} trusts the service account {wanted}, but the chart uses {used}."
