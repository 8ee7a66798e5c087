"""`oncetold note TEXT --repeat LESSON`: the user had to say it again."""

from __future__ import annotations

from oncetold.base import clock
from oncetold.base.errors import Problem
from oncetold.base.ids import digest, random_id
from oncetold.base.project import Project
from oncetold.base.textfile import counted
from oncetold.commands.streams import print_lines, warn
from oncetold.gate.catch_up import flag_hints
from oncetold.masking import short_quote
from oncetold.policy.settings import Settings, denied_names
from oncetold.stores.lessons import Library
from oncetold.stores.repeats import Repeat, RepeatLog, id_of_this_turn
from oncetold.stores.sessions import current_session_id, session_notes
from oncetold.stores.signals import ACCEPTED, Signal, SignalLog
from oncetold.stores.tally import Tally


def note_repeat(project: Project, name: str, text: str) -> None:
    library, session = Library(project), current_session_id()
    subject, name, status = _named(library, name)
    signal = _signal_of_this_turn(project, session)
    repeat = Repeat(_occasion(project, session, subject, text), subject, clock.stamp(), session, status=status)
    if _is_counted(library, repeat, signal):
        print_lines([f"This repeat of {name} is counted already."])
        return
    repeat.quote = _words_to_keep(project, text)
    repeat.signal = signal.id if signal else ""
    RepeatLog(project).add(repeat)
    if signal and not signal.outcome:  # it is dealt with, and need not come up at the break
        SignalLog(project).close([signal.id], ACCEPTED)
    library.tally = Tally(project, library.history.rows)
    so_far = counted(len(library.tally.repeat_days[subject]), "repeat")
    lines = [f"Noted: {so_far} of {name} so far. There is nothing to ask.", *flag_hints(library, [subject])]
    if not status:
        lines.append("The edit has not held. At a break, offer clearer words, or a lesson with a check.")
    print_lines(lines)


def retract_repeat(project: Project, name: str) -> None:
    library = Library(project)
    subject, name, _ = _named(library, name)
    unwritten = library.tally.unwritten(subject)
    if not unwritten:
        cure = "for one that is in its file's count, undo that change"
        raise Problem(f"--retract: no noted repeat of {name} is waiting; {cure}")
    RepeatLog(project).retract(unwritten[-1])
    print_lines([f"Took back the repeat of {name} that was noted on {unwritten[-1].at[:10]}."])


def _named(library: Library, name: str) -> tuple[str, str, str]:
    """What the count is kept under, its proper name, and a lesson's status."""
    try:
        if name.strip("[] ").startswith("h-"):
            edit = _standing_edit(library, name.strip("[] "))
            return edit, edit, ""
        lesson = library.find(name)
    except Problem as error:
        raise Problem(f"--repeat: {error}") from error
    if not lesson.live:
        cure = "if it holds again, propose it as a lesson"
        raise Problem(f"--repeat: {lesson.name} is not in use, so it has no repeats; {cure}")
    return lesson.entry.identity, lesson.name, lesson.entry.status or ""


def _standing_edit(library: Library, name: str) -> str:
    row = library.history.find(name)
    if row["kind"] != "edit" or row["id"] in library.history.undone:
        raise Problem(f"{name} is not an edit in force; name a lesson, or one from `oncetold list --edits`")
    return str(row["id"])


def _occasion(project: Project, session: str, subject: str, text: str) -> str:
    """Where no hook counts the turns, the words tell occasions apart. A person at a terminal means each note."""
    if not session:
        return random_id("r")
    return id_of_this_turn(project, session, subject) or f"r-{digest(session, subject, text.strip())}"


def _signal_of_this_turn(project: Project, session: str) -> Signal | None:
    turn = str(session_notes(project, session).get("turn"))
    own = [signal for signal in SignalLog(project).all() if signal.session == session and signal.is_users]
    return next((signal for signal in reversed(own) if signal.row.get("turn") == turn), None)


def _is_counted(library: Library, repeat: Repeat, signal: Signal | None) -> bool:
    """By an earlier note, or by a `recur` draft."""
    if library.tally.is_in_the_file(repeat.id):
        return True
    if any(other.id == repeat.id for other in library.tally.noted(repeat.subject)):
        return True
    recurrences = [row for row in library.history.standing(repeat.subject) if row["kind"] == "recur"]
    return signal is not None and any(row.get("occurrence") == signal.id for row in recurrences)


def _words_to_keep(project: Project, text: str) -> str:
    """The count does not depend on them."""
    if not Settings(project).signals:
        return ""
    try:
        return short_quote(text, denied_names(project))
    except Problem as error:
        warn(f"the words were not kept: {error}")
        return ""
