"""`.cluster.json` in the state store: a cluster's Git repository, policies and applied plan ids.

`records` writes it, and any checkout reads it. It stays after the cluster is destroyed.
"""

from bridge.changes import Record
from bridge.gate.record import read_record
from bridge.terraform.spec import FORMAT
from stacks.engine.stack import PulumiStack


class ClusterRecord(Record):
    format: int = FORMAT
    repository: str = ""
    """The Git remote of the project that deploys the cluster, as HOST/PATH."""
    folder: str = ""
    """The project's, in that repository."""
    policies: tuple[str, ...] = ()
    """Those of the last `up`, which a teardown must pass too."""
    spent: tuple[str, ...] = ()
    """The plan ids that have been applied."""

    @classmethod
    def of(cls, stack: PulumiStack) -> "ClusterRecord":
        return read_record(stack.blobs, key_of(stack), cls) or cls()


def key_of(stack: PulumiStack) -> str:
    """No module's key starts with a dot."""
    return f"terraform/{stack.project}/{stack.name}/.cluster.json"
