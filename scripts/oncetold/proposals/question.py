"""The dialog's text. It is built from the staged changes, so what the user reads is what would be written."""

from __future__ import annotations

import json
import re
import textwrap
from contextlib import suppress
from itertools import groupby

from oncetold.core.errors import Stale
from oncetold.core.ids import digest
from oncetold.core.jsondata import Row
from oncetold.core.project import Project
from oncetold.core.text import one_line, readable
from oncetold.proposals import bookkeeping, staging
from oncetold.proposals.changes import LOCAL, Change
from oncetold.proposals.decision import can_drop_quote, commits_quote
from oncetold.proposals.plan import Plan
from oncetold.proposals.proposal import ANSWERS, QUOTE_LEAD, Evidence, Proposal

MAX_LENGTH = 1800  # the client refuses a question of about 2,000 UTF-16 units
_MAX_CLOSING = 600
_ROWS, _COLUMNS = 24, 94  # what the client leaves for a question and its answers in a terminal of 100 by 32
_ROWS_OF_AN_ANSWER = 2
_FILLED_IN_BY_THE_HOOK = ("lesson", "guard")  # kinds
_CAPTURED = {"scan": "captured by a scan", "file": "found in your file", "review": "from a code review"}
_PROPOSAL_ID = re.compile(r"\bp-[0-9a-f]{10}\b")


def question_for(project: Project, proposal: Proposal) -> Row:
    """One item of AskUserQuestion's `questions`."""
    plan = None
    with suppress(Stale):  # a yes will say why it no longer fits
        plan = bookkeeping.planned(project, proposal.changes)
    closing, answers = closing_and_answers(proposal, plan)
    return _question(_text(project, proposal, plan, closing, _ROWS - _ROWS_OF_AN_ANSWER * len(answers)), answers)


def printed_question_for(project: Project, proposal: Proposal) -> Row:
    """For the agent to ask. Where it has just drafted every word, the tag will do: the hook supplies the text."""
    if proposal.kind not in _FILLED_IN_BY_THE_HOOK:
        return question_for(project, proposal)
    return _question(f"Save? {_tag(proposal)}", {label: label for label in ANSWERS[proposal.answers]})


def ids_named_in(question: object) -> list[str]:
    """The last one first: that is where our own tag stands, after any text of the user's."""
    if not isinstance(question, dict):
        return []
    return _PROPOSAL_ID.findall(f"{question.get('options')} {question.get('header')} {question.get('question')}")[::-1]


def seal(proposal: Proposal, question_text: str) -> str:
    """Ties an answer to the text that was shown and to the changes that it stood for."""
    changes = [change.to_row() for change in proposal.changes]
    return digest(question_text, proposal.root, json.dumps([changes, proposal.unquoted]))


def opening_lines(proposal: Proposal) -> str:
    """What checks would do comes from the changes themselves, so that it cannot differ from what is written."""
    headlines = [line for change in proposal.changes for line in change.headline()]
    return "\n".join([*map(readable, headlines), *map(one_line, proposal.card)])


def closing_and_answers(proposal: Proposal, plan: Plan | None) -> tuple[str, dict[str, str]]:
    """The plan's first note says what else is written, so it goes where no cut can reach it."""
    answers = dict(ANSWERS[proposal.answers])
    plan_notes = plan.notes if plan else []
    lines = [f"Note: {note}" for note in plan_notes[:1]]
    if proposal.evidence.quote:
        lines.append(f'Evidence ({_origin(proposal.evidence)}): "{proposal.evidence.quote}"')
    if plan and commits_quote(plan, proposal):
        lines[-1] += " (this quote will be committed)"
        if can_drop_quote(proposal):
            answers[proposal.accept_without_quote] = "The same, and your words are not committed"
    if proposal.link:
        lines.append(f"Link: {proposal.link}")
    lines += [f"Note: {note}" for note in [*proposal.notes, *plan_notes[1:]]]
    return "\n".join(map(one_line, lines)), answers


