"""What the server in `forked.py` has loaded before it forks a command: all that takes a second to start."""

import gc
import pkgutil
from importlib import import_module

from pydantic import BaseModel

import stacks.cli
from components.catalog import builtin

_MODULES = (
    "botocore.session",
    "kubernetes.client.rest",
    "kubernetes.config",
    "bridge.kube.handlers",
    "components.aws.addons",
    "components.aws.network",
    "components.azure.addons",
    "components.gitops.bootstrap",
    "stacks.contract.live",
    "stacks.engine.automation",
    "stacks.program.cluster",
    "stacks.sandbox.fleet",
    *(each.name for each in pkgutil.iter_modules(stacks.cli.__path__, "stacks.cli.")),
)


def _build(model):
    if model.__module__.partition(".")[0] in ("bridge", "components", "gitops", "stacks"):
        model.model_rebuild()
    for each in model.__subclasses__():
        _build(each)


for name in _MODULES:
    import_module(name)
_build(BaseModel)
builtin()
gc.freeze()
