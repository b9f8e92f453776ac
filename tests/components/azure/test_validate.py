"""The service's rules and the addons' options, checked from stacks.yaml with no credentials."""

import subprocess
import sys
from functools import partial

import pytest

from components.azure import names
from components.azure.settings import AzureSettings
from tests.components.azure.harness import ACCOUNT, CLIENT, SUBNETS, SUBSCRIPTION, VAULT, VNET, resource_id
from tests.support.config import mistakes_in

PULL_SECRET = {"name": "pull", "vaultId": VAULT}
PRINCIPAL = {"clientId": CLIENT, "secret": {"name": "sp", "vaultId": VAULT}}
EXISTING = {"resourceGroup": {"existing": "theirs"}, "network": None, "aro": {"existing": "old"}}
POOL = {"vmSize": "Standard_D4s_v5"}
STORE = {"externalSecrets": True, "clusterSecretStore": True}
ENTRA = {"entraId": {"clientId": CLIENT, "clientSecret": "sign-in"}}


@pytest.fixture
def mistakes(tmp_path):
    """What is wrong with these clusters, each laid over a sound one."""
    azure = {**ACCOUNT, "location": "eastus2", "network": {"cidr": "10.0.0.0/22"}}
    defaults = {
        "azure": {**azure, "aro": {"pullSecret": PULL_SECRET}},
        "gitops": {"repo": "https://g.invalid"},
    }
    return partial(mistakes_in, tmp_path, defaults)


def aro(**settings):
    return {"azure": {"aro": settings}}


def azure(**settings):
    return {"azure": settings}


def addon(name, others=None, **options):
    return {"addons": {name: options or True, **(others or {})}}


def team(*namespaces):
    return {"namespaces": list(namespaces), "repositories": ["https://g.invalid/*"]}


@pytest.mark.parametrize(
    "cluster",
    [
        {},
        azure(**EXISTING),
        azure(**EXISTING, location=None),
        azure(aro=None, network=None, location=None),
        aro(servicePrincipal=PRINCIPAL, fips=True, podCidr="10.128.0.0/18", serviceCidr="172.30.0.0/22"),
        azure(network=SUBNETS, aro={"outbound": "userDefinedRouting"}),
        azure(dnsZone={"name": "example.com"}, aro={"domain": "example.com"}),
        azure(keyVault={"id": VAULT}, aro={"pullSecret": {"vaultId": None}}),
        {"sandbox": True, **aro(pullSecret=None)},
        addon("identityProviders", STORE, **ENTRA),
        addon("machinePools", pools={"a": {**POOL, "replicas": 0, "zones": [1, "2"]}}),
        {**addon("externalSecrets"), "handoff": {"id": "${{ addons.externalSecrets.clientId }}"}},
    ],
)
def test_what_azure_accepts_is_valid(mistakes, cluster):
    assert mistakes(dev=cluster) == []


