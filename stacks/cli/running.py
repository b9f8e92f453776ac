"""What every fleet command does around its work: signals, progress, prompts and results."""

import json
import os
import signal
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import click

from bridge.run import RunOptions
from stacks.cli.options import Selection
from stacks.fleet import removed
from stacks.fleet.approval import Ask
from stacks.fleet.results import FleetResult, Outcome
from stacks.fleet.session import Session
from stacks.report import text
from stacks.report.progress import Progress
from stacks.report.words import one_line

FIRST_SIGNAL = (
    "Stopping: what is in flight will finish, and nothing new will start. Ctrl-C again interrupts it."
)
SECOND_SIGNAL = (
    "Interrupting tofu. It saves its state, but resources in flight may be replaced by the next run."
)


@contextmanager
def session_for(chosen: Selection, **options: Any) -> Iterator[Session]:
    command = str(click.get_current_context().info_name)
    with (
        Progress(chosen.config.dir, command, verbose=chosen.verbose) as progress,
        Session(chosen.config, progress, RunOptions(**options), chosen.parallel) as session,
    ):

        def on_signal(*_: object) -> None:
            message = SECOND_SIGNAL if session.stopping else FIRST_SIGNAL
            session.request("interrupt" if session.stopping else "stop")
            os.write(sys.stderr.fileno(), f"\n{message}\n".encode())

        with _handling(on_signal, signal.SIGINT, signal.SIGTERM):
            yield session


def asker(session: Session, question: str) -> Ask | None:
    """None where nobody is there to ask."""

    def ask(plans: Mapping[str, Outcome]) -> bool:
        assert isinstance(session.reporter, Progress)
        with session.reporter.paused(), _handling(signal.default_int_handler, signal.SIGINT, signal.SIGTERM):
            click.echo("\n".join(text.plans(plans)), err=True)
            for name, plan in plans.items():
                click.echo(text.summary(name, plan), err=True)
            return click.confirm(question, err=True)

    return ask if sys.stdin.isatty() and sys.stderr.isatty() else None


def with_removed(chosen: Selection, session: Session, result: FleetResult) -> FleetResult:
    """A run over the whole fleet also reports the clusters that have left it."""
    return result if chosen.names or chosen.labels or session.stopping else removed.reported(session, result)


def finish(
    chosen: Selection,
    session: Session,
    result: FleetResult,
    *,
    document: str | None = None,
    unseen: bool = False,
) -> int:
    """Print the result, or `document` in its place, and give the exit status.

    With `unseen`, nobody was shown the plans before they were applied, so they are printed too.
    """
    progress = session.reporter
    assert isinstance(progress, Progress)
    if chosen.as_json:
        document = json.dumps(result.as_json(), indent=2)
    for line in _as_text(result, unseen) if document is None else [document]:
        click.echo(line)
    for name, outcome in result.clusters.items():
        for warning in (each for each in outcome.warnings if (name, each) not in progress.warned):
            click.echo(f"{click.style('warning', fg='yellow')}: {name}: {one_line(warning)}", err=True)
    for name, outcome in result.having("pending").items():
        click.echo(f"{name}: {outcome.message} {_how_to_approve(outcome)}", err=chosen.as_json)
    _print_errors(result)
    if result.having("failed"):
        click.echo(f"The run's log: {os.path.relpath(progress.log_file)}", err=True)
    return result.exit_status


def exit_status_of(outcomes: Mapping[str, Outcome]) -> int:
    """For a command that has printed its own result. This prints why a cluster is not in it."""
    result = FleetResult(outcomes)
    _print_errors(result)
    return 1 if result.having("failed", "skipped") else 0


def _print_errors(result: FleetResult) -> None:
    for name, outcome in result.having("failed").items():
        click.echo(f"{click.style('error', fg='red', bold=True)}: {name}: {outcome.message}", err=True)


def _as_text(result: FleetResult, unseen: bool) -> Iterator[str]:
    shown = {
        name: replace(outcome, plan=None, manifests=None) if outcome.applied and not unseen else outcome
        for name, outcome in result.with_plans.items()
    }
    yield from text.plans(shown)
    yield from (text.summary(name, outcome) for name, outcome in result.clusters.items())
    if not result.clusters:
        yield "No cluster is selected."


def _how_to_approve(outcome: Outcome) -> str:
    if click.get_current_context().info_name == "destroy":
        return f"To destroy it, pass --approve {outcome.plan_id}, or --yes."
    if click.get_current_context().params.get("targets"):
        return f"To apply it, pass the same --target and --approve {outcome.plan_id}."
    return f'To apply it, pass --approve {outcome.plan_id}, or set:\n  approvePlan: "{outcome.plan_id}"'


@contextmanager
def _handling(handler: Any, *numbers: signal.Signals) -> Iterator[None]:
    before = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, previous in before.items():
            signal.signal(number, previous)
