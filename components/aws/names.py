"""Names that we derive for AWS resources. State and IAM trust depend on them, so they never change."""

import re
from functools import cache

from gitops.limits import own_name, shorten

_PARTITIONS = {
    "cn-": "aws-cn",
    "us-gov-": "aws-us-gov",
    "us-iso-": "aws-iso",
    "us-isob-": "aws-iso-b",
    "eu-isoe-": "aws-iso-e",
    "us-isof-": "aws-iso-f",
    "eusc-": "aws-eusc",
}


def partition_of(region: str) -> str:
    return next((name for start, name in _PARTITIONS.items() if region.startswith(start)), "aws")


def role_name(cluster_id: str, *purpose: str) -> str:
    return _joined(cluster_id, *purpose, limit=64)


def rule_name(cluster_id: str, addon: str, event: str) -> str:
    return _joined(cluster_id, addon, event, limit=64)


def queue_name(cluster_id: str, addon: str, *, fifo: bool = False) -> str:
    suffix = ".fifo" * fifo
    return _joined(cluster_id, addon, limit=80 - len(suffix)) + suffix


def dead_letter_name(queue: str) -> str:
    stem, dot, suffix = queue.partition(".")
    return shorten(f"{stem}-dead-letter", 80 - len(dot + suffix)) + dot + suffix


def bucket_prefix(cluster_id: str, addon: str) -> str:
    """The module adds nine characters that stand for the account and the region."""
    return own_name(cluster_id, kebab(addon), length=54)


def node_group_prefix(key: str) -> str:
    """The provider adds 26 characters, and EKS allows 63."""
    return f"{shorten(key, 36)}-"


@cache
def kebab(camel_case: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", camel_case).lower()


def _joined(cluster_id: str, *words: str, limit: int) -> str:
    return shorten("-".join([cluster_id, *map(kebab, words)]), limit)
