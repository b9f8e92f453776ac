"""Health checks and notifications, against servers on loopback."""

import json

import pytest

from bridge.errors import BridgeError
from bridge.values import Secret
from stacks.config import ConfigError, load
from stacks.config.rollout import HealthCheck
from stacks.fleet.gates import complaints
from stacks.fleet.notifications import notify
from stacks.fleet.results import Outcome
from stacks.fleet.session import Session
from tests.stacks.fleet.harness import change, planned


@pytest.mark.parametrize(
    ("expected", "answer", "passes"),
    [(None, 200, True), (None, 302, True), (None, 503, False), (401, 401, True), (204, 200, False)],
)
def test_an_http_check_wants_its_status(site, expected, answer, passes):
    site.statuses["/"] = answer
    found = complaints(HealthCheck(http=site.url, status=expected), site.url)
    assert found == ([] if passes else [f"{site.url}: it answered {answer}"])


def test_a_tcp_check_wants_a_listener(site, closed_port):
    check = HealthCheck(tcp=closed_port)
    assert complaints(check, site.url.removeprefix("http://")) == []
    assert complaints(check, closed_port) == [f"{closed_port}: connection refused"]


def test_a_sensitive_target_is_not_named(closed_port):
    url = f"http://{closed_port}/?token=hunter2"
    assert complaints(HealthCheck(http=url), Secret(url)) == ["(sensitive): connection refused"]


@pytest.mark.parametrize("output", [None, 8080, "no-port", "127.0.0.1:99999"])
def test_an_output_that_is_no_address_fails_at_once(closed_port, output):
    with pytest.raises(BridgeError, match="needs HOST:PORT"):
        complaints(HealthCheck(tcp=closed_port), output)


class Warnings(list):
    def event(self, cluster, event):
        self.append(event.text)


def notified(project, outcome, **targets):
    project.configure({"dev": {"environment": "test", "notifications": targets}})
    config, warnings = load(project.path), Warnings()
    notify(Session(config, warnings), config.clusters["dev"], outcome)
    return warnings


EDIT = change("update", {"value": "old-value"}, {"value": "new-value"}, address='a.b["<!channel>"]')


@pytest.mark.parametrize(
    ("outcome", "events"),
    [
        (planned(), []),
        (Outcome("skipped"), []),
        (planned(EDIT, status="pending"), ["pending"]),
        (planned(EDIT, applied=True), ["applied"]),
        (planned(EDIT, applied=True, drift=[EDIT]), ["drifted", "applied"]),
        (planned(EDIT, status="failed", applied=True, message="new-value"), ["applied", "failed"]),
        (Outcome("drifted", drift=[EDIT]), ["drifted"]),
    ],
)
def test_each_occasion_is_posted_without_any_value(project, site, outcome, events):
    failures = {"webhook": f"{site.url}/failures", "events": ["failed"]}
    assert notified(project, outcome, all={"webhook": f"{site.url}/all"}, failures=failures) == []
    assert [each["event"] for each in site.posts("/all")] == events
    assert len(site.posts("/failures")) == events.count("failed")
    assert "-value" not in json.dumps(site.posts("/all"))


def test_slack_gets_plain_text_at_a_secret_url(project, site, monkeypatch):
    monkeypatch.setenv("HOOK", f"{site.url}/secret")
    outcome = planned(EDIT, status="pending")
    notified(project, outcome, team={"slack": "${{ secretEnv.HOOK }}"})
    summary = f"test/dev: {outcome.plan_id} is waiting for approval: 1 to update"
    text = f'{summary}\nupdate queue.a.b["&lt;!channel&gt;"]'
    assert site.posts("/secret") == [{"text": text, "mrkdwn": False}]


def test_a_failed_post_is_a_warning_that_keeps_the_url_to_itself(project, site, closed_port, monkeypatch):
    site.statuses["/secret"] = 500
    monkeypatch.setenv("NO_URL", "secret")
    warnings = notified(
        project,
        Outcome("failed"),
        a={"webhook": f"{site.url}/secret"},
        b={"slack": f"http://{closed_port}/secret"},
        c={"slack": "${{ secretEnv.NEVER_SET }}"},
        d={"slack": "${{ secretEnv.NO_URL }}"},
    )
    assert warnings == [
        "could not notify a: it answered 500.",
        "could not notify b: connection refused.",
        "could not notify c: the environment variable NEVER_SET is not set.",
        "could not notify d: the request failed.",
    ]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"healthChecks": {"a": {}}}, "give either http or tcp"),
        ({"healthChecks": {"a": {"http": "example.com"}}}, "is not an http:// or https:// URL"),
        ({"healthChecks": {"a": {"tcp": "${{ modules.db.host }}"}}}, 'no enabled module named "db"'),
        (
            {"notifications": {"a": {"slack": "${{ custom.url }}"}}, "handoff": {"url": "x"}},
            "only to env and secretEnv",
        ),
    ],
)
def test_mistakes_are_found_before_a_run(project, settings, message):
    project.configure({"dev": settings})
    with pytest.raises(ConfigError, match=message):
        load(project.path)
