import os
import socket

import pytest

from tests.stacks.fleet.harness import Site, serving


@pytest.fixture(autouse=True)
def no_forge_or_proxy(monkeypatch):
    """In a CI job these would lead a comment, or a request for loopback, to a real host."""
    for name in list(os.environ):
        if name.startswith(("GITHUB_", "GH_", "GITLAB_", "CI_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("no_proxy", ",".join(filter(None, ["127.0.0.1", os.environ.get("no_proxy")])))


@pytest.fixture
def site():
    made = Site()
    with serving(made) as made.url:
        yield made


@pytest.fixture
def closed_port():
    """An address of our own at which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"
