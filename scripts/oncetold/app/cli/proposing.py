"""`propose`, `import`, `adopt` and `undo`, which stage proposals and print what to ask.

The kinds need libraries, so they are imported late: without them, a draft is kept for `setup`.
"""

from __future__ import annotations

import argparse
import json

from oncetold.app.cli.streams import print_json, print_lines, read_input
from oncetold.app.install import libraries
from oncetold.clients.protocol import current_client
from oncetold.core import files, jsondata
from oncetold.core.errors import Problem
from oncetold.core.ids import digest
from oncetold.core.jsondata import Row
from oncetold.core.project import Project, find_project
from oncetold.core.text import counted, one_line
from oncetold.lessons.entries import LIVE
from oncetold.lessons.library import Library
from oncetold.masking.levels import mask
from oncetold.masking.names import denied_names
from oncetold.proposals import staging
from oncetold.proposals.decision import printed_question_for, question_for
from oncetold.proposals.proposal import Batch, Proposal

MAX_DRAFT_BYTES = 256 * 1024
_MAX_DEPTH = 4
_SETTLED = (*LIVE, "archived", "resolved", "implemented", "wont_fix")
_NOT_YET = "Nothing is written yet. Decide with `oncetold review`."


def configure_propose(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print {id, kind, accept, ask_with, ask}")
    parser.add_argument("--many", action="store_true", help="stage a list of drafts with checks, the most broken first")


def run_propose(args: argparse.Namespace) -> None:
    try:
        given = json.loads(read_input(MAX_DRAFT_BYTES), strict=False)
    except (ValueError, RecursionError) as error:
        raise Problem(f"the draft is not valid JSON ({error}); send one JSON object on standard input") from error
    project = find_project()
    if args.many:
        from oncetold.app.kinds import stage_many

        _announce_many(project, stage_many(project, given), args.json)
    elif isinstance(given, dict):
        propose(project, given, args.json)
    else:
        raise Problem('the draft must be one JSON object, such as {"kind": "lesson", ...}; for a list, add --many')


def propose(project: Project, fields: Row, as_json: bool) -> None:
    try:
        from oncetold.app.kinds import stage_and_try
    except ModuleNotFoundError as error:
        text = json.dumps(_masked(fields, denied_names(project), _MAX_DEPTH))
        staging.save(project, f"draft-{digest(text)}.json", text.encode())
        raise Problem(f"{libraries.missing(error)}, which will stage this draft: it has been kept") from error
    announce(project, stage_and_try(project, fields), as_json)


def announce(project: Project, proposal: Proposal, as_json: bool) -> None:
    if as_json:
        how = {"ask_with": current_client().DIALOG_TOOL, "ask": asks_for(project, [proposal])[0]}
        print_json({"id": proposal.id, "kind": proposal.kind, "accept": proposal.accept, **how, **proposal.hints})
    else:
        print_lines([question_for(project, proposal)["question"], "", _NOT_YET])


def asks_for(project: Project, proposals: list[Proposal]) -> list[Row]:
    """The inputs for the client's question tool, each with as many questions as it takes."""
    client = current_client()
    questions = [printed_question_for(project, proposal) for proposal in proposals]
    size = client.QUESTIONS_AT_ONCE
    return [client.dialog_input(questions[start : start + size]) for start in range(0, len(questions), size)]


def _announce_many(project: Project, batch: Batch, as_json: bool) -> None:
    rows = []
    for proposal in batch.proposals:
        key = proposal.draft.get("pattern_key") or proposal.draft.get("lesson")
        row: Row = {"id": proposal.id, "key": key, "summary": proposal.summary}
        if rule := proposal.hints.get("rule"):
            row.update(at=rule["at"], written=rule["written"][:10])
        if tried := proposal.hints.get("tried"):
            row.update(tried, sessions=batch.broken_in[proposal.id])
        rows.append(row)
    if as_json:
        how = {"ask_with": current_client().DIALOG_TOOL, "asks": asks_for(project, batch.proposals)}
        print_json({"sessions": batch.sessions, "proposals": rows, "refused": batch.refused, **how})
        return
    lines = []
    if batch.broken_in:
        checks, sessions = counted(len(batch.broken_in), "check"), counted(batch.sessions, "session")
        lines.append(f"{checks} tried on {sessions}, the most broken first.")
    for row in rows:
        count = f": fired on {row['fired']:,} of {row['of']:,}" if "fired" in row else ""
        lines.append(one_line(f"{row['id']} {row['key']} {row.get('at', '')}") + count)
        lines += [f"    {hit}" for hit in row.get("hits", ())]
    lines += [f"Not staged: {problem}" for problem in batch.refused]
    lines += ["", _NOT_YET] if rows else ["Nothing new to offer."]
    print_lines(lines)


def kept_drafts(project: Project) -> dict[str, Row]:
    """The drafts that wait for the libraries, by path."""
    paths = staging.staged_files(project, "draft-").values()
    return {path: jsondata.object_in(files.read(path, staging.MAX_BYTES) or b"") or {} for path in paths}


def _masked(value: object, names: list[str], depth: int) -> object:
    if not depth:
        return None
    if isinstance(value, dict):
        return {mask(name, names): _masked(item, names, depth - 1) for name, item in value.items()}
    if isinstance(value, list):
        return [_masked(item, names, depth - 1) for item in value]
    return mask(value, names) if isinstance(value, str) else value


def configure_import(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help="another project's folder, or a git URL")
    parser.add_argument("--json", action="store_true", help="print what `propose --many --json` prints")


def run_import(args: argparse.Namespace) -> None:
    from oncetold.app.kinds import stage_import

    project = find_project()
    _announce_many(project, stage_import(project, args.source), args.json)


def configure_adopt(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("lessons", nargs="*", metavar="ID", help="the entries to bring in; with none, lists them")
    parser.add_argument("--json", action="store_true")


def run_adopt(args: argparse.Namespace) -> None:
    project = find_project()
    if args.lessons:
        propose(project, {"kind": "adopt", "lessons": args.lessons}, args.json)
        return
    found = [lesson for lesson in Library(project).lessons if lesson.entry.status not in _SETTLED]
    rows = [{"id": lesson.name, "status": lesson.entry.status, "summary": lesson.summary} for lesson in found]
    if args.json:
        print_json(rows)
    elif rows:
        lines = [f"{row['id']}  [{row['status'] or 'no status'}]  {one_line(str(row['summary']), 200)}" for row in rows]
        print_lines([*lines, "Pick some with `oncetold adopt ID...`."])
    else:
        print_lines(["Nothing to adopt."])


def configure_undo(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("change", nargs="?", help="a change from `list --history`, or a lesson; by default the latest")
    parser.add_argument("--json", action="store_true", help="print what `propose --json` prints")


def run_undo(args: argparse.Namespace) -> None:
    propose(find_project(), {"kind": "undo", "change": args.change}, args.json)
