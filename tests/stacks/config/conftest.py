import textwrap

import pytest

from stacks.config import ConfigError, load


@pytest.fixture
def loaded(tmp_path, monkeypatch):
    """Load a stacks.yaml with this text after its `project` line, beside any other files."""
    monkeypatch.chdir(tmp_path)

    def load_text(text, environ=None, **files):
        for name, content in {"stacks.yaml": "project: test\n" + dedent(text), **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(dedent(content), encoding="utf-8")
        return load(environ=environ or {})

    return load_text


@pytest.fixture
def mistakes(loaded):
    def lines(text, **more):
        with pytest.raises(ConfigError) as caught:
            loaded(text, **more)
        return str(caught.value).splitlines()

    return lines


def dedent(text):
    return textwrap.dedent(text).lstrip("\n")
