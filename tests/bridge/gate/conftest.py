import pytest

from tests.bridge.gate.harness import Things


@pytest.fixture
def things(project, tmp_path):
    return Things(project, tmp_path / "things")
