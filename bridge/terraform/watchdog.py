"""A helper process that cleans up a module's scratch folder, which holds secrets, if we are killed.

`folder` starts it, because the checkout may never see another command that would clean up.
"""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bridge.terraform import pipes

# Its input ends when we do. A plan that waits at a pipe then reads nothing, fails, and unlocks.
_SCRIPT = f"""
read -r _
for pipe in "$1"/*{pipes.SUFFIX}; do
  if [ -p "$pipe" ]; then rm -f "$pipe" 3<>"$pipe"; fi
done
if [ "$2" = remove ]; then rm -rf "$1"; fi
"""


@contextmanager
def watching(scratch: Path, *, may_remove: bool) -> Iterator[None]:
    """`may_remove` must be false for an apply: that tofu outlives us, and still needs the folder."""
    with subprocess.Popen(
        ["/bin/sh", "-c", _SCRIPT, "watchdog", scratch, "remove" if may_remove else "keep"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as watchdog:
        try:
            yield
        finally:
            watchdog.kill()
