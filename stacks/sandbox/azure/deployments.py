"""Template deployments, for templates whose only expressions are `[parameters('name')]`."""

import re
from typing import Any

from stacks.sandbox.azure.resources import Resources
from stacks.sandbox.azure.store import AzureError, Resource, parent_of

MADE_UP_SECRET = '{"auths": {}}'


def deploy(resources: Resources, deployment_id: str, body: Resource, tenant: str) -> Resource:
    """One whose resource is refused is stored too, as failed and without `outputResources`."""
    asked = body["properties"]
    declared = asked["template"].get("parameters", {})
    given = asked.get("parameters") or {}
    values = {name: _value(resources, each) for name, each in given.items()}
    deployment = resources.store.draft(deployment_id, body)
    wanted = _evaluated(asked["template"]["resources"], values)
    ids = [f"{parent_of(deployment_id)}/providers/{each['type']}/{each['name']}" for each in wanted]
    properties = deployment["properties"]
    properties["parameters"] = {
        name: {"type": declared[name]["type"], **each} for name, each in given.items()
    }
    properties["providers"] = [
        {"namespace": namespace, "resourceTypes": [{"resourceType": kind}]}
        for namespace, _, kind in (each["type"].partition("/") for each in wanted)
    ]
    try:
        for its_id, each in zip(ids, wanted, strict=True):
            resources.put(its_id, {key: value for key, value in each.items() if key != "apiVersion"}, tenant)
        properties["outputResources"] = [{"id": each} for each in ids]
    except AzureError as error:
        cause = {"code": error.code, "message": str(error)}
        failure = {"code": "DeploymentFailed", "message": "A resource failed.", "details": [cause]}
        properties |= {"provisioningState": "Failed", "error": failure}
    resources.store.put(deployment)
    return deployment


def progress(resources: Resources, deployment_id: str) -> Resource:
    """As the operation that a deployment's sender polls."""
    if any(resources.aro.is_creating(each["id"]) for each in resources.store.under(parent_of(deployment_id))):
        return {"status": "Running"}
    properties = resources.store.get(deployment_id)["properties"]
    return {"status": properties["provisioningState"], "error": properties.get("error")}


def _value(resources: Resources, parameter: Resource) -> Any:
    """A vault in a group that the sandbox lacks is taken to be a real one, and its secrets are made up."""
    if "reference" not in parameter:
        return parameter["value"]
    vault_id, name = parameter["reference"]["keyVault"]["id"], parameter["reference"]["secretName"]
    if parent_of(vault_id) not in resources.store:
        return MADE_UP_SECRET
    if vault_id not in resources.store:
        raise AzureError(400, "KeyVaultParameterReferenceNotFound", f"The sandbox has no {vault_id}.")
    vault = resources.store.get(vault_id)
    if not vault["properties"].get("enabledForTemplateDeployment"):
        raise AzureError(
            400, "KeyVaultParameterReferenceSecretRetrieveFailed", f"{vault_id} denies templates."
        )
    if (value := resources.secret(vault["name"], name)) is None:
        raise AzureError(400, "KeyVaultParameterReferenceSecretRetrieveFailed", f"{vault_id} has no {name}.")
    return value


def _evaluated(template: Any, values: dict[str, Any]) -> Any:
    if isinstance(template, dict):
        return {key: _evaluated(each, values) for key, each in template.items()}
    if isinstance(template, list):
        return [_evaluated(each, values) for each in template]
    if not (isinstance(template, str) and template.startswith("[") and template.endswith("]")):
        return template
    named = re.fullmatch(r"\[parameters\('(\w+)'\)\]", template)
    if not named or named[1] not in values:
        raise AzureError(400, "InvalidTemplate", f"The sandbox cannot evaluate {template}.")
    return values[named[1]]
