"""`make test-pods`: set up what the box cannot fetch, then run this folder's tests in it."""

import shutil
import sys

from filelock import FileLock

from tests.pods import box, image, tools


def main(arguments):
    if reason := box.why_not() or (not shutil.which("apt-get") and "it needs Debian's apt-get"):
        print(f"Skipped the tests with real pods: {reason}.")
        return 0
    tools.CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(tools.CACHE / "lock"):
        tools.set_up()
        image.set_up()
        folder = tools.CACHE / "node"
        pytest = [sys.executable, "-m", "pytest", "tests/pods", "--durations=0", *arguments]
        if status := box.run(pytest, folder, tools.environ()):
            print(f"The logs of the node and its pods are in {folder / 'log'}.")
        return status


sys.exit(main(sys.argv[1:]))
