"""The question that a proposal puts to the user, and what each answer does.

The question is built from the staged changes, so what the user reads is what would be written.
"""

from __future__ import annotations

import json
import re
import textwrap
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby

from oncetold.clients.protocol import Question, current_session_id
from oncetold.core import git
from oncetold.core.errors import Problem, Stale
from oncetold.core.ids import digest
from oncetold.core.project import MAIN, Project
from oncetold.core.text import one_line, readable
from oncetold.lessons import history
from oncetold.masking.names import spans_of
from oncetold.proposals import bookkeeping, journal, staging
from oncetold.proposals.changes import LOCAL, Change
from oncetold.proposals.plan import Plan
from oncetold.proposals.proposal import ANSWERS, LATER, POSTPONED, QUOTE_LEAD, REDO, Evidence, Proposal
from oncetold.proposals.queue import Queue, keep_copy
from oncetold.scanning.signals import REJECTED, SignalLog

MAX_LENGTH = 1800  # the client refuses a question of about 2,000 UTF-16 units
_MAX_CLOSING = 600
_ROWS, _COLUMNS = 24, 94  # for a question and its answers, in a terminal of 100 by 32
_ROWS_OF_AN_ANSWER = 2
_CAPTURED = {"scan": "captured by a scan", "file": "found in your file", "review": "from a code review"}
_PROPOSAL_ID = re.compile(r"\bp-[0-9a-f]{10}\b")


def question_for(project: Project, proposal: Proposal) -> Question:
    project, plan = proposal.checkout(project), None
    with suppress(Stale):  # a yes will say why it no longer fits
        plan = bookkeeping.planned(project, proposal.changes)
    dialog = Dialog(project, proposal, plan)
    return _question(dialog.text(), dialog.answers)


def printed_question_for(project: Project, proposal: Proposal) -> Question:
    """The question as the agent gets it. For its own words a stub will do, which the hook fills."""
    if proposal.kind not in ("lesson", "guard"):
        return question_for(project, proposal)
    return _question(f"Save? {_tag(proposal)}", {label: label for label in ANSWERS[proposal.answers]})


def _question(text: str, answers: dict[str, str]) -> Question:
    options = [{"label": label, "description": words} for label, words in answers.items()]
    return {"question": text, "header": "oncetold", "multiSelect": False, "options": options}


def _tag(proposal: Proposal) -> str:
    return f"[oncetold {proposal.id}]"


def proposal_named_in(project: Project, text: str) -> Proposal | None:
    """The open proposal that is named last, since our tag stands after any text of the user's."""
    named = map(Queue(project).get, reversed(_PROPOSAL_ID.findall(text)))
    return next(filter(None, named), None)


def seal(proposal: Proposal, question_text: str) -> str:
    """Ties an answer to the text that was shown and to the changes that it stood for."""
    changes = [change.to_row() for change in proposal.changes]
    return digest(question_text, proposal.root, json.dumps([changes, proposal.unquoted]))


