"""The addon module's variables for one of the team's own apps, and what the app hands over."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from components.aws import names
from components.aws.addon_vars import AwsAddon
from components.aws.settings import AwsSettings
from components.catalog.app_needs import ONLY, AppAws, AppQueue
from components.catalog.aws import AwsNeeds, RoleSettings, Statement
from components.catalog.definition import AddonDefinition, ServiceAccount
from components.catalog.selection import EnabledAddon
from components.catalog.settings import AddonSettings
from components.catalog.templates import Scope
from components.gitops.settings import AppSettings

SHORT_NAMES = {
    "queue": f"queues.{ONLY}",
    "deadLetterQueue": f"queues.{ONLY}.deadLetter",
    "bucket": f"buckets.{ONLY}",
    "objects": f"buckets.{ONLY}.objects",
}
"""What a statement may call the lone queue and bucket."""

_USE_A_QUEUE = [
    "sqs:ChangeMessageVisibility",
    "sqs:DeleteMessage",
    "sqs:GetQueueAttributes",
    "sqs:GetQueueUrl",
    "sqs:ReceiveMessage",
    "sqs:SendMessage",
]
_USE_A_BUCKET = ["s3:GetBucketLocation", "s3:ListBucket", "s3:ListBucketMultipartUploads"]
_USE_OBJECTS = [
    "s3:AbortMultipartUpload",
    "s3:DeleteObject",
    "s3:GetObject",
    "s3:ListMultipartUploadParts",
    "s3:PutObject",
]
_QUEUE_FIELDS = ("name", "url", "arn")


@dataclass(frozen=True)
class AwsApp(AwsAddon):
    """An app's role is made as an addon's is, from a definition that its settings stand for."""

    wants: AppAws

    @classmethod
    def of(cls, name: str, app: AppSettings, cluster_id: str, aws: AwsSettings, facts: Scope) -> Self:
        assert app.aws
        wants, release = app.aws, app.release(name)
        own: dict[str, Any] = {
            "name": wants.role.name or names.role_name(cluster_id, release),
            "policy_arns": wants.policy_arns,
        }
        definition = AddonDefinition.model_construct(
            chart=release,
            namespace=app.namespace_of(name),
            service_accounts=[ServiceAccount.model_construct(name=app.account_name(name))],
            aws=AwsNeeds.model_construct(statements=[*_ordinary_use(wants), *_spelt_out(wants.statements)]),
        )
        role = RoleSettings.model_construct(None, **dict(wants.role) | own)
        settings = AddonSettings.model_construct(role=role, identity=wants.identity, tags=wants.tags)
        addon = EnabledAddon(release, definition, settings, "aws", False, frozenset())
        return cls(addon, cluster_id, aws, addon.scope(facts), wants)

    @cached_property
    def variables(self) -> dict[str, Any]:
        buckets = {
            key: {
                "name": each.name,
                "name_prefix": names.bucket_prefix(self.cluster_id, self._own_name(key)),
                "versioning": each.versioning,
                "force_destroy": each.force_destroy,
            }
            for key, each in self.wants.all_buckets.items()
        }
        queues = {key: self._queue_of(key, each) for key, each in self.wants.all_queues.items()}
        return {**super().variables, "queues": queues, "buckets": buckets}

    @property
    def spared(self) -> list[str]:
        """A bucket's settings go with it. If it refuses to go, it must still have them."""
        return [*super().spared, "aws_s3_bucket_policy.app", "aws_s3_bucket_versioning.app"]

    @property
    def resource_names(self) -> dict[str, str]:
        """By what a statement may call it, the name in AWS of each queue, bucket and set of objects."""
        found = {}
        for key, queue in self.variables["queues"].items():
            found[f"queues.{key}"] = queue["name"]
            if queue["dead_letter"]:
                found[f"queues.{key}.deadLetter"] = queue["dead_letter"]["name"]
        for key, bucket in self.variables["buckets"].items():
            name = bucket["name"] or f"{bucket['name_prefix']}-{'x' * 8}"
            found |= {f"buckets.{key}": name, f"buckets.{key}.objects": f"{name}/*"}
        return found

    def facts(self, output: Callable[..., Any]) -> dict[str, Any]:
        """Its part of the handoff. `output` takes the name of one of the module's, and keys inside it."""

        def fields(kind: str, key: str, wanted: tuple[str, ...]) -> dict[str, Any]:
            return {field: output(kind, key, field) for field in wanted}

        wants, queues = self.wants, {}
        for key, queue in wants.all_queues.items():
            dead_letter = queue.dead_letter and {
                "deadLetter": fields("dead_letter_queues", key, _QUEUE_FIELDS)
            }
            queues[key] = fields("queues", key, _QUEUE_FIELDS) | (dead_letter or {})
        buckets = {key: fields("buckets", key, ("name", "arn")) for key in wants.all_buckets}
        several = {"queues": queues, "buckets": buckets}
        return {
            **self.scope["addon"],
            "identity": self.variables["identity"],
            # Known without its module, so `check` can look it up.
            "roleArn": output("role_arn") if wants.role.arn is None else wants.role.arn,
            **_prefixed("queue", queues.pop(ONLY) if wants.queue else {}),
            **_prefixed("bucket", buckets.pop(ONLY) if wants.bucket else {}),
            **{key: each for key, each in several.items() if each},
        }

    def _own_name(self, key: str) -> str:
        return self.addon.name if key == ONLY else f"{self.addon.name}-{key}"

    def _queue_of(self, key: str, queue: AppQueue) -> dict[str, Any]:
        name = queue.name or names.queue_name(self.cluster_id, self._own_name(key), fifo=queue.fifo)
        dead_letter = queue.dead_letter and {
            "name": queue.dead_letter.name or names.dead_letter_name(name),
            "max_receives": queue.dead_letter.max_receives,
        }
        return {
            "name": name,
            "retention_seconds": queue.retention_seconds,
            "visibility_timeout_seconds": queue.visibility_timeout_seconds,
            "dead_letter": dead_letter,
        }


def _prefixed(prefix: str, fields: Mapping[str, Any]) -> dict[str, Any]:
    """As an addon has them: `queueUrl`."""
    own = {f"{prefix}{key.title()}": each for key, each in fields.items() if key != "deadLetter"}
    return own | (_prefixed("deadLetterQueue", fields["deadLetter"]) if "deadLetter" in fields else {})


def _spelt_out(statements: list[Statement]) -> Iterator[Statement]:
    for each in statements:
        resources = [SHORT_NAMES.get(one, one) if isinstance(one, str) else one for one in each.resources]
        yield each.model_copy(update={"resources": resources})


def _ordinary_use(wants: AppAws) -> Iterator[Statement]:
    allowing = (each for each in _spelt_out(wants.statements) if each.effect == "Allow")
    named = {one.removesuffix(".objects") for e in allowing for one in e.resources if isinstance(one, str)}
    queues = [name for key in wants.all_queues if (name := f"queues.{key}") not in named]
    buckets = [name for key in wants.all_buckets if (name := f"buckets.{key}") not in named]
    objects = [f"{each}.objects" for each in buckets]
    for actions, resources in ((_USE_A_QUEUE, queues), (_USE_A_BUCKET, buckets), (_USE_OBJECTS, objects)):
        if resources:
            yield Statement(actions=actions, resources=resources)
