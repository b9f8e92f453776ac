"""Run a command in namespaces and cgroups of its own, so that a node can be root and leave nothing behind.

`run` makes the cgroups and starts this module as the box's first process. When that ends, the kernel ends
all the others, and the mounts and the network go with them.
"""

import errno
import os
import platform
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from stacks.sandbox.linux import die_with_parent
from tests.support.paths import ROOT

NAME = "stacks-pods"
"""Of the cgroups, the host and the node."""
CGROUPS = Path("/sys/fs/cgroup")
NAMESPACES = ("--mount", "--pid", "--fork", "--kill-child", "--uts", "--ipc", "--cgroup")
KUBELET_SYSCTLS = (
    "vm/overcommit_memory",
    "vm/panic_on_oom",
    "kernel/panic",
    "kernel/panic_on_oops",
    "kernel/keys/root_maxkeys",
    "kernel/keys/root_maxbytes",
)
"""The kubelet sets these as it starts, and no namespace keeps them from the machine."""


def why_not():
    """What this machine lacks for a box, if anything."""
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        return "it needs Linux on x86-64"
    if os.geteuid():
        return "it needs root"
    if not shutil.which("unshare"):
        return "it needs unshare, from util-linux"
    if refusal := subprocess.run(["unshare", "--net", *NAMESPACES, "true"], capture_output=True).stderr:
        return f"it needs namespaces ({refusal.decode().strip()})"
    if not (CGROUPS / "memory").is_dir():
        return "it needs cgroup v1"
    if not all(os.access(each, os.W_OK) for each in cgroups()):
        return "it needs to make cgroups"
    return None


def is_inside():
    return platform.node() == NAME


def cgroups():
    """This process's folder in each hierarchy."""
    return [mount / path.lstrip("/") for mount, _, path in _hierarchies()]


def run(command, folder, environ, *, online=False):
    """The command's exit status. Of what it wrote under /var, only `folder`/log stays."""
    children = [each / NAME for each in cgroups()]

    def join():
        die_with_parent()
        for each in children:
            (each / "cgroup.procs").write_text("0")

    def clear():
        for each in children:
            _remove_cgroup(each)
        shutil.rmtree(folder / "lib", ignore_errors=True)

    for each in (signal.SIGTERM, signal.SIGHUP):  # So that the cgroups are still removed.
        signal.signal(each, lambda number, _: sys.exit(128 + number))
    clear()  # After a run that was killed outright.
    shutil.rmtree(folder / "log", ignore_errors=True)
    try:
        for each in children:
            _make_cgroup(each)
        first = [sys.executable, "-m", "tests.pods.box", folder, "online" if online else "offline", *command]
        words = ["unshare", *NAMESPACES, *([] if online else ["--net"]), *first]
        with subprocess.Popen(words, env=environ, cwd=ROOT, preexec_fn=join) as box:
            try:
                return box.wait()
            finally:
                box.kill()
    finally:
        clear()


def _hierarchies():
    """For each that is mounted: where, the options of `mount`, and this process's cgroup."""
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        for _, where, kind, options, *_ in reversed(mounts):
            if (kind == "cgroup" and controllers.split(",")[0] in options.split(",")) or (
                kind == "cgroup2" and not controllers
            ):
                yield Path(where), ("-t", kind, "-o", controllers or "rw"), path
                break


def _make_cgroup(folder):
    folder.mkdir()
    for name in ("cpuset.cpus", "cpuset.mems"):  # They start empty, and then admit no process.
        if (folder / name).exists():
            (folder / name).write_text((folder.parent / name).read_text())
    if (folder / "cpu.shares").exists():
        # On a busy machine the whole box would weigh as one process. Now it weighs as `make test`'s four.
        (folder / "cpu.shares").write_text(str(4 * 1024))


def _remove_cgroup(folder):
    """It is busy until the kernel has ended the last process."""
    deadline = time.monotonic() + 60
    while folder.exists():
        try:
            for each, _, _ in os.walk(folder, topdown=False):
                Path(each).rmdir()
        except OSError as error:
            if error.errno != errno.EBUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.1)


def _mount(*words):
    subprocess.run(["mount", "--no-mtab", *words], check=True)


def _cover(path, text):
    """Put a plain file in its place."""
    descriptor, name = tempfile.mkstemp(dir="/run")
    os.write(descriptor, text.encode())
    os.fchmod(descriptor, 0o644)
    os.close(descriptor)
    if not (target := Path(path).resolve()).exists():  # A link into the machine's /run.
        target.parent.mkdir(parents=True, exist_ok=True)
        target.touch()
    _mount("--bind", name, target)


def _furnish(folder, online):
    hierarchies, resolver = list(_hierarchies()), Path("/etc/resolv.conf").read_text()
    _mount("-t", "proc", "proc", "/proc")
    _mount("-t", "tmpfs", "-o", "mode=755", "run", "/run")
    for name in ("lib", "log"):
        (folder / name).mkdir(parents=True)
    for name in ("log", "lib"):
        _mount("--bind", folder / name, f"/var/{name}")
    for name in ("vm", "kernel", "fs"):
        _mount("--bind", "-o", "ro", f"/proc/sys/{name}", f"/proc/sys/{name}")
    for path in (Path("/proc/sys", each) for each in KUBELET_SYSCTLS):
        _cover(path, path.read_text())
    _cover("/etc/resolv.conf", resolver if online else "")
    subprocess.run(["hostname", NAME], check=True)
    if not online:
        _cover("/etc/hosts", f"127.0.0.1 localhost {NAME}\n")
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    # The machine's mounts show every cgroup. New ones have the box's own as their root.
    subprocess.run(["umount", "--no-mtab", "--lazy", "/sys"], check=True)
    _mount("-t", "sysfs", "sysfs", "/sys")
    _mount("-o", "remount,bind,ro", "/sys")
    _mount("-t", "tmpfs", "-o", "mode=755", "cgroups", CGROUPS)
    for where, options, _ in hierarchies:
        where.mkdir()
        _mount(*options, "cgroup", where)
    _mount("--make-rshared", "/")  # For the kubelet. `unshare` has cut the ties to the machine's mounts.


def _first_process(folder, network, *command):
    assert os.getpid() == 1, "Outside a box, this would change the machine's mounts."
    _furnish(Path(folder), network == "online")
    temporary = Path("/var/lib/tmp")
    temporary.mkdir()
    child = subprocess.Popen(command, env={**os.environ, "TMPDIR": str(temporary)})
    while (ended := os.wait())[0] != child.pid:
        pass  # An orphan, such as a container's shim.
    return os.waitstatus_to_exitcode(ended[1])


if __name__ == "__main__":
    sys.exit(_first_process(*sys.argv[1:]))
