"""Proposals that write repeats into the lesson files."""

from __future__ import annotations

from oncetold.base import clock
from oncetold.base.errors import Problem
from oncetold.base.textfile import counted, one_line
from oncetold.gate.catch_up import can_be_counted, count_of
from oncetold.gate.changes.entries import Count, pointer_to
from oncetold.gate.proposal import Evidence, Proposal
from oncetold.kinds.draft import Draft
from oncetold.kinds.evidence import times_to_count
from oncetold.masking import short_quote
from oncetold.stores.lessons import Lesson
from oncetold.stores.references import References
from oncetold.stores.repeats import CARRIED, Repeat, id_of_this_turn
from oncetold.stores.sessions import current_session_id, session_notes
from oncetold.stores.signals import ACCEPTED, SignalLog
from oncetold.stores.tally import Tally


def repeats(draft: Draft) -> Proposal:
    """One dialog for every lesson whose count lags."""
    library = draft.library
    lagging = {
        lesson: unwritten
        for lesson in library.lessons
        if (unwritten := library.tally.unwritten(lesson.entry.identity)) and can_be_counted(library, lesson)
    }
    if not lagging:
        raise Problem("kind: every noted repeat is in its lesson's count already; there is nothing to propose")
    total = counted(sum(map(len, lagging.values())), "repeat")
    return Proposal(
        kind="recur",
        title=f"You had to ask again. Add {total} to the counts in the lesson files?",
        summary=f"{total} counted",
        changes=[count_of(lesson, unwritten) for lesson, unwritten in lagging.items()],
        subject="repeats",
        lessons=[lesson.entry.identity for lesson in lagging],
        notes=[_last_time(draft, lesson, unwritten[-1]) for lesson, unwritten in lagging.items()],
    )


def _last_time(draft: Draft, lesson: Lesson, repeat: Repeat) -> str:
    line = f"{lesson.name} was last repeated on {repeat.at[:10]}, as the agent reported"
    if not repeat.quote:
        return f"{line}."
    return f'{line}: "{one_line(short_quote(repeat.quote, draft.names), 80)}"'


def count_again(draft: Draft, lesson: Lesson, evidence: Evidence) -> Count:
    """For a `recur` draft. It names the occasions that it covers, so that a note of one of them adds nothing."""
    identity = lesson.entry.identity
    tally = draft.library.tally
    step = times_to_count(draft)
    if draft.has("refs"):
        occasions = _noted_among_the_cited(draft, tally.noted(identity), evidence)
    else:
        occasions = _occasion_of_the_quote(draft, tally, identity, evidence)
    elsewhere = {repeat.id for repeat in tally.noted(identity) if repeat not in tally.unwritten(identity)}
    new = [name for name in occasions if name not in elsewhere]
    step -= len(occasions) - len(new)
    if step < 1:
        raise Problem(f"quote: this occurrence is counted in {lesson.name} already; there is nothing to propose")
    pointer = pointer_to(lesson.entry)
    if new:
        pointer[CARRIED] = " ".join(new)
    return Count(lesson.label, pointer, step, clock.today())


def _occasion_of_the_quote(draft: Draft, tally: Tally, identity: str, evidence: Evidence) -> list[str]:
    session, noted = current_session_id(), tally.noted(identity)
    for repeat in noted:
        if repeat.signal == evidence.occurrence != "":
            return [repeat.id]
    signal = next((one for one in SignalLog(draft.project).all() if one.id == evidence.occurrence), None)
    turn = str(session_notes(draft.project, session).get("turn"))
    if signal and (signal.session, signal.row.get("turn")) != (session, turn):
        return []  # an earlier prompt, of which there is no note
    this_turn = id_of_this_turn(draft.project, session, identity)
    if this_turn in [repeat.id for repeat in noted]:
        return [this_turn]
    if not signal:
        same_words = [one.id for one in noted if one.session == session and _say_the_same(draft, one, evidence)]
        if same_words:
            return same_words[-1:]
    if this_turn and not tally.is_in_the_file(this_turn):
        return [this_turn]
    return []


def _say_the_same(draft: Draft, repeat: Repeat, evidence: Evidence) -> bool:
    quote = short_quote(evidence.quote, draft.names)
    short, long = sorted((quote.casefold(), repeat.quote.casefold()), key=len)
    return bool(short) and short in long


def _noted_among_the_cited(draft: Draft, noted: list[Repeat], evidence: Evidence) -> list[str]:
    """A digest does not know the turn, so each note stands for one cited prompt of its session."""
    settled = {signal.id for signal in SignalLog(draft.project).all() if signal.outcome == ACCEPTED}
    shown = [row for rows in References(draft.project).signal_rows().values() for row in rows]
    sessions = [row["session"] for row in shown if row["id"] in evidence.signals and row["id"] not in settled]
    found = []
    for repeat in noted:
        if repeat.session in sessions:
            sessions.remove(repeat.session)
            found.append(repeat.id)
    return found
