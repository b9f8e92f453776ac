"""What the ARO service refuses: some of it at once, and the rest once it has begun to make the cluster."""

import json
import re
from collections.abc import Collection
from ipaddress import ip_network

from stacks.sandbox.azure.store import AzureError, Resource, Store, parent_of

DEFAULT_VERSION = "4.21.0"
_MINOR_VERSIONS = range(16, 22)
_FIRST_WITH_V6 = 19

_SIZES = {
    "master": (
        r"D(8|16|32)(s_v[345]|as_v[45]|ds_v5)|D(4|8|16|32|48|64|96)d?s_v6|E(8|16|32)s_v3"
        r"|E(8|16|20|32|48|64)a?s_v[45]|E(4as_v4|96as_v4|96a?s_v5)"
        r"|E(64is_v3|80id?s_v4|104id?s_v5)|F72s_v2|M128ms"
    ),
    "worker": (
        r"D(4|8|16|32)s_v3|D(4|8|16|32|64)a?s_v[45]|D96(as_v4|a?s_v5)|D(4|8|16|32|48|64|96)(ds_v5|l?d?s_v6)"
        r"|E(4|8|16|32)s_v3|E(2s_v[45]|4s_v[45]|4as_v4)|E(8|16|20|32|48|64)a?s_v[45]|E96(as_v4|(a|d)?s_v5)"
        r"|E(64is_v3|80id?s_v4|104id?s_v5)|F(4|8|16|32|72)s_v2|M128ms"
        r"|L(4|8|16|32)s|L(8|16|32|48|64)s_v[234]|L(4|80)s_v4|NC(4|8|16|64)as_T4_v3|NC(6|12|24|24r)s_v3"
    ),
}
_NEW_SIZES = r"Standard_(D\w+_v6|L\w+_v4)"

_ON_SUBNETS = {
    "aro-operator": "4436bae4-7702-4c84-919b-c4069ff25ee2",
    "cloud-controller-manager": "a1f96423-95ce-4224-ab27-4e3dc72facd4",
    "ingress": "0336e1d3-7a87-462b-b6db-342b63f7802c",
    "machine-api": "0358943c-7e01-48ba-8889-02cc51d78637",
}
_ON_VNET = {
    "cloud-network-config": "be7a6435-15ae-4171-8f30-4a343eff9e8f",
    "file-csi-driver": "0d7aedc0-15fd-4a67-a412-efad370c947e",
    "image-registry": "8b32b316-c2f5-4ddf-b05b-83dacd2d08b5",
}
_OPERATORS = {*_ON_SUBNETS, *_ON_VNET, "disk-csi-driver"}
_FEDERATION = "ef318e2a-8334-4a05-9e4a-295a196c6a6e"
_THE_SERVICES = "42f3c60f-e7b1-46d7-ba56-6de681664342"
NETWORK_CONTRIBUTOR = "4d97b98b-1d4f-4787-a291-c67834d212e7"
_OWNER_AND_CONTRIBUTOR = ("8e3af657-a8ff-443c-a75c-2fe8c4bcb635", "b24988ac-6180-42a0-ab88-20f7382dd24c")
_ATTACHMENTS = ("networkSecurityGroup", "routeTable", "natGateway")


def check_request(cluster: Resource) -> None:
    """A request that fails here leaves no cluster behind."""
    properties = cluster["properties"]
    version = properties["clusterProfile"]["version"]
    parts = re.fullmatch(r"4\.(\d+)\.\d+", version)
    if not parts or int(parts[1]) not in _MINOR_VERSIONS:
        raise AzureError(400, "InvalidParameter", f"OpenShift {version} cannot be installed.")
    workers = properties["workerProfiles"][0]
    for role, size in (("master", properties["masterProfile"]["vmSize"]), ("worker", workers["vmSize"])):
        if not re.fullmatch(f"Standard_({_SIZES[role]})", size):
            raise AzureError(400, "InvalidParameter", f"{size} is no size for a {role}.")
        if re.fullmatch(_NEW_SIZES, size) and int(parts[1]) < _FIRST_WITH_V6:
            raise AzureError(400, "InvalidParameter", f"{size} needs OpenShift 4.{_FIRST_WITH_V6}.")
    if workers["diskSizeGB"] < 128 or not 2 <= workers["count"] <= 50:
        raise AzureError(400, "InvalidParameter", "A cluster starts with 2 to 50 workers of 128 GB or more.")
    if not _is_an_object(properties["clusterProfile"].get("pullSecret") or "{}"):
        raise AzureError(400, "InvalidParameter", "The pull secret is no JSON object.")
    if "platformWorkloadIdentityProfile" in properties and _operators(cluster).keys() != _OPERATORS:
        needed = ", ".join(sorted(_OPERATORS))
        raise AzureError(400, "PlatformWorkloadIdentityMismatch", f"The identities must be {needed}.")


