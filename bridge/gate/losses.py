"""Put risky changes of settings into a module's plan, and enforce `protect` (rules 5 and 6).

A dropped `protect` or `onDelete`, a changed hook and a moved Git branch are not in tofu's plan, so
`admission` adds them from here. `protect` counts as it was last applied, so one run cannot both lift it and
delete.
"""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from typing import Any, NamedTuple

from bridge.changes import HOOK, Attribute, Change, compare
from bridge.errors import Refused
from bridge.terraform.hooks import SCRIPT_SUFFIXES, paths_in
from bridge.terraform.pins import provider_name
from bridge.terraform.plan import Plan
from bridge.terraform.sources import Sources
from bridge.terraform.spec import Pins, Spec

IN_CLUSTER_TYPES = ("helm_release", "kubernetes_", "kubectl_")


class Safeguards(NamedTuple):
    protect: bool = False
    on_delete: str = "destroy"


def weakened(module: str, applied: Safeguards, spec: Spec) -> Iterator[Change]:
    """A change for each safeguard that was applied, and that `spec` drops."""

    def update(name: str, before: object, after: object) -> Change:
        attribute = Attribute(path=name, before=before, after=after)
        return Change(module=module, address=name, action="update", attributes=(attribute,))

    if applied.protect and not spec.protect:
        yield update("protect", True, False)
    if (applied.on_delete, spec.on_delete) == ("forget", "destroy"):
        yield update("onDelete", "forget", "destroy")


def changed_hooks(module: str, applied: Spec | None, spec: Spec) -> Iterator[Change]:
    before, after = _hooks(applied) if applied else {}, _hooks(spec)
    for name in {**after, **before}:
        if attributes := compare(before.get(name), after.get(name)):
            yield Change(
                module=module,
                address=HOOK + name,
                action="update" if name in before else "create",
                attributes=attributes,
            )


def moved_branches(module: str, applied: Spec | None, spec: Spec) -> Iterator[Change]:
    before = applied.interface.get("commits", {}) if applied else {}
    for key, now in spec.interface.get("commits", {}).items():
        if (was := before.get(key)) and was["source"] == now["source"] and was["id"] != now["id"]:
            calls = key.split(".")[not spec.root :]
            address = "".join(f"module.{each}." for each in calls if each) + "source"
            commit = Attribute(path="commit", before=was["id"][:12], after=now["id"][:12])
            yield Change(module=module, address=address, action="update", attributes=(commit,))


def moved_providers(module: str, applied: Pins, in_use: Pins) -> Iterator[Change]:
    """A newer one may rewrite the state for good, although it plans no change."""
    for address in sorted(applied.keys() & in_use.keys()):
        if attributes := compare(*({"version": each[address]["version"]} for each in (applied, in_use))):
            name = provider_name(address)
            yield Change(module=module, address=f"provider.{name}", action="update", attributes=attributes)


def due_hooks(module: str, spec: Spec, names: Iterable[str]) -> list[Change]:
    """A change for each of these hooks, so that a plan that only runs hooks does not look empty."""
    return [
        Change(module=module, address=HOOK + each, action="update") for each in names if each in spec.hooks
    ]


def refuse_protected_losses(changes: Sequence[Change], spec: Spec, *, was: bool, stays: bool) -> None:
    """`was` is `protect` as last applied, and `stays` as it is to be."""
    lost = [
        f"{each.action} {each.address}"
        for each in changes
        if each.is_loss and each.action != "update" and each.address.partition("[")[0] not in spec.forget
    ]
    if lost and stays:
        raise Refused(
            f"it is protected, and the plan would {', '.join(lost)}. "
            "To allow that, set `protect: false` and run `up` first."
        )
    if lost and was:
        raise Refused(
            f"it is protected as it was last applied, and the plan would {', '.join(lost)}. "
            "To allow that, run `up` first with `protect: false` as the only change, or pass --unprotect."
        )


def refuse_what_gitops_owns(spec: Spec, plan: Plan) -> None:
    in_cluster = [
        address for address, kind in plan.created_types.items() if kind.startswith(IN_CLUSTER_TYPES)
    ]
    if in_cluster and not spec.allow_kubernetes:
        raise Refused(
            f"it would create {', '.join(in_cluster)}, but GitOps owns what is in the cluster. "
            "To let Terraform own this, set `allowKubernetes: true` on the module."
        )


def _hooks(spec: Spec) -> dict[str, Any]:
    """All that decides what each hook does."""
    sources = Sources.kept_with(spec) if spec.hooks else Sources()

    def scripts(command: str) -> dict[str, str]:
        return {
            name: sha256(sources.files[name]).hexdigest()[:12]
            for name in paths_in(command, spec)
            if name in sources.executable or (name in sources.files and name.endswith(SCRIPT_SUFFIXES))
        }

    described = {
        name: {"run": hook["run"], "env": hook.get("env"), "script": scripts(hook["run"])}
        for name, hook in spec.hooks.items()
    }
    return {name: {key: part for key, part in hook.items() if part} for name, hook in described.items()}
