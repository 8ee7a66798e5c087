"""`review`, and the commands that change a lesson from a terminal."""

from __future__ import annotations

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile

import yaml
from rich.console import Console
from rich.text import Text

from oncetold.app.cli.streams import print_lines, warn
from oncetold.app.kinds import stage_draft
from oncetold.core.errors import Problem, explain
from oncetold.core.ids import digest
from oncetold.core.jsondata import Row
from oncetold.core.project import Project, find_project
from oncetold.core.text import counted, one_line, read_text
from oncetold.core.words import term_of, words
from oncetold.lessons.entries import PRIORITIES
from oncetold.lessons.library import Library
from oncetold.masking.levels import mask
from oncetold.masking.names import denied_names
from oncetold.proposals.bookkeeping import planned
from oncetold.proposals.decision import Dialog, decide
from oncetold.proposals.entry_changes import EntryChange
from oncetold.proposals.proposal import LATER, Proposal
from oncetold.proposals.queue import Queue
from oncetold.proposals.staging import ONE_OFF, SKIP
from oncetold.scanning.signals import SignalLog

_EDIT = "Edit"
_DIFF_STYLES = {"+++": "bold", "---": "bold", "+": "green", "-": "red", "@@": "cyan"}
_OTHER_WORDS = {"": "later", "y": "accept", "yes": "accept", "n": "reject", "no": "reject"}
_LESSON_HELP = "its id or key, from `oncetold list`"


def configure_review(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ids", nargs="*", metavar="ID", help="only these proposals")


def run_review(args: argparse.Namespace) -> None:
    project = find_project()
    queue = Queue(project)
    waiting = [proposal for proposal in queue.all() if not args.ids or proposal.id in args.ids]
    for problem in queue.damaged:
        warn(problem)
    if unknown := set(args.ids).difference(proposal.id for proposal in waiting):
        raise Problem(f"no proposal called {min(unknown)!r} is waiting; `oncetold list --waiting` lists them")
    if not waiting:
        signals = SignalLog(project).open()
        drafts = f" /oncetold:review in Claude Code drafts from {counted(len(signals), 'signal')}." if signals else ""
        print(f"No proposals are waiting.{drafts}")
    elif _is_at_a_terminal():
        _review(project, waiting)
    else:
        raise Problem("review needs a person at a terminal; run it in one, or type /oncetold:review in Claude Code")


def _is_at_a_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def _review(project: Project, proposals: list[Proposal]) -> None:
    try:
        for proposal in proposals:
            checkout = proposal.checkout(project)
            while (answer := _ask(_show(checkout, proposal))) == _EDIT:
                try:
                    proposal = stage_draft(checkout, _edited(proposal.draft), replacing=proposal.id)
                except (Problem, OSError) as error:
                    warn(f"{explain(error)}. The proposal is unchanged.")
            waits = " It waits for `oncetold review`." if answer == LATER else ""
            print_lines([decide(project, proposal, answer).for_user or f"Nothing was written.{waits}"])
    except EOFError:
        print("\nThe rest are still waiting.")


def _show(project: Project, proposal: Proposal) -> dict[str, str]:
    """Returns the choices that the user has, each with its answer."""
    try:
        plan = planned(project, proposal.changes)
        diff, choices = plan.diff(), {"accept": proposal.accept}
    except (Problem, OSError) as error:
        plan, diff, choices = None, f"It cannot be applied as it is: {explain(error)}", {}
    dialog = Dialog(project, proposal, plan)
    if proposal.accept_without_quote in dialog.answers:
        choices["without the quote"] = proposal.accept_without_quote
    # The few lines around a change seldom say which lesson it is in.
    lessons = [one_line(change.subheading()) for change in proposal.changes if isinstance(change, EntryChange)]
    heading = [f"\n{one_line(proposal.title)} ({proposal.id})", *dict.fromkeys(lessons), dialog.opening]
    console = Console(soft_wrap=True)
    console.print(Text("\n".join(heading).rstrip(), style="bold"))
    for line in diff.splitlines():
        style = next((style for lead, style in _DIFF_STYLES.items() if line.startswith(lead)), "")
        console.print(Text(line, style=style))
    console.print(Text(dialog.closing, style="yellow"))
    return {**choices, "edit": _EDIT, "reject": ONE_OFF if ONE_OFF in dialog.answers else SKIP, "later": LATER}


def _ask(choices: dict[str, str]) -> str:
    while True:
        typed = input(f"{', '.join(f'[{choice[0]}]{choice[1:]}' for choice in choices)}? ").strip().lower()
        typed = _OTHER_WORDS.get(typed, typed)
        for choice, answer in choices.items():
            if choice.startswith(typed):
                return answer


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


def _edited(draft: Row) -> Row:
    """The user edits the draft, not the file, so the result is checked and masked as usual."""
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "draft.yaml")
        with open(path, "w", encoding="utf-8") as file:
            yaml.safe_dump(draft, file, allow_unicode=True, sort_keys=False, width=1000)
        if subprocess.run([*editor_command(), path]).returncode:
            raise Problem("the editor failed")
        try:
            fields = yaml.load(read_text(path) or "", Loader=yaml.BaseLoader)  # all text: `no` and dates stay as typed
        except yaml.YAMLError as error:
            raise Problem(f"the draft is no longer valid YAML: {error}") from error
    if not isinstance(fields, dict):
        raise Problem("the draft must stay a list of `field: value` lines")
    return fields


