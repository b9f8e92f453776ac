"""Each way from the handoff to a live ServiceAccount, under the real Argo CD."""

import base64
import json
import re
import socket
import subprocess
import sys
import threading
import urllib.error
import urllib.request
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pulumi
import pytest

from bridge.kube.errors import Blocked
from components.gitops import AppSettings
from stacks.contract.chain import Chain
from stacks.contract.syncing import wait_for_apps
from tests.support.deployment import ROLE, ROLE_ANNOTATION
from tests.support.sandbox import push, wait_for

pytestmark = pytest.mark.slow

NEW_ROLE = f"{ROLE}-2"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def wait(deployment, timeout=180):
    wait_for_apps(deployment.live(), timeout=timeout)


def role_of(deployment):
    return deployment.account()["metadata"]["annotations"][ROLE_ANNOTATION]


def breaks(deployment):
    chain = Chain(deployment.live())
    return {each.path: (each.broken.stage, each.broken.problem) for each in chain.trails() if each.broken}


def test_the_secret_route_and_where_its_chain_breaks(deployment):
    kube, name = deployment.kube, deployment.name
    for role in (ROLE, NEW_ROLE):
        deployment.up(addons=[deployment.addon(role=role, values={"account": "012345678901", "big": 10**22})])
        wait(deployment)
        assert role_of(deployment) == role
    received = json.loads(kube.get("configmap", "controller-values", name)["data"]["values.json"])
    assert received["account"] == "012345678901"
    assert breaks(deployment) == {}

    # With the engine out of the way, each link can be broken in turn, from the last to the first.
    for kind in ("applicationset", "application"):
        kube.kubectl("delete", kind, f"{name}-root", "-n", "argocd", "--ignore-not-found")
    application = ("application", f"{name}-controller", "-n", "argocd", "--type=merge", "-p")
    kube.kubectl("patch", *application, json.dumps({"spec": {"syncPolicy": {"automated": None}}}))
    damage = {
        "ServiceAccount": ("annotate", "--overwrite", "sa", "controller", "-n", name, f"{ROLE_ANNOTATION}=x"),
        "Application": ("patch", *application, json.dumps({"spec": {"source": {"helm": {"values": "{}"}}}})),
        "Secret": ("annotate", "secret", f"{name}-cluster", "-n", "argocd", "controller_iam_role_arn-"),
        "ConfigMap": ("delete", "configmap", f"{name}-handoff", "-n", "argocd"),
    }
    for stage, command in damage.items():
        kube.kubectl(*command)
        assert breaks(deployment)["addons.controller.roleArn"][0] == stage
    with pytest.raises(
        Blocked, match=rf"(?s)other values than the handoff.*ApplicationSet {name}-root does not"
    ):
        wait(deployment, timeout=0.1)


def test_the_git_route(deployment):
    def up(*addons):
        deployment.up(gitops=deployment.settings(route="git"), addons=addons)

    def push_values():
        push(
            deployment.kube.sandbox.git_url,
            {f"gitops/values/{deployment.name}.yaml": deployment.outputs["values"]},
        )

    up(deployment.addon())
    push_values()
    wait(deployment)

    up(deployment.addon(role=NEW_ROLE))
    assert breaks(deployment)["addons.controller.roleArn"][0] == "Application"
    push_values()
    wait(deployment)
    assert role_of(deployment) == NEW_ROLE

    up()
    assert deployment.account() is None, "an addon drains although Git still lists it"


