"""The recipes about apps, each followed in a sandbox."""

import base64
import json

import pytest

from tests.recipes.runner import Recipe
from tests.support.apps import write_chart
from tests.support.sandbox import Kube

pytestmark = pytest.mark.slow

DATABASE = """
variable "rotation" { default = 0 }
resource "random_pet" "name" {}
resource "random_password" "this" {
  length  = 24
  special = false
  keepers = { rotation = var.rotation }
}
output "name" { value = random_pet.name.id }
output "password" {
  value     = random_password.this.result
  sensitive = true
}
"""


def uids(kube, namespace):
    objects = kube.list("serviceaccount,configmap,deployment", namespace)
    return {(each["kind"], each["metadata"]["name"]): each["metadata"]["uid"] for each in objects}


@pytest.fixture
def shop(project):
    write_chart(project, "apps/shop")
    project.write("modules/db/main.tf", DATABASE)
    app = {"path": "apps/shop", "values": {"database": "${{ modules.db.name }}"}}
    dev = {"modules": {"db": {"source": "./modules/db"}}, "apps": {"shop": app}}
    project.configure({"dev": {"sandbox": True, "kubernetes": {}, **dev}}, defaults={})
    return Kube(project.sandbox, "dev")


@pytest.mark.thorough
def test_rotate_a_secret_and_then_rename_everything(project, shop):
    def login():
        data = shop.get("secret", "shop-login", "shop")["data"]
        return {key: base64.b64decode(each).decode() for key, each in data.items()}

    rotating = Recipe("rotate-a-secret", project)
    rotating.through("first-key")
    old = login()
    plan = rotating.through("stacks preview").output
    applied = rotating.through("stacks up").output
    new = login()
    assert (old["apiKey"], new["apiKey"]) == ("first-key", "second-key")
    assert old["password"] != new["password"]
    assert "stringData.apiKey" in plan
    assert not [each for each in (*old.values(), *new.values()) if each in plan + applied]
    pod = shop.get("deployment", "shop", "shop")["spec"]["template"]
    assert pod["metadata"]["annotations"] == {"rotation": "2"}

    before, renaming = uids(shop, "shop"), Recipe("rename", project)
    project.environ["API_KEY"] = "second-key"
    with renaming.settings() as document:
        staging = document["clusters"]["staging"] = document["clusters"].pop("dev")
        staging["modules"]["database"] = staging["modules"].pop("db")
        staging["apps"]["orders"] = staging["apps"].pop("shop")
        staging["secrets"]["shop-login"]["data"]["password"] = "${{ modules.database.password }}"
    plan = renaming.through("stacks preview").stdout
    assert [line.split()[1] for line in plan.splitlines() if "DELETE" in line] == [
        "ConfigMap/argocd/dev-handoff"
    ]
    renaming.finish()
    assert (uids(shop, "shop"), login()) == (before, new)

    with renaming.settings() as document:
        del document["clusters"]["staging"]["apps"]["orders"]["movedFrom"]
    assert "say `movedFrom: shop`" in project.run("up", "--yes", status=1).stderr
    assert uids(shop, "shop") == before


@pytest.mark.long
def test_give_an_app_a_queue(project):
    write_chart(project, "apps/orders")
    eks = {"version": "1.34", "publicAccessCidrs": ["203.0.113.0/24"]}
    aws = {"region": "us-west-2", "network": {"cidr": "10.0.0.0/16"}, "eks": eks}
    project.configure({"dev": {"sandbox": True, "aws": aws}}, defaults={})
    recipe, kube = Recipe("give-an-app-a-queue", project), Kube(project.sandbox, "dev")
    assert 'aws_sqs_queue.dead_letter["default"]' in recipe.through("stacks preview").stdout
    assert "apps.orders.roleArn" in recipe.through("stacks status").stdout

    facts = project.handoff()["apps"]["orders"]
    account = kube.get("serviceaccount", "orders", "orders")["metadata"]
    assert account["annotations"]["eks.amazonaws.com/role-arn"] == facts["roleArn"]
    assert (
        json.loads(kube.get("configmap", "orders", "orders")["data"]["values"])["queueUrl"]
        == facts["queueUrl"]
    )

    with recipe.settings() as document:
        protected = document["clusters"]["dev"]["apps"].pop("orders")
    assert "protect" in project.run("up", "--yes", status=1).stderr
    assert kube.client("sqs").get_queue_url(QueueName=facts["queueName"])
    assert kube.get("serviceaccount", "orders", "orders")["metadata"]["uid"] == account["uid"]

    with recipe.settings() as document:
        document["clusters"]["dev"]["apps"]["sales"] = protected | {"movedFrom": "orders"}
        document["clusters"]["dev"]["apps"]["sales"]["values"] = {"queueUrl": "${{ apps.sales.queueUrl }}"}
    assert {action for _, _, action in project.run("up", "--yes", "--wait", "--json").changes()} == {"update"}
    assert project.handoff()["apps"] == {"sales": facts}
