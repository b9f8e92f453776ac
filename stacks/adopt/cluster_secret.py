"""gitops-bridge's cluster Secret, which becomes ours in place. Its ApplicationSets then see what they saw."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from components.adoption import Resource, Workload, of_type, present
from gitops.flat import snake_case
from gitops.render.argocd import SECRET_TYPE
from gitops.spec import IN_CLUSTER
from stacks.adopt.secrets import Secrets

_PLAIN_LOGIN = {"tlsClientConfig": {"insecure": False}}


@dataclass(frozen=True)
class ClusterSecret:
    resource: Resource

    @classmethod
    def all_in(cls, resources: Sequence[Resource]) -> list["ClusterSecret"]:
        found = map(cls, of_type(resources, "kubernetes_secret", "kubernetes_secret_v1"))
        return [each for each in found if each.labels.get(SECRET_TYPE) == "cluster"]

    @property
    def metadata(self) -> Mapping[str, Any]:
        return dict(self.resource["metadata"][0])

    @property
    def labels(self) -> dict[str, str]:
        return dict(self.metadata["labels"] or {})

    @property
    def is_local(self) -> bool:
        """Whether it is all that we would write for the cluster that Argo CD runs in."""
        data = dict(self.resource["data"] or {})
        try:
            login = json.loads(data.pop("config", "{}"))
        except ValueError:
            return False
        return (
            data.keys() == {"name", "server"} and data["server"] == IN_CLUSTER and login in ({}, _PLAIN_LOGIN)
        )

    def settings(self, workloads: Sequence[Workload], secrets: Secrets) -> dict[str, Any]:
        """Under `gitops`."""
        addons = {snake_case(each.addon): each for each in workloads if each.addon}
        ours = {
            f"{prefix}_{key}": value
            for prefix, each in addons.items()
            for key, value in {"namespace": each.namespace, **each.handed_over}.items()
        }
        # A flag that it lacks must not start to select the cluster.
        labels = {f"enable_{each}": "false" for each in addons} | self.labels
        return present(
            {
                "secretName": self.metadata["name"],
                "registerAs": self.resource["data"]["name"],
                "labels": {key: each for key, each in labels.items() if key != SECRET_TYPE},
                "annotations": {
                    key: each
                    for key, each in (self.metadata["annotations"] or {}).items()
                    if ours.get(key) != each and not secrets.may_be_in((key,), each)
                },
            }
        )

    def secret_annotations(self, secrets: Secrets) -> list[str]:
        return [
            key
            for key, each in (self.metadata["annotations"] or {}).items()
            if secrets.may_be_in((key,), each)
        ]