def test_the_config_map_route(deployment, tmp_path):
    """There is no kubelet, so the test runs the pod's script, with the pod's account and token."""
    kube, name = deployment.kube, f"{deployment.name}-generator"
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    generator = {"url": f"http://127.0.0.1:{port}", "interval": 1}
    gitops = deployment.settings(route="configMap", generator=generator)
    deployment.up(gitops=gitops, addons=[deployment.addon()])

    token = base64.b64decode(kube.get("secret", name, "argocd")["data"]["token"]).decode()
    (tmp_path / "argo-token").write_text(token)
    (tmp_path / "server.py").write_text(kube.get("configmap", name, "argocd")["data"]["server.py"])
    (tmp_path / "token").write_text(kube.kubectl("create", "token", name, "-n", "argocd"))
    (tmp_path / "ca.crt").write_bytes(base64.b64decode(kube.ca_data))
    arguments = kube.get("deployment", name, "argocd")["spec"]["template"]["spec"]["containers"][0]["args"]
    local = ["--address=127.0.0.1", f"--port={port}", f"--api={kube.endpoint}", "--account=."]
    command = [sys.executable, "-IS", "server.py", *arguments, *local, "--token-file=argo-token"]

    def status_for(given):
        url = f"{generator['url']}/api/v1/getparams.execute"
        request = urllib.request.Request(url, b"{}", {"Authorization": f"Bearer {given}"})
        try:
            return DIRECT.open(request).status
        except urllib.error.HTTPError as error:
            return error.code
        except OSError:
            return None

    with subprocess.Popen(command, cwd=tmp_path, env={}, stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(lambda: status_for(token) == 200)
            assert status_for("wrong") == 403
            wait(deployment)
            uid = deployment.wait_for_role()

            config_map = ("configmap", f"{deployment.name}-handoff", "-n", "argocd")
            edited = deployment.outputs["values"].replace(ROLE, NEW_ROLE)
            kube.kubectl("patch", *config_map, "-p", json.dumps({"data": {"values_yaml": edited}}))
            deployment.wait_for_role(NEW_ROLE)

            kube.kubectl("delete", *config_map)
            assert status_for(token) == 500
            deployment.refresh()
            deployment.up(gitops=gitops, addons=[deployment.addon()])
            wait(deployment)
            assert deployment.wait_for_role() == uid
        finally:
            server.terminate()

    assert base64.b64decode(kube.get("secret", name, "argocd")["data"]["token"]).decode() == token
    assert token not in repr(deployment.state)
    assert deployment.refresh() == []


def test_an_application_set_in_gitops_bridges_style_works_on_our_secret(deployment):
    deployment.up(gitops=deployment.settings(root_app=False), addons=[deployment.addon()])
    values = (
        "serviceAccount:\n  name: {{metadata.annotations.controller_service_account}}\n"
        f"  annotations:\n    {ROLE_ANNOTATION}: {{{{metadata.annotations.controller_iam_role_arn}}}}\n"
    )
    chart = {
        "repoURL": deployment.kube.sandbox.chart_repo_url,
        "chart": "controller",
        "targetRevision": "1.0.0",
    }
    selector = {"matchLabels": {"enable_controller": "true", "cluster_name": deployment.name}}
    labels = {"gitops-bridge/cluster": deployment.name}
    application = {
        "project": "default",
        "source": {**chart, "helm": {"values": values}},
        "destination": {"name": "{{name}}", "namespace": "{{metadata.annotations.controller_namespace}}"},
        "syncPolicy": {"automated": {}, "syncOptions": ["CreateNamespace=true"]},
    }
    deployment.kube.apply(
        {
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "ApplicationSet",
            "metadata": {"name": "theirs", "namespace": "argocd", "labels": labels},
            "spec": {
                "generators": [{"clusters": {"selector": selector}}],
                "template": {"metadata": {"name": "addon-{{name}}"}, "spec": application},
            },
        }
    )

    deployment.wait_for_role()
    assert deployment.application() is None


@contextmanager
def behind_a_password(upstream):
    """The URL at which the same repository asks for ci:t0ken."""
    expected = f"Basic {base64.b64encode(b'ci:t0ken').decode()}"
    origin, path = re.fullmatch(r"(http://[^/]+)(.*)", upstream).groups()

    class Guarded(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.headers["Authorization"] != expected:
                self.send_response(401)
                self.send_header("WWW-Authenticate", 'Basic realm="private"')
                return self.end_headers()
            body = self.rfile.read(int(self.headers.get("Content-Length", 0))) or None
            passed = {
                name: value for name, value in self.headers.items() if name.startswith(("Content", "Git"))
            }
            reply = DIRECT.open(urllib.request.Request(origin + self.path, body, passed))
            self.send_response(200)
            self.send_header("Content-Type", reply.headers.get("Content-Type", "text/plain"))
            self.end_headers()
            return self.wfile.write(reply.read())

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Guarded) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}{path}"
        server.shutdown()


def test_argo_cd_logs_in_to_private_git_and_helm_repositories_with_our_secrets(deployment):
    sandbox = deployment.kube.sandbox
    with behind_a_password(sandbox.git_url) as git, behind_a_password(sandbox.chart_repo_url) as charts:
        values = {"serviceAccount": {"name": "controller", "annotations": {ROLE_ANNOTATION: ROLE}}}
        app = AppSettings(
            repo=charts, chart="controller", version="1.0.0", namespace=deployment.name, values=values
        )

        def settings():
            login = {"username": "ci", "password": pulumi.Output.secret("t0ken")}
            repositories = {
                "platform": {"url": git, **login},
                "charts": {"url": charts, "type": "helm", **login},
            }
            return deployment.settings(repo=git, repositories=repositories)

        deployment.up(gitops=settings, apps={"controller": app})
        deployment.wait_for_role()
    assert "t0ken" not in json.dumps([deployment.outputs, deployment.application()])
