"""The real API servers and Argo CD, and how the emulator's EKS leads to them."""

import base64
import json
import ssl
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from http.client import HTTPSConnection
from unittest.mock import patch

import psutil
import pytest

from gitops.render import generator
from gitops.spec import Generator, HandoffSpec
from stacks.sandbox import Sandbox, ServiceAccount, StandIn, linux
from tests.support.sandbox import Kube, push, wait_for

pytestmark = pytest.mark.slow

IN_CLUSTER = "https://kubernetes.default.svc"
OPERATOR = StandIn(
    "operator", "1.2.3", (ServiceAccount(),), crds=("widgets.example.com/v1/Widget/Cluster",), ready=True
)


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    """In a folder whose name has spaces, and is too long for a socket's path."""
    sandbox = Sandbox(tmp_path_factory.mktemp("kubernetes") / ("my project " * 10 + "é"))
    try:
        sandbox.up(kubernetes=["hub"], stand_ins=[OPERATOR])
        cluster = Kube(sandbox, "hub")
        cluster.install_argocd(
            values={"extraObjects": [manifest("v1", "ConfigMap", "{{ .Release.Name }}-extra")]}
        )
        yield cluster
    finally:
        sandbox.down()


@pytest.fixture(scope="module")
def spoke(hub):
    hub.sandbox.up(kubernetes=["spoke"])
    return Kube(hub.sandbox, "spoke")


def manifest(api_version, kind, name, namespace="argocd", **fields):
    return {
        "apiVersion": api_version,
        "kind": kind,
        "metadata": {"name": name, "namespace": namespace},
        **fields,
    }


def app_spec(source, server=IN_CLUSTER):
    destination = {"server": server, "namespace": "default"}
    return {
        "project": "default",
        "source": source,
        "destination": destination,
        "syncPolicy": {"automated": {}},
    }


def application(name, source, server=IN_CLUSTER):
    return manifest("argoproj.io/v1alpha1", "Application", name, spec=app_spec(source, server))


def eks_token(sts, cluster):
    def name_the_cluster(request, **_):
        request.headers["x-k8s-aws-id"] = cluster

    sts.meta.events.register("before-sign.sts.GetCallerIdentity", name_the_cluster)
    url = sts.generate_presigned_url("get_caller_identity", ExpiresIn=60, HttpMethod="GET")
    return "k8s-aws-v1." + base64.urlsafe_b64encode(url.encode()).decode().rstrip("=")


def status_of_secrets(endpoint, ca_data, token):
    context = ssl.create_default_context(cadata=base64.b64decode(ca_data).decode())
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    connection = HTTPSConnection(endpoint.removeprefix("https://"), context=context)
    connection.request("GET", "/api/v1/secrets", headers={"Authorization": f"Bearer {token}"})
    return connection.getresponse().status


def test_eks_describes_the_real_api_server_which_takes_an_eks_token(hub):
    eks = hub.client("eks")
    eks.create_cluster(name="hub", roleArn="arn:aws:iam::123456789012:role/eks", resourcesVpcConfig={})
    described = eks.describe_cluster(name="hub")["cluster"]
    token = eks_token(hub.client("sts"), "hub")

    assert status_of_secrets(described["endpoint"], described["certificateAuthority"]["data"], token) == 200


def test_stale_garbled_and_other_clusters_tokens_are_refused(hub):
    with patch(
        "botocore.crt.auth.get_current_datetime", return_value=datetime.now(UTC) - timedelta(minutes=16)
    ):
        stale = eks_token(hub.client("sts"), "hub")

    for token in (stale, eks_token(hub.client("sts"), "another"), "k8s-aws-v1.x", "text"):
        assert status_of_secrets(hub.endpoint, hub.ca_data, token) == 401


def test_the_argo_cd_chart_renders_extra_objects(hub):
    assert hub.get("configmap", "argocd-extra", "argocd")


def test_argo_cd_syncs_a_stand_in_through_an_application_set(hub):
    values = {"serviceAccount": {"name": "operator", "annotations": {"role": "arn:x"}}}
    source = {"repoURL": hub.sandbox.chart_repo_url, "chart": "operator", "targetRevision": "1.2.3"}
    template = {
        "metadata": {"name": "operator"},
        "spec": app_spec(source | {"helm": {"valuesObject": values}}),
    }
    spec = {"generators": [{"list": {"elements": [{"only": "one"}]}}], "template": template}
    hub.apply(manifest("argoproj.io/v1alpha1", "ApplicationSet", "operators", spec=spec))

    account = wait_for(lambda: hub.get("serviceaccount", "operator"), "the service account")

    assert account["metadata"]["annotations"]["role"] == "arn:x"
    wait_for(lambda: "widgets" in hub.kubectl("api-resources", "--api-group=example.com"), "its kind")
    hub.apply(manifest("example.com/v1", "Widget", "any", spec={"any": "field"}))
    assert hub.get("widget", "any")["status"]["conditions"][0]["status"] == "True"


