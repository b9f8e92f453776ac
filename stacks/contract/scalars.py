"""Find handoff strings, such as an account id, that unquoted YAML would read as a number, boolean or null."""

import re

from stacks.contract.findings import Fault, Read
from stacks.contract.view import ConsumerView

_NOT_TEXT = re.compile(
    r"y|n|yes|no|on|off|true|false|null|~"
    r"|[-+]?(0[xob][0-9a-f_]+|(\.[0-9]+|[0-9][0-9_]*(\.[0-9]*)?)(e[-+]?[0-9]{1,2})?)",
    re.IGNORECASE,
)


def retyped(view: ConsumerView, read: Read, advice: str) -> Fault | None:
    """A fault if the handoff has this key as a string, and Go's YAML would read it as something else."""
    text = view.value(read.source, read.key)
    flat = view.handoff.flat.get(read.key) if read.source != "path" else None
    original = view.value("path", ".".join(flat.keys)) if flat else text if read.source == "path" else None
    if isinstance(original, str) and _NOT_TEXT.fullmatch(original):
        message = f'{read.key} is the text "{text}", but arrives as a number, boolean or null. {advice}'
        return Fault("wrong-type", message, read.key, read.line, read.file)
    return None
