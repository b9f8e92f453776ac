"""Ask AWS who is signed in, for `stacks doctor`."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING

from components.aws.credentials import command, parser, run
from components.caller import ask

if TYPE_CHECKING:
    from components.aws.settings import AwsSettings


def caller(aws: AwsSettings, environ: Mapping[str, str]) -> str:
    """The caller's ARN, after the profile and the role."""
    words = [sys.executable, "-P", "-m", *command(__name__, "", aws.region, aws)]
    return ask("AWS", words, environ, prefix="identity.py: ")


if __name__ == "__main__":
    run(parser("Print the caller's ARN."), lambda target: print(target.caller()))
