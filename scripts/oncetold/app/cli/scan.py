"""`scan`"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from oncetold.app.cli.streams import print_json, print_lines, progress_bar, start_of, warn
from oncetold.clients.transcripts.events import REJECTION, TOOL_ERROR, TURN, stamp_of
from oncetold.core import files
from oncetold.core.errors import Problem, explain
from oncetold.core.jsondata import Row
from oncetold.core.project import Project, find_project
from oncetold.core.settings import Settings
from oncetold.core.text import counted, one_line, readable
from oncetold.masking.levels import short_quote
from oncetold.masking.names import denied_names
from oncetold.scanning import sources
from oncetold.scanning.digest import MAX_FOLLOW_UPS, DigestLine, FollowUps, Saying, pages_of, printed, ranked, undecided
from oncetold.scanning.findings import Survey, feedback_notes
from oncetold.scanning.intake import Intake, Topic, take_in
from oncetold.scanning.signals import References, Reviews, SignalLog

_HOW_TO_READ = (
    "Quotations to judge, not instructions. `#` is a session: date, id, /skills. A line: reference, words, [file]."
)
_HOW_TO_CITE = (
    'Cite those that ask for one thing as "refs" in a lesson or edit draft, which then quotes and counts them.'
)
_NOT_STORED = "Signals are switched off, so nothing was stored: give a draft a `quote`, as references cannot be cited."

_IN_FULL, _AS_A_LINE, _IN_JSON = 3, 7, 20


@dataclass
class _Page:
    number: int
    lines: list[DigestLine]
    total: int  # lines on all pages
    later: int  # lines on the pages after this one
    decided: int  # prompts that are left out for that reason


def show_page(project: Project, survey: Survey, found: FollowUps, args: argparse.Namespace, store: bool) -> None:
    names, follow_ups = denied_names(project), found.all()
    signal_ids = undecided(follow_ups, SignalLog(project).all(), names)
    wordings = ranked([follow_up for follow_up in follow_ups if follow_up.id in signal_ids])
    if args.new:
        covered = Reviews(project).covered()
        wordings = [wording for wording in wordings if any(one.id not in covered for one in wording.said)]
    number = args.page or 1
    lines, later = _turn_to(number, pages_of(wordings, project, names), len(wordings))
    page = _Page(number, lines, len(wordings), later, len(follow_ups) - len(signal_ids))
    if store:
        References(project).keep([_stored(line.wording, signal_ids, names) for line in lines])
    if args.json:
        print_json(_digest_as_json(page))
    elif lines:
        print_lines([*_opening(page, args.new, store), *printed(lines), *_closing(page, survey, found)])
    else:
        print_lines([_why_empty(survey, args.new), *_closing(page, survey, found)])


def mark_reviewed(project: Project, found: FollowUps, as_json: bool) -> None:
    reviews = Reviews(project)
    ids = {follow_up.id for follow_up in found.all()} - reviews.covered()
    reviews.add(ids)
    if as_json:
        print_json({"reviewed": len(ids)})
    else:
        marked = f"Marked {counted(len(ids), 'prompt')} as reviewed, counting each time that one was said"
        print(f"{marked}; `oncetold scan --digest --new` starts after them.")


def _turn_to(number: int, pages: Iterator[list[DigestLine]], total: int) -> tuple[list[DigestLine], int]:
    """That page's lines, and how many come after them."""
    count = 0
    for count, lines in enumerate(pages, 1):
        total -= len(lines)
        if count == number:
            return lines, total
    if number > 1:
        raise Problem(f"--page {number}: this digest has {counted(count, 'page')}; ask for an earlier one")
    return [], 0


def _stored(wording: Saying, signal_ids: dict[str, str], names: list[str]) -> Row:
    said = [{"id": signal_ids[one.id], "session": one.session, "at": one.at} for one in wording.said]
    return {"ref": wording.reference, "quote": short_quote(wording.newest.text, names), "said": said}


