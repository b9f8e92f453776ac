"""The command line of `stacks-aro`. Stored state holds its words and flags, so they never change."""

import argparse
import json
import os
from typing import Any

from components.azure.command import running, vaults
from components.azure.command.cluster import Cluster
from components.azure.command.lifecycle import Lifecycle
from components.azure.command.resource_manager import ResourceManager


def main() -> None:
    running.run(_parser(), lambda given: _in_azure(given) if "tenant_id" in given else _in_cluster(given))


def _parser() -> argparse.ArgumentParser:
    tenant, azure = running.sign_in_flags(), running.cluster_flags()
    cluster = argparse.ArgumentParser(add_help=False)
    cluster.add_argument("--connection", required=True, help="a Connection's fields, as JSON")
    waiting = argparse.ArgumentParser(add_help=False, parents=[cluster])
    waiting.add_argument("--timeout", type=float, default=900, help="in seconds")

    parser = argparse.ArgumentParser(
        prog="stacks-aro", description="Reach an ARO cluster.", allow_abbrev=False
    )
    add = parser.add_subparsers(dest="action", required=True).add_parser
    add("whoami", parents=[tenant], help="print who is signed in").add_argument(
        "--subscription-id", required=True
    )
    add("token", parents=[azure], help="print the administrator's ExecCredential")
    add("describe", parents=[azure], help="print the cluster's addresses, version and issuer")
    add("expiry", parents=[azure], help="print when the administrator's certificate expires")
    owned = argparse.ArgumentParser(add_help=False, parents=[azure])
    owned.add_argument("--owner", required=True, help="the stack that the cluster's tag must name")
    add("create", parents=[owned], help="deploy the template in $DEPLOYMENT, unless the cluster runs")
    add("delete", parents=[owned], help="delete the cluster, and wait until it is gone")
    store = add("store", parents=[azure], help="copy its URLs and credentials to a key vault")
    store.add_argument("--vault-id", required=True)
    store.add_argument("--ca-data", default="", help="for the kubeconfig: a PEM, in base64")
    naming = add("vault-names", parents=[tenant], help="print which of its names each key vault is to have")
    naming.add_argument("--group-id", required=True, help="the resource group's id")
    naming.add_argument("--location", required=True)
    naming.add_argument("--names", required=True, type=json.loads, help="lists by purpose, as JSON")
    add("wait-for-api", parents=[waiting], help="wait until the API answers")
    add("wait-for-gitops", parents=[waiting], help="wait until the GitOps operator has brought Argo CD")
    add("workers", parents=[cluster], help="print what the installer's MachineSets have in common")
    acm = add("import-into-hub", parents=[cluster], help="give an ACM hub its auto-import-secret")
    acm.add_argument("--hub", required=True, help="as --connection")
    acm.add_argument("--name", required=True, help="the ManagedCluster's name")
    return parser


def _in_azure(given: argparse.Namespace) -> Any:
    manager = ResourceManager(given.tenant_id, given.client_id, given.environment)
    match given.action:
        case "whoami":
            return manager.caller(given.subscription_id)
        case "vault-names":
            return {
                purpose: vaults.name_in_use(manager, given.group_id, given.location, names)
                for purpose, names in given.names.items()
            }
        case "create":
            deployment = json.loads(os.environ.get("DEPLOYMENT", ""))
            return Lifecycle(manager, given.cluster_id, given.owner).create(deployment)
        case "delete":
            return Lifecycle(manager, given.cluster_id, given.owner).delete()
        case "store":
            return Cluster(manager, given.cluster_id).store(given.vault_id, given.ca_data)
        case "expiry":
            return {"expires": Cluster(manager, given.cluster_id).expiry()}
        case "token":
            return Cluster(manager, given.cluster_id).exec_credential()
    return Cluster(manager, given.cluster_id).describe()


def _in_cluster(given: argparse.Namespace) -> Any:
    from components.azure.command import openshift  # It imports Pulumi, and `token` runs at every API call.

    api = openshift.connect(given.connection)
    match given.action:
        case "workers":
            return {"json": json.dumps(openshift.workers(api))}  # Terraform's `external` takes only text.
        case "wait-for-api":
            openshift.wait_for_api(api, given.timeout)
        case "wait-for-gitops":
            openshift.wait_for_gitops(api, given.timeout)
        case "import-into-hub":
            openshift.import_into_hub(api, openshift.connect(given.hub), given.name)
    return None
