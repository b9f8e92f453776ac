"""Files of variables."""

import pytest

from bridge.errors import BridgeError
from stacks.config import vars_file

pytestmark = pytest.mark.slow

DEEP = "[" * 100_000 + "]" * 100_000


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.json", '{"a": 1, "a": 2}', '"a" is given twice'),
        ("a.json", '{"a": NaN}', "not JSON compliant"),
        ("a.json", '{"a": "\\ud800"}', "surrogates not allowed"),
        ("a.json", '{\n"a": }', r"a\.json:2: not valid JSON"),
        ("a.json", "[]", "expected a map of variables"),
        ("a.json", f'{{"a": {DEEP}}}', "deeper than the limit of 64"),
        ("a.json", f'{{"a": {"9" * 5000}}}', "Exceeds the limit"),
        ("a.tfvars", "a = 1\nb = 2\na = 3", r"a\.tfvars:3: Attribute redefined"),
        ("a.tfvars", f"a = {DEEP}", "deeper than the limit of 64"),
        ("a.tfvars", 'a = 1\nb = = "hunter2"', r"a\.tfvars:2: Invalid expression$"),
        ("a.tfvars", "a = var.b", r"a\.tfvars:1: Variables not allowed"),
        ("a.yaml", "a: 1\na: 2", '"a" is given twice'),
    ],
    ids=lambda each: each[:20],
)
def test_what_is_ambiguous_or_past_a_limit_is_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(BridgeError, match=message):
        vars_file.read(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", '{"count": 1, "a": "\\"%s", "b": "\\ud83d\\ude00"}'),
        ("a.tfvars", '# %s\ncount = 1\na = "\\"%s"\nb = "\N{GRINNING FACE}"'),
    ],
)
def test_brackets_in_text_are_no_nesting(tmp_path, name, text):
    (tmp_path / name).write_text(text.replace("%s", "[" * 100), encoding="utf-8")
    assert vars_file.read(tmp_path / name) == {"count": 1, "a": '"' + "[" * 100, "b": "\N{GRINNING FACE}"}
