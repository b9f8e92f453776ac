"""Hold a template's cluster against the models of Microsoft's own SDK, which accept any key silently."""

import typing
from enum import Enum

from azure.mgmt.redhatopenshift import models
from azure.mgmt.redhatopenshift._configuration import AzureRedHatOpenShiftClientConfiguration

_OF_THE_TEMPLATE = ("type", "apiVersion", "name", "tags")


def mismatches(resource):
    """Each key that the model lacks or only the service may set, and each value of the wrong type."""
    version = AzureRedHatOpenShiftClientConfiguration(credential=object(), subscription_id="").api_version
    body = {key: value for key, value in resource.items() if key not in _OF_THE_TEMPLATE}
    found = [] if resource["apiVersion"] == version else [f"apiVersion is not {version}"]
    return [*found, *_check(body, models.OpenShiftCluster, "")]


def _check(value, kind, path):
    if typing.get_origin(kind) is typing.Union:
        # An enumeration is annotated as itself or any text.
        kind = [each for each in typing.get_args(kind) if each is not type(None)][-1]
    if typing.get_origin(kind) in (list, dict):
        for key, each in enumerate(value) if isinstance(value, list) else value.items():
            yield from _check(each, typing.get_args(kind)[-1], f"{path}.{key}")
    elif issubclass(kind, Enum):
        if value not in [each.value for each in kind]:
            yield f"{path} cannot be {value}"
    elif kind in (str, int, bool):
        if type(value) is not kind:
            yield f"{path} is no {kind.__name__}"
    else:
        hints = typing.get_type_hints(kind, localns={"_models": models})
        fields = {
            each._rest_name: (hints[name], each._visibility)
            for name, each in kind()._attr_to_rest_field.items()
        }
        for key, each in value.items():
            if key in fields and "create" in fields[key][1]:
                yield from _check(each, fields[key][0], f"{path}.{key}")
            else:
                yield f"{path}.{key} cannot be sent"