class Dialog:
    """The parts of a question. There is no plan if the proposal no longer fits its files."""

    def __init__(self, project: Project, proposal: Proposal, plan: Plan | None) -> None:
        self._project, self._proposal, self._plan = project, proposal, plan
        # What checks would do comes from the changes, so that it cannot differ from what is written.
        headlines = [readable(line) for change in proposal.changes for line in change.headline()]
        self.opening = "\n".join([*headlines, *map(one_line, proposal.card)])
        self.answers = dict(ANSWERS[proposal.answers])
        # The plan's first note says what else is written, so it goes where no cut can reach it.
        plan_notes = plan.notes if plan else []
        lines = [f"Note: {note}" for note in plan_notes[:1]]
        if proposal.evidence.quote:
            lines.append(f'Evidence ({_origin(proposal.evidence)}): "{proposal.evidence.quote}"')
            if plan and _commits_quote(plan, proposal):
                lines[-1] += " (this quote will be committed)"
                if _without_quote(proposal):
                    self.answers[proposal.accept_without_quote] = "The same, and your words are not committed"
        if proposal.link:
            lines.append(f"Link: {proposal.link}")
        lines += [f"Note: {note}" for note in proposal.notes + plan_notes[1:]]
        self.closing = "\n".join(map(one_line, lines))

    def text(self) -> str:
        """The whole question if it fits, or else its start and the path of a file with the rest."""
        proposal, opening, closing = self._proposal, self.opening, self.closing
        title, changes, tag = one_line(proposal.title, 200), self._changes(), _tag(proposal)
        parts = (title, opening, changes, _lines(closing, tag))
        for text in (_paragraphs(*parts), _lines(*parts)):
            if self._fits(text):
                return text
        whole = _paragraphs(title, opening, self._plan.diff() if self._plan else changes, closing)
        path = staging.save(self._project, f"{proposal.id}.diff", f"{whole}\n".encode())

        kept = closing.split("\n")  # a lesson matters more than its notes
        while proposal.kind == "lesson" and len(kept) > 1 and kept.pop().startswith("Note: "):
            text = _lines(title, opening, changes, *kept, f"More notes: {path}", tag)
            if self._fits(text):
                return text

        pointer = f"Too long to show here. Read the whole change before you answer: {path}"
        if proposal.card and not (proposal.lessons or proposal.kind == "erase"):  # a loop's or a run's
            pointer, changes = f"That is the gist. Read the whole change in {path}", ""
        ending = _lines(pointer, _cut(closing, _MAX_CLOSING), tag)
        shown = _cut(_lines(opening, changes), MAX_LENGTH - _length(title + ending) - 10).split("\n")
        while len(shown) > 1 and not self._fits_the_screen(_lines(title, *shown, ending)):
            shown.pop()
        return _lines(title, *shown, ending)

    def _fits(self, text: str) -> bool:
        return _length(text) <= MAX_LENGTH and self._fits_the_screen(text)

    def _fits_the_screen(self, text: str) -> bool:
        if not (self.opening or self._proposal.kind == "lesson"):
            return True  # only those make their point before anything is cut; the others scroll
        rows = sum(len(textwrap.wrap(line, _COLUMNS)) or 1 for line in text.split("\n"))
        return rows + _ROWS_OF_AN_ANSWER * len(self.answers) <= _ROWS

    def _changes(self) -> str:
        changes = self._plan.changes if self._plan else self._proposal.changes
        lines = []
        for (path, part), group in groupby(changes, lambda change: (change.path, change.subheading())):
            described = [line for change in group for line in self._described(change)]
            if path == LOCAL:
                lines += described
            elif described:
                place = ", ".join(filter(None, (self._project.display(path), part)))
                lines += [one_line(f"In {place}") + ":", *(f"  {line}" for line in described)]
        return "\n".join(lines)

    def _described(self, change: Change) -> list[str]:
        """A change's lines, less its headline and the quote, which are shown elsewhere."""
        quoting = re.compile(rf'(?:^Why: | |^){QUOTE_LEAD}"{re.escape(self._proposal.evidence.quote)}"\.?$')
        headline, lines = change.headline(), []
        for line in change.describe():
            if line not in headline:
                lines += readable(quoting.sub("", line)).splitlines()
        return lines


def _origin(evidence: Evidence) -> str:
    if evidence.source == "terminal":
        return "typed in a terminal"
    if evidence.captured:
        return _CAPTURED.get(evidence.source, "captured by a hook")
    return "reported by the agent"


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(part.strip("\n") for part in parts if part)


def _lines(*parts: str) -> str:
    return "\n".join(filter(None, parts))


def _length(text: str) -> int:
    return len(text.encode("utf-16-le", "replace")) // 2


def _cut(text: str, room: int) -> str:
    if _length(text) <= room:
        return text
    return text.encode("utf-16-le")[: 2 * room].decode("utf-16-le", "ignore") + "…"


