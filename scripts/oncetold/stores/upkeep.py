"""Keeps local state from growing without bound. Every step is atomic, so it may be cut short."""

from __future__ import annotations

import os
import time

from oncetold.base import clock, files, places
from oncetold.base.project import Project
from oncetold.stores import counters, written
from oncetold.stores.sessions import told_notes
from oncetold.stores.signals import SignalLog

_KEPT_DAYS = {"sessions": 14, "proposals": 90, "indexes": 30, written.FOLDER: written.KEPT_DAYS}


def tidy_daily(project: Project) -> None:
    told = told_notes(project)
    if told.get("tidied") == clock.today():
        return
    told.set(tidied=clock.today())
    SignalLog(project).compact()
    counters.compact(project)
    for folder, days in _KEPT_DAYS.items():
        for name in files.names_in(project.state_file(folder)):
            _remove_if_older(project.state_file(folder, name), days)
    for name in files.names_in(project.state):
        if name.endswith(".tmp"):
            _remove_if_older(project.state_file(name), 1)
    for name in files.names_in(places.local("warned")):
        _remove_if_older(places.local("warned", name), _KEPT_DAYS["sessions"])
    for name in files.names_in(places.local("projects")):
        if _is_older(places.local("projects", name), counters.KEPT_DAYS):
            import shutil

            shutil.rmtree(places.local("projects", name), ignore_errors=True)


def _remove_if_older(path: str, days: int) -> None:
    if _is_older(path, days):
        files.remove(path)


def _is_older(path: str, days: int) -> bool:
    try:
        return os.stat(path).st_mtime < time.time() - days * clock.DAY
    except FileNotFoundError:
        return False
