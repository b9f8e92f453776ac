"""Publishing, on a real API server. Nothing here waits for Argo CD."""

import base64
import json
import sys

import pulumi
import pytest

from bridge import Connection
from bridge.errors import BridgeError, Refused
from bridge.kube.errors import KubeError, Unreachable
from bridge.kube.objects import read_data
from components.gitops import AppSettings, SecretSettings
from tests.support.deployment import Deployment, actions, unknown
from tests.support.sandbox import wait_for

pytestmark = pytest.mark.slow


def publish(deployment, *, gitops=None, **arguments):
    return deployment.up(gitops=lambda: deployment.settings(root_app=False, **(gitops or {})), **arguments)


def secret(deployment, name, namespace="argocd"):
    live = deployment.kube.get("secret", name, namespace)
    return live and {key: base64.b64decode(value).decode() for key, value in live["data"].items()}


def test_values_arrive_exactly_and_a_second_run_changes_nothing(deployment):
    custom = {"port": 443, "big": 9007199254740993, "odd": "${x} {{ y }} \x7f\x85\u2028 🙂", "gone": None}
    publish(deployment, custom=custom)

    data = deployment.kube.get("configmap", f"{deployment.name}-handoff", "argocd")["data"]
    assert (data["custom_port"], data["custom_big"]) == ("443", "9007199254740993")
    assert data["custom_odd"] == custom["odd"]
    assert "custom_gone" not in data
    assert deployment.published()["custom"] == {key: custom[key] for key in ("port", "big", "odd")}
    assert publish(deployment, custom=custom) == []
    assert deployment.refresh() == []


def test_an_unknown_is_planned_as_unknown_and_the_old_handoff_stays(deployment):
    publish(deployment, custom={"id": "old", "size": 1})

    changes = publish(deployment, preview=True, custom=lambda: {"id": unknown(), "size": 2})

    attributes = {
        each.path: each for change in changes if change.address == "handoff" for each in change.attributes
    }
    assert attributes.keys() == {"custom.id", "custom.size"}
    assert (attributes["custom.id"].unknown, attributes["custom.id"].after) == (True, None)
    assert (attributes["custom.size"].before, attributes["custom.size"].after) == (1, 2)
    with pytest.raises(Refused, match="still unknown"):
        publish(deployment, custom=lambda: {"id": unknown(), "size": 2})
    assert deployment.published()["custom"] == {"id": "old", "size": 1}


def test_a_secret_in_the_handoff_is_refused_before_anything_is_published(deployment):
    with pytest.raises(Refused, match=r"handoff\.db\.key is sensitive") as refusal:
        publish(deployment, custom=lambda: {"db": {"id": "a", "key": pulumi.Output.secret("hunter2")}})

    assert "hunter2" not in str(refusal.value)
    assert deployment.kube.get("configmap", f"{deployment.name}-handoff", "argocd") is None


def test_secrets_and_repository_credentials_land_only_in_their_own_secrets(deployment):
    def arguments(password):
        repository = {"url": "oci://charts.example.com/a", "type": "helm", "username": "ci"}
        return {
            "secrets": lambda: {
                "db": SecretSettings(
                    namespace=deployment.name, data={"password": pulumi.Output.secret(password), "port": 5432}
                )
            },
            "gitops": lambda: deployment.settings(
                root_app=False, repositories={"a": {**repository, "password": pulumi.Output.secret("t0ken")}}
            ),
        }

    deployment.up(**arguments("hunter2"))
    changes = deployment.up(**arguments("hunter3"))

    assert secret(deployment, "db", deployment.name) == {"password": "hunter3", "port": "5432"}
    assert secret(deployment, f"{deployment.name}-repo-a") == {
        **{"name": "a", "type": "helm", "url": "charts.example.com/a", "enableOCI": "true"},
        **{"username": "ci", "password": "t0ken"},
    }
    assert [(each.path, each.sensitive) for each in changes[0].attributes] == [("stringData.password", True)]
    others = [deployment.kube.list("configmap", "argocd"), secret(deployment, f"{deployment.name}-cluster")]
    for leaked in ("hunter", "t0ken"):
        assert leaked not in repr([deployment.state, deployment.events, others])


