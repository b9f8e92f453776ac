"""The same fleet three times: as a stacks project, as plain roots, and as a Terragrunt tree."""

import compileall
import json
import shlex
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from bridge import providers
from bridge.files import private_dir
from bridge.pool import packages
from bridge.toolchain import PULUMI, TOFU, Package, cache_dir, install, require

TERRAGRUNT = Package("terragrunt", "1.0.6")
MODULES = Path(__file__).parent / "modules"
CHAIN = {"network": None, "identity": "network", "settings": "identity"}
"""Each cluster's modules, with the one whose output each reads."""
REGIONS = ("us-west-2", "eu-west-1", "ap-southeast-2", "us-east-2", "eu-central-1", "ca-central-1")
BUCKET, BUCKET_REGION = "state", "us-east-1"
S3_STATE = f"s3://{BUCKET}?region={BUCKET_REGION}"
PROJECT, ROLE, PARALLEL = "bench", "deploy", "4"
PASSPHRASE = {"PULUMI_CONFIG_PASSPHRASE": "bench"}
FUTURE_VERSION = "6.99.0"


@dataclass(frozen=True)
class Cluster:
    number: int

    @property
    def name(self) -> str:
        return f"cluster-{self.number}"

    @property
    def region(self) -> str:
        return REGIONS[self.number % len(REGIONS)]

    @property
    def account(self) -> str:
        return str(10**11 + self.number)

    @property
    def role(self) -> str:
        return f"arn:aws:iam::{self.account}:role/{ROLE}"

    @property
    def providers(self) -> dict[str, dict[str, Any]]:
        login = {"assume_role": {"role_arn": self.role}}
        return {"aws": {"region": self.region, **login}, "aws.global": {"region": "us-east-1", **login}}


@dataclass(frozen=True)
class Contender:
    variables: dict[str, str]
    commands: dict[str, list[str]]
    """By row of the result, in the order in which they run."""


def future_mirror() -> Path:
    """The newest AWS provider that can be had, under a number that no list of ours can know."""
    providers.add_to_mirror("aws")
    address, folder = f"{providers.REGISTRIES['opentofu']}/hashicorp/aws", cache_dir() / "benchmark-mirror"
    real = packages.Package(
        providers.conda_forge_mirror(), address, providers.CONDA_FORGE_VERSIONS["aws"]
    ).folder
    link = private_dir(folder / address / FUTURE_VERSION) / real.name
    link.unlink(missing_ok=True)
    link.symlink_to(real.resolve())
    return folder


def stacks_project(folder: Path, clusters: Sequence[Cluster], state: str) -> Contender:
    require(PULUMI), require(TOFU)
    for package in ("bridge", "components", "gitops", "stacks"):  # As installing them does.
        compileall.compile_dir(MODULES.parents[1] / package, quiet=1)
    shutil.copytree(MODULES, folder / "modules")
    modules = {
        name: {
            "source": f"./modules/{name}",
            "vars": _inputs("${{ cluster.name }}", upstream, "${{ modules.%s.id }}"),
        }
        for name, upstream in CHAIN.items()
    }
    settings = {each.name: {"providers": each.providers} for each in clusters}
    write_stacks_file(folder, state, str(future_mirror()), settings, modules=modules)
    up, drift = map(stacks_command, ("up", "drift"))
    return Contender(PASSPHRASE, {"first": up, "drift": drift, "unchanged": up})


def write_stacks_file(
    folder: Path, state: str, provider_source: str, clusters: dict[str, Any], **defaults: Any
) -> None:
    document = {
        "version": 1,
        "project": PROJECT,
        "state": state,
        "toolchain": {"providers": provider_source},
        "defaults": {"approvePlan": "auto", **defaults},
        "clusters": clusters,
    }
    (folder / "stacks.yaml").write_text(yaml.safe_dump(json.loads(json.dumps(document))))


def stacks_command(name: str) -> list[str]:
    return [sys.executable, "-m", "stacks", name, "--parallel", PARALLEL]


