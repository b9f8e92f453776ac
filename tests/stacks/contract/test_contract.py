"""What `check` finds in a team's ApplicationSets, charts and Flux objects."""

import textwrap
from dataclasses import replace

import pytest
import yaml

from gitops.spec import Generator, Release
from gitops.unknown import UNKNOWN
from stacks.contract.consumers import UnreadableConsumer, check, find_consumers, readers_of
from stacks.contract.view import ConsumerView
from stacks.sandbox.stand_ins import ServiceAccount, StandIn
from tests.support.deployment import ROLE, ROLE_ANNOTATION, plan

KARPENTER = [{"clusters": {"selector": {"matchLabels": {"enable_karpenter": "true"}}}}]
ACCOUNT = "apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: {{ .Values.name }}\n"
ACCOUNT += f"  annotations: {{{ROLE_ANNOTATION}: '{{{{ .Values.role }}}}'}}\n"


def application_set(values, generators=KARPENTER, go=False, source=None, namespace="kube-system", **helm):
    source = source or {"repoURL": "https://charts.example.com", "chart": "c", "targetRevision": "1"}
    template = {
        "source": {**source, "helm": {"values": values, **helm}},
        "destination": {"namespace": namespace},
    }
    spec = {"generators": generators, "template": {"spec": template}, "goTemplate": go}
    if go == "strict":
        spec |= {"goTemplate": True, "goTemplateOptions": ["missingkey=error"]}
    document = {"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "metadata": {"name": "dns"}}
    return yaml.safe_dump({**document, "spec": spec}, width=1000)


def chart(template, folder="charts/a", **more):
    files = {"Chart.yaml": "{apiVersion: v2, name: a, version: 1.0.0}", "templates/a.yaml": template, **more}
    return {f"{folder}/{name}": text for name, text in files.items()}


@pytest.fixture
def findings(tmp_path):
    def find(files, cluster=None):
        for name, text in ({"set.yaml": files} if isinstance(files, str) else files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(textwrap.dedent(text))
        return check(ConsumerView(cluster or plan(), tmp_path), find_consumers([tmp_path], tmp_path))

    return find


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
        ('{{ if hasKey .metadata.annotations "a" }}{{ .metadata.annotations.a }}{{ end }}', "strict", None),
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
                        "generators": [{"clusters": {"selector": {"matchLabels": {"a": "b"}}}}, *KARPENTER]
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


@pytest.mark.slow
def test_a_remote_chart_is_rendered_only_on_request(emulator, tmp_path):
    emulator.sandbox.up(stand_ins=[StandIn("karpenter", "1.14.1", (ServiceAccount(default_name="its-own"),))])
    cluster = plan(values={"serviceAccount": {"annotations": {ROLE_ANNOTATION: ROLE}}})
    cluster = replace(cluster, releases=[replace(cluster.releases[0], repo=emulator.sandbox.chart_repo_url)])

    assert check(ConsumerView(cluster, tmp_path), []) == []
    (found,) = check(ConsumerView(cluster, tmp_path, fetch_charts=True), [])
    assert found.message.endswith("the chart uses kube-system/its-own.")


def test_an_app_is_rendered_with_its_values(findings):
    schema = '{"properties": {"port": {"type": "integer"}}}'
    files = chart(
        'a: {{ required "url is needed" .Values.url }}{{ range .Values.ids }}{{ end }}',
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
        vpc: {{ .Values.aws.vpcId }}
        queue: {{ .Values.custom.queue }}
        size: {{ .Values.custom.size | default 1 }}
        {{ if .Values.azure }}tenant: {{ .Values.azure.tenantId }}{{ end }}
    """

    (found,) = findings(chart(template))

    assert (found.file, found.line, found.key) == ("charts/a/templates/a.yaml", 2, "custom.queue")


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
    uses = "a: ${aws_vpc_id} ${given} $${escaped} ${optional:=1}\nb: ${aws_vpc}\n"

    found = findings({"flux.yaml": objects, "apps/a.yaml": uses}, plan(engine="flux"))

    assert [(each.file, each.line, each.kind, each.key) for each in found] == [
        ("flux.yaml", 5, "wrong-type", "aws_account_id"),
        ("apps/a.yaml", 2, "missing-key", "aws_vpc"),
    ]


def test_readers_are_those_that_a_plan_would_let_down(tmp_path):
    generators = [{"clusters": {"selector": {"matchLabels": {"tier": "edge", "enable_karpenter": "true"}}}}]
    (tmp_path / "set.yaml").write_text(application_set("a: {{metadata.annotations.custom_url}}", generators))
    readers = readers_of(tmp_path, ["set.yaml"])

    assert readers(plan(labels={"tier": "edge"})) == {
        "annotation custom_url": "ApplicationSet dns in set.yaml"
    }
    assert list(readers(plan(facts={"addons": {}}))) == ["label tier"]


def test_unreadable_consumers_are_named(findings, tmp_path):
    with pytest.raises(UnreadableConsumer, match=r"set\.yaml: .*line 2"):
        findings("apiVersion: argoproj.io/v1alpha1\nkind: a: b")
    with pytest.raises(UnreadableConsumer, match="nowhere: no such file"):
        readers_of(tmp_path, ["nowhere"])
