"""The handler of the `Drain` resource, whose deletion removes a cluster's apps wave by wave.

Creating it changes nothing in the cluster. It is created last, so Pulumi deletes it first, while the apps
still have their IAM roles.
"""

import json
from collections.abc import Sequence
from itertools import groupby

from bridge.changes import Change
from bridge.kube import argocd, ownership
from bridge.kube.gate import Gate, lacks_a_record
from bridge.kube.leftovers import wait_for_leftovers
from bridge.kube.target import HelmRelease, Target, Writing
from bridge.kube.waiting import Deadline, unless_unreachable
from bridge.plugin.call import Call
from bridge.plugin.handler import Handler, Properties, Stored


class DrainHandler(Handler):
    def differs(self, call: Call, old: Stored, news: Properties) -> bool:
        return super().differs(call, old, news) or lacks_a_record(call, old)

    def apply(self, call: Call, old: Stored | None, news: Properties) -> Properties:
        outputs = Gate.of(call, old).record(Target.parse(news["target"]))
        call.propose([])
        return outputs

    def read(self, call: Call, old: Stored) -> Properties:
        return old.outputs

    def delete(self, call: Call, old: Stored) -> None:
        """Negative waves are the controllers that make load balancers and nodes, so they go after those."""
        target = Target.parse(old.inputs["target"])
        releases = [HelmRelease.model_validate(each) for each in json.loads(old.inputs["releases"])]
        command = json.loads(old.inputs["leftoversCommand"])
        owned = any(each.owner != "none" for each in releases)
        call.propose([Change(module=call.label, address="workloads", action="delete")] if owned else [])
        if call.preview:
            return
        gate, deadline = Gate.of(call, old), Deadline.for_teardown(call)
        clusters = gate.enter(target)
        with unless_unreachable(call):
            # It is made only once the handoff has been published, so that was ours.
            if gate.is_anothers(target, unmarked_is_ours=True):
                return
            deadline.wait("the root application to stop", lambda: argocd.stop_root(clusters.engine, target))
            clusters.require_cluster()
            _drain_by_wave(clusters, [each for each in releases if each.wave >= 0], deadline)
            wait_for_leftovers(call, command, deadline)
            _drain_by_wave(clusters, [each for each in releases if each.wave < 0], deadline)


def _drain_by_wave(clusters: Writing, releases: Sequence[HelmRelease], deadline: Deadline) -> None:
    for _, wave in groupby(sorted(releases, key=lambda each: -each.wave), key=lambda each: each.wave):
        ownership.drain(clusters, list(wave), deadline)
