"""Digest the inputs that a root reads by itself: its tfvars files, `TF_VAR_*` and its lock file.

`handler` stores the digest, and `doubts` has the root planned again when it changes.
"""

from hashlib import sha256

from bridge.plugin.call import Call
from bridge.terraform import lock_file, sources
from bridge.terraform.spec import Spec
from bridge.values import Secret, to_json

_FILES = ("terraform.tfvars", "terraform.tfvars.json", "*.auto.tfvars", "*.auto.tfvars.json", lock_file.NAME)


def digest(call: Call, spec: Spec) -> Secret | None:
    """A secret, since a password could be tried against it. A remote root's files are its commit's."""
    if not spec.root:
        return None
    home = sources.on_disk(call.project_dir, spec, spec.source)
    found = (file for pattern in _FILES if spec.is_local for file in home.glob(pattern))
    files = {each.name: sha256(each.read_bytes()).hexdigest() for each in found if each.is_file()}
    variables = {name: call.environ.get(f"TF_VAR_{name}") for name in spec.interface["variables"]}
    return Secret(sha256(to_json([files, variables]).encode(errors="surrogateescape")).hexdigest())
