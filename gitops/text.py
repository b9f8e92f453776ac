"""Write YAML and JSON that Helm, Argo CD and Flux all parse to the same values.

Helm, Argo CD and Flux read YAML 1.1 with Go's parser, to which `Y`, `0o17` and `1e3` are not
strings, though PyYAML leaves them bare. So a string is quoted unless it plainly needs no quotes.
"""

import json
import re
import sys
from typing import Any

import yaml

_BARE = re.compile(r"[A-Za-z]([A-Za-z0-9_./:@-]*[A-Za-z0-9_./-])?")
_KEYWORDS = frozenset({"y", "n", "yes", "no", "on", "off", "true", "false", "null"})
_BREAKS_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_string(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    bare = _BARE.fullmatch(text) and text.lower() not in _KEYWORDS
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style=None if bare else '"')


_Dumper.add_representer(str, _represent_string)


def to_yaml(document: Any) -> str:
    return yaml.dump(document, Dumper=_Dumper, sort_keys=True, allow_unicode=True, width=sys.maxsize)


def to_json(document: Any) -> str:
    """Canonical JSON that is also YAML with the same meaning."""
    text = json.dumps(document, sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
    return _BREAKS_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def as_text(value: Any) -> str:
    """For places that hold strings only: text as it is, and anything else as JSON."""
    return value if isinstance(value, str) else to_json(value)
