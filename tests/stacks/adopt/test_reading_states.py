"""`stacks adopt --state`, on states that the roots under `old/` left, cut down to what matters."""

import json
import re
from base64 import b64encode
from pathlib import Path

import hcl2
import pytest
from click.testing import CliRunner

from bridge.errors import BridgeError
from stacks.adopt.secrets import looks_secret
from stacks.cli import stacks
from stacks.config import load

START = """\
version: 1
project: test
defaults:
  gitops: {repo: "https://git.example.com/platform.git"}  # Ours.
"""
PASSWORD = "correct0horse0staple"


def state(name):
    return json.loads((Path(__file__).with_name("states") / f"{name}.json").read_text())


def instance(document, address):
    (found,) = (
        each["instances"][0]
        for each in document["resources"]
        if f"{each.get('module', '')}.{each['type']}.{each['name']}".endswith(address)
    )
    return found


class Adopting:
    def __init__(self, folder):
        self.folder, self.file = folder / "project", folder / "project/stacks.yaml"
        self.folder.mkdir()
        self.file.write_text(START)

    def run(self, *arguments, stdin=None):
        words = ["adopt", "prod", "-f", str(self.file), *map(str, arguments)]
        result = CliRunner().invoke(stacks, words, input=stdin, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    def __call__(self, **states):
        for name, document in states.items():
            (self.folder.parent / f"{name}.tfstate").write_text(json.dumps(document))
        return json.loads(self.run("--json", *(f"--state={self.folder.parent / e}.tfstate" for e in states)))

    @property
    def cluster(self):
        return load(self.file).clusters["prod"]

    def removed(self, name="old"):
        blocks = hcl2.loads((self.folder / f"adopted/prod/{name}/removed.tf").read_text()).get("removed", [])
        assert all(each["lifecycle"][0]["destroy"] is False for each in blocks)
        return [each["from"][2:-1] for each in blocks]

    @property
    def written(self):
        return "".join(each.read_text() for each in self.folder.rglob("*") if each.is_file())


@pytest.fixture
def adopt(tmp_path):
    return Adopting(tmp_path)


def test_each_addon_is_written_as_it_runs(adopt):
    report = adopt(old=state("blueprints"))
    cluster = adopt.cluster
    assert adopt.file.read_text().startswith(START)
    assert (cluster.aws.eks.existing, cluster.aws.region, cluster.aws.account_id) == (
        "prod",
        "us-west-2",
        "123456789012",
    )
    assert cluster.aws.eks.managed_addons["coredns"].configuration == {"replicaCount": 3}
    dns, karpenter = cluster.addons["externalDns"], cluster.addons["karpenter"]
    assert (dns.release, dns.version, dns.service_account, dns.app) == (
        "dns",
        "1.21.1",
        "external-dns-sa",
        False,
    )
    assert dns.values["podAnnotations"] == {"note": "${{ kept }} {{ as }} ${text}"}
    assert (dns.values["txtOwnerId"], dns.values["domainFilters"]) == (
        "012345",
        ["example.com", "example.org"],
    )
    assert (karpenter.namespace, karpenter.queue_name) == ("karpenter", "karpenter-prod")
    assert karpenter.imports["module.node_role[0].aws_iam_role.this"] == karpenter.options["nodeRoleName"]
    assert karpenter.adopted.queue.policy["Statement"][0]["Sid"] == "SendEventsToQueue"
    assert karpenter.adopted.queue.rules["spot"].target_id == "KarpenterQueueTarget"
    assert cluster.addons["awsLoadBalancerController"].adopted.role.path == "/platform/"
    assert cluster.apps["shop"].chart == "orders"
    assert adopt.removed() == ["aws_eks_access_entry.nodes", "module.addons"]
    assert {(each["address"], each["forgotten"]) for each in report["leftAlone"]} == {
        ("module.addons.time_sleep.this", True),
        ("module.addons.random_bytes.this", True),
    }


def test_a_permission_that_the_catalog_lacks_is_shown_and_kept(adopt):
    kept = adopt(old=state("blueprints"))["keptPermissions"]
    assert kept["addons.externalSecrets"] == ["kms:Decrypt on arn:aws:kms:*:*:key/*"]
    assert not [each for each in kept["addons.karpenter"] if each.startswith("sqs:ReceiveMessage")]
    (policy,) = adopt.cluster.addons["externalSecrets"].adopted.role.policies.values()
    assert policy.document["Statement"][0]["Action"] == "kms:Decrypt"


def test_a_deny_is_kept_and_named(adopt):
    old, deny = state("blueprints"), {"Effect": "Deny", "Action": "route53:Delete*", "Resource": "*"}
    policy = instance(old, "external_dns.aws_iam_policy.this")["attributes"]
    policy["policy"] = json.dumps({"Statement": [*json.loads(policy["policy"])["Statement"], deny]})
    (note,) = (each for each in adopt(old=old)["notes"] if "has a Deny" in each)
    assert adopt.cluster.addons["externalDns"].role.name in note
    (kept,) = adopt.cluster.addons["externalDns"].adopted.role.policies.values()
    assert kept.document["Statement"][-1] == deny


def test_the_cluster_secret_keeps_what_application_sets_read(adopt):
    old = state("bridged")
    del instance(old, "kubernetes_secret_v1.cluster")["attributes"]["metadata"][0]["labels"][
        "enable_karpenter"
    ]
    report = adopt(old=old)
    gitops = adopt.cluster.gitops
    assert (gitops.secret_name, gitops.register_as) == ("production", "production")
    assert (gitops.install, gitops.root_app, report["releases"]) == (False, False, [])
    assert (gitops.labels["enable_argocd"], gitops.labels["enable_karpenter"]) == ("true", "false")
    assert gitops.annotations["cost_center"] == "0042"
    assert adopt.cluster.addons["awsLoadBalancerController"].service_account.endswith("controller-sa")
    assert adopt.removed() == ["module.addons", "module.bridge"]


def test_roles_find_their_releases_across_states(adopt):
    roles, releases = state("community"), state("community") | {"lineage": "another"}
    roles["resources"] = [each for each in roles["resources"] if "module" in each]
    releases["resources"] = [each for each in releases["resources"] if "module" not in each]
    adopt(roles=roles, releases=releases)
    addons = adopt.cluster.addons
    assert (addons["karpenter"].identity, addons["karpenter"].version) == ("podIdentity", "1.14.1")
    assert "staging:external-dns" in str(addons["externalDns"].adopted.role.trust_policy)
    assert "orders/${aws:username}/*" in str(addons["orders"].adopted.role.policies)
    assert adopt.removed("roles") == ["module.dns_role", "module.karpenter", "module.orders"]
    assert adopt.removed("releases") == ["helm_release.dns", "helm_release.karpenter"]


def test_a_terragrunt_unit_whose_root_is_the_module(adopt):
    old = state("blueprints")
    for each in old["resources"]:
        each["module"] = each.get("module", "").removeprefix("module.addons").removeprefix(".")
    adopt(old=old)
    assert {"module.karpenter_sqs", "aws_iam_role.karpenter", "time_sleep.this"} <= set(adopt.removed())
    assert adopt.cluster.addons["karpenter"].queue_name == "karpenter-prod"


def test_another_clusters_instance_of_the_call_is_not_forgotten(adopt):
    text = json.dumps([each for each in state("blueprints")["resources"] if "module" in each])
    both = [
        each
        for name in ("prod", "test")
        for each in json.loads(
            re.sub(r"\bprod\b", name, text)
            .replace("-2024", f"-{name}")
            .replace('"module.addons', f'"module.addons[\\"{name}\\"]')
        )
    ]
    report = adopt(old={"version": 4, "resources": both})
    assert not [each for each in report["adopted"] if "test" in each["address"]]
    assert "-test" not in adopt.file.read_text()
    assert adopt.removed() == []
    assert """tofu state rm 'module.addons["prod"]'""" in adopt.written


@pytest.mark.parametrize("recorded", [True, False], ids=["from Helm's record", "merged by Helm"])
def test_no_secret_is_written(adopt, recorded):
    old = state("community")
    karpenter = instance(old, ".helm_release.karpenter")
    documents = [{"dsn": f"host=db pw={PASSWORD}", "replicas": 1}, {"harmless": "marked-as-sensitive"}]
    karpenter["attributes"] |= {
        "values": [*map(json.dumps, documents)],
        "repository": "https://me:letmein@x.example",
    }
    karpenter["attributes"]["metadata"][0]["values"] = json.dumps(documents[0] | documents[1]) * recorded
    step = {"type": "index", "value": {"value": 1, "type": "number"}}
    karpenter["sensitive_attributes"] = [[{"type": "get_attr", "value": "values"}, step]]
    report = adopt(old=old)
    assert not re.search(f"{PASSWORD}|marked-as|letmein|sensitive value", adopt.written + json.dumps(report))
    assert adopt.cluster.addons["karpenter"].values == {"replicas": 1}
    assert re.findall(r"left out: (.*?)\. Before", " ".join(report["notes"])) == [
        "podAnnotations.hook",
        "dsn, harmless",
    ]


def test_a_sensitive_policy_or_configuration_is_left_alone_and_the_rest_is_adopted(adopt):
    old = state("blueprints")
    for address, attribute in (
        ("external_dns.aws_iam_policy.this", "policy"),
        ("aws_eks_addon.this", "configuration_values"),
    ):
        instance(old, address)["sensitive_attributes"] = [[{"type": "get_attr", "value": attribute}]]
    stored = {"attributes": {"secret_string": json.dumps({"url": "127.0.0.1:", "tls": "true"})}}
    old["resources"].append(
        {"mode": "data", "type": "aws_secretsmanager_secret_version", "name": "x", "instances": [stored]}
    )
    reasons = {each["address"]: each["reason"] for each in adopt(old=old)["leftAlone"]}
    assert "sensitive" in reasons["module.addons.module.external_dns.helm_release.this[0]"]
    assert not re.search("route53:Change|replicaCount|127.0.0.1:", adopt.written)
    assert list(adopt.cluster.addons) == ["awsLoadBalancerController", "externalSecrets", "karpenter"]


@pytest.mark.parametrize(
    ("values", "is_secret"),
    [
        ({"grafana": {"adminPassword": "x"}}, True),
        ({"env": [{"name": "API_TOKEN", "value": "x"}]}, True),
        ({"config": "user: a\npassword: b\n"}, True),
        ({"url": "postgres://a:b@db"}, True),
        ({"credentials": {"secretContents": {"cloud": "x"}}}, True),
        ({"existingSecret": "x", "secretName": "x", "imagePullSecret": "x", "useSecret": False}, False),
        ({"automountServiceAccountToken": True, "role": "arn:aws:iam::1:role/external-secrets"}, False),
        ({"arn": "arn:aws:secretsmanager:us-west-2:123456789012:secret:db"}, False),
    ],
)
def test_values_that_look_secret(values, is_secret):
    assert looks_secret((), values) == is_secret


def as_shown(old):
    modules = [
        {
            "address": each.get("module", ""),
            "resources": [
                {**each, "index": it.get("index_key"), "values": it["attributes"]} for it in each["instances"]
            ],
        }
        for each in old["resources"]
    ]
    return {"format_version": "1.0", "values": {"root_module": {"child_modules": modules}}}


@pytest.mark.parametrize("again", [dict, as_shown, lambda old: old | {"resources": old["resources"][1:]}])
def test_a_state_that_is_given_twice_is_refused(adopt, again):
    old = state("community") | {"lineage": "one"}
    with pytest.raises(BridgeError, match=r"new\.tfstate holds a state that is given twice"):
        adopt(old=old, new=again(old))
    assert adopt.written == START


def test_a_later_state_comes_with_the_earlier_ones(adopt):
    old = state("community")
    orders = [each for each in old["resources"] if each.get("module") == "module.orders"]
    first = {"version": 4, "resources": [each for each in old["resources"] if each not in orders]}
    second = {"version": 4, "resources": orders}
    adopt(first=first)
    before = adopt.written
    with pytest.raises(BridgeError, match=r"being adopted already: addons\.externalDns, addons\.karpenter"):
        adopt(second=second)
    assert adopt.written == before
    adopt(first=first, second=second)
    way_back = (adopt.folder / "adopted/prod/README.md").read_text().partition("## Going back")[2]
    assert "module.karpenter" in way_back and "module.orders" in way_back


def test_show_json_on_standard_input_as_powershell_writes_it(adopt):
    old = state("community")
    adopt(old=old)
    expected, shown = adopt.file.read_text(), as_shown(old)
    adopt.run("--undo")
    assert "karpenter" not in adopt.file.read_text()
    adopt.run("--state", "-", stdin=json.dumps(shown, indent=1).replace("\n", "\r\n").encode("utf-16"))
    assert adopt.file.read_text() == expected


def test_an_included_entry_is_added_to_and_a_second_run_keeps_edits(adopt):
    adopt.file.write_text(f"{START}  aws: {{network: {{cidr: 10.0.0.0/16}}}}\ninclude: [prod.yaml]\n")
    own = adopt.folder / "prod.yaml"
    own.write_text("clusters:\n  prod:\n    aws: {region: us-west-2}\n    # Ours.\n    environment: prod\n")
    adopt(old=state("blueprints"))
    assert "    # Ours.\n    environment: prod\n" in own.read_text()
    own.write_text(edited := own.read_text().replace("replicas: 1", "replicas: 5"))
    assert (
        "addons.karpenter was adopted before, and stays as it is now."
        in adopt(old=state("blueprints"))["notes"]
    )
    assert own.read_text() == edited


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("aws: {region: eu-west-1}", "aws.region in stacks.yaml is not what the state says"),
        ("aws: {region: us-west-2, eks: {existing: other}}", "The state is about prod, and not about other"),
        (
            "aws: {region: us-west-2, eks: {}, network: {cidr: 10.0.0.0/16}}",
            "makes an EKS cluster of its own",
        ),
        ("apps: {shop: {path: apps/shop}}, aws: {region: us-west-2}", "would not be valid"),
    ],
)
def test_an_entry_that_says_otherwise_is_left_as_it_is(adopt, entry, cause):
    adopt.file.write_text(before := f"{START}clusters:\n  prod: {{{entry}}}\n")
    with pytest.raises(BridgeError, match=cause):
        adopt(old=state("blueprints"))
    assert adopt.written == before


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b'{"version": 4,\n"resources": [', "cut short, at line 2"),
        (b'{"format_version": "1.0"}\n\n{"version"', "cut short, at line 3"),
        ('{"format_version": "1.0"}\n\n\u276f\u276f Run Summary  2 units'.encode(), "--summary-disable"),
        (b"\x89PNG\xff", "is not JSON"),
        (b"[1]", "not a Terraform state"),
        (b'{"version": 4, "resources": [{}]}', "not a Terraform state"),
        (b'{"version": 3}', "0.12 or later"),
        (b'{"encrypted_data": "x"}', "is encrypted"),
        (b'{"format_version": "1.2", "planned_values": {}}', "is a plan"),
        (b'{"format_version": "1.0"}', "holds no addon"),
    ],
)
def test_what_is_no_state_is_named(adopt, content, cause):
    with pytest.raises(BridgeError, match=cause):
        adopt.run("--state", "-", stdin=content)
    assert adopt.written == START


