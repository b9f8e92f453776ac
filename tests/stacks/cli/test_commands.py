"""The command line itself, and `validate`."""

import subprocess
import sys

import pytest
from click.testing import CliRunner

from stacks.cli import COMMANDS, stacks


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command):
    result = CliRunner().invoke(stacks, [command, "--help"], catch_exceptions=False)
    assert (result.exit_code, result.output.startswith("Usage:")) == (0, True)


def test_help_imports_nothing_slow():
    script = (
        "import sys, stacks.cli; print(*{'pulumi', 'pydantic', 'grpc', 'yaml', 'rich'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["upp"], 'Did you mean "up"?'),
        (["up", "--yse"], "--yes"),
        (["up", "dve"], 'no cluster named "dve". Did you mean "dev"?'),
        (["up", "-l", "tier"], "KEY=VALUE"),
        (["up", "-f", "absent.yaml"], "absent.yaml: cannot be read"),
    ],
)
def test_a_usage_error_exits_with_1(project, arguments, message):
    project.configure({"dev": {}})
    assert message in project.run(*arguments, status=1).stderr


@pytest.mark.parametrize(("typed", "offered"), [("stacks pre", "preview"), ("stacks up d", "dev")])
def test_shell_completion(project, typed, offered):
    project.configure({"dev": {}, "prod": {}})
    words = {"_STACKS_COMPLETE": "bash_complete", "COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
    assert project.run(environ=words).stdout == f"plain,{offered}\n"


@pytest.mark.slow
def test_validate_checks_local_modules_without_credentials_or_state(project):
    project.write(
        "queue/main.tf",
        """
        variable "name" { type = string }
        variable "retry" { type = object({ mode = optional(string) }) }
        output "url" { value = var.name }
        """,
    )
    project.write(
        "stacks.yaml",
        """
        project: test
        clusters:
          dev:
            modules:
              orders:
                source: ./queue
                vars:
                  retry: {moed: x}
              other: {source: queue}
            handoff: {url: "${{ modules.orders.uri }}"}
        """,
    )
    assert project.run("validate", status=1, cwd=project.path / "queue").stderr.replace(
        f"{project.path}/", ""
    ).splitlines() == [
        "stacks.yaml:7: clusters.dev.modules.orders.vars.name: the module requires this variable.",
        'stacks.yaml:8: clusters.dev.modules.orders.vars.retry: no attribute named "moed". '
        'Did you mean "mode"?',
        "stacks.yaml:9: clusters.dev.modules.other.source: a local source starts with ./ or ../. "
        'Write "./queue".',
        'stacks.yaml:10: clusters.dev.handoff.url: orders has no output named "uri". Did you mean "url"?',
    ]
    assert not (project.path / ".stacks").exists()
