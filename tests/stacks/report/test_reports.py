"""A plan as text, as a comment, as a page and as a graph."""

import json
import re
from dataclasses import replace
from html.parser import HTMLParser

import click
import pytest
from hypothesis import given, strategies
from markdown_it import MarkdownIt

from bridge.changes import Attribute, Change
from bridge.values import UNKNOWN, Secret
from stacks.config import load
from stacks.fleet.results import FleetResult, Outcome
from stacks.report import markdown, text
from stacks.report.mermaid import flowchart
from stacks.report.page import page
from stacks.report.wiring import End, wiring
from tests.stacks.fleet.harness import change, module, planned

AWKWARD = '```\n````\n# Title\n/close\n@team <b>bold</b> [a](b) | *x* \x1b[2J "]</pre>&amp;'
RESIZE = change("update", {"size": 1, "key": Secret("old-secret")}, {"size": 2, "key": Secret("new-secret")})
RENAME = Change(
    module="db",
    address="aws_db_instance.this",
    action="replace",
    cause="name",
    attributes=(
        Attribute(path="id", before="db-1", unknown=True),
        Attribute(path="name", before="a", after="b", forces_replacement=True),
    ),
)
HANDOFF = [
    change(
        "update",
        {"custom": {"db": "db-1", "old": 1}},
        {"custom": {"db": UNKNOWN}},
        module="handoff",
        address="handoff",
    ),
    change(
        "update",
        {"values": {"db": "db-1"}},
        {"values": {"db": UNKNOWN}},
        module="handoff",
        address="app.shop",
    ),
    change("delete", module="legacy-release", address="app.legacy"),
]


def shown(**outcomes):
    return click.unstyle("\n".join(text.plans(outcomes)))


def test_a_change_is_followed_from_the_cloud_to_the_apps():
    outcome = planned(RESIZE, RENAME, *HANDOFF, deferred={"dns": "it needs the zone"})
    assert shown(dev=outcome).splitlines() == [
        f"dev  {outcome.plan_id}",
        "  dns",
        "    deferred: it needs the zone",
        "  db",
        "    -/+ aws_db_instance.this  (REPLACE, forced by name)",
        '        id: "db-1" -> (known after apply)',
        '        name: "a" -> "b"  (forces replacement)',
        "  queue",
        "    ~ aws_sqs_queue.this",
        "        size: 1 -> 2",
        "        key: (sensitive)",
        "  handoff",
        '    ~ custom.db: "db-1" -> (known after apply)',
        "    - custom.old: 1  (DROPPED)",
        "  apps",
        "    ~ shop  (will resync)",
        '        values.db: "db-1" -> (known after apply)',
        "    - legacy  (DELETE, with its workloads)",
    ]


def test_a_whole_map_that_becomes_unknown_shows_what_it_was_but_for_its_secrets():
    outcome = planned(change("update", {"db": {"host": "a", "key": Secret("hunter2")}}, {"db": UNKNOWN}))
    assert 'db: {"host": "a", "key": "(sensitive)"} -> (known after apply)' in shown(dev=outcome)


def test_clusters_with_the_same_change_are_grouped():
    lines = shown(a=planned(RESIZE), b=planned(RESIZE, RENAME), c=planned(RESIZE)).splitlines()
    headings = [each.split("  ")[0] for each in lines if each[:1].isalpha()]
    assert headings == ["a, b, c", "b"]
    assert lines.count("  queue") == 1


def policy(*actions):
    statement = {"Sid": "Logs", "Effect": "Allow", "Action": actions, "Resource": "arn:aws:s3:::" + "x" * 300}
    return {"policy": json.dumps({"Statement": [statement]})}


WIDEN = change("update", policy("s3:GetObject"), policy("s3:*"), address="aws_iam_policy.this")


