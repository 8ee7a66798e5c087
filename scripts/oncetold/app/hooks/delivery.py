"""Gives lessons to the agent. One that an instruction file has already put into its context is not given twice."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable
from functools import lru_cache

from oncetold.app.hooks.event import Event
from oncetold.core import files
from oncetold.core.ids import digest
from oncetold.core.jsondata import Row, mapping
from oncetold.core.state import Notes
from oncetold.lessons import counters
from oncetold.lessons.index import Index
from oncetold.lessons.recall import Card

HOW_TO_USE = "Follow them unasked. When one shapes your work, say so in one line with its id."
_LASTING, _ON_DEMAND = "lasting", "on_demand"  # each maps a real path to the version that was loaded
_PATIENCE, _BETWEEN_REPORTS, _PAUSE = 1.5, 0.5, 0.01  # seconds


@lru_cache(maxsize=1)
def index_of(event: Event) -> Index:
    """The index is kept out of `Event`, since the hooks around a call must not import it."""
    return Index(event.project, event.warn)


def deliver(event: Event, heading: str, cards: list[Card]) -> None:
    event.reply.for_agent += [heading, *[card.line for card in cards]]


def count_delivery(event: Event, cards: list[Card]) -> None:
    """Call once the reply is complete, since this also counts the characters that it adds."""
    events = [counters.event(counters.CONTEXT, [], len("\n".join(event.reply.for_agent)))]
    if cards:
        events.append(counters.event(counters.DELIVERED, [card.identity for card in cards]))
    counters.record(event.project, events)
    if any(card.is_unused for card in cards):
        counters.mark_flags_as_changed(event.project)


def on_file_loaded(event: Event) -> None:
    reported = event.input.loaded_file
    if reported and "\0" not in reported:
        note_as_loaded(event, files.absolute(reported, event.input.folder))


def note_as_loaded(event: Event, path: str) -> None:
    group = _ON_DEMAND if event.input.is_loaded_on_demand else _LASTING
    loaded = {os.path.realpath(path): files.version_of(path)}
    _reports(event).change(lambda data: {group: mapping(data.get(group)) | loaded})


def loaded_among(event: Event, labels: Iterable[str]) -> set[str]:
    """Those of these files that are in the agent's context, and have not changed since."""
    versions = _loaded_versions(event)
    loaded = set()
    for label in labels:
        path = os.path.realpath(event.project.path(label))
        if path in versions and versions[path] == files.version_of(path):
            loaded.add(label)
    return loaded


def wait_until_loaded(event: Event, labels: list[str]) -> None:
    """Waits for the client to report its files, which it does in one burst while this hook runs."""
    deadline = time.monotonic() + _PATIENCE
    heard = 0
    while len(loaded_among(event, labels)) < len(labels) and time.monotonic() < deadline:
        time.sleep(_PAUSE)
        count = len(_loaded_versions(event))
        if count > heard:
            heard = count
            deadline = time.monotonic() + _BETWEEN_REPORTS


def forget_unloaded_files(event: Event) -> None:
    """A compaction reloads what was loaded from the first, unless an edit has changed that."""
    source, reports = event.input.source, _reports(event)
    if source not in ("compact", "resume"):
        return
    lasting = mapping(reports.get(_LASTING))
    is_edited = any(files.version_of(path) != version for path, version in lasting.items())
    if is_edited or source == "resume":  # a new process, perhaps in another folder or with other settings
        lasting = {}
    reports.set(**{_LASTING: lasting, _ON_DEMAND: {}})


def _reports(event: Event) -> Notes:
    return Notes(event.project, "sessions", f"{digest(event.session_id, event.input.agent)}.loaded")


def _loaded_versions(event: Event) -> Row:
    reports = _reports(event)
    return mapping(reports.get(_LASTING)) | mapping(reports.get(_ON_DEMAND))
