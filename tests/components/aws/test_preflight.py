"""What `stacks validate` finds in `aws`, `addons` and `catalog`, read from a real stacks.yaml."""

import re
import subprocess
import sys
from functools import partial

import pytest
import yaml

from tests.components.aws.harness import every_addon
from tests.support.config import mistakes_in
from tests.support.paths import ROOT

NETWORK = {"cidr": "10.0.0.0/16"}
ROLE = "arn:aws:iam::111111111111:role/deploy"
SHARED = {
    "vpcId": "${{ clusters.net.aws.vpcId }}",
    "privateSubnetIds": "${{ clusters.net.aws.privateSubnetIds }}",
}
CHART = {"repo": "https://charts.invalid", "chart": "agent", "version": "1.0.0", "namespace": "agents"}
ARM = {"instanceTypes": ["m7g.large", "c6gn.large", "im4gn.large"], "amiType": "AL2023_ARM_64_STANDARD"}
FARGATE = {"fargateProfiles": {"all": {"selectors": [{"namespace": "kube-system"}, {"namespace": "argo*"}]}}}
GPUS = {"nodeGroups": {"gpu": {"taints": [{"key": "gpu"}]}}}
COREDNS = {"namespace": "kube-system", "labels": {"k8s-app": "kube-dns"}}


def selecting(*selectors):
    return {"fargateProfiles": {"some": {"selectors": list(selectors)}}}


def cluster(addons=None, catalog=None, **aws):
    return {
        "aws": {"region": "us-west-2", "network": NETWORK, "eks": {}, **aws},
        "addons": addons,
        "catalog": catalog,
    }


def own(**definition):
    return cluster({"agent": True}, {"agent": CHART | definition})


def statements(count, resource="arn:aws:s3:::bucket"):
    return {"role": {"statements": [{"actions": ["s3:GetObject"], "resources": [resource]}] * count}}


@pytest.fixture
def mistakes(tmp_path):
    def shown(mistake):
        return f"{'.'.join(map(str, mistake.keys[1:]))}: {mistake.message}"

    return partial(mistakes_in, tmp_path, {"gitops": {"repo": "https://git.invalid/p"}}, shown=shown)


