"""What is refused, whoever asks: these run in the provider, so plain `pulumi up` meets them too."""

from bridge.changes import DESTRUCTIVE
from bridge.errors import Refused
from bridge.providers import REGISTRIES
from bridge.terraform.plan import Plan
from bridge.terraform.spec import Result, Spec
from bridge.terraform.state import State

IN_CLUSTER_TYPES = ("helm_release", "kubernetes_", "kubectl_")


def check_plan(spec: Spec, plan: Plan) -> None:
    in_cluster = [
        address for address, kind in plan.created_types.items() if kind.startswith(IN_CLUSTER_TYPES)
    ]
    if in_cluster and not spec.allow_kubernetes:
        raise Refused(
            f"it would create {', '.join(in_cluster)}, but GitOps owns what is in the cluster. "
            "To let Terraform own this, set `allowKubernetes: true` on the module."
        )
    lost = [f"{each.action} {each.address}" for each in plan.changes if each.action in DESTRUCTIVE]
    if lost and spec.protect:
        raise Refused(
            f"it is protected, and the plan would {', '.join(lost)}. "
            "To allow that, set `protect: false` and run `up` first."
        )


def check_state_is_ours(spec: Spec, state: State, owners: set[str]) -> None:
    """`owners` are the names that this module has and had."""
    owner = state.outputs.get("owner", {}).get("value")
    if not spec.root and state.addresses and owner is not None and owner not in owners:
        raise Refused(
            f"its state's place ({spec.state_key}) holds the resources of {owner}. "
            "Give this module another name or backend, or say `movedFrom` if they are the same."
        )


def check_state_is_there(state: State, recorded: Result) -> None:
    if recorded.resources and state.lineage != recorded.lineage:
        found = "another state" if state.addresses else "no state"
        raise Refused(
            f"its backend holds {found} where {recorded.resources} resources were recorded. Restore the "
            "state, or the backend's settings. To go on with what is there now, pass --accept-lost-state."
        )


def check_adoption(spec: Spec, state: State) -> None:
    """For a root that we have not applied before."""
    if not state.addresses and not spec.allow_empty_state:
        raise Refused(
            "the root's state is empty, so everything would be created anew. Check its `workspace`, "
            "`backend` and `backendConfig`; if the root is really new, set `allowEmptyState: true`."
        )
    for executor, registry in REGISTRIES.items():
        if executor != spec.executor and state.provider_hosts & set(REGISTRIES.values()) == {registry}:
            raise Refused(
                f"{executor} made this state, and {spec.executor} would rewrite its provider addresses. "
                f"Set `executor: {executor}` on the module."
            )


def check_same_world(spec: Spec, plan: Plan) -> None:
    """For a state that we have not applied before, and that need not be one of ours."""
    # Files that a root wrote beside itself are not in the copy, and are cheap to make again.
    blind = sorted(plan.providers_that_found_nothing - {"local"})
    if blind and (spec.root or spec.backend) and not spec.allow_empty_state:
        raise Refused(
            f"the provider {', '.join(blind)} finds none of the resources in its state, and an apply would "
            "forget them. Is this another account, or the sandbox? "
            "If they are really gone, set `allowEmptyState: true`."
        )
