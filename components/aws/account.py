"""Where in AWS things are: the account, its partition and the region."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pulumi

from bridge import TerraformModule
from components.aws.names import partition_of
from components.aws.settings import AwsSettings
from components.parts import Facts

MODULES = Path(__file__).parent / "terraform"


class AccountFacts:
    """A `components.parts.Cluster` for an entry that has AWS credentials, and makes no network or cluster."""

    connection = None
    leftovers_command = None

    def __init__(self, name: str, aws: AwsSettings) -> None:
        self.resources: Sequence[pulumi.Resource] = []
        found: Any = None
        if not (aws.account_id and aws.region):
            module = TerraformModule(
                f"{name}.account", source=MODULES / "account", providers={"aws": aws.provider()}
            )
            self.resources, found = [module], module.outputs
        network = aws.network and {
            "vpcId": aws.network.vpc_id,
            "privateSubnetIds": aws.network.private_subnet_ids,
            "publicSubnetIds": aws.network.public_subnet_ids,
        }
        self.facts: Facts = {"cluster": {"name": name}, "aws": account_facts(aws, found) | (network or {})}


def account_facts(aws: AwsSettings, found: Mapping[str, Any] | pulumi.Output[Any]) -> dict[str, Any]:
    """From the settings where they tell, so that a first preview knows them; else as a module found them."""
    return {
        "accountId": aws.account_id or found["account_id"],
        "partition": partition_of(aws.region) if aws.region else found["partition"],
        "region": aws.region or found["region"],
    }
