"""`oncetold review`"""

from __future__ import annotations

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile

import yaml

from oncetold.base.errors import Problem, explain
from oncetold.base.project import find_project
from oncetold.base.textfile import counted, one_line, read_text
from oncetold.commands.streams import print_lines, warn
from oncetold.gate.changes.entries import EntryChange
from oncetold.gate.decision import decide
from oncetold.gate.plan import Plan
from oncetold.gate.proposal import LATER, ONE_OFF, SKIP, Proposal
from oncetold.gate.question import closing_lines, opening_lines
from oncetold.gate.queue import Queue
from oncetold.kinds.registry import stage_draft
from oncetold.rendering.terminal import print_diff
from oncetold.stores.signals import SignalLog

_CHOICES: tuple[str, ...] = ("accept", "edit", "reject", "later")
_OTHER_WORDS = {"": "later", "y": "accept", "yes": "accept", "n": "reject", "no": "reject"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ids", nargs="*", metavar="ID", help="only these proposals")


def run(args: argparse.Namespace) -> None:
    queue = Queue(find_project())
    waiting = [proposal for proposal in queue.all() if not args.ids or proposal.id in args.ids]
    for problem in queue.damaged:
        warn(problem)
    if unknown := set(args.ids).difference(proposal.id for proposal in waiting):
        raise Problem(f"no proposal called {min(unknown)!r} is waiting; `oncetold list --waiting` lists them")
    if waiting and not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise Problem("review needs a person at a terminal; run it in one, or type /oncetold:review in Claude Code")
    try:
        for proposal in waiting:
            _review(queue, proposal)
    except EOFError:
        print("\nThe rest are still waiting.")
    if not waiting:
        signals = SignalLog(queue.project).open()
        drafts = f" /oncetold:review in Claude Code drafts from {counted(len(signals), 'signal')}." if signals else ""
        print(f"No proposals are waiting.{drafts}")


def _review(queue: Queue, proposal: Proposal) -> None:
    while (choice := _ask(_show(queue, proposal))) == "edit":
        try:
            proposal = _edited(queue, proposal)
        except (Problem, OSError) as error:
            warn(f"{explain(error)}. The proposal is unchanged.")
    rejection = ONE_OFF if proposal.answers == "pattern" else SKIP
    outcome = decide(queue.project, proposal, {"accept": proposal.accept, "reject": rejection, "later": LATER}[choice])
    waiting = " It waits for `oncetold review`." if choice == "later" else ""
    print_lines([outcome.for_user or f"Nothing was written.{waiting}"])


def _show(queue: Queue, proposal: Proposal) -> tuple[str, ...]:
    """Returns the choices that the user has."""
    try:
        diff, choices = Plan(queue.checkout_of(proposal), proposal.changes).diff(), _CHOICES
    except (Problem, OSError) as error:
        diff, choices = f"It cannot be applied as it is: {explain(error)}", _CHOICES[1:]
    lines = [f"{one_line(proposal.title)} ({proposal.id})", *_lessons_changed(proposal), opening_lines(proposal)]
    print_diff("\n".join(lines).rstrip(), diff, closing_lines(proposal))
    return choices


def _lessons_changed(proposal: Proposal) -> list[str]:
    """The few lines around a change seldom say which lesson it is in."""
    names = [one_line(change.subheading()) for change in proposal.changes if isinstance(change, EntryChange)]
    return list(dict.fromkeys(names))


def _ask(choices: tuple[str, ...]) -> str:
    while True:
        typed = input(f"{', '.join(f'[{choice[0]}]{choice[1:]}' for choice in choices)}? ").strip().lower()
        typed = _OTHER_WORDS.get(typed, typed)
        if choice := next((choice for choice in choices if choice.startswith(typed)), None):
            return choice


def editor_command(windows: bool = os.name == "nt") -> list[str]:
    setting = os.environ.get("VISUAL", "").strip() or os.environ.get("EDITOR", "").strip()
    setting = setting or ("notepad" if windows else "vi")
    if program := shutil.which(setting):  # a path with spaces is often left unquoted
        return [program]
    if windows:
        setting = setting.replace("\\", "\\\\")
    try:
        name, *options = shlex.split(setting)
    except ValueError as error:
        raise Problem("EDITOR has a quote that is not closed; mend it") from error
    if program := shutil.which(name):  # Windows would not find `code`, which is code.cmd
        return [program, *options]
    raise Problem(f"the editor {name} was not found; set EDITOR to another")


def _edited(queue: Queue, proposal: Proposal) -> Proposal:
    """The user edits the draft, not the file's text, so that the result is checked and masked like any other."""
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "draft.yaml")
        with open(path, "w", encoding="utf-8") as file:
            yaml.safe_dump(proposal.draft, file, allow_unicode=True, sort_keys=False, width=1000)
        if subprocess.run([*editor_command(), path]).returncode:
            raise Problem("the editor failed")
        try:
            fields = yaml.load(read_text(path) or "", Loader=yaml.BaseLoader)  # all text: `no` and dates stay as typed
        except yaml.YAMLError as error:
            raise Problem(f"the draft is no longer valid YAML: {error}") from error
    if not isinstance(fields, dict):
        raise Problem("the draft must stay a list of `field: value` lines")
    return stage_draft(queue.checkout_of(proposal), fields, replacing=proposal.id)
