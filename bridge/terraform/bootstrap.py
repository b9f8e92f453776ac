"""Checks for the module that installs the GitOps engine: no second engine, and no failed install left."""

from collections.abc import Callable

from bridge.kube.api import Ref, WritingApi
from bridge.kube.connection import Connection
from bridge.kube.engines import Installation, failed_install
from bridge.plugin.call import Call
from bridge.terraform.plan import Plan
from bridge.terraform.spec import Spec
from bridge.values import is_known, reveal

_RELEASE = "helm_release"


def check_the_way_is_clear(call: Call, spec: Spec, plan: Plan, *, is_retry: bool) -> Callable[[], None]:
    """Refuses to install over an engine. Returns what must be done before the plan is applied."""
    created = (plan.created_types.get(each.address) for each in plan.changes if each.action == "create")
    online = is_known(spec.installs) and not (call.preview and call.options.cloud_only)
    if not (spec.installs and _RELEASE in created and online):
        return lambda: None
    installation = Installation.model_validate(reveal(spec.installs))
    api, (_, release) = installation.api(call), next(plan.resources_after([_RELEASE]))
    ours = failed_install(api, release["namespace"], release["name"]) if is_retry else []
    if not ours:
        installation.refuse_a_second(call)

    def forget_the_failed_install() -> None:
        """Its objects stay, and Helm adopts them."""
        call.require_leave_to_write()
        writing = WritingApi.of(call, Connection(**installation.connection))
        for record in ours:
            writing.delete(Ref.of(record))

    return forget_the_failed_install