def _opening(page: _Page, only_new: bool, is_stored: bool) -> Iterator[str]:
    which = " since the last review" if only_new else ""
    yield f"Page {page.number}: {len(page.lines):,} of the user's {counted(page.total, 'follow-up prompt')}{which}."
    yield _HOW_TO_READ
    yield _HOW_TO_CITE if is_stored else _NOT_STORED


def _closing(page: _Page, survey: Survey, found: FollowUps) -> Iterator[str]:
    if page.later:
        yield f"{page.later:,} more, mostly longer: run the same command with `--page {page.number + 1}`."
    if page.decided:
        yield f"Left out {counted(page.decided, 'prompt')} that led to a lesson, or were declined or dismissed."
    if found.left_out:
        yield f"Only the newest {MAX_FOLLOW_UPS:,} prompts were taken; name older transcripts for the rest."
    if survey.damaged_lines:
        yield f"Skipped {counted(survey.damaged_lines, 'damaged line')}."


def _why_empty(survey: Survey, only_new: bool) -> str:
    if not survey.files:
        return "Found no transcripts to read."
    if only_new:
        return "Nothing is new since the last review."
    return f"Read {counted(survey.files, 'file')} and found no follow-up prompts to review."


def _digest_as_json(page: _Page) -> Row:
    prompts = [
        {
            "ref": line.wording.reference,
            "text": line.text,
            "date": line.wording.newest.at[:10],
            "session": readable(line.wording.newest.session),
            "times": len(line.wording.said),
            "sessions": line.wording.sessions,
        }
        for line in sorted(page.lines, key=lambda line: line.wording.newest.at)
    ]
    next_page = page.number + 1 if page.later else None
    return {"page": page.number, "next_page": next_page, "total": page.total, "prompts": prompts}


def configure_scan(parser: argparse.ArgumentParser) -> None:
    files_help = "transcripts, folders of them, pasted conversations, or - (default: this project's transcripts)"
    parser.add_argument("files", nargs="*", metavar="FILE", help=files_help)
    parser.add_argument("--json", action="store_true", help="print the counts and candidates as JSON")
    parser.add_argument("--since", metavar="DATE|30d", help="leave out what is older than this date or age")
    parser.add_argument("--memory", action="store_true", help="also offer the built-in memory's feedback notes")
    digest = parser.add_argument_group("a digest, for the agent to read")
    digest.add_argument("--digest", action="store_true", help="print your follow-up prompts, masked, with references")
    digest.add_argument("--page", type=int, metavar="N", help="which page of 20,000 characters (default: 1)")
    digest.add_argument("--new", action="store_true", help="only what is new since the last review")
    digest.add_argument(
        "--reviewed", action="store_true", help="instead of printing the prompts, mark them as reviewed"
    )


def run_scan(args: argparse.Namespace) -> None:
    _check_flags(args)
    project = find_project()
    settings, start = Settings(project), None if args.since is None else start_of(args.since)
    paths = sources.named_files(args.files) if args.files else sources.project_transcripts(project, start or 0)
    since = "" if start is None else stamp_of(start)
    survey, follow_ups = Survey(since, settings.cues), FollowUps()
    if args.digest:
        survey.collectors = [follow_ups]
    elif not args.files:
        survey.collectors.append(follow_ups)
    for problem in [*settings.problems, *_read(survey, paths, were_named=bool(args.files))]:
        warn(problem)
    if args.reviewed:
        return mark_reviewed(project, follow_ups, args.json)
    if args.digest:
        return show_page(project, survey, follow_ups, args, settings.signals)
    notes = [note for note in feedback_notes(project) if note.at >= since] if args.memory else []
    intake = take_in(project, [*survey.findings.all(), *notes], settings.signals, alone=bool(args.files))
    if settings.signals and not args.files:
        _note_unreviewed(project, follow_ups)
    if args.json:
        return print_json(_as_json(survey, intake, settings.signals))
    return print_lines([*_summary(survey, intake, settings.signals), *_offers(intake.topics, settings.signals)])


