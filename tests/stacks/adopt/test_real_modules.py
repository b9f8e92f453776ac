"""The whole move, from the real upstream modules and charts. CONTRIBUTING.md says how to get those."""

import json
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
import yaml

from stacks.config.editing import Draft
from tests.stacks.adopt import upstream
from tests.support.sandbox import wait_for

pytestmark = [
    pytest.mark.slow,
    pytest.mark.long,
    pytest.mark.skipif(
        not {"PUBLIC_MODULES", "ADDON_CHARTS"} <= os.environ.keys(),
        reason="PUBLIC_MODULES and ADDON_CHARTS must name the upstream modules and charts",
    ),
]

PROJECT = """\
version: 1
project: test
toolchain: {providers: conda-forge}
clusters:
  prod:  # A rehearsal.
    sandbox: true
"""
KINDS = (
    "namespaces,deployments,services,serviceaccounts,secrets,configmaps,roles,rolebindings,clusterroles,"
    "clusterrolebindings,poddisruptionbudgets,customresourcedefinitions,ingressclasses,"
    "mutatingwebhookconfigurations,validatingwebhookconfigurations"
)


@pytest.fixture
def old(project):
    def start(name):
        project.write("stacks.yaml", PROJECT)
        return upstream.running(project, name, Path(os.environ["ADDON_CHARTS"]))

    return start


def cloud(kube):
    """Each resource's id, and all that decides what a role may do."""
    iam, sqs, events, eks = map(kube.client, ("iam", "sqs", "events", "eks"))
    found = {}
    for role in iam.list_roles()["Roles"]:
        name = {"RoleName": role["RoleName"]}
        inline = iam.list_role_policies(**name)["PolicyNames"]
        found[role["Arn"]] = (
            role["RoleId"],
            role["AssumeRolePolicyDocument"],
            sorted(each["PolicyArn"] for each in iam.list_attached_role_policies(**name)["AttachedPolicies"]),
            [iam.get_role_policy(**name, PolicyName=each)["PolicyDocument"] for each in inline],
        )
    for each in iam.list_policies(Scope="Local")["Policies"]:
        found[each["Arn"]] = each["PolicyId"], each["DefaultVersionId"]
    for each in iam.list_instance_profiles()["InstanceProfiles"]:
        found[each["Arn"]] = each["InstanceProfileId"], [role["Arn"] for role in each["Roles"]]
    for url in sqs.list_queues().get("QueueUrls", ()):
        queue = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["All"])["Attributes"]
        found[url] = queue["CreatedTimestamp"], json.loads(queue["Policy"])
    for each in events.list_rules()["Rules"]:
        targets = events.list_targets_by_rule(Rule=each["Name"])["Targets"]
        found[each["Arn"]] = json.loads(each["EventPattern"]), targets
    for each in kube.client("logs").describe_log_groups()["logGroups"]:
        found[each["arn"]] = each["creationTime"], each.get("retentionInDays")
    for each in kube.client("autoscaling").describe_lifecycle_hooks(AutoScalingGroupName="nodes")[
        "LifecycleHooks"
    ]:
        found[each["LifecycleHookName"]] = each
    cluster = {"clusterName": "prod"}
    for each in eks.list_addons(**cluster)["addons"]:
        found[each] = eks.describe_addon(**cluster, addonName=each)["addon"]["addonArn"]
    found["entries"] = sorted(eks.list_access_entries(**cluster)["accessEntries"])
    found["associations"] = eks.list_pod_identity_associations(**cluster)["associations"]
    return found


def objects(kube, kinds=KINDS):
    """Each uid. With a Deployment's spec, since a change rolls its pods, and with a Secret's data."""

    def identity(each):
        metadata, is_a_record = each["metadata"], each.get("type") == "helm.sh/release.v1"
        content = each["spec"] if each["kind"] == "Deployment" else None
        return metadata["uid"], content, None if is_a_record or each["kind"] != "Secret" else each.get("data")

    return {
        (each["kind"], each["metadata"].get("namespace"), each["metadata"]["name"]): identity(each)
        for each in kube.list(kinds)
    }


def are_kept(before, kube, kinds=KINDS):
    now = objects(kube, kinds)
    assert {key: now.get(key) for key in before} == before


