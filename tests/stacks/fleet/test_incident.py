"""`history`, `up --target` and `stacks tofu`, on the real engines."""

import json
import signal
import subprocess
from functools import partial

import psutil
import pytest

from bridge.errors import BridgeError
from bridge.gate.by_hand import Command
from tests.stacks.fleet.harness import VALUE, module
from tests.support.programs import commit
from tests.support.sandbox import Emulator, wait_for

THIS = "module.this.terraform_data.this"
slow, long = pytest.mark.slow, pytest.mark.long


def runs(project, cluster="dev"):
    """The oldest first."""
    return project.run("history", cluster, "--json").cluster()[::-1]


def stored(project):
    return json.loads((project.path / ".stacks/state/.pulumi/stacks/test/dev.json").read_text())


def outputs(project):
    return stored(project)["checkpoint"]["latest"]["resources"][0].get("outputs")


@slow
def test_a_bad_night(project):
    def configure(base, other, **more):
        modules = {"base": module(base), "top": module("${{ modules.base.value }}"), **other}
        handoff = {name: f"${{{{ modules.{name}.value }}}}" for name in modules}
        project.configure({"dev": {"modules": modules, "handoff": handoff, **more}})

    tofu = partial(project.run, "tofu", "dev", "top")
    project.write("value/main.tf", VALUE)
    configure("old", {"other": module("old")})
    head = commit(project.path)
    project.run("up")
    before, values = outputs(project), (project.path / "gitops/values/dev.yaml").read_text()

    # Two modules that are not needed have changed too, and one of those is broken.
    configure("new", {"other": module("new"), "broken": module(1, "./missing")}, approvePlan=None)
    held = project.run("up", "--target", "top", "--json", status=2)
    assert {name for name, *_ in held.changes()} == {"base", "top"}
    done = project.run("up", "--target", "top", "--approve", held.cluster()["planId"])
    assert "no handoff is published" in done.stderr
    assert outputs(project) == before and (project.path / "gitops/values/dev.yaml").read_text() == values

    moved = tofu("--json", "--", "state", "mv", THIS, f"{THIS}_one").json
    assert moved["changes"] == [{"module": "top", "address": "terraform_data.this_one", "action": "move"}]
    assert "run `stacks up dev` next" in tofu("--", "state", "mv", f"{THIS}_one", THIS).stderr
    assert {each.relative_to(project.path).parts[0] for each in project.path.rglob("*.backup")} == {".stacks"}
    assert "the state of top has changed since the last `up`" in project.run("status", status=1).stderr
    configure("new", {"other": module("new")})
    whole = project.run("up", "--json")
    assert {name for name, *_ in whole.changes()} == {"other", "handoff"} and "warning" not in whole.stderr
    assert project.handoff()["custom"] == {"base": "new", "top": "new", "other": "new"}

    first, targeted, *rest = runs(project)
    assert (first["commit"], first["dirty"], first["changes"]["create"]) == (head, False, 4)
    assert (targeted["command"], targeted["planId"]) == ("up --target top", held.cluster()["planId"])
    assert targeted["dirty"] and targeted["modules"] == ["base", "top"]
    assert [each["command"] for each in rest] == ["tofu top state mv", "tofu top state mv", "up"]


@slow
@long
def test_a_target_can_be_the_first_thing_applied_and_deletes_nothing_else(project):
    project.write("value/main.tf", VALUE)
    modules = {"base": module(1), "top": module("${{ modules.base.id }}"), "other": module(2)}
    project.configure({"dev": {"modules": modules}, "bare": {}})
    assert 'Did you mean "top"?' in project.run("up", "--target", "topp", status=1).stderr
    planned = project.run("preview", "--target", "modules.top", "--json")
    assert planned.changes() == project.run("up", "--target", "top", "--json").changes()
    assert [name for name, *_ in planned.changes()] == ["base", "top"]
    assert "has no handoff yet" in project.run("outputs", "dev", status=1).stderr
    assert {name for name, *_ in project.run("up", "dev", "--json").changes()} == {"other", "handoff"}

    project.configure({"dev": {"modules": {"base": module(3)}}})
    assert project.run("up", "--target", "base", "--json").changes() == [
        ("base", "terraform_data.this", "update")
    ]
    assert {(name, it) for name, _, it in project.run("up", "--json").changes()} == {
        ("top", "delete"),
        ("other", "delete"),
    }


