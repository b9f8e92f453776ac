"""`--changed-since`, in a real repository whose project is in a folder of its own."""

import pytest

from bridge.errors import BridgeError
from stacks.config import load
from stacks.fleet.changed import changed_since
from tests.stacks.fleet.harness import module
from tests.support.programs import git


def clusters(**changes):
    return {
        "hub": {"modules": {"a": module(1, "./modules/a")}},
        "spoke": {"dependsOn": ["hub"], "policies": ["policy"]},
        "other": {"modules": {"b": {"source": "../shared/b", "varsFrom": [{"file": "other.tfvars"}]}}},
        **changes,
    }


@pytest.fixture
def repository(project):
    project.write("modules/a/main.tf", 'module "inner" { source = "../inner" }')
    for name in (
        "modules/inner/main.tf",
        "modules/inner/old.tf",
        "../shared/b/main.tf",
        "other.tfvars",
        "policy/p.rego",
    ):
        project.write(name, "# as committed")
    project.configure(clusters())
    git(project.path.parent, "init")
    git(project.path.parent, "add", ".")
    git(project.path.parent, "commit", "--message", "Start")
    return project


def changed(project, ref="HEAD"):
    return changed_since(load(project.path), ref)


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("README.md", set()),
        ("modules/unused/main.tf", set()),
        ("modules/a/new.tf", {"hub", "spoke"}),
        ("modules/inner/main.tf", {"hub", "spoke"}),
        ("../shared/b/main.tf", {"other"}),
        ("other.tfvars", {"other"}),
        ("policy/p.rego", {"spoke"}),
    ],
)
@pytest.mark.thorough
def test_a_file_selects_the_clusters_that_read_it_and_their_dependants(repository, file, expected):
    repository.write(file, "# edited")
    assert changed(repository) == expected


@pytest.mark.parametrize(
    "text",
    [
        'output "a" { value = fileset("${path.module}/../..", "*.md") }',
        'data "local_file" "a" { filename = "README.md" }',
        'module "a" { source = "example/queue/aws" }',
        'variable "a" { default = "x" }\nmodule "a" { source = "../${var.a}" }',
    ],
)
@pytest.mark.thorough
def test_any_file_selects_a_module_that_could_read_it(repository, text):
    repository.write("modules/inner/main.tf", text)
    git(repository.path.parent, "commit", "--all", "--message", "Reach out")
    repository.configure(clusters(other={"modules": {"b": {"source": "../shared/b"}}}))
    repository.write("gitops/values/hub.yaml", "")
    assert changed(repository) == {"other"}
    repository.write("README.md", "")
    assert changed(repository) == {"hub", "spoke", "other"}


def test_a_committed_deletion_counts_and_the_repository_is_left_alone(repository):
    git(repository.path.parent, "rm", repository.path / "modules/inner/old.tf")
    git(repository.path.parent, "commit", "--message", "Delete")
    assert (changed(repository), changed(repository, "HEAD~1")) == (set(), {"hub", "spoke"})
    assert git(repository.path.parent, "status", "--porcelain") == ""


def test_settings_count_and_their_layout_does_not(repository):
    repository.configure(dict(reversed(clusters().items())))
    assert changed(repository) == set()
    repository.configure(clusters(spoke={"dependsOn": ["hub"]}, new={}))
    assert changed(repository) == {"spoke", "new"}
    repository.configure(clusters(), defaults={"environment": "dev"})
    assert changed(repository) == {"hub", "spoke", "other"}


def test_a_new_pin_selects_the_clusters_that_it_is_for(repository):
    repository.write("stacks.lock", "providers: {../shared/b: {hashicorp/aws: 6.0.0}}")
    assert changed(repository) == {"other"}


def test_before_there_was_a_project_everything_has_changed(repository):
    git(repository.path.parent, "rm", "--cached", repository.path / "stacks.yaml")
    git(repository.path.parent, "commit", "--message", "Without")
    assert changed(repository) == {"hub", "spoke", "other"}


def test_an_unknown_commit_is_an_error_and_not_an_empty_selection(repository):
    with pytest.raises(BridgeError, match='no commit "origin/main"'):
        changed(repository, "origin/main")


def test_with_nothing_changed_a_command_does_nothing(repository):
    assert repository.run("up", "--changed-since", "HEAD", "--json").json == {"clusters": {}}
