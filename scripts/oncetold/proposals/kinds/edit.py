"""An edit to one of the user's own files, and the review sheet of open edits."""

from __future__ import annotations

import os
from dataclasses import replace

from oncetold.core import files, globs
from oncetold.core.errors import Problem
from oncetold.core.ids import digest
from oncetold.core.jsondata import Row
from oncetold.core.project import Project
from oncetold.core.settings import Settings
from oncetold.core.text import HOW_TO_CONVERT, TextFile, counted, one_line, readable, with_newline
from oncetold.lessons import history, homes
from oncetold.masking.levels import mask_bluntly
from oncetold.proposals.drafts import Draft, evidence_of
from oncetold.proposals.plan import notes_folder
from oncetold.proposals.proposal import ONE_OFF, Evidence, Proposal
from oncetold.proposals.queue import Queue
from oncetold.proposals.staging import Declined
from oncetold.proposals.templates import render
from oncetold.proposals.text_changes import Create, Replace, find_passage, spot_of
from oncetold.scanning.signals import Signal

MAX_PASSAGE = 50_000
WORTH_ASKING_AGAIN = 3
_PLAYBOOK_ENDINGS = (".md", ".mdc", ".txt")
_CONTEXT, _MAX_CONTEXT = 24, 1000
_MASKING_MARGIN = 2000  # a secret is known by what stands before it, such as its label


def edit(draft: Draft) -> Proposal:
    settings = Settings(draft.project)
    target = _allowed_target(draft, settings)
    change = _change(draft, target)
    before, after = draft.cleaned.get("before", ""), draft.cleaned["after"]
    evidence, signals = evidence_of(draft)
    subject = f"edit {draft.line('pattern_key', required=False) or digest(target, before, after)}"
    is_high = _is_high(draft, settings, signals, evidence, subject)
    notes = [] if is_high else _notes_on_a_pattern(draft, subject, evidence)
    if after != with_newline(draft.fields["after"]):
        notes.append("Private values in the new text were replaced by placeholders.")
    if (link := draft.line("link", required=False)) != one_line(draft.unmasked("link", required=False, limit=600)):
        notes.append(f"The link is kept as {link}, without its private parts. A page's title or path would stay whole.")
    draft.line("why", required=False)
    title, summary = "Apply this edit?", f'"{one_line(before, 50)}" became "{one_line(after, 80)}"'
    if isinstance(change, Create):
        title, summary = "Create this file?", f"created {draft.project.display(target)}"
    if not is_high:
        title = f"You have not said this outright. Should it be a rule? {how_often(draft.cleaned)}"
    return Proposal(
        kind="edit",
        title=title.strip(),
        summary=summary,
        changes=[change],
        subject=f"{subject} {digest(target, before)}" if is_high else subject,
        evidence=evidence,
        notes=notes,
        answers="apply" if is_high else "pattern",
        link=link,
    )


def _allowed_target(draft: Draft, settings: Settings) -> str:
    if settings.problems:  # they may have been meant to narrow the targets
        raise Problem(f"target: cannot be checked, because {settings.problems[0]}")
    target = draft.target("target")
    path, notes = draft.project.path(target), notes_folder(settings)
    if homes.is_lesson_file(target) or history.is_history(target):
        raise Problem("target: lessons and their history are not edited this way; propose `revise` or `archive`")
    if notes and files.is_within(path, notes):
        return target
    if not files.is_within(path, draft.project.root):
        raise Problem(f"target: {draft.project.display(target)} is outside the project; choose a file inside it")
    homes_allowed = [os.path.realpath(draft.project.path(home)) for home in settings.code_homes]
    listed = all(any(globs.matches(pattern, target) for pattern in patterns) for patterns in settings.targets)
    if not (listed and all(files.is_within(path, home) for home in homes_allowed)):
        raise Problem(f"target: the settings `targets` and `code_home` leave out {target}; choose a file within them")
    return target