def _propose_and_review(fields: Row) -> None:
    project = find_project()
    proposal = stage_draft(project, fields)
    if _is_at_a_terminal():
        proposal.evidence.source = "terminal"
        Queue(project).save(proposal)
        _review(project, [proposal])
    else:
        print_lines([f"Nothing is written yet. To decide, run `oncetold review {proposal.id}` in a terminal."])


def configure_add(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", nargs="+", metavar="TEXT", help='the lesson, such as "Use pnpm, never npm."')
    parser.add_argument("--action", metavar="TEXT", help="what to do, if the lesson does not say")
    parser.add_argument("--keywords", metavar="A,B", help="other words that should bring it up")
    parser.add_argument("--key", metavar="A.B.C", help="its Pattern-Key; by default one is made from its words")
    parser.add_argument("--priority", choices=PRIORITIES)
    parser.add_argument("--expires", metavar="WHEN", help="its last day: a date, or 2w")
    parser.add_argument("--personal", action="store_true", help="for you in every project, and not shared")


def run_add(args: argparse.Namespace) -> None:
    text = one_line(" ".join(args.text))
    if not text:
        raise Problem("the lesson is empty; give one sentence")
    # The key is the same only for the same words, so that another lesson is not taken for a recurrence.
    said = words(mask(text[:600], denied_names(find_project())))
    telling = [word[:20] for word in said if word.isalpha() and term_of(word)]
    topic, ending = "-".join(telling[:2]) or "lesson", digest(*said, "" if said else text)[-4:]
    fields = {
        "kind": "lesson",
        "summary": text,
        "action": args.action or text,
        "quote": text,
        "pattern_key": args.key or f"general.{topic}.{ending}",
        "keywords": args.keywords,
        "priority": args.priority,
        "expires": args.expires,
        "scope": "personal" if args.personal else "project",
    }
    _propose_and_review(fields)


def configure_reword(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("lesson", metavar="LESSON", help=_LESSON_HELP)
    parser.add_argument("text", nargs="*", metavar="TEXT", help="its new summary")
    parser.add_argument("--action", metavar="TEXT", help="what to do, in new words")


def run_reword(args: argparse.Namespace) -> None:
    summary, action = one_line(" ".join(args.text)), args.action
    if not (summary or action):
        raise Problem("there are no new words; give TEXT, --action or both")
    lesson = Library(find_project()).find(args.lesson)
    if not action and one_line(lesson.entry.action) == lesson.summary:  # or the old words would go on loading
        action = summary
    _propose_and_review({"kind": "revise", "lesson": args.lesson, "summary": summary, "action": action})


def configure_archive(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("lesson", metavar="LESSON", help=_LESSON_HELP)
    parser.add_argument("reason", nargs="*", metavar="REASON", help="why, for whoever reads the file")


def run_archive(args: argparse.Namespace) -> None:
    reason = " ".join(args.reason).strip() or "no longer wanted"
    _propose_and_review({"kind": "archive", "lesson": args.lesson, "reason": reason})


def configure_unguard(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("lesson", metavar="LESSON", help=_LESSON_HELP)


def run_unguard(args: argparse.Namespace) -> None:
    lesson = Library(find_project()).find(args.lesson)
    if not lesson.entry.check_sections:
        raise Problem(f"{lesson.name} has no check; `oncetold list` marks the lessons that have one")
    _propose_and_review({"kind": "revise", "lesson": args.lesson, "remove": ["guard"]})
