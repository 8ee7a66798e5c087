"""The dialog's text. It is built from the staged changes, so what the user reads is what would be written."""

from __future__ import annotations

import json
import re
import textwrap
from itertools import groupby

from oncetold.core.errors import Stale
from oncetold.core.ids import digest
from oncetold.core.jsondata import Row
from oncetold.core.project import Project
from oncetold.core.text import one_line, readable
from oncetold.proposals import staging
from oncetold.proposals.changes import Change
from oncetold.proposals.plan import Plan
from oncetold.proposals.proposal import ANSWERS, Proposal

MAX_LENGTH = 1800  # the client refuses a question of about 2,000 UTF-16 units
MAX_QUESTIONS = 4
_ASKED_BY_A_STAND_IN = ("lesson", "guard")
_MAX_ROWS, _COLUMNS = 20, 94  # what the client leaves for a question in a terminal of 100 by 32
_PROPOSAL_ID = re.compile(r"\bp-[0-9a-f]{10}\b")


def question_for(project: Project, proposal: Proposal) -> Row:
    """One item of AskUserQuestion's `questions`."""
    try:
        plan: Plan | None = Plan(project, proposal.changes)
    except Stale:
        plan = None
    title = one_line(proposal.title, 200)
    opening = opening_lines(proposal)
    changes = _changes_text(project, proposal, plan)
    closing = _with_notes_of(plan, closing_lines(proposal))
    text = _joined(title, opening, changes, f"{closing}\n{_tag(proposal)}")
    to_the_screen = bool(opening) or proposal.kind == "lesson"  # then the point is made before anything is cut
    if _length(text) > MAX_LENGTH or (to_the_screen and _rows(text) > _MAX_ROWS):
        text = "\n".join(filter(None, (title, opening, changes, closing, _tag(proposal))))
    if _length(text) > MAX_LENGTH or (to_the_screen and _rows(text) > _MAX_ROWS):
        whole = _joined(title, opening, plan.diff() if plan else changes, closing)
        path = staging.save(project, f"{proposal.id}.diff", f"{whole}\n".encode())
        pointer = f"Too long to show here. Read the whole change before you answer: {path}"
        shown = "\n".join(filter(None, (opening, changes)))
        if proposal.card and not proposal.lessons:  # a loop or a run, whose card stands for its files
            pointer = f"That is the gist. Read the whole change in {path}"
            shown = opening
        ending = "\n".join(filter(None, (pointer, _cut(closing, 600), _tag(proposal))))
        text = _joined(title, _fitted(shown, _joined(title, ending), to_the_screen), ending)
    options = [{"label": label, "description": words} for label, words in ANSWERS[proposal.answers].items()]
    return {"question": text, "header": "oncetold", "multiSelect": False, "options": options}


def printed_question_for(project: Project, proposal: Proposal) -> Row:
    """For the agent to ask. Where it has just drafted every word, a stand-in will do: the hook supplies the text."""
    if proposal.kind not in _ASKED_BY_A_STAND_IN:
        return question_for(project, proposal)
    options = [{"label": label, "description": label} for label in ANSWERS[proposal.answers]]
    return {"question": f"Save? {_tag(proposal)}", "header": "oncetold", "multiSelect": False, "options": options}


def _tag(proposal: Proposal) -> str:
    return f"[oncetold {proposal.id}]"


def opening_lines(proposal: Proposal) -> str:
    """What checks would do comes from the changes themselves, so that it cannot differ from what is written."""
    headlines = [line for change in proposal.changes for line in change.headline()]
    return "\n".join([*map(readable, headlines), *map(one_line, proposal.card)])


def closing_lines(proposal: Proposal) -> str:
    evidence = proposal.evidence
    source = "reported by the agent"
    if evidence.source == "terminal":
        source = "typed in a terminal"
    elif evidence.captured:
        source = {"scan": "captured by a scan", "file": "found in your file"}.get(evidence.source, "captured by a hook")
    quote = [f'Evidence ({source}): "{one_line(evidence.quote)}"'] if evidence.quote else []
    link = [f"Link: {one_line(proposal.link)}"] if proposal.link else []
    return "\n".join([*quote, *link, *(f"Note: {one_line(note)}" for note in proposal.notes)])


def _with_notes_of(plan: Plan | None, closing: str) -> str:
    """The first says what else is written, so it goes where no cut can reach it."""
    if not plan:
        return closing
    notes = [f"Note: {one_line(note)}" for note in plan.notes]
    return "\n".join(filter(None, [*notes[:1], closing, *notes[1:]]))


def ids_named_in(question: object) -> list[str]:
    """The last one first: that is where our own tag stands, after any text of the user's."""
    if not isinstance(question, dict):
        return []
    return _PROPOSAL_ID.findall(f"{question.get('options')} {question.get('header')} {question.get('question')}")[::-1]


def seal(proposal: Proposal, question_text: str) -> str:
    """Ties an answer to the text that was shown and to the changes that it stood for."""
    return digest(question_text, proposal.root, json.dumps([change.to_row() for change in proposal.changes]))


def _changes_text(project: Project, proposal: Proposal, plan: Plan | None) -> str:
    lines = []
    for (path, part), group in groupby(plan.changes if plan else proposal.changes, lambda c: (c.path, c.subheading())):
        if described := [line for change in group for line in _not_shown_elsewhere(change, proposal)]:
            lines.append(one_line(", ".join(filter(None, (f"In {project.display(path)}", part)))) + ":")
            lines += [f"  {line}" for text in described for line in readable(text).splitlines()]
    return "\n".join(lines)


def _not_shown_elsewhere(change: Change, proposal: Proposal) -> list[str]:
    headline = change.headline()
    said_again = re.compile(rf'(?:^Why: | |^)(?:The user said|Evidence): "{re.escape(proposal.evidence.quote)}"\.?$')
    lines = [line for line in change.describe() if line not in headline]
    return [said_again.sub("", line) for line in lines if not said_again.fullmatch(line)]


def _joined(*paragraphs: str) -> str:
    return "\n\n".join(paragraph.strip("\n") for paragraph in paragraphs if paragraph)


def _fitted(body: str, around: str, to_the_screen: bool) -> str:
    """As much of the start of `body` as there is room for beside the text around it."""
    lines = _cut(body, MAX_LENGTH - _length(around) - 10).split("\n")
    while to_the_screen and len(lines) > 1 and _rows(_joined(around, "\n".join(lines))) > _MAX_ROWS:
        lines.pop()
    return "\n".join(lines)


def _rows(text: str) -> int:
    return sum(len(textwrap.wrap(line, _COLUMNS)) or 1 for line in text.split("\n"))


def _length(text: str) -> int:
    return len(text.encode("utf-16-le", "replace")) // 2


def _cut(text: str, room: int) -> str:
    return text if _length(text) <= room else text.encode("utf-16-le")[: 2 * room].decode("utf-16-le", "ignore") + "…"
