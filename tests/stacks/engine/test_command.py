"""The causes of a failure, read from what the `pulumi` CLI printed."""

import pytest

from stacks.engine.command import PulumiError

PRINTED = """\
Updating (prod):
 ~  gitops-bridge:index:TerraformModule db updated (0.53s) [diff: ~vars]
    pulumi:pulumi:Stack p-prod running error: the targets are done.
    pulumi:pulumi:Stack p-prod running error: an unhandled error occurred: the targets are done.
    pulumi:pulumi:Stack p-prod **failed** 2 errors
Diagnostics:
  pulumi:pulumi:Stack (p-prod):
    error: the targets are done.
    error: an unhandled error occurred: the targets are done.

Outputs:
""".splitlines()


@pytest.mark.parametrize(
    "progress",
    [
        "@ updating....",
        "@ previewing update.......",
        " +  pulumi:providers:gitops-bridge default created (0.01s) ",
        " >  pulumi:pulumi:StackReference hub read (0.01s) ",
    ],
)
def test_progress_is_no_part_of_a_cause_wherever_it_falls(progress):
    for at in range(len(PRINTED)):
        error = PulumiError("\n".join([*PRINTED[:at], progress, *PRINTED[at:]]))
        assert set(error.causes) == {"the targets are done."}


def test_a_cause_keeps_its_further_lines():
    error = PulumiError("    error: db: the hook failed\n    @ line 3\n@ updating....\nDiagnostics:\n")
    assert str(error) == "db: the hook failed\n@ line 3"
