"""An AWS credential process, which gives Pulumi the profile and the role that may reach the state bucket."""

import json
import os
import sys

from bridge.errors import BridgeError
from bridge.run import restored
from components.aws.credentials import for_credential_process


def main() -> None:
    login = json.loads(os.environ["STACKS_STATE_LOGIN"])
    own = restored(os.environ)
    os.environ.clear()
    os.environ.update(own)
    try:
        print(json.dumps(for_credential_process(*login)))
    except BridgeError as error:
        sys.exit(f"error: cannot sign in to AWS for the state: {error}")


if __name__ == "__main__":
    main()