def plain_roots(folder: Path, clusters: Sequence[Cluster], state: str) -> Contender:
    shutil.copytree(MODULES, folder / "modules")
    for cluster in clusters:
        calls = {
            name: {"source": f"../modules/{name}", **_inputs(cluster.name, upstream, "${module.%s.id}")}
            for name, upstream in CHAIN.items()
        }
        calls["settings"]["providers"] = {key: key for key in cluster.providers}
        root = {**root_blocks(cluster.providers, state, cluster.name), "module": calls}
        (folder / cluster.name).mkdir()
        (folder / cluster.name / "main.tf.json").write_text(json.dumps(root))
    apply, plan = in_every_root("apply", "-auto-approve"), in_every_root("plan", "-detailed-exitcode")
    variables = {"TF_CLI_CONFIG_FILE": str(providers.cli_config(future_mirror()))}
    return Contender(variables, {"first": apply, "drift": plan, "unchanged": apply})


def in_every_root(*arguments: str) -> list[str]:
    tofu = shlex.join([str(require(TOFU)), "-chdir={}"])
    script = shlex.quote(f"{tofu} init -input=false && {tofu} {shlex.join(arguments)}")
    return ["sh", "-c", f"ls -d cluster-* | xargs -P {PARALLEL} -I {{}} sh -c {script}"]


def terragrunt_tree(folder: Path, clusters: Sequence[Cluster], state: str) -> Contender:
    shutil.copytree(MODULES, folder / "modules")
    for cluster in clusters:
        for name in CHAIN:
            unit = folder / cluster.name / name
            unit.mkdir(parents=True)
            (unit / "terragrunt.hcl").write_text(_unit(cluster, name, state))
    run_all = [str(install(TERRAGRUNT) / "bin/terragrunt"), "run", "--all", "--non-interactive"]
    # Parallel inits race to link the mirror's provider into that cache, and fail now and then.
    run_all.append("--no-auto-provider-cache-dir")
    apply, plan = ([*run_all, "--parallelism", PARALLEL, each] for each in ("apply", "plan"))
    variables = {
        "TG_TF_PATH": str(require(TOFU)),
        "TF_CLI_CONFIG_FILE": str(providers.cli_config(future_mirror())),
    }
    return Contender(variables, {"first": apply, "drift": plan, "unchanged": apply})


CONTENDERS: dict[str, Callable[[Path, Sequence[Cluster], str], Contender]] = {
    "stacks": stacks_project,
    "tofu": plain_roots,
    "terragrunt": terragrunt_tree,
}


def _inputs(name: str, upstream: str | None, reference: str) -> dict[str, Any]:
    return {"name": name} | ({"upstream_id": reference % upstream} if upstream else {})


def root_blocks(settings: dict[str, dict[str, Any]], state: str, key: str) -> dict[str, Any]:
    """The provider and backend blocks."""
    blocks = [each | ({"alias": "global"} if "." in name else {}) for name, each in settings.items()]
    s3 = {"bucket": BUCKET, "key": key, "region": BUCKET_REGION, "use_lockfile": True, "use_path_style": True}
    local = {"path": f"{state.removeprefix('file://')}/{key}.tfstate"}
    backend = {"s3": s3} if state.startswith("s3://") else {"local": local}
    return {"provider": {"aws": blocks}, "terraform": {"backend": backend}}


def _unit(cluster: Cluster, module: str, state: str) -> str:
    upstream = CHAIN[module]
    settings = cluster.providers if module == "settings" else {"aws": cluster.providers["aws"]}
    blocks = root_blocks(settings, state, f"{cluster.name}/{module}")
    dependency = f'dependency "upstream" {{ config_path = "../{upstream}" }}' if upstream else ""
    return f"""
        terraform {{ source = "../../modules/{module}" }}
        generate "root" {{
          path              = "root.tf.json"
          if_exists         = "overwrite"
          disable_signature = true
          contents          = jsonencode({json.dumps(blocks)})
        }}
        {dependency}
        inputs = {{
          name = "{cluster.name}"
          {"upstream_id = dependency.upstream.outputs.id" if upstream else ""}
        }}
    """