@slow
@long
def test_failed_killed_and_destroying_runs_are_in_every_checkouts_history(project, tmp_path):
    gate = tmp_path / "waiting"
    project.write("value/main.tf", VALUE)

    def configure(value, hook):
        settings = {**module(value), "hooks": {"preApply": {"run": hook}}}
        project.configure({"dev": {"modules": {"it": settings}}}, state=f"file://{tmp_path}/state")

    configure(1, "false")
    project.run("reconcile", status=1, environ={"GITHUB_ACTOR": "octocat"})
    configure(2, f"sh -c 'touch {gate}; while test -e {gate}; do sleep 0.1; done'")
    run = project.start("up")
    wait_for(gate.exists)
    engines = psutil.Process(run.pid).children(recursive=True)
    run.kill()
    gate.unlink()
    run.communicate()
    psutil.wait_procs(engines, timeout=60)
    configure(3, "true")
    project.run("up")
    project.run("up", "--refresh")
    project.run("destroy", "--yes")

    other = type(project)(tmp_path / "other")
    other.configure({}, state=f"file://{tmp_path}/state")
    failed, *_ = found = runs(other)
    assert [(each["command"], each["result"]) for each in found] == [
        ("reconcile", "failed"),
        ("up", "unfinished"),
        ("up", "changed"),
        ("destroy", "changed"),
    ]
    assert failed["onBehalfOf"] == "octocat" and "preApply" in failed["error"]
    assert "still running, or killed" in other.run("history", "dev").stdout
    assert len(other.run("history", "dev", "--json", "--limit=1").cluster()) == 1
    assert 'no cluster named "never"' in other.run("history", "never", status=1).stderr
    max((tmp_path / "state").rglob(".history/dev/*.json")).write_text("{")
    assert "is damaged" in other.run("history", "dev").stderr


@slow
@long
def test_tofu_has_the_secrets_holds_the_lock_and_heeds_protect(project, tmp_path):
    settings = {"dev": {"modules": {"it": {**module("${{ secretEnv.WORD }}"), "protect": True}}}}
    other = type(project)(tmp_path / "other", {"WORD": "other-secret"})
    for checkout in (project, other):
        checkout.write("value/main.tf", VALUE)
        checkout.configure(
            settings, state={"url": f"file://{tmp_path}/state", "encryption": {"passphraseEnv": "KEY"}}
        )
        checkout.environ["KEY"] = "sixteen characters or more"
    project.run("up", environ={"WORD": "hunter2-secret"})
    (other.path / "stacks.lock").write_text((project.path / "stacks.lock").read_text())
    tofu = partial(project.run, "tofu", "dev", "it")

    assert "No changes" in tofu("--", "plan", "-detailed-exitcode").stdout
    for words in (["validate"], ["show"], ["output"], ["graph"], ["providers"], ["state", "show", THIS]):
        assert tofu("--", *words).stdout
    assert "is protected" in tofu("--", "state", "rm", THIS, status=1).stderr
    assert (
        "is protected" in tofu("--", "state", "mv", f"-state-out={tmp_path}/out", THIS, THIS, status=1).stderr
    )
    assert (
        'no applied module "its". Did you mean "it"'
        in project.run("tofu", "dev", "its", "--", "plan", status=1).stderr
    )

    asking = project.start("tofu", "dev", "it", "--unprotect", "--", "destroy", stdin=subprocess.PIPE)
    while "Only 'yes'" not in asking.stdout.readline():
        assert asking.poll() is None
    assert "locked by another run" in other.run("up", status=1).stderr
    assert "locked by another run" in other.run("tofu", "dev", "it", "--", "state", "list", status=1).stderr
    (program,) = (each for each in psutil.Process(asking.pid).children() if each.name() == "tofu")
    program.send_signal(signal.SIGINT)
    project.finish(asking, status=1)

    tofu("--unprotect", "--", "state", "rm", THIS)
    assert "will be created" in tofu("--", "plan", "-detailed-exitcode", "-no-color", status=2).stdout
    again = other.run("up", "--json")
    assert again.changes(module="it") == [("terraform_data.this", "create")] and "warning" not in again.stderr
    files = [each for folder in (project.path, tmp_path / "state") for each in folder.rglob("*")]
    assert not [each for each in files if each.is_file() and b"hunter2-secret" in each.read_bytes()]


