"""A `Handoff` with its real handlers and a real cluster, minus the Pulumi CLI, which costs seconds a run.

Pulumi's SDK still orders the registrations. tests/stacks/cli runs the same things under the real engine.
"""

import json
import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pulumi
import pytest
from pulumi.output import UNKNOWN

from bridge import Connection
from bridge.changes import Change
from bridge.errors import BridgeError
from bridge.kube.handlers import HANDLERS
from bridge.plugin.call import Call
from bridge.plugin.handler import PartialFailure, Stored
from bridge.run import Event
from bridge.values import Secret
from components.gitops import GitOpsSettings, Handoff, PlainCluster
from components.parts import Addon, Chart
from gitops import CHART_OF_CHARTS
from gitops.spec import HandoffSpec, Release
from stacks.contract.live import Published
from stacks.forecast.dry_run import dry_run
from stacks.sandbox import StandIn
from stacks.sandbox.stand_ins import ServiceAccount
from tests.support.sandbox import Kube, wait_for

ROLE = "arn:aws:iam::012345678901:role/dev-controller"
ROLE_ANNOTATION = "eks.amazonaws.com/role-arn"
AWS = {"accountId": "012345678901", "partition": "aws", "region": "us-west-2", "vpcId": "vpc-0a1b"}


def plan(**changes: Any) -> HandoffSpec:
    """A cluster `dev` on AWS with Karpenter."""
    karpenter = {"namespace": "kube-system", "serviceAccount": "karpenter", "roleArn": ROLE, "queueName": "q"}
    facts = {
        "cluster": {"name": "dev", "environment": "test"},
        "aws": {**AWS, "clusterName": "dev"},
        "addons": {"karpenter": karpenter},
        **changes.pop("facts", {}),
    }
    release = Release(
        name="karpenter",
        namespace="kube-system",
        owner="gitops",
        repo="oci://public.ecr.aws/karpenter",
        chart="karpenter",
        version="1.14.1",
        values=changes.pop("values", {"serviceAccount": {"name": "karpenter"}}),
        addon="karpenter",
    )
    defaults = {"id": "dev", "releases": [release], "repo": "https://git.example.com/platform.git"}
    return HandoffSpec(facts=facts, **{**defaults, **changes})


def unknown() -> pulumi.Output[Any]:
    return pulumi.Output.from_input(None).apply(lambda _: UNKNOWN)


def serve_charts(kube: Kube) -> None:
    kube.sandbox.up(
        charts={"gitops/chart-of-charts": CHART_OF_CHARTS},
        stand_ins=[StandIn("controller", "1.0.0", (ServiceAccount(),))],
    )