def _change(draft: Draft, target: str) -> Create | Replace:
    data = files.read(draft.project.path(target))
    if data is None and draft.has("before"):
        raise Problem(f"target: {target} does not exist; name a text file, or leave out `before` to create it")
    if data is None:
        return _new_playbook(draft, target)
    return _replacement(draft, target, TextFile(data))


def _new_playbook(draft: Draft, target: str) -> Create:
    if not target.lower().endswith(_PLAYBOOK_ENDINGS):
        raise Problem(f"target: {target} does not exist, and an edit creates only documents; name a .md file")
    text = draft.keep("after", draft.masked(readable(draft.unmasked("after", MAX_PASSAGE))))
    return Create(target, text.rstrip("\n") + "\n")


def _replacement(draft: Draft, target: str, file: TextFile) -> Replace:
    if "\0" in file.text:
        raise Problem(f"target: {target} is not text; name a text file")
    if "after" not in draft.fields:
        raise Problem('after: missing; give the new text, or "" to delete the passage')
    if file.text and not draft.has("before"):
        raise Problem(f"before: missing; {target} exists, so give the passage to change or to add to")
    before = with_newline(draft.unmasked("before", MAX_PASSAGE, required=bool(file.text)))
    after = draft.masked(readable(draft.unmasked("after", MAX_PASSAGE, required=False)), known=file.text)
    if not (file.is_unicode or (before + after).isascii()):
        raise Problem(f"target: {target} is in an older encoding, which may not hold this text; {HOW_TO_CONVERT}")
    found = find_passage(file.text, before)
    if not found:
        raise Problem(f"before: the passage is not in {target}; copy it exactly")
    if len(found) > 1:
        raise Problem(f"before: the passage occurs more than once in {target}; include more of the text around it")
    if before not in draft.masked(_surroundings(file.text, *found[0]), known=file.text):
        raise Problem("before: holds a private value, which the history would copy; quote only the words beside it")
    if after == before:
        raise Problem("after: is the same as before; there is nothing to change")
    draft.cleaned.update(before=before, after=after)
    return _reversible(draft, Replace(target, before, after), file.text, found[0])


def _reversible(draft: Draft, change: Replace, text: str, span: tuple[int, int]) -> Replace:
    """Notes the words on either side, by which an undo finds a deletion or a new text that is not unique."""
    new = change.apply(text)
    if change.after and len(find_passage(new, change.after)) == 1:
        return change
    reach, public = _CONTEXT, mask_bluntly(_surroundings(text, *span), draft.names)
    while reach <= _MAX_CONTEXT:
        lead, trail = text[max(0, span[0] - reach) : span[0]].lstrip("\n"), text[span[1] :][:reach].rstrip("\r")
        if with_newline(lead) + change.before + with_newline(trail) not in public:
            break
        if len(find_passage(new, change.after, lead, trail)) == 1:
            return replace(change, lead=lead, trail=trail)
        reach *= 2
    return replace(change, spot=spot_of(text, *span))


def _surroundings(text: str, start: int, end: int) -> str:
    return with_newline(text[max(0, start - _MASKING_MARGIN) : end + _MASKING_MARGIN])


def _is_high(draft: Draft, settings: Settings, signals: list[Signal], evidence: Evidence, subject: str) -> bool:
    """Only the user's own words make a correction explicit. A pattern does not become one by being drafted again."""
    claimed = draft.choice("confidence", ("high", "medium"))
    seen = draft.number("seen", max(len(signals), 1 if claimed == "high" else settings.med_bar))
    if draft.has("refs"):
        seen = draft.cleaned["seen"] = max(len(signals), 1)  # the cited prompts were counted
    elif not draft.has("seen") and seen > max(len(signals), 1):
        del draft.cleaned["seen"]  # nobody counted, so the user is shown no figure
    if claimed == "medium":
        if seen < settings.med_bar:
            raise Problem(f"seen: a pattern must have held {settings.med_bar} times (med_bar); leave this one out")
        return False
    only_approved = bool(signals) and all(signal.kind == "approval" for signal in signals)
    patterns = [other for other in Queue(draft.project).all() if other.answers == "pattern"]
    was_a_pattern = any(other.subject == subject and other.evidence.quote == evidence.quote for other in patterns)
    was_a_pattern = was_a_pattern or Declined(draft.project).was_said(ONE_OFF, subject, evidence.quote)
    return seen >= settings.high_bar and not was_a_pattern and (not only_approved or "always" in evidence.quote.lower())


