"""What one command costs: time, and the CPU and memory of every process that it starts."""

import ctypes
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

SAMPLE_SECONDS = 0.5
_PR_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    python_cpu: float
    """The part of `cpu` that is our own code's. It is sampled, so a process's last moments are missed."""
    memory: int
    """The peak, in bytes, of the tree's proportional set size: a page that several share counts once."""
    load: float
    """The machine's load average over the command's last minute."""

    def __str__(self) -> str:
        ours = f" ({self.python_cpu:.1f} in Python)" if self.python_cpu else ""
        return f"{self.wall:.1f} s, {self.cpu:.1f} CPU s{ours}, {self.memory >> 20} MiB"


def median(costs: Iterable[Cost]) -> Cost:
    """The run that took the middle time."""
    by_time = sorted(costs, key=lambda each: each.wall)
    return by_time[len(by_time) // 2]


def measure(command: Sequence[str | Path], cwd: Path, environ: Mapping[str, str]) -> Cost:
    """Linux only."""
    # Pulumi does not wait for its plugins. As our own orphans, they count.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    emulator = set(psutil.Process().children(recursive=True))
    with tempfile.TemporaryFile("w+") as output:
        started, cpu_before, peak = time.monotonic(), _cpu_of_the_ended(), 0
        process = subprocess.Popen(
            command, cwd=cwd, env=environ, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
        next_sample, in_python = started, dict[psutil.Process, float]()
        while process.poll() is None:
            if time.monotonic() > next_sample:
                running = set(psutil.Process().children(recursive=True)) - emulator
                peak = max(peak, _memory(running))
                in_python |= _cpu_in_python(running)
                now = time.monotonic()
                next_sample = now + min(max(0.05, (now - started) / 10), SAMPLE_SECONDS)
            time.sleep(0.01)
        _, lingering = psutil.wait_procs(set(psutil.Process().children()) - emulator, timeout=10)
        wall = time.monotonic() - started
        if process.returncode or lingering:
            output.seek(0)
            raise SystemExit(
                f"{command}: status {process.returncode}, left {lingering}\n{output.read()[-4000:]}"
            )
    return Cost(wall, _cpu_of_the_ended() - cpu_before, sum(in_python.values()), peak, os.getloadavg()[0])


def _cpu_of_the_ended() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _cpu_in_python(processes: set[psutil.Process]) -> dict[psutil.Process, float]:
    python, seconds = Path(sys.executable).resolve(), {}
    for process in processes:
        with suppress(psutil.Error):
            if Path(process.exe()) == python:
                times = process.cpu_times()
                seconds[process] = times.user + times.system
    return seconds


def _memory(processes: set[psutil.Process]) -> int:
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total
