"""The CI examples: valid, made of commands that exist, and careful with a pull request's code."""

import os
import re
import shlex
import sys

import click
import pytest
import yaml

from bridge.toolchain import Package, install
from stacks.cli import stacks
from stacks.config import load
from tests.support.paths import ROOT
from tests.support.programs import run

EXAMPLES = ROOT / "examples" / "ci"
GITHUB = sorted((EXAMPLES / "github").glob("*.yml"))
GITLAB = EXAMPLES / "gitlab" / "gitlab-ci.yml"


@pytest.mark.slow
def test_actionlint_finds_nothing():
    actionlint = install(Package("actionlint", "1.7.12")) / "bin" / "actionlint"
    newer_than_it = '-ignore=unexpected key "queue"'
    assert run(actionlint, newer_than_it, *GITHUB, env=os.environ) == ""


def test_the_workflows_fit_githubs_schema():
    checker = [sys.executable, "-m", "check_jsonschema", "--builtin-schema=vendor.github-workflows"]
    assert "ok" in run(*checker, *GITHUB, env=os.environ)


def test_the_pipeline_fits_gitlabs_schema():
    checker = [sys.executable, "-m", "check_jsonschema", "--builtin-schema=vendor.gitlab-ci"]
    assert "ok" in run(*checker, "--data-transform=gitlab-ci", GITLAB, env=os.environ)


@pytest.mark.parametrize("file", [*GITHUB, GITLAB], ids=lambda each: each.name)
def test_every_command_and_flag_exists(file):
    commands = re.findall(r"(?<![.`=])\bstacks ([^&|>\n]+)", file.read_text())
    assert commands
    for name, *arguments in map(shlex.split, commands):
        flags = {
            flag for each in stacks.get_command(click.Context(stacks), name).params for flag in each.opts
        }
        assert {each for each in arguments if each.startswith("--")} <= flags


def test_the_rehearsal_touches_nothing_real():
    assert [each.sandbox for each in load(EXAMPLES / "rehearsal.yaml").clusters.values()] == [True]


def test_the_job_that_runs_a_pull_requests_code_can_write_nothing():
    jobs = yaml.safe_load((EXAMPLES / "github" / "preview.yml").read_text())["jobs"]
    assert jobs["preview"]["permissions"] == {"contents": "read", "id-token": "write"}
    assert "head.repo.full_name == github.repository" in jobs["preview"]["if"]
    assert "READ_ONLY_ROLE_ARN" in str(jobs["preview"])
    assert "id-token" not in jobs["comment"]["permissions"]
    assert "base.sha" in jobs["comment"]["steps"][0]["with"]["ref"]
