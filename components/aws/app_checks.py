"""What AWS would refuse halfway through an app's module. Paths start at the cluster."""

from collections.abc import Iterator

from bridge.errors import Problem, did_you_mean
from components.aws.addon_checks import identity_problems, policy_limit_problems
from components.aws.app_vars import SHORT_NAMES, AwsApp
from components.aws.checks import foreign_arns, mixed_alternatives, tag_problems
from components.aws.preflight import account_of
from components.platform import UniqueName


def aws_app_problems(name: str, planned: AwsApp) -> Iterator[Problem]:
    here, wants, variables = ("apps", name, "aws"), planned.wants, planned.variables
    yield from mixed_alternatives((*here, "role"), wants.role)
    yield from tag_problems((*here, "tags"), variables["tags"] if wants.tags else {})
    if planned.aws.region:
        yield from foreign_arns(here, wants, planned.aws.region)
    yield from (Problem(here, each.message) for each in identity_problems(planned))
    yield from _resource_problems(name, planned)
    if "statements" in variables:
        yield from policy_limit_problems(here, (*here, "policyArns"), variables, planned.resource_names)


def unique_names(name: str, planned: AwsApp) -> Iterator[UniqueName]:
    account, variables = account_of(planned.aws), planned.variables
    in_region = (account, planned.aws.region)
    wanted: list[tuple[str, str | None, object]] = [("role", variables.get("role_name"), (account, None))]
    wanted += [
        ("queue", e, in_region) for key, e in planned.resource_names.items() if key.startswith("queues.")
    ]
    for bucket in variables["buckets"].values():
        derived = ("bucket", f"{bucket['name_prefix']}-*", in_region)
        wanted.append(("bucket", bucket["name"], None) if bucket["name"] else derived)
    for kind, taken, scope in wanted:
        if taken:
            yield UniqueName(("apps", name, "aws"), f'the {kind} name "{taken}"', scope)


def _resource_problems(name: str, planned: AwsApp) -> Iterator[Problem]:
    own = [*(short for short, full in SHORT_NAMES.items() if full in planned.resource_names)]
    own += planned.resource_names
    for at, statement in enumerate(planned.wants.statements):
        for resource in (each for each in statement.resources if isinstance(each, str)):
            if resource not in (*own, "*") and not resource.startswith("arn:"):
                advice = did_you_mean(resource, own) or f" It has {', '.join(own)}." * bool(own)
                yield Problem(
                    ("apps", name, "aws", "statements", at, "resources"),
                    f'"{resource}" is not an ARN, nor *, nor something that {name} has.{advice}',
                )