@pytest.mark.parametrize(
    ("dev", "expected"),
    [
        (
            cluster({"karpentr": True}),
            'dev.addons: no addon named "karpentr". Did you mean "karpenter"?',
        ),
        (
            cluster({"velero": {"bukket": "b"}}),
            'bukket: velero has no setting named "bukket". Did you mean "bucket"?',
        ),
        (cluster({"velero": {"namespce": "b"}}), 'Did you mean "namespace"?'),
        (cluster({"externalDns": True}), "externalDns needs `zones` or `zoneIds`."),
        (cluster({"externalDns": {"zones": "a.example.com"}}), "zones: expected a list."),
        (cluster({"externalDns": {"zoneIds": ["example.com"]}}), '"example.com" does not fit.'),
        (cluster({"awsForFluentbit": {"retentionDays": 10}}), "retentionDays: expected one of 1, 3, 5"),
        (
            cluster({"karpenter": True, "clusterAutoscaler": True}),
            "karpenter and clusterAutoscaler do the same job",
        ),
        (cluster({"bottlerocketUpdateOperator": True}), "bottlerocketUpdateOperator needs certManager."),
        (cluster({"fargateFluentbit": True}), "needs a role to grant to"),
        (
            cluster({"vpa": {"release": "gatekeeper"}, "gatekeeper": True}),
            'has the release name "gatekeeper" too',
        ),
        (
            cluster({"metricsServer": True}, eks={"managedAddons": {"metrics-server": True}}),
            "the same software",
        ),
        (cluster({"karpenter": {"role": {"name": "r" * 65}}}), "is not a role name"),
        (cluster({"karpenter": {"nodeRoleName": "r" * 65}}), "up to 64 characters"),
        (cluster({"karpenter": {"queueName": "q" * 81}}), "is not a queue name"),
        (cluster({"velero": {"queueName": "q"}}), "velero has no queue."),
        (cluster({"karpenter": statements(80)}), "IAM allows 10,240."),
        (cluster({"karpenter": statements(1, "qeue")}), 'neither an ARN nor *. Did you mean "queue"?'),
        (cluster({"karpenter": statements(1, "bucket")}), 'names "bucket", and karpenter has none.'),
        (cluster({"karpenter": statements(1, "<<aws.regoin>>")}), 'Did you mean "region"?'),
        (cluster({"gatekeeper": statements(1)}), "has no service account that could use a role."),
        (
            cluster({"karpenter": {"role": {"arn": ROLE, "name": "n"}}}),
            "`arn` and `name` exclude each other.",
        ),
        (cluster({"karpenter": {"values": {"serviceAccount": "${{ aws.vpcId }}"}}}), "must be plain text."),
        (cluster({"karpenter": {"replaceValues": True, "serviceAccount": "k"}}), "serviceAccount.name: k"),
        (
            cluster({"karpenter": statements(1)}, region="cn-north-1"),
            "resources.0: cn-north-1 is in the partition aws-cn",
        ),
        (cluster(region="us-gov-west-1", assumeRole={"arn": ROLE}), "ARNs start with arn:aws-us-gov:."),
        (cluster(accountId="222222222222", assumeRole={"arn": ROLE}), "the role is in account 111111111111"),
        (cluster({"karpenter": True}, identity="podIdentity", eks=FARGATE), "which has no Pod Identity."),
        (
            cluster(
                {"velero": True},
                identity="podIdentity",
                eks={"managedAddons": {"eks-pod-identity-agent": False}},
            ),
            "needs the managed addon eks-pod-identity-agent.",
        ),
        (
            cluster(
                {"velero": {"identity": "irsa"}}, identity="podIdentity", network=None, eks={"existing": "a"}
            ),
            "IRSA needs the cluster's OIDC provider.",
        ),
        (cluster({"velero": {"values": {"a": "${{ addons.velero.roleARN }}"}}}), 'Did you mean "roleArn"?'),
        (cluster({"vpa": {"values": {"a": "${{ addons.vpa.roleArn }}"}}}), 'no "roleArn". It has namespace.'),
        (cluster(region=None), "`region` is required."),
        (cluster(network=None), "a new cluster needs a `network`"),
        (cluster(network={"cidr": "10.0.0.1/16"}), "has host bits set"),
        (cluster(network={"cidr": "10.0.0.0/24"}), "from /16 to /22"),
        (cluster(network={"vpcId": "vpc-0a"}), "`vpcId` and `privateSubnetIds`"),
        (cluster(network={"vpcId": "vpc-0a", "privateSubnetIds": ["subnet-0a"]}), "at least two zones"),
        (
            cluster(network=NETWORK | {"availabilityZones": ["us-west-2a", "us-east-1b"]}),
            "not a zone of us-west-2",
        ),
        (cluster(eks={"existing": "a"}), "an existing cluster has its VPC already."),
        (cluster(eks={"serviceCidr": "10.0.128.0/20"}), "overlaps the VPC's range, 10.0.0.0/16."),
        (cluster(eks={"serviceCidr": "8.0.0.0/16"}), "a private range from /12 to /24."),
        (cluster(eks={"publicAccessCidrs": ["10.1.0.0/16"]}), "is a private range."),
        (cluster(eks={"nodeGroups": {"a": {"minSize": 5}}}), "minSize (5) is above maxSize (4)."),
        (
            cluster(eks={"nodeGroups": {"a": {"instanceTypes": ["m7g.large"]}}}),
            "m7g.large cannot run the image",
        ),
        (cluster(eks={"nodeGroups": {}}), "CoreDNS would have nowhere to run."),
        (
            cluster(eks={"nodeGroups": {"a": {"taints": [{"key": "CriticalAddonsOnly"}]}}}),
            "the GitOps engine would have nowhere to run",
        ),
        (
            cluster(eks={"fargateProfiles": {"a": {"selectors": [{"namespace": "argocd"}]}}}),
            "no Fargate profile selects it in the namespace kube-system.",
        ),
        (
            cluster(eks={"version": "1.34", "nodeGroups": {"a": {"releaseVersion": "1.33.5-20251108"}}}),
            "is not a release for Kubernetes 1.34.",
        ),
        (
            cluster(assumeRole={"arn": ROLE}, eks={"accessEntries": {"me": {"principalArn": ROLE}}}),
            "it creates the",
        ),
        (cluster({"awsEbsCsiDriver": True}, eks=FARGATE), "needs nodes, and this cluster has Fargate alone."),
        (cluster({"certManager": True}, eks=FARGATE), "certManager would have nowhere to run"),
        (cluster({"certManager": True}, eks=FARGATE | GPUS), "certManager would have nowhere to run"),
        (cluster(eks=selecting({"namespace": "*", "labels": {"team": "a"}})), "CoreDNS would have nowhere"),
        (
            cluster({"metricsServer": True}, eks=selecting(COREDNS, {"namespace": "argocd"})),
            "metricsServer would",
        ),
        (cluster(accountId="222222222222", eks={"roleArn": ROLE}), "not a role of the cluster's account"),
        (
            cluster(eks={"nodeGroups": {"a": {"roleArn": "arn:aws:s3:::bucket"}}}),
            "roleArn: this is not a role",
        ),
        (own(values={"a": "x-<<aws.region | txt>>"}), "`text` or `optional` may follow the bar."),
        (cluster({"ingressNginx": {"scheme": "internal"}}), "scheme needs awsLoadBalancerController."),
        (cluster(eks={"existing": "a", "roleArn": ROLE}, network=None), "exclude each other"),
        (own(cases=[{"when": ["fargat"]}]), 'Did you mean "fargate"?'),
        (own(cases=[{"when": ["fargate"], "values": {"a": "<<aws.regio>>"}}]), "names nothing"),
        (own(unfitFor={"aws": "it is a test."}), "agent cannot work on an EKS cluster: it is a test."),
        (cluster({"karpenter": True}, eks=None), "karpenter needs an EKS cluster."),
        (
            {"addons": {"externalDns": {"zones": ["a.example.com"]}}},
            "zones has no meaning on this kind of cluster.",
        ),
        ({"addons": {"externalSecrets": {"identity": "irsa"}}}, "identity needs an EKS cluster."),
        (
            {"addons": {"agent": True}, "catalog": {"agent": CHART | {"values": {"a": "<<aws.region>>"}}}},
            "names nothing",
        ),
        (own(values={"queue": "<<addon.queueUrl>>"}), "catalog.agent: <<addon.queueUrl>> names nothing"),
        (own(needsOneOf=["zone"], options={"zones": {}}), 'no option named "zone". Did you mean "zones"?'),
        (cluster({"karpenter": {"nodePools": {"gpu": {"taint": []}}}}), 'Did you mean "taints"?'),
        (cluster({"karpenter": {"nodePools": {"GPU": {}}}}), "lower-case letters"),
        (cluster({"karpenter": {"nodePools": {"gpu": True}}}), "expected a map"),
        (cluster({"karpenter": {"nodePools": {"default": {}}}}), "Change that under `nodes`."),
        (cluster({"certManager": {"clusterIssuers": {"a": {"name": "b"}}}}), "its key is its name."),
        (own(options={"namespace": {}}), 'every addon has a setting named "namespace".'),
        (own(options={"a": {"pattern": "("}}), "options.a.pattern"),
        (own(aws={"zones": {"names": "a.example.com"}}), "aws.zones.names"),
    ],
)
def test_a_mistake_is_found_without_credentials(mistakes, dev, expected):
    (found,) = mistakes(dev=dev)
    assert expected in found