def test_a_sensitive_value_that_the_provider_fails_to_hide_is_not_written(adopt):
    old = state("community")
    release = instance(old, "helm_release.karpenter")["attributes"]
    release["set_sensitive"] = [
        {"name": "list[0].v", "value": "x\\,1"},
        {"name": "ann.a\\.b/c", "value": "y\\,2"},
    ]
    recorded = release["metadata"][0] if isinstance(release["metadata"], list) else release["metadata"]
    values = json.loads(recorded["values"]) | {"list": [{"v": "x,1"}], "ann": {"a.b/c": "y,2", "plain": "z"}}
    recorded["values"] = json.dumps(values)
    adopt(old=old)
    written = adopt.cluster.addons["karpenter"].values
    assert (written["ann"], "list" in written) == ({"plain": "z"}, False)


def test_what_is_needed_and_not_imported_or_inherited_and_not_running_is_named(adopt):
    old, boundary = state("blueprints"), "arn:aws:iam::123456789012:policy/boundary"
    instance(old, "module.external_dns.aws_iam_role.this")["attributes"]["permissions_boundary"] = boundary
    instance(old, "module.external_dns.helm_release.this")["attributes"]["skip_crds"] = True
    instance(old, "module.karpenter.helm_release.this")["attributes"]["set_wo_revision"] = 1
    policy = {"attributes": {"arn": boundary, "name": "boundary", "policy": "{}"}}
    old["resources"].append({"mode": "managed", "type": "aws_iam_policy", "name": "b", "instances": [policy]})
    adopt.file.write_text(START + "  addons: {vpa: true, karpenter: {values: {logLevel: debug}}}\n")
    notes = "\n".join(adopt(old=old)["notes"])
    assert "addons.externalDns needs aws_iam_policy.b, which is not imported" in notes
    assert "addons.externalDns has skip_crds" in notes
    assert re.findall(r"(\S+) has write-only values", notes) == ["addons.karpenter"]
    assert "addons.vpa is inherited, and not in these states" in notes
    assert "addons.karpenter also inherits values" in notes


@pytest.mark.parametrize(
    ("value", "is_secret"),
    [
        (["--password", "hunter2"], True),
        (["--token", "--verbose"], False),
        (["--port", "80"], False),
        ("Authorization: Bearer abcdefgh1234", True),
        ([{"kind": "Secret", "data": {"a": "Yg=="}}], True),
        *(
            (b64encode(f"-----BEGIN {e}PRIVATE KEY-----".encode()).decode(), True)
            for e in ("", "RSA ", "OPENSSH ")
        ),
        (b64encode(b"-----BEGIN CERTIFICATE-----").decode(), False),
    ],
)
def test_credentials_under_an_ordinary_key(value, is_secret):
    assert looks_secret(("extra",), value) == is_secret
