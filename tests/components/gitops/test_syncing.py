"""What `up --wait` waits for, and how a failed sync gets going again, with a real Argo CD."""

import pytest

from stacks.contract.syncing import SyncFailed, restart_failed_syncs, wait_for_apps
from tests.support.sandbox import push, wait_for

pytestmark = [pytest.mark.slow, pytest.mark.long]

SERVICE = """
apiVersion: v1
kind: Service
metadata: {name: shop, annotations: {edit: "%s"}}
spec: {ports: [{port: {{ .Values.port }} }]}
"""
HOOK = (
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: Bad_Name, annotations: {helm.sh/hook: post-upgrade}}}"
)
SECRET = "{apiVersion: v1, kind: Secret, metadata: {name: shop}, data: {key: {{ randAlpha 9 | b64enc }} }}"
QUOTA = {
    "apiVersion": "v1",
    "kind": "ResourceQuota",
    "metadata": {"name": "none"},
    "spec": {"hard": {"services": "0"}},
}


class Shop:
    def __init__(self, deployment):
        self.deployment, self.kube, self.name = deployment, deployment.kube, deployment.name
        self.push(
            {
                "../Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0}",
                "service.yaml": SERVICE % "first",
            }
        )

    def push(self, templates):
        files = {
            f"{self.name}/templates/{name}".replace("templates/../", ""): e for name, e in templates.items()
        }
        push(self.kube.sandbox.git_url, files)

    def up(self, port=80, **app):
        self.deployment.up(
            apps={"shop": {"path": self.name, "namespace": self.name, "values": {"port": port}, **app}}
        )

    def wait(self):
        wait_for_apps(self.deployment.live(), timeout=120)

    @property
    def service(self):
        return self.kube.get("service", "shop", self.name)

    @property
    def operation(self):
        return self.deployment.application("shop")["status"]["operationState"]


@pytest.fixture
def shop(deployment):
    return Shop(deployment)


def test_the_wait_is_for_the_newest_commit_and_its_hooks(shop):
    shop.up()
    shop.wait()

    shop.push({"service.yaml": SERVICE % "second"})
    shop.wait()
    assert shop.service["metadata"]["annotations"]["edit"] == "second"

    shop.push({"service.yaml": SERVICE % "third", "hook.yaml": HOOK})
    with pytest.raises(SyncFailed, match="Bad_Name"):
        shop.wait()

    shop.push({"hook.yaml": '{{ fail "a typo" }}'})
    with pytest.raises(SyncFailed, match="a typo"):
        shop.wait()


def test_a_refused_value_fails_early_and_its_revert_recovers(shop):
    shop.up(port=70000)
    with pytest.raises(SyncFailed, match="must be between 1 and 65535"):
        shop.wait()
    assert shop.operation["phase"] == "Running"  # Argo CD would go on retrying for 17 minutes.

    shop.up(port=81)
    restart_failed_syncs(shop.deployment.live(), lambda _: None)

    wait_for(lambda: shop.service["spec"]["ports"][0]["port"] == 81, seconds=60)


def test_a_spent_sync_starts_again_once_its_cause_is_fixed(shop):
    kube = shop.kube
    kube.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": shop.name}})
    kube.apply(QUOTA | {"metadata": {"name": "none", "namespace": shop.name}})
    used = '{"status": {"hard": {"services": "0"}, "used": {"services": "0"}}}'
    kube.kubectl(
        "patch", "resourcequota", "none", "-n", shop.name, "--subresource=status", "--type=merge", "-p", used
    )
    shop.up()
    with pytest.raises(SyncFailed, match="exceeded quota"):
        shop.wait()
    ended = '{"status": {"operationState": {"phase": "Terminating"}}}'
    kube.kubectl("patch", "application", f"{shop.name}-shop", "-n", "argocd", "--type=merge", "-p", ended)
    wait_for(lambda: shop.operation["phase"] == "Failed")

    kube.delete("resourcequota", "none", shop.name)
    shop.wait()

    assert shop.service


def test_what_a_chart_generates_anew_stays_as_it_is_once_ignored(shop):
    shop.push({"secret.yaml": SECRET})
    ignored = [{"kind": "Secret", "name": "shop", "jsonPointers": ["/data/key"]}]
    shop.up(ignoreDifferences=ignored)
    shop.wait()
    first = shop.kube.get("secret", "shop", shop.name)["data"]

    shop.up(port=81, ignoreDifferences=ignored)
    shop.wait()

    assert shop.service["spec"]["ports"][0]["port"] == 81
    assert shop.kube.get("secret", "shop", shop.name)["data"] == first
