"""The shell scripts in the CI examples, run as their jobs run them, in clones of a real repository."""

import json
import re
import shutil
import subprocess

import pytest
import yaml

from bridge.toolchain import with_scripts_on_path
from tests.support.paths import ROOT
from tests.support.programs import git
from tests.support.project import Project
from tests.support.web import http_backend

pytestmark = [pytest.mark.slow, pytest.mark.long]

GITHUB = yaml.safe_load((ROOT / "examples/ci/github/up.yml").read_text())["jobs"]
GITLAB = yaml.load((ROOT / "examples/ci/gitlab/gitlab-ci.yml").read_text(), yaml.BaseLoader)
SECRETS = {"UNSAVED_STATE_PASSPHRASE": "kept safe"}


def github_step(job, name):
    return next(each["run"] for each in GITHUB[job]["steps"] if each.get("id") == name)


def gitlab_script(job, *sections):
    """Without the referenced lines, which install the package and sign in."""
    return "\n".join(line for each in sections for line in GITLAB[job][each] if isinstance(line, str))


def bash(project, script, **environ):
    environ = with_scripts_on_path({**project.environ, **environ})
    words = ["bash", "-eo", "pipefail", "-c", script]
    return subprocess.run(words, cwd=project.path, env=environ, capture_output=True, text=True, check=False)


@pytest.fixture
def clone(tmp_path):
    git(tmp_path, "init", "--bare", "--initial-branch=main", "origin")

    def made(name):
        checkout = Project(tmp_path / name)
        git(checkout.path, "clone", tmp_path / "origin", ".")
        return checkout

    return made


def push(project, modules, branch="main", **top):
    project.write(
        "m/main.tf", 'resource "terraform_data" "this" {}\noutput "id" { value = terraform_data.this.id }'
    )
    project.configure({"dev": {"modules": modules}}, state=f"file://{project.path.parent}/state", **top)
    git(project.path, "add", "--all")
    git(project.path, "commit", "--message", "Change")
    git(project.path, "push", "origin", f"HEAD:{branch}")


def test_a_merge_request_behind_its_target_is_planned_as_it_would_be_merged(clone):
    colleague = clone("colleague")
    push(colleague, {"a": {"source": "./m"}})
    behind = clone("behind")
    behind.write("m/more.tf", 'resource "terraform_data" "mine" {}')
    git(behind.path, "add", "--all")
    git(behind.path, "commit", "--message", "Mine")
    push(colleague, {"a": {"source": "./m"}, "theirs": {"source": "./m"}})
    colleague.run("up")

    script = gitlab_script("preview", "before_script", "script")
    done = bash(behind, script, CI_MERGE_REQUEST_TARGET_BRANCH_NAME="main")

    assert done.returncode == 0, done.stderr
    plan = (behind.path / "plan.md").read_text()
    assert "terraform_data.mine" in plan
    assert "terraform_data.this" not in plan


@pytest.mark.parametrize(
    ("up", "keep"),
    [
        pytest.param(github_step("up", "up"), github_step("up", "keep"), id="GitHub"),
        pytest.param(gitlab_script("up", "script"), gitlab_script("up", "after_script"), id="GitLab"),
    ],
)
def test_a_state_that_could_not_be_saved_leaves_the_job_encrypted_and_is_restored(clone, up, keep):
    with http_backend() as (settings, backend):
        backend["refuses"] = True
        job = clone("job")
        push(job, {"a": {"source": "./m", "backend": settings}})
        assert "UNSAVED_STATE_PASSPHRASE" in bash(job, up).stderr
        assert bash(job, up, **SECRETS).returncode == 1
        assert bash(job, keep, **SECRETS).returncode == 0
        (unsaved,) = job.path.rglob("errored.tfstate")
        (made,) = json.loads(unsaved.read_text())["resources"][0]["instances"]

        laptop = clone("laptop")
        shutil.copy(job.path / "unsaved-state.enc", laptop.path)
        backend["refuses"] = False
        (restore,) = re.findall(
            r"^openssl enc -d .*?stacks up$", (ROOT / "docs/ci.md").read_text(), re.M | re.S
        )
        done = bash(laptop, restore, **SECRETS)

    assert done.returncode == 0, done.stderr
    assert "creating" not in done.stderr
    assert made["attributes"]["id"].encode() in backend["state"]


@pytest.mark.parametrize("forge", ["GitHub", "GitLab"])
def test_the_values_file_is_pushed_when_that_is_asked_for(clone, tmp_path, forge):
    job = clone("job")
    push(job, {"a": {"source": "./m"}})
    if forge == "GitHub":
        assert bash(job, github_step("up", "up"), PUSH_VALUES="true", **SECRETS).returncode == 0
        shutil.copytree(job.path / "gitops", tmp_path / "to-commit/gitops")
        done = bash(clone("values"), github_step("values", "push"), RUNNER_TEMP=str(tmp_path))
    else:
        done = bash(
            job, gitlab_script("up", "script"), PUSH_VALUES="true", CI_DEFAULT_BRANCH="main", **SECRETS
        )

    assert done.returncode == 0, done.stderr
    assert (clone("argocd").path / "gitops/values/dev.yaml").exists()
