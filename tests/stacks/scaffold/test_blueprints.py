"""The converter from eks-blueprints-addons' HCL."""

import json

import pytest

from stacks.config import ConfigError, load
from stacks.scaffold.blueprints import convert
from tests.stacks.scaffold.test_init import init

MODULE_BLOCK = """
module "eks" { source = "terraform-aws-modules/eks/aws" }

module "addons" {
  source       = "aws-ia/eks-blueprints-addons/aws"
  cluster_name = module.eks.cluster_name

  enable_karpenter                    = true # Café
  enable_aws_load_balancer_controller = true
  enable_external_dns                 = true
  enable_velero                       = false
  enable_vpa                          = var.vpa
  enable_metric_server                = true

  external_dns_route53_zone_arns = ["arn:aws:route53:::hostedzone/Z0123456789"]
  karpenter_sqs                  = { queue_name = "old-queue" }
  karpenter = {
    chart_version       = "1.10"
    repository_password = data.aws_ecrpublic_authorization_token.this.password
    values = [<<-EOT
      replicas: 1
      tolerations: []
      note: "$${not} $${{ evaluated }}"
    EOT
    , file("more.yaml")]
    set = [{ name = "podAnnotations.example\\\\.com/scrape", value = "true" }]
  }
}
"""


@pytest.fixture
def converted(tmp_path):
    """The cluster as `validate` reads it, and what `init` printed."""

    def of(*bodies, before=""):
        calls = (
            f'module "call{n}" {{\nsource = "aws-ia/eks-blueprints-addons/aws"\n{each}\n}}\n'
            for n, each in enumerate(bodies)
        )
        (tmp_path / "addons.tf").write_bytes((before + "".join(calls)).encode())
        output = init(tmp_path / "new", "--from-blueprints", tmp_path / "addons.tf")
        (cluster,) = load(tmp_path / "new").clusters.values()
        return cluster, output

    return of


def left_out(output):
    lines = output.partition("Not carried over:\n")[2].partition("\n\n")[0].splitlines()
    return [each.partition(": ")[0].strip() for each in lines]


@pytest.mark.parametrize(
    "saved", [MODULE_BLOCK, "\ufeff" + MODULE_BLOCK.replace("\n", "\r\n")], ids=["clean", "windows"]
)
def test_a_module_block_becomes_addons(converted, saved):
    cluster, output = converted(before=saved)
    addons = cluster.addons
    assert list(addons) == ["karpenter", "awsLoadBalancerController", "externalDns"]
    assert addons["externalDns"].options == {"zoneIds": ["Z0123456789"]}
    assert (addons["karpenter"].version, addons["karpenter"].queue_name) == ("1.10", "old-queue")
    assert addons["karpenter"].values == {
        "replicas": 1,
        "tolerations": [],
        "note": "${not} ${{ evaluated }}",
        "podAnnotations": {"example.com/scrape": True},
    }
    assert left_out(output) == [
        "enable_vpa",
        "enable_metric_server",
        "karpenter.repository_password",
        "karpenter.values[1]",
    ]
    assert "cluster_name: the file does not tell it" in output


def test_it_points_at_the_cluster_builds_nothing_around_it_and_asks_first(converted):
    cluster, _ = converted(
        "cluster_name = module.eks.cluster_name\nenable_metrics_server = true",
        before='locals {\n name = "Prod_1"\n}\nprovider "aws" {\n region = "eu-west-1"\n}\n'
        'module "eks" {\n source = "terraform-aws-modules/eks/aws"\n name = local.name\n}\n',
    )
    assert (cluster.aws.eks.existing, cluster.aws.region, cluster.aws.network) == (
        "Prod_1",
        "eu-west-1",
        None,
    )
    assert (cluster.sandbox, cluster.approve_plan) == (False, None)


def test_the_modules_defaults_are_written_where_ours_differ(converted):
    cluster, output = converted("enable_karpenter = true\nenable_aws_load_balancer_controller = true")
    karpenter, balancer = cluster.addons.values()
    assert (karpenter.namespace, karpenter.options) == ("karpenter", {"defaultNodePool": False})
    assert balancer.service_account == "aws-load-balancer-controller-sa"
    assert "karpenter: our chart's version" in output