@pytest.mark.parametrize(
    ("cluster", "said"),
    [
        (azure(tenantId=None), "azure: tenantId is required"),
        (azure(subscriptionId="prod"), 'subscriptionId: "prod" is not a GUID'),
        (azure(location=None), "location is required"),
        (azure(network=None), "a new cluster needs a network"),
        (azure(network={"cidr": "10.0.0.0/26"}), "cidr: it must be /25 or larger"),
        (azure(network={"cidr": "10.128.0.0/22"}), "overlaps podCidr"),
        (azure(network={"workerSubnetId": f"{VNET}/subnets/b"}), "or both controlPlaneSubnetId and"),
        (azure(network={**SUBNETS, "workerSubnetId": f"{VNET}/subnets/A"}), "a subnet of their own"),
        (azure(network={**SUBNETS, "workerSubnetId": f"{VNET}2/subnets/b"}), "must be in one VNet"),
        (
            azure(keyVault={"id": VAULT.replace(SUBSCRIPTION, CLIENT)}),
            "must be in the cluster's subscription",
        ),
        (azure(keyVault={"id": VAULT}, aro={"connectionVaultId": VAULT}), "credentials need another vault"),
        (azure(dnsZone={"name": "example.com"}, aro={"domain": "notexample.com"}), "is not in the zone"),
        (azure(**EXISTING | {"resourceGroup": None}), "say where the cluster is"),
        (
            azure(**EXISTING | {"aro": {"existing": "old", "fips": True, "pullSecret": None}}),
            "fips: this is for a new",
        ),
        (aro(podCidr="10.128.0.0/19"), "podCidr: it must be /18 or larger"),
        (aro(serviceCidr="172.30.0.0/23"), "serviceCidr: it must be /22 or larger"),
        (aro(podCidr="100.64.0.0/14"), "overlaps 100.64.0.0/16, which OpenShift uses itself"),
        (aro(podCidr="10.128.0.1/14"), "has host bits set"),
        (aro(workers={"count": 1}), "workers.count"),
        (aro(workers={"count": 51}), "workers.count"),
        (aro(workers={"diskSize": 64}), "workers.diskSize"),
        (aro(controlPlane={"vmSize": "Standard_D4s_v5"}), "at least 8 vCPUs"),
        (aro(version="4.19"), "is not a full version"),
        (aro(domain="1st"), "starts with a letter"),
        (aro(outbound="userDefinedRouting"), "needs subnets of your own"),
        (
            azure(network=SUBNETS, aro={"outbound": "userDefinedRouting", "ingressVisibility": "public"}),
            "needs a private API and a private ingress",
        ),
        (aro(pullSecret=None), "pullSecret is required"),
        (addon("externalDns"), "cannot work on an ARO cluster: it gets no provider"),
        (addon("metricsServer"), "comes with a metrics API"),
        (aro(pullSecret={"vaultId": None}), "pullSecret: give vaultId"),
        (aro(acm={"hub": "dve"}), 'no cluster named "dve". Did you mean "dev"?'),
        ({"gitops": {"namespace": "argocd"}}, "the operator's Argo CD is in openshift-gitops"),
        ({"gitops": {"bootstrap": {"version": "1.0.0"}}}, "an operator installs Argo CD here"),
        ({"gitops": {"engine": "flux"}, **addon("openshiftGitops")}, "runs no Argo CD of its own"),
        (aro(servicePrincipal=PRINCIPAL) | addon("externalSecrets"), "has no OIDC issuer"),
        (azure(**EXISTING) | addon("externalSecrets"), "externalSecrets needs azure.keyVault"),
        (addon("openshiftGitops", namespace="other"), "its namespace must be Argo CD's"),
        (
            addon("openshiftGitops") | {"apps": {"a": {"path": "a", "namespace": "kube-system"}}},
            "project: platform",
        ),
        (addon("clusterSecretStore"), "clusterSecretStore needs externalSecrets"),
        (addon("karpenter"), "karpenter needs an EKS cluster"),
        (addon("machinePools", pools={"a": {**POOL, "minReplicas": 3, "maxReplicas": 2}}), "3, is above max"),
        (addon("machinePools", pools={"a": {**POOL, "replicas": 1, "maxReplicas": 2}}), "give replicas, or"),
        (addon("machinePools", pools={"a": {**POOL, "replicas": "2"}}), "pools.a.replicas"),
        (addon("machinePools", pools={"a": {**POOL, "zone": 1}}), "pools.a.zone: there is no such key"),
        (addon("machinePools", pools={"a": {"vmSize": "big"}}), '"big" is not a VM size'),
        (addon("machinePools", pools={"worker": POOL}), '"worker" is not a pool\'s name'),
        (addon("identityProviders", **ENTRA), "needs the addon clusterSecretStore"),
        (
            addon("identityProviders", {**STORE, "clusterSecretStore": {"namespaces": ["a"]}}, **ENTRA),
            "add openshift-config",
        ),
        (addon("identityProviders", providers=[{"name": "a", "type": "OIDC"}]), "expected one of BasicAuth"),
        (addon("identityProviders", providers=[{"name": "a", "type": "LDAP"}]), "the type LDAP needs `ldap`"),
        (addon("imagePolicy", allowed=["a.io"], blocked=["b.io"]), "allowed or blocked, not both"),
        (addon("imagePolicy", blocked=["*.redhat.io"]), "the cluster itself pulls from registry.redhat.io"),
        (
            addon("tenantGitops", teams={"a": team("openshift-config")}),
            "openshift-config is the cluster's own",
        ),
        (addon("tenantGitops", teams={"a": team("x"), "b": team("x")}), "x belongs to the team a"),
        (addon("tenantGitops", STORE, teams={"a": team("external-secrets")}), "the addon externalSecrets"),
        (addon("openshiftGitops", adminGroups=["a, role:admin"]), "names with no comma"),
        (
            addon(
                "openshiftOperators",
                subscriptions={"a": {"namespace": "x"}, "b": {"namespace": "x", "allNamespaces": True}},
            ),
            "must agree on allNamespaces",
        ),
        (
            {**addon("externalSecrets"), "handoff": {"id": "${{ addons.externalSecrets.roleArn }}"}},
            '"roleArn"',
        ),
        (aro(servicePrincipal=PRINCIPAL) | {"handoff": {"a": "${{ azure.oidcIssuer }}"}}, '"oidcIssuer"'),
    ],
)
def test_what_azure_or_openshift_would_refuse_is_one_located_mistake(mistakes, cluster, said):
    (line,) = mistakes(dev=cluster)
    assert said in line
    assert "stacks.yaml:" in line