def import_it(project, root, *states):
    """What `show -json` prints must give the same settings as the state itself."""
    settings, shown = project.path / "stacks.yaml", root.folder.parent / "shown.json"
    shown.write_text(root.tofu("show", "-json"))
    project.run("adopt", "prod", "--state", shown)
    expected = settings.read_text()
    settings.write_text(PROJECT)
    shutil.rmtree(project.path / "adopted")
    project.run("adopt", "prod", *(f"--state={each}" for each in states or [root.state]))
    assert yaml.safe_load(settings.read_text()) == yaml.safe_load(expected)
    planned = project.run("preview", "--json").changes()
    assert {action for module, _, action in planned if module not in ("handoff", "bootstrap")} == {"import"}
    assert {action for _, _, action in planned} <= {"import", "create", "update"}
    project.run("up", "--yes")


def forget_it(project, root, keep=""):
    """As removed.tf says."""
    shutil.copy(root.state, root.folder / "before.tfstate")
    (root.folder / "main.tf").write_text(keep)
    shutil.copy(project.path / "adopted/prod" / root.folder.name / "removed.tf", root.folder)
    assert "0 added, 0 changed, 0 destroyed" in root.apply()


def way_back(project, folder):
    """The report's commands for that root or unit."""
    report = (project.path / "adopted/prod/README.md").read_text()
    script = report.partition(f"```sh\n# {folder.name}\n")[2].partition("```")[0]
    return re.sub("(?m)^tofu", shlex.quote(str(upstream.require(upstream.TOFU))), script)


def both_plan_nothing(project, root):
    assert project.run("preview", "--refresh", "--json").cluster()["status"] == "unchanged"
    root.tofu("plan", "-detailed-exitcode")


def owners(project):
    return project.run("adopt", "prod", "--json").json["releases"]


def helms(kube):
    return {each["name"] for each in json.loads(kube.helm("list", "--all-namespaces", "--output=json"))}


def edit(project, keys, value):
    draft = Draft(project.path / "stacks.yaml")
    draft.set(["clusters", "prod", *keys.split(".")], value)
    draft.save()


def test_blueprints_with_its_releases(project, old):
    root, kube = old("blueprints")
    resources, live, releases = cloud(kube), objects(kube), helms(kube)
    assert len(releases) == 5
    import_it(project, root)
    forget_it(project, root)

    edit(project, "addons.karpenter.values.replicas", 3)
    refused = project.run("adopt", "prod", "--move", "--yes", status=1)
    assert "Deployment/karpenter/karpenter: spec.replicas would be changed" in refused.output
    edit(project, "addons.karpenter.values.replicas", 1)
    project.run("adopt", "prod", "--move", "karpenter", status=2)
    assert set(owners(project).values()) == {"helm"}

    project.run("adopt", "prod", "--move", "--yes", "--wait-timeout=0", status=1)
    assert owners(project) == dict.fromkeys(releases, "helm") | {"karpenter": "halfway"}
    project.run("adopt", "prod", "--move", "--yes")
    assert (owners(project), helms(kube)) == (dict.fromkeys(releases, "argocd"), {"argo-cd"})

    project.run("adopt", "prod", "--undo", "externalDns", "--yes")
    assert "dns" in helms(kube)
    assert kube.get("applications.argoproj.io", "prod-dns", "argocd") is None
    project.run("adopt", "prod", "--move", "--yes")

    both_plan_nothing(project, root)
    root.tofu("destroy", "-auto-approve")
    assert cloud(kube) == resources
    are_kept(live, kube)
    print(f"{len(resources) - 2} cloud resources and {len(live)} objects are unchanged")

    project.run("adopt", "prod", "--finish")
    assert not re.search("import:|onDelete", (project.path / "stacks.yaml").read_text())
    assert [each for each in kube.list("secrets", "karpenter") if "helm" in each["type"]] == []
    # Had Helm kept its claim on the field, the annotation would stay for ever.
    edit(project, "addons.externalDns.values.podAnnotations", {})
    project.run("up", "--yes", "--wait")
    pods = kube.get("deployment", "dns-external-dns", "external-dns")["spec"]["template"]["metadata"]
    assert "note" not in pods.get("annotations", {})
    assert cloud(kube) == resources


