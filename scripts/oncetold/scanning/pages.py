"""The digest's pages: masked lines under their sessions, within a fixed number of characters."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from oncetold.base.project import Project
from oncetold.base.textfile import counted, readable
from oncetold.masking import short_quote
from oncetold.parsers.transcripts.pasted import SESSION_PREFIX
from oncetold.scanning.digest import Saying

PAGE_LENGTH = 20_000
FRAME_LENGTH = 700  # of which this much is for the lines above and below the prompts
_HEAD, _TAIL = 110, 85  # people often put what they want last
_MASKED_IN_FULL = 1000
_NAME_LENGTH = 60
_UUID_LENGTH = 36


@dataclass
class DigestLine:
    wording: Saying
    text: str  # masked, as is the rest
    session: str
    skill: str
    in_use: str

    def __str__(self) -> str:
        said = self.wording.said
        times = f" ({len(said)}x in {counted(self.wording.sessions, 'session')})" if len(said) > 1 else ""
        in_use = f" [{self.in_use}]" if self.in_use else ""
        return f'{self.wording.reference}{times} "{self.text}"{in_use}'


def pages_of(wordings: list[Saying], project: Project, names: list[str]) -> Iterator[list[DigestLine]]:
    """Each page takes the next wordings that fit. Later pages are not masked until they are asked for."""
    page = _OpenPage()
    for wording in wordings:
        line = _line(wording, project, names)
        if not page.add(line):
            yield page.lines
            page = _OpenPage()
            page.add(line)
    if page.lines:
        yield page.lines


def printed(lines: list[DigestLine]) -> Iterator[str]:
    """In order of time, a session at a time."""
    sessions: defaultdict[str, list[DigestLine]] = defaultdict(list)
    for line in sorted(lines, key=lambda line: line.wording.newest.at):
        sessions[line.session].append(line)
    for members in sessions.values():
        yield _heading(members)
        yield from map(str, members)


class _OpenPage:
    def __init__(self) -> None:
        self.lines: list[DigestLine] = []
        self._sessions: defaultdict[str, list[DigestLine]] = defaultdict(list)
        self._room = PAGE_LENGTH - FRAME_LENGTH

    def add(self, line: DigestLine) -> bool:
        members = self._sessions[line.session]
        length = len(f"{_heading([*members, line])}\n{line}\n")
        if members:
            length -= len(f"{_heading(members)}\n")
        if length > self._room:
            return False
        self._room -= length
        members.append(line)
        self.lines.append(line)
        return True


def _heading(members: list[DigestLine]) -> str:
    skills = dict.fromkeys(f"/{line.skill}" for line in members if line.skill)
    return " ".join(["#", members[0].wording.newest.at[:10], members[0].session, *skills])


def _line(wording: Saying, project: Project, names: list[str]) -> DigestLine:
    newest = wording.newest
    skill = document = ""
    if ":" not in newest.skill:  # a plugin's skill is not the user's to edit
        skill = short_quote(readable(newest.skill), names, _NAME_LENGTH)
    if _may_guide_the_work(project, newest.document):
        document = short_quote(readable(project.label(newest.document)), names, _NAME_LENGTH)
    return DigestLine(wording, _excerpt(newest.text, names), _short_name(newest.session), skill, document)


def _short_name(session: str) -> str:
    if session.startswith(SESSION_PREFIX):
        return session[: len(SESSION_PREFIX) + 6]
    return session[:8] if len(session) == _UUID_LENGTH else readable(session[:_UUID_LENGTH])


def _may_guide_the_work(project: Project, path: str) -> bool:
    """A file that is gone, or that belongs elsewhere, such as a plan of the client's, cannot take an edit."""
    label = project.label(path) if path else ""
    is_inside = bool(label) and not (os.path.isabs(label) or label.startswith(("~/", "<config>/")))
    return is_inside and os.path.isfile(project.path(label))


def _excerpt(text: str, names: list[str]) -> str:
    """Masked whole and then cut, since the end of a secret may not look like one."""
    text = readable(text)
    if len(text) > _MASKED_IN_FULL:
        return short_quote(text, names, _HEAD + _TAIL)
    masked = short_quote(text, names, 2 * _MASKED_IN_FULL)
    if len(masked) <= _HEAD + _TAIL + len(" … "):
        return masked
    head = masked[:_HEAD].rpartition(" ")[0]
    tail = masked[-_TAIL:].partition(" ")[2]
    if len(head) < _HEAD // 2 or len(tail) < _TAIL // 2:  # a language without spaces
        head, tail = masked[:_HEAD], masked[-_TAIL:]
    return f"{head} … {tail}"
