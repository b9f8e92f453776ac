"""Refuse to use a state in another account, subscription or cluster than it was applied in (rule 2).

There its providers would find none of its resources, and tofu would forget them all.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bridge.errors import Refused
from bridge.gate.owner import owner_of
from bridge.gate.record import Place, World
from bridge.gate.refusals import NEW_WORLD, another_place
from bridge.kube.errors import KubeError, Unreachable
from bridge.plugin.call import Call
from bridge.run import SANDBOX_VARIABLE
from bridge.terraform import closure, messages
from bridge.terraform.configuration import SANDBOX_MARK
from bridge.terraform.plan import Plan
from bridge.terraform.spec import Spec, bind
from bridge.terraform.state import State
from bridge.values import Secret, is_known, leaves, reveal, to_json

if TYPE_CHECKING:
    from bridge.kube.connection import Connection

PROBE = "stacks_world"
_NO_STS = ("skip_requesting_account_id", "skip_credentials_validation")
_NOT_A_LOGIN = ("region", "default_tags", "ignore_tags", "features")
_ACCOUNT_IN_ID = re.compile(r"arn:[^:]*:[^:]*:[^:]*:(\d{12}):|/subscriptions/([^/]+)/")


def refuse_the_other_side_of_the_sandbox(
    spec: Spec, state: State, recorded: World, environ: Mapping[str, str], *, applied_here: bool
) -> None:
    """`applied_here` vouches for a state from before the mark: Pulumi's state has the same side."""
    was, owner = recorded.sandbox, owner_of(spec, state)
    if owner and not spec.in_store and (owner.startswith(SANDBOX_MARK) or not applied_here):
        was = owner.startswith(SANDBOX_MARK)
    if state.addresses and was not in (None, SANDBOX_VARIABLE in environ):
        then, now = ("in the sandbox", "for real") if was else ("for real", "in the sandbox")
        raise Refused(
            f"its state holds resources that were made {then}, and this run is {now}. "
            f"Give the module another `backend` for the sandbox. {NEW_WORLD}"
        )


def probed(spec: Spec, state: State, folder: Path, others: Callable[[], Mapping[str, World]]) -> list[str]:
    """The AWS provider's configurations, each of which a plan can ask for its account."""
    if spec.interface["providers"].get("aws", "").lower().split("/")[-2:] != ["hashicorp", "aws"]:
        return []
    if not is_known(spec.providers):
        return []
    if spec.root and closure.mentions([folder], *_NO_STS):
        return []
    keys = {*spec.providers, *(each.provider for each in state.instances)}
    if not state.addresses and "aws" not in keys and (login := _login(spec, "aws")):
        # A module may configure its own provider, so ask a bare one only where that has worked.
        logins = {place.login for world in others().values() for place in world.places.values()}
        keys |= {"aws"} if login in logins else set()
    return sorted(
        key
        for key in keys
        if _kind(key) == "aws" and not any(map(reveal(spec.providers.get(key, {})).get, _NO_STS))
    )


def probes(keys: Iterable[str]) -> dict[str, Any]:
    """Data sources for the plan. Only the provider knows which of its many ways to sign in it took."""
    sources = {_probe_name(key): {"provider": key} for key in keys}
    return {"aws_caller_identity": sources} if sources else {}


def found(spec: Spec, keys: Iterable[str], plan_output: str, environ: Mapping[str, str]) -> dict[str, Place]:
    """Where this run's providers are, as far as they tell."""
    answers = messages.ids_read(plan_output)
    ids = {key: answers.get(f"data.aws_caller_identity.{_probe_name(key)}") for key in keys}
    settings = reveal(bind(spec.providers, environ)) if is_known(spec.providers) else {}
    for key, each in settings.items():
        if _kind(key) == "azurerm":
            ids[key] = each.get("subscription_id") or (
                None if spec.root else environ.get("ARM_SUBSCRIPTION_ID")
            )
    usual_region = environ.get("AWS_REGION") or environ.get("AWS_DEFAULT_REGION") or ""
    return {
        key: Place(
            id=str(identifier).lower(),
            region=settings.get(key, {}).get("region", usual_region) if _kind(key) == "aws" else "",
            login=_login(spec, key),
        )
        for key, identifier in ids.items()
        if identifier
    }


