"""Values, secrets and order, through the real Pulumi engine and real tofu."""

import base64
import json
import unicodedata

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from bridge.toolchain import PULUMI, TOFU, require

pytestmark = pytest.mark.slow

ECHO = """
    variable "value" { type = any }
    resource "terraform_data" "this" { input = var.value }
    output "value" { value = terraform_data.this.output }
"""

TEXT = st.one_of(
    st.text(max_size=12).map(lambda text: unicodedata.normalize("NFC", text)),
    st.lists(st.sampled_from(["${", "%{", "}", "$", '"', "\\", "\n", "x", "//", "__"]), max_size=5).map(
        "".join
    ),
)
NUMBERS = st.integers(-(2**70), 2**70) | st.floats(-1e15, 1e15).filter(lambda number: number != int(number))
VALUES = st.recursive(
    st.none() | st.booleans() | NUMBERS | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=8,
)
REPORTED = [
    {"r": "user/${aws:username}"},
    "exists:%{i}._spf",
    443,
    9007199254740993,
    "012345678901",
    {"a": None},
]


def drawn(count):
    """Seeded examples, gathered so that one run carries them all."""
    examples = []

    @settings(max_examples=count, phases=[Phase.generate])
    @given(VALUES)
    def gather(value):
        examples.append(value)

    gather()
    return examples


@pytest.mark.thorough
def test_values_cross_exactly_between_modules_clusters_and_the_handoff(project):
    values = [*REPORTED, *drawn(200)]
    project.write("echo/main.tf", ECHO)
    project.write("values.json", json.dumps({"value": values}))
    project.configure(
        {
            "up": {
                "modules": {
                    "a": {"source": "./echo", "varsFrom": [{"file": "values.json"}]},
                    "b": {"source": "./echo", "vars": {"value": "${{ modules.a.value }}"}},
                },
                "handoff": {"port": "${{ modules.b.value[2] }}", "big": "${{ modules.b.value[3] }}"},
            },
            "down": {
                "modules": {
                    "c": {"source": "./echo", "vars": {"value": "$${{ n }} ${{ clusters.up.custom.big }}"}}
                },
                "handoff": {"text": "${{ modules.c.value }}"},
            },
        }
    )
    project.run("up")
    state = json.loads((project.path / ".stacks/state/terraform/test/up/b.tfstate").read_text())
    assert json.dumps(state["outputs"]["values"]["value"]["value"], sort_keys=True) == json.dumps(
        values, sort_keys=True
    )
    assert '"big": 9007199254740993,' in project.run("outputs", "up").stdout
    assert '"port": 443\n' in project.run("outputs", "up").stdout
    assert project.handoff("down")["custom"] == {"text": "${{ n }} 9007199254740993"}


def test_secrets_are_in_no_output_log_or_pulumi_state(project):
    project.write("echo/main.tf", ECHO)
    project.write(
        "nested/main.tf",
        'output "both" { value = { id = "a", key = sensitive(join("-", ["made", "inside"])) } }',
    )
    modules = {
        "nested": {"source": "./nested"},
        "echo": {
            "source": "./echo",
            "vars": {"value": ["x ${{ secretEnv.KEY }}", "${{ modules.nested.both }}"]},
        },
    }
    project.configure({"dev": {"modules": modules}})
    project.environ["KEY"] = "given-secret"
    shown = "".join(project.run(*command, "-v").output for command in (["preview"], ["up", "--json"]))
    project.configure({"dev": {"modules": modules, "handoff": {"key": "${{ modules.nested.both.key }}"}}})
    refusal = project.run("up", "-v", status=1)
    assert "handoff.key is sensitive" in refusal.stderr

    files = [file for file in project.path.rglob("*") if file.is_file() and ".tfstate" not in file.name]
    written = b"".join(file.read_bytes() for file in files).decode(errors="replace")
    for secret in ("given-secret", "made-inside"):
        assert secret not in shown + refusal.output + written
        assert secret in (project.path / ".stacks/state/terraform/test/dev/echo.tfstate").read_text()


def test_an_unknown_count_is_deferred_and_then_applied(project):
    project.write(
        "net/main.tf",
        'resource "terraform_data" "x" {}\noutput "subnets" { value = split("-", terraform_data.x.id) }',
    )
    project.write(
        "use/main.tf",
        'variable "subnets" {}\nresource "terraform_data" "each" { count = length(var.subnets) }',
    )
    use = {"source": "./use", "vars": {"subnets": "${{ modules.net.subnets }}"}}
    project.configure({"dev": {"modules": {"net": {"source": "./net"}, "use": use}}}, defaults={})
    plan = project.run("preview", "--json").cluster()
    assert "Invalid count argument" in plan["deferred"]["use"]
    assert not list(project.path.glob(".stacks/state/.pulumi/stacks/*/*")), "a preview writes no state"
    project.run("up", "--approve", plan["planId"])
    state = json.loads((project.path / ".stacks/state/terraform/test/dev/use.tfstate").read_text())
    assert len(state["resources"][0]["instances"]) == 5


