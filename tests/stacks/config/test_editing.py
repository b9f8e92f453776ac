import pytest

from stacks.config import ConfigError
from stacks.config.editing import Draft

TEXT = """\
# Flotte für 🚀
clusters:
  dev:   # first
    eks:
      version: "1.33"  # raise by one
      # logs: []
    addons: {karpenter: true, vpa: false}
    note: |
      two
      lines

  # The big one.
  prod:
    keda: true  # since May
    empty:
"""


@pytest.fixture
def draft(tmp_path):
    def of(text=TEXT):
        (tmp_path / "stacks.yaml").write_bytes(text.encode())
        return Draft(tmp_path / "stacks.yaml")

    return of


@pytest.mark.parametrize(
    ("keys", "value", "old", "new"),
    [
        ("dev.eks.version", "1.40", '"1.33"', '"1.40"'),
        ("dev.eks.name", "a: b", "one\n", "one\n      name: 'a: b'\n"),
        ("dev.addons.karpenter.version", "1.0", "karpenter: true", "karpenter: {version: '1.0'}"),
        ("dev.addons.vpa.wave", 1, "vpa: false", "vpa: {enabled: false, wave: 1}"),
        ("dev.addons.keda", "a,b", "false}", "false, keda: 'a,b'}"),
        (
            "dev.addons.keda",
            "long" * 15,
            " {karpenter: true, vpa: false}",
            f"\n      karpenter: true\n      vpa: false\n      keda: {'long' * 15}",
        ),
        ("dev.note", "one", "|\n      two\n      lines", "one"),
        ("dev.more.list", [1], "lines\n", "lines\n    more:\n      list: [1]\n"),
        ("prod.keda.wave", 1, "keda: true  # since May", "keda:  # since May\n      wave: 1"),
        ("prod.keda", 1, "keda: true", "keda: 1"),
        ("prod.empty", 0, "empty:", "empty: 0"),
        ("prod.empty.text", "a\n\nb\n", "empty:\n", "empty:\n      text: |\n        a\n\n        b\n"),
        ("new", {"id": "${{ x }}"}, "empty:\n", "empty:\n  new:\n    id: ${{ x }}\n"),
    ],
)
def test_only_the_value_changes(draft, keys, value, old, new):
    edited = draft()
    edited.set(["clusters", *keys.split(".")], value)
    assert edited.text == TEXT.replace(old, new)


@pytest.mark.parametrize(
    ("keys", "old", "new"),
    [
        ("dev.addons.karpenter", "karpenter: true, ", ""),
        ("dev.addons.vpa", ", vpa: false", ""),
        ("prod.keda", "    keda: true  # since May\n", ""),
        ("dev.eks.version", 'eks:\n      version: "1.33"', "eks: {}"),
        ("dev.eks.missing", "", ""),
    ],
)
def test_removing_a_key(draft, keys, old, new):
    edited = draft()
    edited.remove(["clusters", *keys.split(".")])
    assert edited.text == TEXT.replace(old, new)


def test_a_file_keeps_its_line_ends_its_mark_and_its_mode(draft):
    edited = draft("\ufeff" + TEXT.replace("\n", "\r\n"))
    edited.file.chmod(0o640)
    edited.set(["clusters", "prod", "id"], "p")
    edited.save()
    assert edited.file.read_bytes().decode() == f"\ufeff{TEXT}    id: p\n".replace("\n", "\r\n")
    assert edited.file.stat().st_mode & 0o777 == 0o640


def test_what_an_anchor_shares_is_changed_only_where_it_is_used(draft):
    edited = draft("a: &shared {v: 1, w: {x: 1}}\nb: *shared\nc:\n  <<: *shared")
    with pytest.raises(ConfigError, match=r"stacks.yaml:1: a.v: cannot be changed alone"):
        edited.set(["a", "v"], 2)
    edited.set(["b", "v"], 2)
    edited.set(["c", "w", "y"], 3)
    assert edited.values == {
        "a": {"v": 1, "w": {"x": 1}},
        "b": {"v": 2, "w": {"x": 1}},
        "c": {"v": 1, "w": {"x": 1, "y": 3}},
    }


def test_an_edit_made_meanwhile_is_not_overwritten(draft):
    edited = draft("# nothing yet\n")
    edited.set(["a", "b"], 1)
    assert edited.text == "# nothing yet\na:\n  b: 1\n"
    edited.file.write_text("theirs: 1\n")
    with pytest.raises(ConfigError, match="changed by someone else"):
        edited.save()
