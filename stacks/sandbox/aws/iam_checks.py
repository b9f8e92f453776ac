"""What IAM is asked before AWS serves a request: its own action, and those that it implies."""

import json
from dataclasses import dataclass, field
from urllib.parse import parse_qs, unquote

from ministack.core import iam_actions

from stacks.sandbox.aws import backend
from stacks.sandbox.aws.backend import Caller
from stacks.sandbox.web import Request

_S3_CONTROL_TAGS = "/v20180820/tags/"
_S3_TAG_ACTIONS = {"GET": "s3:ListTagsForResource", "POST": "s3:TagResource", "DELETE": "s3:UntagResource"}
_SETS_BOUNDARY = ("iam:CreateRole", "iam:PutRolePermissionsBoundary")
_EKS_PASSES = {
    "eks:CreateCluster": ("roleArn", "eks.amazonaws.com"),
    "eks:CreateNodegroup": ("nodeRole", "eks.amazonaws.com"),
    "eks:CreateFargateProfile": ("podExecutionRoleArn", "eks.amazonaws.com"),
    "eks:CreateAddon": ("serviceAccountRoleArn", "eks.amazonaws.com"),
    "eks:UpdateAddon": ("serviceAccountRoleArn", "eks.amazonaws.com"),
    "eks:CreatePodIdentityAssociation": ("roleArn", "pods.eks.amazonaws.com"),
    "eks:UpdatePodIdentityAssociation": ("roleArn", "pods.eks.amazonaws.com"),
}
_EKS_LINKED_ROLES = {
    "eks:CreateCluster": ("eks.amazonaws.com", "AWSServiceRoleForAmazonEKS"),
    "eks:CreateNodegroup": ("eks-nodegroup.amazonaws.com", "AWSServiceRoleForAmazonEKSNodegroup"),
    "eks:CreateFargateProfile": ("eks-fargate.amazonaws.com", "AWSServiceRoleForAmazonEKSForFargate"),
}
"""EKS makes these as the caller, the first time in an account. Here every time is the first."""


@dataclass(frozen=True)
class Check:
    action: str
    resource: str
    context: dict[str, str] = field(default_factory=dict)


async def checks_of(caller: Caller, request: Request) -> list[Check]:
    path = unquote(request.path)
    if caller.service == "s3" and path.startswith(_S3_CONTROL_TAGS):  # ministack takes these for objects.
        return [Check(_S3_TAG_ACTIONS[request.method], path.removeprefix(_S3_CONTROL_TAGS))]
    parameters = parse_qs(request.query, keep_blank_values=True)
    if "x-www-form-urlencoded" in request.headers.get("content-type", ""):
        parameters |= parse_qs(request.body.decode(), keep_blank_values=True)
    call = (caller.service, request.method, path, request.headers, request.body, parameters)
    action = iam_actions.extract_iam_action(*call) or f"{caller.service}:UnknownAction"
    if caller.service == "iam":
        return await _iam_checks(caller, action, {name: values[0] for name, values in parameters.items()})
    resource = iam_actions.extract_resource_arn(*call, caller.region, caller.account)
    own = Check(action, resource.replace("arn:aws:", f"arn:{caller.partition}:", 1))
    if caller.service == "ec2" and any(name.startswith("TagSpecification.") for name in parameters):
        return [own, Check("ec2:CreateTags", own.resource, {"ec2:CreateAction": action.partition(":")[2]})]
    return [own, *_eks_implied(caller, action, request)]


async def _iam_checks(caller: Caller, action: str, form: dict[str, str]) -> list[Check]:
    """A request names a role or a profile without its path, which is part of the ARN."""
    role, boundary = await _role(caller, form)
    if "InstanceProfileName" in form:
        own = Check(action, await _instance_profile(caller, form))
    elif "RoleName" in form:
        boundary = form.get("PermissionsBoundary") if action in _SETS_BOUNDARY else boundary
        own = Check(action, role, {"iam:PermissionsBoundary": boundary} if boundary else {})
    elif "Url" in form:
        own = Check(action, _arn(caller, f"oidc-provider/{form['Url'].removeprefix('https://')}"))
    else:
        own = Check(action, form.get("OpenIDConnectProviderArn") or form.get("PolicyArn") or "*")
    if action == "iam:AddRoleToInstanceProfile":
        return [own, Check("iam:PassRole", role, {"iam:PassedToService": "ec2.amazonaws.com"})]
    if action.startswith("iam:Create") and "Tags.member.1.Key" in form:
        return [own, Check(action.replace("Create", "Tag"), own.resource)]
    return [own]


async def _role(caller: Caller, form: dict[str, str]) -> tuple[str, str | None]:
    """The ARN and the boundary of the role that the request names, if it names one."""
    if (name := form.get("RoleName")) is None:
        return "*", None
    found = await backend.query(caller, "iam:GetRole", RoleName=name)
    path = found.findtext(".//{*}Path") or form.get("Path", "/")
    return _arn(caller, f"role{path}{name}"), found.findtext(".//{*}PermissionsBoundaryArn")


async def _instance_profile(caller: Caller, form: dict[str, str]) -> str:
    name = form["InstanceProfileName"]
    found = await backend.query(caller, "iam:GetInstanceProfile", InstanceProfileName=name)
    path = found.findtext(".//{*}InstanceProfile/{*}Path") or form.get("Path", "/")
    return _arn(caller, f"instance-profile{path}{name}")


def _eks_implied(caller: Caller, action: str, request: Request) -> list[Check]:
    checks = []
    if action in _EKS_PASSES:
        key, service = _EKS_PASSES[action]
        if role := json.loads(request.body).get(key):
            checks.append(Check("iam:PassRole", role, {"iam:PassedToService": service}))
    if action in _EKS_LINKED_ROLES:
        service, name = _EKS_LINKED_ROLES[action]
        role = _arn(caller, f"role/aws-service-role/{service}/{name}")
        checks.append(Check("iam:CreateServiceLinkedRole", role, {"iam:AWSServiceName": service}))
    return checks


def _arn(caller: Caller, resource: str) -> str:
    return f"arn:{caller.partition}:iam::{caller.account}:{resource}"
