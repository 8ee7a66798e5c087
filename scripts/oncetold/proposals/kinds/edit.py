"""An edit to one of the user's own files, and the review sheet of open edits."""

from __future__ import annotations

import os
from dataclasses import replace

from oncetold.core import files, globs
from oncetold.core.errors import Problem
from oncetold.core.ids import digest
from oncetold.core.jsondata import Row, integer
from oncetold.core.project import Project
from oncetold.core.settings import Settings
from oncetold.core.text import HOW_TO_CONVERT, TextFile, counted, one_line, readable, with_newline
from oncetold.lessons import history, homes
from oncetold.masking.levels import mask_bluntly
from oncetold.proposals.changes import Create, Replace, find_passage, spot_of
from oncetold.proposals.drafts import Draft
from oncetold.proposals.plan import notes_folder_of
from oncetold.proposals.proposal import Evidence, Proposal
from oncetold.proposals.queue import Queue
from oncetold.proposals.staging import ONE_OFF, Declined
from oncetold.proposals.templates import render

MAX_PASSAGE = 50_000
WORTH_ASKING_AGAIN = 3
_CONTEXT, _MAX_CONTEXT = 24, 1000
_MASKING_MARGIN = 2000  # a secret is known by what stands before it, such as its label


def edit(draft: Draft) -> Proposal:
    settings = Settings(draft.project)
    target = _allowed_target(draft, settings)
    data = files.read(draft.project.path(target))
    change = _new_document(draft, target) if data is None else _replacement(draft, target, TextFile(data))
    before, after = draft.cleaned.get("before", ""), draft.cleaned["after"]
    evidence = draft.evidence()
    subject = f"edit {draft.line('pattern_key', required=False) or digest(target, before, after)}"
    title, summary = "Apply this edit?", f'"{one_line(before, 50)}" became "{one_line(after, 80)}"'
    if data is None:
        title, summary = "Create this file?", f"created {draft.project.display(target)}"
    proposal = Proposal("edit", title, summary, [change], subject, evidence, answers="apply")
    if _is_explicit(draft, settings, evidence, subject):
        proposal.subject += f" {digest(target, before)}"
    else:
        proposal.title = f"You have not said this outright. Should it be a rule? {_how_often(draft.cleaned)}"
        proposal.answers = "pattern"
        proposal.notes += _after_a_one_off(Declined(draft.project), subject, evidence.quote)
    if after != with_newline(draft.fields["after"]):
        proposal.notes.append("Private values in the new text were replaced by placeholders.")
    proposal.link = draft.line("link", required=False)
    if proposal.link != one_line(draft.fields.get("link") or ""):
        whole = "A page's title or path would stay whole."
        proposal.notes.append(f"The link is kept as {proposal.link}, without its private parts. {whole}")
    draft.line("why", required=False)  # for the sheet
    return proposal


def _allowed_target(draft: Draft, settings: Settings) -> str:
    if settings.problems:  # they may have been meant to narrow the targets
        raise Problem(f"target: cannot be checked, because {settings.problems[0]}")
    project, target = draft.project, draft.target("target")
    path = project.path(target)
    if homes.is_lesson_file(target) or history.is_history(target):
        raise Problem("target: lessons and their history are not edited this way; propose `revise` or `archive`")
    if notes_folder_of(path, settings):
        return target
    if not files.is_within(path, project.root):
        raise Problem(f"target: {project.display(target)} is outside the project; choose a file inside it")
    is_at_home = all(files.is_within(path, os.path.realpath(project.path(home))) for home in settings.code_homes)
    is_listed = all(any(globs.matches(pattern, target) for pattern in patterns) for patterns in settings.targets)
    if not (is_at_home and is_listed):
        raise Problem(f"target: the settings `targets` and `code_home` leave out {target}; choose a file within them")
    return target


def _new_document(draft: Draft, target: str) -> Create:
    if draft.has("before"):
        raise Problem(f"target: {target} does not exist; name a text file, or leave out `before` to create it")
    if not target.lower().endswith((".md", ".mdc", ".txt")):
        raise Problem(f"target: {target} does not exist, and an edit creates only documents; name a .md file")
    text = draft.cleaned["after"] = draft.masked(readable(draft.unmasked("after", MAX_PASSAGE)))
    return Create(target, text.rstrip("\n") + "\n")


def _replacement(draft: Draft, target: str, file: TextFile) -> Replace:
    text = file.text
    if "\0" in text:
        raise Problem(f"target: {target} is not text; name a text file")
    if "after" not in draft.fields:
        raise Problem('after: missing; give the new text, or "" to delete the passage')
    if text and not draft.has("before"):
        raise Problem(f"before: missing; {target} exists, so give the passage to change or to add to")
    before = with_newline(draft.unmasked("before", MAX_PASSAGE, required=bool(text)))
    after = draft.masked(readable(draft.unmasked("after", MAX_PASSAGE, required=False)), known=text)
    if not (file.is_unicode or (before + after).isascii()):
        raise Problem(f"target: {target} is in an older encoding, which may not hold this text; {HOW_TO_CONVERT}")
    found = find_passage(text, before)
    if not found:
        raise Problem(f"before: the passage is not in {target}; copy it exactly")
    if len(found) > 1:
        raise Problem(f"before: the passage occurs more than once in {target}; include more of the text around it")
    start, end = found[0]
    surroundings = with_newline(text[max(0, start - _MASKING_MARGIN) : end + _MASKING_MARGIN])
    if before not in draft.masked(surroundings, known=text):
        raise Problem("before: holds a private value, which the history would copy; quote only the words beside it")
    if after == before:
        raise Problem("after: is the same as before; there is nothing to change")
    draft.cleaned.update(before=before, after=after)

    change = Replace(target, before, after)
    new = change.apply(text)
    if after and len(find_passage(new, after)) == 1:
        return change
    # An undo finds a deletion, or a new text that is not unique, by the words on either side.
    reach, public = _CONTEXT, mask_bluntly(surroundings, draft.names)
    while reach <= _MAX_CONTEXT:
        lead, trail = text[max(0, start - reach) : start].lstrip("\n"), text[end:][:reach].rstrip("\r")
        if with_newline(lead) + before + with_newline(trail) not in public:
            break
        if len(find_passage(new, after, lead, trail)) == 1:
            return replace(change, lead=lead, trail=trail)
        reach *= 2
    return replace(change, spot=spot_of(text, start, end))


