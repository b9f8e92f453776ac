"""Compare what each role really trusts with the service account that carries it, for `check` and `status`."""

import json
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from bridge.iam.policy import Statement, statements_in
from bridge.iam.trust import Answer, Request, allows
from components.aws.credentials import command
from components.aws.settings import AwsSettings
from components.caller import CredentialsError, ask
from components.platform import ServiceAccount, Trust
from gitops.model import IDENTITY_ANNOTATIONS, Document
from gitops.unknown import is_unknown

_ROLE = re.compile(r"arn:[\w-]+:iam::\d{12}:role/[\w+=,.@/-]+")


def answers(
    aws: AwsSettings,
    handoff: Document,
    accounts: Sequence[ServiceAccount],
    by_pod_identity: Sequence[str],
    environ: Mapping[str, str],
) -> Iterator[Trust]:
    """`by_pod_identity` names the addons whose roles go by an association, and not by an annotation."""
    carried = [(str(each.annotations.get(IDENTITY_ANNOTATIONS["roleArn"])), each, False) for each in accounts]
    associated = [handoff["addons"].get(each, {}) for each in by_pod_identity]
    associated += [each for each in handoff.get("apps", {}).values() if each["identity"] == "podIdentity"]
    for facts in associated:
        names = [value for key, value in facts.items() if key.lower().endswith("serviceaccount")]
        carried += [
            (str(facts.get("roleArn")), ServiceAccount(facts["namespace"], e, {}), True) for e in names
        ]
    carried = [each for each in carried if _ROLE.fullmatch(each[0])]
    policies = _trust_policies(aws, sorted({role for role, _, _ in carried}), environ)
    for role, account, is_associated in carried:
        policy, name = policies[role], f"{account.namespace}/{account.name}"
        if not (account.namespace and account.name) or is_unknown(name):
            policy = "the chart chooses its service account"
        if isinstance(policy, str):
            yield Trust(role, account, f"the trust of {role} was not compared: {policy}.", is_certain=False)
        elif policy is None:
            is_deployed = not is_unknown(handoff["aws"].get("clusterArn"))
            yield Trust(
                role, account, f"{name} carries {role}, which does not exist.", is_certain=is_deployed
            )
        else:
            statements = statements_in(json.dumps(policy)) or []
            requests = (_pod_identity if is_associated else _irsa)(handoff["aws"], account, statements)
            yield _verdict(role, account, statements, requests)


def _trust_policies(aws: AwsSettings, roles: Sequence[str], environ: Mapping[str, str]) -> dict[str, Any]:
    if not roles:
        return {}
    words = command("components.aws.roles", "", aws.region or "us-east-1", aws)
    try:
        return dict(json.loads(ask("AWS", [sys.executable, "-Pm", *words, *roles], environ, prefix="AWS: ")))
    except CredentialsError as error:
        return dict.fromkeys(roles, str(error).rstrip("."))


def _irsa(facts: Document, account: ServiceAccount, policy: Sequence[Statement]) -> list[Request]:
    """Until the cluster exists, any issuer that the policy names may turn out to be the cluster's."""
    issuer = str(facts.get("oidcIssuer", "")).removeprefix("https://")
    if is_unknown(issuer) or not issuer:
        named = (
            one.partition(":oidc-provider/")[2] for each in policy for one in sorted(each.principals.values)
        )
        issuer = next(filter(None, named), "")
    audience = account.annotations.get("eks.amazonaws.com/audience") or "sts.amazonaws.com"
    context = {
        f"{issuer.lower()}:sub": f"system:serviceaccount:{account.namespace}:{account.name}",
        f"{issuer.lower()}:aud": audience,
    }
    provider = f"Federated arn:*:oidc-provider/{issuer}"
    return [Request(provider, "sts:AssumeRoleWithWebIdentity", context, absent=(":sub", ":aud"))]


def _pod_identity(facts: Document, account: ServiceAccount, _: Sequence[Statement]) -> list[Request]:
    context = {
        "aws:sourceaccount": facts.get("accountId"),
        "aws:sourcearn": facts.get("clusterArn"),
        "aws:requesttag/eks-cluster-arn": facts.get("clusterArn"),
        "aws:requesttag/eks-cluster-name": facts.get("clusterName"),
        "aws:requesttag/kubernetes-namespace": account.namespace,
        "aws:requesttag/kubernetes-service-account": account.name,
    }
    is_deployed = not is_unknown(facts.get("clusterArn"))
    known = {key: each for key, each in context.items() if each and (is_deployed or "kubernetes" in key)}
    return [
        Request("Service pods.eks.amazonaws.com", each, known)
        for each in ("sts:AssumeRole", "sts:TagSession")
    ]


def _verdict(
    role: str, account: ServiceAccount, policy: Sequence[Statement], requests: list[Request]
) -> Trust:
    given: list[Answer] = [allows(policy, each) for each in requests]
    name = f"{account.namespace}/{account.name}"
    if False in given:
        request = requests[given.index(False)]
        subjects = {one for e in policy for c in e.conditions if c.key.endswith(":sub") for one in c.values}
        principals = sorted({one for each in policy for one in each.principals.values})
        if any(
            allows([replace(each, conditions=frozenset())], request)
            for each in policy
            if each.effect == "Allow"
        ):
            why = (
                "its conditions do not let that account in"
                + f": they name {', '.join(sorted(subjects))}" * bool(subjects)
            )
        else:
            wanted = request.principal.partition(" ")[2].replace("arn:*:oidc-provider/", "the issuer ")
            why = f"it does not allow {request.action} to {wanted}. It trusts {', '.join(principals)}"
        return Trust(role, account, f"the service account {name} cannot assume {role}: {why}.")
    if None in given:
        return Trust(
            role,
            account,
            f"whether {name} can assume {role} depends on a condition that only AWS can tell.",
            is_certain=False,
        )
    return Trust(role, account)
