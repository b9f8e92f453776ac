"""Small charts that take the place of public ones, which cannot be had offline."""

import gzip
import hashlib
import io
import json
import re
import tarfile
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from bridge.files import write_atomically
from bridge.toolchain import HELM, require
from stacks.manifests.errors import Broken
from stacks.manifests.programs import output_of
from stacks.sandbox.home import Home, SandboxError

CHARTS = Path(__file__).parent / "charts"
_DESCRIPTION = "A stand-in, served by the stacks sandbox"


@dataclass(frozen=True)
class ServiceAccount:
    """Where the real chart reads one service account's name and annotations."""

    name_path: tuple[str, ...] = ("serviceAccount", "name")
    annotations_path: tuple[str, ...] = ("serviceAccount", "annotations")
    default_name: str = ""
    """Without a name here or in the values, it takes the release's."""


@dataclass(frozen=True)
class StandIn:
    """A chart that renders its service accounts, and its values as the ConfigMap `<release>-values`.

    A chart with a folder of its name under `charts/`, such as `argo-cd`, renders that folder too.
    """

    chart: str
    version: str
    service_accounts: tuple[ServiceAccount, ...] = ()
    crds: tuple[str, ...] = ()
    """Kinds that accept any content, each as `plural.group/version/Kind/Scope`."""
    ready: bool = False
    """Objects of those kinds are Ready from the start, as no controller will ever say so."""


def publish(home: Home, stand_ins: Iterable[StandIn]) -> None:
    """Add the charts to the Helm repository, in place of any stand-in with the same name and version."""
    _add(home, ((_metadata(each), _archive(each, _metadata(each))) for each in stand_ins))


def publish_real(home: Home, folders: Iterable[Path]) -> None:
    """No stand-in takes the place of these."""
    _add(home, map(_packaged, folders))


def _add(home: Home, charts: Iterable[tuple[dict[str, str], bytes]]) -> None:
    index_file = home.helm / "index.yaml"
    entries: dict[str, list[dict[str, Any]]] = {}
    if index_file.exists():
        entries = json.loads(index_file.read_bytes())["entries"]
    for metadata, archive in charts:
        versions = {each["version"]: each for each in entries.get(metadata["name"], [])}
        if _is_stand_in(metadata) and not _is_stand_in(versions.get(metadata["version"], metadata)):
            continue
        digest = hashlib.sha256(archive).hexdigest()
        write_atomically(home.helm / f"{digest}.tgz", archive)
        versions[metadata["version"]] = {**metadata, "digest": digest, "urls": [f"{digest}.tgz"]}
        entries[metadata["name"]] = list(versions.values())
    write_atomically(index_file, json.dumps({"apiVersion": "v1", "entries": entries}).encode())


def _is_stand_in(metadata: dict[str, str]) -> bool:
    return metadata.get("description") == _DESCRIPTION


def _packaged(folder: Path) -> tuple[dict[str, str], bytes]:
    with TemporaryDirectory() as scratch:
        output_of([require(HELM), "package", folder, f"--destination={scratch}"], Broken)
        (archive,) = Path(scratch).iterdir()
        chart = yaml.load((folder / "Chart.yaml").read_bytes(), yaml.BaseLoader)
        return {key: chart[key] for key in ("apiVersion", "name", "version")}, archive.read_bytes()


def _metadata(stand_in: StandIn) -> dict[str, str]:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]*", stand_in.chart):
        raise SandboxError(f'The sandbox cannot stand in for "{stand_in.chart}": that is no chart name.')
    return {
        "apiVersion": "v2",
        "name": stand_in.chart,
        "version": _satisfying(stand_in.version),
        "description": _DESCRIPTION,
    }


def _satisfying(version: str) -> str:
    """The version itself or, for a range such as `1.2.x` or `^1.2`, its lower bound."""
    if re.fullmatch(r"v?\d+\.\d+\.\d+([-+][\w.+-]+)?", version):
        return version
    lowest = re.search(r"\d+(\.\d+){0,2}", version)
    return ".".join([*(lowest[0] if lowest else "1").split("."), "0", "0"][:3])


def _archive(stand_in: StandIn, metadata: dict[str, str]) -> bytes:
    """The same bytes for the same chart."""
    files = {
        str(path.relative_to(folder)): path.read_bytes()
        for folder in (CHARTS / "stand-in", CHARTS / stand_in.chart)
        for path in sorted(folder.rglob("*.yaml"))
    }
    files["Chart.yaml"] = json.dumps(metadata).encode()
    files["service-accounts.json"] = json.dumps([asdict(each) for each in stand_in.service_accounts]).encode()
    for number, crd in enumerate(stand_in.crds):
        files[f"crds/{number}.yaml"] = json.dumps(_permissive_crd(crd, stand_in.ready)).encode()
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(f"{stand_in.chart}/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return gzip.compress(buffer.getvalue(), mtime=0)


def _permissive_crd(description: str, ready: bool) -> dict[str, Any]:
    name, version, kind, scope = description.split("/")
    plural, _, group = name.partition(".")
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    condition = {
        "type": "Ready",
        "status": "True",
        "message": "A stand-in: no controller runs in the sandbox",
    }
    status = {"properties": {"status": anything | {"default": {"conditions": [condition]}}}} if ready else {}
    schema = {"openAPIV3Schema": anything | status}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": name},
        "spec": {
            "group": group,
            "scope": scope,
            "names": {"plural": plural, "kind": kind},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        },
    }
