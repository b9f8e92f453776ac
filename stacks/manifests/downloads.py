"""Fetch charts, their dependencies and Git revisions, each once. Exact chart versions stay cached."""

import base64
import json
import os
import re
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from bridge.toolchain import HELM, cache_dir, require
from gitops.unknown import is_unknown
from stacks.manifests.errors import Unavailable
from stacks.manifests.programs import output_of
from stacks.web import is_loopback

OFFLINE_VARIABLE = "STACKS_OFFLINE"
_EXACT = re.compile(r"v?\d+\.\d+\.\d+([-+][\w.+-]+)?")


class Login(NamedTuple):
    username: str
    password: str

    @property
    def basic(self) -> str:
        return base64.b64encode(f"{self.username}:{self.password}".encode()).decode()


class Downloads:
    """For one run and all its threads. `scratch` is a private folder that lasts as long."""

    def __init__(self, scratch: Path, *, offline: bool = False) -> None:
        self._scratch, self._offline = scratch, offline
        self.logins: dict[str, Login] = {}
        """By the URL of a repository."""
        self.passing: set[str] = set()
        """Repositories whose charts are not to be kept, as the sandbox's."""
        self._made: dict[object, Future[Path]] = {}
        self._lock = threading.Lock()

    @property
    def limits(self) -> dict[str, str]:
        """Variables for a program that fetches by itself, as Kustomize does. Offline, they stop it."""
        if not (self._offline or os.environ.get(OFFLINE_VARIABLE)):
            return {}
        nowhere = dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), "http://127.0.0.1:0")
        return {**nowhere, "NO_PROXY": "", "no_proxy": "", "GIT_ALLOW_PROTOCOL": "file"}

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch))

    def once(self, key: object, make: Callable[[], Path]) -> Path:
        """Threads that ask for the same wait for the first, and share its failure too."""
        with self._lock:
            is_first = key not in self._made
            result = self._made.setdefault(key, Future())
        if is_first:
            try:
                result.set_result(make())
            except BaseException as error:
                result.set_exception(error)
        return result.result()

    def chart(self, repo: str, name: str, version: str) -> Path:
        """The chart's folder, which nobody may change."""
        self._require_leave(f"the chart {name} is in a Helm repository", repo)
        repo = repo.rstrip("/") if "://" in repo else f"oci://{repo.rstrip('/')}"

        def pull(into: Path) -> None:
            reference = f"{repo}/{name}" if repo.startswith("oci://") else f"{_alias(repo)}/{name}"
            flags = [f"--version={version}", "--untar", f"--untardir={into}"]
            self._helm([repo], "pull", *flags, "--", reference)

        try:
            lasts = bool(_EXACT.fullmatch(version)) and repo not in self.passing
            folder = self._fetched((repo, name, version), pull, lasts=lasts)
        except Unavailable as error:
            raise Unavailable(f"the chart {name} {version} could not be fetched: {error}") from None
        return next(each.parent for each in folder.glob("*/Chart.yaml"))

    def build_dependencies(self, chart: Path, dependencies: Iterable[Mapping[str, object]]) -> None:
        """Into the chart's `charts/`, as Argo CD does. The chart must be a copy of ours."""
        wanted = [(str(each.get("repository") or ""), str(each.get("version"))) for each in dependencies]
        remote = [repo.rstrip("/") for repo, _ in wanted if re.match("https?://|oci://", repo)]
        if remote:
            self._require_leave(f"{chart.name} depends on charts in Helm repositories", "")
        lock = chart / "Chart.lock"

        def build(into: Path) -> None:
            self._helm(remote, "dependency", "build", "--skip-refresh", str(chart))
            for archive in (chart / "charts").glob("*.tgz"):
                shutil.copy(archive, into)

        is_pinned = lock.exists() or all(_EXACT.fullmatch(version) for _, version in wanted)
        lasts = is_pinned and len(remote) == len(wanted) and self.passing.isdisjoint(remote)
        described = [each.read_text("latin-1") for each in (*chart.glob("*.lock"), *chart.glob("Chart.yaml"))]
        key = (*described, *map(str, wanted)) if lasts else (str(chart),)
        try:
            shutil.copytree(self._fetched(key, build, lasts=lasts), chart / "charts", dirs_exist_ok=True)
        except Unavailable as error:
            raise Unavailable(f"the dependencies of {chart.name} could not be built: {error}") from None

    def revision(self, url: str, revision: str) -> Path:
        """A repository's files. Without a login of ours, Git uses the user's own."""
        self._require_leave(f"{url} at {revision} is not this checkout", url)

        def fetch(into: Path) -> None:
            self._require_online(url)
            variables = {}
            if login := self._login(url):
                variables = {
                    "GIT_CONFIG_COUNT": "1",
                    "GIT_CONFIG_KEY_0": "http.extraHeader",
                    "GIT_CONFIG_VALUE_0": f"Authorization: Basic {login.basic}",
                }
            for words in (
                ["init", "--quiet", "--template="],
                ["fetch", "--quiet", "--depth=1", "--", url, revision or "HEAD"],
                ["checkout", "--quiet", "FETCH_HEAD"],
            ):
                output_of(["git", *words], Unavailable, cwd=into, variables=variables)

        try:
            return self._fetched((url, revision), fetch, lasts=False)
        except Unavailable as error:
            raise Unavailable(f"{url} at {revision} could not be fetched: {error}") from None

    def _fetched(self, key: tuple[str, ...], fill: Callable[[Path], None], *, lasts: bool) -> Path:
        def make() -> Path:
            parent = cache_dir() / "charts" if lasts else self._scratch
            folder = parent / sha256(json.dumps(key).encode()).hexdigest()[:32]
            if not folder.exists():
                parent.mkdir(parents=True, exist_ok=True)
                with tempfile.TemporaryDirectory(dir=parent) as staging:
                    (filled := Path(staging, "it")).mkdir()
                    fill(filled)
                    try:
                        filled.rename(folder)
                    except OSError:
                        if not folder.exists():  # Otherwise another run was quicker.
                            raise
            return folder

        return self.once(key, make)

    def _helm(self, repositories: Iterable[str], *arguments: str) -> None:
        """Run a command that needs these repositories. Their logins are on disk only meanwhile."""
        listed, registries = [], {}
        for url in dict.fromkeys(repositories):
            self._require_online(url)
            login = self._login(url)
            if not url.startswith("oci://"):
                listed.append({"name": _alias(url), "url": url, **(login._asdict() if login else {})})
            elif login:
                registries[urlsplit(url).netloc] = {"auth": login.basic}
        files = {"HELM_REPOSITORY_CONFIG": {"repositories": listed}}
        settings = {**files, "HELM_REGISTRY_CONFIG": {"auths": registries}} if registries else files
        with tempfile.TemporaryDirectory(dir=self._scratch) as home:
            variables = {"HELM_REPOSITORY_CACHE": str(self._scratch / "indexes")}
            for name, content in settings.items():
                variables[name] = f"{home}/{name}.json"
                Path(variables[name]).write_text(json.dumps(content), encoding="utf-8")
            for each in listed:
                self._index(each["url"], variables)
            output_of([require(HELM), *arguments], Unavailable, variables=variables)

    def _index(self, url: str, variables: Mapping[str, str]) -> None:
        def download() -> Path:
            login = self._login(url)
            flags = [f"--username={login.username}", "--password-stdin"] if login else []
            command: list[str | Path] = [
                require(HELM),
                "repo",
                "add",
                "--force-update",
                *flags,
                "--",
                _alias(url),
                url,
            ]
            output_of(command, Unavailable, variables=variables, given=login.password if login else "")
            return self._scratch

        self.once(url, download)

    def _login(self, url: str) -> Login | None:
        bare = url.removeprefix("oci://").rstrip("/")
        given = (each for at, each in self.logins.items() if at.removeprefix("oci://").rstrip("/") == bare)
        return next(given, None)

    def _require_leave(self, situation: str, url: str) -> None:
        if self._offline:
            raise Unavailable(f"{situation}. To render it, pass --fetch.")
        if is_unknown(url):
            raise Unavailable(f"{situation}, and its repository is not known until apply.")

    def _require_online(self, url: str) -> None:
        if os.environ.get(OFFLINE_VARIABLE) and not (is_loopback(url) or url.startswith("file://")):
            raise Unavailable(f"{OFFLINE_VARIABLE} is set.")


def _alias(url: str) -> str:
    return sha256(url.encode()).hexdigest()[:12]
