import os
from pathlib import Path

import pytest
from hypothesis import settings

from bridge.toolchain import SHORT_LIVED_GO
from tests.support.paths import ROOT

pytest_plugins = [f"tests.support.{each}" for each in ("module", "project", "sandbox", "deployment")]

LONGEST_FILES = (
    "team/test_set_up.py",
    "test_demo.py",
    "aws/test_modules.py",
    "test_aro_example.py",
    "test_aks_example.py",
    "test_signals.py",
)

# Every program that a test starts is short-lived, the providers and API servers too.
os.environ.update(SHORT_LIVED_GO)
# A plan would otherwise fetch the addons' public charts.
os.environ["STACKS_OFFLINE"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """Reference data that is kept beside the checkout."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("the reference data in ../shared is absent")
    return folder


@pytest.fixture(scope="session")
def real_charts():
    if "ADDON_CHARTS" not in os.environ:
        pytest.skip("`make test-charts` fetches the projects' charts, and runs this")
    return Path(os.environ["ADDON_CHARTS"]).resolve()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in (each for each in items if "real_charts" in each.fixturenames):
        item.add_marker("charts")
    # xdist hands files out in this order. A long one that came last would leave the other workers idle.
    items.sort(key=lambda item: not str(item.path).endswith(LONGEST_FILES))
