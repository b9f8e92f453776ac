"""Pulumi's Automation API, made to start the CLI our way, and every other use of the SDK's insides."""

import sys
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import partial
from typing import Any

import pulumi
from pulumi import automation
from pulumi.automation._stack import StackInitMode
from pulumi.runtime.stack import run_pulumi_func
from semver import VersionInfo

from bridge.toolchain import PULUMI, require
from stacks.engine.command import Pulumi
from stacks.engine.releases import AUTOMATION_DIALECT


class _Command(automation.PulumiCommand):
    def __init__(self, cli: Pulumi) -> None:
        self._cli = cli
        self.command = str(require(PULUMI))
        self.version = VersionInfo.parse(AUTOMATION_DIALECT)

    def run(
        self,
        args: list[str],
        cwd: str,
        additional_env: Mapping[str, str],
        on_output: Callable[[str], Any] | None = None,
        on_error: Callable[[str], Any] | None = None,
    ) -> automation.CommandResult:
        cli = self._cli.with_variables(additional_env)
        return automation.CommandResult(stdout=cli.run(args), stderr="", code=0)


class _Workspace(automation.LocalWorkspace):
    def select_stack(self, stack_name: str) -> None:
        """Every command names its stack."""


class _Stack(automation.Stack):
    """Each of these would start the CLI again after an update, and derive the passphrase's key again."""

    def outputs(self) -> automation.OutputMap:
        return {}

    def info(self, show_secrets: bool = True) -> automation.UpdateSummary:
        return automation.UpdateSummary("update", datetime.now(), "", {}, {}, "succeeded")


def _unless_from_an_abandoned_program(report: Callable[[Any], Any], unraisable: Any) -> None:
    """When an update fails, the SDK drops its program's coroutines, which complain as they are collected."""
    code = getattr(unraisable.object, "cr_code", None)
    if not (code and code.co_filename.startswith(pulumi.__path__[0])):
        report(unraisable)


sys.unraisablehook = partial(_unless_from_an_abandoned_program, sys.unraisablehook)


def open_stack(cli: Pulumi, name: str) -> automation.Stack:
    workspace = _Workspace(work_dir=str(cli.work_dir), pulumi_command=_Command(cli))
    return _Stack(name, workspace, StackInitMode.SELECT)


async def run_to_its_end(program: Callable[[], None]) -> None:
    """Run a program in this process, and wait for all that it registers."""
    await run_pulumi_func(program)


def intercept(wrap: Callable[[Any], Any]) -> None:
    """Put something before the running program's resource monitor. Outputs that it omits are unknown."""
    settings: Any = pulumi.runtime.settings.SETTINGS
    settings.monitor, settings.dry_run = wrap(settings.monitor), True


def exports() -> dict[str, Any]:
    """What the running program has passed to `pulumi.export`."""
    stack: Any = pulumi.runtime.get_root_resource()
    return dict(stack.outputs)
