import shutil

import pytest

from tests.pods import box
from tests.pods.node import Node


@pytest.fixture(scope="session", autouse=True)
def only_in_the_box():
    if not box.is_inside():
        pytest.skip("only `make test-pods` runs these, as root and in namespaces of their own")


@pytest.fixture(scope="session")
def node(tmp_path_factory):
    """It needs no stopping, since everything ends with the box."""
    node = Node(tmp_path_factory.mktemp("sandbox"))
    try:
        node.start()
        yield node
    finally:
        shutil.copytree(node.home.log("kubelet").parent, "/var/log/sandbox")
