"""`ignoreDifferences`, which apps, addons and the catalog's definitions all take."""

from collections.abc import Iterable
from typing import Annotated, Any, Self

from pydantic import model_validator

from bridge.settings import Settings, matching


class IgnoredDifference(Settings):
    """Parts of some objects that Argo CD leaves as they are, once they exist. It has Argo CD's own form."""

    group: str | None = None
    """The API group. By default the core one."""
    kind: str
    name: str | None = None
    namespace: str | None = None
    json_pointers: list[Annotated[str, matching("/.*", "a JSON pointer, such as /spec/replicas")]] = []
    jq_path_expressions: list[str] = []
    managed_fields_managers: list[str] = []

    @model_validator(mode="after")
    def _names_a_part(self) -> Self:
        if not (self.json_pointers or self.jq_path_expressions or self.managed_fields_managers):
            raise ValueError("give jsonPointers, jqPathExpressions or managedFieldsManagers")
        return self


def for_argo_cd(ignored: Iterable[IgnoredDifference]) -> list[dict[str, Any]]:
    return [each.model_dump(by_alias=True, exclude_defaults=True, exclude={"unless"}) for each in ignored]