def check_surroundings(store: Store, cluster: Resource) -> None:
    """A creation that fails here leaves a failed cluster."""
    own, operators = list(cluster.get("identity", {}).get("userAssignedIdentities", ())), _operators(cluster)
    for needed in (*subnets_of(cluster), *own, *operators.values()):
        if needed not in store:
            raise AzureError(400, "InvalidLinkedResource", f"The sandbox has no {needed}.")
    subnets = [store.get(each) for each in subnets_of(cluster)]
    is_preconfigured = cluster["properties"].get("networkProfile", {}).get("preconfiguredNSG") == "Enabled"
    for subnet in subnets:
        if bool(subnet["properties"].get("networkSecurityGroup")) != is_preconfigured:
            said = (
                "needs a security group with" if is_preconfigured else "must have no security group without"
            )
            raise AzureError(400, "InvalidLinkedVNet", f"{subnet['id']} {said} preconfiguredNSG.")
        if any(ip_network(each).prefixlen > 27 for each in ranges_of(subnet)):
            raise AzureError(400, "InvalidLinkedVNet", f"{subnet['id']} must be a /27 or larger.")

    attached = [
        found["id"] for each in subnets for key in _ATTACHMENTS if (found := each["properties"].get(key))
    ]
    vnet = [parent_of(subnets[0]["id"]), *attached]
    # Users give the object ids of these two from their own tenant, so anyone's assignment will do.
    _require(store, "ResourceProvider", None, (_THE_SERVICES, NETWORK_CONTRIBUTOR), vnet)
    if not operators:
        _require(store, "ServicePrincipal", None, (NETWORK_CONTRIBUTOR,), vnet)
        return
    _require(store, "ClusterMSI", own[0], (_FEDERATION,), operators.values())
    for roles, scopes in ((_ON_SUBNETS, [*subnets_of(cluster), *attached]), (_ON_VNET, vnet)):
        for name, role in roles.items():
            _require(store, "WorkloadIdentity", operators[name], (role,), scopes)


def subnets_of(cluster: Resource) -> list[str]:
    properties = cluster["properties"]
    return [each["subnetId"].lower() for each in (properties["masterProfile"], *properties["workerProfiles"])]


def ranges_of(subnet: Resource) -> list[str]:
    properties = subnet["properties"]
    return sorted(properties.get("addressPrefixes") or filter(None, [properties.get("addressPrefix")]))


def _require(
    store: Store, who: str, identity_id: str | None, roles: Collection[str], scopes: Collection[str]
) -> None:
    principal = identity_id and store.get(identity_id)["properties"]["principalId"]
    assignments = (each["properties"] for each in store.under("", "microsoft.authorization/roleassignments"))
    held = tuple(
        f"{each['scope'].lower()}/"
        for each in assignments
        if principal in (None, each["principalId"])
        and each["roleDefinitionId"][-36:].lower() in (*roles, *_OWNER_AND_CONTRIBUTOR)
    )
    for scope in scopes:
        if not f"{scope.lower()}/".startswith(held):
            message = f"{identity_id or f'The {who}'} lacks the role {' or '.join(roles)} on {scope}."
            raise AzureError(400, f"Invalid{who}Permissions", message)


def _operators(cluster: Resource) -> dict[str, str]:
    profile = cluster["properties"].get("platformWorkloadIdentityProfile", {})
    return {name: each["resourceId"] for name, each in profile.get("platformWorkloadIdentities", {}).items()}


def _is_an_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except ValueError:
        return False