@slow
@long
def test_tofu_in_a_root_has_our_variables_over_its_own_and_an_older_state_is_still_refused(project, tmp_path):
    project.write("root/main.tf", VALUE)
    project.write("root/z.auto.tfvars", 'value = "its own"')
    project.configure(
        {"dev": {"modules": {"it": {**module("ours", "./root"), "root": True, "allowEmptyState": True}}}}
    )
    project.run("up")
    tofu, files = partial(project.run, "tofu", "dev", "it", "--"), set(project.path.glob("root/*.tf*"))
    assert "No changes" in tofu("plan").stdout
    tofu("apply", "-auto-approve", "-replace=terraform_data.this")
    assert project.run("up", "--json").changes(module="it") == []
    assert not {each for each in project.path.glob("root/*.tf*") if "backup" not in each.name} - files

    foreign = {**json.loads(tofu("state", "pull").stdout), "lineage": "another"}
    (tmp_path / "foreign").write_text(json.dumps(foreign))
    assert "will refuse" in tofu("state", "push", "-force", tmp_path / "foreign").stderr
    assert "another state" in project.run("up", status=1).stderr


@slow
@long
def test_an_import_into_a_built_in_module_or_the_teams_own_raises_no_alarm(project):
    network = {"region": "us-west-2", "network": {"cidr": "10.0.0.0/16", "natGateways": "none"}}
    project.write("own/main.tf", 'resource "aws_sqs_queue" "first" { name = "first" }')
    project.configure({"dev": {"sandbox": True, "aws": network, "modules": {"own": {"source": "./own"}}}})
    project.run("up", "--target", "own")
    project.run("up")
    tofu, vpc = partial(project.run, "tofu", "dev"), project.handoff()["aws"]["vpcId"]

    assert "module.this.aws_vpc.this" in tofu("network", "--", "state", "list").stdout
    tofu("network", "--", "state", "rm", "module.this.aws_vpc.this")
    imported = tofu("network", "--json", "--", "import", "module.this.aws_vpc.this", vpc).json
    assert imported["changes"] == [{"module": "network", "address": "aws_vpc.this", "action": "import"}]

    queue = Emulator(project.sandbox).client("sqs").create_queue(QueueName="second")["QueueUrl"]
    project.write("own/second.tf", 'resource "aws_sqs_queue" "second" { name = "second" }')
    tofu("own", "--", "import", "module.this.aws_sqs_queue.second", queue)
    after = project.run("up", "--json")
    assert {action for *_, action in after.changes()} <= {"update"} and "warning" not in after.stderr
    project.run("drift")
    assert {each["caller"] for each in runs(project)} == {
        Emulator(project.sandbox).client("sts").get_caller_identity()["Arn"]
    }

    project.configure({"dev": {"sandbox": True, "aws": {**network, "accountId": "222222222222"}}})
    assert "but this run reaches" in tofu("own", "--", "refresh", status=1).stderr


@pytest.mark.parametrize(
    ("words", "name", "may_write"),
    [
        (["state", "-no-color", "remove", "a.b"], "state rm", True),
        (["import", "-var=password=x", "a.b", "id"], "import", True),
        (["state", "list"], "state list", False),
    ],
)
def test_a_command_is_known_by_its_subcommand_alone(words, name, may_write):
    assert (Command.of(words).name, Command.of(words).may_write) == (name, may_write)


@pytest.mark.parametrize("words", [[], ["-chdir=/", "apply"], ["init", "-migrate-state"]])
def test_a_command_that_would_leave_the_modules_state_is_refused(words):
    with pytest.raises(BridgeError):
        Command.of(words)


@slow
@long
def test_an_addons_module_is_a_target_and_tofu_signs_in_to_the_cluster(project):
    aws = {"region": "us-west-2", "network": {"cidr": "10.0.0.0/16", "natGateways": "single"}, "eks": {}}

    def configure(**tags):
        addons = {"karpenter": {"tags": tags}, "awsEbsCsiDriver": {"tags": tags}}
        project.configure({"dev": {"sandbox": True, "aws": aws, "addons": addons}})

    def changed(*flags):
        return {name for name, *_ in project.run("up", "--json", *flags).changes()}

    configure()
    assert changed("--target", "karpenter") == {"network", "cluster", "karpenter"}
    assert changed().isdisjoint({"network", "cluster", "karpenter"})
    configure(team="platform")
    assert changed("--target", "addons.karpenter") == {"karpenter"}
    assert changed() == {"awsEbsCsiDriver"}
    assert "No changes" in project.run("tofu", "dev", "bootstrap", "--", "plan").stdout
