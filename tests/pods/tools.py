"""The programs that the node and the image's build need. They go into the cache, not onto the machine."""

import os
import subprocess
import sysconfig
import tempfile
from pathlib import Path

from bridge.providers import add_to_mirror
from bridge.toolchain import HELM, Package, cache_dir, install, require
from stacks.sandbox.environment import KUBECTL
from stacks.sandbox.services import KUBERNETES, install_cluster_packages

CACHE = cache_dir() / "pods"
BUILDAH = Package("buildah", "1.43.0", with_dependencies=True)
CNI = Package("cni-plugins", "1.3.0")
CONDA_FORGE = (
    KUBERNETES,
    Package("kubernetes-node", KUBERNETES.version),
    Package("runc", "1.4.1", with_dependencies=True),
    Package("coredns", "1.8.4"),
    BUILDAH,
)
DEBIAN = ("containerd", "debootstrap", "iproute2", "netavark", "nftables", "socat")
UNPACKED = CACHE / "-".join(DEBIAN)
PROVIDERS = ("aws",)


def set_up():
    """All of it, since nothing can be fetched from inside the box."""
    install_cluster_packages()
    for package in (*CONDA_FORGE, CNI, KUBECTL):
        install(package)
    for name in PROVIDERS:
        add_to_mirror(name)
    if not UNPACKED.exists():
        _unpack_debian_packages()


def environ():
    folders = [
        *(each.prefix / "bin" for each in CONDA_FORGE),
        require(HELM).parent,
        *(UNPACKED / each for each in ("usr/bin", "usr/sbin", "bin", "sbin")),
    ]
    libraries = (UNPACKED / each / sysconfig.get_config_var("MULTIARCH") for each in ("usr/lib", "lib"))
    return {
        **os.environ,
        "PATH": os.pathsep.join([*map(str, folders), os.environ["PATH"]]),
        "LD_LIBRARY_PATH": os.pathsep.join(map(str, libraries)),
        "DEBOOTSTRAP_DIR": str(UNPACKED / "usr/share/debootstrap"),
    }


def debian_mirror():
    """The one that the machine's apt uses."""
    ask = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    if not subprocess.check_output(ask):
        subprocess.run(["apt-get", "update"], check=True)
    return subprocess.check_output(ask, text=True).split()[0]


def _unpack_debian_packages():
    """With the libraries that the machine lacks. Installing containerd would start it as a service."""
    print(f"Fetching {', '.join(DEBIAN)} from {debian_mirror()}", flush=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        only_fetch = ["--download-only", "--reinstall", f"--option=Dir::Cache::Archives={folder}"]
        quietly = ["-qq", "--no-install-recommends", "--option=APT::Sandbox::User=root"]
        subprocess.run(["apt-get", "install", *only_fetch, *quietly, *DEBIAN], check=True)
        for archive in Path(folder).glob("*.deb"):
            subprocess.run(["dpkg-deb", "--extract", archive, f"{folder}/root"], check=True)
        Path(folder, "root").rename(UNPACKED)
