"""The kinds of draft, and the way from a draft to a staged and tried proposal."""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice

from oncetold.checks.model import ASK, DENY, REMIND, STOP, Check
from oncetold.clients.protocol import current_session_id
from oncetold.clients.transcripts.reading import Transcript, session_folder
from oncetold.core.errors import Problem
from oncetold.core.jsondata import Row, mapping, string
from oncetold.core.project import Project
from oncetold.core.text import counted, one_line
from oncetold.loops import loop_kinds, run_kinds
from oncetold.proposals.bookkeeping import notes_on_counts
from oncetold.proposals.drafts import Draft, notes_on_citations
from oncetold.proposals.kinds import checks, edit, importing, lesson, promote, repair, revise
from oncetold.proposals.proposal import OPEN, Batch, Proposal
from oncetold.proposals.queue import Queue
from oncetold.scanning import sources
from oncetold.scanning.replaying import Scope, Subject, replayed

KINDS: dict[str, Callable[[Draft], Proposal]] = {
    "lesson": lesson.lesson,
    "recur": lesson.recur,
    "repeats": lesson.repeats,
    "promote": promote.promote,
    "guard": checks.guard,
    "allow": checks.allow,
    "extract": promote.extract,
    "revise": revise.revise,
    "archive": revise.archive,
    "adopt": revise.adopt,
    "repair": repair.repair,
    "share": promote.share,
    "undo": repair.undo,
    "erase": repair.erase,
    "edit": edit.edit,
    "loop": loop_kinds.loop,
    "correction": loop_kinds.correction,
    "run": run_kinds.run,
    "graduate": run_kinds.graduate,
}
MAX_DRAFTS = 100
RECENT_SESSIONS = 30
_SECONDS_FOR_ONE = 0.9
_SECONDS_FOR_MANY = 60  # a client stops a command after two minutes
_SAMPLES, _SAMPLE_LENGTH = 3, 110
_JUDGE = "judge"
_WOULD_HAVE, _ITS_QUESTION = "Would have ", "Its question would "


def stage_draft(project: Project, fields: Row, replacing: str = "") -> Proposal:
    draft = Draft(project, fields)
    proposal = KINDS[draft.choice("kind", list(KINDS))](draft)
    if not proposal.evidence.quote and (draft.has("quote") or draft.has("refs")):
        proposal.evidence = draft.evidence()  # any kind may cite the words that prompted it
    notes = draft.masking_notes()
    if "refs" in draft.cleaned:
        written = "\n".join(line for change in proposal.changes for line in change.describe())
        notes += [note for note in notes_on_citations(draft) if note not in written]
    proposal.notes[:0] = notes
    if proposal.lessons:
        proposal.notes += notes_on_counts(draft.library, proposal)
    draft.refuse_unread_fields()
    proposal.draft = draft.cleaned
    proposal.card += checks.example_lines(proposal)
    Queue(project).stage(proposal, replacing)
    return proposal


def stage_and_try(project: Project, fields: Row) -> Proposal:
    proposal = stage_draft(project, fields)
    if proposal.drafts_checks:
        _try(project, [proposal], RECENT_SESSIONS, _SECONDS_FOR_ONE)
    return proposal


def stage_many(project: Project, drafts: object) -> Batch:
    """Returns all of this session's open checks, so that a narrowed draft is ranked among them."""
    if not isinstance(drafts, list) or len(drafts) > MAX_DRAFTS:
        raise Problem(f"--many takes a JSON list of up to {MAX_DRAFTS} drafts")
    refused = []
    subjects: dict[str, int] = {}
    for number, fields in enumerate(drafts, 1):
        try:
            if not isinstance(fields, dict) or not fields.get("checks"):
                raise Problem("each must be a JSON object with `checks`; propose other drafts one at a time")
            subject = str(fields.get("lesson") or fields.get("pattern_key")).lower()
            if subject in subjects:
                raise Problem(f"it has the key of draft {subjects[subject]}; give it one of its own")
            stage_draft(project, {"kind": "lesson", **fields})
            subjects[subject] = number
        except Problem as error:
            refused.append(f"draft {number}: {error}")
    if refused and not subjects:
        raise Problem(f"no draft was staged; {refused[0]}")
    own = [one for one in Queue(project).all() if one.state == OPEN and one.session == current_session_id()]
    return _ranked(project, list(filter(checks.checks_of, own)), refused)