@dataclass
class Deployment(pulumi.runtime.Mocks):
    """One cluster's stack. Its addons live in a namespace named like it."""

    name: str
    kube: Kube
    state: dict[str, tuple[str, Stored]] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    connection: Connection | None = None
    leftovers: list[str] | None = None
    project: str = "test"
    ignore_drift: tuple[str, ...] = ()

    def addon(self, name: str = "controller", role: str = ROLE, wave: int = 0, **more: Any) -> Addon:
        values = {"serviceAccount": {"name": name, "annotations": {ROLE_ANNOTATION: role}}}
        repo = self.kube.sandbox.chart_repo_url
        chart = Chart(name, self.name, repo, "controller", "1.0.0", values | more.pop("values", {}), wave)
        return Addon(name, {"namespace": self.name, "serviceAccount": name, "roleArn": role}, [chart], **more)

    def settings(self, **changes: Any) -> GitOpsSettings:
        return GitOpsSettings(**{"repo": self.kube.sandbox.git_url, **changes})

    def up(
        self, *, preview: bool = False, options: dict[str, Any] | None = None, **arguments: Any
    ) -> list[Change]:
        """The arguments are Handoff's. Those that hold Outputs are given as functions."""

        def program() -> pulumi.Output[str]:
            given = {k: v() if callable(v) and k != "readers" else v for k, v in arguments.items()}
            ours = Connection(kubeconfig=str(self.kube.kubeconfig), context=self.kube.context)
            cluster = PlainCluster(self.name, self.connection or ours, leftovers_command=self.leftovers)
            self.handoff = Handoff(self.name, cluster=cluster, **{"gitops": self.settings(), **given})
            return self.handoff.location

        self._begin(preview, options)
        self.location = dry_run(program, self.project, self.name, self, preview=preview)
        if self._failure:
            raise self._failure
        return self._finish()

    def destroy(self, **options: Any) -> list[Change]:
        self._begin(False, options)
        return self._finish()

    def refresh(self) -> list[Change]:
        self._begin(False, None)
        for name, (kind, old) in self.state.items():
            self.state[name] = kind, Stored(old.inputs, HANDLERS[kind].read(self._call(kind, name), old))
        return self._reported("drifted")

    @property
    def outputs(self) -> dict[str, str]:
        published = self.state[f"{self.name}.handoff"][1].outputs
        return {"handoff": published["handoff"], "values": published["values"], "gitops": self.location}

    def live(self) -> Published:
        """The handoff, as a command finds it again."""
        name = f"{self.name}.handoff"
        call = replace(self._call("Publication", name), preview=False)
        return Published.of(self.outputs, call, self.state[name][1].outputs)

    def account(self, name: str = "controller") -> dict[str, Any] | None:
        return self.kube.get("serviceaccount", name, self.name)

    def wait_for_role(self, role: str = ROLE, name: str = "controller") -> str:
        """The service account's uid, once it carries the role."""

        def carrier() -> str | None:
            metadata = self.account(name)["metadata"]
            return metadata["uid"] if metadata["annotations"][ROLE_ANNOTATION] == role else None

        return wait_for(carrier, f"{name} to carry {role}")

    def application(self, name: str = "controller") -> dict[str, Any] | None:
        return self.kube.get("application", f"{self.name}-{name}", "argocd")

    def published(self) -> dict[str, Any]:
        return json.loads(
            self.kube.get("configmap", f"{self.name}-handoff", "argocd")["data"]["handoff_json"]
        )

    def new_resource(self, args: pulumi.runtime.MockResourceArgs) -> tuple[str, dict[str, Any]]:
        kind = args.typ.rpartition(":")[2]
        if kind not in HANDLERS or self._failure:
            return args.name, {}
        self._declared.append(args.name)
        news = {k: Secret(v["value"]) if isinstance(v, dict) else v for k, v in args.inputs.items()}
        old = self.state.get(args.name, (kind, None))[1]
        call = self._call(kind, args.name)
        if old is None or HANDLERS[kind].differs(call, old, news):
            try:
                outputs = HANDLERS[kind].apply(call, old, news)
            except PartialFailure as error:
                self._failure, outputs = error, {**error.outputs, "drifted": True}
            except BridgeError as error:
                self._failure = error
                return args.name, {}
            if not self._preview:
                self.state[args.name] = kind, Stored(news, outputs)
        return args.name, {}

    def call(self, args: pulumi.runtime.MockCallArgs) -> tuple[dict[str, Any], None]:
        return {}, None

    def _begin(self, preview: bool, options: dict[str, Any] | None) -> None:
        self._preview, self._declared, self._failure, self.events = preview, [], None, []
        self._options = {
            f"STACKS_{k.upper()}": str(v) for k, v in {"drain_timeout": 180, **(options or {})}.items()
        }

    def _finish(self) -> list[Change]:
        order = list(HANDLERS)
        for name in sorted(self.state, key=lambda each: order.index(self.state[each][0]))[::-1]:
            if name not in self._declared:
                kind, old = self.state[name]
                HANDLERS[kind].delete(self._call(kind, name), old)
                if not self._preview:
                    del self.state[name]
        return self._reported("planned")

    def _reported(self, kind: str) -> list[Change]:
        return [change for event in self.events if event.kind == kind for change in event.changes]

    def _call(self, kind: str, name: str) -> Call:
        call = Call(
            urn=f"urn:pulumi:{self.name}::{self.project}::gitops-bridge:index:{kind}::{name}",
            project_dir=Path.cwd(),
            environ={**self.kube.sandbox.environ(os.environ), **self._options},
            listener=self.events.append,
            preview=self._preview,
        )
        call.options = call.options.model_copy(update={"ignore_drift": self.ignore_drift})
        return call


def actions(changes: list[Change]) -> dict[str, str]:
    return {each.address: each.action for each in changes}


@pytest.fixture(scope="session")
def argocd(kube):
    serve_charts(kube)
    return kube


@pytest.fixture
def deployment(argocd, request):
    """A cluster named after the test, which is cleared away so that Argo CD stops working on it."""
    name = re.sub(r"[^a-z0-9]+", "-", request.node.name.lower().removeprefix("test_"))[:34].strip("-")
    made = Deployment(name, argocd)
    yield made
    selector = f"--selector=gitops-bridge/cluster={name}"
    argocd.kubectl("delete", "applicationset,application", "--namespace=argocd", selector, "--wait=false")
