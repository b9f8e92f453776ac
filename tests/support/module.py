"""One module, driven through its handler as the engine would, with real tofu and no Pulumi."""

import json
import subprocess
from dataclasses import replace

import pytest

from bridge.plugin.call import Call
from bridge.plugin.handler import PartialFailure, Stored
from bridge.pool import serving
from bridge.providers import mirror
from bridge.terraform.environment import STATE_KEY_VARIABLE
from bridge.terraform.handler import ModuleHandler
from bridge.terraform.spec import Result, Spec
from bridge.toolchain import TOFU, require


class Module:
    def __init__(self, project, name="m"):
        self.project, self.name = project, name
        self.stored = None
        self.events = []
        self.options = {}

    def call(self, *, preview=False):
        self.events = []
        urn = f"urn:pulumi:dev::test::gitops-bridge:index:TerraformModule::{self.name}"
        call = Call(urn, self.project.path, self.project.environ, self.events.append, preview=preview)
        if self.options:
            call.options = call.options.model_copy(update=self.options)
        return call

    def check(self, source="./m", **settings):
        declared = replace(Spec(source=source, provider_source="conda-forge"), **settings).to_inputs()
        return ModuleHandler().check(self.call(), self.stored.inputs if self.stored else {}, declared)

    def differs(self, *source, **settings):
        inputs = self.check(*source, **settings)
        return ModuleHandler().differs(self.call(), self.stored, inputs)

    def preview(self, *source, **settings):
        inputs = self.check(*source, **settings)
        return Result.from_outputs(
            ModuleHandler().apply(self.call(preview=True), self.stored, inputs)
        ).outputs

    def up(self, *source, **settings):
        inputs = self.check(*source, **settings)
        try:
            self.stored = Stored(inputs, ModuleHandler().apply(self.call(), self.stored, inputs))
        except PartialFailure as failure:
            self.stored = Stored(inputs, failure.outputs)
            raise
        return Result.from_outputs(self.stored.outputs).outputs

    def refresh(self):
        self.stored = Stored(self.stored.inputs, ModuleHandler().read(self.call(), self.stored))

    def delete(self):
        ModuleHandler().delete(self.call(), self.stored)

    @property
    def changes(self):
        """What the last call planned, as (address, action)."""
        return [(each.address, each.action) for event in self.events for each in event.changes]

    @property
    def said(self):
        return "\n".join(event.model_dump_json() for event in self.events)

    @property
    def state_file(self):
        return self.project.path / f".stacks/state/terraform/test/dev/{self.name}.tfstate"


def resources_in(state_file):
    return sorted(each["name"] for each in json.loads(state_file.read_text())["resources"])


def for_plain_tofu(providers):
    """Without a state key, an `unlock` in another test would take this tofu for its lock's holder."""
    return {
        "TF_CLI_CONFIG_FILE": str(mirror(providers)),
        "CHECKPOINT_DISABLE": "1",
        STATE_KEY_VARIABLE: "plain",
    }


def tofu(folder, *arguments, environ, program=None, providers=(), status=0):
    """Plain tofu, as a user would run it."""
    environ = {**environ, **for_plain_tofu(providers)}
    command = [program or require(TOFU), *arguments]
    done = subprocess.run(command, cwd=folder, env=environ, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def module(project):
    return Module(project)


@pytest.fixture
def pool(project):
    """Running providers, as under `stacks`. Without it a Module takes the stock path, as under `pulumi`."""
    with serving(1) as variables:
        project.environ |= variables
        yield
