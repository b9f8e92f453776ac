"""The cloud and the shared backend, as files, and what the checks read from them without our code."""

import json
import re
from collections import defaultdict
from contextlib import ExitStack, suppress
from hashlib import sha1
from pathlib import Path

from tests.model import aws
from tests.support.web import answering

ACCOUNTS = ("111111111111", "222222222222")


class World:
    def __init__(self, home, backend):
        self.home, self.cloud, self.store = home, home / "cloud", home / "store"
        self.cloud.mkdir()
        self.store.mkdir()
        self.journal = home / "cloud.journal"
        self.journal.touch()
        self.outage = None
        self.url = f"s3://{aws.BUCKET}?region=us-east-1" if backend == "s3" else self.store.as_uri()
        self.cleanup = ExitStack()
        self.endpoint = f"http://{self.cleanup.enter_context(answering(aws.handler_for(self)))}"

    def objects(self):
        """Each is named NAME-INDEX-GENERATION, then `.ID` if it has one of its own, or `@ACCOUNT`."""
        return {each.name for each in self.cloud.iterdir()}

    def state_files(self):
        return sorted(self.store.glob("terraform/*/*/*.tfstate"))

    def checkpoint_files(self):
        return sorted(self.store.glob(".pulumi/stacks/*/*.json"))

    def holders(self):
        """By object, the modules whose states hold it."""
        found = defaultdict(list)
        for file in self.state_files():
            for each in held_in(file):
                found[each].append(file.stem)
        return dict(found)

    def was_destroyed(self, state_file):
        """If an older version is restored after that, it is nobody's."""
        record = state_file.with_suffix(".record.json")
        return record.exists() and json.loads(record.read_bytes())["released"]

    def stored(self):
        return {file: file.read_bytes() for folder in (self.store, self.cloud) for file in files_in(folder)}

    def is_hook_owed(self, name):
        """Whether a thing was made, and its module's hook has not run since."""
        _, made, since = self.journal.read_text().rpartition(f" {name.partition('.')[2]}\n")
        return bool(made) and f"hook {name.partition('-')[0]}\n" not in since


def files_in(folder):
    return [each for each in folder.rglob("*") if each.is_file()]


def held_in(state_file):
    with suppress(ValueError):  # A state that is cut short holds nothing.
        for resource in json.loads(state_file.read_bytes())["resources"]:
            for instance in resource["instances"] if resource["name"] == "this" else ():
                yield _object(resource["type"], instance["attributes"])


def _object(kind, attributes):
    if kind == "local_file":
        return Path(attributes["filename"]).name
    if kind == "aws_ssm_parameter":
        return f"{attributes['name']}@{(attributes['arn'] or '::::').split(':')[4]}"
    return f"{Path(attributes['input']['value']).name}.{attributes['id']}"


def id_of(name):
    """As a plan shows it."""
    if "." in name:
        return name.partition(".")[2]
    return name.partition("@")[0] if "@" in name else sha1(name.encode()).hexdigest()


def plain(name):
    return re.split("[.@]", name)[0]


def address_of(name):
    kind = "terraform_data" if "." in name else "aws_ssm_parameter" if "@" in name else "local_file"
    return f"{kind}.this[{name.split('-')[1]}]"
