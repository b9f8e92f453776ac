"""A checkout in which the release of format 1 has really run, with its copies of the modules' files."""

import json

import pytest

from tests.support.programs import commit

pytestmark = [pytest.mark.slow, pytest.mark.thorough]

PLACED = 'resource "terraform_data" "this" {{ triggers_replace = [{}] }}\n'
ABSOLUTE = PLACED.format('path.cwd, abspath(path.module), file(abspath("${path.module}/main.tf"))')


def test_an_upgrade_replaces_nothing_that_depends_on_a_path(project, release, tmp_path):
    for folder in ("modules/inner", "../infra/inner", "../catalog/inner"):
        project.write(f"{folder}/main.tf", PLACED.format("path.module"))
        project.write(
            f"{folder}/../m/main.tf",
            PLACED.format("path.module, path.root") + 'module "a" { source = "../inner" }',
        )
    for folder in ("modules/placed", "../infra/placed", "live", "../elsewhere/live"):
        project.write(f"{folder}/main.tf", ABSOLUTE)
    project.write(
        "modules/writer/main.tf",
        'resource "local_file" "this" {\nfilename = "${path.module}/out.txt"\ncontent = "a"\n}\n'
        + PLACED.format("local_file.this.id"),
    )
    commit(tmp_path / "catalog")
    root = {"root": True, "allowEmptyState": True}
    modules = {
        "inside": {"source": "./modules/m"},
        "above": {"source": "../infra/m"},
        "absolute": {"source": str(tmp_path / "infra/m")},
        "remote": {"source": f"git::file://{tmp_path}/catalog//m"},
        "placed": {"source": "./modules/placed"},
        "placed-above": {"source": "../infra/placed"},
        "placed-absolute": {"source": str(tmp_path / "infra/placed")},
        "writer": {"source": "./modules/writer"},
        "live": {"source": "./live", **root},
        "live-absolute": {"source": str(tmp_path / "elsewhere/live"), **root},
    }
    project.configure({"dev": {"modules": modules}})
    project.run("up", environ=release)
    former_state = project.path / "_modules/live/terraform.tfstate"
    assert json.loads(former_state.read_text())["resources"]

    project.run("drift")
    ran = project.run("up", "--json")
    assert ran.changes() == []
    assert f"Plain tofu looks for it in {tmp_path}/elsewhere/live/terraform.tfstate" in ran.stderr

    former_state.rename(tmp_path / "elsewhere/live/terraform.tfstate")
    assert project.run("up", "--refresh", "--json").changes() == []


def test_an_upgrade_leaves_a_clusters_objects_as_they_are_and_can_drain_them(project, release, argocd):
    app = {"repo": argocd.sandbox.chart_repo_url, "chart": "controller", "version": "1.0.0"}
    cluster = {
        "kubernetes": {"kubeconfig": str(argocd.kubeconfig), "context": argocd.context},
        "gitops": {"install": False, "repo": argocd.sandbox.git_url},
        "apps": {"elder": app | {"values": {"serviceAccount": {"name": "elder"}}}},
        "secrets": {"elder": {"namespace": "elder", "data": {"key": "value"}}},
    }
    project.configure({"elder": cluster})

    def identities():
        objects = [
            ("applicationset", "elder-root", "argocd"),
            ("application", "elder-elder", "argocd"),
            ("secret", "elder-cluster", "argocd"),
            ("secret", "elder", "elder"),
            ("serviceaccount", "elder", "elder"),
        ]
        return [found and found["metadata"]["uid"] for found in (argocd.get(*each) for each in objects)]

    project.run("up", "--wait", environ=release)
    before = identities()
    assert all(before)

    project.run("drift")
    assert project.run("up", "--json").changes() == []
    assert identities() == before

    project.run("destroy", "--yes")
    assert not any(identities())