def test_two_clusters_cannot_both_own_a_group_a_subnet_or_the_services_role(mistakes):
    other = {"controlPlaneSubnetId": f"{VNET}/subnets/c", "workerSubnetId": SUBNETS["workerSubnetId"]}
    group = {"name": "one"}
    said = "\n".join(
        mistakes(a=azure(resourceGroup=group, network=SUBNETS), b=azure(resourceGroup=group, network=other))
    )
    assert "the new resource group one is taken by a.azure.resourceGroup" in said
    assert f"the subnet {SUBNETS['workerSubnetId']} is taken by a.azure.network" in said
    assert "set grantResourceProvider: false" in said


def test_each_cluster_names_its_own_tenant_and_subscription(mistakes):
    group = {"name": "one"}
    elsewhere = azure(resourceGroup=group, tenantId=CLIENT, subscriptionId=CLIENT)
    assert mistakes(a=azure(resourceGroup=group), b=elsewhere) == []


@pytest.mark.parametrize("ids", [("a" * 59 + "1", "a" * 59 + "2"), ("1--x", "1-x"), ("a" * 10 + "-b", "a")])
def test_derived_names_fit_azures_rules_and_differ(ids):
    settings = AzureSettings.model_validate({**ACCOUNT, "aro": {}})
    vaults = [name for each in ids for name in names.new_vaults(each, settings).values()]
    assert len(set(vaults)) == 4
    for name in vaults:
        AzureSettings.model_validate({"keyVault": {"name": name}})
    for each in ids:
        AzureSettings.model_validate({"aro": {"domain": names.domain(each, settings, settings.aro)}})


def test_derived_names_never_change():
    settings = AzureSettings.model_validate({**ACCOUNT, "location": "eastus2", "aro": {}})
    assert names.new_vaults("prod", settings) == {
        "workloads": "prod-13140f",
        "connection": "prod-admin-84cee3",
    }
    assert names.former_vaults("prod", settings) == {
        "workloads": "prod-ff3a1f",
        "connection": "prod-admin-46de75",
    }
    zone = {"id": resource_id("dns", "Network/dnsZones/Example.com")}
    zoned = AzureSettings.model_validate({**ACCOUNT, "dnsZone": zone, "aro": {}})
    assert names.domain("prod", zoned, zoned.aro) == "prod.example.com"


@pytest.mark.parametrize("module", ["stacks.config", "components.azure.command.main"])
def test_validation_and_the_token_command_do_without_pulumi(module):
    subprocess.run(
        [sys.executable, "-c", f"import sys, {module}; assert 'pulumi' not in sys.modules"], check=True
    )
