"""Which objects a change to an app creates, changes and deletes. Helm renders; no cluster runs."""

import base64
import json
from dataclasses import replace
from http.server import SimpleHTTPRequestHandler

import pytest

from bridge.kube.target import HelmRelease
from bridge.toolchain import HELM, require
from gitops import CHART_OF_CHARTS
from gitops.spec import Release
from gitops.unknown import UNKNOWN
from stacks.manifests.application import Renderer
from stacks.manifests.apps import Apps
from stacks.manifests.capabilities import Capabilities
from stacks.manifests.downloads import Downloads, Login
from stacks.manifests.errors import Unavailable
from stacks.manifests.files import Checkout, Snapshot
from stacks.manifests.objects import LAST_APPLIED
from stacks.manifests.plan import Side, between
from stacks.manifests.repositories import GitOpsRepo, Repositories
from stacks.manifests.stable import GENERATED
from tests.support.deployment import plan
from tests.support.programs import commit, run
from tests.support.web import answering

pytestmark = pytest.mark.slow

REPO = GitOpsRepo(plan().repo, "main", "gitops")


def manifest(kind, name, api_version="v1", annotations=None, **body):
    metadata = {"name": name, "annotations": annotations or {}}
    whole = {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}
    return f"---\n{json.dumps(whole, indent=1)}\n"


def settings(**data):
    lines = "".join(f"  {key}: {text}\n" for key, text in data.items())
    return f"---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: shop}}\ndata:\n{lines}"


def chart(*templates, folder="apps/shop", version="1.0.0", more=""):
    name = folder.rpartition("/")[2]
    return {
        f"{folder}/Chart.yaml": f"apiVersion: v2\nname: {name}\nversion: {version}\n{more}",
        f"{folder}/templates/all.yaml": "".join(templates),
    }


@pytest.fixture
def downloads(tmp_path):
    return Downloads(tmp_path)


@pytest.fixture
def side(tmp_path, downloads):
    def make(files, values=None, *, engine="argocd", keep_data=True, **app):
        given = {"namespace": "shop", "repo": REPO.url, "path": "apps/shop", "version": "main", **app}
        release = Release(name="shop", owner="gitops", values=values or {}, **given)
        snapshot = Snapshot({name: text.encode() for name, text in files.items()})
        root = snapshot.write_to(downloads.new_folder())
        repositories = Repositories(
            REPO, Checkout(tmp_path), downloads, lambda at: root if snapshot.under([at]) else None
        )
        apps = Apps(plan(releases=[release]).values, Renderer(repositories, Capabilities()), engine == "flux")
        owned = HelmRelease(
            name="shop", namespace="shop", wave=0, owner=engine, application="dev-shop", keep_data=keep_data
        )
        return Side(apps, snapshot, {"shop": owned})

    return make


def actions(found):
    assert found.not_rendered == {}
    return {str(each.identity): each.action for each in found.objects}


def diffs(found):
    assert found.not_rendered == {}
    return {one.path: (one.before, one.after) for each in found.objects for one in each.differences}


OPTIONAL = chart(
    settings(size="{{ quote .Values.size }}"),
    "{{ if .Values.extras }}\n",
    manifest("PersistentVolumeClaim", "data"),
    manifest("ServiceAccount", "backup"),
    manifest("Service", "unpruned", annotations={"argocd.argoproj.io/sync-options": "Prune=false"}),
    manifest("Service", "helms", annotations={"helm.sh/resource-policy": "keep"}),
    manifest("Job", "migrate", "batch/v1", {"helm.sh/hook": "pre-upgrade"}),
    manifest("Pod", "test", annotations={"helm.sh/hook": "test"}),
    "{{ end }}",
)


@pytest.mark.parametrize(
    ("how", "kept"),
    [
        ({}, {"PersistentVolumeClaim/shop/data", "Service/shop/unpruned"}),
        ({"keep_data": False}, {"Service/shop/unpruned"}),
        ({"engine": "flux"}, {"Service/shop/helms"}),
    ],
)
def test_a_value_takes_objects_away(side, how, kept):
    found = between(side(OPTIONAL, {"size": 1, "extras": True}, **how), side(OPTIONAL, {"size": 2}, **how))
    gone = (
        "PersistentVolumeClaim/shop/data",
        "ServiceAccount/shop/backup",
        "Service/shop/unpruned",
        "Service/shop/helms",
    )
    assert actions(found) == {
        "ConfigMap/shop/shop": "update",
        **{e: "forget" if e in kept else "delete" for e in gone},
    }
    assert diffs(found) == {"data.size": ("1", "2")}
    assert found.edits == []


LASTING = (
    manifest("PersistentVolumeClaim", "data"),
    manifest("ClusterRole", "shop", "rbac.authorization.k8s.io/v1"),
    manifest("StorageClass", "kept", "storage.k8s.io/v1", {"helm.sh/resource-policy": "keep"}),
)
RENAMED = chart(*LASTING) | {"apps/shop/Chart.yaml": "apiVersion: v2\nname: store\nversion: 1.0.0\n"}


