"""What we need to know of a Terraform state."""

import json
import re
from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True)
class State:
    document: dict[str, Any]

    @classmethod
    def parse(cls, text: str) -> Self:
        """No state at all is empty text. A wrapper script may print lines of its own around one."""
        start = re.search(r"^\{", text, re.MULTILINE)
        return cls(json.JSONDecoder().raw_decode(text, start.start())[0] if start else {})

    @property
    def lineage(self) -> str:
        return str(self.document.get("lineage", ""))

    @property
    def serial(self) -> int:
        return int(self.document.get("serial", 0))

    @property
    def outputs(self) -> dict[str, Any]:
        return dict(self.document.get("outputs", {}))

    @property
    def addresses(self) -> set[str]:
        return {
            ".".join(filter(None, (resource.get("module"), resource["type"], resource["name"])))
            + (f"[{json.dumps(each['index_key'], ensure_ascii=False)}]" if "index_key" in each else "")
            for resource in self.document.get("resources", [])
            if resource["mode"] == "managed"
            for each in resource["instances"]
        }

    @property
    def types(self) -> set[str]:
        resources = self.document.get("resources", [])
        return {each["type"] for each in resources if each["mode"] == "managed" and each["instances"]}

    @property
    def provider_hosts(self) -> set[str]:
        providers = (resource["provider"] for resource in self.document.get("resources", []))
        return {host for each in providers for host in re.findall(r'provider\["([^/]+)/', each)}
