"""Sign in to AWS for our small commands, which take a cluster's credentials as flags.

Stored state holds those command lines, so the flags never change.
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any

import botocore.session
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError, SSOError, TokenRetrievalError

from bridge.errors import BridgeError

if TYPE_CHECKING:
    from components.aws.settings import AwsSettings

_ASK_AGAIN_AFTER = timedelta(minutes=5)
"""botocore renews credentials that have less than twice this left."""


def command(program: str, cluster: Any, region: Any, aws: AwsSettings) -> list[Any]:
    role = aws.assume_role
    flags = {
        "--cluster": cluster,
        "--region": region,
        "--account-id": aws.account_id,
        "--profile": aws.profile,
        "--role-arn": role and role.arn,
        "--external-id": role and role.external_id,
        "--session-name": role and role.session_name,
    }
    words = [program]
    for flag, value in flags.items():
        if value is not None:
            # An external id may start with a hyphen, and would be read as a flag if it stood alone.
            words += [f"{flag}={value}"] if isinstance(value, str) else [flag, value]
    return words


@dataclass(frozen=True)
class Target:
    cluster: str
    region: str
    account_id: str | None
    profile: str | None
    role_arn: str | None
    external_id: str | None
    session_name: str

    def client(self, service: str) -> Any:
        return self._session.create_client(service, self.region, **self._assumed)

    def caller(self) -> str:
        """The ARN that the credentials are of. Exits if that is in another account than the cluster."""
        found = self.client("sts").get_caller_identity()
        if self.account_id not in (None, found["Account"]):
            sys.exit(
                f"The credentials are of account {found['Account']}, and `accountId` is {self.account_id}."
            )
        return str(found["Arn"])

    @cached_property
    def _session(self) -> Any:
        return botocore.session.Session(profile=self.profile)

    @cached_property
    def _assumed(self) -> dict[str, str]:
        if self.role_arn is None:
            return {}
        sts = self._session.create_client("sts", self.region)
        return as_client_keys(assume(sts, self.role_arn, self.external_id, self.session_name))


def assume(sts: Any, arn: str, external_id: str | None, session_name: str = "stacks") -> dict[str, Any]:
    request = {"RoleArn": arn, "RoleSessionName": session_name, "ExternalId": external_id}
    return dict(sts.assume_role(**{key: value for key, value in request.items() if value})["Credentials"])


def for_credential_process(
    profile: str | None, region: str, arn: str | None, external_id: str | None
) -> dict[str, Any]:
    """The profile's credentials, or those of the role that it assumes, as a `credential_process` prints."""
    try:
        session = botocore.session.Session(profile=profile)
        found = assume(session.create_client("sts", region), arn, external_id) if arn else _own_keys(session)
    except (BotoCoreError, ClientError) as error:
        advice = " Run `aws sso login`." * isinstance(error, SSOError | TokenRetrievalError)
        raise BridgeError(f"{str(error).rstrip('.')}.{advice}") from None
    return {**found, "Version": 1, "Expiration": found["Expiration"].isoformat()}


def _own_keys(session: Any) -> dict[str, Any]:
    if (credentials := session.get_credentials()) is None:
        raise NoCredentialsError()
    keys = credentials.get_frozen_credentials()
    return {
        "AccessKeyId": keys.access_key,
        "SecretAccessKey": keys.secret_key,
        "SessionToken": keys.token,
        "Expiration": datetime.now(UTC) + _ASK_AGAIN_AFTER,
    }


def as_client_keys(credentials: Mapping[str, Any]) -> dict[str, str]:
    return {
        "aws_access_key_id": credentials["AccessKeyId"],
        "aws_secret_access_key": credentials["SecretAccessKey"],
        "aws_session_token": credentials["SessionToken"],
    }


def parser(description: str) -> argparse.ArgumentParser:
    flags = argparse.ArgumentParser(description=description, allow_abbrev=False)
    flags.add_argument("--cluster", required=True, help="the cluster's name in EKS")
    flags.add_argument("--region", required=True)
    flags.add_argument("--account-id", help="the account that the credentials should be of")
    flags.add_argument("--profile", help="default: the environment's credentials")
    flags.add_argument("--role-arn", help="a role to assume first")
    flags.add_argument("--external-id")
    flags.add_argument("--session-name", default="stacks")
    return flags


def run(flags: argparse.ArgumentParser, work: Callable[..., None]) -> None:
    """Call `work` with the Target, and any other flags. A failure in AWS is one line and exit status 1."""
    given = vars(flags.parse_args())
    target = Target(**{each.name: given.pop(each.name) for each in fields(Target)})
    try:
        work(target, **given)
    except (BotoCoreError, ClientError) as error:
        sys.exit(f"{flags.prog}: {error}")
