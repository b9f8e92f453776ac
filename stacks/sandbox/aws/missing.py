"""Calls that ministack lacks: changes to an OIDC provider, classic load balancers, DNSSEC, and a quota."""

from collections import defaultdict
from urllib.parse import parse_qsl
from xml.sax.saxutils import escape

from stacks.sandbox.aws import backend
from stacks.sandbox.aws.backend import Caller
from stacks.sandbox.web import Request, Response

CLASSIC_ELB_VERSION = "2012-06-01"
UNSIGNED_ZONE = (
    b"<GetDNSSECResponse><Status><ServeSignature>NOT_SIGNING</ServeSignature></Status>"
    b"<KeySigningKeys/></GetDNSSECResponse>"
)
DEFAULT_QUOTAS = (
    b"<DescribeAccountAttributesResponse><accountAttributeSet><item>"
    b"<attributeName>vpc-max-elastic-ips</attributeName>"
    b"<attributeValueSet><item><attributeValue>5</attributeValue></item></attributeValueSet>"
    b"</item></accountAttributeSet></DescribeAccountAttributesResponse>"
)
Form = dict[str, str]


class MissingCalls:
    def __init__(self) -> None:
        self._balancers: defaultdict[tuple[str, str], dict[str, dict[str, str]]] = defaultdict(dict)
        """The tags of each classic load balancer, by account and region."""

    def handle(self, caller: Caller, request: Request) -> Response | None:
        if caller.service == "route53" and request.path.endswith("/dnssec"):
            return Response(200, UNSIGNED_ZONE)
        if request.body.startswith(b"Action=DescribeAccountAttributes&") and caller.service == "ec2":
            return Response(200, DEFAULT_QUOTAS)
        if caller.service not in ("iam", "elasticloadbalancing"):
            return None
        form = dict(parse_qsl(request.body.decode(), keep_blank_values=True))
        if form.get("Version") == CLASSIC_ELB_VERSION:
            result = _classic_elb(self._balancers[caller.account, caller.region], form)
        else:
            result = _change_oidc_provider(caller, form)
        if result is None:
            return None
        action = form["Action"]
        body = f"<{action}Response><{action}Result>{result}</{action}Result></{action}Response>"
        return Response(200, body.encode(), {"content-type": "text/xml"})


def _change_oidc_provider(caller: Caller, form: Form) -> str | None:
    provider = backend.oidc_provider(caller, form.get("OpenIDConnectProviderArn", ""))
    if provider is None:
        return None
    match form["Action"]:
        case "TagOpenIDConnectProvider" | "UntagOpenIDConnectProvider":
            tags = {tag["Key"]: tag["Value"] for tag in provider["Tags"]} | _tags(form)
            removed = _members(form, "TagKeys")
            provider["Tags"] = [{"Key": key, "Value": tags[key]} for key in tags if key not in removed]
        case "AddClientIDToOpenIDConnectProvider":
            provider["ClientIDList"] = sorted({*provider["ClientIDList"], form["ClientID"]})
        case "RemoveClientIDFromOpenIDConnectProvider":
            provider["ClientIDList"] = sorted({*provider["ClientIDList"]} - {form["ClientID"]})
        case "UpdateOpenIDConnectProviderThumbprint":
            provider["ThumbprintList"] = _members(form, "ThumbprintList")
        case _:
            return None
    return ""


def _classic_elb(balancers: dict[str, dict[str, str]], form: Form) -> str | None:
    """Names and tags only: what it takes to find those that a cluster left behind."""
    names = [name for name in _members(form, "LoadBalancerNames") or balancers if name in balancers]
    match form["Action"]:
        case "CreateLoadBalancer":
            balancers[form["LoadBalancerName"]] = _tags(form)
            return _text("DNSName", f"{form['LoadBalancerName']}.elb.sandbox.invalid")
        case "DeleteLoadBalancer":
            balancers.pop(form["LoadBalancerName"], None)
            return ""
        case "DescribeLoadBalancers":
            return _list("LoadBalancerDescriptions", [_text("LoadBalancerName", name) for name in names])
        case "DescribeTags":
            return _list("TagDescriptions", [_tag_description(name, balancers[name]) for name in names])
    return None


def _tag_description(name: str, tags: dict[str, str]) -> str:
    pairs = [_text("Key", key) + _text("Value", value) for key, value in tags.items()]
    return _text("LoadBalancerName", name) + _list("Tags", pairs)


def _members(form: Form, name: str) -> list[str]:
    return [value for key, value in form.items() if key.startswith(f"{name}.member.")]


def _tags(form: Form) -> dict[str, str]:
    keys = {field.removesuffix("Key"): key for field, key in form.items() if field.endswith(".Key")}
    return {key: form.get(f"{member}Value", "") for member, key in keys.items()}


def _text(element: str, text: str) -> str:
    return f"<{element}>{escape(text)}</{element}>"


def _list(element: str, members: list[str]) -> str:
    return f"<{element}>{''.join(f'<member>{member}</member>' for member in members)}</{element}>"
