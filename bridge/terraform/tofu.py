"""Run one tofu command for a module: with pooled providers where it may, and with its output reported."""

from collections.abc import Collection, Sequence
from contextlib import closing, nullcontext
from dataclasses import replace
from functools import cached_property

from bridge.errors import BridgeError
from bridge.pool.lease import Lease
from bridge.pool.route import Route
from bridge.pool.usage import words_in
from bridge.terraform import messages
from bridge.terraform.folder import WorkFolder
from bridge.terraform.hooks import words
from bridge.terraform.process import Finished
from bridge.terraform.workplace import Seat, Workplace
from bridge.toolchain import SHORT_LIVED_GO

_PROVIDER_GONE = ("Plugin did not respond", "Plugin error", "Request cancelled")
_UNATTENDED = ("TF_IN_AUTOMATION", "TF_INPUT")


class TofuError(BridgeError):
    """Tofu ran, and failed."""

    output = ""
    saved_all = False
    """Whether tofu and its providers lived to the end, so that the state has all that they made."""


class Tofu:
    def __init__(self, folder: WorkFolder, environ: dict[str, str]) -> None:
        self.folder, self.environ = folder, environ
        self._call, self._spec = folder.call, folder.spec
        self.place = Workplace(folder)
        self._has_planned_again = False
        self.types_in_state: Collection[str] | None = None
        """A trimmed schema must keep these, although the configuration may no longer name them."""

    @cached_property
    def route(self) -> Route:
        return Route(self._spec, self.folder.path, self.environ, self._call.log)

    def succeed(self, *arguments: str) -> Finished:
        finished = self.run(*arguments)
        if finished.status:
            raise failure(finished)
        return finished

    def run(self, subcommand: str, *arguments: str, seat: Seat | None = None) -> Finished:
        with nullcontext(seat) if seat else self.place.entered(subcommand) as taken:
            if subcommand in ("get", "init"):
                finished = self._start(taken, subcommand, *arguments)
            else:
                finished = self._run_pooled(taken, subcommand, *arguments)
        if finished.status >= 0:
            self.folder.supervisor.forget()
        if subcommand == "plan" and self.place.missed_a_file and not self._has_planned_again:
            self._has_planned_again = True
            return self.run(subcommand, *arguments)
        return finished

    def run_attached(self, words: Sequence[str], *, capture: bool) -> Finished:
        """A person's own command, on their terminal and with providers of its own."""
        environ = {name: each for name, each in self.environ.items() if name not in _UNATTENDED}
        # These evaluate the configuration as our plan does. The others read it as `state` does.
        plans = words[0] in ("plan", "apply", "destroy", "refresh")
        with self.place.entered("plan" if plans else "state") as seat:
            return self.folder.supervisor.run_attached(
                [*self._program(), *words], cwd=seat.cwd, environ=environ | seat.variables, capture=capture
            )

    def _start(self, seat: Seat, subcommand: str, *arguments: str, lease: Lease | None = None) -> Finished:
        program = self._program()
        # A provider or a provisioner that tofu started itself would inherit the tuning.
        childless = subcommand in ("get", "init") or (lease and lease.serves_all and subcommand != "apply")
        tuning = SHORT_LIVED_GO if childless else {}
        prints_secrets = subcommand in ("show", "state")
        try:
            return self.folder.supervisor.run(
                [*program, subcommand, *arguments],
                cwd=seat.cwd,
                environ={**tuning, **self.environ, **seat.variables, **(lease.variables if lease else {})},
                on_start=lease.hand_to if lease else None,
                on_line=None if prints_secrets else self._report,
                should_interrupt=lambda: self._should_interrupt(subcommand),
            )
        except OSError as error:
            raise BridgeError(f"cannot run {program[0]}: {error.strerror}.") from error

    def _run_pooled(self, seat: Seat, subcommand: str, *arguments: str) -> Finished:
        def named() -> set[str]:
            called = (each["Dir"] for each in self.folder.manifest.read().values())
            return words_in(seat.cwd, called, self.place.files.values()).union(self.types_in_state or ())

        lease = self.route.lease(named, seat.providers_cwd, lasting=subcommand == "apply")
        if lease is None:
            return self._start(seat, subcommand, *arguments)
        with closing(lease):
            finished = self._start(seat, subcommand, *arguments, lease=lease)
            outcome = lease.end()
        for address, pids in outcome["served_by"].items():
            for pid in pids:
                self._call.log(f"{subcommand} used {address.partition('/')[2]} from the pool (pid {pid}).")
        return replace(finished, crashes=tuple(outcome["crashes"]))

    def _program(self) -> list[str]:
        if not self._spec.command:
            return [self.environ["STACKS_EXECUTOR"]]
        wrapper = words(self._spec.command)
        home = self.folder.home_of(wrapper)
        return [str(home / word) if (home / word).is_file() else word for word in wrapper]

    def _should_interrupt(self, subcommand: str) -> bool:
        if subcommand == "apply":
            return self._call.interrupted
        return subcommand == "plan" and self._call.stopping

    def _report(self, line: str) -> None:
        message = messages.parse(line)
        if text := message.get("@message", "").strip():
            self._call.log(text)
        if progress := messages.progress(message):
            self._call.progress(progress)


def failure(finished: Finished) -> TofuError:
    errors = messages.errors(finished.stdout)
    error = TofuError(_cause(finished, errors))
    lost_a_provider = finished.crashes or any(each.startswith(_PROVIDER_GONE) for each in errors)
    error.output, error.saved_all = (
        finished.stdout,
        bool(finished.status > 0 and errors and not lost_a_provider),
    )
    return error


def _cause(finished: Finished, errors: list[str]) -> str:
    if finished.status < 0:
        return f"tofu was killed by signal {-finished.status}. The next run names what may be orphaned."
    if errors:
        return "\n\n".join([*finished.crashes, *errors])
    _, first, rest = finished.stderr.partition("Error: ")
    return (rest if first else finished.stderr).strip() or f"tofu exited with status {finished.status}."
