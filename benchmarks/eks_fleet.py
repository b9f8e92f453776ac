"""Time `drift` on EKS clusters of public modules with five addons, against one plain root for each.

PUBLIC_MODULES is a folder with terraform-aws-eks, terraform-aws-kms and terraform-aws-vpc.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from benchmarks import checkouts, projects
from benchmarks.measure import measure
from benchmarks.projects import BUCKET, S3_STATE, Cluster
from bridge import providers
from bridge.terraform.configuration import CALL, VARIABLES_FILE
from stacks.sandbox import Sandbox

ADDONS = ("awsEbsCsiDriver", "awsLoadBalancerController", "clusterAutoscaler", "externalSecrets", "velero")
PROVIDERS = ("aws", "cloudinit", "null", "time", "tls")
_KMS_CALL = re.compile(r'"terraform-aws-modules/kms/aws"\s+version\s*=.*')


def write_project(folder: Path, public: Path, clusters: Sequence[Cluster]) -> None:
    for name in ("eks", "kms", "vpc"):
        unused = shutil.ignore_patterns(".*", "docs", "examples", "tests", "wrappers", "*.md")
        shutil.copytree(public / f"terraform-aws-{name}", folder / "modules" / name, ignore=unused)
    main = folder / "modules/eks/main.tf"
    main.write_text(_KMS_CALL.sub('"../kms"', main.read_text()))  # So that no side needs a registry.
    projects.write_stacks_file(
        folder, S3_STATE, "conda-forge", {each.name: _settings(each) for each in clusters}
    )


def _settings(cluster: Cluster) -> dict[str, Any]:
    vpc = {
        "name": cluster.name,
        "cidr": "10.0.0.0/16",
        "azs": [cluster.region + zone for zone in "abc"],
        "private_subnets": [f"10.0.{each}.0/24" for each in range(3)],
        "public_subnets": [f"10.0.{100 + each}.0/24" for each in range(3)],
        "enable_nat_gateway": True,
        "single_nat_gateway": True,
    }
    eks = {
        "name": cluster.name,
        "kubernetes_version": "1.34",
        "vpc_id": "${{ modules.vpc.vpc_id }}",
        "subnet_ids": "${{ modules.vpc.private_subnets }}",
        "eks_managed_node_groups": {"default": {"use_latest_ami_release_version": False}},
        "include_oidc_root_ca_thumbprint": False,  # It would dial the issuer.
    }
    return {
        "modules": {
            "vpc": {"source": "./modules/vpc", "vars": vpc},
            "eks": {"source": "./modules/eks", "vars": eks},
        },
        "aws": {
            "region": cluster.region,
            "assumeRole": {"arn": cluster.role},
            "eks": {"existing": "${{ modules.eks.cluster_name }}"},
        },
        "gitops": {"engine": "none"},
        "addons": dict.fromkeys(ADDONS, True),
    }


def write_plain_root(root: Path, cluster: Cluster, checkout: Path, environ: Mapping[str, str]) -> int:
    """All the cluster's modules as they were applied, on one state. Gives the number of its resources."""
    s3, prefix = checkouts.client("s3", environ), f"terraform/{projects.PROJECT}/{cluster.name}/"
    keys = [each["Key"] for each in s3.list_objects_v2(Bucket=BUCKET, Prefix=prefix)["Contents"]]
    calls, inputs, resources = {}, {}, []
    for key in (each for each in keys if each.endswith(".tfstate")):
        name = Path(key).stem.rpartition(".")[2]
        eject = [sys.executable, "-m", "stacks", "eject", cluster.name, name, str(root / name)]
        subprocess.run(eject, cwd=checkout, env=environ, check=True, stdout=subprocess.DEVNULL)
        source = json.loads((root / name / "main.tf.json").read_text())["module"][CALL]["source"]
        inputs[name] = json.loads((root / name / VARIABLES_FILE).read_text())
        calls[name] = {each: f"${{var.inputs.{name}.{each}}}" for each in inputs[name]}
        calls[name]["source"] = f"./{name}/{source}"
        text = s3.get_object(Bucket=BUCKET, Key=key)["Body"].read().decode()
        state = json.loads(text.replace(f'"module.{CALL}', f'"module.{name}'))
        resources += [each for each in state["resources"] if "module" in each]
    merged = state | {"resources": resources, "outputs": {}, "check_results": None}
    s3.put_object(Bucket=BUCKET, Key=cluster.name, Body=json.dumps(merged))
    blocks = projects.root_blocks({"aws": cluster.providers["aws"]}, S3_STATE, cluster.name)
    (root / "main.tf.json").write_text(json.dumps(blocks | {"variable": {"inputs": {}}, "module": calls}))
    (root / "terraform.tfvars.json").write_text(json.dumps({"inputs": inputs}))
    return sum(len(each["instances"]) for each in resources if each["mode"] == "managed")


@click.command(help=__doc__)
@click.argument("public_modules", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--clusters", "count", type=click.IntRange(1), default=6)
@click.option("--runs", type=click.IntRange(1), default=1)
def main(public_modules: Path, count: int, runs: int) -> None:
    clusters = [Cluster(each) for each in range(count)]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        sandbox, project, roots = Sandbox(folder), folder / "project", folder / "roots"
        write_project(project, public_modules, clusters)
        try:
            sandbox.up(kubernetes=[each.name for each in clusters])
            environ = checkouts.environ_of(sandbox) | projects.PASSPHRASE
            environ["TF_CLI_CONFIG_FILE"] = str(providers.mirror(PROVIDERS))
            checkouts.client("s3", environ).create_bucket(Bucket=BUCKET)
            for each in clusters:  # The eks module looks up the role that runs it.
                iam = checkouts.client("iam", sandbox.variables(each.account))
                iam.create_role(RoleName=projects.ROLE, AssumeRolePolicyDocument="{}")
            measure(projects.stacks_command("up"), project, environ)
            resources = sum(write_plain_root(roots / each.name, each, project, environ) for each in clusters)
            click.echo(f"{count} clusters, {resources} resources")
            sides = {
                "stacks": (project, projects.stacks_command("drift")),
                "tofu": (roots, projects.in_every_root("plan", "-detailed-exitcode")),
            }
            for run in range(runs):
                for name, (checkout, command) in sides.items():
                    cost = measure(command, checkouts.fresh(checkout, folder / f"{name}-{run}"), environ)
                    click.echo(f"{name}: {cost}")
        finally:
            sandbox.down()


if __name__ == "__main__":
    main()
