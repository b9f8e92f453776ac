"""Which path a provider takes, judged without starting anything."""

import pytest

from benchmarks.compare import plan_differences, state_differences
from bridge.pool import eligible, serving
from bridge.pool.linked_folder import LinkedFolder
from bridge.pool.packages import Package, checksum_of
from bridge.pool.route import Route
from bridge.pool.usage import words_in
from bridge.terraform import lock_file
from bridge.terraform.lock_file import Entry
from bridge.terraform.spec import Spec

AWS = "registry.opentofu.org/hashicorp/aws"


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("STACKS_CACHE_DIR", str(tmp_path / "cache"))


def said_about(root, text, environ=()):
    """Of an initialised root that has the AWS provider."""
    package = Package(root / "data/providers", AWS, "6.46.0")
    package.folder.mkdir(parents=True)
    (package.folder / "terraform-provider-aws").touch()
    lock_file.put(root / ".terraform.lock.hcl", AWS, Entry("6.46.0", [checksum_of(package.folder)]))
    (root / "main.tf").write_text(text)
    log = []
    environ = {
        "STACKS_POOL_SOCKET": str(root / "none"),
        "TF_CLI_CONFIG_FILE": str(root / "main.tf"),
        **dict(environ),
    }
    Route(Spec(source="."), root, environ, log.append).lease(
        lambda: words_in(root, (), ()), root, lasting=False
    )
    return log[0]


@pytest.mark.parametrize(
    ("text", "environ", "verdict"),
    [
        ("", {"AWS_CONFIG_FILE": "/etc/aws"}, "the provider pool does not answer"),
        ("", {"AWS_SHARED_CREDENTIALS_FILE": "keys"}, "AWS_SHARED_CREDENTIALS_FILE is a relative path"),
        ("lifecycle { action_trigger {} }", {}, "actions stream their replies"),
        ("dev_overrides {}", {}, "has dev_overrides"),
        ("", {"TF_REATTACH_PROVIDERS": "{}"}, "TF_REATTACH_PROVIDERS is set"),
    ],
)
def test_the_verdict(tmp_path, text, environ, verdict):
    assert verdict in said_about(tmp_path, text, environ)


@pytest.mark.parametrize(
    ("address", "pooled"),
    [
        (AWS, True),
        ("registry.terraform.io/hashicorp/azurerm", True),
        ("example.com/hashicorp/aws", False),
        ("registry.opentofu.org/hashicorp/archive", False),
    ],
)
def test_only_what_writes_no_file_is_pooled(address, pooled):
    assert (eligible.objection(address) is None) == pooled


def test_a_linked_folder_shows_one_borrowers_files_at_a_time(tmp_path):
    for name in ("one/root/own", "one/above", "two/root/other"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    folder = LinkedFolder(tmp_path)

    folder.show(tmp_path / "one/root", with_parents=True)
    assert (folder.path / "../root/own").read_text() == (folder.path / "own").read_text() == "one/root/own"
    assert (folder.path / "../above").read_text() == "one/above"
    assert folder.empty()

    folder.show(tmp_path / "two/root", with_parents=True)
    assert [(folder.path / each).exists() for each in ("own", "../above", "other")] == [False, False, True]
    (folder.path / "cache").touch()
    assert not folder.empty()
    folder.remove()
    assert (tmp_path / "two/root/other").exists()


@pytest.mark.parametrize(
    "text",
    [
        'provider "%s" {\n  # held back, see "OPS-12" {\n  version = "1.0.0"\n  hashes = ["h1:a//b"]\n}\n',
        'provider "%s" {\r\n  hashes = [\r\n"h1:a//b", // "h1:old"\r\n]\r\n  version="1.0.0"\r\n}',
        '/* provider "x" {version="2"} */\n provider "%s"{\nversion = "1.0.0"\nhashes = ["h1:a//b"]\n  }',
    ],
)
def test_a_lock_file_that_was_edited_by_hand_is_read_and_rewritten(tmp_path, text):
    (file := tmp_path / lock_file.NAME).write_bytes((text % AWS).encode())
    assert lock_file.read(file) == {AWS: Entry("1.0.0", ["h1:a//b"])}

    lock_file.put(file, AWS, Entry("2.0.0", []))

    assert file.read_text().strip() == Entry("2.0.0", []).render(AWS).strip()


def test_a_variable_switches_the_pool_off(tmp_path, monkeypatch):
    monkeypatch.setenv("STACKS_PROVIDER_POOL", "false")
    with serving(1) as variables:
        assert said_about(tmp_path, "", variables) == "stock path: the provider pool is switched off."


def test_the_comparison_overlooks_ids_and_nothing_else():
    def state(**attributes):
        return {"outputs": {}, "resources": [{"type": "aws_vpc", "instances": [{"attributes": attributes}]}]}

    assert not state_differences(state(id="vpc-0123456789abcdef0"), state(id="vpc-fedcba98765432100"))
    assert state_differences(state(cidr="10.0.0.0/16"), state(cidr="10.1.0.0/16"))
    assert state_differences(state(tags=None), state(tags={}))
    assert plan_differences(state(id="vpc-0123456789abcdef0"), state(id="vpc-fedcba98765432100"))
