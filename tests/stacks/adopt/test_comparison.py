"""What stops a release from moving, with real Helm and a real API server."""

import json

import pytest

from bridge import Connection
from bridge.kube import helm
from bridge.kube.api import WritingApi
from bridge.kube.target import HelmRelease
from stacks.adopt.comparison import Comparison, installed_objects
from stacks.manifests.application import Renderer
from stacks.manifests.capabilities import Capabilities
from stacks.manifests.diff import App
from stacks.manifests.downloads import Downloads
from stacks.manifests.files import Checkout
from stacks.manifests.repositories import GitOpsRepo, Repositories

pytestmark = pytest.mark.slow

CRD = """
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Gadget, plural: gadgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
"""
TEMPLATE = """
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {conf: "size={{ .Values.size }}"}}
---
{apiVersion: v1, kind: Secret, metadata: {name: login}, data: {key: /w==}}
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}
{{- if .Values.seed }}
---
{apiVersion: v1, kind: Secret, metadata: {name: seed, annotations: {helm.sh/hook: pre-install}}}
{{- end }}
"""


def test_a_move_is_stopped_by_whatever_it_would_overwrite(kube, project, tmp_path):
    project.write("chart/Chart.yaml", "{apiVersion: v2, name: it, version: 1.0.0}")
    project.write("chart/crds/gadgets.yaml", CRD)
    project.write("chart/templates/all.yaml", TEMPLATE)
    flags = ("--namespace=moving", "--create-namespace", "--set=size=1000000,seed=true")
    kube.helm("install", "it", str(project.path / "chart"), *flags)
    api = WritingApi(
        Connection(kubeconfig=str(kube.kubeconfig), context=kube.context), kube.environ, project.path
    )
    release = HelmRelease(name="it", namespace="moving", wave=0, owner="none", application="it")
    repo, checkout = GitOpsRepo("https://git.invalid/a.git", "main", "gitops"), Checkout(project.path)

    downloads = Downloads(tmp_path, offline=True)
    renderer = Renderer(Repositories(repo, checkout, downloads, checkout.root_with), Capabilities.of(api))

    def changes(**values):
        source = {
            "repoURL": repo.url,
            "targetRevision": "main",
            "path": "chart",
            "helm": {"valuesObject": values},
        }
        application = {
            "metadata": {"name": "it"},
            "spec": {"source": source, "destination": {"namespace": "moving"}},
        }
        app = App(application, renderer)
        installed = installed_objects(app, helm.installed(api, release)["manifest"])
        return list(Comparison(api, app, installed).changes())

    assert changes(size="1000000") == []
    (rounded,) = changes(size=1000000)
    assert rounded.endswith("so quote it")
    assert changes(size="1000000", seed=True) == [
        "Secret/moving/seed is a hook, so each sync would delete it and make it anew"
    ]

    kube.kubectl(
        "patch", "configmap", "settings", "-n", "moving", "-p", '{"data": {"conf": "a", "more": "b"}}'
    )
    schema = "/spec/versions/0/schema/openAPIV3Schema/properties"
    patch = json.dumps([{"op": "add", "path": schema, "value": {"spec": {"type": "object"}}}])
    kube.kubectl("patch", "crd", "gadgets.example.com", "--type=json", "-p", patch)
    crd, settings = changes(size="1000000")
    assert crd.startswith(
        "CustomResourceDefinition/gadgets.example.com: the chart would overwrite spec.versions"
    )
    assert settings.startswith("ConfigMap/moving/settings: the chart would overwrite data.conf, which")
    assert kube.get("configmap", "settings", "moving")["data"]["conf"] == "a"
