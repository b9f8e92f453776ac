"""One module, run by the bridge's own runner without Pulumi above it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bridge.gate.writer import Writer
from bridge.plugin.call import Call
from bridge.terraform import inputs
from bridge.terraform.configuration import Additions
from bridge.terraform.spec import Spec


class Module:
    def __init__(self, project_dir: Path, name: str, **declared: Any) -> None:
        self.project_dir, self.name = project_dir, name
        self.declared = {"provider_source": "conda-forge", **declared}
        self.log: list[str] = []
        self._spec: Spec | None = None

    @property
    def routes(self) -> list[str]:
        """What the last run said about the fast path and the stock path."""
        return sorted(line for line in self.log if line.startswith(("fast path", "stock path")))

    @contextmanager
    def runner(self, environ: Mapping[str, str]) -> Iterator[Writer]:
        self.log = []
        urn = f"urn:pulumi:stack::project::gitops-bridge:index:TerraformModule::{self.name}"
        call = Call(urn, self.project_dir, environ, lambda event: self.log.append(event.text))
        self._spec = inputs.complete(call, self._spec, Spec(**self.declared))
        with Writer.open(call, self._spec) as runner:
            yield runner

    def plan(self, environ: Mapping[str, str], *, destroy: bool = False) -> dict[str, Any]:
        """As `tofu show -json` prints it."""
        with self.runner(environ) as runner:
            return runner.plan(Additions(destroy=destroy)).document

    def apply(self, environ: Mapping[str, str], *, destroy: bool = False) -> tuple[Any, Any]:
        """The plan, and the state that it led to."""
        with self.runner(environ) as runner:
            plan = runner.plan(Additions(destroy=destroy))
            runner.apply()
            return plan.document, runner.state().document
