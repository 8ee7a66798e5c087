"""`oncetold scan`"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from contextlib import suppress

from oncetold.base import files
from oncetold.base.errors import Problem, explain
from oncetold.base.fastjson import Row
from oncetold.base.project import Project, find_project
from oncetold.base.textfile import counted, one_line
from oncetold.commands import scan_digest
from oncetold.commands.reading import progress_bar, start_of
from oncetold.commands.streams import print_json, print_lines, warn
from oncetold.parsers.transcripts.fields import stamp_of
from oncetold.parsers.transcripts.moments import REJECTION, TOOL_ERROR, TURN
from oncetold.policy.settings import Settings
from oncetold.scanning import sources
from oncetold.scanning.follow_ups import FollowUps
from oncetold.scanning.intake import Intake, take_in
from oncetold.scanning.memory import feedback_notes
from oncetold.scanning.survey import Survey
from oncetold.scanning.topics import Topic
from oncetold.stores.reviews import Reviews

_IN_FULL, _AS_A_LINE, _IN_JSON = 3, 7, 20


def configure(parser: argparse.ArgumentParser) -> None:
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


def run(args: argparse.Namespace) -> None:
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
        return scan_digest.mark_reviewed(project, follow_ups, args.json)
    if args.digest:
        return scan_digest.show_page(project, survey, follow_ups, args, settings.signals)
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
