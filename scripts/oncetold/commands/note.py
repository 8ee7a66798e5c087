"""`oncetold note`"""

from __future__ import annotations

import argparse
import sys
from contextlib import suppress

from oncetold.base import clock
from oncetold.base.errors import Problem
from oncetold.base.project import Project, find_project
from oncetold.base.textfile import one_line
from oncetold.commands.streams import read_input
from oncetold.masking import mask, short_quote
from oncetold.parsers.dates import day_from
from oncetold.policy.settings import Settings, denied_names
from oncetold.stores.claims import Claims
from oncetold.stores.loop_runs import LocalRuns
from oncetold.stores.loops import find_loop
from oncetold.stores.sessions import current_session_id, session_notes
from oncetold.stores.signals import DISMISSED, SignalLog, new_signal

_MAX_INPUT_BYTES = 8 * 2**20
_DECLINED = "declined a feedback loop"  # as the skill words it


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", nargs="*", metavar="TEXT", help="what happened, what was wrong and what is right")
    about = parser.add_mutually_exclusive_group()
    about.add_argument("--process", metavar="P", help="TEXT is a claim that this process has just made")
    about.add_argument("--repeat", metavar="LESSON", help="the user had to ask again for this lesson or edit (h-)")
    about.add_argument("--retract", metavar="LESSON", help="take back the latest repeat that was noted of it")
    parser.add_argument("--due", default="", metavar="WHEN", help="when to ask if the claim held: a date, 2w or never")


def run(args: argparse.Namespace) -> None:
    project, session = find_project(), current_session_id()
    if args.retract is not None:
        from oncetold.commands.note_repeat import retract_repeat

        retract_repeat(project, args.retract)
        return
    text = " ".join(args.text) or ("" if sys.stdin.isatty() else read_input(_MAX_INPUT_BYTES))
    if not text.strip():
        raise Problem("the note is empty; give one line of text")
    if args.process:
        _note_a_claim(project, args.process, text, args.due)
    elif args.due:
        raise Problem("--due: only a claim is due; add --process")
    elif args.repeat is not None:
        from oncetold.commands.note_repeat import note_repeat

        note_repeat(project, args.repeat, text)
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


def _note_a_claim(project: Project, process: str, text: str, when: str) -> None:
    loop = find_loop(project, process)
    claim = one_line(mask(text[:2000], denied_names(project)), 300)
    due = ""
    if when.strip().lower() != "never":
        due = day_from("--due", when) or clock.today()
        Claims(project).note(loop.name, claim, due)
    LocalRuns(loop).note_claim(claim, due)
    if due:
        print(f"Noted. The first session from {due} on will ask whether it held up.")
    else:
        print("Noted as this run's claim.")
