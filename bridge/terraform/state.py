"""Parse a Terraform state, for its lineage, serial, outputs and resources. The gate's checks read these."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Any, NamedTuple, Self

from bridge.errors import Refused
from bridge.values import Secret

_ROOT_PROVIDER = re.compile(r'provider\["[^"]*/([^"/]+)"\](\.[\w-]+)?')


class Damaged(Refused):
    """A state that is there, and cannot be read."""


class Instance(NamedTuple):
    address: str
    type: str
    provider: str
    """Such as `aws` or `aws.west`. It is empty for one that a called module configures itself."""
    attributes: dict[str, Any]


@dataclass(frozen=True)
class State:
    document: dict[str, Any]

    @classmethod
    def printed(cls, text: str) -> Self:
        """No state at all is empty text. A wrapper script may print lines of its own around one."""
        start = re.search(r"^\{", text, re.MULTILINE)
        return cls(json.JSONDecoder().raw_decode(text, start.start())[0] if start else {})

    @classmethod
    def saved(cls, content: bytes | None, where: object) -> Self:
        """An empty file is what tofu leaves when it has locked a state, and not yet written it."""
        try:
            document = json.loads(content) if content else {}
        except ValueError:
            document = None
        if not isinstance(document, dict) or (
            content and not document.keys() & {"version", "encrypted_data"}
        ):
            raise Damaged(f"its state, {where}, is cut short or damaged.")
        return cls(document)

    @property
    def is_encrypted(self) -> bool:
        return "encrypted_data" in self.document

    @property
    def lineage(self) -> str:
        return str(self.document.get("lineage", ""))

    @property
    def digest(self) -> Secret:
        """Of its resources and outputs. A secret, since a password could be tried against it."""
        content = [self.document.get(each) for each in ("resources", "outputs")]
        return Secret(sha256(json.dumps(content, sort_keys=True).encode()).hexdigest())

    @property
    def serial(self) -> int:
        return int(self.document.get("serial", 0))

    @property
    def outputs(self) -> dict[str, Any]:
        return dict(self.document.get("outputs", {}))

    @cached_property
    def instances(self) -> list[Instance]:
        """Of the managed resources."""
        return list(self._instances())

    @property
    def addresses(self) -> set[str]:
        return {each.address for each in self.instances}

    @property
    def ids(self) -> dict[str, str]:
        """By address. Not every type has one."""
        return {each.address: str(each.attributes.get("id") or "") for each in self.instances}

    @property
    def types(self) -> set[str]:
        return {each.type for each in self.instances}

    @property
    def provider_hosts(self) -> set[str]:
        providers = (resource["provider"] for resource in self.document.get("resources", []))
        return {host for each in providers for host in re.findall(r'provider\["([^/]+)/', each)}

    def _instances(self) -> Iterator[Instance]:
        for resource in self.document.get("resources", []):
            name = ".".join(filter(None, (resource.get("module"), resource["type"], resource["name"])))
            for each in resource["instances"] if resource["mode"] == "managed" else ():
                key = f"[{json.dumps(each['index_key'], ensure_ascii=False)}]" if "index_key" in each else ""
                provider = _ROOT_PROVIDER.fullmatch(resource.get("provider", ""))
                yield Instance(
                    name + key,
                    resource["type"],
                    "".join(provider.groups("")) if provider else "",
                    each.get("attributes") or {},
                )