def arrive_in_clusters(
    call: Call, spec: Spec, applied: Spec | None, state: State, recorded: World
) -> dict[str, Place]:
    """Where its `helm` and `kubernetes` providers lead. Refuses another cluster than its resources'."""
    keys = [key for key in spec.providers if _kind(key) in ("helm", "kubernetes")]
    if not keys or not is_known(spec.providers) or (call.preview and call.options.cloud_only):
        return {}
    from bridge.kube import identity  # Slow to import.

    def connection(of: Spec | None, key: str) -> "Connection | None":
        settings = bind(of.providers.get(key, {}), call.environ) if of else {}
        return identity.connection_in(_kind(key), reveal(settings))

    places, in_use = {}, {each.provider for each in state.instances}
    for key in keys:
        # The provider says better why it cannot reach a cluster, if it needs to.
        with suppress(KubeError):
            if new := connection(spec, key):
                if key in in_use:
                    was, old = recorded.places.get(key), connection(applied, key)
                    identity.refuse_another_cluster(call, "its resources are", was, old, new)
                places[key] = identity.place_of(call, new)
    return places


def is_all_in_a_silent_cluster(call: Call, spec: Spec, state: State) -> bool:
    """Whether the state has only Kubernetes objects and Helm releases, in clusters that do not answer."""
    from bridge.kube import identity  # Slow to import.

    def is_silent(key: str) -> bool:
        connection = identity.connection_in(_kind(key), reveal(spec.providers.get(key, {})))
        try:
            if connection:
                identity.place_of(call, connection)
        except KubeError as error:
            return isinstance(error, Unreachable)
        return False

    return bool(state.instances) and all(map(is_silent, {each.provider for each in state.instances}))


def refuse_another_place(state: State, recorded: World, here: Mapping[str, Place]) -> None:
    for key in sorted(here.keys() & {each.provider for each in state.instances}):
        were = [recorded.places[key]] if key in recorded.places else _named_in(state, key)
        if were and here[key].id not in {each.id for each in were}:
            raise another_place(key, "its resources are", were[0], here[key])


def refuse_leaving_the_others(new: Mapping[str, Place], others: Mapping[str, World]) -> None:
    """For providers that have made nothing yet. `others` are the cluster's modules, by name."""
    for key, place in new.items():
        for name, world in others.items():
            for other in world.places.values():
                if place.login and other.login == place.login and other.id != place.id:
                    raise another_place(key, f"with the same settings, {name} is", other, place)


def refuse_a_blind_plan(
    spec: Spec, plan: Plan, state: State, recorded: World, here: Mapping[str, Place], *, is_new: bool
) -> None:
    """Where nothing confirms the place, a provider that finds none of its resources is taken to be lost."""

    def is_confirmed(key: str) -> bool:
        if key not in here:
            return False
        was = recorded.places.get(key)
        return was.region in ("", here[key].region) if was else bool(_named_in(state, key))

    doubted = {each.type.partition("_")[0] for each in state.instances if not is_confirmed(each.provider)}
    blind = plan.providers_that_found_nothing
    # A state that we have not applied before need not be one of ours. Files are cheap to make again.
    is_foreign = is_new and (spec.root or bool(spec.backend))
    blind = blind - {"local"} if is_foreign else blind & doubted & {"aws", "azurerm"}
    if blind and not (is_foreign and spec.allow_empty_state):
        raise Refused(
            f"the provider {', '.join(sorted(blind))} finds none of the resources in its state, and an apply "
            f"would forget them. Is this another account or region, or the sandbox? {NEW_WORLD}"
        )


def after(
    spec: Spec, state: State, recorded: World, here: Mapping[str, Place], environ: Mapping[str, str]
) -> World:
    """The world to record."""
    named = {each.provider: _named_in(state, each.provider) for each in state.instances if each.provider}
    places = {
        key: each[0].model_copy(update={"login": _login(spec, key) if _kind(key) == "aws" else ""})
        for key, each in named.items()
        if len(each) == 1
    }
    kept = {key: each for key, each in recorded.places.items() if state.addresses}
    return World(sandbox=SANDBOX_VARIABLE in environ, places=places | kept | dict(here))


def _named_in(state: State, key: str) -> list[Place]:
    """The accounts in the ids of a provider's resources: all that a state without a record tells."""
    if _kind(key) not in ("aws", "azurerm"):
        return []
    ids = (
        each.attributes.get(name)
        for each in state.instances
        if each.provider == key
        for name in ("arn", "id")
    )
    matches = (_ACCOUNT_IN_ID.match(each) for each in ids if isinstance(each, str))
    return [Place(id=each) for each in sorted({(it[1] or it[2]).lower() for it in matches if it})]


def _login(spec: Spec, key: str) -> str:
    settings = {name: each for name, each in spec.providers.get(key, {}).items() if name not in _NOT_A_LOGIN}
    if spec.root or spec.command or any(isinstance(leaf, Secret) for _, leaf in leaves(settings)):
        return ""  # It signs in by more than these, or by what no digest may stand for.
    return sha256(to_json([_kind(key), settings]).encode()).hexdigest()[:16]


def _kind(key: str) -> str:
    return key.partition(".")[0]


def _probe_name(key: str) -> str:
    return "_".join([PROBE, *key.split(".")[1:]])
