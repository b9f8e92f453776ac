"""A checkout of the project, in which the real command line runs, and may be killed."""

import os
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import psutil
import yaml

from bridge.gate import sealing
from tests.support import forked
from tests.support.programs import git
from tests.support.project import TIMEOUT, Project, Ran

VICTIMS = ("stacks", "pulumi", "plugin", "tofu", "all")
_MARK = "MODEL_CHECKOUT"


@dataclass(frozen=True)
class Module:
    """An entry under `modules`. Its objects are named after `name`, which a rename does not change."""

    kind: str
    name: str
    size: int = 1
    generation: int = 0
    protect: bool = False
    moved_from: str | None = None

    def __repr__(self):
        extras = ["protected"] * self.protect + [f"from {self.moved_from}"] * bool(self.moved_from)
        return " ".join([f"{self.size} {self.kind} {self.name}-*-{self.generation}", *extras])

    def wanted(self):
        return [f"{self.name}-{index}-{self.generation}" for index in range(self.size)]

    def grown(self):
        return replace(self, size=self.size % 3 + 1)

    def settings(self, world):
        given = {"name": self.name, "size": self.size, "generation": self.generation}
        entry = {"source": f"./modules/{self.kind}", "vars": given, "protect": self.protect}
        if self.kind != "parameter":
            given["cloud"] = str(world.cloud)
        if self.kind == "thing":
            given["password"] = "${{ secretEnv.PASSWORD }}"
            run = f'echo "using $KEY"; echo hook {self.name} >> {world.journal}'
            entry["hooks"] = {"postApply": {"run": run, "env": {"KEY": given["password"]}}}
        return entry | ({"movedFrom": self.moved_from} if self.moved_from else {})


class Checkout(Project):
    def __init__(self, path, world):
        super().__init__(path, {_MARK: str(path)})
        self.world, self.modules = world, {}
        self.clone()

    def clone(self):
        """Afresh: all that was not committed is lost."""
        shutil.rmtree(self.path)
        shutil.copytree(Path(__file__).with_name("modules"), self.path / "modules")
        git(self.path, "init", "--template=")
        git(self.path, "remote", "add", "origin", "git@example.com:p.git")

    def stacks(self, *arguments, environ, approve_plan=None, kill=None):
        """`kill` is a victim, and how many changes to the cloud and the backend it lives to see."""
        modules = {key: each.settings(self.world) for key, each in self.modules.items()}
        cluster = {"modules": modules, **({"approvePlan": approve_plan} if approve_plan else {})}
        document = {"project": "model", "state": self.world.url, "clusters": {"prod": cluster}}
        self.write("stacks.yaml", yaml.safe_dump({**document, "toolchain": {"providers": "conda-forge"}}))
        streams = [self.world.home / name for name in ("stdout", "stderr")]
        process = forked.start(
            arguments, self.path, self.environ | environ, streams, prepare=_without_slow_digests
        )
        self.was_killed = kill is not None and self._kill(process, *kill)
        process.join(TIMEOUT)
        if self.was_killed:
            self._wait_for_survivors()
        return Ran(process.exitcode, *(each.read_text() for each in streams))

    def _kill(self, process, victim, changes):
        seen = self._times()
        while process.is_alive():
            now = self._times()
            changes, seen = changes - len(now ^ seen), now
            if changes <= 0 and (victims := _chosen(process.pid, victim)):
                for each in victims:
                    with suppress(psutil.NoSuchProcess):
                        each.kill()
                return True
            time.sleep(0.005)
        return False

    def _times(self):
        """Without Pulumi's history and backups, which would take most of the moments."""
        times = set()
        for folder in (
            self.world.cloud,
            self.world.store / "terraform/model/prod",
            self.world.store / ".pulumi/stacks/model",
        ):
            with suppress(FileNotFoundError):
                times |= {(each.name, each.stat().st_mtime_ns) for each in os.scandir(folder)}
        return times

    def _wait_for_survivors(self):
        """Tofu is meant to finish alone, and so may Pulumi."""
        deadline = time.monotonic() + 60
        while left := [each for each in psutil.process_iter() if self._is_ours(each)]:
            assert time.monotonic() < deadline, f"these outlive the run: {[each.cmdline() for each in left]}"
            time.sleep(0.1)

    def _is_ours(self, process):
        with suppress(psutil.Error):
            return process.environ().get(_MARK) == str(self.path)
        return False


def _chosen(pid, victim):
    """Of the command's own processes."""
    word = {"pulumi": "/pulumi ", "plugin": "pulumi-resource-gitops-bridge", "tofu": "/tofu apply"}.get(
        victim, ""
    )
    found = []
    with suppress(psutil.NoSuchProcess):
        command = psutil.Process(pid)
        found += [command] * (victim in ("stacks", "all"))
        for each in command.children(recursive=True) if victim != "stacks" else ():
            with suppress(psutil.Error):
                found += [each] * (word in " ".join(each.cmdline()))
    return found


def _without_slow_digests():
    sealing.slow_to_guess = lambda digest, _: digest  # Slow on purpose, and no rule depends on it.
