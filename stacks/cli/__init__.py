"""The `stacks` command. A subcommand's module is imported only when it runs, so `--help` is instant."""

import gc
import io
import os
import sys
from importlib import import_module
from typing import NoReturn

import click

from bridge.errors import BridgeError, did_you_mean

COMMANDS = {
    "up": "Plan, get approval, apply, and publish the handoff.",
    "preview": "Show the plan. Changes nothing.",
    "render": "Print the manifests that GitOps will apply.",
    "drift": "Compare the cloud and the handoff with what was applied.",
    "reconcile": "One unattended pass: apply, repair or report, as configured.",
    "destroy": "Tear clusters down, in order.",
    "versions": "Show what is pinned, what runs and what is available.",
    "upgrade": "Move some clusters' pinned versions. Applies nothing.",
    "history": "Show who applied what, and when.",
    "outputs": "Print a cluster's handoff.",
    "values": "Write the values files, or check that they are current.",
    "validate": "Check the configuration, without credentials.",
    "check": "Check the handoff against what reads it.",
    "status": "Follow each value down the live chain.",
    "pause": "Stop syncing one app, for a fix by hand.",
    "resume": "Sync a paused app again.",
    "graph": "Print modules, handoff keys and apps as Mermaid.",
    "comment": "Post a saved preview on a pull request.",
    "init": "Start a project.",
    "adopt": "Take over what an old Terraform state manages.",
    "schema": "Print a JSON Schema.",
    "doctor": "Check tools, credentials, state and cluster access.",
    "tofu": "Run plain tofu on one module's state.",
    "eject": "Write a module as a plain OpenTofu root.",
    "unlock": "Release the locks of a dead run.",
    "kubeconfig": "Print a kubeconfig for a cluster.",
    "sandbox": "Start, stop or enter the local sandbox.",
    "operator": "Run inside a cluster: the controller, and its install.",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"stacks.cli.{cmd_name}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            ctx.fail(f'No command named "{args[0]}".{did_you_mean(args[0], COMMANDS)}')
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="pulumi-gitops-bridge")
@click.pass_context
def stacks(context: click.Context) -> None:
    """Run Terraform modules up to the GitOps bootstrap, and hand their outputs to Argo CD.

    Exit status: 0 done; 1 any error; 2 drift, or a plan that waits for approval.
    """
    if os.environ.get("NO_COLOR"):
        context.color = False
    if os.environ.get("STACKS_SANDBOX") and os.environ.get("HTTPS_PROXY") == os.environ.get("HTTP_PROXY"):
        # `sandbox env` set it for other tools. Ours heed the endpoint, and have programs and charts to fetch.
        os.environ.pop("HTTPS_PROXY", None)


def main() -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A terminal that lacks a character is no error.
    try:
        status = stacks.main(prog_name="stacks", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        status = 1  # Click's own 2 is ours for drift.
    except click.Abort:
        status = 1
    except (BridgeError, OSError) as error:
        click.echo(error, err=True)
        status = 1
    gc.freeze()  # Collecting at exit takes a third of a second.
    sys.exit(status or 0)
