"""Generated modules and roots: where a file is, how it is named and read, and where a variable comes from."""

import json
import os
import shutil
import tempfile
from pathlib import Path

import hypothesis
import pytest
from hypothesis import strategies as st

from tests.parity.harness import agreed
from tests.support.module import Module
from tests.support.project import Project

pytestmark = [pytest.mark.slow, pytest.mark.thorough]

KINDS = ["module", "module by absolute path", "root", "root by absolute path", "root with an addition"]
HOMES = ["m", "_modules/m", "live/eu west/prod", "../infra/m"]
PLACES = [
    "{module}",
    "{module}/files",
    "{module}/../sibling",
    "{project}",
    "{project}/a/b",
    "{project}/../above",
]
NAMES = ["a.txt", "two words.yaml", "größe.json", ".hidden", "old.tfstate", "ignored.txt", "__pycache__/a"]
READERS = [
    'file("${{path.module}}/{from_module}/{name}")',
    'file(join("/", [path.module, var.prefix, "{from_module}", "{name}"]))',
    'file(abspath("${{path.module}}/{from_module}/{name}"))',
    'templatefile("{absolute}/{name}", {{}})',
    'filesha256(pathexpand("~/{from_home}/{name}"))',
    '[for each in fileset("${{path.module}}/{from_module}", "{name}") : filemd5("{absolute}/${{each}}")]',
    'fileexists("${{path.module}}/{from_module}/{name}.new")',
]
ORIGINS = ["default", "TF_VAR", "terraform.tfvars", "a.auto.tfvars", "zz.auto.tfvars.json", "vars"]

cases = st.fixed_dictionaries(
    {
        "home": st.sampled_from(HOMES),
        "files": st.lists(st.tuples(*map(st.sampled_from, (PLACES, NAMES, READERS))), min_size=4, max_size=8),
        "origins": st.sets(st.sampled_from(ORIGINS), min_size=1),
    }
)


def give(project, folder, settings, origins, round_):
    """Each origin gives its own name as the value, so the plan shows which one won."""
    for origin in origins - {"default"}:
        value = f"{origin} {round_}"
        if origin == "TF_VAR":
            project.environ["TF_VAR_tag"] = value
        elif origin == "vars":
            settings["vars"] = {"tag": value}
        else:
            text = json.dumps({"tag": value}) if origin.endswith(".json") else f'tag = "{value}"'
            (folder / origin).write_text(text)


def check(kind, home, files, origins):
    top = Path(tempfile.mkdtemp()).resolve()
    project = Project(top / "repo" / "my project", {"HOME": str(top)})
    module, folder = Module(project), Path(os.path.normpath(project.path / home))
    source = str(folder) if "absolute" in kind else home if home.startswith(".") else f"./{home}"
    settings = {"source": source, **({"root": True, "allow_empty_state": True} if "root" in kind else {})}
    if "addition" in kind:
        settings["backend_config"] = {"path": f"{home}/terraform.tfstate"}
    text = 'variable "prefix" { default = "." }\nvariable "tag" { default = "default" }\n'
    text += 'resource "terraform_data" "tag" { input = var.tag }\n'
    if kind != "module by absolute path":  # Its path.module is not that of any plain call.
        text += (
            'resource "terraform_data" "where" { input = [path.module, path.cwd, abspath(path.module)] }\n'
        )
    paths = []
    for index, (place, name, reader) in enumerate(files):
        place = Path(os.path.normpath(place.format(module=folder, project=project.path)))
        ways = {"from_module": os.path.relpath(place, folder), "from_home": place.relative_to(top)}
        if kind == "module by absolute path" and ways["from_module"].startswith("../../.."):
            reader = reader.replace("abspath", "")  # That does not lead there under plain tofu either.
        value = reader.format(absolute=place, name=name, **ways)
        text += f'resource "terraform_data" "r{index}" {{ input = {value} }}\n'
        paths.append(project.write(place / name, "first"))
    project.write(folder / "main.tf", text)
    project.write(folder / ".terraformignore", "ignored.txt")
    give(project, folder, settings, origins, 1)

    assert agreed(module, **settings)
    module.up(**settings)
    for path in paths:
        path.write_text("second")
        Path(f"{path}.new").touch()
    assert len(agreed(module, **settings)) == len(files)
    give(project, folder, settings, origins, 2)
    agreed(module, **settings)
    shutil.rmtree(top)


@pytest.mark.parametrize("examples", [3, pytest.param(25, marks=pytest.mark.long)])
@pytest.mark.parametrize("kind", KINDS)
def test_the_plan_is_that_of_plain_tofu(kind, examples):
    @hypothesis.seed(KINDS.index(kind))
    @hypothesis.settings(
        max_examples=examples, deadline=None, database=None, phases=[hypothesis.Phase.generate]
    )
    @hypothesis.given(cases)
    def holds(case):
        check(kind, **case)

    holds()
