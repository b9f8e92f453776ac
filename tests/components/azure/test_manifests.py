"""What the day-2 charts, the bootstrap and ACM write, before an API server with the real CRDs."""

import json

import pytest
import yaml

import gitops
from components import AroAddons, AroCluster
from components.catalog import builtin
from stacks.sandbox import Sandbox
from tests.components.azure.engine import WORKERS
from tests.components.azure.engine import run as under_mocks
from tests.components.azure.harness import ACCOUNT, CLIENT, TENANT, Tofu
from tests.support.programs import helm_template
from tests.support.sandbox import Kube

pytestmark = pytest.mark.slow

AWKWARD = 'no: "{{ .Values }}" #x'
LDAP = {"name": "ldap", "type": "LDAP", "ldap": {"url": "ldaps://ldap.invalid/o=acme"}}
OUTPUT = {"name": "siem", "type": "http", "http": {"url": "https://siem.invalid"}}
ADDONS = {
    "externalSecrets": True,
    "clusterSecretStore": {"namespaces": ["openshift-config", "payments"]},
    "openshiftGitops": {"adminGroups": ["sre"], "workloadRepositories": ["https://git.invalid/*"]},
    "tenantGitops": {
        "teams": {"no": {"namespaces": ["payments", "123"], "repositories": [AWKWARD], "groups": ["dev"]}}
    },
    "openshiftOperators": {
        "subscriptions": {
            "web-terminal": {},
            "one": {"namespace": "ops", "channel": "1.10", "approval": "Manual", "startingCSV": "one.v1"},
            "two": {"namespace": "ops"},
            "wide": {"namespace": "wide", "allNamespaces": True},
        },
        "namespaces": {"ops": {"labels": {"tier": "1"}, "annotations": {"note": AWKWARD}}, "plain": {}},
    },
    "identityProviders": {
        "entraId": {"clientId": CLIENT, "clientSecret": "sign-in"},
        "providers": [LDAP],
        "adminGroups": [AWKWARD],
    },
    "openshiftLogging": {"outputs": [OUTPUT], "inputs": ["audit"]},
    "openshiftMonitoring": {
        "storage": "100Gi",
        "values": {"cluster": {"prometheusK8s": {"retention": "1d"}}},
    },
    "imagePolicy": {"allowed": ["ghcr.io"], "exposeRegistry": True},
    "machinePools": {
        "pools": {
            "batch": {
                "vmSize": "Standard_E8s_v5",
                "maxReplicas": 4,
                "spot": True,
                "taints": [{"key": "batch"}],
            },
            "idle": {
                "vmSize": "Standard_D4s_v5",
                "replicas": 0,
                "zones": [2],
                "diskSize": 256,
                "labels": {"a": "b"},
            },
        }
    },
}
OURS = sorted(name for name, each in builtin().items() if each.packaged and {"azure", "aro"} & {*each.clouds})


def charts_of(addons):
    def program():
        cluster = AroCluster(
            "prod", azure={**ACCOUNT, "location": "eastus2", "network": {"cidr": "10.0.0.0/22"}}
        )
        return {each.name: vars(each.charts[0]) for each in AroAddons("prod", cluster=cluster, addons=addons)}

    return under_mocks(program)[1]


def render(chart, **values):
    folder, namespace = gitops.CHARTS / chart["chart"], f"--namespace={chart['namespace']}"
    return helm_template(chart["release"], folder, chart["values"] | values, namespace)


@pytest.fixture(scope="module")
def charts():
    return charts_of(ADDONS)


@pytest.fixture(scope="module")
def rendered(charts):
    """By addon, then by kind and name."""
    return {
        name: {(each["kind"], each["metadata"]["name"]): each for each in render(charts[name])}
        for name in OURS
    }


