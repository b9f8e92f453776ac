"""The allow-list, the queue for Jobs, reports, and what a Job refuses before it starts an engine."""

from contextlib import nullcontext
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.errors import BridgeError, Refused
from stacks.config import load
from stacks.operator.controller import jobs
from stacks.operator.controller.queue import Slots
from stacks.operator.job import project as job_project
from stacks.operator.job.state import refuse_fleeting
from stacks.operator.policy import Grant, Policy
from stacks.operator.protocol import REPORT_BYTES, Order, PodFiles, Report
from stacks.operator.resource import ClusterStack, PendingPlan, Run, Spec

MODULE = {"module": {"source": "acme/queue/aws"}}


@pytest.mark.parametrize(
    ("repository", "allowed"),
    [
        ("https://git.example.com/team/a.git", True),
        ("git@git.example.com:exact.git", True),
        ("git@git.example.com:exact.git2", False),
        ("https://git.example.com/teams/a.git", False),
        ("https://git.example.com/team/../other/a.git", False),
        ("https://git.example.com/team/%2E%2e/other/a.git", False),
    ],
)
def test_sources(repository, allowed):
    grant = Grant(
        service_accounts=["a"], sources=["https://git.example.com/team/*", "git@git.example.com:exact.git"]
    )
    refusals = list(grant.refusals(Spec(source={"repository": repository}, cluster="dev"), "image"))
    assert refusals == ([] if allowed else [f'the source "{repository}" is not allowed.'])


def test_a_change_goes_before_a_routine_run():
    woken = []
    slots = Slots(1, woken.append)
    assert slots.take("first", routine=True)
    assert not any(
        [slots.take("routine", routine=True), slots.take("a", routine=False), slots.take("b", routine=False)]
    )
    slots.leave("first")
    assert not slots.take("routine", routine=True)
    slots.leave("a")  # It was suspended while it waited.
    assert woken == ["a", "b"]
    assert slots.take("b", routine=False)


@settings(max_examples=30)
@given(st.text(min_size=1), st.integers(1, 3000), st.integers(0, 300))
def test_any_report_fits_a_termination_message(text, repeats, count):
    plan = PendingPlan(id="plan-0123456789ab", summary="many", changes=[text] * count)
    data = Report(result="pending", message=text * repeats, plan=plan).encoded()
    assert len(data) <= REPORT_BYTES
    assert Report.model_validate_json(data).plan.id == plan.id


def test_a_patch_adds_to_the_pod_and_a_claim_makes_a_mount_durable():
    container = {
        "name": "stacks",
        "env": [{"name": "A", "value": "b"}],
        "volumeMounts": [{"name": "state", "mountPath": "/state"}],
    }
    patch = {
        "metadata": {"annotations": {"karpenter.sh/do-not-disrupt": None}},
        "spec": {
            "containers": [container],
            "volumes": [{"name": "state", "persistentVolumeClaim": {"claimName": "c"}}],
        },
    }
    policy = Policy(
        image="i", namespaces={"n": Grant(service_accounts=["a"], sources=["*"], pod_template=patch)}
    )
    metadata = {"namespace": "n", "name": "a", "uid": "u", "resourceVersion": 1, "generation": 1}
    run = Run(job="j", action="reconcile", inputs="i", started_at=datetime.now(UTC))
    job = jobs.job_for(ClusterStack(metadata=metadata, spec=MODULE), run, policy)

    template = job["spec"]["template"]
    assert [each["name"] for each in template["spec"]["containers"][0]["env"]] == ["HOME", "A"]
    assert "karpenter.sh/do-not-disrupt" not in template["metadata"]["annotations"]
    assert jobs.order_of(job).durable_mounts == ["/state"]


@pytest.mark.parametrize(
    ("cluster", "refusal"),
    [
        ({}, None),
        ({"state": "file:///state/a"}, None),
        ({"state": "file:///state/../a"}, "the state in file:///state/../a would die"),
        ({"state": {"url": "s3://b", "pulumiUrl": "file://here"}}, "the state in file://here would die"),
        ({"sandbox": True}, "a sandbox"),
        (
            {"modules": {"m": {"source": "./local", "backend": {"local": {"path": "a"}}}}},
            "module m would die",
        ),
        ({"modules": {"m": {"source": "./local", "backend": {"inmem": {}}}}}, "module m would die"),
        ({"modules": {"m": {"source": "./local", "backend": {"local": {"path": "/state/m"}}}}}, None),
    ],
)
def test_state_must_outlive_the_pod(project, cluster, refusal):
    project.write("local/main.tf", "")
    project.configure({"dev": cluster}, state="s3://state")
    config = load(project.path)
    with pytest.raises(Refused, match=refusal) if refusal else nullcontext():
        refuse_fleeting(config, config.clusters["dev"], ["/state"])


@pytest.mark.parametrize(
    ("origin", "data", "message"),
    [
        ({"secret": "s"}, {}, "the Secret s is missing or empty"),
        ({"configMap": "c", "varsKeys": ["siz"]}, {"size": b"1"}, 'has no key "siz". Did you mean "size"'),
        ({"secret": "s"}, {"blob": b"\xff"}, '"blob" in the Secret s is not text'),
        ({"secret": "s", "module": "mian"}, {"a": b""}, 'no module named "mian". Did you mean "main"'),
    ],
)
def test_vars_from_says_what_is_wrong(tmp_path, origin, data, message):
    files = PodFiles(tmp_path)
    (files.vars_from(0) / "..data").mkdir(parents=True)  # As the kubelet lays a volume out.
    for key, value in data.items():
        (files.vars_from(0) / key).write_bytes(value)
    spec = {**MODULE, "varsFrom": [origin]}
    order = Order(namespace="n", name="a", uid="u", spec=spec, state="s3://state", grace_seconds=1)
    with pytest.raises(BridgeError, match=message):
        job_project.prepare(order, "reconcile", files)
