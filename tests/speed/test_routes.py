"""Which path a provider takes, judged without starting anything."""

import pytest

from benchmarks.compare import plan_differences, state_differences
from bridge.pool import serving, tried
from bridge.pool.packages import Package, checksum_of
from bridge.pool.route import Route
from bridge.pool.usage import Usage
from bridge.terraform import lock_file
from bridge.terraform.lock_file import Entry
from bridge.terraform.spec import Spec

AWS = "registry.opentofu.org/hashicorp/aws"


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("STACKS_CACHE_DIR", str(tmp_path / "cache"))


def said_about(root, text, environ=()):
    """Of an initialised root that has the AWS provider."""
    package = Package(root / "data/providers", AWS, "6.46.0")
    package.folder.mkdir(parents=True)
    (package.folder / "terraform-provider-aws").touch()
    lock_file.put(root / ".terraform.lock.hcl", AWS, Entry("6.46.0", [checksum_of(package.folder)]))
    (root / "main.tf").write_text(text)
    log = []
    environ = {
        "STACKS_POOL_SOCKET": str(root / "none"),
        "TF_CLI_CONFIG_FILE": str(root / "main.tf"),
        **dict(environ),
    }
    Route(Spec(source="."), root, environ, log.append).lease(lambda: Usage.of(root, (), {}), lasting=False)
    return log[0]


@pytest.mark.parametrize(
    ("text", "environ", "verdict"),
    [
        ('provider "aws" {}\nresource "aws_vpc" "a" {}', {"AWS_CONFIG_FILE": "/etc/aws"}, "fast path"),
        ('resource "aws_lambda_function" "a" {}', {}, "aws_lambda_function may read local files"),
        ('provider "aws" { shared_config_files = ["a"] }', {}, "shared_config_files may read local files"),
        ('provider "amazon" { alias = "a" }', {}, "it has an alias"),
        ("", {"AWS_SHARED_CREDENTIALS_FILE": "keys"}, "AWS_SHARED_CREDENTIALS_FILE is a relative path"),
        ("lifecycle { action_trigger {} }", {}, "actions stream their replies"),
        ("dev_overrides {}", {}, "has dev_overrides"),
        ("", {"TF_REATTACH_PROVIDERS": "{}"}, "TF_REATTACH_PROVIDERS is set"),
    ],
)
def test_the_verdict(tmp_path, text, environ, verdict):
    assert verdict in said_about(tmp_path, text, environ)


@pytest.mark.parametrize(
    ("name", "text", "again"),
    [
        ("main.tf", 'provider "aws" {\n}\nprovider tls {\n  alias = "b"\n}', {"tls"}),
        ("main.tf", 'resource "aws_route53_record" "a" {\n  alias {}\n}\nprovider "aws" {}', set()),
        ("main.tofu.json", '{"provider": {"aws": [{}, {"alias": "b"}], "tls": {}}}', {"aws"}),
        ("main.tf.json", '[{"provider": [{"aws": {"alias": "b"}}]}]', {"aws"}),
        ("called/main.tf", 'provider "aws" {}', {"aws"}),
        ("example/main.tf", 'provider "aws" {}', set()),
    ],
)
def test_a_second_configuration_is_found_in_every_form(tmp_path, name, text, again):
    for folder in ("called", "example"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / name).write_text(text)

    assert Usage.of(tmp_path, ["called"], {}).configured_again == again


@pytest.mark.parametrize(
    ("address", "version", "pooled"),
    [
        (AWS, "6.9.0", True),
        (AWS, "5.99.0", False),
        (AWS, "7.0.0", False),
        (AWS, "6.0.0-beta1", False),
        ("example.com/hashicorp/aws", "6.46.0", False),
        ("registry.opentofu.org/hashicorp/azurerm", "4.74.0", False),
    ],
)
def test_only_what_was_tried_is_pooled(address, version, pooled):
    assert (tried.objection(address, version) is None) == pooled


def test_a_variable_switches_the_pool_off(tmp_path, monkeypatch):
    monkeypatch.setenv("STACKS_PROVIDER_POOL", "false")
    with serving(1) as variables:
        assert said_about(tmp_path, "", variables) == "stock path: the provider pool is switched off."


def test_the_comparison_overlooks_ids_and_nothing_else():
    def state(**attributes):
        return {"outputs": {}, "resources": [{"type": "aws_vpc", "instances": [{"attributes": attributes}]}]}

    assert not state_differences(state(id="vpc-0123456789abcdef0"), state(id="vpc-fedcba98765432100"))
    assert state_differences(state(cidr="10.0.0.0/16"), state(cidr="10.1.0.0/16"))
    assert state_differences(state(tags=None), state(tags={}))
    assert plan_differences(state(id="vpc-0123456789abcdef0"), state(id="vpc-fedcba98765432100"))