def test_independent_modules_run_in_parallel_and_depends_on_orders_them(project):
    project.write(
        "meet/main.tf",
        """
        variable "command" { type = string }
        resource "terraform_data" "this" {
          provisioner "local-exec" { command = var.command }
        }
        """,
    )

    def module(command, **more):
        return {"source": "./meet", "vars": {"command": f'cd "$MEETING" && {command}'}, **more}

    def meeting(own, other):
        return module(
            f"touch {own}; timeout 120 sh -c 'until [ -e {other} ]; do sleep 0.1; done'; touch {own}.done"
        )

    modules = {
        "last": module("test -e a.done && test -e b.done", dependsOn=["a", "b"]),
        "a": meeting("a", "b"),
        "b": meeting("b", "a"),
    }
    project.configure({"dev": {"modules": modules}})
    ran = project.run("up", environ={"MEETING": str(project.path)}).stderr
    assert max(ran.index("dev/a: creating"), ran.index("dev/b: creating")) < ran.index("dev/a: created")


def test_vars_from_layers(project, kube):
    names = ("tfvars", "json", "yaml", "nodeCount", "zones", "password", "own")
    declared = {"nodeCount": "type = number", "zones": "type = list(string)"}
    project.write(
        "m/main.tf",
        "".join(f'variable "{name}" {{ {declared.get(name, "")} }}\n' for name in names)
        + 'output "plain" { value = [var.tfvars, var.json, var.yaml, var.nodeCount, var.zones, var.own] }\n'
        + 'output "password" { value = var.password }',
    )
    tfvars = "\ufeff# café\r\ntfvars = <<EOT\r\né $${x}\r\nEOT\r\njson = 0\r\nyaml = 0\r\nunused = 1\r\n"
    (project.path / "a.tfvars").write_bytes(tfvars.encode())
    project.write("b.json", '{"json": 9007199254740993, "yaml": 1}')
    project.write("c.yaml", "yaml: 1.30\nown: lost")
    data = {"nodeCount": "3", "subnets": '["a", "b"]', "yaml": "not taken"}
    password = base64.b64encode(b"from-the-cluster").decode()
    kube.apply(
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}, "data": data},
        {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "creds"}, "data": {"password": password}},
    )

    def configure(keys):
        sources = [
            *({"file": name} for name in ("a.tfvars", "b.json", "c.yaml")),
            {"file": "absent.tfvars", "optional": True},
            {"configMap": "settings", "varsKeys": keys},
            {"secret": "creds"},
        ]
        cluster = {
            "kubernetes": {"kubeconfig": str(kube.kubeconfig), "context": kube.context},
            "gitops": {"engine": "none", "namespace": "default"},
            "modules": {"m": {"source": "./m", "varsFrom": sources, "vars": {"own": "wins"}}},
            "handoff": {"plain": "${{ modules.m.plain }}"},
        }
        project.configure({"layers": cluster})

    configure(["nodeCuont"])
    refusal = project.run("up", status=1).stderr
    assert 'the ConfigMap default/settings has no key "nodeCuont". Did you mean "nodeCount"?' in refusal
    configure(["nodeCount", "subnets:zones"])
    assert "from-the-cluster" not in project.run("up", "-v").output
    assert project.handoff("layers")["custom"]["plain"] == [
        "é ${x}\n",
        9007199254740993,
        "1.30",
        3,
        ["a", "b"],
        "wins",
    ]
    checkpoint = (project.path / ".stacks/state/.pulumi/stacks/test/layers.json").read_text()
    assert "from-the-cluster" not in checkpoint


def test_ten_clusters_on_a_cold_cache_of_which_one_is_broken(project, tmp_path):
    """Only the provider's package is downloaded again: the programs are found on PATH."""
    project.write("pet/main.tf", 'resource "random_pet" "this" {}')
    project.write("broken/main.tf", 'resource "random_pet" "this" { colour = 1 }')
    sources = {f"c{index}": "./broken" if index == 3 else "./pet" for index in range(10)}
    project.configure({name: {"modules": {"m": {"source": source}}} for name, source in sources.items()})
    path = ":".join([*(str(require(tool).parent) for tool in (PULUMI, TOFU)), project.environ["PATH"]])
    cold = {"STACKS_CACHE_DIR": str(tmp_path / "cache"), "PATH": path}
    ran = project.run("up", "--json", "--parallel", "10", environ=cold, status=1)
    statuses = {name: each["status"] for name, each in ran.json["clusters"].items()}
    assert statuses == {name: "failed" if name == "c3" else "changed" for name in sources}
    assert ran.cluster("c3")["error"].startswith("m: Unsupported argument (broken/main.tf:1)")