def test_hand_edits_are_reported_by_attribute_and_repaired(deployment):
    publish(deployment, custom={"size": 1})
    name, kube = deployment.name, deployment.kube
    document = json.dumps({**deployment.published(), "custom": {"size": 9}})
    edit = {"data": {"custom_size": "9", "added": "x", "handoff_json": document}}
    kube.kubectl("patch", "configmap", f"{name}-handoff", "-n", "argocd", "-p", json.dumps(edit))
    kube.kubectl("label", "secret", f"{name}-cluster", "-n", "argocd", "gitops-bridge/cluster-", "theirs=ok")

    drift = {
        each.address: {a.path: (a.before, a.after) for a in each.attributes} for each in deployment.refresh()
    }

    assert drift == {
        f"ConfigMap/argocd/{name}-handoff": {
            "data.added": ("x", None),
            "data.custom_size": ("9", "1"),
            "data.handoff_json.custom.size": ("9", "1"),
        },
        f"Secret/argocd/{name}-cluster": {"metadata.labels.gitops-bridge/cluster": (None, name)},
    }
    publish(deployment, custom={"size": 1})
    assert deployment.refresh() == []
    assert kube.get("secret", f"{name}-cluster", "argocd")["metadata"]["labels"]["theirs"] == "ok"


def test_only_its_own_inventory_is_overwritten_or_pruned(deployment):
    name, kube = deployment.name, deployment.kube
    publish(deployment, secrets={"ours": SecretSettings(namespace=name, data={"a": "b"})})
    kube.kubectl("create", "secret", "generic", "theirs", "-n", name, "--from-literal=a=kept")

    with pytest.raises(Refused, match=f"Secret/{name}/theirs exists and is not this cluster's"):
        publish(deployment, secrets={"theirs": SecretSettings(namespace=name, data={"a": "b"})})
    assert actions(publish(deployment)) == {f"Secret/{name}/ours": "delete"}

    assert secret(deployment, "ours", name) is None
    assert secret(deployment, "theirs", name) == {"a": "kept"}


def test_one_object_that_the_server_refuses_leaves_the_last_handoff_whole(deployment):
    publish(deployment, custom={"round": 1})
    incomplete = SecretSettings(namespace=deployment.name, type="kubernetes.io/tls", data={"tls.crt": "x"})
    fine = SecretSettings(namespace=deployment.name, data={"a": "b"})

    with pytest.raises(KubeError, match=r"tls\.key"):
        publish(deployment, custom={"round": 2}, secrets={"fine": fine, "incomplete": incomplete})

    assert deployment.published()["custom"] == {"round": 1}
    assert secret(deployment, "fine", deployment.name) is None


def test_an_app_gets_its_slice_in_its_own_namespace(deployment):
    app = AppSettings(path="apps/orders", namespace=deployment.name, handoff=["cluster.name", "custom.queue"])

    publish(deployment, apps={"orders": app}, custom={"queue": {"url": "u", "retries": 3}, "other": "x"})

    assert deployment.kube.get("configmap", "orders-handoff", deployment.name)["data"] == {
        "cluster_name": deployment.name,
        "custom_queue_url": "u",
        "custom_queue_retries": "3",
    }


def test_a_key_that_is_still_read_is_dropped_only_on_request(deployment):
    readers = {"readers": lambda plan: {"annotation custom_url": "ApplicationSet orders"}}
    publish(deployment, custom={"url": "u", "unread": 1}, **readers)
    publish(deployment, custom={"url": "u"}, **readers)

    with pytest.raises(Refused, match="annotation custom_url, read by ApplicationSet orders"):
        publish(deployment, preview=True, **readers)
    publish(deployment, options={"drop_keys": True}, **readers)

    assert deployment.published()["custom"] == {}


def test_engine_none_publishes_the_config_map_alone(deployment):
    changes = deployment.up(gitops=deployment.settings(engine="none"), addons=[deployment.addon()])

    assert actions(changes) == {"handoff": "create", f"ConfigMap/gitops/{deployment.name}-handoff": "create"}


