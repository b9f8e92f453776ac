"""`make rules-off`: switch each rule off in a copy of the source, and see that the model notices."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import click

from tests.support.paths import ROOT

MOST_STEPS = 1500


class Sabotage(NamedTuple):
    seed: int
    """Where to begin. It has caught this before, which only saves time."""
    edits: list[tuple[str, str, str]]


def returning(file, function):
    """Make a function do nothing."""
    return file, rf"(def {function}\((?s:.*?)-> None:\n)( +)", r"\1\2return\n\2"


RULES = {
    1: Sabotage(
        1,
        [
            returning("bridge/plugin/call.py", "require_leave_to_write"),
            (
                "bridge/terraform/handler.py",
                r"Admitted(.open.* as module:\n +plan = .*\n)",
                r"Writing\1            module.settle()\n",
            ),
        ],
    ),
    2: Sabotage(
        71,
        [returning("bridge/gate/world.py", each) for each in ("refuse_another_place", "refuse_a_blind_plan")],
    ),
    3: Sabotage(39, [returning("bridge/gate/forward.py", "refuse_a_step_back")]),
    4: Sabotage(510, [("bridge/gate/writing.py", "unfinished=unfinished", "unfinished=None")]),
    5: Sabotage(
        72,
        [
            (
                "bridge/gate/admission.py",
                r"call.propose\(changes\)",
                "call.propose([e for e in changes if not e.is_loss])",
            )
        ],
    ),
    6: Sabotage(42, [("bridge/gate/admission.py", r"was=self.safeguards.protect", "was=False")]),
    7: Sabotage(862, [("bridge/gate/owner.py", r" if each in holders}", " if False}")]),
    8: Sabotage(1, [returning("bridge/plugin/call.py", "hide")]),
}


def is_caught(rule):
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder)
        for package in ("bridge", "components", "gitops", "stacks", "tests"):
            shutil.copytree(ROOT / package, copy / package)
        for file, pattern, replacement in RULES[rule].edits:
            text, found = re.subn(pattern, replacement, (copy / file).read_text(), count=1)
            assert found, f"{file} no longer has {pattern}"
            (copy / file).write_text(text)
        soak = [
            sys.executable,
            "-m",
            "tests.model.soak",
            "--workers=1",
            f"--seed={RULES[rule].seed}",
            f"--steps={MOST_STEPS}",
        ]
        environ = {**os.environ, "PYTHONPATH": folder, "TMPDIR": folder}
        ran = subprocess.run(soak, cwd=copy, env=environ, capture_output=True, text=True, check=False)
    # Only the check that is meant for this rule counts.
    caught = re.search(rf"seed \d+: VIOLATION: rules? [^:]*{rule}[^:]*: .{{,100}}", ran.stdout)
    click.echo(
        f"Rule {rule} off: {caught[0] if caught else f'NOT CAUGHT{os.linesep}{ran.stdout}{ran.stderr}'}"
    )
    return caught is not None


@click.command()
@click.argument("rules", nargs=-1, type=click.IntRange(1, len(RULES)))
def rules_off(rules):
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        raise SystemExit(list(pool.map(is_caught, rules or RULES)).count(False))


if __name__ == "__main__":
    rules_off()
