"""One page of the digest: its masked lines, and the references by which a draft may cite them."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from oncetold.clients.transcripts.pasted import SESSION_PREFIX
from oncetold.core.errors import Problem
from oncetold.core.jsondata import Row
from oncetold.core.project import Project
from oncetold.core.text import counted, readable
from oncetold.masking.levels import mask, short_quote
from oncetold.masking.names import denied_names
from oncetold.scanning.digest import Ask, Wording, ranked, undecided, weighed
from oncetold.scanning.signals import COMMENT, OUTSIDER, PROMPT, References, Reviews, SignalLog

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

    def row(self) -> Row:
        newest = self.wording.newest
        row = {
            "ref": self.wording.reference,
            "text": self.text,
            "date": newest.at[:10],
            "session": readable(newest.session),
            "times": len(self.wording.said),
            "sessions": self.wording.sessions,
        }
        if newest.comment:
            row.update(session=self.session, outsider=newest.is_outsiders)
        return row


@dataclass
class Page:
    number: int
    lines: list[DigestLine]  # in order of time
    total: int  # lines on all pages
    later: int  # lines on the pages after this one
    decided: int  # prompts that are left out for that reason

    def printed(self) -> Iterator[str]:
        """A session at a time."""
        sessions = defaultdict(list)
        for line in self.lines:
            sessions[line.session].append(line)
        for members in sessions.values():
            yield _heading(members)
            yield from map(str, members)

    def row(self) -> Row:
        next_page = self.number + 1 if self.later else None
        rows = [line.row() for line in self.lines]
        return {"page": self.number, "next_page": next_page, "total": self.total, "prompts": rows}


def page_of(project: Project, asks: list[Ask], number: int, only_new: bool, store: bool) -> Page:
    """Each page takes the next wordings that fit."""
    names = denied_names(project)
    asks = weighed(asks, names)
    signal_ids = undecided(asks, SignalLog(project).all(), names)
    wordings = ranked([ask for ask in asks if ask.id in signal_ids])
    if only_new:
        covered = Reviews(project).covered()
        wordings = [wording for wording in wordings if any(ask.prompt_id not in covered for ask in wording.said)]
    total = len(wordings)
    for earlier in range(number):
        if not wordings and number > 1:
            raise Problem(f"--page {number}: this digest has {counted(earlier, 'page')}; ask for an earlier one")
        lines = _filled(wordings, project, names)
        shown = {line.wording.reference for line in lines}
        wordings = [wording for wording in wordings if wording.reference not in shown]
    if store:
        References(project).keep([_stored(line.wording, signal_ids, names) for line in lines])
    lines.sort(key=lambda line: line.wording.newest.at)
    decided = {ask.prompt_id for ask in asks if ask.id not in signal_ids}
    return Page(number, lines, total, len(wordings), len(decided))


def _filled(wordings: list[Wording], project: Project, names: list[str]) -> list[DigestLine]:
    """Once extras have had their share of the page, the rest of them come after all follow-up prompts."""
    room, room_for_extras = PAGE_LENGTH - _FRAME_LENGTH, _EXTRAS_SHARE * PAGE_LENGTH
    queue, lines = list(wordings), []
    sessions: defaultdict[str, list[DigestLine]] = defaultdict(list)
    for position, wording in enumerate(queue):
        if wording.is_extra and room_for_extras < 0 and position < len(wordings):
            queue.append(wording)
            continue
        line = _line(wording, project, names)
        members = sessions[line.session]
        length = len(f"{_heading([*members, line])}\n{line}\n")
        if members:
            length -= len(f"{_heading(members)}\n")
        room -= length
        if room < 0:
            break
        if wording.is_extra:
            room_for_extras -= length
        members.append(line)
        lines.append(line)
    return lines


def _stored(wording: Wording, signal_ids: dict[str, str], names: list[str]) -> Row:
    said = []
    for ask in wording.said:
        row = {"id": signal_ids[ask.id], "session": ask.session, "at": ask.at}
        if ask.comment:
            row.update(link=ask.comment.link, author=ask.comment.author, standing=OUTSIDER if ask.is_outsiders else "")
        said.append(row)
    kind = COMMENT if wording.newest.comment else PROMPT
    return {"ref": wording.reference, "kind": kind, "quote": short_quote(wording.newest.text, names), "said": said}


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
