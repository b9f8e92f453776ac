"""`python newer_pulumi.py REAL ARGUMENTS...`: Pulumi 3.125, with the changes up to 3.259 that touch us.

It serves local stores only. Each change was read in Pulumi's source; no such CLI can be had for the tests.
"""

import json
import os
import subprocess
import sys
import zlib
from pathlib import Path
from urllib.parse import unquote, urlsplit

import yaml

FORMAT = {"version": 4, "features": ["taint"]}
real, *arguments = sys.argv[1:]
words = [each for each in arguments if not each.startswith("--")]
if words == ["version"]:
    print("v3.259.0")
    sys.exit()
if "--preview-only" in arguments:  # From 3.229 it takes no lock, so it meets none.
    sys.exit()
if any(each.startswith("tcp://") for each in arguments):  # From 3.206 the SDK would ask for this.
    sys.exit("error: this stand-in cannot send events over gRPC")
stacks = Path(unquote(urlsplit(os.environ["PULUMI_BACKEND_URL"]).path), ".pulumi/stacks")

if words[:2] == ["stack", "import"]:  # From 3.187 a deployment has features, which an import must keep.
    file = Path(arguments[arguments.index("--file") + 1])
    document = json.loads(file.read_text())
    if not FORMAT.items() <= document.items():
        sys.exit("error: the deployment has lost its version or its features")
    file.write_text(json.dumps({"version": 3, "deployment": document["deployment"]}))

# From 3.224. Nothing but Pulumi may read the file, so zlib does as well as Zstandard.
for packed in list(stacks.glob("*/*.json.zst")):
    packed.with_suffix("").write_bytes(zlib.decompress(packed.read_bytes()))
    packed.unlink()
done = subprocess.run([real, *arguments], stdout=subprocess.PIPE, text=True, check=False)
for plain in list(stacks.glob("*/*.json")):
    document = json.loads(plain.read_text())
    if words[:2] == ["stack", "init"] and not done.returncode:  # From 3.135 it records the secrets manager.
        salt = yaml.safe_load(Path(f"Pulumi.{words[2]}.yaml").read_text())["encryptionsalt"]
        manifest = {"time": "0001-01-01T00:00:00Z", "magic": "", "version": ""}
        provider = {"type": "passphrase", "state": {"salt": salt}}
        document["checkpoint"]["latest"] = {"manifest": manifest, "secrets_providers": provider}
    plain.with_suffix(".json.zst").write_bytes(zlib.compress(json.dumps(document).encode()))
    plain.with_suffix(".pulumi-tags").write_text("{}")  # From 3.211.
    plain.unlink()
exported = words[:2] == ["stack", "export"] and not done.returncode
print(json.dumps(json.loads(done.stdout) | FORMAT) if exported else done.stdout)
sys.exit(done.returncode)
