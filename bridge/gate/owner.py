"""Keep a module from using another's state, or deleting a resource that another's state also holds.

This is rule 7, "everything has one owner". `admission` and `writing` call it.
"""

from collections.abc import Collection, Mapping
from hashlib import sha256
from pathlib import Path

from bridge.changes import DESTRUCTIVE
from bridge.errors import Refused
from bridge.gate.record import ModuleRecord
from bridge.providers import REGISTRIES
from bridge.terraform.configuration import SANDBOX_MARK
from bridge.terraform.plan import Plan
from bridge.terraform.spec import Spec
from bridge.terraform.state import Instance, State
from bridge.values import to_json

_IN_THE_STATE_ALONE = ("terraform_", "null_", "random_", "time_", "tls_", "local_")
_SCOPES = ("region", "namespace", "project", "location")


def owner_of(spec: Spec, state: State) -> str | None:
    """The module that the state's `owner` output names. A root's state has no such output."""
    owner = state.outputs.get("owner", {}).get("value")
    return str(owner) if owner is not None and state.addresses and not spec.root else None


def refuse_anothers_state(spec: Spec, state: State, owners: Collection[str]) -> None:
    """`owners` are the names that this module has and had."""
    owner = owner_of(spec, state)
    if owner is not None and owner.removeprefix(SANDBOX_MARK) not in owners:
        raise Refused(
            f"its state's place ({spec.state_key}) holds the resources of {owner}. "
            "Give this module another name or backend, or say `movedFrom` if they are the same. "
            "To take them from that module, pass --take-over."
        )


def refuse_a_doubtful_root(spec: Spec, state: State) -> None:
    """Before a root's first apply, refuse a state that is empty or that the other executor made."""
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


def holdings(spec: Spec, state: State) -> dict[str, str]:
    """By address, a digest of each resource's identity in the cloud. An id may hold a secret."""
    cluster = spec.state_key.rpartition("/")[0]
    identities = {each.address: _identity(each, cluster) for each in state.instances}
    return {
        address: sha256(to_json(identity).encode()).hexdigest()[:16]
        for address, identity in identities.items()
        if identity
    }


def at_stake(spec: Spec, state: State, plan: Plan) -> dict[str, str]:
    """The holdings that the plan deletes."""
    deleted = {plan.whole(each.address) for each in plan.changes if each.action in DESTRUCTIVE}
    return {address: each for address, each in holdings(spec, state).items() if address in deleted}


def also_held(held: Mapping[str, str], others: Mapping[str, ModuleRecord]) -> dict[str, str]:
    """By address, the state key of another module that has the same resource."""
    holders = {each: key for key, record in others.items() if not record.released for each in record.holds}
    return {address: holders[each] for address, each in held.items() if each in holders}


def refuse_deleting_anothers(plan: Plan, shared: Mapping[str, str]) -> None:
    if shared:
        listed = ", ".join(f"{plan.relative(address)} (also in {key})" for address, key in shared.items())
        raise Refused(
            f"it would delete what another module's state holds too: {listed}. "
            "To leave that to the other module, and only forget it here, pass --forget-shared."
        )


def _identity(instance: Instance, cluster: str) -> list[object] | None:
    attributes = instance.attributes
    identifier = str(attributes.get("id") or "")
    if instance.type.startswith("local_") and Path(attributes.get("filename") or "").is_absolute():
        return [attributes["filename"]]
    if instance.type.startswith(_IN_THE_STATE_ALONE) or not identifier:
        return None
    if attributes.get("arn") or identifier.startswith(("arn:", "/subscriptions/")):
        return [instance.type, identifier, attributes.get("arn")]
    # Any other id is unique in one account at most, which it does not name.
    return [instance.type, identifier, cluster, instance.provider, *map(attributes.get, _SCOPES)]