def _is_explicit(draft: Draft, settings: Settings, evidence: Evidence, subject: str) -> bool:
    """Whether the user said it outright. Drafting a pattern again does not make it so."""
    is_claimed = draft.choice("confidence", ("high", "medium")) == "high"
    signals = draft.signals_of(evidence)
    heard = max(len(signals), 1)
    seen = draft.number("seen", heard if is_claimed else max(heard, settings.med_bar))
    if draft.cited:
        seen = draft.cleaned["seen"] = heard
    elif not draft.has("seen") and seen > heard:
        del draft.cleaned["seen"]  # nobody counted, so the user is shown no figure
    if not is_claimed and seen < settings.med_bar:
        raise Problem(f"seen: a pattern must have held {settings.med_bar} times (med_bar); leave this one out")
    if not is_claimed or seen < settings.high_bar:
        return False
    if {signal.kind for signal in signals} == {"approval"} and "always" not in evidence.quote.lower():
        return False
    for other in Queue(draft.project).all():
        if (other.answers, other.subject, other.evidence.quote) == ("pattern", subject, evidence.quote):
            return False
    return not Declined(draft.project).was_said(ONE_OFF, subject, evidence.quote)


def _after_a_one_off(declined: Declined, subject: str, quote: str) -> list[str]:
    """Refuses a pattern that the user called a one-off, until it has come up often enough."""
    if not declined.sightings(ONE_OFF, subject):
        return []
    declined.see_again(ONE_OFF, subject, quote)
    times = declined.sightings(ONE_OFF, subject)
    if times < WORTH_ASKING_AGAIN:
        seen = f"seen {times} of {WORTH_ASKING_AGAIN} times"
        raise Problem(f"quote: the user called this a one-off; leave it out ({seen})")
    return [f"You called this a one-off, and it has now come up {times} times."]


def _how_often(draft: Row) -> str:
    seen = integer(draft.get("seen"))
    return {0: "Seen more than once.", 1: "Seen once."}.get(seen, f"Seen {seen} times.")


def _times(edit: Proposal) -> int:
    return integer(edit.draft.get("seen")) or 1


def in_review_order(proposals: list[Proposal]) -> tuple[list[Proposal], list[Proposal]]:
    """Explicit edits, and patterns. One with a `why` leads, then the most repeated."""
    edits = [proposal for proposal in proposals if proposal.kind == "edit"]
    edits.sort(key=lambda edit: (not edit.draft.get("why"), -_times(edit)))
    high = [edit for edit in edits if edit.answers != "pattern"]
    medium = [edit for edit in edits if edit.answers == "pattern"]
    return high, medium


def render_sheet(project: Project, name: str, high: list[Proposal], medium: list[Proposal]) -> str:
    rows = [_SheetRow(project, edit) for edit in high + medium]
    return render(
        "review_sheet.md.j2",
        name=name,
        signals=counted(len({row.quote for row in rows}), "signal"),
        edits=counted(len(rows), "edit"),
        high=rows[: len(high)],
        medium=rows[len(high) :],
        has_marks=any(row.marked for row in rows),
        first=next(iter(rows), None),
    )


class _SheetRow:
    def __init__(self, project: Project, edit: Proposal) -> None:
        change, is_a_pattern = edit.changes[0], edit.answers == "pattern"
        self.quote, self.target = edit.evidence.quote, project.display(change.path)
        self.is_new = isinstance(change, Create)
        self.before = self.after = self.marked = ""
        if isinstance(change, Create):
            self.after = change.text
        elif isinstance(change, Replace):
            self.before, self.after = readable(change.before), change.after
        lines = change.describe()
        if any(line.startswith(("~", " ")) for line in lines):
            self.marked = readable("\n".join(map(_without_sign, lines)))
        self.how_often = _how_often(edit.draft) if is_a_pattern or _times(edit) > 1 else ""
        self.why = edit.draft.get("why")
        if not self.why and is_a_pattern:
            self.why = "no pattern was seen more often."
        elif not self.why:
            self.why = f"you said it outright, {counted(_times(edit), 'time')}."


def _without_sign(line: str) -> str:
    """In Markdown a leading - or + would read as a bullet."""
    sign, text = line[:1], line[2:]
    if text and sign == "-":
        return f"[-{text}-]"
    if text and sign == "+":
        return f"{{+{text}+}}"
    return line if line == "…" else text