@pytest.mark.parametrize(("files", "namespace"), [(RENAMED, "shop"), (chart(*LASTING), "store")])
def test_flux_uninstalls_a_release_whose_chart_or_namespace_has_another_name(side, files, namespace):
    found = between(side(chart(*LASTING), engine="flux"), side(files, engine="flux", namespace=namespace))
    assert [(each.action, str(each.identity)) for each in found.objects] == [
        ("delete", "ClusterRole/shop"),
        ("delete", "PersistentVolumeClaim/shop/data"),
        ("create", "ClusterRole/shop"),
        ("create", f"PersistentVolumeClaim/{namespace}/data"),
    ]


def test_argo_cd_does_not_mind_a_charts_name(side):
    assert actions(between(side(chart(*LASTING)), side(RENAMED))) == {}


def test_an_edited_template_is_a_change_unless_it_renders_as_before(side):
    binding = manifest(
        "ClusterRoleBinding", "admin", "rbac.authorization.k8s.io/v1", roleRef={"name": "cluster-admin"}
    )
    before = side(chart(settings(a="b")))

    found = between(before, side(chart(settings(a="b"), binding)))

    assert actions(found) == {"ClusterRoleBinding/admin": "create"}
    assert found.objects[0].widens
    assert [one.path for each in found.edits for one in each.attributes] == ["apps/shop/templates/all.yaml"]
    assert between(before, side(chart(settings(a="b  # Why.")))).edits == []


def test_an_app_that_is_not_affected_is_not_rendered(side):
    broken = chart('{{ fail "rendered" }}')
    assert actions(between(side(broken), side(broken | {"apps/other/Chart.yaml": "new"}))) == {}


def test_a_move_to_another_namespace_moves_what_has_one(side):
    files = chart(settings(a="b"), manifest("ClusterRole", "shop", "rbac.authorization.k8s.io/v1"))
    found = between(side(files), side(files, namespace="store"))
    assert actions(found) == {"ConfigMap/shop/shop": "delete", "ConfigMap/store/shop": "create"}


def test_what_is_generated_anew_is_no_change_and_hides_none(side):
    files = chart(
        settings(
            conf='"token={{ randAlphaNum 16 }}&size={{ .Values.size }}"',
            at='{{ now | date "15:04:05" | quote }}',
            ca='{{ (genCA "ca" 1).Cert | quote }}',
        ),
        manifest("Job", "job-{{ randAlpha 8 | lower }}", "batch/v1"),
        manifest("Secret", "login", data={"password": "{{ randAlphaNum 16 | b64enc }}"}),
    )
    assert actions(between(side(files, {"size": 1}), side(files, {"size": 1, "unread": 1}))) == {}
    assert diffs(between(side(files, {"size": 1}), side(files, {"size": 2}))) == {
        "data.conf": (f"token={GENERATED}&size=1", f"token={GENERATED}&size=2")
    }


def test_a_secrets_data_is_never_shown(side):
    def secret(name, text):
        return manifest(
            "Secret", name, data={"a": base64.b64encode(text.encode()).decode()}, stringData={text[:3]: text}
        )

    listed = f"---\n{{apiVersion: v1, kind: List, items: [{secret('c', 'new-hunter2')[4:]}]}}"
    found = between(side(chart(secret("a", "old-hunter2"))), side(chart(secret("a", "new-hunter2"), listed)))

    assert actions(found) == {"Secret/shop/a": "update", "Secret/shop/c": "create"}
    assert set(diffs(found)) == {"data.a", "stringData.old", "stringData.new"}
    assert not any(each in repr(found) + json.dumps(found.as_json()) for each in ("hunter2", "odW50ZXIy"))


def test_nor_does_a_secrets_data_show_in_an_error_or_in_its_copy(side):
    before = side(chart(settings(a="b")))
    unquoted = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {a: *hunter2}"
    copied = manifest("Secret", "a", annotations={LAST_APPLIED: "hunter2"})

    found = [between(before, side(chart(each))) for each in (unquoted, copied)]

    assert "YAML parse error on shop/templates/all.yaml" in found[0].not_rendered["shop"]
    assert "hunter2" not in repr(found) + repr(
        between(side(chart(manifest("Secret", "a"))), side(chart(copied)))
    )


def test_a_charts_own_overrides_for_argo_cd(side):
    files = chart(settings(a="{{ .Values.a }}"))
    overrides = {"apps/shop/.argocd-source.yaml": "helm: {parameters: [{name: a, value: theirs}]}"}
    found = between(side(files, {"a": "ours"}), side(files | overrides, {"a": "ours"}))
    assert diffs(found) == {"data.a": ("ours", "theirs")}


