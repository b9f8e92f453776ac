"""What `check` finds in a team's ApplicationSets, charts and Flux objects."""

import textwrap
from dataclasses import replace

import pytest
import yaml

from gitops.spec import Generator, Release
from gitops.unknown import UNKNOWN
from stacks.contract.consumers import check, readers_of
from stacks.contract.discovery import UnreadableConsumer, find
from stacks.contract.engines import Engines
from stacks.contract.view import ConsumerView
from stacks.report.check import Checked, as_text
from stacks.sandbox.stand_ins import ServiceAccount, StandIn
from tests.support.deployment import AWS, ROLE, ROLE_ANNOTATION, plan

pytestmark = pytest.mark.slow

KARPENTER = [{"clusters": {"selector": {"matchLabels": {"enable_karpenter": "true"}}}}]
ACCOUNT = "apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: {{ .Values.name }}\n"
ACCOUNT += f"  annotations: {{{ROLE_ANNOTATION}: '{{{{ .Values.role }}}}'}}\n"


def application_set(values, generators=KARPENTER, go=False, source=None, namespace="kube-system", **helm):
    source = source or {"repoURL": "https://charts.example.com", "chart": "c", "targetRevision": "1"}
    template = {
        "project": '{{ "default" }}' if go else "{{name}}",
        "source": {**source, "helm": {"values": values, **helm}},
        "destination": {"namespace": namespace},
    }
    spec = {
        "generators": generators,
        "template": {"metadata": {"name": "dns"}, "spec": template},
        "goTemplate": go,
    }
    if go == "strict":
        spec |= {"goTemplate": True, "goTemplateOptions": ["missingkey=error"]}
    document = {"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "metadata": {"name": "dns"}}
    return yaml.safe_dump({**document, "spec": spec}, width=1000)


def chart(template, folder="charts/a", **more):
    files = {"Chart.yaml": "{apiVersion: v2, name: a, version: 1.0.0}", "templates/a.yaml": template, **more}
    return {f"{folder}/{name}": text for name, text in files.items()}


@pytest.fixture
def checked(tmp_path):
    def run(files, cluster=None, path=".", fetch=False):
        for name, text in ({"set.yaml": files} if isinstance(files, str) else files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(textwrap.dedent(text))
        view = ConsumerView(cluster or plan())
        with Engines(tmp_path, [view], fetch=fetch) as engines:
            return Checked.of(check(engines, view, find([tmp_path / path], tmp_path, engines.downloads)))

    return run


@pytest.fixture
def findings(checked):
    return lambda *arguments, **more: checked(*arguments, **more).findings


def kinds(found):
    return [(each.kind, each.key) for each in found]


def test_a_missing_key_names_the_file_the_set_the_key_and_the_cluster(findings):
    text = application_set("domainFilters: {{metadata.annotations.external_dns_domain_filters}}")
    line = next(number for number, each in enumerate(text.split("\n"), 1) if "domain_filters" in each)

    assert [str(each) for each in findings(text)] == [
        f"set.yaml:{line}: ApplicationSet dns, for cluster dev: "
        "reads the annotation external_dns_domain_filters, which nothing writes."
    ]


@pytest.mark.parametrize(
    ("template", "go", "missing"),
    [
        ("{{ .metadata.annotations.aws_vpc_id }}", True, None),
        ("{{ .metadata.labels.tier }}", True, "tier"),
        ('{{ index .metadata.annotations "a.b/c" }}', True, "a.b/c"),
        ('{{ index .metadata.annotations "a" | default "b" }}', "strict", None),
        ('{{ .metadata.annotations.a | default "b" }}', True, None),
        ('{{ .metadata.annotations.a | default "b" }}', "strict", "a"),
        ('{{ if index .metadata.annotations "a" }}{{ .metadata.annotations.a }}{{ end }}', "strict", None),
        ('{{ if eq .name "prod" }}{{ .metadata.annotations.a }}{{ end }}', "strict", None),
        ('{{ index .metadata.annotations (printf "%s_zone" .name) }}', True, "dev_zone"),
        ("{{ $a := .metadata.annotations }}{{ $a.zone }}", True, "zone"),
        ('{{ $a := .metadata.annotations }}{{ index $a "zone" }}', True, "zone"),
        ('{{ printf "%s/%s" .metadata.annotations.zone (default "x" .name) }}', True, "zone"),
        ("{{ with .metadata.labels }}{{ .tier }}{{ end }}", "strict", "tier"),
        ("{{/* .metadata.annotations.a */}}", True, None),
        ("{{ (fromJson .metadata.annotations.handoff_values).aws.vpcId }}", True, None),
        ("{{ (.metadata.annotations.handoff_values | fromJson).aws.vpc }}", True, "aws.vpc"),
        ("{{ $h := fromJson .metadata.annotations.handoff_values }}{{ $h.custom.url }}", True, "custom.url"),
    ],
)
def test_what_go_templates_read(findings, template, go, missing):
    assert kinds(findings(application_set(f"a: x{template}", go=go))) == [("missing-key", missing)] * bool(
        missing
    )


@pytest.mark.parametrize(
    ("generators", "selected"),
    [
        ([{"clusters": {}}], True),
        ([{"clusters": {"selector": {"matchLabels": {"environment": "prod"}}}}], False),
        (
            [
                {
                    "clusters": {
                        "selector": {"matchExpressions": [{"key": "a", "operator": "NotIn", "values": ["b"]}]}
                    }
                }
            ],
            True,
        ),
        ([{"clusters": {"selector": {"matchExpressions": [{"key": "a", "operator": "Exists"}]}}}], False),
        ([{"matrix": {"generators": [{"git": {}}, *KARPENTER]}}], True),
        (
            [
                {
                    "merge": {
                        "mergeKeys": ["name"],
                        "generators": [{"clusters": {"selector": {"matchLabels": {"a": "b"}}}}, *KARPENTER],
                    }
                }
            ],
            False,
        ),
        ([{"clusters": {}, "selector": {"matchLabels": {"name": "prod"}}}], False),
        ([{"list": {"elements": [{"name": "dev"}]}}], False),
    ],
)
def test_only_selected_clusters_are_checked(findings, generators, selected):
    assert bool(findings(application_set("a: {{metadata.annotations.nothing}}", generators))) == selected


def test_the_plugin_generator_offers_the_config_maps_keys(findings):
    cluster = plan(route="configMap", generator=Generator(image="i", script="", interval=1))
    generators = [{"plugin": {"configMapRef": {"name": "dev-generator"}}}]

    found = findings(application_set("a: {{ .aws_vpc_id }}-{{ .aws_vpc }}", generators, go=True), cluster)

    assert kinds(found) == [("missing-key", "aws_vpc")]


def test_an_output_that_is_not_known_yet_may_have_any_keys(findings):
    text = application_set("a: {{metadata.annotations.custom_queue_url}}")

    assert findings(text, plan(facts={"custom": {"queue": UNKNOWN}})) == []


def test_an_account_id_that_yaml_would_make_a_number_is_a_wrong_type(findings):
    bare = "{{metadata.annotations.aws_account_id}}"

    assert kinds(findings(application_set(f"account: {bare}"))) == [("wrong-type", "aws_account_id")]
    assert (
        findings(application_set(f"account: '{bare}'\nregion: {{{{metadata.annotations.aws_region}}}}")) == []
    )


@pytest.mark.parametrize(
    ("name", "namespace", "uses"),
    [
        ("{{metadata.annotations.karpenter_service_account}}", "kube-system", None),
        ("karpenter-sa", "kube-system", "kube-system/karpenter-sa"),
        ("karpenter", "karpenter", "karpenter/karpenter"),
    ],
)
def test_a_role_must_trust_the_account_that_carries_it(findings, name, namespace, uses):
    role = "{{metadata.annotations.karpenter_iam_role_arn}}"
    remote = application_set(
        f"sa:\n  name: {name}\n  annotations:\n    {ROLE_ANNOTATION}: {role}", namespace=namespace
    )
    local = application_set(f"name: {name}\nrole: {role}", source={"path": "charts/a"}, namespace=namespace)

    found = findings({"remote.yaml": remote, "local.yaml": local, **chart(ACCOUNT)})

    message = (
        "addons.karpenter.roleArn trusts the service account kube-system/karpenter, "
        f"but the chart uses {uses}."
    )
    assert [(each.file, each.message) for each in found] == [
        ("local.yaml", message),
        ("remote.yaml", message),
    ] * bool(uses)


@pytest.mark.parametrize("annotations", [{ROLE_ANNOTATION: ROLE}, {}], ids=["irsa", "podIdentity"])
def test_values_that_rename_an_addons_account_are_found(findings, annotations):
    cluster = plan(values={"serviceAccount": {"name": "mine", "annotations": annotations}})

    assert kinds(findings({}, cluster)) == [("trust", "addons.karpenter.roleArn")]


def test_a_remote_chart_is_rendered_only_on_request(emulator, checked, monkeypatch, tmp_path):
    emulator.sandbox.up(stand_ins=[StandIn("karpenter", "1.14.1", (ServiceAccount(default_name="its-own"),))])
    cluster = plan(values={"serviceAccount": {"annotations": {ROLE_ANNOTATION: ROLE}}})
    cluster = replace(cluster, releases=[replace(cluster.releases[0], repo=emulator.sandbox.chart_repo_url)])

    monkeypatch.setattr("stacks.manifests.downloads.cache_dir", lambda: tmp_path / ".cache")

    assert list(as_text({"dev": checked({}, cluster)})) == [
        "not checked: stacks.yaml: app karpenter, for dev: "
        "the chart karpenter is in a Helm repository. To render it, pass --fetch.",
        "Found no problems. Checked 1 consumer, for 1 cluster. 1 more was not checked, or only in part.",
    ]
    (found,) = checked({}, cluster, fetch=True).findings
    assert found.message.endswith("the chart uses kube-system/its-own.")


def test_an_app_is_rendered_with_its_values(findings):
    schema = '{"properties": {"port": {"type": "integer"}}}'
    files = chart(
        'kind: A\na: {{ required "url is needed" .Values.url }}{{ range .Values.ids }}{{ end }}',
        **{"values.schema.json": schema},
    )

    def kind_for(path="charts/a", **values):
        app = Release(
            name="a",
            namespace="a",
            owner="gitops",
            repo=plan().repo,
            path=path,
            version="main",
            values=values,
        )
        return [each.kind for each in findings(files, replace(plan(), releases=[app]))]

    assert kind_for(url="u", port=443) == kind_for(url="u", port=UNKNOWN, ids=UNKNOWN) == []
    assert kind_for(url="u", port="443") == ["wrong-type"]
    assert kind_for() == kind_for(path="charts/none") == ["render"]


def test_a_chart_that_reads_the_values_file(findings):
    template = """\
        kind: {{ .Values.aws.vpcId }}
        queue: {{ .Values.custom.queue }}
        size: {{ .Values.custom.size | default 1 }}
        {{ if .Values.azure }}tenant: {{ .Values.azure.tenantId }}{{ end }}
    """

    (found,) = findings(chart(template))

    assert (found.file, found.line, found.key) == ("charts/a/templates/a.yaml", 2, "custom.queue")


@pytest.mark.parametrize(
    ("template", "found"),
    [
        ("a: {{ with .Values.aws }}{{ .vpc }}{{ end }}", [("missing-key", "aws.vpc")]),
        ('a: {{ tpl "{{ .Values.aws.vpc }}" . }}', [("missing-key", "aws.vpc")]),
        ('a: {{ $v := .Values.aws.vpc }}{{ $v | default "x" }}', []),
        ("a: {{ toJson .Values.aws }}\nb: {{ .Release.Name }}", []),
        ("data: {a: {{ .Values.aws.accountId }} }", [("wrong-type", "aws_account_id")]),
    ],
)
def test_helm_tells_what_a_chart_reads(findings, template, found):
    assert kinds(findings(chart(f"kind: {{{{ .Values.aws.region }}}}\n{template}"))) == found


def test_a_projects_own_chart_of_charts_is_the_one_that_is_checked(findings):
    (found,) = findings(chart('{{ fail "edited badly" }}', "gitops/chart-of-charts"))

    assert (found.file, found.kind) == ("gitops/chart-of-charts", "render")


def test_flux_objects(findings):
    objects = """\
        apiVersion: helm.toolkit.fluxcd.io/v2
        kind: HelmRelease
        spec:
          valuesFrom:
            - {kind: ConfigMap, name: dev-handoff, valuesKey: aws_account_id, targetPath: account}
            - {kind: ConfigMap, name: prod-handoff, valuesKey: nothing}
        ---
        apiVersion: kustomize.toolkit.fluxcd.io/v1
        kind: Kustomization
        spec:
          path: ./apps
          postBuild:
            substitute: {given: x}
            substituteFrom: [{kind: ConfigMap, name: dev-handoff}]
    """
    uses = "a: ${aws_vpc_id} ${given} $${escaped} ${optional:=1}\nb: ${aws_vpc}\nc: '${aws_account_id}'\n"
    uses += "apiVersion: v1\nkind: A\nmetadata: {name: a}\n"

    found = findings(
        {"flux.yaml": objects, "apps/a.yaml": uses},
        plan(engine="flux", facts={"aws": AWS | {"accountId": "123456789012"}}),
    )

    assert [(each.file, each.line, each.kind, each.key) for each in found] == [
        ("flux.yaml", 5, "wrong-type", "aws_account_id"),
        ("apps/a.yaml", 2, "missing-key", "aws_vpc"),
        ("apps/a.yaml", 3, "wrong-type", "aws_account_id"),
    ]


def test_every_missing_key_of_a_set_is_named(findings):
    text = application_set(
        '{{ .metadata.labels.a }}{{ .metadata.annotations.b }}{{ index .metadata.labels "c" }}', go="strict"
    )

    assert [each.key for each in findings(text)] == ["a", "b", "c"]


def test_a_template_that_argo_cd_refuses(findings):
    (found,) = findings(application_set('{{ hasKey .metadata.annotations "a" }}', go=True))

    assert (found.kind, "wrong type for value" in found.message) == ("render", True)


def test_go_syntax_without_go_templates(findings):
    assert kinds(
        findings(application_set("a: '{{ .metadata.labels.environment }}'\nb: '{{ .Release.Name }}'"))
    ) == [("render", "environment")]


def test_generators_feed_each_other_and_git_chooses_the_values_file(checked):
    git = {
        "repoURL": "{{ .metadata.annotations.addons_repo_url }}",
        "revision": "main",
        "files": [{"path": "{{ .metadata.labels.environment }}/*/team.yaml"}],
    }
    generators = [{"matrix": {"generators": [*KARPENTER, {"git": git}]}}]
    source = {"repoURL": plan().repo, "path": "charts/a"}
    files = {
        "set.yaml": application_set(
            "", generators, "strict", source, valueFiles=["/{{ .path.path }}/team.yaml"]
        ),
        "test/red/team.yaml": "owner: red",
        **chart('kind: {{ required "owner is needed" .Values.owner }}'),
    }
    assert [each.name for each in checked(files).whole if each.file == "set.yaml"] == ["ApplicationSet dns"]

    (found,) = checked({"test/blue/team.yaml": "onwer: blue"}).findings
    assert "owner is needed" in found.message


def test_a_generator_that_needs_a_service_is_named_and_the_handoffs_keys_are_still_checked(checked):
    generators = [{"matrix": {"generators": [{"pullRequest": {"github": {}}}, *KARPENTER]}}]

    found = checked(application_set("a: {{ .branch }}{{ .metadata.labels.tier }}", generators, "strict"))

    assert kinds(found.findings) == [("missing-key", "tier")]
    assert (
        ("set.yaml", "ApplicationSet dns"),
        "its pullRequest generator needs a live service.",
    ) in found.gaps


def test_a_set_that_a_chart_renders(findings):
    inner = (
        application_set("a: {{ .metadata.labels.tier }}", go=True)
        .replace("{{", '{{ "{{" }}')
        .replace("dns", "inner")
    )

    (found,) = findings({"set.yaml": application_set("", source={"path": "charts/a"}), **chart(inner)})

    assert (found.consumer, found.key) == ("ApplicationSet inner", "tier")


def test_a_set_counts_as_its_overlay_patches_it(findings):
    patch = [
        {
            "op": "replace",
            "path": "/spec/template/spec/source/helm/values",
            "value": "{{metadata.labels.patched}}",
        }
    ]
    overlay = {
        "resources": ["../base"],
        "patches": [{"target": {"kind": "ApplicationSet"}, "patch": yaml.safe_dump(patch)}],
    }
    files = {
        "base/set.yaml": application_set("{{metadata.labels.placeholder}}"),
        "base/kustomization.yaml": "resources: [set.yaml]",
        "dev/kustomization.yaml": yaml.safe_dump(overlay),
    }

    assert kinds(findings(files)) == kinds(findings(files, path="dev")) == [("missing-key", "patched")]


def test_an_umbrella_chart_with_values_of_its_own_under_aws(checked, tmp_path):
    umbrella = "apiVersion: v2\nname: a\nversion: 1.0.0\n"
    umbrella += 'dependencies: [{name: a, alias: b, version: 1.0.0, repository: "file://../b"}]'
    files = {
        "set.yaml": application_set("aws: {region: x, costCentre: y}", source={"path": "charts/a"}),
        **chart("kind: {{ .Values.aws.region }}{{ .Values.aws.costCentre }}", **{"Chart.yaml": umbrella}),
        **chart("kind: B", "charts/b"),
        **chart("kind: {{ .Values.aws.costCentre }}", "charts/unused"),
    }

    found = checked(files)

    assert found.findings == []
    assert [each.name for each, _ in found.gaps] == ["app karpenter", "chart unused"]
    assert not (tmp_path / "charts/a/charts").exists()


def test_a_kustomize_source_is_built_with_what_the_set_lays_over_it(findings):
    role = {
        "op": "add",
        "path": "/metadata/annotations",
        "value": {ROLE_ANNOTATION: "{{metadata.annotations.karpenter_iam_role_arn}}"},
    }
    source = {
        "path": "app",
        "kustomize": {
            "namePrefix": "my-",
            "patches": [{"target": {"kind": "ServiceAccount"}, "patch": yaml.safe_dump([role], width=999)}],
        },
    }
    document = yaml.safe_load(application_set(""))
    document["spec"]["template"]["spec"]["source"] = source
    files = {
        "set.yaml": yaml.safe_dump(document),
        "app/kustomization.yaml": "resources: [a.yaml]",
        "app/a.yaml": "{apiVersion: v1, kind: ServiceAccount, metadata: {name: karpenter}}",
    }

    (found,) = findings(files)

    assert found.message.endswith("the chart uses kube-system/my-karpenter.")


def flux_kustomization(name, path, **spec):
    kind = {
        "apiVersion": "kustomize.toolkit.fluxcd.io/v1",
        "kind": "Kustomization",
        "metadata": {"name": name},
    }
    return yaml.safe_dump(
        {
            **kind,
            "spec": {"path": path, "sourceRef": {"kind": "GitRepository", "name": "flux-system"}, **spec},
        }
    )


def test_flux_follows_overlays_and_the_patches_that_give_children_the_handoff(findings):
    handoff = {
        "substituteFrom": [{"kind": "ConfigMap", "name": "dev-handoff"}, {"kind": "ConfigMap", "name": "own"}]
    }
    patch = yaml.safe_dump([{"op": "add", "path": "/spec/postBuild", "value": handoff}])
    files = {
        "flux/parent.yaml": flux_kustomization(
            "parent", "./children", patches=[{"target": {"kind": "Kustomization"}, "patch": patch}]
        ),
        "flux/own.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: own}, data: {domain: a.com}}",
        "children/apps.yaml": flux_kustomization("apps", "./apps/dev"),
        "apps/dev/kustomization.yaml": "resources: [../base]",
        "apps/dev/unused.yaml": "a: ${unused}",
        "apps/base/kustomization.yaml": "resources: [a.yaml]",
        "apps/base/a.yaml": "apiVersion: v1\nkind: A\nmetadata: {name: a}\nurl: https://${domain}/${team}",
    }

    (found,) = findings(files, plan(engine="flux"), path="flux")

    assert (found.file, found.line, found.consumer, found.key) == (
        "apps/base/a.yaml",
        4,
        "Kustomization apps",
        "team",
    )


@pytest.mark.parametrize(
    ("name", "namespace", "text", "keys"),
    [
        ("dev-handof", "argocd", "a", ["dev-handof"]),
        ("dev-handoff", "team", "a", ["dev-handoff"]),
        ("dev-handoff", "argocd", "${zone:0:3}", ["zone"]),
        ("dev-handoff", "argocd", "$${zone} ${zone:=a}", []),
    ],
)
def test_a_substitution_that_cannot_work(findings, name, namespace, text, keys):
    document = yaml.safe_load(
        flux_kustomization("a", "./a", postBuild={"substituteFrom": [{"kind": "ConfigMap", "name": name}]})
    )
    document["metadata"]["namespace"] = namespace
    files = {
        "a.yaml": yaml.safe_dump(document),
        "a/a.yaml": f"{{apiVersion: v1, kind: A, metadata: {{name: a}}, a: '{text}'}}",
    }

    assert [each.key for each in findings(files, plan(engine="flux"))] == keys


@pytest.mark.parametrize(("zones", "kind"), [(["a.com", "b.com"], "render"), (["a.com"], "wrong-type")])
def test_a_list_does_not_get_through_a_target_path(findings, zones, kind):
    reference = {
        "kind": "ConfigMap",
        "name": "dev-handoff",
        "valuesKey": "custom_zones",
        "targetPath": "zones",
    }
    release = {
        "apiVersion": "helm.toolkit.fluxcd.io/v2",
        "kind": "HelmRelease",
        "spec": {"valuesFrom": [reference]},
    }

    found = findings(yaml.safe_dump(release), plan(engine="flux", facts={"custom": {"zones": zones}}))

    assert kinds(found) == [(kind, "custom_zones")]


def test_readers_are_those_that_a_plan_would_let_down(tmp_path):
    generators = [{"clusters": {"selector": {"matchLabels": {"tier": "edge", "enable_karpenter": "true"}}}}]
    (tmp_path / "set.yaml").write_text(application_set("a: {{metadata.annotations.custom_url}}", generators))
    readers = readers_of(tmp_path, ["set.yaml"])

    assert readers(plan(labels={"tier": "edge"})) == {
        "annotation custom_url": "ApplicationSet dns in set.yaml"
    }
    assert list(readers(plan(facts={"addons": {}}))) == ["label tier"]
    assert readers_of(tmp_path, ["set.yaml"], published=["label environment"])(plan()) == {}


def test_unreadable_consumers_are_named(findings, tmp_path):
    with pytest.raises(UnreadableConsumer, match=r"set\.yaml: .*line 2"):
        findings("apiVersion: argoproj.io/v1alpha1\nkind: a: b")
    with pytest.raises(UnreadableConsumer, match="nowhere: no such file"):
        readers_of(tmp_path, ["nowhere"])
