"""Plain tofu and our handler, on the same files and the same state."""

import json
import os
import shutil
from contextlib import contextmanager

from bridge.terraform.plan import Plan
from bridge.values import reveal
from tests.support.module import tofu


class Plain:
    """The root in its folder, or a root in the project's folder that calls the module."""

    def __init__(self, module, providers=()):
        self.module, self.project, self.providers = module, module.project, providers

    def changes(self, **settings):
        with self._initialised(**settings) as (run, flags):
            run("plan", "-out=saved", *flags)
            document = json.loads(run("show", "-json", *flags[:1], "saved"))
        return Plan(document, self.module.name, settings.get("root", False)).changes

    def apply(self, **settings):
        with self._initialised(**settings) as (run, flags):
            run("apply", "-auto-approve", *flags)

    @contextmanager
    def _initialised(self, source, root=False, vars=None, **_):
        folder = self.project.path / source if root else self.project.path
        values, before = reveal(vars or {}), {*folder.iterdir()}
        file = self.project.path.parent / "plain-values"
        file.write_text("".join(f"{name} = {json.dumps(value)}\n" for name, value in values.items()))
        flags = [f"-var-file={file}"]
        if not root:
            relative = f"./{os.path.relpath(self.project.path / source, folder)}"
            arguments = "".join(f"{name} = var.{name}\n" for name in values)
            declared = "".join(f'variable "{name}" {{}}\n' for name in values)
            (folder / "plain.tf").write_text(
                f'{declared}module "this" {{\nsource = "{relative}"\n{arguments}}}\n'
            )
            flags += [f"-state={self.module.state_file}"] * self.module.state_file.exists()

        def run(*arguments):
            environ = {**self.project.environ, "PWD": os.path.normpath(folder)}
            return tofu(folder, *arguments, environ=environ, providers=self.providers)

        run("init", flags[0])
        yield run, flags
        shutil.rmtree(folder / ".terraform", ignore_errors=True)
        for name in ("saved", "plain.tf", ".terraform.lock.hcl"):
            if folder / name not in before:
                (folder / name).unlink(missing_ok=True)


def agreed(module, providers=(), **settings):
    """Check that both plan the same, and that we do not call it unchanged. Gives (address, action) pairs."""
    theirs = Plain(module, providers).changes(**settings)
    module.preview(**settings)
    ours = [change for event in module.events for change in event.changes]
    assert [each.unsealed() for each in ours] == [each.unsealed() for each in theirs]
    if ours and module.stored:
        assert module.differs(**settings)
    return [(each.address, each.action) for each in ours]


def tree(folder):
    """All that is the user's."""
    found = (each for each in folder.rglob("*") if ".stacks" not in each.parts)
    return {each: each.read_bytes() if each.is_file() else None for each in found}
