"""The box keeps its promises. The tests that need one to end make another inside it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.pods import box
from tests.pods.node import BRIDGE
from tests.support.sandbox import wait_for

pytestmark = pytest.mark.slow

LITTER = """
set -e
mkdir /sys/fs/cgroup/pids/litter /var/log/mount
mount -t tmpfs litter /var/log/mount
setsid sleep 86399 &
echo $! > /sys/fs/cgroup/pids/litter/cgroup.procs
touch /run/litter /var/lib/litter /var/log/littered
"""
RUN = "import os, pathlib, sys; from tests.pods import box; "
RUN += "sys.exit(box.run(['sh', '-c', sys.argv[1]], pathlib.Path(sys.argv[2]), os.environ))"


def start_littering(folder, then):
    return subprocess.Popen([sys.executable, "-c", RUN, LITTER + then, folder])


def litter(folder):
    processes = [
        each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"] == ["sleep", "86399"]
    ]
    mounts = [each for each in Path("/proc/self/mounts").read_text().splitlines() if "litter" in each]
    paths = [Path("/run/litter"), Path("/var/lib/litter"), folder / "lib"]
    paths += [each / box.NAME for each in box.cgroups()]
    return [*processes, *mounts, *filter(Path.exists, paths)]


def test_a_command_that_fails_leaves_nothing(tmp_path):
    assert start_littering(tmp_path, "exit 7").wait() == 7
    assert litter(tmp_path) == []


def test_a_stopped_run_leaves_nothing(tmp_path):
    running = start_littering(tmp_path, "wait")
    wait_for((tmp_path / "log/littered").exists, "the litter")
    running.terminate()
    running.wait()
    assert litter(tmp_path) == []


def test_a_killed_run_leaves_only_folders_and_the_next_removes_them(tmp_path):
    running = start_littering(tmp_path, "wait")
    wait_for((tmp_path / "log/littered").exists, "the litter")
    running.kill()
    running.wait()
    wait_for(lambda: all(isinstance(each, Path) for each in litter(tmp_path)), "its processes to end")
    assert box.run(["true"], tmp_path, os.environ) == 0
    assert litter(tmp_path) == []


def test_no_route_leads_out():
    routes = json.loads(subprocess.check_output(["ip", "-4", "-json", "route", "show", "table", "all"]))
    assert {each["dev"] for each in routes} - {BRIDGE} == {"lo"}


def test_no_setting_of_the_machine_can_be_written():
    real = Path("/proc/self").stat().st_dev
    files = [each for name in ("vm", "kernel", "fs") for each in Path("/proc/sys", name).rglob("*")]
    writable = [each for each in files if not os.statvfs(each).f_flag & os.ST_RDONLY]
    assert Path("/proc/sys/kernel/panic") in writable
    assert [each for each in writable if each.stat().st_dev == real] == []
    assert os.statvfs("/sys/module").f_flag & os.ST_RDONLY
