"""All that depends on which release of the Pulumi CLI runs. docs/limits.md says which have been run."""

import re

AUTOMATION_DIALECT = "3.125.0"
"""The version that the Automation API is told of. After 3.205 it would take events over gRPC and pass
newer flags, which every CLI can do without and which no test could run."""

LAYOUT_MARK = ".pulumi/meta.yaml"

WRITING_NOTHING = {
    "PULUMI_DIY_BACKEND_LEGACY_LAYOUT": "true",
    "PULUMI_DIY_BACKEND_IGNORE_DEPRECATION_ERROR": "true",
}
"""Any command marks an empty store with that file, unless it is asked for the layout that has
none. A store that has the file ignores this."""

UNMARKED_STORE = f'write "{LAYOUT_MARK}"'
"""How a CLI without that layout fails on an empty store that it may only read."""

CHECKPOINT_FILE = re.compile(r"(?P<stack>.+)\.json(\.gz|\.zst)?")
"""Zstandard from 3.224. An older CLI takes such a stack for absent."""

COMPRESSED = (".gz", ".zst")

OLDEST_WITH_ZSTANDARD = "3.224"


def lock_probe(stack: str) -> list[str]:
    """A command that names an existing stack's lock, and changes nothing.

    Creating a stack takes its lock before it finds that the stack exists. Previews take none from 3.229.
    """
    return ["stack", "init", stack, "--no-select"]
