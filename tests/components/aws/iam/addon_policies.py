"""Each addon's policy on the cluster `dev`, with the fewest options and with every one.

These take no tofu. `test_written.py` shows that the module writes the same.
"""

import hashlib
from functools import cache

from components.aws import AwsSettings
from tests.components.aws.harness import every_addon, planned

ACCOUNT, REGION = "111122223333", "us-west-2"
PLACE = f"{REGION}:{ACCOUNT}"
GIVEN_ZONE, NEW_ZONE = "ZGIVEN", "ZNEW"

_AUTHORITY = f"arn:aws:acm-pca:{PLACE}:certificate-authority/given"
_FEWEST = every_addon() | {"awsPrivatecaIssuer": {"certificateAuthorityArns": [_AUTHORITY]}}
SETTINGS = {
    "defaults": _FEWEST,
    "options": _FEWEST
    | {
        "awsForFluentbit": {"objectArns": ["arn:aws:s3:::given/logs/*"]},
        "awsLoadBalancerController": {
            "globalAccelerator": True,
            "certificateZoneIds": [GIVEN_ZONE],
            "certificateAuthorityArns": [_AUTHORITY],
        },
        "awsNodeTerminationHandler": {"autoScalingGroups": ["given"]},
        "certManager": {"zoneIds": [GIVEN_ZONE]},
        "externalDns": {"zoneIds": [GIVEN_ZONE]},
        "externalSecrets": {
            "kmsKeyArns": [f"arn:aws:kms:{PLACE}:key/given"],
            "pushSecretArns": [f"arn:aws:secretsmanager:{PLACE}:secret:pushed/*"],
        },
        "velero": {"bucket": "given"},
    },
}


@cache
def plans(variant):
    """The addons that are granted anything."""
    eks = {"version": "1.34", "fargateProfiles": {"batch": {"selectors": [{"namespace": "batch"}]}}}
    aws = AwsSettings.model_validate({"region": REGION, "accountId": ACCOUNT, "eks": eks})
    return {
        name: plan
        for name, plan in planned(SETTINGS[variant], aws).items()
        if plan.variables.get("statements") or plan.variables.get("managed_policies")
    }


def inline_policy(plan):
    named = _named_resources(plan.variables)
    statements = [
        {
            "Effect": each["effect"],
            "Action": each["actions"],
            "Resource": [arn for resource in each["resources"] for arn in named.get(resource, [resource])],
        }
        | ({"Condition": each["conditions"]} if each["conditions"] else {})
        for each in plan.variables["statements"]
    ]
    return {"Version": "2012-10-17", "Statement": statements}


def _named_resources(variables):
    def name(key):
        return variables.get(key, {}).get("name")

    prefix = variables.get("new_bucket", {}).get("name_prefix")
    bucket = variables.get("bucket_name") or f"{prefix}-{hashlib.sha256(PLACE.encode()).hexdigest()[:8]}"
    zones = [NEW_ZONE] * ("new_zones" in variables) + variables.get("zone_ids", [])
    return {
        "queue": [f"arn:aws:sqs:{PLACE}:{name('queue')}"],
        "zones": [f"arn:aws:route53:::hostedzone/{each}" for each in zones],
        "bucket": [f"arn:aws:s3:::{bucket}"],
        "objects": [f"arn:aws:s3:::{bucket}/*"],
        "logGroup": [f"arn:aws:logs:{PLACE}:log-group:{name('log_group')}:*"],
        "nodeRole": [f"arn:aws:iam::{ACCOUNT}:role/{name('node_role')}"],
    }
