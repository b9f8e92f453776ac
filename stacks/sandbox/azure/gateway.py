"""One TLS address for all of Azure: which request goes where."""

import asyncio
import json
import re
import threading
from dataclasses import replace
from urllib.parse import parse_qsl, unquote

from stacks.sandbox.azure import deployments, directory
from stacks.sandbox.azure.aks import AKS_CLUSTER
from stacks.sandbox.azure.aro import CLUSTER, Fault
from stacks.sandbox.azure.resources import DEPLOYMENT, Resources
from stacks.sandbox.azure.store import GROUP, AzureError, type_of
from stacks.sandbox.home import Home
from stacks.sandbox.web import Request, Response

_DELETED_LATER = (GROUP, CLUSTER, AKS_CLUSTER, "microsoft.network/privatednszones")


class Gateway:
    def __init__(self, home: Home) -> None:
        self._url = f"https://{home.address('azure')}"
        self._resources = Resources(home)
        self._one_at_a_time = threading.Lock()

    async def handle(self, request: Request) -> Response:
        return await asyncio.to_thread(self._answer, request)

    def _answer(self, request: Request) -> Response:
        try:
            with self._one_at_a_time:
                return self._route(request)
        except AzureError as error:
            return Response.json({"error": {"code": error.code, "message": str(error)}}, error.status)

    def _route(self, request: Request) -> Response:
        path = re.sub("/+", "/", unquote(request.path)).rstrip("/")
        odata_filter = dict(parse_qsl(request.query)).get("$filter", "")
        match path.lower().split("/")[1:]:
            case ["metadata", "endpoints"]:
                return Response.json(directory.metadata(self._url))
            case [tenant, "v2.0", ".well-known", "openid-configuration"]:
                return Response.json(directory.openid_configuration(self._url, tenant))
            case [tenant, "oauth2", *_, "token"]:
                form = dict(parse_qsl(request.body.decode()))
                return Response.json(directory.token(tenant, form["client_id"], form.get("scope", "")))
        tenant = directory.tenant_of(request.headers.get("authorization", ""))
        match path.lower().split("/")[1:]:
            case ["v1.0" | "beta", "serviceprincipals"]:
                return Response.json({"value": directory.service_principals(odata_filter)})
            case ["v1.0" | "beta", "serviceprincipals", object_id]:
                return Response.json({"id": object_id})
            case ["operations", "done"]:
                return Response.json({"status": "Succeeded"})
            case ["operations", "subscriptions", *_]:
                progress = deployments.progress(self._resources, path.removeprefix("/operations"))
                wait = "1" if progress["status"] == "Running" else "0"
                return _with(Response.json(progress), {"retry-after": wait})
            case ["sandbox", "faults", _] if request.method == "PUT":
                self._resources.aro.faults[path.rpartition("/")[2]] = Fault(**json.loads(request.body))
                return Response(200)
            case ["vaults", vault, "secrets", name] if (
                value := self._resources.secret(vault, name)
            ) is not None:
                return Response.json({"value": value})
            case ["subscriptions", subscription]:
                return Response.json({"id": path, "subscriptionId": subscription, "tenantId": tenant})
            case ["subscriptions", _, "providers", "microsoft.redhatopenshift"]:
                kinds = [{"resourceType": "openShiftClusters", "apiVersions": ["2025-07-25"]}]
                return Response.json({"namespace": "Microsoft.RedHatOpenShift", "resourceTypes": kinds})
            case [*_, "microsoft.authorization", "roledefinitions", role]:
                return Response.json({"id": path, "name": role, "properties": {"roleName": role}})
            case ["subscriptions", *_, "resources"] if request.method == "GET":
                return Response.json({"value": self._resources.search(path.rpartition("/")[0], odata_filter)})
            case ["subscriptions", _, _, *_]:
                return self._manage(request, path, tenant)
        raise AzureError(404, "NotFound", f"The sandbox does not serve {path}.")

    def _manage(self, request: Request, path: str, tenant: str) -> Response:
        resources, body = self._resources, json.loads(request.body or "{}")
        match request.method:
            case "GET" if path.count("/") % 2:
                return Response.json({"value": resources.children(path)})
            case "GET":
                return Response.json(resources.get(path))
            case "HEAD":
                return Response(204 if path in resources.store else 404)
            case "PUT" if type_of(path) == DEPLOYMENT:
                deployment = deployments.deploy(resources, path, body, tenant)
                accepted = {**deployment, "properties": {"provisioningState": "Accepted"}}
                return self._done(Response.json(accepted, 201), path)
            case "PUT":
                status = 201 if type_of(path) == "microsoft.authorization/roleassignments" else 200
                return self._done(Response.json(resources.put(path, body, tenant), status))
            case "PATCH":
                old = resources.store.get(path)
                merged = {**old, **body, "properties": old["properties"] | (body.get("properties") or {})}
                resources.store.put(merged)
                return self._done(Response.json(resources.get(path)))
            case "DELETE" if path in resources.store:
                resources.delete(path)
                return self._done(Response(202 if type_of(path) in _DELETED_LATER else 200))
            case "DELETE":
                return Response(204)
        return self._act(*path.rsplit("/", 1))

    def _act(self, resource_id: str, action: str) -> Response:
        match action.lower():
            case "listcredentials":
                return Response.json(self._resources.aro.credentials(resource_id))
            case "listadmincredentials":
                return Response.json(self._resources.aro.admin_credentials(resource_id))
            case "listclusterusercredential" | "listclusteradmincredential" as kind:
                return Response.json(self._resources.aks.credentials(resource_id, admin="admin" in kind))
            case "purge":
                self._resources.vaults.purge(resource_id)
                return self._done(Response(200))
            case "validate":
                return Response.json({"properties": {"provisioningState": "Succeeded"}})
            case "exporttemplate":
                return Response.json({"template": self._resources.get(resource_id)["properties"]["template"]})
        raise AzureError(400, "NotImplemented", f"The sandbox has no action {action}.")

    def _done(self, response: Response, operation: str = "/done") -> Response:
        """Without an operation to poll at once, the provider sleeps 10 s after each write."""
        polling = {"azure-asyncoperation": f"{self._url}/operations{operation}", "retry-after": "0"}
        return _with(response, polling)


def _with(response: Response, headers: dict[str, str]) -> Response:
    return replace(response, headers=response.headers | headers)