def test_blueprints_whose_charts_are_left_to_application_sets(project, old):
    root, kube = old("bridged")
    wait_for(lambda: kube.get("deployment", "external-dns", "external-dns"), "the team's ApplicationSet")
    kinds = f"{KINDS},applications.argoproj.io,applicationsets.argoproj.io"
    resources, live = cloud(kube), objects(kube, kinds)
    secret = kube.get("secret", "production", "argocd")["metadata"]
    import_it(project, root)
    forget_it(project, root)
    both_plan_nothing(project, root)
    root.tofu("destroy", "-auto-approve")

    def is_as_it_was():
        now = kube.get("secret", "production", "argocd")["metadata"]
        assert all(secret[part].items() <= now[part].items() for part in ("labels", "annotations"))
        assert [each["metadata"]["name"] for each in kube.list("secrets", "argocd")].count(
            "prod-cluster"
        ) == 0
        assert cloud(kube) == resources
        key = "Secret", "argocd", "production"
        assert objects(kube, "secrets")[key][0] == live[key][0]
        are_kept({each: live[each] for each in live if each != key}, kube, kinds)
        return now

    assert is_as_it_was()["labels"]["gitops-bridge/cluster"] == "prod"
    print(f"{len(resources) - 2} cloud resources and {len(live)} objects are unchanged")
    project.run("adopt", "prod", "--undo", "--yes")
    assert "gitops-bridge/cluster" not in is_as_it_was()["labels"]


def test_the_community_modules_and_the_way_back(project, old):
    root, kube = old("community")
    resources, live, releases = cloud(kube), objects(kube), helms(kube)
    import_it(project, root)
    forget_it(project, root, 'resource "random_password" "webhook" {\n  length = 20\n  special = false\n}\n')
    both_plan_nothing(project, root)

    password = re.search(r'"result":\s*"(\w+)"', root.state.read_text())[1]
    stopped = project.run("adopt", "prod", "--move", "--yes", status=1)
    assert "spec.template.metadata.annotations would be removed" in stopped.output
    project.run("adopt", "prod", "--move", "orders", "--yes")
    assert owners(project) == {"karpenter": "argocd", "orders": "argocd", "external-dns": "helm"}
    written = [each for each in project.path.rglob("*") if each.is_file() and "sandbox" not in each.parts]
    assert not [each for each in written if password.encode() in each.read_bytes()]
    assert password not in stopped.output

    project.run("adopt", "prod", "--undo", "--yes")
    assert helms(kube) == {*releases, "argo-cd"}
    assert project.run("preview", "--json").cluster()["status"] == "unchanged"
    (root.folder / "removed.tf").unlink()
    shutil.copy(upstream.OLD / "community/main.tf", root.folder)
    root.init()
    root.run("sh", "-ec", way_back(project, root.folder))
    root.tofu("plan", "-detailed-exitcode")
    assert cloud(kube) == resources
    are_kept(live, kube)
    print(f"{len(resources) - 2} cloud resources and {len(live)} objects are unchanged")


def test_terragrunts_units_with_version_3_of_helms_provider(project, old):
    units, kube = old("terragrunt")
    resources, live = cloud(kube), objects(kube)
    (together := units.folder.parent / "together.json").write_text(units.tofu("state", "pull"))
    assert "--summary-disable" in project.run("adopt", "prod", "--state", together, status=1).output

    role, release = units.folder / "role", units.folder / "release"
    for each in (role, release):
        (each / "before.tfstate").write_text(units.terragrunt(each, "state", "pull"))
    import_it(project, units, role / "before.tfstate", release / "before.tfstate")
    report = project.path / "adopted/prod"
    assert "has write-only values" in (report / "README.md").read_text()
    assert "-the-state" not in (project.path / "stacks.yaml").read_text()

    for each in (role, release):
        shutil.copytree(report / each.name, emptied := units.folder.parent / f"emptied-{each.name}")
        (each / "main.tf").unlink(missing_ok=True)
        (each / "terragrunt.hcl").write_text(
            'include "root" {\n  path = find_in_parent_folders("root.hcl")\n}\n'
            f"terraform {{\n  source = {json.dumps(str(emptied))}\n}}\n"
        )
    assert units.apply().count("0 added, 0 changed, 0 destroyed") == 2
    both_plan_nothing(project, units)
    units.tofu("destroy", "-auto-approve")

    stopped = project.run("adopt", "prod", "--move", "--yes", status=1)
    assert "spec.template.metadata.annotations would be removed" in stopped.output
    assert "-the-state" not in stopped.output
    assert cloud(kube) == resources
    are_kept(live, kube)
    project.run("adopt", "prod", "--move", "--yes", "--accept-changes")
    assert owners(project) == {"external-dns": "argocd"}

    project.run("adopt", "prod", "--undo", "--yes")
    shutil.copytree(upstream.OLD / "terragrunt", units.folder, dirs_exist_ok=True)
    for each in (role, release):
        (each / "back.sh").write_text(way_back(project, each))
        units.terragrunt(each, "init")
        units.terragrunt(each, "exec", "--in-download-dir", "--", "sh", "-e", "back.sh")
        units.terragrunt(each, "apply", "-refresh-only", "-auto-approve")
    units.tofu("plan", "-detailed-exitcode")
    assert cloud(kube) == resources
