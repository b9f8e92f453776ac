"""Make tofu start its providers in the user's real folder, even while tofu itself runs in a view.

`workplace` calls this. It writes a shell script for each provider, and names those under `dev_overrides`.
"""

import json
import shlex
import shutil
from pathlib import Path

from bridge.files import private_dir, write_atomically
from bridge.pool.packages import Package
from bridge.terraform import lock_file
from bridge.terraform.folder import WorkFolder


def cli_config(folder: WorkFolder, home: Path) -> Path:
    """A file for TF_CLI_CONFIG_FILE. `init` has checked each provider against our lock file already."""
    base = folder.path / "launchers"
    shutil.rmtree(base, ignore_errors=True)
    # Tofu would miss the providers that only the folder's own lock file has.
    places = dict.fromkeys(lock_file.read(home / lock_file.NAME), private_dir(base))
    for address, entry in lock_file.read(folder.lock_file).items():
        program = Package(folder.data_dir / "providers", address, entry.version).program
        places[address] = base / address
        script = f'#!/bin/sh\ncd {shlex.quote(str(home))} && exec {shlex.quote(str(program))} "$@"\n'
        write_atomically(
            base / address / f"terraform-provider-{address.rpartition('/')[2]}", script.encode(), mode=0o700
        )
    overrides = "".join(
        f"{json.dumps(key)} = {json.dumps(str(path), ensure_ascii=False)}\n" for key, path in places.items()
    )
    file = base / "tofurc"
    file.write_text(
        f"provider_installation {{\ndev_overrides {{\n{overrides}}}\ndirect {{}}\n}}\n", encoding="utf-8"
    )
    return file
