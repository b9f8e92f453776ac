"""A program under Pulumi's mocks, in which each of our modules answers with the outputs that it declares."""

import asyncio
import contextvars
import re
from pathlib import Path

import pulumi

from bridge.values import decode, encode


class Engine(pulumi.runtime.Mocks):
    """Records inputs. A cloud's subclass says what its resources and modules answer."""

    def __init__(self):
        self.inputs, self.modules = {}, {}

    def native(self, args):
        """The id and the outputs of a resource that is no module."""
        return f"{args.name}-id", {}

    def module_outputs(self, variables):
        """By name. Any other output has its own name as its value."""
        return {}

    def new_resource(self, args):
        self.inputs[args.name] = args.inputs
        identifier, outputs = self.native(args)
        if args.typ.endswith(":TerraformModule"):
            module = self.modules[args.name] = {
                key: decode(args.inputs.get(key)) for key in ("vars", "providers")
            }
            folder = Path(decode(args.inputs["source"]))
            assert module["vars"].keys() <= names_of("variable", folder)
            known = self.module_outputs(module["vars"])
            values = {name: encode(known.get(name, name)) for name in names_of("output", folder)}
            outputs = {"outputs": values, "sensitiveNames": []}
        return identifier, args.inputs | outputs

    def call(self, args):
        return {}

    @classmethod
    def run(cls, program, config=None):
        """The engine's records, and what the program returned, with its Outputs resolved."""
        engine, results = cls(), []

        def in_a_context_of_its_own():
            asyncio.set_event_loop(asyncio.new_event_loop())
            pulumi.runtime.set_mocks(engine, project="hybrid", stack="prod")
            pulumi.runtime.set_all_config(config or {})
            pulumi.runtime.test(lambda: pulumi.Output.from_input(program()).apply(results.append))()

        contextvars.Context().run(in_a_context_of_its_own)
        return engine, results[0]


def names_of(kind, folder):
    """Of a module's variables or outputs."""
    return {
        name for file in folder.glob("*.tf") for name in re.findall(rf'(?m)^{kind} "(\w+)"', file.read_text())
    }
