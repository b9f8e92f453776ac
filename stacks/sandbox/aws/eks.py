"""EKS's API, in place of ministack's, which needs Docker and lacks updates, Fargate and launch templates.

A cluster that is named like one of the sandbox's Kubernetes clusters has that API server's endpoint.
"""

import asyncio
import json
import time
import uuid
from collections import defaultdict
from dataclasses import dataclass, replace
from urllib.parse import parse_qs, unquote

from stacks.sandbox import kubernetes, services
from stacks.sandbox.aws import eks_records as records
from stacks.sandbox.aws import eks_rules as rules
from stacks.sandbox.aws.backend import Caller
from stacks.sandbox.aws.eks_records import EksError, Record
from stacks.sandbox.home import Home
from stacks.sandbox.lifecycle import Sandbox
from stacks.sandbox.web import Request, Response

Path = tuple[str, ...]
"""A record's place in the API, such as `("clusters", "dev", "addons", "coredns")`."""
Store = dict[Path, Record]


@dataclass(frozen=True)
class Kind:
    """What one collection's records are called."""

    one: str
    many: str
    name_key: str
    arn_key: str
    arn_type: str


KINDS = {
    "clusters": Kind("cluster", "clusters", "name", "arn", "cluster"),
    "node-groups": Kind("nodegroup", "nodegroups", "nodegroupName", "nodegroupArn", "nodegroup"),
    "fargate-profiles": Kind(
        "fargateProfile", "fargateProfileNames", "fargateProfileName", "fargateProfileArn", "fargateprofile"
    ),
    "addons": Kind("addon", "addons", "addonName", "addonArn", "addon"),
    "access-entries": Kind("accessEntry", "accessEntries", "principalArn", "accessEntryArn", "access-entry"),
    "pod-identity-associations": Kind(
        "association", "associations", "associationId", "associationArn", "podidentityassociation"
    ),
}


class Eks:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._stores: defaultdict[tuple[str, str], Store] = defaultdict(dict)

    async def handle(self, caller: Caller, request: Request) -> Response:
        path = tuple(unquote(part) for part in request.path.strip("/").split("/"))
        asked = json.loads(request.body or "{}")
        asked.pop("clientRequestToken", None)
        call = _Call(
            self._home, self._stores[caller.account, caller.region], caller, asked, parse_qs(request.query)
        )
        try:
            return Response.json(await call.answer(request.method, path))
        except EksError as error:
            return Response.json({"__type": error.code, "message": error.message}, error.status)


