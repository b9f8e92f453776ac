"""What Pulumi has recorded of a stack, and how to mend that record after a run was cut short."""

import json
from collections.abc import Collection, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import yaml

from bridge.gate.sealing import KEY_SETTING
from bridge.plugin.call import name_in
from bridge.plugin.handler import PACKAGE, Stored, type_token
from bridge.plugin.wire import SECRET_SIGNATURE, UNKNOWN_SENTINEL, from_plain
from bridge.values import decode, reveal

MODULE = type_token("TerraformModule")
PUBLICATION = type_token("Publication")


@dataclass(frozen=True)
class Resource:
    record: dict[str, Any]

    @property
    def urn(self) -> str:
        return str(self.record["urn"])

    @property
    def label(self) -> str:
        return name_in(self.urn).rpartition(".")[2]

    @property
    def is_built_in(self) -> bool:
        """Whether one of our components made it, and not an entry under `modules`."""
        return "$" in self.urn.split("::")[2]

    @property
    def is_module(self) -> bool:
        return bool(self.record["type"] == MODULE)

    @property
    def is_in_store(self) -> bool:
        """As `Spec.in_store`, without the secrets that a whole `Spec` needs."""
        return {"root", "backend", "backendConfig", "workspace"}.isdisjoint(self.record.get("inputs", {}))

    def input(self, name: str) -> Any:
        """One that is no secret, and so is readable in any checkpoint."""
        return decode(self.record.get("inputs", {}).get(name, "null"))

    def variables(self, *names: str) -> dict[str, Any]:
        """Of a module, and likewise no secrets."""
        given = self.record.get("inputs", {}).get("vars", {})
        return {name: decode(given.get(name, "null")) for name in names}

    def output(self, name: str) -> Any:
        return decode(self.record.get("outputs", {}).get(name, "null"))

    def stored(self) -> Stored:
        """Needs a checkpoint that was read with its secrets, if it has any."""
        return Stored(from_plain(self.record.get("inputs", {})), from_plain(self.record.get("outputs", {})))

    @property
    def plain_outputs(self) -> dict[str, str]:
        return {name: each for name, each in self.record.get("outputs", {}).items() if isinstance(each, str)}


