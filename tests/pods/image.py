"""Build the Dockerfile, and two more images that the node needs. No registry is asked for anything.

`set_up` runs this module in a box, where the mounts of debootstrap and buildah cannot outlive it.
"""

import resource
import shutil
import ssl
import subprocess
import sys
import tempfile
from functools import partial
from hashlib import sha256
from pathlib import Path

from bridge.providers import conda_forge_mirror
from bridge.toolchain import Package, install
from tests.pods import box, tools
from tests.stacks.operator.harness import IMAGE
from tests.support.paths import ROOT
from tests.support.programs import git

WITH_PROVIDERS, PAUSE = "example.com/stacks:with-providers", "example.com/pause:test"
MIRROR = "/opt/providers"
LAYOUT = tools.CACHE / "images"
"""All three, as an OCI image layout."""

# These two stand in for the Dockerfile's base.
PYTHON, SUITE = Package("python", "3.12.15", with_dependencies=True), "bookworm"
BASE = f"python:{PYTHON.version.rpartition('.')[0]}-slim-{SUITE}"
BASE_FILE = f"""
FROM scratch
ADD {SUITE}.tar /
COPY python /opt/python
COPY ca.pem pip.conf /etc/
ENV PATH=/usr/sbin:/usr/bin:/opt/python/bin SSL_CERT_FILE=/etc/ca.pem PIP_CERT=/etc/ca.pem
"""
# As the real one does, it reaps orphans and ends on SIGTERM.
PAUSE_FILE = f"""
FROM {BASE}
USER 65535
ENTRYPOINT ["bash", "-c", "trap exit TERM; sleep infinity & wait"]
"""
# As docs/operator.md tells a user whose Jobs are not to download their providers.
WITH_PROVIDERS_FILE = f"""
FROM {IMAGE}
COPY . {MIRROR}
"""

run = partial(subprocess.run, check=True)


def set_up():
    """Builds only if a file that goes into an image has changed."""
    receipt, digest = LAYOUT.with_suffix(".sha256"), _digest()
    if receipt.exists() and receipt.read_text() == digest:
        return
    receipt.unlink(missing_ok=True)
    shutil.rmtree(LAYOUT, ignore_errors=True)
    install(PYTHON)
    command = [sys.executable, "-m", "tests.pods.image", tools.debian_mirror()]
    if box.run(command, tools.CACHE / "build", tools.environ(), online=True):
        sys.exit("The image did not build.")
    receipt.write_text(digest)


def _digest():
    context = [each[1:] for each in (ROOT / ".dockerignore").read_text().split() if each.startswith("!")]
    inputs = ("Dockerfile", ".dockerignore", __file__, *context)
    names = git(ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard", *inputs).split("\0")
    digest = sha256(repr(tools.PROVIDERS).encode())
    for name in sorted(each for each in names if (ROOT / each).is_file()):
        digest.update(name.encode() + sha256((ROOT / name).read_bytes()).digest())
    return digest.hexdigest()


def _debian(mirror, scratch):
    archive = tools.CACHE / f"{SUITE}.tar"
    if not archive.exists():
        run(["debootstrap", "--variant=minbase", SUITE, scratch / SUITE, mirror], stdout=subprocess.DEVNULL)
        draft = archive.with_suffix(".draft")
        run(["tar", "--create", "--exclude=*.deb", f"--file={draft}", f"--directory={scratch / SUITE}", "."])
        draft.rename(archive)
    return archive


def _base_context(mirror, scratch):
    """With the machine's own trust and package index, since that is how it reaches any package."""
    folder = scratch / "base"
    shutil.copytree(PYTHON.prefix, folder / "python", symlinks=True)
    shutil.copy(_debian(mirror, scratch), folder)
    shutil.copy(ssl.get_default_verify_paths().cafile, folder / "ca.pem")
    settings = subprocess.check_output([sys.executable, "-m", "pip", "config", "list"], text=True)
    indexes = [each.split("'")[1] for each in settings.splitlines() if ".index-url=" in each]
    (folder / "pip.conf").write_text(f"[global]\nindex-url = {indexes[0]}\n" if indexes else "")
    return folder


def _build_all(mirror, scratch):
    conf = scratch / "containers.conf"
    conf.write_text(f'[engine]\nhelper_binaries_dir = ["{tools.UNPACKED}/usr/lib/podman"]\n')
    policy = f"--signature-policy={tools.BUILDAH.prefix}/etc/containers/policy.json"

    def buildah(*words, text=None):
        storage = ["--storage-driver=overlay", f"--root={scratch}/storage", "--runroot=/run/buildah"]
        command = ["buildah", *storage, *words]
        run(["env", f"CONTAINERS_CONF={conf}", *command], input=text, text=True)

    def build(name, context, text):
        # buildah's defaults are higher, and root may lack the right to raise a limit.
        limits = {"nofile": resource.RLIMIT_NOFILE, "nproc": resource.RLIMIT_NPROC}
        current = ["--ulimit={}={}:{}".format(key, *resource.getrlimit(each)) for key, each in limits.items()]
        flags = ["--isolation=chroot", "--pull-never", "--network=host", *current]
        buildah("build", policy, *flags, f"--tag={name}", "--file=-", context, text=text)

    providers, registry = scratch / "providers", "registry.opentofu.org/hashicorp"
    for name in tools.PROVIDERS:
        shutil.copytree(conda_forge_mirror() / registry / name, providers / registry / name)
    build(BASE, _base_context(mirror, scratch), BASE_FILE)
    build(PAUSE, providers, PAUSE_FILE)
    build(IMAGE, ROOT, (ROOT / "Dockerfile").read_text())
    build(WITH_PROVIDERS, providers, WITH_PROVIDERS_FILE)
    for name in (PAUSE, IMAGE, WITH_PROVIDERS):
        buildah("push", policy, "--quiet", "--compression-format=zstd", name, f"oci:{LAYOUT}:{name}")
    buildah("images")


if __name__ == "__main__":
    _build_all(sys.argv[1], Path(tempfile.mkdtemp()))
