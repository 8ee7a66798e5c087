"""`note`, `signals` and `detect`: what is noticed, before anything is proposed."""

from __future__ import annotations

import argparse
import sys
from contextlib import suppress

from oncetold.app.cli.streams import print_json, print_lines, read_input, warn
from oncetold.clients.protocol import current_session_id
from oncetold.core import dates, jsondata
from oncetold.core.errors import Problem
from oncetold.core.ids import digest, random_id
from oncetold.core.project import Project, find_project
from oncetold.core.settings import Settings
from oncetold.core.state import session_notes
from oncetold.core.text import counted, one_line
from oncetold.lessons.library import Library
from oncetold.lessons.tally import Repeat, RepeatLog, Tally, id_of_this_turn
from oncetold.loops.store import Claims, LocalRuns, find_loop
from oncetold.masking.levels import mask, short_quote
from oncetold.masking.names import denied_names
from oncetold.scanning.detector import detect
from oncetold.scanning.signals import ACCEPTED, DISMISSED, References, Signal, SignalLog, new_signal

_MAX_INPUT_BYTES, _MAX_LINE_BYTES = 8 * 2**20, 64 * 2**20
_DECLINED = "declined a feedback loop"  # as the skill words it
_LISTED = 30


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
    text = " ".join(args.text)
    if not text and not sys.stdin.isatty():
        text = read_input(_MAX_INPUT_BYTES)
    if not text.strip():
        raise Problem("the note is empty; give one line of text")
    if args.process is not None:
        _note_claim(project, args.process, text, args.due)
    elif args.due:
        raise Problem("--due: only a claim is due; add --process")
    elif args.repeat is not None:
        _note_repeat(project, session, args.repeat, text)
    elif Settings(project).signals:
        _note_signal(project, session, text)
    else:
        print("Signals are switched off in the settings, so nothing was noted.")


def _note_signal(project: Project, session: str, text: str) -> None:
    quote, log = short_quote(text, denied_names(project)), SignalLog(project)
    if text.lstrip().lower().startswith(_DECLINED):
        log.add(new_signal("note", quote, session, source="agent", outcome=DISMISSED))
        print("Noted. Nothing waits; do not offer it again in this conversation.")
        return
    signal = new_signal("note", quote, session, source="agent")
    log.add(signal)
    with suppress(OSError):  # from a sandbox; the next session start still mentions the signal
        session_notes(project, session).add("unproposed", signal.id)
    print(f"Noted as {signal.id}.")


def _note_claim(project: Project, process: str, text: str, when: str) -> None:
    loop = find_loop(project, process)
    claim = one_line(mask(text[:2000], denied_names(project)), 300)
    due = ""
    if when.strip().lower() != "never":
        due = dates.day_from("--due", when) or dates.today()
        Claims(project).note(loop.name, claim, due)
    LocalRuns(loop).note_claim(claim, due)
    if due:
        print(f"Noted. The first session from {due} on will ask whether it held up.")
    else:
        print("Noted as this run's claim.")


def _note_repeat(project: Project, session: str, name: str, text: str) -> None:
    library, log = Library(project), SignalLog(project)
    subject, name, status = _subject_named(library, name, "--repeat")
    turn = str(session_notes(project, session).get("turn"))
    of_this_turn = [one for one in log.all() if one.is_users and (one.session, one.turn) == (session, turn)]
    signal = of_this_turn[-1] if of_this_turn else None
    repeat_id = random_id("r")  # a person at a terminal means each note
    if session:  # where no hook counts the turns, the words tell repeats apart
        repeat_id = id_of_this_turn(project, session, subject) or f"r-{digest(session, subject, text.strip())}"
    if _is_counted(library, subject, repeat_id, signal):
        print_lines([f"This repeat of {name} is counted already."])
        return
    quote = ""
    try:
        if Settings(project).signals:
            quote = short_quote(text, denied_names(project))
    except Problem as error:  # the count does not depend on the words
        warn(f"the words were not kept: {error}")
    signal_id = signal.id if signal else ""
    RepeatLog(project).add(Repeat(repeat_id, subject, dates.stamp(), session, quote, signal_id, status=status))
    if signal and not signal.outcome:  # it is dealt with, and need not come up at the break
        log.close([signal.id], ACCEPTED)
    library.tally = Tally(project, library.history.rows)
    so_far = counted(len(library.tally.repeat_days[subject]), "repeat")
    lines = [f"Noted: {so_far} of {name} so far. There is nothing to ask."]
    lines += [hint for lesson in library.lessons if lesson.entry.identity == subject for hint in library.hints(lesson)]
    if not status:
        lines.append("The edit has not held. At a break, offer clearer words, or a lesson with a check.")
    print_lines(lines)