def test_false_and_zero_are_carried_over_or_listed(converted):
    cluster, output = converted(
        """
        enable_karpenter                  = true
        enable_aws_for_fluentbit          = true
        create_kubernetes_resources       = false
        karpenter_enable_spot_termination = false
        karpenter_node                    = { create_iam_role = false }
        karpenter                         = { create_role = false, set = [{ name = "replicas", value = 0 }] }
        aws_for_fluentbit_cw_log_group    = { retention = 0 }
        """
    )
    assert (cluster.addons["karpenter"].values, cluster.addons["karpenter"].app) == ({"replicas": 0}, False)
    assert left_out(output) == [
        "karpenter_enable_spot_termination",
        "karpenter_node.create_iam_role",
        "karpenter.create_role",
        "awsForFluentbit.retentionDays = 0",
    ]


def test_set_means_what_it_means_to_helm(converted):
    cluster, output = converted(
        r"""
        enable_metrics_server = true
        metrics_server = {
          set = [
            { name = "args[1]", value = "--b" },
            { name = "list", value = "{a,b}" },
            { name = "one", value = "1,two=2" },
            { name = "comma", value = "a\\,b" },
            { name = "float", value = 1.5 },
            { name = "zeros", value = "007" },
            { name = "text", value = "true", type = "string" },
            { name = "gone", value = "null" },
            { name = "bad", value = "a,b" },
            { name = "lines", value = "a\n\"b\"" },
          ]
          values = [yamlencode({ args = ["--a", "--c"], one = 5, on = { "a.b" = "x\ny" } }), "yes: no"]
        }
        """
    )
    assert cluster.addons["metricsServer"].values == {
        **{"args": ["--a", "--b"], "list": ["a", "b"], "one": 1, "two": 2, "comma": "a,b", "float": "1.5"},
        **{
            "zeros": "007",
            "text": "true",
            "gone": None,
            "lines": 'a\n"b"',
            "on": {"a.b": "x\ny"},
            "true": False,
        },
    }
    assert left_out(output) == ["metrics_server.set[8] bad"]


def test_several_calls_make_one_cluster_and_a_second_release_is_an_app(converted):
    cluster, _ = converted(
        "enable_argocd = true\nenable_ingress_nginx = true",
        'enable_ingress_nginx = true\ningress_nginx = { name = "inner", chart_version = "4.1.0" }',
        'helm_releases = { shop = { chart = "shop", chart_version = "1.0.0", repository = "oci://x" } }',
    )
    assert (list(cluster.addons), cluster.gitops.install) == (["argocd", "ingressNginx"], False)
    assert {name: (each.chart, each.version, each.namespace) for name, each in cluster.apps.items()} == {
        "inner": ("ingress-nginx", "4.1.0", "ingress-nginx"),
        "shop": ("shop", "1.0.0", "default"),
    }


def test_every_flag_at_once_is_valid_and_says_what_it_switched_off(converted, shared):
    facts = json.loads((shared / "addon-facts.json").read_text())["addons"]
    flags = sorted({each["blueprints_flag"] for each in facts.values() if each.get("blueprints_flag")})
    cluster, output = converted(before="".join(f"{flag} = true\n" for flag in flags))
    assert len(cluster.addons) == len(flags)
    assert sorted(left_out(output)) == sorted(name for name, it in cluster.addons.items() if not it.enabled)


@pytest.mark.parametrize(
    ("text", "cause"), [("a = 1\nenable_x = = true", "x.tfvars:2: not valid HCL"), ("a = 1", "expected")]
)
def test_a_file_that_holds_no_blueprints_settings_is_refused(tmp_path, text, cause):
    (tmp_path / "x.tfvars").write_text(text)
    with pytest.raises(ConfigError, match=cause):
        convert(tmp_path / "x.tfvars")
