"""Many ClusterStacks on the sandbox's API server: `python -m benchmarks.operator [--stacks N]`.

The controller and Kubernetes' Job controller are real. Each pod is ended at once with a report, so no
tofu runs. It fails unless each stack gets exactly one Job, within the limits below.
"""

import os
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import click
import psutil

from stacks.sandbox import Sandbox
from tests.stacks.operator.harness import Operator
from tests.support.sandbox import Kube, push, wait_for

MEMORY_LIMIT_MIB = 200
IDLE_SECONDS = 30


class Measurement:
    def __init__(self, operator: Operator, names: list[str], max_jobs: int) -> None:
        self.operator, self.names, self.max_jobs = operator, names, max_jobs
        self.faults: list[str] = []
        self._cpu = 0.0

    def converge(self, commit: str) -> None:
        """End every pod that appears, until each stack has had one."""
        ran: Counter[tuple[str, str]] = Counter()
        most, last_seen = 0, time.monotonic()
        while len(ran) < len(self.names) and time.monotonic() - last_seen < 300:
            pods = self.operator.pods("fieldSelector=status.phase=Pending")
            most = max(most, len(pods))
            for pod in pods:
                pod.report("changed")
                ran[pod.order["name"], pod.order["revision"]] += 1
                last_seen = time.monotonic()
            time.sleep(0.5)
        wait_for(lambda: not self.operator.pods(), "the last pod to go", 900)
        if ran != Counter((name, commit) for name in self.names):
            self.faults.append(f"{ran.total()} Jobs ran, and not one for each stack at {commit}")
        if most > self.max_jobs:
            self.faults.append(f"{most} Jobs ran at a time")
        statuses = [
            each["status"] for each in self.operator.admin.call("GET", self.operator.stacks_path)["items"]
        ]
        if behind := sum(
            (each["conditions"][0]["status"], each.get("appliedRevision")) != ("True", commit)
            for each in statuses
        ):
            self.faults.append(f"{behind} stacks are not Ready at {commit}")

    def stay_idle(self) -> None:
        deadline = time.monotonic() + IDLE_SECONDS
        while time.monotonic() < deadline:
            if self.operator.jobs() or self.operator.pods():
                self.faults.append("an idle stack has a Job or a pod")
                return
            time.sleep(2)

    def restart(self) -> None:
        self.operator.kill()
        self.operator.start()
        self._cpu = 0

    def note(self, phase: str, began: float) -> None:
        pid = self.operator.process.pid
        cpu = sum(psutil.Process(pid).cpu_times()[:4])
        peak = int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
        seconds, load = time.monotonic() - began, os.getloadavg()[0]
        click.echo(f"| {phase} | {seconds:.0f} | {cpu - self._cpu:.1f} | {peak:.0f} | {load:.1f} |")
        self._cpu = cpu
        if peak >= MEMORY_LIMIT_MIB:
            self.faults.append(f"the controller took {peak:.0f} MiB")


@click.command(help=__doc__)
@click.option("--stacks", "count", default=1500, show_default=True)
@click.option("--max-jobs", default=50, show_default=True)
def main(count: int, max_jobs: int) -> None:
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        sandbox = Sandbox(folder)
        cleanup.callback(sandbox.down)
        sandbox.up(kubernetes=["bench"])
        operator = Operator(Kube(sandbox, "bench"), folder, "fleet")
        operator.install({"sources": [sandbox.git_url], "state": "s3://unused"}, maxJobs=max_jobs)
        operator.start()
        cleanup.callback(operator.kill)
        measured = Measurement(operator, [f"stack-{index:04}" for index in range(count)], max_jobs)
        _run(measured, sandbox.git_url)
    for fault in measured.faults:
        click.echo(fault, err=True)
    sys.exit(bool(measured.faults))


def _run(measured: Measurement, repository: str) -> None:
    click.echo(
        "| Phase | Seconds | Controller's CPU seconds | Its peak MiB | Load average |\n|---|---|---|---|---|"
    )
    commit, began = push(repository, {}), time.monotonic()
    for name in measured.names:
        measured.operator.create(
            name,
            source={"repository": repository, "path": f"modules/{name}"},
            module={
                "vars": {"name": name, "tags": {"team": "platform"}},
                "providers": {"aws": {"region": "us-west-2"}},
            },
            writeOutputsToSecret={"name": name},
            approvePlan="auto",
            destroyOnDeletion=True,
            interval="24h",
        )
    measured.converge(commit)
    measured.note(f"Create {len(measured.names):,} ClusterStacks, until all are Ready", began)

    began = time.monotonic()
    measured.stay_idle()
    measured.note("Idle", began)

    began = time.monotonic()
    measured.restart()
    measured.stay_idle()
    measured.note("Kill the controller, start it again, and see that it makes no Job", began)


if __name__ == "__main__":
    main()
