"""The pure parts of the bridge."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.errors import BridgeError
from bridge.plugin.wire import from_struct, to_struct
from bridge.terraform import sources, variables
from bridge.terraform.spec import FORMAT, Spec
from bridge.terraform.store import StateStore
from bridge.terraform.store_backends import pulumi_backend, terraform_backend
from bridge.values import UNKNOWN, Secret, decode, dotted, encode

PLAIN = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
)
MARKED = st.recursive(
    PLAIN | st.just(UNKNOWN) | PLAIN.map(Secret),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
)


@given(MARKED)
def test_a_value_survives_the_wire(value):
    assert decode(from_struct(to_struct({"value": encode(value)}))["value"]) == value


def test_a_secret_does_not_show_in_a_traceback():
    assert "hunter22" not in repr(Spec(source="./m", vars={"password": Secret("hunter22")}))


def test_state_from_a_newer_release_is_refused():
    with pytest.raises(BridgeError, match="newer"):
        Spec.from_inputs({"format": FORMAT + 1, "source": '"./m"'})


@pytest.mark.parametrize(
    ("wanted", "value", "faults"),
    [
        ("dynamic", "text", []),
        ("bool", None, []),
        ("bool", "yes", ["v"]),
        ("number", "1.30", []),
        ("number", True, ["v"]),
        ("string", 3, []),
        (["map", "number"], {"a": 1, "b": Secret("x"), "c": UNKNOWN}, ["v.b"]),
        (["set", "string"], "one", ["v"]),
        (["tuple", ["string", "bool"]], ["a"], ["v"]),
        (["object", {"mode": "string", "size": "number"}, ["mode"]], {"moed": "x"}, ["v.size"]),
    ],
)
def test_values_are_checked_as_terraform_converts_them(wanted, value, faults):
    found = variables.problems({"v": value}, {"v": {"type": wanted, "required": True, "sensitive": False}})
    assert [dotted(each.path) for each in found] == faults


def kept_of(project):
    return sources.collect(project.path, Spec(source="./m", interface={"folders": ["m"]}), [])


def test_a_modules_copy_leaves_out_state_caches_and_what_is_ignored(project):
    for name in ("main.tf", "files/a.txt", "terraform.tfstate", ".terraform/x", "node_modules/x"):
        project.write(f"m/{name}", "")
    project.write("m/.terraformignore", "node_modules/")
    (project.path / "m/files/loop").symlink_to("..")
    collected = kept_of(project)
    assert sorted(collected.files) == ["m/.terraformignore", "m/files/a.txt", "m/main.tf"]
    assert sources.Sources.kept_with(Spec(source="./m", files=Secret(collected.pack()))) == collected


def test_the_largest_files_of_a_large_module_are_not_kept(project):
    project.write("m/main.tf", "")
    project.write("m/small.txt", "small")
    with project.write("m/big.bin", "").open("wb") as file:
        file.truncate(sources.MAX_BYTES + 1)
    assert sorted(kept_of(project).files) == ["m/main.tf", "m/small.txt"]


@pytest.mark.parametrize(
    ("url", "backend"),
    [
        ("gs://bucket/team", {"gcs": {"bucket": "bucket", "prefix": "team/terraform/p/dev/m"}}),
        (
            "azblob://box?storage_account=acme",
            {
                "azurerm": {
                    "storage_account_name": "acme",
                    "container_name": "box",
                    "key": "terraform/p/dev/m.tfstate",
                    "use_azuread_auth": True,
                }
            },
        ),
    ],
)
def test_one_url_serves_both_engines(tmp_path, url, backend):
    store = StateStore.model_validate(url)
    assert terraform_backend(store, "p/dev/m", tmp_path, {}) == backend
    assert pulumi_backend(store, tmp_path, {}) == url