def test_a_hub_syncs_from_git_to_a_spoke_that_it_knows_by_aws_auth_config(hub, spoke):
    greeting = manifest("v1", "ConfigMap", "greeting", "default")
    push(hub.sandbox.git_url, {"greeting/config.yaml": json.dumps(greeting)})
    config = {
        "awsAuthConfig": {"clusterName": "spoke", "roleARN": "arn:aws:iam::210987654321:role/spoke"},
        "tlsClientConfig": {"caData": spoke.ca_data},
    }
    data = {"name": "spoke", "server": spoke.endpoint, "config": json.dumps(config)}
    secret = manifest("v1", "Secret", "spoke", stringData=data)
    secret["metadata"]["labels"] = {"argocd.argoproj.io/secret-type": "cluster"}
    source = {"repoURL": hub.sandbox.git_url, "path": "greeting"}
    hub.apply(secret, application("greeting", source, spoke.endpoint))

    wait_for(lambda: spoke.get("configmap", "greeting"), "the ConfigMap on the spoke")

    assert hub.get("configmap", "greeting") is None
    assert hub.kubectl("config", "get-contexts", "--output=name").split() == ["hub", "spoke"]


def test_argo_cd_reaches_the_handoff_generator_at_its_service(hub):
    pod = Generator(image="python", url=None, interval=1, script="")
    plan = HandoffSpec(id="hub", facts={"cluster": {"name": "hub"}}, route="configMap", generator=pod)
    token = {"stringData": {generator.TOKEN_KEY: "for-argo"}}
    objects = [each | token if each["kind"] == "Secret" else each for each in generator.objects(plan)]
    source = {"repoURL": hub.sandbox.git_url, "path": "absent"}
    template = {"metadata": {"name": "{{ .app }}"}, "spec": app_spec(source)}
    spec = {"goTemplate": True, "generators": [generator.reference(plan)], "template": template}

    hub.apply(
        manifest("v1", "ConfigMap", plan.config_map_name, data={"app": "from-the-config-map"}),
        *objects,
        manifest("argoproj.io/v1alpha1", "ApplicationSet", "generated", spec=spec),
    )

    wait_for(lambda: hub.get("application", "from-the-config-map", "argocd"), "the generated app")


def test_an_eks_cluster_that_is_made_again_is_empty(hub, spoke):
    eks = spoke.client("eks")
    cluster = {"name": "spoke", "roleArn": "arn:aws:iam::123456789012:role/eks", "resourcesVpcConfig": {}}
    eks.create_cluster(**cluster)
    for each in (hub, spoke):
        each.apply(manifest("v1", "Secret", "old", "default"))

    eks.delete_cluster(name="spoke")
    assert status_of_secrets(spoke.endpoint, spoke.ca_data, eks_token(spoke.client("sts"), "spoke")) == 401
    eks.create_cluster(**cluster)

    assert spoke.get("secret", "old") is None
    assert hub.get("secret", "old")
    wait_for(lambda: spoke.get("serviceaccount", "default"), "the controller manager to run again")


def test_argo_cd_cannot_reach_a_repository_outside_the_sandbox(hub):
    hub.apply(application("outside", {"repoURL": "https://git.sandbox.invalid/x.git", "path": "."}))

    conditions = wait_for(lambda: hub.get("application", "outside", "argocd")["status"]["conditions"])

    assert "The sandbox reaches no host but its own" in conditions[0]["message"]


def test_deleting_a_namespace_deletes_what_is_in_it(hub):
    hub.kubectl("create", "namespace", "doomed")
    hub.apply(manifest("v1", "Secret", "inside", "doomed"))

    hub.kubectl("delete", "namespace", "doomed", "--timeout=180s")

    assert hub.list("secret", "doomed") == []


@pytest.mark.skipif(not linux.can_deafen(), reason="this kernel has no seccomp filters")
def test_everything_listens_on_loopback_alone(hub):
    supervisor = psutil.Process(int((hub.kubeconfig.parent / "supervisor.lock").read_text()))

    hub.apply(application("probe", {"repoURL": hub.sandbox.git_url, "path": "."}))
    wait_for(lambda: hub.get("application", "probe", "argocd")["status"], "the controllers to start")

    addresses = set()
    for process in supervisor.children(recursive=True):
        with suppress(psutil.NoSuchProcess):  # A git or helm that has finished.
            addresses |= {each.laddr.ip for each in process.net_connections() if each.status == "LISTEN"}

    assert addresses == {"127.0.0.1"}
