"""Tell what in a state is secret. A value that only looks so counts too: the user can add it back."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from bridge.documents import document_in
from bridge.values import Keys, leaves
from components.adoption import Resource
from stacks.adopt.states import States

_WORDS = (
    r"(pass(word|wd|phrase)|token|secret|credentials?"
    r"|(api|app|access|private|license|secret|routing)[_.-]?key)"
)
_SECRET_KEY = re.compile(rf"(?i)(?!existing|use|.*(pull|tls|cert)[_-]?secret$).*{_WORDS}(_?string)?$")
_SECRET_PARENTS = ("secretContents", "stringData", "secureJsonData")
_SECRET_TEXT = re.compile(
    r"PRIVATE KEY-----|://[^/\s:@]+:[^/\s@]+@|\b(AKIA|ASIA)[A-Z0-9]{16}\b|\b(gh[pos]_|glpat-|xox[bp]-)\w"
    r"|\b(Bearer|Basic) [\w.~+/=-]{8}"
    r"|UFJJVkFURSBLRVk|BSSVZBVEUgS0VZ|QUklWQVRFIEtFW"  # PRIVATE KEY, in base64.
    rf"|hooks\.slack\.com/|(?i:{_WORDS}([ \t]*=|\":|:[ \t])[ \t]*[\"']?[^\s\"'{{$])"
)
_MARKED_AS_A_WHOLE = ("values", "set", "set_list", "set_sensitive", "metadata", "manifest")
"""A release's attributes that hold more than the secret. `releases` takes those apart."""
_SHORTEST, _SHORTEST_INSIDE = 4, 8
"""A shorter text would be found everywhere."""


class Secrets:
    def __init__(self, states: States) -> None:
        marked = [each for _, each in leaves(states.sensitive_outputs)]
        marked += [each for resource in states.resources for each in _secret_in(resource)]
        self._documents = list(filter(None, map(document_in, marked)))
        # A stored secret's fields are used one by one. A policy's words are in every other policy too.
        marked += [each for it in self._documents if "Statement" not in it for _, each in leaves(it)]
        # Providers mark all that they read from a parameter store, and so names too. An ARN is no secret.
        public = " ".join(["true false", *(str(each["arn"]) for each in states.resources if each["arn"])])
        self._texts = {e for e in marked if isinstance(e, str) and len(e) >= _SHORTEST and e not in public}

    def are_in(self, value: Any) -> bool:
        """Whether it holds what the states mark as sensitive."""
        if isinstance(value, dict):
            long_keys = [key for key in value if len(str(key)) >= _SHORTEST_INSIDE]
            return value in self._documents or any(map(self.are_in, [*long_keys, *value.values()]))
        if isinstance(value, list):
            return any(map(self.are_in, value))
        text = str(value)
        return any(each in text if len(each) >= _SHORTEST_INSIDE else each == text for each in self._texts)

    def may_be_in(self, keys: Keys, value: Any) -> bool:
        return self.are_in(dict.fromkeys(keys, value)) or looks_secret(keys, value)


def looks_secret(keys: Keys, value: Any) -> bool:
    if isinstance(value, dict):
        if value.get("kind") == "Secret" and value.get("data"):
            return True
        # As in a container's `env`.
        named = [(str(value["name"]), value["value"])] if {"name", "value"} <= value.keys() else []
        return any(looks_secret((*keys, key), each) for key, each in (*value.items(), *named))
    if isinstance(value, list):
        flags = [
            (flag.lstrip("-"), it) for flag, it in pairwise(value) if re.fullmatch(r"--[\w-]+", str(flag))
        ]
        arguments = [(flag, it) for flag, it in flags if not str(it).startswith("-")]
        return any(looks_secret((*keys, key), each) for key, each in (*enumerate(value), *arguments))
    if isinstance(value, bool) or value in (None, "", "true", "false"):
        return False
    is_named_so = _SECRET_KEY.match(str(keys[-1])) or any(each in _SECRET_PARENTS for each in keys)
    return bool(is_named_so or _SECRET_TEXT.search(str(value)))


def _secret_in(resource: Resource) -> Iterator[Any]:
    if resource.type == "helm_release":
        for each in resource["set_sensitive"] or ():
            yield from (each["value"], re.sub(r"\\(.)", r"\1", str(each["value"])))  # As Helm reads it, too.
    for keys, value in leaves(resource.attributes):
        if resource.type == "helm_release" and keys[0] in _MARKED_AS_A_WHOLE:
            continue
        if resource.type.startswith("kubernetes_secret") and keys[0] == "data":
            # Argo CD's Secrets also hold what to call a cluster or a repository, and where it is.
            is_secret = keys[-1] not in ("name", "server", "url", "type", "project")
        else:
            # Older states do not record what a provider marks.
            is_secret = any(keys[: len(each)] == each for each in resource.sensitive)
            is_secret |= resource.type == "random_password" and keys == ("result",)
            is_secret |= len(keys) == 1 and bool(_SECRET_KEY.match(str(keys[0])))
        if is_secret:
            yield value
