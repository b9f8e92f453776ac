"""Try tofu's own way into a remote store, which is not Pulumi's. It writes nothing."""

import json
import subprocess
import tempfile
from pathlib import Path

from bridge.errors import BridgeError
from bridge.terraform.backend import backend_of
from bridge.terraform.environment import environment_of
from bridge.terraform.runner import MAKE_ABSENT_STATES
from bridge.terraform.spec import Spec
from stacks.engine.stack import PulumiStack


def reach_module_states(stack: PulumiStack) -> str:
    """What was seen. Raises BridgeError if the store cannot be read."""
    store = stack.store.stored()
    modules = stack.checkpoint().modules.values()
    recorded = (each.input("stateKey") for each in modules if each.is_in_store)
    spec = Spec(source=".", store=store, state_key=next(recorded, f"{stack.project}/{stack.name}/none"))
    backend = backend_of(spec, stack.project_dir, stack.environ)
    if (
        backend.type in MAKE_ABSENT_STATES
        and stack.blobs.read(stack.blobs.state_object(spec.state_key)) is None
    ):
        return "tofu's login is let in, and there is no state for it to read yet"
    environ = environment_of(spec, stack.project_dir, stack.environ)
    settings = {name: value for name, value in backend.settings.items() if value is not None}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "main.tf.json").write_text(
            json.dumps({"terraform": {"backend": {backend.type: settings}}})
        )
        # It records the backend once it has read the state, and is given no provider to go on with.
        words = [environ["STACKS_EXECUTOR"], "init", "-no-color", f"-plugin-dir={folder}"]
        reply = subprocess.run(words, cwd=folder, env=environ, capture_output=True, text=True, check=False)
        if not Path(folder, ".terraform", "terraform.tfstate").exists():
            raise BridgeError(" ".join(reply.stderr.partition("Error: ")[2].split()) or reply.stderr.strip())
    return f"tofu reaches {store['url']}"