@dataclass(frozen=True)
class _Call:
    home: Home
    store: Store
    caller: Caller
    asked: Record
    query: dict[str, list[str]]

    async def answer(self, method: str, path: Path) -> Record:
        match method, path:
            case _, ("tags", *arn):
                return self.tags(method, "/".join(arn))
            case "GET", ("addons", "supported-versions"):
                return records.addon_versions(
                    self.option("addonName") or "vpc-cni", self.option("kubernetesVersion")
                )
            case "GET", ("cluster-versions",):
                return {"clusterVersions": [{"clusterVersion": each} for each in reversed(records.VERSIONS)]}
            case "GET", ("clusters", _, "updates", update):
                return {"update": {"id": update, "status": "Successful"}}
            case _, ("clusters", _, "access-entries", _, "access-policies", *_):
                return self.access_policies(method, path)
            case "GET", ("clusters", _, "identity-provider-configs"):
                return {"identityProviderConfigs": []}
            case "POST", (*_, kind) if kind in KINDS and len(path) % 2:
                return await self.create(path)
            case "GET", (*_, kind) if kind in KINDS and len(path) % 2:
                return self.listing(path)
            case "GET", (*_, kind, _) if kind in KINDS:
                return self.describe(path)
            case "DELETE", (*_, kind, _) if kind in KINDS:
                return await self.delete(path)
            case "POST", ("clusters", _, "access-entries" | "pod-identity-associations", _):
                self.find(path).update(self.asked)
                return self.describe(path)
            case "POST", ("clusters", _, *_):
                await self.update(path)
                return {"update": {"id": str(uuid.uuid4()), "status": "InProgress"}}
        raise _unsupported(path)

    async def create(self, collection: Path) -> Record:
        kind = KINDS[collection[-1]]
        parent = self.find(collection[:-1]) if collection[:-1] else {}
        name = self.asked.get(kind.name_key) or f"a-{uuid.uuid4().hex[:17]}"
        path = (*collection, name)
        if path in self.store or any(map(self.has_same_service_account, self.members(collection))):
            raise EksError(409, "ResourceInUseException", f"The {kind.one} {name} already exists.")
        await rules.check_creation(self.caller, kind.one, parent, self.asked)
        self.store[path] = {
            "tags": {},
            **await self.defaults(kind, parent),
            **({"clusterName": parent["name"]} if parent else {}),
            kind.name_key: name,
            kind.arn_key: self.caller.arn_of("/".join([kind.arn_type, *path[1::2]])),
            "status": "ACTIVE",
            "health": {"issues": []},
            "createdAt": time.time(),
            "modifiedAt": time.time(),
        }
        if kind.one in rules.FAILED and self.home.take_failure(f"eks:Create{kind.one.title()}"):
            self.store[path] |= rules.FAILED[kind.one]
        elif kind.one == "cluster":
            await self.admit_creator(path)
        return self.describe(path)

    async def admit_creator(self, cluster: Path) -> None:
        access = self.asked.get("accessConfig", {})
        takes_entries = access.get("authenticationMode", "CONFIG_MAP") != "CONFIG_MAP"
        if takes_entries and access.get("bootstrapClusterCreatorAdminPermissions", True):
            entry = {"principalArn": rules.principal(self.caller)}
            await replace(self, asked=entry).create((*cluster, "access-entries"))

    async def defaults(self, kind: Kind, parent: Record) -> Record:
        match kind.one:
            case "cluster":
                await self.renew_kubernetes(self.asked["name"])
                return await records.cluster(self.caller, self.asked)
            case "nodegroup":
                return await records.node_group(self.caller, parent, self.asked)
            case "addon":
                version = records.addon_version(parent["version"])
                return {"addonVersion": version, **self.asked, **await self.addon_identities(parent, [])}
            case "accessEntry":
                return records.access_entry(self.asked)
            case "association":
                return {"disableSessionTags": False, **self.asked}
        return self.asked

    async def renew_kubernetes(self, name: str) -> None:
        await asyncio.to_thread(services.empty_if_deleted, self.home, name)
        if name not in self.home.clusters and self.home.open_to_any_cluster.exists():
            await asyncio.to_thread(Sandbox(self.home.root.parents[1]).up, kubernetes=[name])

    async def addon_identities(self, cluster: Record, before: list[str]) -> Record:
        """An addon's pod identities are associations of their own, which it lists by ARN."""
        if "podIdentityAssociations" not in self.asked:
            return {}
        self.forget_associations(before)
        arns = []
        for asked in self.asked["podIdentityAssociations"]:
            call = _Call(self.home, self.store, self.caller, {"namespace": "kube-system", **asked}, {})
            made = await call.create(("clusters", cluster["name"], "pod-identity-associations"))
            arns.append(made["association"]["associationArn"])
        return {"podIdentityAssociations": arns}

    def forget_associations(self, arns: list[str]) -> None:
        for path in [path for path, record in self.store.items() if record.get("associationArn") in arns]:
            del self.store[path]

    def has_same_service_account(self, other: Record) -> bool:
        keys = ("namespace", "serviceAccount")
        return all(key in other and other[key] == self.asked.get(key) for key in keys)

    def describe(self, path: Path) -> Record:
        record = self.find(path)
        if len(path) == 2:
            live = {"endpoint": self.home.api_server(path[1])} if path[1] in self.home.clusters else {}
            record = record | live | {"certificateAuthority": {"data": kubernetes.ca_data(self.home)}}
        return {KINDS[path[-2]].one: record}

    def members(self, collection: Path) -> list[Record]:
        return [record for path, record in self.store.items() if path[:-1] == collection]

    async def update(self, path: Path) -> None:
        cluster = self.find(path[:2])
        match path[2:]:
            case ("updates",):
                records.upgrade_cluster(cluster, self.asked["version"])
            case ("update-config",):
                await rules.check_configuration(self.caller, cluster, self.asked)
                records.configure_cluster(cluster, self.asked)
            case ("encryption-config", "associate"):
                rules.check_encryption(cluster)
                cluster.update(self.asked)
            case ("node-groups", _, "update-config"):
                records.configure_node_group(self.find(path[:4]), self.asked)
            case ("node-groups", _, "update-version"):
                rules.check_release(cluster, self.asked)
                self.find(path[:4]).update(await records.node_versions(self.caller, cluster, self.asked))
            case ("addons", _, "update"):
                addon = self.find(path[:4])
                identities = await self.addon_identities(cluster, addon.get("podIdentityAssociations", []))
                addon.update(self.asked | identities)
            case _:
                raise _unsupported(path)

    async def delete(self, path: Path) -> Record:
        reply, record = self.describe(path), self.find(path)
        if record.get("deletionProtection"):
            raise EksError(400, "InvalidRequestException", "The cluster has deletion protection.")
        if self.members((*path, "node-groups")) or self.members((*path, "fargate-profiles")):
            raise EksError(409, "ResourceInUseException", "The cluster has node groups or Fargate profiles.")
        for inside in [each for each in self.store if each[: len(path)] == path]:
            del self.store[inside]
        self.forget_associations(record.get("podIdentityAssociations", []))
        await records.release(self.caller, record)
        if len(path) == 2 and path[1] in self.home.clusters:
            (self.home.cluster(path[1]) / "deleted").touch()
        return reply

    def access_policies(self, method: str, path: Path) -> Record:
        self.find(path[:4])
        owner = {"clusterName": path[1], "principalArn": path[3]}
        if method == "POST":
            policy = self.asked | {"associatedAt": time.time(), "modifiedAt": time.time()}
            self.store[*path, self.asked["policyArn"]] = policy
            return owner | {"associatedAccessPolicy": policy}
        if method == "DELETE":
            self.store.pop(path, None)
        return owner | {"associatedAccessPolicies": self.members(path)}

    def tags(self, method: str, arn: str) -> Record:
        for path, record in self.store.items():
            if path[-2] in KINDS and record[KINDS[path[-2]].arn_key] == arn:
                removed = self.query.get("tagKeys", []) if method == "DELETE" else []
                tags = record["tags"] | self.asked.get("tags", {})
                record["tags"] = {key: value for key, value in tags.items() if key not in removed}
                return {"tags": record["tags"]}
        raise EksError(404, "NotFoundException", f"No resource found for {arn}.")

    def find(self, path: Path) -> Record:
        if path not in self.store:
            raise EksError(
                404, "ResourceNotFoundException", f"No {KINDS[path[-2]].one} found for name: {path[-1]}."
            )
        return self.store[path]

    def option(self, name: str) -> str | None:
        return next(iter(self.query.get(name, [])), None)

    def listing(self, collection: Path) -> Record:
        kind = KINDS[collection[-1]]
        if collection[:-1]:
            self.find(collection[:-1])
        found = self.members(collection)
        if kind.one != "association":
            return {kind.many: [record[kind.name_key] for record in found]}
        wanted = {key: self.option(key) for key in ("namespace", "serviceAccount") if key in self.query}
        return {kind.many: [record for record in found if wanted.items() <= record.items()]}


def _unsupported(path: Path) -> EksError:
    return EksError(400, "InvalidRequestException", f"The sandbox's EKS does not have /{'/'.join(path)}.")