@dataclass(frozen=True)
class Checkpoint:
    deployment: dict[str, Any] = field(default_factory=dict)
    exists: bool = True
    format: dict[str, Any] = field(default_factory=dict)
    """The `version` and `features` with which the deployment must be imported."""

    @classmethod
    def of(cls, document: dict[str, Any]) -> Self:
        """From a checkpoint's file, or from what `pulumi stack export` prints."""
        stored = document.get("checkpoint", {})
        # `pulumi stack import` writes the key with a capital.
        deployment = document.get("deployment") or stored.get("latest") or stored.get("Latest") or {}
        return cls(
            deployment, format={key: document[key] for key in document.keys() & {"version", "features"}}
        )

    @property
    def resources(self) -> list[Resource]:
        """Ours, in the order of their dependencies, with those that a killed run was creating."""
        return [Resource(each) for each in (*self._recorded, *self._creating) if _is_served_by_us(each)]

    @property
    def made(self) -> list[Resource]:
        """Without those that a killed run was creating."""
        return [Resource(each) for each in self._recorded if _is_served_by_us(each)]

    @property
    def has_secrets(self) -> bool:
        """Whether any of our resources can be read only once Pulumi has decrypted it."""
        return any(SECRET_SIGNATURE in json.dumps(each.record) for each in self.resources)

    @property
    def has_credential_outputs(self) -> bool:
        """Whether the cluster is signed in to with a module's outputs."""
        return any(each.input("credentialOutputs") for each in self.modules.values())

    @property
    def half_made_modules(self) -> set[str]:
        """Their URNs. Pulumi's preview does not know them, but the next update will."""
        return {each["urn"] for each in self._creating if each["type"] == MODULE}

    @property
    def modules(self) -> dict[str, Resource]:
        return {each.label: each for each in self.resources if each.is_module}

    @property
    def publication(self) -> Resource | None:
        return next((each for each in self.resources if each.record["type"] == PUBLICATION), None)

    @property
    def published_keys(self) -> list[str]:
        """What consumers can read of the last handoff that was published whole."""
        revisions = (
            json.loads(self.publication.plain_outputs.get("editions", "[]")) if self.publication else []
        )
        return list(revisions[0]["keys"]) if revisions else []

    @property
    def state_keys(self) -> set[str]:
        return {each.input("stateKey") for each in self.resources if each.is_module}

    @property
    def sealing_key(self) -> str:
        """Needs a checkpoint that was read with its secrets."""
        return str(reveal(from_plain(self._plugin.get("inputs", {}).get(KEY_SETTING, ""))))

    def with_modules(self, inputs: Mapping[str, dict[str, Any]]) -> Self:
        """With more modules, by URN. What they depend on is not known, so they go before all others."""
        resources = list(self._recorded)
        for urn, each in inputs.items():
            record = {
                "urn": urn,
                "id": name_in(urn),
                "type": MODULE,
                "custom": True,
                "provider": f"{self._plugin['urn']}::{self._plugin['id']}",
                "inputs": each,
                "dependencies": [other["urn"] for other in resources if other["type"] == MODULE],
            }
            _mark_unfinished(record)
            resources.append(record)
        return replace(self, deployment={**self.deployment, "resources": resources})

    @property
    def outputs(self) -> dict[str, Any]:
        stack = next((each for each in self._recorded if each["type"] == "pulumi:pulumi:Stack"), {})
        # An `up` that went on after an error records those that it could not compute.
        return {name: each for name, each in (stack.get("outputs") or {}).items() if each != UNKNOWN_SENTINEL}

    @cached_property
    def values(self) -> dict[str, Any]:
        """The values file that was last published. Empty if there is none."""
        return dict(yaml.load(self.outputs.get("values") or "{}", yaml.CSafeLoader))

    @property
    def interrupted(self) -> bool:
        """Whether operations are in flight, or were when their run died."""
        return bool(self._pending)

    @property
    def secrets_provider(self) -> str | None:
        """A URL, `passphrase`, or `service` for Pulumi Cloud's own. None until the first update."""
        provider = self.deployment.get("secrets_providers") or {}
        return provider["state"]["url"] if provider.get("type") == "cloud" else provider.get("type")

    @property
    def stack_settings(self) -> dict[str, str]:
        """What Pulumi.<stack>.yaml must say for Pulumi to keep the stack's secrets as they are."""
        provider = self.deployment.get("secrets_providers") or {}
        state = provider.get("state", {})
        if provider.get("type") == "cloud":
            return {"secretsprovider": state["url"], "encryptedkey": state["encryptedkey"]}
        return {"encryptionsalt": state["salt"]} if "salt" in state else {}

    def mended(self, half_deleted: Collection[str] = ()) -> dict[str, Any]:
        """The deployment, with everything that was in flight recorded as existing and unfinished.

        Left as it is, Pulumi would forget a pending create, and `destroy` would leave all that it made.
        """
        deployment = deepcopy(self.deployment)
        resources = {each["urn"]: each for each in deployment.setdefault("resources", [])}
        for operation in deployment.pop("pending_operations", None) or []:
            touched = operation["resource"]
            if operation["type"] == "updating" and touched["urn"] not in resources:
                # It was being renamed. Under both names, Pulumi would take it for a duplicate.
                touched = {**touched, "urn": _former_urn(touched, resources)}
            if touched["urn"] not in resources and _is_served_by_us(touched):
                resources[touched["urn"]] = {**touched, "id": name_in(touched["urn"])}
            if touched["urn"] in resources:
                _mark_unfinished(resources[touched["urn"]])
                resources[touched["urn"]]["inputs"] = touched.get("inputs", {})
        for each in self.resources:
            if each.label in half_deleted:
                _mark_unfinished(resources[each.urn])
        return {**deployment, "resources": list(resources.values())}

    @property
    def _plugin(self) -> dict[str, Any]:
        return next((each for each in self._recorded if each["type"] == f"pulumi:providers:{PACKAGE}"), {})

    @property
    def _recorded(self) -> list[dict[str, Any]]:
        return self.deployment.get("resources") or []

    @property
    def _creating(self) -> list[dict[str, Any]]:
        return [each["resource"] for each in self._pending if each["type"] == "creating"]

    @property
    def _pending(self) -> list[dict[str, Any]]:
        return self.deployment.get("pending_operations") or []


def _former_urn(record: dict[str, Any], recorded: Mapping[str, dict[str, Any]]) -> str:
    key = Resource(record).input("stateKey")
    same = (
        urn
        for urn, each in recorded.items()
        if key and Resource(each).is_module and Resource(each).input("stateKey") == key
    )
    return str(next(same, record["urn"]))


def _is_served_by_us(record: dict[str, Any]) -> bool:
    return bool(record.get("custom") and record["type"].startswith(f"{PACKAGE}:"))


def _mark_unfinished(record: dict[str, Any]) -> None:
    """So that the next `up` applies it, and runs its hooks, whatever its inputs."""
    record["initErrors"] = ["a run was cut short"]
    if record["type"] == MODULE:
        record["outputs"] = {**(record.get("outputs") or {}), "drifted": True, "unfinished": True}
