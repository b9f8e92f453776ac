"""The package works with no checkout around it."""

import os
import shutil
import sys
import sysconfig
import venv
import zipfile

import pytest

from tests.support.paths import ROOT
from tests.support.programs import commit, git, run
from tests.support.sandbox import Kube, wait_for

pytestmark = pytest.mark.slow

PACKAGES = ("bridge", "components", "gitops", "stacks")


def pip(*arguments):
    offline = ("--quiet", "--no-deps", "--no-index", "--disable-pip-version-check")
    run(sys.executable, "-m", "pip", *arguments, *offline, env=os.environ)


def contents(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {each.filename: each.CRC for each in archive.infolist()}


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """What a clone would have: nothing that .gitignore leaves out."""
    folder = tmp_path_factory.mktemp("repository")
    for package in PACKAGES:
        shutil.copytree(ROOT / package, folder / package)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    commit(folder)
    return folder


@pytest.fixture(scope="module")
def wheels(repository, tmp_path_factory):
    built = {}
    for kind, source in {"folder": repository, "git": f"git+{repository.as_uri()}"}.items():
        folder = tmp_path_factory.mktemp("wheel")
        pip("wheel", source, "--no-build-isolation", "--wheel-dir", folder)
        (built[kind],) = folder.glob("*.whl")
    return built


def test_a_folder_and_a_git_url_give_the_same_wheel_with_every_file(repository, wheels):
    packed = contents(wheels["git"])
    assert packed == contents(wheels["folder"])
    tracked = git(repository, "ls-files", *PACKAGES).splitlines()
    assert sorted(name for name in packed if ".dist-info/" not in name) == sorted(tracked)


@pytest.mark.thorough
def test_init_and_up_in_an_empty_folder_as_an_ordinary_user(wheels, project, tmp_path):
    home = tmp_path / "an environment"
    venv.create(home)
    pip("--python", home / "bin/python", "install", wheels["git"])
    # The dependencies are this environment's. A .pth file there, which leads to the checkout, is not read.
    (site,) = home.glob("lib/*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    environ = {**project.environ, "PATH": os.defpath}
    as_user = ["unshare", "--map-user=1000", "--map-group=1000"] if os.geteuid() == 0 else []

    def installed(program, *arguments):
        return run(*as_user, home / "bin" / program, *arguments, env=environ, cwd=project.path)

    assert installed("python", "-c", "import stacks; print(stacks.__file__)").startswith(str(site))
    installed("stacks", "init")
    assert "dev: changed" in installed("stacks", "up")
    cluster = Kube(project.sandbox, "dev")
    account = wait_for(
        lambda: cluster.get("serviceaccount", "karpenter", "kube-system"), "Karpenter's account"
    )
    assert account["metadata"]["annotations"]["eks.amazonaws.com/role-arn"].endswith(":role/dev-karpenter")
