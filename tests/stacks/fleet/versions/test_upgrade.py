"""`stacks upgrade` and `stacks versions`, mostly on clusters that were never applied."""

import shutil
from pathlib import Path

import pytest
import yaml

from bridge import providers
from components.catalog.registry import builtin
from stacks.config import load
from stacks.config.lockfile import LockFile
from stacks.fleet.versions.overview import Row
from stacks.fleet.versions.releases import in_a_registry
from stacks.manifests.errors import Unavailable
from tests.stacks.fleet.harness import serving
from tests.support.charts import chart_repository

RANDOM, AWS = (f"registry.opentofu.org/hashicorp/{each}" for each in ("random", "aws"))
FLEET = """
    project: test
    include: [prod.yaml]
    defaults:
      gitops: {repo: "https://git.invalid/platform.git"}
      aws:
        region: us-west-2
        network: {cidr: 10.0.0.0/16}
        eks:
          version: "1.33"  # One minor version at a time.
      addons: {metricsServer: true}
    clusters:
      # The canary.
      dev:
        addons:
          karpenter: true
"""
PROD = """
    clusters:
      prod:
        addons: {karpenter: true, certManager: {version: v1.0.0}}
"""
OLD_LOCK = {
    "version": 1,
    "charts": {"metricsServer": "3.0.0", "karpenter": "1.0.0", "gitops.argocd": "9.0.0"},
    "providers": {"./_modules/cluster": {AWS: "6.1.0"}},
}


@pytest.fixture
def fleet(project):
    project.write("stacks.yaml", FLEET)
    project.write("prod.yaml", PROD)
    project.write("stacks.lock", yaml.safe_dump(OLD_LOCK))
    return project


def pinned(project):
    clusters = project.run("versions", "--offline", "--json").json["clusters"]
    return {name: {key: row["pinned"] for key, row in rows.items()} for name, rows in clusters.items()}


def files(project):
    return {each.name: each.read_text() for each in project.path.iterdir() if each.is_file()}


def left(ran, cluster=None):
    return {each["component"]: each["reason"] for each in ran.cluster(cluster)["left"]}


def test_one_cluster_moves_and_like_promotes_all_of_it(fleet):
    before = pinned(fleet)
    assert before["dev"]["metricsServer"] == before["prod"]["metricsServer"] == "3.0.0"
    moves = {
        "kubernetes": "1.34",
        "metricsServer": "3.1.0",
        "coredns": "v1.12.1-eksbuild.2",
        "nodeGroups.default": "1.34.1-20260101",
        "karpenter.nodes": "al2023@v20260801",
    }
    fleet.run("upgrade", "dev", *(f"--addon={name}={version}" for name, version in moves.items()))
    with LockFile.editing(fleet.path) as lock:
        lock.pin_provider("dev", "./_modules/cluster", AWS, "6.2.0")
    moves["hashicorp/aws"] = "6.2.0"
    assert pinned(fleet) == {"dev": before["dev"] | moves, "prod": before["prod"]}

    promoted = fleet.run("upgrade", "--like", "dev", "--json")
    assert pinned(fleet)["prod"] == before["prod"] | moves
    assert left(promoted) == {"certManager": "dev does not have it"}
    places = {each["component"]: each["file"] for each in promoted.cluster()["moved"]}
    assert (places["coredns"], places["metricsServer"]) == ("prod.yaml", "stacks.lock")
    assert places["kubernetes"] == "stacks.yaml", "prod was the last to inherit the default"
    assert "has not applied metricsServer 3.1.0" in promoted.stderr
    now = files(fleet)
    assert "# The canary." in now["stacks.yaml"] and "overrides" not in now["stacks.lock"]
    assert not fleet.run("upgrade", "--like", "dev", "--json").cluster()["moved"] and files(fleet) == now


def test_a_default_that_every_cluster_leaves_is_edited_where_it_is(fleet):
    before = files(fleet)
    fleet.run("upgrade", "--kubernetes", "1.34")
    assert files(fleet) == before | {"stacks.yaml": before["stacks.yaml"].replace('"1.33"', '"1.34"')}