def _origin(evidence: Evidence) -> str:
    if evidence.source == "terminal":
        return "typed in a terminal"
    if evidence.captured:
        return _CAPTURED.get(evidence.source, "captured by a hook")
    return "reported by the agent"


def _question(text: str, answers: dict[str, str]) -> Row:
    options = [{"label": label, "description": words} for label, words in answers.items()]
    return {"question": text, "header": "oncetold", "multiSelect": False, "options": options}


def _tag(proposal: Proposal) -> str:
    return f"[oncetold {proposal.id}]"


def _text(project: Project, proposal: Proposal, plan: Plan | None, closing: str, rows: int) -> str:
    """All of it if it fits, with blank lines or without. Otherwise its start, and a file that holds the whole."""
    title, opening, tag = one_line(proposal.title, 200), opening_lines(proposal), _tag(proposal)
    changes = _changes_text(project, proposal, plan.changes if plan else proposal.changes)
    if not (opening or proposal.kind == "lesson"):  # only these make their point before anything is cut
        rows = MAX_LENGTH
    parts = (title, opening, changes, _lines(closing, tag))
    for text in (_paragraphs(*parts), _lines(*parts)):
        if _length(text) <= MAX_LENGTH and _rows(text) <= rows:
            return text
    whole = _paragraphs(title, opening, plan.diff() if plan else changes, closing)
    path = staging.save(project, f"{proposal.id}.diff", f"{whole}\n".encode())
    kept = closing.split("\n")
    while proposal.kind == "lesson" and len(kept) > 1 and kept.pop().startswith("Note: "):
        text = _lines(title, opening, changes, *kept, f"More notes: {path}", tag)  # the lesson matters more
        if _length(text) <= MAX_LENGTH and _rows(text) <= rows:
            return text
    pointer = f"Too long to show here. Read the whole change before you answer: {path}"
    if proposal.card and not (proposal.lessons or proposal.kind == "erase"):  # a loop's or run's card is enough
        pointer, changes = f"That is the gist. Read the whole change in {path}", ""
    ending = _lines(pointer, _cut(closing, _MAX_CLOSING), tag)
    shown = _cut(_lines(opening, changes), MAX_LENGTH - _length(title + ending) - 10).split("\n")
    while len(shown) > 1 and _rows(_lines(title, *shown, ending)) > rows:
        shown.pop()
    return _lines(title, *shown, ending)


def _changes_text(project: Project, proposal: Proposal, changes: list[Change]) -> str:
    lines = []
    for (path, part), group in groupby(changes, lambda change: (change.path, change.subheading())):
        described = [line for change in group for line in _not_shown_elsewhere(change, proposal)]
        described = [line for text in described for line in readable(text).splitlines()]
        if path == LOCAL:
            lines += described
        elif described:
            lines.append(one_line(", ".join(filter(None, (f"In {project.display(path)}", part)))) + ":")
            lines += [f"  {line}" for line in described]
    return "\n".join(lines)


def _not_shown_elsewhere(change: Change, proposal: Proposal) -> list[str]:
    headline = change.headline()
    said_again = re.compile(rf'(?:^Why: | |^){QUOTE_LEAD}: "{re.escape(proposal.evidence.quote)}"\.?$')
    lines = [line for line in change.describe() if line not in headline]
    return [said_again.sub("", line) for line in lines if not said_again.fullmatch(line)]


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(part.strip("\n") for part in parts if part)


def _lines(*parts: str) -> str:
    return "\n".join(filter(None, parts))


def _rows(text: str) -> int:
    return sum(len(textwrap.wrap(line, _COLUMNS)) or 1 for line in text.split("\n"))


def _length(text: str) -> int:
    return len(text.encode("utf-16-le", "replace")) // 2


def _cut(text: str, room: int) -> str:
    if _length(text) <= room:
        return text
    return text.encode("utf-16-le")[: 2 * room].decode("utf-16-le", "ignore") + "…"
