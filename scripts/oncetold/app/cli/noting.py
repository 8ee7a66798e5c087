"""`note`, `signals` and `detect`: what is noticed, before anything is proposed."""

from __future__ import annotations

import argparse
import sys
from contextlib import suppress

from oncetold.app.cli.streams import print_json, print_lines, read_input, warn
from oncetold.clients.detection import current_session_id
from oncetold.core import dates, jsondata
from oncetold.core.dates import day_from
from oncetold.core.errors import Problem
from oncetold.core.ids import digest, random_id
from oncetold.core.project import Project, find_project
from oncetold.core.settings import Settings
from oncetold.core.state import session_notes
from oncetold.core.text import counted, one_line
from oncetold.lessons.counters import Repeat, RepeatLog, id_of_this_turn
from oncetold.lessons.library import Library
from oncetold.lessons.tally import Tally
from oncetold.loops.store import Claims, LocalRuns, find_loop
from oncetold.masking.levels import mask, short_quote
from oncetold.masking.names import denied_names
from oncetold.scanning.detector import detect
from oncetold.scanning.signals import ACCEPTED, DISMISSED, References, Signal, SignalLog, new_signal

_MAX_INPUT_BYTES = 8 * 2**20
_DECLINED = "declined a feedback loop"  # as the skill words it
_LISTED = 30
_MAX_LINE_BYTES = 64 * 2**20


