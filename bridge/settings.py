"""The base of the models that serve both as stacks.yaml sections and as component arguments."""

import re
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidatorFunctionWrapHandler, WrapValidator
from pydantic.alias_generators import to_camel

from bridge.values import Keys, is_output

T = TypeVar("T")


class Deferred:
    """A value that becomes a `pulumi.Output` before any component sees it."""

    @property
    def lone_keys(self) -> Keys:
        """The path that it refers to, if it is one reference and no other text."""
        return ()

    @property
    def roots(self) -> set[str | int]:
        """The first key of each of its references."""
        return set()


def is_pending(value: object) -> bool:
    """Whether the value is only known once the program runs."""
    return isinstance(value, Deferred) or is_output(value)


def _unless_pending(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    return value if is_pending(value) else validate(value)


Later = Annotated[T, WrapValidator(_unless_pending)]
"""A field that also takes an Output or, in stacks.yaml, a reference. Pass it on; never branch on it."""


def matching(pattern: str, what: str) -> AfterValidator:
    """Like `Field(pattern=...)`, with a message that says in words what is expected."""

    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(f'"{text}" is not {what}')
        return text

    return AfterValidator(check)


class Settings(BaseModel):
    """camelCase in files, snake_case in Python, and no unknown keys."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    alternatives: ClassVar[tuple[frozenset[str], ...]] = ()
    """Groups of keys that exclude each other: in a merge, choosing one drops the inherited others."""


def as_mapping(settings: Settings) -> dict[str, Any]:
    """In stacks.yaml's keys, without what is unset. Unlike `model_dump`, it leaves Outputs alone."""
    return {
        to_camel(name): as_mapping(value) if isinstance(value, Settings) else value
        for name, value in settings
        if value is not None
    }


class ModuleControls(Settings):
    """What can be asked of any Terraform module, built in or not."""

    protect: bool = False
    """Refuse any plan that deletes or replaces a resource."""

    imports: dict[str, Later[str]] = Field(default={}, alias="import")
    """Existing resources to take over: the address in the module, and the provider's id."""
