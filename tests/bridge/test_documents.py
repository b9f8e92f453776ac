import pytest
import yaml

from bridge.documents import Difference, GoLoader, differences, inside


def test_yaml_is_read_as_go_reads_it():
    text = "[y, 2024-01-01, 1:30, =, 0o17, 017, 1e3, '1', ~, 1.30, 374e949253, {2: a, on: b}]"
    assert yaml.load(text, GoLoader) == [
        *(True, "2024-01-01", "1:30", "=", 15, 15, 1000.0, "1", None, 1.3, "374e949253"),
        {"2": "a", "true": "b"},
    ]


def test_an_inserted_element_changes_no_other():
    before = {"env": [{"name": "A", "value": 1}, {"name": "B", "value": 2}]}
    after = {"env": [{"name": "NEW"}, {"name": "A", "value": 1}, {"name": "B", "value": None}]}
    assert list(differences(before, after)) == [
        Difference("env[0]", "create", after={"name": "NEW"}),
        Difference("env[2].value", "update", 2, None),
    ]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("#cloud-config\na: 1\n", "#!/bin/sh\na: 2\n"),
        ("a: &a [1]\nb: [*a, *a]\n", "a: 2\n"),
        ("a: 1\n", "a: 1\n---\nb: 2\n"),
        ("note: one", "note: two"),
    ],
)
def test_a_structure_that_would_hide_part_of_the_change_is_not_used(before, after):
    assert inside(before, after) == []
