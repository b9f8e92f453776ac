"""The handler for each resource type. Each is slow to import, and a run may need only one."""

import threading

from bridge.plugin.handler import Handler

MODULE = "TerraformModule"

_importing = threading.Lock()


def new_handler(kind: str) -> Handler:
    with _importing:
        if kind == MODULE:
            from bridge.terraform.handler import ModuleHandler

            return ModuleHandler()
        from bridge.kube.handlers import HANDLERS

        return HANDLERS[kind]


def kind_of(urn: str) -> str:
    return urn.split("::")[2].rpartition(":")[2]
