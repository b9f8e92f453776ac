"""What import contracts cannot say about where things are."""

import re

from tests.support.paths import ROOT

A_CLOUD = re.compile(r"(?i)(?<![a-z])(aws|amazon|eks|azure|azblob|aro|aks|openshift)")


def test_outside_the_sandbox_and_the_scaffold_five_files_of_stacks_name_a_cloud():
    naming = {
        str(file.relative_to(ROOT / "stacks"))
        for file in ROOT.glob("stacks/**/*.py")
        if {"sandbox", "scaffold"}.isdisjoint(file.relative_to(ROOT).parts)
        and A_CLOUD.search(re.sub(r"(?i)around", "", file.read_text(encoding="utf-8")))
    }
    assert naming == {
        "config/model.py",
        "config/platforms.py",
        "engine/backend.py",
        "cli/init.py",
        "cli/sandbox.py",
    }