def _is_counted(library: Library, subject: str, repeat_id: str, signal: Signal | None) -> bool:
    """Whether an earlier note or a `recur` draft has counted this repeat."""
    tally = library.tally
    if tally.is_in_the_file(repeat_id) or any(other.id == repeat_id for other in tally.noted(subject)):
        return True
    recurrences = [row for row in library.history.standing(subject) if row["kind"] == "recur"]
    return signal is not None and any(row.get("occurrence") == signal.id for row in recurrences)


def _retract_repeat(project: Project, name: str) -> None:
    library = Library(project)
    subject, name, _ = _subject_named(library, name, "--retract")
    unwritten = library.tally.unwritten(subject)
    if not unwritten:
        cure = "for one that is in its file's count, undo that change"
        raise Problem(f"--retract: no noted repeat of {name} is waiting; {cure}")
    RepeatLog(project).retract(unwritten[-1])
    print_lines([f"Took back the repeat of {name} that was noted on {unwritten[-1].at[:10]}."])


def _subject_named(library: Library, name: str, option: str) -> tuple[str, str, str]:
    """The key of a lesson's or an edit's count, its proper name, and a lesson's status."""
    edit = name.strip("[] ")
    try:
        if edit.startswith("h-"):
            row = library.history.find(edit)
            if row["kind"] != "edit" or row["id"] in library.history.undone:
                raise Problem(f"{edit} is not an edit in force; name a lesson, or one from `oncetold list --edits`")
            return row["id"], row["id"], ""
        lesson = library.find(name)
        if not lesson.live:
            cure = "if it holds again, propose it as a lesson"
            raise Problem(f"{lesson.name} is not in use, so it has no repeats; {cure}")
        return lesson.entry.identity, lesson.name, lesson.entry.status or ""
    except Problem as error:
        raise Problem(f"{option}: {error}") from error


def configure_signals(parser: argparse.ArgumentParser) -> None:
    dismiss_help = "close these signals or digest references, or `all` signals, as not worth a lesson"
    parser.add_argument("--json", action="store_true", help="all of them, as JSON")
    parser.add_argument("--dismiss", nargs="+", metavar="ID", help=dismiss_help)


def run_signals(args: argparse.Namespace) -> None:
    log = SignalLog(find_project())
    signals = log.open()
    if log.damaged:
        warn(f"skipped {counted(len(log.damaged), 'damaged line')} in {log.path}")
    if args.dismiss:
        _dismiss(log, signals, args.dismiss)
    elif args.json:
        names = ("id", "kind", "quote", "session", "at", "source", "context")
        print_json([{name: getattr(signal, name) for name in names} for signal in signals])
    else:
        lines = [f"{len(signals) - _LISTED} older ones are left out."] if len(signals) > _LISTED else []
        for signal in signals[-_LISTED:]:
            after = f" (after: {signal.context})" if signal.context else ""
            lines.append(f'{signal.id}  {signal.at[:10]}  {signal.kind}: "{signal.quote}"{after}')
        print_lines(lines or ["No open signals."])


def _dismiss(log: SignalLog, signals: list[Signal], names: list[str]) -> None:
    ids_by_name = {signal.id: [signal.id] for signal in signals}
    if names == ["all"]:
        names = list(ids_by_name)
    for reference, rows in References(log.project).signal_rows().items():
        ids_by_name[reference] = [row["id"] for row in rows]
    if unknown := [name for name in names if name not in ids_by_name]:
        raise Problem(f"no open signal is called {unknown[0]!r}; `oncetold signals` lists them")
    ids = sorted({signal_id for name in names for signal_id in ids_by_name[name]})
    log.close(ids, DISMISSED)
    log.compact()
    print(f"Dismissed {counted(len(ids), 'signal')}.")


def configure_detect(parser: argparse.ArgumentParser) -> None:
    example = '{"text": "no, I meant pnpm", "first_turn": false}'
    parser.epilog = f'Reads lines such as {example} and prints a {{"label"}} for each.'


def run_detect(args: argparse.Namespace) -> None:
    cues = Settings(find_project()).cues
    lines = iter(lambda: sys.stdin.buffer.readline(_MAX_LINE_BYTES + 1), b"")
    for number, line in enumerate(lines, 1):
        if len(line) > _MAX_LINE_BYTES:
            raise Problem(f"line {number} is over the limit of {_MAX_LINE_BYTES // 2**20} MB; send one prompt a line")
        if not line.strip():
            continue
        row = jsondata.object_in(line) or {}
        if not isinstance(row.get("text"), str):
            raise Problem(f'line {number} has no text; send one object a line, such as {{"text": "try again"}}')
        print_json({"label": detect(row["text"], bool(row.get("first_turn")), bool(row.get("after_denial")), cues)})
