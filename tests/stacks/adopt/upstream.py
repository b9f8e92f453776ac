"""Plain tofu and Terragrunt on the real upstream modules, in a sandbox. All is served from loopback."""

import io
import json
import os
import shutil
import subprocess
import tarfile
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from benchmarks.projects import TERRAGRUNT
from bridge.providers import provider_package
from bridge.toolchain import TOFU, install, require
from stacks.sandbox import ServiceAccount, StandIn
from tests.support.sandbox import Kube
from tests.support.web import answering

OLD = Path(__file__).with_name("old")
MODULES = {
    "eks-blueprints-addons": ("terraform-aws-eks-blueprints-addons", "1.23.0"),
    "eks-blueprints-addon": ("terraform-aws-eks-blueprints-addon", "1.1.1"),
    "sqs": ("terraform-aws-sqs", "4.0.1"),
    "eks": ("terraform-aws-eks", "21.19.0"),
    "iam": ("terraform-aws-iam", "6.5.0"),
    "gitops-bridge": ("terraform-helm-gitops-bridge", "0.1.0"),
}
"""By name in the registry: the folder under PUBLIC_MODULES, and the version."""
CHARTS = ("karpenter", "aws-load-balancer-controller", "external-dns", "external-secrets")


class _Registry(BaseHTTPRequestHandler):
    def do_GET(self):
        _, _, name, *_, wanted = self.path.split("/")
        (folder, version), body = MODULES[name], io.BytesIO()
        if wanted == "versions":
            body.write(json.dumps({"modules": [{"versions": [{"version": version}]}]}).encode())
        elif wanted == "download":
            body.write(json.dumps({"location": f"/archives/{name}/module.tar.gz"}).encode())
        else:
            with tarfile.open(fileobj=body, mode="w:gz", compresslevel=1) as archive:
                archive.add(Path(os.environ["PUBLIC_MODULES"], folder), ".")
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body.getvalue())

    do_HEAD = do_GET


@dataclass(frozen=True)
class Root:
    folder: Path
    environ: dict

    @property
    def state(self):
        return self.folder / "terraform.tfstate"

    def run(self, *words):
        done = subprocess.run(words, cwd=self.folder, env=self.environ, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def tofu(self, *arguments):
        return self.run(require(TOFU), *arguments, "-no-color")

    def apply(self):
        self.init()
        return self.tofu("apply", "-auto-approve")

    def init(self):
        with answering(_Registry) as address:
            mirror = json.dumps(str(self.folder.parent / "providers"))
            Path(self.environ["TF_CLI_CONFIG_FILE"]).write_text(
                f"provider_installation {{\n filesystem_mirror {{ path = {mirror} }}\n}}\n"
                f'host "registry.opentofu.org" {{ services = {{ "modules.v1" = "http://{address}/" }} }}\n'
            )
            self.tofu("init")


class Units(Root):
    """Terragrunt's, which run together."""

    def terragrunt(self, folder, *arguments):
        return self.run(install(TERRAGRUNT) / "bin/terragrunt", f"--working-dir={folder}", *arguments)

    def tofu(self, *arguments):
        return self.terragrunt(self.folder, "run", "--all", "--", *arguments, "-no-color")

    def init(self):
        """Terragrunt does so as it goes, since a unit's inputs need the outputs of another."""


def running(project, name, charts):
    """The cluster `prod`, and on it the old root of that name, applied."""
    sandbox, home = project.sandbox, project.path.parent / "old"
    stand_ins = [StandIn("argo-cd", "0.0.1"), StandIn("orders", "1.0.0", (ServiceAccount(),))]
    sandbox.up(kubernetes=["prod"], stand_ins=stand_ins)
    sandbox.serve_charts(charts / each for each in CHARTS)
    _mirror_providers(home / "providers")
    environ = sandbox.environ(project.environ) | {
        "AWS_REGION": "us-west-2",
        "KUBE_CONFIG_PATH": str(sandbox.kubeconfig),
        "TF_CLI_CONFIG_FILE": str(home / "tofurc"),
        "TF_VAR_charts": sandbox.chart_repo_url,
    }
    for each in ("cluster", name):
        shutil.copytree(OLD / each, home / each)
    Root(home / "cluster", environ).apply()
    kube = Kube(sandbox, "prod")
    kube.client("autoscaling").create_auto_scaling_group(AutoScalingGroupName="nodes", MinSize=0, MaxSize=1)
    if name == "terragrunt":
        (provider,) = kube.client("iam").list_open_id_connect_providers()["OpenIDConnectProviderList"]
        flags = {"TG_NON_INTERACTIVE": "true", "TG_NO_AUTO_PROVIDER_CACHE_DIR": "true"}
        variables = {"OIDC_PROVIDER": provider["Arn"], "TG_TF_PATH": str(require(TOFU))}
        root = Units(home / name, environ | flags | variables)
    else:
        shutil.copy(OLD / "common.tf", home / name)
        root = Root(home / name, environ)
    root.apply()
    return root, kube


def _mirror_providers(folder):
    """Apart from the shared mirror, since most of these modules need version 2 of Helm's provider."""
    usual = map(provider_package, ("aws", "helm", "kubernetes", "random", "time"))
    for prefix in map(install, (*usual, provider_package("helm", "2.17.0"))):
        (leaf,) = prefix.glob("plugins/registry.terraform.io/*/*/*/*")
        (link := folder.joinpath("registry.opentofu.org", *leaf.parts[-4:])).parent.mkdir(parents=True)
        link.symlink_to(leaf)