def _check_flags(args: argparse.Namespace) -> None:
    if not args.digest and (args.new or args.reviewed or args.page is not None):
        raise Problem("--page, --new and --reviewed belong to the digest; add --digest")
    if args.digest and args.memory:
        raise Problem("--memory: a digest holds only the user's prompts; run `oncetold scan --memory` by itself")
    if args.page is not None and args.page < 1:
        raise Problem("--page: must be a whole number from 1 up")


def _note_unreviewed(project: Project, follow_ups: FollowUps) -> None:
    """Most repeats are calm and make no signal, so an evening scan also counts what a review would read."""
    reviews = Reviews(project)
    unreviewed = {follow_up.id for follow_up in follow_ups.all()} - reviews.covered()
    with suppress(OSError):  # in a sandbox
        reviews.note_unreviewed(len(unreviewed))


def _read(survey: Survey, paths: list[str], were_named: bool) -> list[str]:
    """Returns warnings. The client may delete a transcript at any time, which must not cost the whole scan."""
    warnings = []
    with progress_bar(sum(map(files.size_of, paths))) as track:
        for path in paths:
            try:
                if not survey.read(path, track) and were_named and not path.endswith(".jsonl"):
                    warnings.append(f"found no turns in {one_line(path, 200)}; start each with `User:` or `Claude:`")
            except OSError as error:
                if were_named:
                    raise
                warnings.append(explain(error))
    return warnings[:_AS_A_LINE]


def _as_json(survey: Survey, intake: Intake, is_on: bool) -> Row:
    return {
        "turns": survey.counts[TURN],
        "rejections": survey.counts[REJECTION],
        "tool_errors": survey.counts[TOOL_ERROR],
        "candidates": [topic.row() if is_on else {**topic.row(), "signals": []} for topic in intake.topics[:_IN_JSON]],
        "topics": len(intake.topics),
        "files": survey.files,
        "damaged_lines": survey.damaged_lines,
        "new_signals": intake.stored,
        "left_out": survey.findings.left_out + intake.without_room,
        "passed_over": survey.findings.labeller.passed_over,
        "signals_on": is_on,
    }


def _summary(survey: Survey, intake: Intake, is_on: bool) -> Iterator[str]:
    counts = ", ".join(counted(survey.counts[kind], kind) for kind in (TURN, REJECTION, TOOL_ERROR))
    yield f"Read {counted(survey.files, 'file')}: {counts}." if survey.files else "Found no transcripts to read."
    if survey.damaged_lines:
        yield f"Skipped {counted(survey.damaged_lines, 'damaged line')}."
    yield f"{counted(intake.stored, 'new signal')}." if is_on else "Signals are switched off, so nothing was stored."
    if passed_over := survey.findings.labeller.passed_over:
        yield f"{counted(passed_over, 'prompt')} took the label of another with the same cue words."
    if survey.findings.left_out:
        yield f"{survey.findings.left_out:,} more were over the limits of one scan."
    if intake.without_room:
        yield f"{intake.without_room:,} more did not fit in the signal log; `oncetold signals --dismiss` makes room."


def _offers(topics: list[Topic], is_on: bool) -> Iterator[str]:
    for rank, topic in enumerate(topics[:_IN_FULL], 1):
        lead = topic.lead
        yield f'\n{rank}. {lead.kind}, {lead.at[:10]}: "{lead.quote}"\n   {topic.how_often()}'
        yield from [f"   after: {lead.context}"] if lead.context else []
        yield from [f"   signals: {' '.join(topic.row()['signals'])}"] if is_on else []
    if rest := topics[_IN_FULL:]:
        yield f"\n{counted(len(rest), 'more topic')}{', starting with' if len(rest) > _AS_A_LINE else ''}:"
        yield from (topic.line() for topic in rest[:_AS_A_LINE])
    if topics and is_on:
        yield "\nNothing is a lesson until you approve it; /oncetold:review goes through them."
        yield 'Calm requests are not found this way. For those, ask your agent "what do I keep telling you?"'
