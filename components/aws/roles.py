"""Print, as JSON by ARN, each role's trust policy, null if there is no such role, or why it cannot be read.

It is a command because botocore takes its credentials from the environment of its process.
"""

import json
from collections.abc import Sequence
from typing import Any

from components.aws import credentials
from components.aws.credentials import Target


def _print(target: Target, arns: Sequence[str]) -> None:
    account, iam = target.caller().split(":")[4], target.client("iam")

    def trust_policy(arn: str) -> Any:
        if arn.split(":")[4] != account:
            return "it is in another account"
        try:
            role = iam.get_role(RoleName=arn.rpartition("/")[2])["Role"]
        except iam.exceptions.NoSuchEntityException:
            return None
        except iam.exceptions.ClientError as error:
            return f"AWS answered {error.response['Error']['Code']} to iam:GetRole"
        return role["AssumeRolePolicyDocument"] if role["Arn"] == arn else None

    print(json.dumps({each: trust_policy(each) for each in arns}))


if __name__ == "__main__":
    flags = credentials.parser(__doc__)
    flags.prog = "AWS"
    flags.add_argument("arns", nargs="+")
    credentials.run(flags, _print)
