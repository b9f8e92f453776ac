"""The Helm releases in the old states, each with the values that it runs with, less the secret ones."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from bridge.errors import BridgeError
from bridge.values import Keys, dotted
from components.adoption import Resource, Workload
from components.catalog import builtin
from gitops.paths import leaves as map_entries
from stacks.adopt import helm_values
from stacks.adopt.secrets import Secrets
from stacks.manifests.errors import NotRendered

_HIDDEN = "(sensitive value)"


def obstacle(release: Resource) -> str | None:
    """Why Argo CD could not deploy the same."""
    if repository(release) is None:
        return "its chart is in no Helm repository. Put it in Git, and add it under `apps`"
    if release["postrender"]:
        return "it has a post-renderer, which Argo CD would not run"
    if release["status"] not in ("deployed", None):
        return f"its status is {release['status']}"
    return None


def repository(release: Resource) -> str | None:
    """Without any login that its URL holds."""
    chart = release["chart"]
    url = urlsplit(chart.rpartition("/")[0] if chart.startswith("oci://") else release["repository"] or "")
    return url._replace(netloc=url.netloc.rpartition("@")[2], query="").geturl() if url.netloc else None


def chart_of(release: Resource) -> str:
    return str(release["chart"].rpartition("/")[2])


def version_of(release: Resource) -> str:
    """The one that runs, even if the configuration gives a range."""
    return str(_metadata(release).get("version") or release["version"])


def workloads(releases: Sequence[Resource], secrets: Secrets) -> Iterator[tuple[Workload, list[str]]]:
    """Each with the paths of the values that are left out. A chart's second release is no addon."""
    addons = {
        each.chart: name
        for name, each in builtin().items()
        # Its other chart has a release of its own in the state, and would get a second.
        if not each.packaged and not any(it.version for it in each.companions)
    }
    for release in sorted(releases, key=lambda each: each["name"] != chart_of(each)):
        try:
            values, marked = _values(release), set(_marked(release))
        except NotRendered:  # Helm's message may quote a secret.
            raise BridgeError(f"Helm cannot read the values of {release.address}.") from None
        secret = [
            keys
            for keys, value in (map_entries(values) if values else ())
            if keys in marked or _HIDDEN in str(value) or secrets.may_be_in(keys, value)
        ]
        for keys in secret:
            _remove(values, keys)
        addon = addons.pop(chart_of(release), None)
        yield Workload(addon, release["namespace"] or "default", release, values), [*map(dotted, secret)]


def _metadata(release: Resource) -> Mapping[str, Any]:
    """A list of one before version 3 of the provider."""
    found = release["metadata"] or {}
    return dict(found[0] if isinstance(found, list) else found)


def _values(release: Resource) -> dict[str, Any]:
    """Helm's own record of them, unless the provider left that out."""
    if recorded := json.loads(_metadata(release).get("values") or "null"):
        return dict(recorded)
    documents, sets = release["values"] or [], [*(release["set"] or ()), *(release["set_list"] or ())]
    sets += [{"name": each["name"], "value": _HIDDEN} for each in release["set_sensitive"] or ()]
    return helm_values.merged(documents, sets) if documents or sets else {}


def _marked(release: Resource) -> Iterator[Keys]:
    """The paths that come from a sensitive document or `set`. Any part of one may be the secret."""

    def of(attribute: str) -> list[Any]:
        marks = {each[1:2] for each in release.sensitive if each[0] == attribute}
        # A set has no positions, so a mark inside one counts for all of it.
        is_whole = any(not (each and isinstance(each[0], int)) for each in marks)
        return [each for at, each in enumerate(release[attribute] or ()) if is_whole or (at,) in marks]

    documents = of("values")
    # In its record of the values, the provider fails to hide a name that has an index or an escape.
    sensitive = (*of("set"), *of("set_list"), *(release["set_sensitive"] or ()))
    sets = [{"name": each["name"], "value": _HIDDEN} for each in sensitive]
    if found := (documents or sets) and helm_values.merged(documents, sets):
        yield from (keys for keys, _ in map_entries(found))


def _remove(values: dict[str, Any], keys: Sequence[str]) -> None:
    if len(keys) > 1:
        _remove(values[keys[0]], keys[1:])
    if len(keys) == 1 or not values[keys[0]]:
        del values[keys[0]]
