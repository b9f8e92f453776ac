"""Publish through a `pulumi_kubernetes` provider, in place of our own plugin."""

from collections.abc import Sequence
from typing import Any

import pulumi
from pulumi import UNKNOWN

from bridge.errors import Refused
from bridge.kube.gate import stamped
from bridge.kube.revision import Entry
from bridge.values import transform
from gitops.spec import HandoffSpec
from gitops.unknown import is_unknown


def publish(
    handoff: HandoffSpec,
    outline: Sequence[Entry],
    entries: pulumi.Output[list[Entry]],
    opts: pulumi.ResourceOptions,
) -> list[pulumi.Resource]:
    """One resource for each entry, each after the one before. `outline` has their names."""
    if any(each.fill for each in outline):
        raise Refused("the configMap route needs a generated token, which a Kubernetes provider cannot make.")
    if shared := next((each.ref for each in outline if each.shared), None):
        raise Refused(
            f"{shared} is shared with an app's own manifests, and a Kubernetes provider would own it."
        )
    resources: list[pulumi.Resource] = []
    for index, entry in enumerate(outline):
        api_version, kind = entry.ref.api_version, entry.ref.kind
        parts = {key: _part(entries, index, key, entry.sensitive) for key in entry.manifest}
        keeps_name = (kind, entry.ref.name) == (
            "Secret",
            handoff.secret_name,
        ) and not handoff.register_as
        own = pulumi.ResourceOptions(
            depends_on=resources[-1:],
            additional_secret_outputs=["data", "stringData"] if kind == "Secret" else None,
            ignore_changes=["stringData.name"] if keeps_name else None,
        )
        resources.append(
            pulumi.CustomResource(
                f"kubernetes:{api_version if '/' in api_version else f'core/{api_version}'}:{kind}",
                f"{handoff.id}.{entry.ref}",
                {**parts, "apiVersion": api_version, "kind": kind},
                pulumi.ResourceOptions.merge(opts, own),
            )
        )
    return resources


def _part(entries: pulumi.Output[list[Entry]], index: int, key: str, sensitive: bool) -> pulumi.Output[Any]:
    project = pulumi.get_project()
    manifest = entries.apply(lambda each: stamped(each[index].manifest, project))
    part = manifest.apply(
        lambda each: transform(each[key], lambda leaf: UNKNOWN if is_unknown(leaf) else leaf)
    )
    return pulumi.Output.secret(part) if sensitive and key == "stringData" else part
