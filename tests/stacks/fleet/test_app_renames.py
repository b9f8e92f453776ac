"""What a plan says when an app's key changes."""

from types import SimpleNamespace

import pytest
import yaml

from bridge.errors import Refused
from stacks.config import ClusterConfig
from stacks.fleet.app_renames import remarks

SHOP = {"shop": {"path": "apps/shop"}}
RENAMED = {"shop": {"path": "apps/shop", "name": "orders"}}


def said(applied, **apps):
    cluster = ClusterConfig.model_validate({"apps": {k: {"path": "apps/shop"} | e for k, e in apps.items()}})
    return list(remarks(cluster, SimpleNamespace(outputs={"values": yaml.safe_dump({"apps": applied})})))


@pytest.mark.parametrize("applied", [SHOP, RENAMED, {}])
def test_a_rename_is_silent_before_and_after_and_on_a_cluster_that_never_had_the_app(applied):
    assert said(applied, orders={"movedFrom": "shop"}) == []


def test_a_new_key_for_the_same_folder_is_pointed_out():
    assert said(SHOP, orders={}) == [
        "orders is just like shop, which goes. If it is a rename, say `movedFrom: shop`."
    ]
    assert said(SHOP, orders={"path": "apps/other"}) == []


@pytest.mark.parametrize(
    ("applied", "apps", "advice"),
    [
        (RENAMED, {"orders": {}}, "say `movedFrom: shop`"),
        (RENAMED, {"sales": {"movedFrom": "orders"}}, "say `movedFrom: shop`"),
        (SHOP, {"orders": {"movedFrom": "store"}}, "say `movedFrom: shop`"),
        (SHOP, {"orders": {"movedFrom": "shopp", "path": "apps/orders"}}, "say `movedFrom: shop`"),
        (SHOP, {"shop": {"movedFrom": "store"}}, "remove `movedFrom`"),
    ],
)
def test_a_rename_that_would_delete_the_release_is_refused(applied, apps, advice):
    with pytest.raises(Refused, match=advice):
        said(applied, **apps)


def test_an_addon_that_stays_is_not_taken_for_an_app_that_goes():
    app = {"repo": "https://charts.invalid", "chart": "metrics-server", "version": "1"}
    cluster = ClusterConfig.model_validate({"addons": {"metricsServer": {}}, "apps": {"second": app}})
    values = yaml.safe_dump({"apps": {"metrics-server": app}})
    assert list(remarks(cluster, SimpleNamespace(outputs={"values": values}))) == []
