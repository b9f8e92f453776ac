"""Switch one Application's automated sync off for a fix by hand, and on again.

All of it goes off, and not just self-heal: any commit to the repository would undo the fix too. The root
Application leaves the switch alone, since its server-side apply owns only the fields that it renders.
"""

from datetime import UTC, datetime

from bridge.errors import Refused
from bridge.kube.api import Manifest, Ref, WritingApi
from bridge.kube.syncs import Sync

_SINCE, _REASON = "gitops-bridge/paused-since", "gitops-bridge/paused-for"


def pause(api: WritingApi, application: Manifest, reason: str | None) -> Manifest:
    was = pause_of(application) or {}
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    notes = {_SINCE: was.get("since") or now, _REASON: reason or was.get("reason")}
    paused = _switch(api, application, enabled=False, notes=notes)
    if pause_of(paused) is None:  # Its CRD has dropped the field.
        resume(api, paused)
        raise Refused(
            "this Argo CD cannot switch one Application's automated sync off. That needs 3.1 or later."
        )
    if Sync(paused).is_running and Sync(paused).failure:
        Sync(paused).terminate(api)  # Its retries would go on.
    return paused


def resume(api: WritingApi, application: Manifest) -> Manifest:
    return _switch(api, application, enabled=None, notes={_SINCE: None, _REASON: None})


def pause_of(application: Manifest) -> dict[str, str | None] | None:
    """`since` and `reason`, if it is paused. Both are None for a pause that was made in Argo CD."""
    automated = (application["spec"].get("syncPolicy") or {}).get("automated") or {}
    notes = application["metadata"].get("annotations") or {}
    is_paused = automated.get("enabled") is False
    return {"since": notes.get(_SINCE), "reason": notes.get(_REASON)} if is_paused else None


def _switch(
    api: WritingApi, application: Manifest, *, enabled: bool | None, notes: dict[str, str | None]
) -> Manifest:
    patch = {"metadata": {"annotations": notes}, "spec": {"syncPolicy": {"automated": {"enabled": enabled}}}}
    if (patched := api.patch(Ref.of(application), patch)) is None:
        raise Refused(f"{Ref.of(application)} has just been deleted.")
    return patched
