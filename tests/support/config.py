"""Load a stacks.yaml that is given as data."""

import yaml

from stacks.config import ConfigError, load


def mistakes_in(folder, defaults=None, *, shown=str, **clusters):
    """Each as `shown` has it: by default the line that a user sees."""
    document = {"project": "test", "defaults": defaults or {}, "clusters": clusters}
    (folder / "stacks.yaml").write_text(yaml.safe_dump(document, sort_keys=False), encoding="utf-8")
    try:
        load(folder, environ={})
    except ConfigError as error:
        return [shown(each) for each in error.mistakes]
    return []