def test_the_fleets_pin_stays_while_a_cluster_of_another_project_shares_it(fleet):
    other = {"legacy": {"name": "legacy", "project": "other", "state": {"url": "file://state"}}}
    fleet.write("stacks.lock", yaml.safe_dump(OLD_LOCK | {"clusters": other}))
    fleet.run("upgrade", "--addon", "metricsServer=3.1.0")
    lock = LockFile.read(fleet.path)
    assert [lock.charts_of(each)["metricsServer"] for each in ("dev", "legacy")] == ["3.1.0", "3.0.0"]


def test_without_a_repository_charts_go_to_the_catalogs_version_and_kubernetes_is_listed(fleet):
    ran = fleet.run("upgrade", "prod", "--json")
    now = pinned(fleet)
    assert [now["prod"][each] for each in ("karpenter", "certManager")] == [
        builtin()[each].version for each in ("karpenter", "certManager")
    ]
    assert now["dev"]["karpenter"] == "1.0.0" and "which `stacks` comes with" in ran.stderr
    assert "--kubernetes VERSION" in left(ran)["kubernetes"]


def test_a_version_that_is_not_the_files_own_is_listed(fleet):
    fleet.write(
        "prod.yaml",
        """
        clusters:
          prod: {aws: {eks: {version: "${{ env.VERSION }}"}}}
          blue: {aws: &shared {eks: {version: "1.33"}}}
          green: {aws: *shared}
        """,
    )
    before = files(fleet)
    ran = fleet.run("upgrade", "prod", "blue", "--kubernetes=1.34", "--json", environ={"VERSION": "1.33"})
    assert "takes it from ${{ env.VERSION }}" in left(ran, "prod")["kubernetes"]
    assert "an anchor shares it" in left(ran, "blue")["kubernetes"] and files(fleet) == before


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--addon", "karpentr"], 'Did you mean "karpenter"?'),
        (["--addon", "karpenter=>1"], "an exact version"),
        (["--kubernetes", "1.34.2"], "not a minor version"),
        (["--like", "staging"], 'no cluster named "staging"'),
        (["dev", "--like", "dev"], "like itself"),
        (["--addon=karpenter=1.1.0", "--addon=nodeGroups.default=1.30.0-1"], "Change them together"),
    ],
)
def test_a_mistake_changes_no_file(fleet, arguments, said):
    before = files(fleet)
    assert said in fleet.run("upgrade", *arguments, status=1).stderr
    assert files(fleet) == before


@pytest.mark.slow
def test_a_repository_is_asked_for_the_newest_release_and_for_one_that_is_named(project, tmp_path):
    releases = ({"name": "shop", "version": each} for each in ("1.9.0", "1.10.0", "2.0.0-rc.1"))
    with chart_repository(tmp_path / "charts", *releases) as url:
        app = {"repo": url, "chart": "shop", "version": "1.9.0"}
        project.configure({"dev": {"apps": {"shop": app}, "gitops": {"repo": "https://git.invalid/x.git"}}})
        assert "could not be fetched" in project.run("upgrade", "--addon=apps.shop=1.11.0", status=1).stderr
        project.run("upgrade")
    assert load(project.path).clusters["dev"].apps["shop"].version == "1.10.0"
    unanswered = project.run("versions")
    assert "AVAILABLE" not in unanswered.stdout and "not checked for apps.shop" in unanswered.stderr


@pytest.mark.slow
@pytest.mark.long
def test_providers_move_as_far_as_each_module_allows_and_only_where_asked(project, tmp_path):
    providers.mirror(["random"])
    (package,) = providers.conda_forge_mirror().glob(f"{RANDOM}/3.9.0/*")

    def release(version):
        shutil.copytree(package, tmp_path / "mirror" / RANDOM / version / package.name)

    def write_module(constraint):
        needs = f'random = {{ source = "hashicorp/random", version = "{constraint}" }}'
        blocks = f'terraform {{\n required_providers {{\n {needs}\n }}\n}}\nresource "random_pet" "it" {{}}'
        project.write("pet/main.tf", blocks)

    def rows():
        clusters = project.run("versions", "--json").json["clusters"]
        return [tuple(each["hashicorp/random"].values()) for each in clusters.values()]

    release("3.9.0")
    write_module("~> 3.0")
    pet = {"modules": {"pet": {"source": "./pet"}}}
    project.configure({"dev": pet, "prod": pet}, toolchain={"providers": str(tmp_path / "mirror")})
    project.run("up")
    release("3.10.0")
    release("4.0.0")
    project.run("upgrade", "dev", "--providers")
    assert rows() == [("3.10.0", "3.9.0", "4.0.0"), ("3.9.0", "3.9.0", "4.0.0")]

    # A run that does not get as far as the module must not take its new pin back.
    (project.path / "pet").rename(project.path / "away")
    project.run("up", "dev", status=1)
    (project.path / "away").rename(project.path / "pet")
    assert project.run("up", "--json").changes("dev") == [("pet", "provider.hashicorp/random", "update")]
    assert rows() == [("3.10.0", "3.10.0", "4.0.0"), ("3.9.0", "3.9.0", "4.0.0")]

    write_module("~> 4.0")
    assert "no longer suits" in project.run("up", "prod").stderr
    assert rows() == [("3.10.0", "3.10.0", "4.0.0"), ("4.0.0", "4.0.0", "4.0.0")]
    project.run("up", "dev")
    lock = LockFile.read(project.path)
    assert (lock.providers, lock.overrides) == ({"./pet": {RANDOM: "4.0.0"}}, {})


