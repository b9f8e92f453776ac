"""Whether a region has enough Elastic IPs for the NAT gateways that stacks.yaml is yet to make there."""

import json
import sys
from collections.abc import Iterator, Mapping

from components.aws.credentials import Target, command, parser, run
from components.aws.settings import AwsSettings, NetworkSettings
from components.caller import CredentialsError, ask


def shortage(
    aws: AwsSettings, networks: Mapping[str, NetworkSettings], environ: Mapping[str, str]
) -> Iterator[str]:
    """`networks` are the new ones of that account and region, by their cluster's id."""
    words = [sys.executable, "-Pm", *command(__name__, "", aws.region, aws)]
    try:
        found = json.loads(ask("AWS", words, environ, prefix="elastic_ips.py: "))
    except CredentialsError as error:
        yield f"the quota of Elastic IPs in {aws.region} was not checked: {error}"
        return
    held = found["names"]
    needed = len(held) + sum(
        max(0, _wanted(network) - sum(each.startswith(f"{name}-{aws.region}") for each in held))
        for name, network in networks.items()
    )
    if needed > found["quota"]:
        yield (
            f"with the NAT gateways of {', '.join(networks)}, {aws.region} needs {needed} Elastic IPs, "
            f"and the account's quota is {found['quota']}. "
            "Ask AWS for more under Service Quotas, set `natGateways: single`, or share one network."
        )


def _wanted(network: NetworkSettings) -> int:
    zones = len(network.availability_zones) if network.availability_zones else 3
    return {"perZone": zones, "single": 1, "none": 0}[network.nat_gateways]


def _print(target: Target) -> None:
    ec2 = target.client("ec2")
    (quota,) = ec2.describe_account_attributes(AttributeNames=["vpc-max-elastic-ips"])["AccountAttributes"]
    names = [
        next((tag["Value"] for tag in each.get("Tags", []) if tag["Key"] == "Name"), "")
        for each in ec2.describe_addresses()["Addresses"]
        # Those from a pool of the account's own, and those that a service holds, do not count.
        if each.get("PublicIpv4Pool", "amazon") == "amazon" and "ServiceManaged" not in each
    ]
    print(json.dumps({"quota": int(quota["AttributeValues"][0]["AttributeValue"]), "names": names}))


if __name__ == "__main__":
    run(parser("Print the quota of Elastic IPs, and the names of those that count against it."), _print)
