"""The instruction files that the client has said it loaded. A lesson that one of them carries is not given twice."""

from __future__ import annotations

import os
import time

from oncetold.app.hooks.event import Event
from oncetold.core import files
from oncetold.core.ids import digest
from oncetold.core.jsondata import mapping
from oncetold.core.state import Notes

_LASTING, _ON_DEMAND = "lasting", "on_demand"  # each maps a real path to the version that was loaded
_PATIENCE, _BETWEEN_REPORTS, _PAUSE = 1.5, 0.5, 0.01  # seconds


def on_file_loaded(event: Event) -> None:
    reported = event.input.loaded_file
    if not reported or "\0" in reported:
        return
    path = os.path.realpath(files.absolute(reported, event.input.folder))
    version = files.version_of(path)
    group = _ON_DEMAND if event.input.is_loaded_on_demand else _LASTING
    _reports(event).change(lambda data: {group: {**mapping(data.get(group)), path: version}})


def is_loaded(event: Event, labels: list[str]) -> bool:
    """Whether this agent has any of these files, as the file stands now."""
    return bool(labels) and bool(loaded_among(event, labels))


def loaded_among(event: Event, labels: list[str]) -> set[str]:
    versions = _versions(_reports(event))
    loaded = set()
    for label in labels:
        path = os.path.realpath(event.project.path(label))
        if path in versions and versions[path] == files.version_of(path):
            loaded.add(label)
    return loaded


def forget_what_is_gone(event: Event) -> None:
    """At a session's start. A compaction reloads what was loaded from the first, unless an edit has changed that."""
    source, reports = event.input.source, _reports(event)
    if source == "compact":
        lasting = mapping(reports.get(_LASTING))
        if any(files.version_of(path) != version for path, version in lasting.items()):
            lasting = {}
        reports.set(**{_LASTING: lasting, _ON_DEMAND: {}})
    elif source == "resume":  # a new process, perhaps in another folder or with other settings
        reports.set(**{_LASTING: {}, _ON_DEMAND: {}})


def wait_for(event: Event, labels: list[str]) -> None:
    """The client reports its files side by side with the start, and in one burst."""
    deadline = time.monotonic() + _PATIENCE
    heard = 0
    while len(loaded_among(event, labels)) < len(labels) and time.monotonic() < deadline:
        time.sleep(_PAUSE)
        count = len(_versions(_reports(event)))
        if count > heard:
            heard = count
            deadline = time.monotonic() + _BETWEEN_REPORTS


def _reports(event: Event) -> Notes:
    return Notes(event.project, "sessions", f"{digest(event.session_id, event.input.agent)}.loaded")


def _versions(reports: Notes) -> dict[str, object]:
    return {**mapping(reports.get(_LASTING)), **mapping(reports.get(_ON_DEMAND))}
