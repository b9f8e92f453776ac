"""`make soak`: histories with one seed after another, until enough steps have been taken."""

import os
import random
import time
from collections import Counter
from concurrent.futures import FIRST_COMPLETED, ProcessPoolExecutor, wait
from itertools import count

import click

from bridge.toolchain import SHORT_LIVED_GO
from tests.model.machine import STEPS, live_through


@click.command()
@click.option("--steps", default=5000, help="At least this many.")
@click.option("--seed", default=lambda: random.randrange(10**9), type=int, help="Of the first history.")
@click.option("--workers", default=os.cpu_count() + 1)
@click.option("--keep-going", is_flag=True, help="Do not stop at the first violation.")
def soak(steps, seed, workers, keep_going):
    os.environ.update(SHORT_LIVED_GO)
    seeds, started = count(seed), time.monotonic()
    total, running, violations = Counter(), {}, 0
    with ProcessPoolExecutor(workers) as pool:
        while True:
            while (
                len(running) < workers
                and total["steps"] + len(running) * STEPS < steps
                and (keep_going or not violations)
            ):
                next_seed = next(seeds)
                running[pool.submit(live_through, next_seed)] = next_seed
            if not running:
                break
            for finished in wait(running, return_when=FIRST_COMPLETED).done:
                its_seed = running.pop(finished)
                if error := finished.exception():
                    violations += 1
                    click.echo(f"seed {its_seed}: VIOLATION: {error}")
                else:
                    total += finished.result() + Counter(histories=1)
                    click.echo(f"seed {its_seed}: no violation, {total['steps']} steps so far")
    minutes = (time.monotonic() - started) / 60
    counts = ", ".join(f"{number} {name}" for name, number in total.most_common())
    click.echo(f"From seed {seed}, in {minutes:.0f} min: {counts}; {violations} violations.")
    raise SystemExit(violations > 0)


if __name__ == "__main__":
    soak()