@pytest.mark.slow
@pytest.mark.long
def test_a_newer_stacks_moves_no_chart_even_if_the_lock_file_was_not_committed(project, tmp_path):
    addons = {"metricsServer": True, "bottlerocketUpdateOperator": True, "certManager": True}
    project.configure({"dev": {"addons": addons, "gitops": {"repo": "https://git.invalid/x.git"}}})
    project.run("up")
    values = (project.path / "gitops/values/dev.yaml").read_text()
    before = pinned(project)

    newer = shutil.copytree(Path(providers.__file__).parents[1] / "components", tmp_path / "newer/components")
    for name in addons:
        definition = yaml.safe_load((file := newer / f"catalog/addons/{name}.yaml").read_text())
        for each in (definition, *definition.get("companions", ())):
            each.update({"version": "99.0.0"} if "version" in each else {})
        file.write_text(yaml.safe_dump(definition))
    project.environ["PYTHONPATH"] = str(newer.parent)
    for _ in ("with its pins", "without"):
        assert project.run("up", "--json").cluster()["status"] == "unchanged"
        assert (project.path / "gitops/values/dev.yaml").read_text() == values and pinned(project) == before
        with LockFile.editing(project.path) as lock:
            lock.charts.clear()
    project.run("upgrade")
    project.run("up")
    assert set(pinned(project)["dev"].values()) == {"99.0.0"}
    assert (project.path / "gitops/values/dev.yaml").read_text().count("99.0.0") == len(before["dev"])


@pytest.mark.parametrize(
    ("row", "is_outdated"),
    [
        (Row("1.9.0", "1.9.0", "1.10.0"), True),
        (Row("1.10.0", "1.9.0"), True),
        (Row(None, "v1.2.0-eksbuild.9", "v1.2.0-eksbuild.10"), True),
        (Row("2.0.0-rc.1", None, "2.0.0"), True),
        (Row("5.0.0, 6.0.0", "5.0.0, 6.0.0"), False),
        (Row("2.0.0", "2.0.0", "1.9.0"), False),
    ],
)
def test_outdated_compares_versions_and_not_texts(row, is_outdated):
    assert row.is_outdated == is_outdated


def test_a_provider_registry_is_asked_where_its_discovery_document_says():
    answers = {
        "/.well-known/terraform.json": {"providers.v1": "/api/providers/"},
        "/api/providers/hashicorp/random/versions": {"versions": [{"version": "3.9.0"}]},
    }
    with serving(lambda it: (200 if it.path in answers else 404, answers.get(it.path), {})) as url:
        assert in_a_registry(url, "hashicorp/random") == ["3.9.0"]
        with pytest.raises(Unavailable, match="404"):
            in_a_registry(url, "hashicorp/absent")


@pytest.mark.slow
def test_upgrades_at_the_same_time_lose_no_edit(project):
    aws = {"region": "us-west-2", "network": {"cidr": "10.0.0.0/16"}, "eks": {"version": "1.33"}}
    names = ["a", "b", "c", "d"]
    project.configure({name: {} for name in names}, defaults={"sandbox": True, "aws": aws})
    for each in [project.start("upgrade", name, "--kubernetes=1.34") for name in names]:
        project.finish(each)
    clusters = project.run("versions", "--offline", "--json").json["clusters"]
    assert [clusters[name]["kubernetes"]["pinned"] for name in names] == ["1.34"] * 4