def test_what_comes_from_an_unknown_value_is_unknown(side):
    made = settings(
        url='"https://{{ .Values.host }}/x"',
        sum="{{ sha256sum .Values.host | quote }}",
        port="{{ int .Values.port | quote }}",
        ids='"{{ range .Values.ids }}{{ . }} {{ end }}"',
    )
    schema = '{"properties": {"port": {"type": "integer"}}}'
    files = chart(made) | {"apps/shop/values.yaml": "ids: []", "apps/shop/values.schema.json": schema}
    before = side(files, {"host": "a", "port": 1, "ids": ["x"]})

    found = between(before, side(files, dict.fromkeys(("host", "port", "ids"), UNKNOWN)))

    assert {path: after.strip() for path, (_, after) in diffs(found).items()} == {
        "data.url": f"https://{UNKNOWN}/x",
        **dict.fromkeys(("data.sum", "data.port", "data.ids"), UNKNOWN),
    }


@pytest.mark.parametrize(
    ("after", "values", "reason"),
    [
        (OPTIONAL, {"extras": UNKNOWN}, "its objects depend on extras, which is known after apply."),
        (chart('{{ required "size is needed" .Values.size }}'), {}, "size is needed"),
        (chart("a: b"), {}, "has something with no kind"),
        ({"apps/other/a": ""}, {}, "could not be fetched"),
    ],
)
def test_an_app_that_does_not_render_is_listed_with_the_reason(side, after, values, reason):
    found = between(side(OPTIONAL, {"extras": True}), side(after, values))
    assert found.objects == []
    assert reason in found.not_rendered["shop"]


def test_an_edit_to_a_chart_that_an_app_depends_on(side):
    umbrella = chart(more='dependencies: [{name: base, version: 1.0.0, repository: "file://../base"}]')
    before, after = (side(umbrella | chart(settings(a=each), folder="apps/base")) for each in "xz")
    assert diffs(between(before, after)) == {"data.a": ("x", "z")}


def test_an_edit_to_the_chart_of_charts_reaches_the_apps(side):
    names = ("Chart.yaml", "values.yaml", "templates/applications.yaml")
    root = {f"gitops/chart-of-charts/{each}": (CHART_OF_CHARTS / each).read_text() for each in names}
    edited = {
        name: text.replace("    helm:\n", "    helm:\n      valueFiles: [big.yaml]\n")
        for name, text in root.items()
    }
    files = chart(settings(size="{{ .Values.size | default 1 | quote }}")) | {"apps/shop/big.yaml": "size: 9"}

    found = between(side(files | root), side(files | edited))

    assert diffs(found) == {"spec.source.helm.valueFiles": (None, ["big.yaml"]), "data.size": ("1", "9")}
    assert [each.app for each in found.objects] == ["chart-of-charts", "shop"]


def test_a_removed_app_loses_its_objects_and_a_released_one_does_not(side):
    before = side(chart(settings(a="b")))
    released = replace(before, apps=replace(before.apps, values=plan(releases=[]).values))
    assert actions(between(before, released)) == {}
    assert actions(between(before, replace(released, releases={}))) == {"ConfigMap/shop/shop": "delete"}


def test_another_revision_of_another_repository(side, tmp_path):
    repository = tmp_path / "theirs"
    revisions = []
    for text in "xz":
        Snapshot({name: each.encode() for name, each in chart(settings(a=text)).items()}).write_to(repository)
        revisions.append(commit(repository))
    before, after = (side({}, repo=repository.as_uri(), version=each) for each in revisions)
    assert diffs(between(before, after)) == {"data.a": ("x", "z")}


def private_repository(folder, login):
    class Handler(SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=folder)

        def do_GET(self):
            is_known = self.headers.get("Authorization") == f"Basic {login.basic}"
            super().do_GET() if is_known else self.send_error(401)

    return answering(Handler)


def test_a_new_version_of_a_private_chart_and_then_from_the_cache(side, downloads, tmp_path, monkeypatch):
    monkeypatch.setattr("stacks.manifests.downloads.cache_dir", lambda: tmp_path / "cache")
    served, login = tmp_path / "served", Login("ci", "hunter2")
    for version, text in (("1.0.0", "x"), ("2.0.0", "z")):
        Snapshot({k: v.encode() for k, v in chart(settings(a=text), version=version).items()}).write_to(
            tmp_path
        )
        run(require(HELM), "package", tmp_path / "apps/shop", "--destination", served, env={})
    run(require(HELM), "repo", "index", served, env={})

    with private_repository(served, login) as address:
        url = f"http://{address}"
        with pytest.raises(Unavailable, match="401"):
            Downloads(served).chart(url, "shop", "1.0.0")
        downloads.logins[url] = login
        before, after = (side({}, repo=url, chart="shop", path=None, version=e) for e in ("1.0.0", "2.0.0"))
        assert diffs(between(before, after)) == {"data.a": ("x", "z")}

    assert "z" in (Downloads(served).chart(url, "shop", "2.0.0") / "templates/all.yaml").read_text()
    assert not [each for each in tmp_path.rglob("*") if each.is_file() and b"hunter2" in each.read_bytes()]
