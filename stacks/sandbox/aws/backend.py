"""The way into ministack. Its start-up hooks, which look for Docker, never run."""

import re
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import parse_qs, unquote, urlencode
from xml.etree import ElementTree

from ministack.app import app
from ministack.core import sigv4
from ministack.services import ec2, iam, sts

from stacks.sandbox import web
from stacks.sandbox.environment import DEFAULT_ACCOUNT, DEFAULT_REGION, SECRET_KEY

_CREDENTIAL = re.compile(r"Credential=([^/]+)/\d{8}/([^/]+)/([^/]+)/aws4_request")
_ONE_ROUTE_TABLE = re.compile(rb"Action=DescribeRouteTables&.*Name=route-table-id&[\w.]+=([\w-]+)")
_DELETION = re.compile(rb"Action=Delete(?:Subnet|SecurityGroup)&.*\b(?:Subnet|Group)Id=([\w-]+)")
_EMPTY_SHA256 = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"


@dataclass(frozen=True)
class Caller:
    """Who signed a request, and for which region and service."""

    access_key: str = DEFAULT_ACCOUNT
    region: str = DEFAULT_REGION
    service: str = ""

    @classmethod
    def of(cls, request: web.Request) -> "Caller":
        found = _CREDENTIAL.search(request.headers.get("authorization") or unquote(request.query))
        return cls(*found.groups()) if found else cls()

    @property
    def partition(self) -> str:
        return {"cn-": "aws-cn", "us-gov-": "aws-us-gov"}.get(re.sub(r"[a-z]+-\d+$", "", self.region), "aws")

    @property
    def account(self) -> str:
        return self.arn.split(":")[4]

    def arn_of(self, resource: str) -> str:
        return f"arn:{self.partition}:{self.service}:{self.region}:{self.account}:{resource}"

    @property
    def arn(self) -> str:
        if session := sts._sessions.get(self.access_key):
            return str(session["Arn"])
        account = self.access_key if re.fullmatch(r"\d{12}", self.access_key) else DEFAULT_ACCOUNT
        return f"arn:{self.partition}:iam::{account}:root"


async def forward(request: web.Request) -> web.Response:
    if found := _ONE_ROUTE_TABLE.match(request.body):  # ministack ignores the filter, and lists them all.
        request = replace(request, body=request.body + b"&RouteTableId.1=" + found[1])
    if held := _held_by_an_interface(request):
        return _ec2_error("DependencyViolation", f"{held} has dependencies and cannot be deleted.")
    response = await web.call(app, request)
    if request.body.startswith(b"Action=CreateLaunchTemplate&"):
        for template in ec2._launch_templates.values():
            template.pop("Tags", None)  # A copy, which would hide later changes to its tags.
    return response


def _held_by_an_interface(request: web.Request) -> str | None:
    """ministack would delete a subnet or a security group from under a network interface."""
    if not (found := _DELETION.match(request.body)):
        return None
    caller, name = Caller.of(request), found[1].decode()
    for each in ec2._network_interfaces.values_scoped(caller.account, caller.region):
        if name in (each["SubnetId"], *(group["GroupId"] for group in each.get("Groups", []))):
            return name
    return None


def _ec2_error(code: str, message: str) -> web.Response:
    error = f"<Error><Code>{code}</Code><Message>{message}</Message></Error>"
    return web.Response(400, f"<Response><Errors>{error}</Errors></Response>".encode())


async def query(caller: Caller, operation: str, **parameters: str) -> ElementTree.Element:
    """Call `service:Action` as the caller, the way that EKS calls EC2 and Auto Scaling."""
    service, action = operation.split(":")
    credential = f"{caller.access_key}/20000101/{caller.region}/{service}/aws4_request"
    headers = {
        "authorization": f"AWS4-HMAC-SHA256 Credential={credential}",
        "content-type": "application/x-www-form-urlencoded",
    }
    body = urlencode({"Action": action, **parameters}).encode()
    return ElementTree.fromstring((await forward(web.Request("POST", "/", "", headers, body))).body)


def oidc_provider(caller: Caller, arn: str) -> dict[str, Any] | None:
    """IAM's own record, to change in place."""
    stored_arn = arn.replace(f"arn:{caller.partition}:", "arn:aws:")
    record: dict[str, Any] | None = iam._oidc_providers.get_scoped(caller.account, None, stored_arn)
    return record


def is_signed(request: web.Request) -> bool:
    """Whether a presigned request was signed with the sandbox's credentials, or a session of theirs."""
    caller, fields = Caller.of(request), parse_qs(request.query, keep_blank_values=True)
    date, signed_headers = fields["X-Amz-Date"][0], fields["X-Amz-SignedHeaders"][0]
    secret = sts._sessions.get(caller.access_key, {}).get("SecretAccessKey", SECRET_KEY)
    scope = (date[:8], caller.region, caller.service)
    canonical = sigv4.build_canonical_request(
        request.method, request.path, request.headers, fields, signed_headers, payload_hash=_EMPTY_SHA256
    )
    expected = sigv4.calculate_signature(secret, *scope, sigv4.build_string_to_sign(date, *scope, canonical))
    return bool(sigv4.signatures_match(expected, fields["X-Amz-Signature"][0]))


def _keep_prefix_lists_in_rules() -> None:
    """ministack drops the prefix list of a security group's rule, and the provider then cannot plan."""
    parse, describe = ec2._parse_ip_permissions, ec2._sg_rule_xml

    def parsed(parameters: Any, name: str) -> Any:
        rules = parse(parameters, name)
        for number, rule in enumerate(rules, 1):
            at = f"{name}.{number}.PrefixListIds.1"
            if source := ec2._p(parameters, f"{at}.PrefixListId"):
                rule["PrefixListIds"] = [
                    {"PrefixListId": source, "Description": ec2._p(parameters, f"{at}.Description")}
                ]
        return rules

    def described(group: str, rule: Any, is_egress: bool = False) -> str:
        sources = (
            f"<prefixListId>{each['PrefixListId']}</prefixListId>" for each in rule.get("PrefixListIds", [])
        )
        return str(describe(group, rule, is_egress)).replace("<groupId>", f"{''.join(sources)}<groupId>", 1)

    ec2._parse_ip_permissions, ec2._sg_rule_xml = parsed, described


_keep_prefix_lists_in_rules()
