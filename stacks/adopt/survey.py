"""Sort all that the old states hold into what is taken over, with its settings, and what is left alone."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic.alias_generators import to_camel

from bridge.errors import BridgeError
from bridge.values import leaves
from components.adoption import Entry, Module, Resource, Workload, of_type, present
from components.catalog import builtin
from components.gitops.engines import ENGINES
from gitops.flat import identifier
from stacks.adopt import releases
from stacks.adopt.cluster_secret import ClusterSecret
from stacks.adopt.secrets import Secrets
from stacks.adopt.states import States
from stacks.config import platforms

Path = tuple[str, ...]
"""Keys in the cluster's entry."""


@dataclass
class Survey:
    settings: dict[Path, Any] = field(default_factory=dict)
    releases: dict[str, Path] = field(default_factory=dict)
    """The entry of each release that is to move."""
    taken: dict[Resource, str] = field(default_factory=dict)
    """With the setting that takes each over."""
    left: dict[Resource, str] = field(default_factory=dict)
    """With the reason."""
    whole_calls: list[Module] = field(default_factory=list)
    kept_permissions: dict[str, list[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def survey(states: States, so_far: Entry) -> Survey:
    adopter, secrets, entry = platforms.adopter(), Secrets(states), so_far.settings
    site = adopter.site(states.resources, so_far, lambda value: secrets.may_be_in(("",), value))
    ours = [each for each in states.resources if each not in site.foreign and not each.is_data]
    found = Survey(dict(site.settings), whole_calls=list(site.whole_calls))
    found.taken |= dict.fromkeys(site.resources, "the cluster")
    secret = _cluster_secret(found, ours)
    installed = _releases(found, ours, secret)
    released = list(releases.workloads(installed, secrets))
    workloads = adopter.equip(site, ours, [workload for workload, _ in released])
    found.notes += site.notes
    for workload in workloads:
        _take(found, workload, next((paths for each, paths in released if each is workload), []), secrets)
    _fill_requirements(found, entry)
    _join_the_engine(found, ours, secret, entry)
    if secret:
        found.settings |= {("gitops", key): each for key, each in secret.settings(workloads, secrets).items()}
        found.taken[secret.resource] = "gitops.secretName"
        if hidden := secret.secret_annotations(secrets):
            found.notes.append(
                f"The cluster Secret keeps {', '.join(hidden)}, which may be secret, unmanaged."
            )
    if not found.taken:
        reasons = "".join(f"\n  {each.address}: {why}" for each, why in (site.reasons | found.left).items())
        raise BridgeError(
            f"The state holds no addon, release or cluster Secret that can be adopted.{reasons}"
        )
    for each in states.resources:
        if not each.is_data and each not in found.taken:
            usual = "it may be another cluster's" if each in site.foreign else _usual_reason(each)
            found.left.setdefault(each, site.reasons.get(each, usual))
    _note_what_is_still_needed(found)
    _note_what_is_inherited(found, so_far)
    return found


def _note_what_is_still_needed(found: Survey) -> None:
    """What settings name and do not import: a shared policy, a boundary, a managed addon's role."""
    for path, value in found.settings.items():
        named = {leaf for _, leaf in leaves(value) if isinstance(leaf, str)}
        for each in (each for each in found.left if each["arn"] in named):
            found.left[each] = f"it is not imported, but {'.'.join(path)} uses it"
            found.notes.append(
                f"{'.'.join(path)} needs {each.address}, which is not imported. Keep that, with whatever is "
                "attached to it, or have the old configuration forget it before you destroy that."
            )


def _note_what_is_inherited(found: Survey, so_far: Entry) -> None:
    for section in ("addons", "apps") if so_far.is_new else ():
        for name, inherited in so_far.settings.get(section, {}).items():
            if not isinstance(inherited, dict) or inherited.get("enabled") is False:
                continue
            if (section, name) not in found.settings:
                found.notes.append(
                    f"{section}.{name} is inherited, and not in these states, so `up` will install it. "
                    "If it should not, set it to false."
                )
            elif keys := [each for each in inherited if each != "enabled"]:
                found.notes.append(
                    f"{section}.{name} also inherits {', '.join(keys)}, which it may not run with."
                )


def _usual_reason(resource: Resource) -> str:
    if resource.type.startswith(("time_", "random_", "null_", "terraform_")):
        return "it exists only in the state"
    return "no adopted addon has a setting for it"


def _cluster_secret(found: Survey, resources: list[Resource]) -> ClusterSecret | None:
    candidates = ClusterSecret.all_in(resources)
    local = [each for each in candidates if each.is_local]
    chosen = local[0] if len(local) == 1 else None
    for each in candidates:
        if each is not chosen:
            found.left[each.resource] = "it registers a cluster with a hub, or with a login of its own"
    if chosen and (chosen.resource.name, chosen.resource.key) == ("cluster", 0):  # As gitops-bridge has it.
        found.whole_calls.append(chosen.resource.module)
    return chosen


def _releases(found: Survey, resources: list[Resource], secret: ClusterSecret | None) -> list[Resource]:
    chosen: dict[str, Resource] = {}
    for each in of_type(resources, "helm_release"):
        if secret and _is_the_engine(each) and secret.labels.get("enable_argocd") == "true":
            found.left[each] = "your ApplicationSets manage Argo CD, since enable_argocd is true"
        elif reason := releases.obstacle(each):
            found.left[each] = reason
        elif chosen.setdefault(each["name"], each) is not each:
            found.left[each] = f"a cluster's releases need different names, and {each['name']} is taken"
    return list(chosen.values())


def _is_the_engine(release: Resource) -> bool:
    return releases.chart_of(release) == ENGINES["argocd"].chart


def _take(found: Survey, workload: Workload, secret_paths: list[str], secrets: Secrets) -> None:
    release = workload.release
    if secrets.are_in(workload.settings):
        for each in (*workload.resources, *filter(None, [release])):
            found.left[each] = "its role, a policy or a tag holds a sensitive value"
        return
    if workload.addon or workload.definition:
        name = workload.addon or _catalog_name(found, workload)
        path, settings = ("addons", name), _as_addon(workload)
    else:
        assert release
        path, settings = ("apps", release["name"]), _as_app(workload, release)
    found.settings[path] = settings
    label = ".".join(path)
    found.taken |= dict.fromkeys(workload.resources, label)
    if workload.kept_permissions:
        found.kept_permissions[label] = workload.kept_permissions
    if release is None:
        found.notes.append(
            f"{label} has no release in these states, so whatever installs it goes on doing so."
        )
        return
    found.taken[release], found.releases[release["name"]] = label, path
    if secret_paths:
        found.notes.append(
            f"{label}: these values are or look secret, and are left out: {', '.join(secret_paths)}. "
            "Before it moves, have its chart read them from a Secret, or add back those that are not secret."
        )
    if release["set_wo_revision"]:
        found.notes.append(
            f"{label} has write-only values (set_wo), which no state holds. "
            "Before it moves, have its chart read them from a Secret."
        )
    if release["skip_crds"]:
        found.notes.append(
            f"{label} has skip_crds, but Argo CD applies a chart's CRDs. It will not move while they differ "
            "from the cluster's, unless you list them under ignoreDifferences."
        )
    if release["repository_password"]:
        found.notes.append(f"{label}: if its repository needs a login, add that under gitops.repositories.")


def _as_app(workload: Workload, release: Resource) -> dict[str, Any]:
    rest = {"namespace": workload.namespace, "values": workload.values}
    return {"app": False, **_source(release), **present(rest)}


def _source(release: Resource) -> dict[str, Any]:
    chart, version = releases.chart_of(release), releases.version_of(release)
    return {"repo": releases.repository(release), "chart": chart, "version": version}


def _as_addon(workload: Workload) -> dict[str, Any]:
    settings: dict[str, Any] = {"app": False, "namespace": workload.namespace}
    if release := workload.release:
        settings |= {"release": release["name"], "version": releases.version_of(release)}
        settings |= {"repo": releases.repository(release)} if workload.addon else {}
    if workload.addon:
        # What our own charts would add, such as a NodePool, the cluster has already.
        definition = builtin()[workload.addon]
        switches = (each.when for each in definition.companions if each.when)
        settings |= {each: False for each in switches if definition.options[each].default}
    account = {key: each for key, each in workload.settings.items() if key == "serviceAccount"}
    values = present({"replaceValues": True if release else None, "values": workload.values})
    return settings | account | values | workload.settings


def _catalog_name(found: Survey, workload: Workload) -> str:
    """A chart that has a role becomes an addon of the cluster's own."""
    assert workload.release and workload.definition
    name = to_camel(identifier(workload.release["name"]))
    name = f"{name}Release" if name in builtin() else name
    found.settings["catalog", name] = {
        **_source(workload.release),
        "namespace": workload.namespace,
        "serviceAccounts": [
            each.model_dump(exclude_defaults=True) for each in workload.definition.service_accounts
        ],
    }
    return name


def _fill_requirements(found: Survey, entry: Mapping[str, Any]) -> None:
    """An addon that an adopted one needs runs already, whoever installed it."""
    for section, name, *_ in list(found.settings):
        for other in builtin()[name].requires if section == "addons" and name in builtin() else ():
            if other not in entry.get("addons", {}):
                found.settings.setdefault(("addons", other), {"app": False})


def _join_the_engine(
    found: Survey, resources: list[Resource], secret: ClusterSecret | None, entry: Mapping[str, Any]
) -> None:
    engines = [each["namespace"] for each in of_type(resources, "helm_release") if _is_the_engine(each)]
    if namespace := secret.metadata["namespace"] if secret else next(iter(engines), None):
        found.settings |= {("gitops", "install"): False, ("gitops", "namespace"): namespace}
    gitops = entry.get("gitops", {})
    has_repo = gitops.get("repo") or entry.get("sandbox") or gitops.get("engine", "argocd") != "argocd"
    if not has_repo or (secret and not found.releases and not entry.keys() & {"addons", "apps"}):
        found.settings["gitops", "rootApp"] = False
    if not has_repo and found.releases:
        found.notes.append("Before the releases move, set gitops.repo and remove `rootApp: false`.")
