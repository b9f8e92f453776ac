"""Load a stacks.yaml that is given as data."""

import yaml

from stacks.config import ConfigError, load


def loaded_from(folder, **clusters):
    document = {"project": "test", "clusters": clusters}
    (folder / "stacks.yaml").write_text(yaml.safe_dump(document, sort_keys=False), encoding="utf-8")
    return load(folder, environ={})


def mistakes_in(folder, **clusters):
    """One line for each."""
    try:
        loaded_from(folder, **clusters)
    except ConfigError as error:
        return str(error).splitlines()
    return []