@pytest.fixture(scope="module")
def validate(shared, tmp_path_factory):
    sandbox = Sandbox(tmp_path_factory.mktemp("crds"))

    def strictly(manifests):
        named = {each["metadata"].get("namespace", "default") for each in manifests}
        kube.apply(*({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": each}} for each in named))
        options = (
            "--server-side",
            "--force-conflicts",
            "--dry-run=server",
            "--validate=strict",
            "--filename=-",
        )
        said = kube.kubectl("apply", *options, stdin=yaml.safe_dump_all(manifests))
        assert said.count("(server dry run)") == len(manifests) > 0

    try:
        sandbox.up(kubernetes=["crds"])
        kube = Kube(sandbox, "crds")
        files = (shared / "crds" / "openshift", shared / "crds" / "argocd" / "appproject-crd.yaml")
        kube.kubectl("apply", "--server-side", *(f"--filename={each}" for each in files))
        kube.kubectl("wait", "crd", "--all", "--for=condition=Established", "--timeout=120s")
        registry = {
            "apiVersion": "imageregistry.operator.openshift.io/v1",
            "kind": "Config",
            "spec": {"replicas": 2},
        }
        kube.kubectl(
            "create", "--filename=-", stdin=json.dumps({**registry, "metadata": {"name": "cluster"}})
        )
        yield strictly
    finally:
        sandbox.down()


@pytest.mark.thorough
def test_every_charts_manifests_are_valid(rendered, validate):
    validate([manifest for name in OURS for manifest in rendered[name].values()])


def test_so_are_those_of_the_addons_that_take_one_word(validate):
    plain = {name: True for name in OURS if not builtin()[name].needs_one_of}
    charts = charts_of({**plain, "externalSecrets": True, "imagePolicy": {"blocked": ["docker.io"]}})
    validate([manifest for name in (*plain, "imagePolicy") for manifest in render(charts[name])])


@pytest.mark.parametrize(
    ("module", "variables", "kinds"),
    [
        ("bootstrap", {"reach": "{}"}, ["OperatorGroup", "Subscription", "ClusterRoleBinding"]),
        (
            "acm",
            {"name": "prod", "reach": {"cluster": "{}", "hub": "{}"}},
            ["Namespace", "ManagedCluster", "KlusterletAddonConfig"],
        ),
    ],
)
def test_terraforms_own_manifests_are_valid(module, variables, kinds, validate, tmp_path):
    tofu = Tofu(tmp_path, module, ["helm"])
    (tofu.folder / "terraform.tfvars.json").write_text(json.dumps(variables))
    tofu("plan", "-out=plan")
    changes = json.loads(tofu("show", "-json", "plan"))["resource_changes"]
    (release,) = (each["change"]["after"] for each in changes if each["type"] == "helm_release")
    manifests = json.loads(release["values"][0])["objects"]
    assert [each["kind"] for each in manifests] == kinds
    validate(manifests)


def test_a_misspelt_field_would_be_caught(rendered, validate):
    store = rendered["clusterSecretStore"]["ClusterSecretStore", "default"]
    with pytest.raises(AssertionError, match="vaultUri"):
        validate([json.loads(json.dumps(store).replace("vaultUrl", "vaultUri"))])


def test_pools_are_the_installers_machines_but_for_what_they_name(rendered):
    pools = rendered["machinePools"]
    assert sorted(name for kind, name in pools if kind == "MachineSet") == [
        f"prod-x7k2p-{each}" for each in ("batch-1", "batch-2", "batch-3", "idle-2")
    ]
    batch, idle = (pools["MachineSet", f"prod-x7k2p-{each}"]["spec"] for each in ("batch-3", "idle-2"))
    own = {"vmSize": "Standard_E8s_v5", "zone": "3", "spotVMOptions": {}}
    assert batch["template"]["spec"]["providerSpec"]["value"] == WORKERS["providerSpec"] | own
    assert batch["template"]["spec"]["taints"] == [{"key": "batch", "effect": "NoSchedule"}]
    assert "replicas" not in batch
    assert (idle["replicas"], idle["template"]["spec"]["providerSpec"]["value"]["osDisk"]["diskSizeGB"]) == (
        0,
        256,
    )
    assert pools["MachineAutoscaler", "prod-x7k2p-batch-3"]["spec"]["maxReplicas"] == 4
    assert ("MachineAutoscaler", "prod-x7k2p-idle-2") not in pools
    assert ("ClusterAutoscaler", "default") in pools


def test_a_region_without_zones_has_one_machine_set_and_fixed_pools_no_autoscaler(charts):
    (only,) = render(
        charts["machinePools"], workers=WORKERS | {"zones": []}, pools={"a": {"vmSize": "Standard_D4s_v5"}}
    )
    assert (only["metadata"]["name"], only["spec"]["replicas"]) == ("prod-x7k2p-a", 1)
    assert "zone" not in only["spec"]["template"]["spec"]["providerSpec"]["value"]


@pytest.mark.parametrize(
    ("addon", "values", "said"),
    [
        (
            "machinePools",
            {"pools": {"a": {"vmSize": "x", "minReplicas": 3, "maxReplicas": 2}}},
            "is above max",
        ),
        ("identityProviders", {"providers": [{"name": "a", "type": "OIDC"}]}, "has the type OIDC"),
        ("imagePolicy", {"allowed": [], "blocked": ["*.azurecr.io"]}, "cannot be blocked"),
        ("clusterSecretStore", {"vaultUrl": ""}, "vaultUrl is required"),
    ],
)
def test_the_charts_refuse_what_the_crds_would_accept(charts, addon, values, said):
    with pytest.raises(AssertionError, match=said):
        render(charts[addon], **values)


def test_a_team_reaches_only_its_own_namespaces_and_repositories(rendered):
    tenants = rendered["tenantGitops"]
    project = tenants["AppProject", "no"]["spec"]
    assert project["sourceRepos"] == [AWKWARD]
    assert [each["namespace"] for each in project["destinations"]] == ["payments", "123"]
    assert (
        project["clusterResourceWhitelist"] == tenants["AppProject", "default"]["spec"]["destinations"] == []
    )
    assert tenants["Namespace", "123"]["metadata"]["labels"] == {
        "argocd.argoproj.io/managed-by": "tenant-gitops"
    }


def test_each_namespace_of_operators_has_one_group(rendered):
    groups = {
        name: each["spec"]
        for (kind, name), each in rendered["openshiftOperators"].items()
        if kind == "OperatorGroup"
    }
    assert {name: spec.get("targetNamespaces") for name, spec in groups.items()} == {
        "ops": ["ops"],
        "wide": None,
    }


def test_the_handoff_feeds_the_issuer_the_registries_and_the_labels(rendered):
    entra, ldap = rendered["identityProviders"]["OAuth", "cluster"]["spec"]["identityProviders"]
    assert (entra["openID"]["issuer"], ldap) == (f"https://login.microsoftonline.com/{TENANT}/v2.0", LDAP)
    allowed = rendered["imagePolicy"]["Image", "cluster"]["spec"]["registrySources"]["allowedRegistries"]
    assert {"ghcr.io", "quay.io"} <= set(allowed)
    assert allowed[-2:] == ["arosvc.azurecr.io", "arosvc.eastus2.data.azurecr.io"]
    settings = rendered["openshiftMonitoring"]["ConfigMap", "cluster-monitoring-config"]["data"][
        "config.yaml"
    ]
    prometheus = yaml.safe_load(settings)["prometheusK8s"]
    assert (prometheus["retention"], prometheus["externalLabels"]["cluster_name"]) == ("1d", "prod")


def test_argo_cd_never_deletes_a_namespace_or_what_openshift_made(rendered):
    precious = [
        each
        for name in OURS
        for (kind, _), each in rendered[name].items()
        if kind in ("Namespace", "OAuth", "Image", "Config") or name == "openshiftGitops"
    ]
    assert len(precious) == 11
    for each in precious:
        assert (
            each["metadata"]["annotations"]["argocd.argoproj.io/sync-options"] == "Prune=false,Delete=false"
        )
