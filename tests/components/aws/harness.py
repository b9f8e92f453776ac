"""Addons without Pulumi, and our modules under plain tofu: many in one root, since a run's cost is fixed."""

import json
import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from bridge.toolchain import TOFU, require
from components.aws.account import MODULES
from components.aws.addon_vars import AwsAddon
from components.aws.preflight import sample_facts
from components.aws.settings import AwsSettings
from components.catalog import builtin
from components.catalog.charts import ChartSources, assemble, parse
from components.catalog.checks import addon_problems
from components.catalog.selection import enabled_addons
from components.parts import Addon, Chart
from stacks.sandbox import Sandbox
from tests.support.module import for_plain_tofu
from tests.support.programs import helm_template


def every_addon(partition: str = "aws") -> dict[str, Any]:
    """Settings for every addon that runs on EKS: `true`, but for those that cannot do without an option."""
    authority = f"arn:{partition}:acm-pca:us-west-2:123456789012:certificate-authority/one"
    return {name: True for name, each in builtin().items() if "aws" in (each.clouds or ["aws"])} | {
        "externalDns": {"zones": ["dev.example.com"]},
        "awsPrivatecaIssuer": {"certificateAuthorityArns": [authority]},
    }


def planned(
    addons: Mapping[str, Any], aws: AwsSettings | None = None, cluster_id: str = "dev", facts: Any = None
) -> dict[str, AwsAddon]:
    """The addons as `EksAddons` would hand them to their modules. Rivals may be among them."""
    aws = aws or AwsSettings.model_validate({"region": "us-west-2", "eks": {"version": "1.34"}})
    chosen, _ = parse(addons, None)
    assert [each for each in addon_problems(chosen, {}, "aws") if "same job" not in each.message] == []
    facts = facts or sample_facts(cluster_id, aws, aws.eks)
    return {
        addon.name: AwsAddon(addon, cluster_id, aws, addon.scope(facts))
        for addon in enabled_addons(chosen, {}, "aws")
    }


@dataclass
class Root:
    folder: Path
    sandbox: Sandbox
    account: str
    region: str = "us-west-2"

    def write(self, calls: Mapping[str, tuple[str, Mapping[str, Any]]]) -> None:
        """Each call is a module's folder and its variables."""
        for name, (module, variables) in calls.items():
            self.add(name, module, variables)

    def add(
        self, name: str, module: str, variables: Mapping[str, Any], wired: Mapping[str, str] = {}
    ) -> None:
        """`wired` holds Terraform expressions; `variables` arrive as they are."""
        call = {
            "source": f"./modules/{module}",
            **{key: f"${{var.{name}.{key}}}" for key in variables},
            **wired,
        }
        files = {
            "provider.tf.json": {"provider": {"aws": {"region": self.region}}},
            f"{name}.auto.tfvars.json": {name: variables},
            f"{name}.tf.json": {
                "variable": {name: {"type": "any"}},
                "module": {name: call},
                "output": {name: {"value": f"${{module.{name}}}"}},
            },
        }
        self.folder.mkdir(exist_ok=True)
        for file, content in files.items():
            (self.folder / file).write_text(json.dumps(content))

    def apply(self, *arguments: str) -> list[dict[str, Any]]:
        """The run's events, in order."""
        lines = self.tofu("apply", "-auto-approve", "-json", "-parallelism=40", *arguments).splitlines()
        return [json.loads(line) for line in lines]

    def changes(self, *arguments: str) -> dict[str, str]:
        """The action that a plan has for each address."""
        events = map(json.loads, self.tofu("plan", "-json", *arguments).splitlines())
        return actions([*events])

    def plan(self) -> dict[str, Any]:
        self.tofu("plan", "-out=plan")
        return json.loads(self.tofu("show", "-json", "plan"))

    @property
    def outputs(self) -> dict[str, Any]:
        state = json.loads((self.folder / "terraform.tfstate").read_text())
        return {name: output["value"] for name, output in state["outputs"].items()}

    def tofu(self, command: str, *arguments: str) -> str:
        if not (self.folder / "modules").exists():
            (self.folder / "modules").symlink_to(MODULES)
            self.tofu("init")
        environ = self.sandbox.environ(os.environ, self.account) | for_plain_tofu(["aws"])
        words = [require(TOFU), command, "-no-color", *arguments]
        done = subprocess.run(
            words, cwd=self.folder, env=environ, capture_output=True, text=True, check=False
        )
        if done.returncode:
            found = [json.loads(line) for line in done.stdout.splitlines() if '"@level":"error"' in line]
            errors = [f"{each['@message']} {each.get('diagnostic', {}).get('detail')}" for each in found]
            raise TofuFailed("\n".join([*errors, done.stderr]))
        return done.stdout


class TofuFailed(Exception):
    pass


def actions(events: list[dict[str, Any]]) -> dict[str, str]:
    changes = [event["change"] for event in events if event["type"] == "planned_change"]
    return {each["resource"]["addr"]: each["action"] for each in changes if each["action"] != "read"}


def assembled(plan: AwsAddon) -> Addon:
    """The addon as the handoff gets it, with samples in place of its module's outputs."""
    role = f"arn:aws:iam::012345678901:role/{plan.addon.name}"
    samples = {"roleArn": role, "zoneIds": ["Z1"], "domainFilters": ["dev.example.com"], "nameServers": []}
    facts = {fact: samples.get(fact, f"the-{output}") for fact, output in plan.outputs.items()}
    return assemble(plan.addon, plan.scope, plan.cloud_part(facts), ChartSources())


def render(folder: Path, chart: Chart) -> list[dict[str, Any]]:
    flags = (f"--namespace={chart.namespace}", "--kube-version=1.34.0")
    return helm_template(chart.release, folder, chart.values, *flags, loader=yaml.CBaseLoader)