def test_all_addons_but_rivals_go_together(mistakes):
    addons = every_addon() | {
        "argocd": False,
        "clusterAutoscaler": False,
        "awsNodeTerminationHandler": {"app": False},
    }
    assert mistakes(dev=cluster(addons, eks=FARGATE | {"nodeGroups": {"arm": ARM}})) == []


def test_tainted_nodes_will_do_with_tolerations_or_with_nodes_from_elsewhere(mistakes):
    eks = {"nodeGroups": {"a": {"taints": [{"key": "CriticalAddonsOnly"}]}}}
    tolerant = {"bootstrap": {"values": {"global": {"tolerations": [{"operator": "Exists"}]}}}}
    assert mistakes(dev=cluster(eks=eks) | {"gitops": tolerant}) == []
    assert mistakes(dev=cluster({"karpenter": True}, eks=eks)) == []


def test_references_stand_for_any_value(mistakes):
    dns = {"zones": ["a.example.com"], "values": {"note": "${{ addons.externalDns.roleArn }}"}}
    addons = {
        "externalDns": dns,
        "certManager": {"zoneIds": "${{ addons.externalDns.zoneIds }}"},
        "velero": {"bucket": "${{ aws.vpcId }}-backups", **statements(1, "${{ aws.clusterArn }}")},
    }
    assert mistakes(net=cluster(eks=None), dev=cluster(addons, network=SHARED)) == []


def test_a_name_is_taken_once_in_an_account(mistakes):
    def named(**aws):
        return cluster({"karpenter": {"role": {"name": "Karpenter"}, "queueName": "events"}}, **aws)

    assert mistakes(a=named(accountId="1" * 12), b=named(accountId="2" * 12)) == []
    assert mistakes(a=named(), b=named(region="eu-west-1")) == [
        'b.addons.karpenter: the role name "Karpenter" is taken by a.addons.karpenter.'
    ]
    assert len(mistakes(a=named(), b=named())) == 2


def test_a_shared_networks_range_and_region_count(mistakes):
    assert mistakes(
        net=cluster(eks=None),
        dev=cluster(network=SHARED, region="eu-west-1", eks={"serviceCidr": "10.0.0.0/20"}),
    ) == [
        "dev.aws.region: the network of net is in us-west-2.",
        "dev.aws.eks.serviceCidr: 10.0.0.0/20 overlaps the VPC's range, 10.0.0.0/16.",
    ]


def test_only_ranges_that_must_be_routed_to_each_other_may_not_overlap(mistakes):
    spoke = {"gitops": {"hub": "hub"}}
    assert mistakes(hub=cluster(), other=cluster()) == []
    assert mistakes(hub=cluster(), dev=cluster(eks={"publicAccessCidrs": ["203.0.113.0/24"]}) | spoke) == []
    (found,) = mistakes(hub=cluster(), dev=cluster() | spoke)
    assert "hub could not reach this private endpoint" in found


def test_preflight_does_not_load_pulumi():
    script = "import sys, stacks.config; print('pulumi' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


@pytest.mark.parametrize("page", ["aws.md", "addons.md"])
def test_the_examples_in_the_docs_are_valid(mistakes, page):
    text = (ROOT / "docs" / page).read_text()
    examples = [yaml.safe_load(each) for each in re.findall(r"(?s)```yaml\n(.*?)```", text)]
    assert len(examples) >= 3
    for example in examples:
        whole = (
            cluster()
            | example
            | ({"aws": {"region": "us-west-2", **example["aws"]}} if "aws" in example else {})
        )
        assert mistakes(**example.get("clusters", {"dev": whole})) == []
