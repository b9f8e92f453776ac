"""Print the values of an SSM parameter or path, or of a Secrets Manager secret, as JSON; null if none.

It is a command because botocore takes its credentials from the environment of its process.
"""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from bridge.errors import BridgeError
from bridge.terraform.s3 import profile_of
from components.aws import credentials
from components.aws.credentials import Target

if TYPE_CHECKING:
    from components.aws.settings import AwsSettings


def reader(aws: AwsSettings, ssm: str | None, secret: str | None, environ: Mapping[str, str]) -> list[str]:
    """The command line that runs this module."""
    in_arn = re.match(r"arn:[^:]*:[^:]*:([^:]+):", ssm or secret or "")
    region = (in_arn and in_arn[1]) or aws.region or profile_of("", environ).region
    if region is None:
        raise BridgeError("needs a region. Set `aws.region`, or AWS_REGION.")
    _, *flags = credentials.command("", "", region, aws)
    return [sys.executable, "-Pm", __name__, *flags, f"--ssm={ssm}" if ssm else f"--secret={secret}"]


def _print(target: Target, ssm: str | None, secret: str | None) -> None:
    if target.account_id:
        target.caller()
    values = (
        _parameters(target.client("ssm"), ssm) if ssm else _secret(target.client("secretsmanager"), secret)
    )
    print(json.dumps(values))


def _parameters(client: Any, name: str) -> dict[str, Any] | None:
    refusal = None
    try:
        one = client.get_parameter(Name=name.rstrip("/"), WithDecryption=True)["Parameter"]
        return _spread(one["Name"], _value(one))
    except client.exceptions.ClientError as error:
        # A policy for a path's parameters need not cover the path itself.
        refusal = None if error.response["Error"]["Code"] == "ParameterNotFound" else error
    pages = client.get_paginator("get_parameters_by_path").paginate(Path=name, WithDecryption=True)
    found = [each for page in pages for each in page["Parameters"]] if name.startswith("/") else []
    if refusal and not found:
        raise refusal
    return {each["Name"].rpartition("/")[2]: _value(each) for each in found} or None


def _value(parameter: dict[str, Any]) -> Any:
    return parameter["Value"].split(",") if parameter["Type"] == "StringList" else parameter["Value"]


def _secret(client: Any, name: str | None) -> dict[str, Any] | None:
    try:
        found = client.get_secret_value(SecretId=name)
    except client.exceptions.ResourceNotFoundException:
        return None
    if "SecretString" not in found:
        raise SystemExit("it is binary. Store it as text.")
    return _spread(found["Name"], found["SecretString"])


def _spread(name: str, value: Any) -> dict[str, Any]:
    """A JSON object has its own keys. Anything else is one value, under the last part of its name."""
    with suppress(ValueError, TypeError):
        if isinstance(parsed := json.loads(value), dict):
            return parsed
    return {name.rpartition("/")[2]: value}


if __name__ == "__main__":
    flags = credentials.parser(__doc__)
    flags.prog = "AWS"
    flags.add_argument("--ssm")
    flags.add_argument("--secret")
    credentials.run(flags, _print)
