"""`Handoff` with a pulumi_kubernetes provider, under Pulumi's mocks: its plugin cannot be had here."""

import json

import pulumi
import pytest

from bridge import Connection
from bridge.kube.gate import stamped
from components.gitops import GitOpsSettings, Handoff, PlainCluster, SecretSettings
from stacks.forecast.dry_run import NothingExists, dry_run

k8s = pytest.importorskip("pulumi_kubernetes")


class Recorder(NothingExists):
    def __init__(self):
        self.resources = []

    def new_resource(self, args):
        self.resources.append(args)
        return args.name, {}


def declared(native, custom):
    def program():
        return Handoff(
            "dev",
            cluster=PlainCluster("dev", Connection(kubeconfig="config", context="dev")),
            custom=custom(),
            gitops=GitOpsSettings(repo="https://git.example.com/a.git"),
            secrets={
                "db": SecretSettings(namespace="shop", data={"password": pulumi.Output.secret("hunter2")})
            },
            opts=pulumi.ResourceOptions(provider=k8s.Provider("k8s") if native else None),
        ).location

    recorder = Recorder()
    dry_run(program, "test", "dev", recorder, preview=False)
    return recorder.resources


def entries(resources):
    return json.loads(next(each for each in resources if each.name == "dev.handoff").inputs["edition"])[
        "entries"
    ]


def test_the_provider_gets_the_same_manifests_and_our_plugin_none():
    def custom():
        return {"zoneId": pulumi.Output.from_input("Z1"), "port": pulumi.Output.from_input(443.0)}

    native = declared(True, custom)

    secret, *published = (each for each in native if each.typ.startswith("kubernetes:"))
    assert [each.inputs for each in published] == [
        stamped(each["manifest"], "test") for each in entries(declared(False, custom))
    ]
    assert published[0].typ == "kubernetes:core/v1:ConfigMap"
    assert published[0].inputs["data"]["custom_port"] == "443"
    assert all("::k8s::" in each.provider for each in published)
    assert secret.inputs["stringData"]["value"] == {"password": "hunter2"}, "it is wrapped as a secret"
    assert entries(native) == []


def test_a_secret_in_the_handoff_is_refused_here_too():
    with pytest.raises(pulumi.RunError, match=r"handoff\.key is sensitive"):
        declared(True, lambda: {"key": pulumi.Output.secret("hunter2")})


def test_the_handoff_depends_on_the_native_resources_whose_outputs_it_holds():
    def program():
        source = k8s.core.v1.ConfigMap("source")
        handoff = Handoff("dev", cluster=PlainCluster("dev"), custom={"from": source.id})
        return pulumi.Output.from_input(handoff.plan().resources()).apply(lambda found: source in found)

    assert dry_run(program, "test", "dev", Recorder(), preview=False) is True