def stage_import(project: Project, source: str) -> Batch:
    return _ranked(project, *importing.stage_lessons(project, source))


def _ranked(project: Project, proposals: list[Proposal], refused: list[str]) -> Batch:
    checked = list(filter(checks.checks_of, proposals))
    if not checked:
        return Batch(proposals, refused)
    results = _try(project, checked, None, _SECONDS_FOR_MANY)
    broken_in = {row["id"]: row["after"]["sessions"] for row in results["lessons"]}  # in their order
    by_id = {proposal.id: proposal for proposal in proposals}
    return Batch([by_id[name] for name in {**broken_in, **by_id}], refused, results["sessions"], broken_in)


def _try(project: Project, proposals: list[Proposal], most_sessions: int | None, seconds: float) -> Row:
    """Replays their checks on the latest sessions, and adds the result to each dialog."""
    subjects = []
    for proposal in proposals:
        summary = string(proposal.draft.get("summary") or proposal.draft.get("quote"))
        written = string(mapping(proposal.hints.get("rule")).get("written"))
        subjects.append(Subject(proposal.id, summary, checks.checks_of(proposal), written))
    latest = (Transcript(path) for path in sources.latest_transcripts(project) if not session_folder(path))
    results = replayed(project, subjects, islice(latest, most_sessions), Scope(examples=_SAMPLES, seconds=seconds))
    rows = {row["id"]: row for row in results["lessons"]}
    if results["calls"] or any(row["occasions"] for row in rows.values()):
        for proposal, subject in zip(proposals, subjects):
            row = rows[proposal.id]
            others = [line for line in proposal.card if not line.startswith((_WOULD_HAVE, _ITS_QUESTION))]
            proposal.card = [_trial_sentence(row, results, subject.checks), *others]
            proposal.hints["tried"] = _trial_figures(row, results)
            Queue(project).save(proposal)
    return results


def _trial_sentence(row: Row, results: Row, tried: list[Check]) -> str:
    times = row["would_have"]
    outcomes = {
        DENY: f"stopped {counted(times.get(DENY, 0), 'call')}",
        ASK: f"asked you about {counted(times.get(ASK, 0), 'call')}",
        REMIND: f"reminded the agent at {counted(times.get(REMIND, 0), 'call')}",
        STOP: f"sent the agent back {counted(times.get(STOP, 0), 'time')}",
    }
    plain, parts = [check for check in tried if not check.judge], []
    if plain:
        what = " and ".join(words for kind, words in outcomes.items() if kind in times)
        nothing = "given no reminder" if all(check.then == REMIND for check in plain) else "stopped nothing"
        parts.append(_WOULD_HAVE + (what or nothing))
    if times.get(_JUDGE):
        parts.append(f"{_ITS_QUESTION}be asked {counted(times[_JUDGE], 'time')}")
    elif plain != tried:
        parts.append(f"{_ITS_QUESTION}not have come up")
    sessions = "session" if results["sessions"] == 1 else f"{results['sessions']:,} sessions"
    sentence = f"{'. '.join(parts)} in your last {sessions}"
    if not results["is_complete"]:
        sentence += ", as far as there was time to read"
    if row["before"]["occasions"]:
        sentence += ", counting from when the rule was written"
    if unknown := _unknown(row):
        sentence += f". For {counted(unknown, 'other action')}, the transcripts do not show whether it would have fired"
    return f"{sentence}."


def _trial_figures(row: Row, results: Row) -> Row:
    hits = []
    for example in row["examples"]:
        when = example["date"] if example["after_rule"] else f"{example['date']}, before the rule:"
        note = f" ({example['note']})" if example["note"] else ""
        hits.append(f"{when} {one_line(example['text'], _SAMPLE_LENGTH)}{note}")
    optional = {
        "would_be_asked": row["would_have"].get(_JUDGE),
        "unknown": _unknown(row),
        "before_the_rule": row["before"]["fired"],
        "problem": row["too_slow"] and "a pattern ran for over a second; simplify it",
        "hits": list(dict.fromkeys(hits)),
    }
    counts = {"sessions": results["sessions"], "fired": row["after"]["fired"], "of": row["after"]["occasions"]}
    return {**counts, **{name: value for name, value in optional.items() if value}}


def _unknown(row: Row) -> int:
    """Replay counts each question as unknown too, since no model answered it."""
    return int(row["after"]["unknown"] - row["would_have"].get(_JUDGE, 0))
