"""The annotations, labels, ConfigMap keys and values that one cluster publishes, for the consumer checks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import yaml

from bridge.documents import GoLoader
from gitops.keys import Source, key_name, readable
from gitops.paths import Keys, leaves, lookup
from gitops.spec import HandoffSpec
from gitops.unknown import is_unknown


@dataclass(frozen=True, eq=False)
class ConsumerView:
    handoff: HandoffSpec
    published: bool = True
    """False for a cluster with no API, which has neither a Secret nor a ConfigMap."""
    other_urls: tuple[str, ...] = ()
    """More names for the GitOps repository: in the sandbox, the one that stacks.yaml has."""

    @cached_property
    def _readable(self) -> dict[str, Any]:
        everything = readable(self.handoff)
        return {k: v for k, v in everything.items() if self.published or k.startswith(key_name("path", ""))}

    def all(self, source: Source) -> dict[str, Any]:
        prefix = key_name(source, "")
        return {k.removeprefix(prefix): value for k, value in self._readable.items() if k.startswith(prefix)}

    def has(self, source: Source, key: str) -> bool:
        """A value that is not known yet may turn out to be a map, with any keys."""
        if key_name(source, key) in self._readable:
            return True
        if source == "path":
            try:
                lookup(self.handoff.values, tuple(key.split(".")))
            except KeyError:
                return False
            return True
        return source != "label" and any(key.startswith(f"{each}_") for each in self._open_keys())

    def _open_keys(self) -> Iterator[str]:
        for key, each in self.handoff.flat.items():
            if each.keys[0] == "custom" and is_unknown(each.text):
                yield key

    @cached_property
    def fragile(self) -> dict[str, str]:
        """The flat keys of texts that YAML would retype, as an account id, by the twin's word for each."""
        texts = dict(leaves(self.handoff.document))
        flat = self.handoff.flat.items()
        return {f"twin-{key}": key for key, each in flat if _is_fragile(texts[each.keys])}

    @cached_property
    def twin(self) -> "ConsumerView":
        """With a plain word for each fragile text. Wherever that word arrives whole, the text must too."""
        words = {self.handoff.flat[key].keys: word for word, key in self.fragile.items()}

        def reworded(value: Any, keys: Keys) -> Any:
            if isinstance(value, dict):
                return {key: reworded(each, (*keys, key)) for key, each in value.items()}
            return words.get(keys, value)

        return replace(self, handoff=replace(self.handoff, facts=reworded(dict(self.handoff.facts), ())))

    def retyped(self, ours: Any, twins: Any) -> Iterator[tuple[str, str]]:
        """Given what an engine made of both: each flat key whose text is no longer one, and how to say so."""
        if isinstance(ours, dict) and isinstance(twins, dict):
            for key in twins:
                yield from self.retyped(ours.get(key), twins[key])
        elif isinstance(ours, list) and isinstance(twins, list):
            for pair in zip(ours, twins, strict=False):
                yield from self.retyped(*pair)
        elif isinstance(twins, str) and twins in self.fragile and not isinstance(ours, str):
            key = self.fragile[twins]
            text = self.handoff.flat[key].text
            yield key, f'{key} is the text "{text}", but arrives as a number, boolean or null.'


def _is_fragile(value: object) -> bool:
    is_one_word = isinstance(value, str) and re.fullmatch(r"[\w~.+-]*[\w~]", value)
    return bool(is_one_word) and not isinstance(yaml.load(f"a: {value}", GoLoader)["a"], str)
