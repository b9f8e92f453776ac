"""An AWS credential process, which gives Pulumi the profile and the role that may reach the state bucket."""

import json
import os
import sys
from datetime import UTC, datetime, timedelta
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError, SSOError, TokenRetrievalError
from botocore.session import Session

from bridge.run import restored
from components.aws.credentials import assume

_ASK_AGAIN_AFTER = timedelta(minutes=5)
"""botocore renews credentials that have less than twice this left."""


def main() -> None:
    login = json.loads(os.environ["STACKS_STATE_LOGIN"])
    own = restored(os.environ)
    os.environ.clear()
    os.environ.update(own)
    try:
        found = _credentials(*login)
    except (BotoCoreError, ClientError) as error:
        advice = " Run `aws sso login`." * isinstance(error, SSOError | TokenRetrievalError)
        sys.exit(f"error: cannot sign in to AWS for the state: {str(error).rstrip('.')}.{advice}")
    print(json.dumps({**found, "Version": 1, "Expiration": found["Expiration"].isoformat()}))


def _credentials(
    profile: str | None, region: str, arn: str | None, external_id: str | None
) -> dict[str, Any]:
    session = Session(profile=profile)
    if arn:
        return assume(session.create_client("sts", region), arn, external_id)
    if (credentials := session.get_credentials()) is None:
        raise NoCredentialsError()
    keys = credentials.get_frozen_credentials()
    return {
        "AccessKeyId": keys.access_key,
        "SecretAccessKey": keys.secret_key,
        "SessionToken": keys.token,
        "Expiration": datetime.now(UTC) + _ASK_AGAIN_AFTER,
    }


if __name__ == "__main__":
    main()
