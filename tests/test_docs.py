"""The manual's examples are valid, its links lead somewhere, and its references are current."""

import re
import runpy
import sys

import jsonschema
import pulumi
import pytest
import yaml
from markdown_it import MarkdownIt

from bridge.toolchain import HELM, require
from stacks.config import load
from stacks.config.model import ProjectFile
from stacks.config.schema import stacks_schema
from stacks.config.shape import fields_of
from stacks.forecast.dry_run import dry_run
from stacks.operator.policy import Policy
from stacks.operator.schemas import crd
from stacks.sandbox.environment import install_clients
from tests.support.paths import ROOT
from tests.support.programs import run
from tests.team import registry

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/*.md")])


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def blocks(language):
    return [
        pytest.param(token.content, id=f"{page.relative_to(ROOT)}:{token.map[0] + 1}")
        for page in PAGES
        for token in tokens(page)
        if token.type == "fence" and token.info == language
    ]


@pytest.fixture(scope="module")
def validator():
    return jsonschema.Draft202012Validator(stacks_schema())


@pytest.mark.parametrize("text", blocks("yaml"))
def test_a_yaml_example_is_valid(text, validator, tmp_path):
    """A whole file is loaded, and a part of one meets its schema. One of no known kind fails."""
    for document in yaml.safe_load_all(text):
        if "project" in document and "clusters" in document:
            (tmp_path / "stacks.yaml").write_text(text, encoding="utf-8")
            assert load(tmp_path, environ=dict.fromkeys(re.findall(r"env\.(\w+)", text), "set")).clusters
        elif document.keys() <= fields_of(ProjectFile).keys():
            validator.validate({"project": "example", **document})
        elif "chart" in document:
            validator.validate({"project": "example", "defaults": {"catalog": {"example": document}}})
        elif "apiVersion" in document:
            jsonschema.validate(document, crd()["spec"]["versions"][0]["schema"]["openAPIV3Schema"])
        elif "namespaces" in document:
            whole = yaml.safe_load((ROOT / "examples/operator/values.yaml").read_text())
            (namespace,) = whole["namespaces"].values()
            parts = {name: namespace | each for name, each in document["namespaces"].items()}
            Policy.model_validate(whole | {"namespaces": parts})
        else:
            validator.validate({"project": "example", "clusters": {"dev": document}})


@pytest.mark.slow
@pytest.mark.parametrize("text", blocks("python"))
def test_a_python_example_runs(text, project):
    """A Pulumi program is previewed under mocks, and anything else is run in a project."""
    project.configure({"prod": {"labels": {"environment": "prod"}, "handoff": {"a": 1}}}, defaults={})
    if "components" in text:
        assert dry_run(lambda: exec(text, {}) or pulumi.Output.from_input(True), "example", "prod")
        return
    environ = {**project.environ, "PATH": f"{require(HELM).parent}:{project.environ['PATH']}"}
    assert re.search(
        "prod changed|name: orders", run(sys.executable, "-c", text, env=environ, cwd=project.path)
    )


@pytest.mark.slow
@pytest.mark.long
def test_the_program_in_the_components_page_plans_under_plain_pulumi(project, emulator):
    (text,) = (each.values[0] for each in blocks("python") if each.id.startswith("docs/components.md"))
    project.write("__main__.py", text)
    project.write("Pulumi.yaml", "{name: example, runtime: python}")
    emulator.client("s3", "us-east-1", account="616161616161").create_bucket(Bucket="acme-state")
    install_clients(kubectl=False)
    with registry.cli_config(project.path / "tofurc") as tofurc:
        environ = emulator.sandbox.environ(project.environ, "616161616161") | {
            "TF_CLI_CONFIG_FILE": tofurc,
            "HTTPS_PROXY": emulator.sandbox.aws_url,
            "PULUMI_HOME": str(project.path / "home"),
        }
        run("pulumi", "stack", "init", "prod", env=environ, cwd=project.path)
        plan = run("pulumi", "preview", env=environ, cwd=project.path)
    for address in (
        "aws_subnet.private[1]",
        "aws_eks_cluster.this[0]",
        "aws_sqs_queue.this[0]",
        "app.karpenter",
    ):
        assert f"create {address}" in plan


@pytest.mark.parametrize(
    "file", sorted(ROOT.glob("examples/**/stacks.yaml")), ids=lambda file: file.parent.name
)
def test_an_example_project_loads(file):
    assert load(file).clusters


def anchors(page):
    parsed = tokens(page)
    headings = (
        parsed[index + 1].content for index, token in enumerate(parsed) if token.type == "heading_open"
    )
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    inline = (child for token in tokens(page) for child in token.children or ())
    links = {
        each.attrs["href"] for each in inline if each.type == "link_open" and "://" not in each.attrs["href"]
    }
    known = {}
    for link in sorted(links):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        if anchor:
            known[target] = known.get(target) or anchors(target)
            assert anchor in known[target], link


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []


def test_the_generated_pages_are_current():
    for file, text in runpy.run_path(str(ROOT / "docs/generate.py"))["pages"]().items():
        assert file.read_text(encoding="utf-8") == text, "run: python docs/generate.py"
