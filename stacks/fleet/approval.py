"""Decide whether a plan may be applied: by `approvePlan`, `--yes`, `--approve` or a prompt.

`up`, `reconcile` and `destroy` ask after they plan, and before they change anything.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from stacks.config import ClusterConfig
from stacks.fleet.results import Outcome

Ask = Callable[[Mapping[str, Outcome]], bool]
"""Shows plans, by cluster, and says whether to apply them."""


def why_held(cluster: ClusterConfig) -> str | None:
    """Why nothing is applied to the cluster, whoever approves."""
    if cluster.suspend:
        return "it is suspended."
    return "approvePlan is disable." if cluster.approve_plan == "disable" else None


@dataclass(frozen=True)
class Consent:
    """The approval that the user gave this run: `--yes`, the ids of `--approve`, or a way to prompt."""

    yes: bool = False
    plan_ids: Collection[str] = ()
    ask: Ask | None = None

    def needs_plan(self, cluster: ClusterConfig) -> bool:
        """Whether the cluster's plan must be known before anything is applied."""
        return bool(self.plan_ids) or not self._takes_any_plan(cluster)

    def withheld(self, clusters: Mapping[str, ClusterConfig], plans: Mapping[str, Outcome]) -> dict[str, str]:
        """By cluster, why its plan may not be applied."""
        stale = self._stale(plans)
        withheld, unasked = {}, {}
        for name, plan in plans.items():
            setting = clusters[name].approve_plan
            approved = plan.plan_id in (*self.plan_ids, setting)
            if plan.status != "changed" or approved or (self._takes_any_plan(clusters[name]) and not stale):
                continue
            if given := stale or ([setting] if setting and setting.startswith("plan-") else []):
                since = ", since it has been applied" * bool(plan.plan and set(given) <= set(plan.plan.spent))
                withheld[name] = f"{', '.join(given)} is stale{since}: the plan is now {plan.plan_id}."
            else:
                withheld[name] = "its plan is waiting for approval."
                unasked[name] = plan
        if unasked and self.ask and not self.plan_ids and self.ask(unasked):
            return {name: reason for name, reason in withheld.items() if name not in unasked}
        return withheld

    def _takes_any_plan(self, cluster: ClusterConfig) -> bool:
        return self.yes or cluster.approve_plan == "auto"

    def _stale(self, plans: Mapping[str, Outcome]) -> list[str]:
        """The `--approve` ids that match no cluster's current plan.

        An id does not count if it was applied earlier to a cluster that now has no changes, so repeating a
        command succeeds.
        """
        done = (
            plan.plan.spent for plan in plans.values() if plan.status == "unchanged" and plan.plan is not None
        )
        return sorted(set(self.plan_ids).difference((plan.plan_id for plan in plans.values()), *done))
