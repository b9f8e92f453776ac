"""Hold every caller to the policy in the sandbox's `iam-policy.json`, while that file is there."""

import uuid

from ministack.core import iam_actions, iam_evaluator

from stacks.sandbox.aws.backend import Caller
from stacks.sandbox.aws.iam_checks import Check, checks_of
from stacks.sandbox.home import Home
from stacks.sandbox.web import Request, Response

POLICY_FILE = "iam-policy.json"


async def refusal(home: Home, caller: Caller, request: Request) -> Response | None:
    """AWS's answer to a request that the policy does not allow. Each decision goes to the log `iam`."""
    if caller.service == "sts":  # Signing in comes before the policy of the role that is signed in to.
        return None
    try:
        policy = (home.root / POLICY_FILE).read_text(errors="replace")
    except FileNotFoundError:
        return None
    for check in await checks_of(caller, request):
        allowed = _allows(policy, caller, check)
        with home.log("iam").open("a") as log:
            print("allowed" if allowed else "denied", check.action, check.resource, file=log)
        if not allowed:
            return _access_denied(caller, request, check)
    return None


def _allows(policy: str, caller: Caller, check: Check) -> bool:
    """A text that is no policy allows nothing."""
    context = iam_evaluator.EvalContext(
        principal_arn=caller.arn,
        principal_type="AssumedRole",
        principal_account=caller.account,
        action=check.action,
        resource_arn=check.resource,
        region=caller.region,
        service_context={key.lower(): value for key, value in check.context.items()},
    )
    result = iam_evaluator.evaluate(context, [iam_evaluator.parse_policy_document(policy)])
    return bool(result.decision == "Allow")


def _access_denied(caller: Caller, request: Request, check: Check) -> Response:
    message = f"User: {caller.arn} is not authorized to perform: {check.action} on resource: {check.resource}"
    status, headers, body = iam_actions.access_denied_response(
        caller.service,
        check.action,
        caller.arn,
        str(uuid.uuid4()),
        message=message,
        headers=request.headers,
        resource_arn=check.resource,
    )
    return Response(status, body, {name.lower(): value for name, value in headers.items()})
