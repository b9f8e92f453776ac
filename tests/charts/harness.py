"""The public charts that addons install on each kind of cluster, with the values that they get there."""

from functools import cache

from components.aws.settings import AwsSettings
from components.catalog import builtin
from components.catalog.charts import ChartSources, assemble, parse
from components.catalog.selection import CloudPart, enabled_addons
from components.parts import Chart
from tests.components.aws.harness import assembled, every_addon, planned
from tests.components.azure.test_aks import ADDONS, declared

EKS = {
    "eks": {"eks": {"version": "1.34"}},
    "fargate": {"eks": {"version": "1.34", "fargateProfiles": {"all": {"selectors": [{"namespace": "*"}]}}}},
    "no NAT": {"eks": {"version": "1.34"}, "network": {"natGateways": "none"}},
}
KINDS = [*EKS, "aro", "aks"]
FOR_OPENSHIFT = ["externalDns", *(name for name, it in builtin().items() if not (it.clouds or it.unfit_for))]
"""external-dns runs there once the user gives it a provider."""


@cache
def charts_on(kind: str) -> dict[str, list[Chart]]:
    """By addon."""
    if kind in EKS:
        aws = AwsSettings.model_validate({"region": "us-west-2", **EKS[kind]})
        addons = every_addon() | {"ingressNginx": {"scheme": "internal"}}
        found = {name: assembled(each).charts for name, each in planned(addons, aws).items()}
    elif kind == "aks":
        found = {name: [Chart(**each["chart"])] for name, each in declared(ADDONS)[1].items()}
    else:
        found = {
            each.name: assemble(each, each.scope({"cluster": {}}), CloudPart(), ChartSources()).charts
            for each in enabled_addons(parse(dict.fromkeys(FOR_OPENSHIFT, True), None)[0], {}, "aro")
        }
    public = {name: [each for each in charts if not each.packaged] for name, charts in found.items()}
    return {name: charts for name, charts in public.items() if charts}


def pod_templates(objects):
    """Of what keeps running."""
    return [each["spec"]["template"] for each in objects if each["kind"] in ("Deployment", "DaemonSet")]
