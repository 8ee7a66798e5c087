"""Fills the digest's pages with masked lines."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from oncetold.clients.transcripts.pasted import SESSION_PREFIX
from oncetold.core.project import Project
from oncetold.core.text import counted, readable
from oncetold.masking.levels import mask, short_quote
from oncetold.scanning.digest import Wording

_EXTRAS_SHARE = 0.15  # of a page, while follow-up prompts wait
PAGE_LENGTH = 20_000
_FRAME_LENGTH = 700  # of which this much is for the lines above and below the prompts
_HEAD, _TAIL = 110, 85  # people often put what they want last
_MASKED_IN_FULL = 1000
_NAME_LENGTH = 60
_UUID_LENGTH = 36


@dataclass
class DigestLine:
    wording: Wording
    text: str  # masked, as is the rest
    session: str
    skill: str
    document: str

    def __str__(self) -> str:
        said, newest = self.wording.said, self.wording.newest
        parts = [self.wording.reference]
        if len(said) > 1:
            places = counted(self.wording.sessions, "pull request" if newest.comment else "session")
            parts.append(f"({len(said)}x in {places})")
        if newest.is_outsiders:
            parts.append("(outsider)")
        parts.append(f'"{self.text}"')
        if self.document:
            parts.append(f"[{self.document}]")
        return " ".join(parts)


def pages_of(wordings: list[Wording], project: Project, names: list[str]) -> Iterator[list[DigestLine]]:
    """Each page takes the next wordings that fit. Later pages are not masked until they are asked for."""
    while wordings:
        page = _OpenPage()
        for wording in _sparing_follow_ups(wordings, page):
            if not page.add(_line(wording, project, names)):
                break
        yield page.lines
        shown = {line.wording.reference for line in page.lines}
        wordings = [wording for wording in wordings if wording.reference not in shown]


class _OpenPage:
    def __init__(self) -> None:
        self.lines: list[DigestLine] = []
        self.taken_by_extras = 0
        self._sessions: defaultdict[str, list[DigestLine]] = defaultdict(list)
        self._room = PAGE_LENGTH - _FRAME_LENGTH

    def add(self, line: DigestLine) -> bool:
        members = self._sessions[line.session]
        length = len(f"{_heading([*members, line])}\n{line}\n")
        if members:
            length -= len(f"{_heading(members)}\n")
        if length > self._room:
            return False
        self._room -= length
        if line.wording.is_extra:
            self.taken_by_extras += length
        members.append(line)
        self.lines.append(line)
        return True


def _sparing_follow_ups(wordings: list[Wording], page: _OpenPage) -> Iterator[Wording]:
    """Once extras have had their share of the page, the rest of them come after all follow-up prompts."""
    put_off = []
    for wording in wordings:
        if wording.is_extra and page.taken_by_extras > _EXTRAS_SHARE * PAGE_LENGTH:
            put_off.append(wording)
        else:
            yield wording
    yield from put_off


def printed(lines: list[DigestLine]) -> Iterator[str]:
    """In order of time, a session at a time."""
    sessions: defaultdict[str, list[DigestLine]] = defaultdict(list)
    for line in sorted(lines, key=lambda line: line.wording.newest.at):
        sessions[line.session].append(line)
    for members in sessions.values():
        yield _heading(members)
        yield from map(str, members)


def _heading(members: list[DigestLine]) -> str:
    skills = dict.fromkeys(f"/{line.skill}" for line in members if line.skill)
    return " ".join(["#", members[0].wording.newest.at[:10], members[0].session, *skills])


def _line(wording: Wording, project: Project, names: list[str]) -> DigestLine:
    newest = wording.newest
    text = _excerpt(newest.text, names)
    if newest.comment:
        name = short_quote(readable(newest.document.rpartition("/")[2]), names, _NAME_LENGTH)
        return DigestLine(wording, text, mask(newest.session[-_NAME_LENGTH:], names), "", name)
    skill = document = ""
    if ":" not in newest.skill:  # a plugin's skill is not the user's to edit
        skill = short_quote(readable(newest.skill), names, _NAME_LENGTH)
    if _may_guide_the_work(project, newest.document):
        document = short_quote(readable(project.label(newest.document)), names, _NAME_LENGTH)
    return DigestLine(wording, text, _short_name(newest.session), skill, document)


def _short_name(session: str) -> str:
    if session.startswith(SESSION_PREFIX):
        return session[: len(SESSION_PREFIX) + 6]
    if len(session) == _UUID_LENGTH:
        return session[:8]
    return readable(session[:_UUID_LENGTH])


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