def configure_note(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", nargs="*", metavar="TEXT", help="what happened, what was wrong and what is right")
    about = parser.add_mutually_exclusive_group()
    about.add_argument("--process", metavar="P", help="TEXT is a claim that this process has just made")
    about.add_argument("--repeat", metavar="LESSON", help="the user had to ask again for this lesson or edit (h-)")
    about.add_argument("--retract", metavar="LESSON", help="take back the latest repeat that was noted of it")
    parser.add_argument("--due", default="", metavar="WHEN", help="when to ask if the claim held: a date, 2w or never")


def run_note(args: argparse.Namespace) -> None:
    project, session = find_project(), current_session_id()
    if args.retract is not None:
        _retract_repeat(project, args.retract)
        return
    text = " ".join(args.text) or ("" if sys.stdin.isatty() else read_input(_MAX_INPUT_BYTES))
    if not text.strip():
        raise Problem("the note is empty; give one line of text")
    if args.process:
        _note_a_claim(project, args.process, text, args.due)
    elif args.due:
        raise Problem("--due: only a claim is due; add --process")
    elif args.repeat is not None:
        _note_repeat(project, args.repeat, text)
    elif not Settings(project).signals:
        print("Signals are switched off in the settings, so nothing was noted.")
    elif text.lstrip().lower().startswith(_DECLINED):
        answer = short_quote(text, denied_names(project))
        SignalLog(project).add(new_signal("note", answer, session, source="agent", outcome=DISMISSED))
        print("Noted. Nothing waits; do not offer it again in this conversation.")
    else:
        signal = new_signal("note", short_quote(text, denied_names(project)), session, source="agent")
        SignalLog(project).add(signal)
        with suppress(OSError):  # from a sandbox; the next session start still mentions the signal
            session_notes(project, session).add("unproposed", signal.id)
        print(f"Noted as {signal.id}.")


def _note_repeat(project: Project, name: str, text: str) -> None:
    library, session = Library(project), current_session_id()
    subject, name, status = _named(library, name)
    signal = _signal_of_this_turn(project, session)
    repeat = Repeat(
        _repeat_id(project, session, subject, text),
        subject,
        dates.stamp(),
        session,
        quote=_words_to_keep(project, text),
        signal=signal.id if signal else "",
        status=status,
    )
    if _is_counted(library, repeat, signal):
        print_lines([f"This repeat of {name} is counted already."])
        return
    RepeatLog(project).add(repeat)
    if signal and not signal.outcome:  # it is dealt with, and need not come up at the break
        SignalLog(project).close([signal.id], ACCEPTED)
    library.tally = Tally(project, library.history.rows)
    so_far = counted(len(library.tally.repeat_days[subject]), "repeat")
    lines = [f"Noted: {so_far} of {name} so far. There is nothing to ask."]
    lines += [hint for lesson in library.lessons if lesson.entry.identity == subject for hint in library.hints(lesson)]
    if not status:
        lines.append("The edit has not held. At a break, offer clearer words, or a lesson with a check.")
    print_lines(lines)


def _retract_repeat(project: Project, name: str) -> None:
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


def _repeat_id(project: Project, session: str, subject: str, text: str) -> str:
    """Where no hook counts the turns, the words tell repeats apart. A person at a terminal means each note."""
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


def _note_a_claim(project: Project, process: str, text: str, when: str) -> None:
    loop = find_loop(project, process)
    claim = one_line(mask(text[:2000], denied_names(project)), 300)
    due = ""
    if when.strip().lower() != "never":
        due = day_from("--due", when) or dates.today()
        Claims(project).note(loop.name, claim, due)
    LocalRuns(loop).note_claim(claim, due)
    if due:
        print(f"Noted. The first session from {due} on will ask whether it held up.")
    else:
        print("Noted as this run's claim.")


def configure_signals(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="all of them, as JSON")
    parser.add_argument(
        "--dismiss",
        nargs="+",
        metavar="ID",
        help="close these signals or digest references, or `all` signals, as not worth a lesson",
    )


def run_signals(args: argparse.Namespace) -> None:
    log = SignalLog(find_project())
    signals = log.open()
    if log.damaged:
        warn(f"skipped {counted(len(log.damaged), 'damaged line')} in {log.path}")
    if args.dismiss:
        _dismiss(log, [signal.id for signal in signals], args.dismiss)
    elif args.json:
        names = ("id", "kind", "quote", "session", "at", "source", "context")
        print_json([{name: getattr(signal, name) for name in names} for signal in signals])
    else:
        older = [f"{len(signals) - _LISTED} older ones are left out."] if len(signals) > _LISTED else []
        print_lines([*older, *map(_line, signals[-_LISTED:])] or ["No open signals."])


def _line(signal: Signal) -> str:
    after = f" (after: {signal.context})" if signal.context else ""
    return f'{signal.id}  {signal.at[:10]}  {signal.kind}: "{signal.quote}"{after}'


def _dismiss(log: SignalLog, open_ids: list[str], wanted: list[str]) -> None:
    ids = open_ids if wanted == ["all"] else _signal_ids(log, set(open_ids), wanted)
    log.close(ids, DISMISSED)
    log.compact()
    print(f"Dismissed {counted(len(ids), 'signal')}.")


def _signal_ids(log: SignalLog, open_ids: set[str], names: list[str]) -> list[str]:
    shown, ids = References(log.project).signal_rows(), []
    for name in names:
        if name in open_ids:
            ids.append(name)
        elif name in shown:
            ids += [row["id"] for row in shown[name]]
        else:
            raise Problem(f"no open signal is called {name!r}; `oncetold signals` lists them")
    return list(dict.fromkeys(ids))


def configure_detect(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        'Reads lines such as {"text": "no, I meant pnpm", "first_turn": false} and prints a {"label"} for each.'
    )


def run_detect(args: argparse.Namespace) -> None:
    cues = Settings(find_project()).cues
    lines = iter(lambda: sys.stdin.buffer.readline(_MAX_LINE_BYTES + 1), b"")
    for number, line in enumerate(lines, 1):
        if len(line) > _MAX_LINE_BYTES:
            raise Problem(f"line {number} is over the limit of {_MAX_LINE_BYTES // 2**20} MB; send one prompt a line")
        if not line.strip():
            continue
        try:
            row = jsondata.loads(line)
        except ValueError:
            row = None
        if not (isinstance(row, dict) and isinstance(row.get("text"), str)):
            raise Problem(f'line {number} has no text; send one object a line, such as {{"text": "try again"}}')
        print_json({"label": detect(row["text"], bool(row.get("first_turn")), bool(row.get("after_denial")), cues)})
