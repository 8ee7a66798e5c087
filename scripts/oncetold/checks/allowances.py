"""The exceptions that the user has granted, each to one lesson's checks for one session. They stay on this machine."""

from collections.abc import Sequence
from typing import NamedTuple

from oncetold.core import dates, files, jsondata
from oncetold.core.ids import digest
from oncetold.core.jsondata import string
from oncetold.core.project import Project

_FILE = "allowances.jsonl"


class Allowance(NamedTuple):
    lesson: str  # its identity
    name: str
    paths: Sequence[str]  # as in a check; with none, it holds everywhere
    at: str
    session: str  # a digest of its id


def allowances(project: Project) -> list[Allowance]:
    """The allowances of all sessions, the oldest first."""
    granted: dict[tuple[str, ...], Allowance] = {}
    for row in jsondata.parse_lines(files.read(project.state_file(_FILE)))[0]:
        paths = row.get("paths")
        if not isinstance(paths, list):
            continue
        lesson, name, at, session = (string(row.get(field)) for field in ("lesson", "name", "at", "session"))
        allowance = Allowance(lesson, name, [string(path) for path in paths], at, session)
        key = (session, lesson, *allowance.paths)
        if row.get("withdrawn"):
            granted.pop(key, None)
        else:
            granted.setdefault(key, allowance)
    return list(granted.values())


def grant(
    project: Project, session_id: str, lesson: str, name: str, paths: Sequence[str], withdraws: bool = False
) -> None:
    row = Allowance(lesson, name, paths, dates.stamp(), digest(session_id))._asdict()
    with project.state_lock():
        jsondata.append_lines(project.state_file(_FILE), [{**row, "withdrawn": withdraws}])