def _commits_quote(plan: Plan, proposal: Proposal) -> bool:
    """Whether a yes would write the quoted words into a file that git shares."""
    if proposal.kind == "erase":
        return False
    holders = _files_quoting(proposal.evidence, plan.changes)
    if "quote" in bookkeeping.Record(plan, proposal).shared:
        holders.add(history.PROJECT_FILE)
    paths = {label.removeprefix(MAIN) for label in holders - history.private_among(plan.project, holders)}
    return bool(paths) and paths != git.ignored(plan.project, list(paths))


def _without_quote(proposal: Proposal) -> Proposal | None:
    """The proposal without the user's words; None if they are the change itself, as with `add`."""
    changes = [change.substituted(proposal.unquoted) for change in proposal.changes]
    if not proposal.evidence.quote or _files_quoting(proposal.evidence, changes):
        return None
    return replace(proposal, changes=changes, evidence=replace(proposal.evidence, quote=""))


def _files_quoting(evidence: Evidence, changes: list[Change]) -> set[str]:
    words = evidence.whole_words.replace("\\", "")  # an entry escapes some of them
    return {change.path for change in changes if spans_of(words, "\n".join(change.describe()).replace("\\", ""))}


@dataclass
class Announcement:
    for_agent: str
    for_user: str = ""


def decide(project: Project, proposal: Proposal, answer: str) -> Announcement:
    """Carries out an answer. Any that is not one of the labels is a request to edit."""
    with journal.write_lock():
        earlier_trouble = ""
        try:
            journal.finish_interrupted()
        except Problem as error:  # it may be another project's, and is no reason to refuse this answer
            earlier_trouble = f"Also, {error}."
        try:
            outcome = _carry_out(project, proposal, answer)
        except Stale as error:
            _keep_waiting(project, proposal, REDO)
            cure = "Draft it against the files as they are now, propose it and ask again."
            outcome = Announcement(f"Nothing was written: {error}. {cure}", f"Not saved: {error}.")
    outcome.for_user = f"{outcome.for_user} {earlier_trouble}".strip()
    return outcome


def _carry_out(project: Project, proposal: Proposal, answer: str) -> Announcement:
    if proposal.id not in staging.staged_files(project):
        return Announcement(f"{proposal.id} was decided already, so nothing more was written.")
    if answer == proposal.accept:
        return _accept(proposal.checkout(project), proposal)
    if answer == proposal.accept_without_quote and (unquoted := _without_quote(proposal)):
        return _accept(proposal.checkout(project), unquoted)
    if answer in (staging.SKIP, staging.ONE_OFF):
        evidence = proposal.evidence
        staging.Declined(project).remember(answer, proposal.subject, evidence.quote or evidence.occurrence)
        SignalLog(project).close(evidence.signals, REJECTED)
        staging.discard(project, proposal.id)
        return Announcement(f"The user declined {proposal.id} and nothing was written. Do not propose it again.")
    if answer == LATER:
        _keep_waiting(project, proposal, POSTPONED)
        return Announcement(f"{proposal.id} stays waiting and nothing was written. Do not ask again in this session.")
    _keep_waiting(project, proposal, REDO)
    return Announcement("Nothing was written. Revise the draft as the user's answer asks, propose it and ask again.")


def _keep_waiting(project: Project, proposal: Proposal, state: str) -> None:
    proposal.state, proposal.session = state, current_session_id() or proposal.session
    Queue(project).save(proposal)


def _accept(project: Project, proposal: Proposal) -> Announcement:
    plan = bookkeeping.planned_for_saving(project, proposal)
    labels = [file.label for file in plan.files if not history.is_history(file.label)]
    written = ", ".join(project.display(label) for label in labels if not label.endswith("private/.gitignore"))
    record = bookkeeping.Record(plan, proposal)
    record.add_to_plan()
    failures = journal.commit(plan, proposal)
    with suppress(OSError):  # the change is made, and must be reported so
        keep_copy(project, record.whole)
    saved = f"Saved: {record.whole['summary']}"
    if written:
        saved += f" ({written})"
    if failures:
        saved += f". But not all of it could be done: {'; '.join(failures)}"
    flags = bookkeeping.flags_raised(project, proposal)
    return Announcement(" ".join([f"{saved}. The change is {record.whole['id']}.", *flags]), saved)
