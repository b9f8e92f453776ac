"""The Pulumi resources that `components.gitops.handoff` declares for a handoff.

Every input is JSON text, which Pulumi carries unchanged. Their handlers are listed in `handlers`.
"""

import pulumi

from bridge.plugin.handler import type_token


class Release(pulumi.CustomResource):
    """Stands for one Helm release. Deleting it waits for its load balancers or nodes, then drains it."""

    def __init__(
        self,
        name: str,
        *,
        target: pulumi.Input[str],
        release: pulumi.Input[str],
        leftovers_command: pulumi.Input[str],
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        inputs = {"target": target, "release": release, "leftoversCommand": leftovers_command}
        super().__init__(type_token("Release"), name, inputs, opts)


class Publication(pulumi.CustomResource):
    """Writes one `PublishedRevision`, or fails with `refusal` if that is not empty."""

    handoff: pulumi.Output[str]
    values: pulumi.Output[str]

    def __init__(
        self,
        name: str,
        *,
        revision: pulumi.Input[str],
        secrets: pulumi.Input[str],
        handoff: pulumi.Input[str],
        values: pulumi.Input[str],
        refusal: pulumi.Input[str],
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        inputs = {"edition": revision, "handoff": handoff, "values": values, "refusal": refusal}
        super().__init__(
            type_token("Publication"), name, {**inputs, "secrets": pulumi.Output.secret(secrets)}, opts
        )


class Drain(pulumi.CustomResource):
    """Deleting it stops the root application, drains every release, and waits for what they made."""

    def __init__(
        self,
        name: str,
        *,
        target: pulumi.Input[str],
        releases: pulumi.Input[str],
        leftovers_command: pulumi.Input[str],
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        inputs = {"target": target, "releases": releases, "leftoversCommand": leftovers_command}
        super().__init__(type_token("Drain"), name, inputs, opts)