def _notes_on_a_pattern(draft: Draft, subject: str, evidence: Evidence) -> list[str]:
    declined = Declined(draft.project)
    if not declined.sightings(ONE_OFF, subject):
        return []
    declined.see_again(ONE_OFF, subject, evidence.quote)
    if (times := declined.sightings(ONE_OFF, subject)) < WORTH_ASKING_AGAIN:
        raise Problem(
            f"quote: the user called this a one-off; leave it out (seen {times} of {WORTH_ASKING_AGAIN} times)"
        )
    return [f"You called this a one-off, and it has now come up {times} times."]


def in_review_order(proposals: list[Proposal]) -> tuple[list[Proposal], list[Proposal]]:
    """High confidence and medium. In each, the edit to make first leads, then the most repeated."""
    edits = [proposal for proposal in proposals if proposal.kind == "edit"]
    edits.sort(key=lambda edit: (not edit.draft.get("why"), -_times(edit)))
    high = [edit for edit in edits if edit.answers != "pattern"]
    medium = [edit for edit in edits if edit.answers == "pattern"]
    return high, medium


def render_sheet(project: Project, name: str, high: list[Proposal], medium: list[Proposal]) -> str:
    edits = [*high, *medium]
    rows = [_row(project, edit) for edit in edits]
    return render(
        "review_sheet.md.j2",
        name=name,
        signals=counted(len({edit.evidence.quote for edit in edits}), "signal"),
        edits=counted(len(edits), "edit"),
        high=rows[: len(high)],
        medium=rows[len(high) :],
        has_marks=any(row["marked"] for row in rows),
        first=rows[0] if rows else None,
    )


def how_often(draft: Row) -> str:
    seen = draft.get("seen")
    if not isinstance(seen, int):
        return "Seen more than once."
    return "Seen once." if seen == 1 else f"Seen {seen} times."


def _times(edit: Proposal) -> int:
    seen = edit.draft.get("seen")
    return seen if isinstance(seen, int) else 1


def _row(project: Project, edit: Proposal) -> Row:
    change = edit.changes[0]
    before, after = (change.before, change.after) if isinstance(change, Replace) else ("", "")
    if isinstance(change, Create):
        after = change.text
    lines = change.describe()
    is_marked = any(line.startswith(("~", " ")) for line in lines)
    return {
        "quote": edit.evidence.quote,
        "target": project.display(change.path),
        "before": readable(before),
        "after": after,
        "marked": readable("\n".join(map(_without_sign, lines))) if is_marked else "",
        "is_new": isinstance(change, Create),
        "how_often": how_often(edit.draft) if edit.answers == "pattern" or _times(edit) > 1 else "",
        "why": _why(edit),
    }


def _without_sign(line: str) -> str:
    """In Markdown a leading - or + would read as a bullet."""
    sign, text = line[:1], line[2:]
    if text and sign == "-":
        return f"[-{text}-]"
    if text and sign == "+":
        return f"{{+{text}+}}"
    return line if line == "…" else text


def _why(edit: Proposal) -> str:
    if why := edit.draft.get("why"):
        return str(why)
    if edit.answers == "pattern":
        return "no pattern was seen more often."
    return f"you said it outright, {counted(_times(edit), 'time')}."
