"""A project in a temporary folder, driven through the real command line."""

import json
import os
import subprocess
import sys
import tempfile
import textwrap
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest
import yaml

from stacks.sandbox import Sandbox
from stacks.sandbox.environment import is_users_own
from tests.support import forked
from tests.support.paths import ROOT

RELEASE = "533f54d"
TIMEOUT = 1200
_READ_AT_START = ("HOME", "PYTHONPATH", "PYTHONIOENCODING", "PYTHONUTF8", "LANG", "LC_ALL", "TMPDIR")


@dataclass
class Ran:
    status: int
    stdout: str
    stderr: str

    @property
    def output(self):
        return self.stdout + self.stderr

    @property
    def json(self):
        return json.loads(self.stdout)

    def checked(self, status):
        assert "Traceback" not in self.output, self.output
        assert status is None or self.status == status, self.output
        return self

    def cluster(self, name=None):
        """One cluster's entry in --json output; by default the only one."""
        clusters = self.json["clusters"]
        (entry,) = [clusters[name]] if name else clusters.values()
        return entry

    def changes(self, name=None, module=None):
        """(module, address, action) triples, or (address, action) pairs for one module."""
        found = [(each["module"], each["address"], each["action"]) for each in self.cluster(name)["changes"]]
        return [each[1:] for each in found if each[0] == module] if module else found


class Project:
    def __init__(self, path, environ=None):
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)
        clean = {name: value for name, value in os.environ.items() if not is_users_own(name)}
        self.environ = {**clean, "AWS_EC2_METADATA_DISABLED": "true", **(environ or {})}
        self.environ.pop("TF_CLI_CONFIG_FILE", None)

    def write(self, name, text, *, executable=False):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        file.chmod(0o755 if executable else 0o644)
        return file

    def configure(self, clusters, **top):
        """Write stacks.yaml. Providers come from conda-forge, and plans apply by themselves."""
        settings = {"toolchain": {"providers": "conda-forge"}, "defaults": {"approvePlan": "auto"}}
        document = {"version": 1, "project": "test", **settings, **top, "clusters": clusters}
        (self.path / "stacks.yaml").write_text(yaml.safe_dump(document, sort_keys=False), encoding="utf-8")

    def start(self, *arguments, environ=None, cwd=None, **popen):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [sys.executable, "-m", "stacks", *map(str, arguments)],
            cwd=cwd or self.path,
            env={**self.environ, **(environ or {})},
            text=True,
            **streams | popen,
        )

    def run(self, *arguments, status=0, environ=None, cwd=None, afresh=False, **popen):
        """Run `stacks`, and check its exit status (unless that is None) and that it showed no traceback.

        It is forked, unless the test is about how Python starts, or asks for a new process with `afresh`.
        """
        variables = {**self.environ, **(environ or {})}
        if afresh or popen or any(variables.get(each) != os.environ.get(each) for each in _READ_AT_START):
            return self.finish(self.start(*arguments, environ=environ, cwd=cwd, **popen), status=status)
        with tempfile.TemporaryDirectory() as folder:
            streams = [Path(folder, name) for name in ("stdout", "stderr")]
            plugins = partial(forked.use_plugins_of, forked.shared_plugins())
            process = forked.start(
                [*map(str, arguments)], cwd or self.path, variables, streams, prepare=plugins
            )
            process.join(TIMEOUT)
            return Ran(process.exitcode, *(each.read_text() for each in streams)).checked(status)

    def finish(self, process, *, status=0):
        stdout, stderr = process.communicate(timeout=TIMEOUT)
        return Ran(process.returncode, stdout or "", stderr or "").checked(status)

    def handoff(self, cluster="dev"):
        return self.run("outputs", cluster).json

    @property
    def sandbox(self):
        return Sandbox(self.path)


@pytest.fixture
def project(tmp_path):
    made = Project(tmp_path / "my project")
    yield made
    made.sandbox.down()


@pytest.fixture
def release(tmp_path):
    """The variables with which a `Project` runs the release of format 1."""
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=False)
    if archive.returncode:
        pytest.skip(f"this clone does not have the commit {RELEASE}")
    (folder := tmp_path / "release").mkdir()
    subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)
    return {"PYTHONPATH": str(folder)}
