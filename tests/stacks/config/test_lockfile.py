"""stacks.lock."""

import pytest

from bridge.terraform import pins
from stacks.config import ConfigError
from stacks.config.lockfile import LockFile

AWS = "registry.opentofu.org/hashicorp/aws"


def pins_after_init(folder, *hashes):
    listed = "".join(f'    "{each}",\n' for each in hashes)
    body = f'  version     = "6.10.0"\n  constraints = ">= 6.0"\n  hashes = [\n{listed}  ]\n'
    (folder / ".terraform.lock.hcl").write_text(f'provider "{AWS}" {{\n{body}}}\n')
    return pins.read(folder)


@pytest.mark.parametrize(
    ("hashes", "kept"),
    [(["h1:linux=", "zh:darwin", "zh:linux"], True), (["h1:linux="], False)],
    ids=["a registry's, for every platform", "a mirror's, for this one"],
)
def test_checksums_are_kept_only_if_they_cover_every_platform(tmp_path, hashes, kept):
    with LockFile.editing(tmp_path) as lock:
        lock.providers["./queue"] = {AWS: "6.10.0"}
        lock.keep_hashes(pins_after_init(tmp_path, *hashes))
    assert LockFile.read(tmp_path).pins() == {
        "./queue": {AWS: {"version": "6.10.0", "hashes": hashes if kept else []}}
    }


def test_an_edited_version_drops_the_old_checksums(tmp_path):
    with LockFile.editing(tmp_path) as lock:
        lock.providers["./queue"] = {AWS: "6.10.0"}
        lock.keep_hashes(pins_after_init(tmp_path, "zh:linux"))
    file = tmp_path / "stacks.lock"
    file.write_text(file.read_text().replace("aws: 6.10.0", "aws: 6.20"))
    assert LockFile.read(tmp_path).pins()["./queue"][AWS] == {"version": "6.20", "hashes": []}


def test_a_merge_conflict_is_an_error_with_a_line(tmp_path):
    (tmp_path / "stacks.lock").write_text("version: 1\n<<<<<<< HEAD\ncharts: {}\n=======\n")
    with pytest.raises(ConfigError, match=r"stacks\.lock:\d: not valid YAML"):
        LockFile.read(tmp_path)
