"""The handler of the `Release` resource, which records whether GitOps or Terraform owns a Helm release.

Deleting it drains the app. It depends on the app's cloud resources, so Pulumi removes those only afterwards.
"""

import json
from contextlib import suppress

from bridge.changes import Change
from bridge.errors import Refused
from bridge.kube import durable, ownership
from bridge.kube.errors import KubeError
from bridge.kube.gate import WORLD, Gate, lacks_a_record
from bridge.kube.leftovers import wait_for_leftovers
from bridge.kube.target import HelmRelease, Target
from bridge.kube.waiting import Deadline, unless_unreachable
from bridge.plugin.call import Call
from bridge.plugin.handler import Handler, Properties, Stored


class ReleaseHandler(Handler):
    def differs(self, call: Call, old: Stored, news: Properties) -> bool:
        return super().differs(call, old, news) or lacks_a_record(call, old)

    def apply(self, call: Call, old: Stored | None, news: Properties) -> Properties:
        gate, target = Gate.of(call, old), Target.parse(news["target"])
        outputs = gate.record(target)
        if old is not None:
            before, release = (HelmRelease.model_validate_json(e["release"]) for e in (old.inputs, news))
            _refuse_a_second_owner(gate, target, before, release)
        call.propose([])
        return outputs

    def read(self, call: Call, old: Stored) -> Properties:
        return old.outputs

    def delete(self, call: Call, old: Stored) -> None:
        gate, target = Gate.of(call, old), Target.parse(old.inputs["target"])
        release = HelmRelease.model_validate_json(old.inputs["release"])
        command = json.loads(old.inputs["leftoversCommand"])
        if release.owner == "none" and not command:
            return
        is_ours, objects = True, []
        with suppress(KubeError):  # The teardown itself says what a silent cluster means.
            if gate.can_look(target):
                # It is made before the handoff is published, which may then have been refused.
                is_ours = not gate.is_anothers(target, unmarked_is_ours=WORLD not in old.outputs)
                objects = _objects(gate, target, release) if is_ours else []
        if release.owner != "none":
            action = "delete" if is_ours and not release.is_engine else "forget"
            call.propose([Change(module=call.label, address=release.address, action=action), *objects])
        if call.preview or not is_ours:
            return
        clusters, deadline = gate.enter(target), Deadline.for_teardown(call)
        with unless_unreachable(call):
            clusters.require_cluster()
            if not gate.is_anothers(target, unmarked_is_ours=WORLD not in old.outputs):
                wait_for_leftovers(call, command, deadline)
                ownership.drain(clusters, [release], deadline)


def _objects(gate: Gate, target: Target, release: HelmRelease) -> list[Change]:
    is_drained = release.owner == "argocd" and not release.is_engine
    clusters = gate.look(target)
    live = ownership.live_deployer(clusters, release) if is_drained else None
    return list(durable.losses(gate.call.label, clusters.cluster, live, release, None)) if live else []


def _refuse_a_second_owner(gate: Gate, target: Target, before: HelmRelease, release: HelmRelease) -> None:
    if release.owner != "terraform" or before.owner == "terraform":
        return
    # A run that was to let go of the app may have failed after this resource was updated.
    clusters = gate.look(target)
    candidates = (release.model_copy(update={"owner": owner}) for owner in ("argocd", "flux"))
    if before.by_engine or (target.known and any(ownership.live_deployer(clusters, c) for c in candidates)):
        raise Refused(
            f"GitOps still owns the release {release.name}, and would fight Terraform over it. "
            "Take it back in two runs: first `app: false`, then `createRelease: true`."
        )
