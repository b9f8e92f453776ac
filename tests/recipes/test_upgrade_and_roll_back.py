"""docs/recipes/upgrade-a-fleet.md and roll-back.md."""

import pytest
import yaml

from components.catalog.registry import builtin
from tests.recipes.runner import Recipe
from tests.stacks.fleet.harness import VALUE, module
from tests.support.charts import chart_repository
from tests.support.programs import commit
from tests.support.sandbox import Emulator

pytestmark = pytest.mark.slow

OLD, NEW = builtin()["metricsServer"].version, "3.14.0"
GITOPS = {"repo": "https://git.invalid/platform.git"}
AUTHOR = {f"GIT_{who}_{what}": "author" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}


@pytest.fixture
def addons(tmp_path):
    releases = ({"name": "metrics-server", "version": each} for each in (OLD, NEW))
    with chart_repository(tmp_path / "charts", *releases) as url:
        yield {"metricsServer": {"repo": url}}


def published(project, cluster):
    values = yaml.safe_load((project.path / f"gitops/values/{cluster}.yaml").read_text())
    return values["apps"]["metrics-server"]["version"]


def test_an_addon_reaches_prod_only_once_it_is_promoted(project, addons):
    project.configure(
        {"staging": {}, "prod": {}}, defaults={"approvePlan": "auto", "addons": addons, "gitops": GITOPS}
    )
    project.run("up")
    recipe = Recipe("upgrade-a-fleet", project)

    assert ["metricsServer", OLD, OLD, NEW] in map(
        str.split, recipe.through("--outdated").stdout.splitlines()
    )
    recipe.through("stacks up staging")
    assert "skipped: nothing has changed" in project.run("up", "prod", "-v").stderr
    assert (published(project, "staging"), published(project, "prod")) == (NEW, OLD)

    recipe.through("--like staging")
    assert published(project, "prod") == NEW
    lock = yaml.safe_load((project.path / "stacks.lock").read_text())
    assert lock["charts"] == {"metricsServer": NEW} and "overrides" not in lock


@pytest.mark.long
def test_the_whole_upgrade_on_eks_with_argo_cd(project):
    eks = {"version": "1.34", "managedAddons": {"coredns": {"version": "v1.34.0-eksbuild.1"}}}
    aws = {"region": "us-west-2", "network": {"cidr": "10.0.0.0/16", "natGateways": "single"}, "eks": eks}
    shared = {"sandbox": True, "approvePlan": "auto", "aws": aws, "addons": {"metricsServer": True}}
    project.configure({"staging": {"apps": {"old": {"path": "old"}}}, "prod": {}}, defaults=shared)
    project.write("old/Chart.yaml", "{apiVersion: v2, name: old, version: 1.0.0, kubeVersion: <1.35.0-0}")
    project.run("up", "--wait")
    recipe = Recipe("upgrade-a-fleet", project)

    def versions(cluster, *flags):
        ran = project.run("versions", cluster, "--json", *flags)
        assert "did not answer" not in ran.stderr
        return {name: tuple(each.values()) for name, each in ran.cluster().items()}

    recipe.through("--like staging")
    project.run("up", "prod", "--wait")
    live, offline = versions("prod"), versions("prod", "--offline")
    assert live["metricsServer"] == (NEW, NEW, NEW)
    assert live["kubernetes"] == ("1.34", "1.34", "1.36")
    assert live["vpc-cni"] == (None, "v1.34.0-eksbuild.1", "v1.34.0-eksbuild.1")
    assert live["nodeGroups.default"] == (None, "1.34.0-20260101", None)
    assert len(set(live["gitops.argocd"])) == len(set(live["hashicorp/aws"])) == 1
    assert offline == {name: (*each[:2], None) for name, each in live.items()}

    assert "Go to 1.35 first" in project.run("upgrade", "staging", "--kubernetes=1.36", status=1).stderr
    warned = recipe.through("--kubernetes 1.35").stderr
    assert 'apps.old does not support Kubernetes 1.35: its chart needs "<1.35.0-0"' in warned
    assert "coredns v1.34.0-eksbuild.1 does not support Kubernetes 1.35" in warned
    assert "not checked against Kubernetes 1.35: gitops.argocd, metricsServer" in warned
    assert "staging still runs 1.34" in project.run("upgrade", "prod", "--like", "staging").stdout
    project.run("upgrade", "staging", "--addon", "coredns")
    recipe.finish()
    assert versions("prod")["kubernetes"][:2] == ("1.35", "1.35")
    assert versions("prod")["coredns"] == ("v1.35.0-eksbuild.1",) * 3

    Emulator(project.sandbox).client("eks").update_cluster_version(name="prod", version="1.36")
    assert versions("prod")["kubernetes"][:2] == ("1.35", "1.36")
    assert "cannot go back from 1.36 to 1.35" in project.run("up", "prod", "--refresh", status=1).stderr
    refused, *_, first = project.run("history", "prod", "--json").cluster()
    assert refused["result"] == "failed" and first["caller"].startswith("arn:aws:")


def test_a_revert_takes_back_a_setting_and_a_chart(project, addons):
    def configure(value):
        project.configure({"prod": {"addons": addons, "gitops": GITOPS, "modules": {"db": module(value)}}})

    project.environ |= AUTHOR
    project.write("value/main.tf", VALUE)
    configure("good")
    project.run("up")
    commit(project.path)
    configure("bad")
    project.run("upgrade", "--addon", "metricsServer")
    project.run("up")
    bad = commit(project.path)
    assert published(project, "prod") == NEW

    recipe = Recipe("roll-back", project)
    assert "(dirty)" in recipe.through("stacks history").stdout
    assert 'input: "bad" -> "good"' in recipe.through("git revert").stdout
    recipe.finish()
    assert published(project, "prod") == OLD
    last = project.run("history", "--json").cluster()[0]
    assert (last["result"], last["dirty"], last["modules"]) == ("changed", False, ["db", "handoff"])
    assert last["commit"] not in (None, bad)
