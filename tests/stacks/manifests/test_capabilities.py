import os
from pathlib import Path

import pytest

from bridge import Connection
from bridge.kube.api import Api
from stacks.manifests.capabilities import Capabilities


@pytest.mark.slow
def test_the_built_in_kinds_are_those_that_a_real_api_server_has(kube):
    live = Capabilities.of(
        Api(Connection(kubeconfig=str(kube.kubeconfig), context=kube.context), os.environ, Path())
    )
    groups = {version for version, _ in Capabilities().kinds}
    assert {key: each for key, each in live.kinds.items() if key[0] in groups} == Capabilities().kinds
    assert "argoproj.io/v1alpha1/Application" in live.api_versions
    assert (live.at("1.34").version, live.at("1.35").version) == ("1.34.3", "1.35.0")