@pytest.mark.parametrize(
    ("before", "after", "lines"),
    [
        ("x" * 300 + "a", "x" * 300 + "b", [f'it: "{"x" * 300}a" -> "{"x" * 300}b"']),
        ('{"a": {"b": 1}, "c": 2}', '{"a": {"b": 2}}', ["it:", "    ~ a.b: 1 -> 2", "    - c: 2"]),
        ("a: 1\nb: [x]\n", "b: [w, x]\na: 1\n", ["it:", '    + b[0]: "w"']),
        ('{"a": "{\\"b\\": 1}"}', '{"a": "{\\"b\\": 2}"}', ["it:", "    ~ a:", "        ~ b: 1 -> 2"]),
        (None, '{"a": {"b": 1}}', ["it:", '    + a: {"b": 1}']),
        (None, "set -e\nrm a\n", ["it:", "    + set -e", "    + rm a"]),
        ("set -e\nrm a", "set -e\nrm b", ["it:", "      set -e", "    - rm a", "    + rm b"]),
    ],
)
def test_an_attribute_is_shown_whole_or_as_a_diff(before, after, lines):
    printed = shown(dev=planned(change("update", {"it": before}, {"it": after})))
    assert [each.removeprefix(" " * 8) for each in printed.splitlines()[3:]] == lines


def test_a_widening_is_marked_in_every_format(config):
    result = FleetResult({"dev": planned(WIDEN)})
    lines = [
        "aws_iam_policy.this  (WIDENS)",
        "~ Allow Logs  (WIDENS)",
        "- action s3:GetObject",
        "+ action s3:*",
    ]
    for form in (shown(**result.clusters), markdown.comment("p", result), Page(page(config, result)).text):
        assert [each for each in lines if each not in form] == []
    (diff,) = result.as_json()["clusters"]["dev"]["diffs"]
    assert diff["widens"]
    assert diff["attributes"][0]["statements"][0]["added"] == {"actions": ["s3:*"]}
    assert diff["attributes"][0]["diff"][0]["after"] == "s3:*"


def test_a_plan_that_is_not_applied_would_change():
    assert "dev: would change, 1 to update, 1 widening access" in click.unstyle(
        text.summary("dev", planned(WIDEN))
    )
    assert click.unstyle(text.summary("dev", planned(WIDEN, applied=True))) == "dev: changed, 1 updated"


def test_drift_says_what_is_there_and_what_should_be():
    drift = [RESIZE, change("create", address="a.gone"), RENAME.model_copy(update={"never_converges": True})]
    outcome = Outcome("drifted", drift=drift)
    for expected in (
        "size: is 1, should be 2",
        "a.gone  (missing)",
        "aws_db_instance.this  (never converges)",
    ):
        assert expected in shown(dev=outcome)
    assert click.unstyle(text.summary("dev", outcome)) == "dev: drifted, 2 to repair, 1 never converging"


def with_text(given_text):
    changes = [change("create", None, {given_text: given_text}, address=f'a.b["{given_text}"]')]
    return FleetResult(
        {
            "dev": planned(*changes, deferred={"dns": f"x{given_text}"}, warnings=[given_text]),
            "prod": Outcome("failed", message=f"x{given_text}"),
        }
    )


def structure(body):
    """All of a comment but what is inside its code fences."""
    tokens = MarkdownIt("commonmark").enable("table").parse(body)
    return [each.type if each.type == "fence" else re.sub(r"plan-\w+", "", each.content) for each in tokens]


@given(strategies.lists(strategies.sampled_from([*AWKWARD.split(" "), "`", "~~~", "\r", "\n"])).map("".join))
def test_users_text_stays_text_in_a_comment(given_text):
    body = markdown.comment("p", with_text(given_text))
    assert structure(body) == structure(markdown.comment("p", with_text("plain")))
    assert not re.search(r"^/|\x1b", body, re.MULTILINE)


def test_users_text_cannot_redraw_a_terminal():
    assert "\x1b[2J" not in "".join(text.plans(with_text(AWKWARD).clusters))


def fleet(clusters, resources, action="create"):
    def plan(name):
        changes = (
            change(action, None, {"note": "é" * 150}, address=f"a.{name}_{at}") for at in range(resources)
        )
        return planned(*changes, RENAME, WIDEN, cluster_id=name)

    return FleetResult({f"c{at}": plan(f"c{at}") for at in range(clusters)})


@pytest.mark.parametrize(
    ("size", "note"),
    [
        ((2, 5), "é"),
        ((5, 100), r"Left out: the details of \d+ changes\."),
        ((10, 600), r"Left out: \d+ changes that lose and widen nothing; the details of \d+ changes\."),
        ((2, 3000, "delete"), r"Left out: \d+ LOSSES AND WIDENINGS; "),
    ],
)
def test_a_comment_fits_and_gives_up_the_least_important_first(size, note):
    result = fleet(*size)
    body = markdown.comment("p", result)
    assert len(body.encode()) <= markdown.LIMIT
    assert re.search(note, body)
    assert ("+ action s3:*" in body) == ("LOSSES" not in note)
    assert "aws_db_instance.this  (REPLACE, forced by name)" in body
    assert all(each.plan_id in body for each in result.clusters.values())
    assert len(re.findall("^```", body, re.MULTILINE)) % 2 == 0


