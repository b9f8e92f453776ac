"""What an adoption has written, so that any checkout can go on with it or undo it.

How far each release has got is not in here. stacks.yaml and the cluster tell that.
"""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from bridge.errors import BridgeError
from bridge.files import write_atomically
from stacks.config import Config
from stacks.config.editing import Draft


class Record(BaseModel):
    settings: list[tuple[str, ...]] = []
    """The keys that were written into the cluster's entry."""
    releases: dict[str, tuple[str, ...]] = {}
    """The entry of each release."""

    def save(self, config: Config, cluster: str) -> None:
        write(folder_of(config, cluster) / "record.json", f"{self.model_dump_json(indent=1)}\n")


def folder_of(config: Config, cluster: str) -> Path:
    return config.dir / "adopted" / cluster


def read(config: Config, cluster: str) -> Record | None:
    file = folder_of(config, cluster) / "record.json"
    try:
        return Record.model_validate_json(file.read_text("utf-8-sig")) if file.exists() else None
    except (ValidationError, UnicodeError):
        raise BridgeError(f"{file} is damaged. Restore it from Git.") from None


def remove(config: Config, cluster: str) -> None:
    """The report and the `removed` blocks stay, for the user to delete."""
    (folder_of(config, cluster) / "record.json").unlink()


def write(file: Path, text: str) -> None:
    write_atomically(file, text.encode(), mode=0o644)


def draft_of(config: Config, cluster: str) -> Draft:
    """Of the file that has the cluster's own entry, or is to have it."""
    node = config.merged.value["clusters"].child(cluster)
    return Draft(node.place.file if node else config.file)