@pytest.mark.parametrize(
    ("params", "args", "refused"),
    [
        ({"policy": "sync"}, [], True),
        ({"enable.policy.override": "false"}, [], True),
        ({}, ["--policy=sync"], True),
        ({}, ["--policy", "create-delete"], True),
        ({"policy": "sync", "enable.policy.override": "true"}, [], False),
        ({}, ["--policy=sync", "--enable-policy-override"], False),
        ({"policy": "create-update"}, [], False),
        ({}, [], False),
    ],
)
def test_an_argo_cd_that_would_ignore_create_update_is_refused(argocd, params, args, refused):
    container = {
        "name": "c",
        "image": "i",
        "args": ["/usr/local/bin/argocd-applicationset-controller", *args],
    }
    pod = {"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [container]}}
    argocd.apply(
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "older-argo"}},
        {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": "argocd-cmd-params-cm", "namespace": "older-argo"},
            "data": {f"applicationsetcontroller.{key}": value for key, value in params.items()},
        },
        {
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": "controller", "namespace": "older-argo"},
            "spec": {"selector": {"matchLabels": {"a": "b"}}, "template": pod},
        },
    )
    deployment = Deployment("policy", argocd)
    gitops = deployment.settings(namespace="older-argo")

    if refused:
        with pytest.raises(Refused, match="would ignore create-update"):
            deployment.up(preview=True, gitops=gitops)
    else:
        assert "ApplicationSet/older-argo/policy-root" in actions(deployment.up(preview=True, gitops=gitops))


def test_short_tokens_are_fetched_at_use_and_never_stored(deployment, tmp_path):
    kube = deployment.kube
    admin = json.loads(kube.kubeconfig.read_text())["users"][0]["user"]["token"]
    (tmp_path / "token").write_text(admin)
    (tmp_path / "plugin.sh").write_text(
        f"#!/bin/sh\necho run >> {tmp_path}/runs\n"
        f"""printf '{{"status": {{"token": "%s", "expirationTimestamp": "%s"}}}}' """
        f'"$(cat {tmp_path}/token)" "$(date -u -d "+2 seconds" +%FT%TZ)"\n'
    )
    (tmp_path / "plugin.sh").chmod(0o700)
    cluster = {"server": kube.endpoint, "certificate-authority-data": kube.ca_data}
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": "./plugin.sh"}
    kubeconfig = {
        "clusters": [{"name": "c", "cluster": cluster}],
        "users": [{"name": "u", "user": {"exec": plugin}}],
        "contexts": [{"name": "short", "context": {"cluster": "c", "user": "u"}}],
    }
    (tmp_path / "kubeconfig").write_text(json.dumps(kubeconfig))
    deployment.connection = Connection(kubeconfig=str(tmp_path / "kubeconfig"), context="short")

    publish(deployment)

    assert len((tmp_path / "runs").read_text().split()) > 1
    assert admin not in repr(deployment.state)
    (tmp_path / "token").write_text("expired")
    with pytest.raises(Unreachable, match="401"):
        deployment.refresh()


@pytest.mark.parametrize(
    ("connection", "message"),
    [
        ({"kubeconfig": "missing.yaml", "context": "a"}, "cannot read the kubeconfig"),
        ({"kubeconfig": "OURS", "context": "tset"}, 'no context named "tset". Did you mean "test"'),
        ({"kubeconfig": "OURS"}, "its current context is never used"),
        ({"endpoint": "OURS", "token_command": ["no-such-command"]}, "cannot run the token command"),
        (
            {"endpoint": "OURS", "token_command": [sys.executable, "-Sc", "import sys; sys.exit('log in')"]},
            "log in",
        ),
        ({"endpoint": "OURS", "token_command": ["true"]}, "printed no ExecCredential"),
        ({"endpoint": "OURS"}, "certificate verify failed"),
    ],
)
def test_a_bad_connection_gets_a_plain_message(kube, tmp_path, connection, message):
    ours = {"kubeconfig": str(kube.kubeconfig), "endpoint": kube.endpoint}
    given = Connection(**{key: ours[key] if value == "OURS" else value for key, value in connection.items()})

    with pytest.raises(BridgeError, match=message):
        read_data(given, "ConfigMap", "argocd", "argocd-cm", environ=kube.environ, project_dir=tmp_path)


def test_read_data_decodes_a_secret_and_tells_when_there_is_none(kube, tmp_path):
    wait_for(lambda: kube.get("namespace", "default"))
    kube.kubectl("create", "secret", "generic", "readable", "--from-literal=word=né")
    connection = Connection(kubeconfig=str(kube.kubeconfig), context=kube.context)
    where = {"environ": kube.environ, "project_dir": tmp_path}

    assert read_data(connection, "Secret", "default", "readable", **where) == {"word": "né"}
    assert read_data(connection, "ConfigMap", "default", "readable", **where) is None