def test_even_the_table_is_cut_when_it_must_be():
    body = markdown.comment("p", fleet(1500, 0))
    assert len(body.encode()) <= markdown.LIMIT
    assert "1500 clusters: 1500 to change." in body


def test_each_selection_has_a_comment_of_its_own():
    markers = {
        markdown.comment(*each).partition("\n")[0] for each in [("p", fleet(1, 1)), ("p", fleet(2, 2))]
    }
    assert len(markers) == 1
    assert markdown.comment("p", fleet(1, 1), ["tier=edge"]).partition("\n")[0] not in markers


@pytest.fixture
def config(project):
    shop = {
        "repo": "https://charts.example.com",
        "chart": "shop",
        "version": "1.0.0",
        "values": {"db": "${{ custom.db }}", "direct": "${{ modules.db.value }}"},
        "handoff": ["aws.region"],
    }
    dev = {
        "sandbox": True,
        "aws": {"region": "us-west-2", "network": {"cidr": "10.0.0.0/16"}, "eks": {"version": "1.34"}},
        "addons": {"karpenter": True},
        "modules": {"db": module("${{ aws.vpcId }}")},
        "handoff": {"db": "${{ modules.db.id }}"},
        "apps": {"shop": shop},
    }
    edge = {"sandbox": True, "modules": {"peer": module("${{ clusters.dev.custom.db }}")}}
    project.write("value/main.tf", "")
    project.configure({"dev": dev, "edge": edge})
    return load(project.path)


def test_each_value_is_traced_from_its_module_to_its_apps(config):
    found = wiring(config, config.clusters["dev"])
    wires = {each.key: (each.sources, each.readers) for each in found.wires}
    assert wires["custom.db"] == ([End("module", "db", "id")], [End("app", "shop", "db")])
    assert wires[None] == ([End("module", "db", "value")], [End("app", "shop", "direct")])
    assert wires["aws.region"] == ([], [End("app", "shop", "ConfigMap shop-handoff")])
    assert wires["addons.karpenter.queueName"] == (
        [End("module", "karpenter")],
        [End("app", "karpenter", "settings.interruptionQueue")],
    )
    assert "role-arn" in wires["addons.karpenter.roleArn"][1][0].part
    assert found.modules["db"] == [End("module", "network")]


def test_the_graph_joins_clusters(config, project):
    chart = project.run("graph").stdout
    names = dict(re.findall(r'^    (n\d+)\W+"(.*)"', chart, re.MULTILINE))
    edges = {
        (names[a], label, names[b]) for a, label, b in re.findall(r'(n\d+) -->(?:\|"(.*)"\|)? (n\d+)', chart)
    }
    assert {("db", "id", "custom.db"), ("custom.db", "", "shop"), ("custom.db", "", "peer")} <= edges


def test_users_text_stays_text_in_the_graph(config):
    found = replace(wiring(config, config.clusters["edge"]), apps=['a"] --> b["<i>`_x_`'])
    assert '[["a#34;#93; --#62; b#91;#34;#60;i#62;#96;#95;x#95;#96;"]]' in flowchart(config, {"edge": found})


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(markup)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("href", "src")]

    def handle_data(self, data):
        self.text += f"{data} "


def test_the_page_stands_alone_and_keeps_text_and_secrets_as_they_are(config):
    handoff = {"aws": {"region": AWKWARD}, "custom": {"db": "db://(known after apply)"}}
    dev = planned(RESIZE, RENAME, *HANDOFF, outputs={"handoff": json.dumps(handoff)})
    markup = page(config, FleetResult({"dev": dev, "edge": Outcome("failed", message=AWKWARD)}))
    read = Page(markup)
    assert not read.tags & {"b", "script", "link", "img"}
    assert read.links == ["#paths-dev"]
    assert AWKWARD in read.text
    assert dev.plan_id in read.text
    assert "db id custom.db (known after apply) changes shop db" in read.text
    assert "new-secret" not in markup
