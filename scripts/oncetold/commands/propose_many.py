"""`oncetold propose --many`"""

from __future__ import annotations

from oncetold.base.errors import Problem
from oncetold.base.fastjson import Row
from oncetold.base.project import Project
from oncetold.base.textfile import counted, one_line
from oncetold.clients import current_client
from oncetold.commands.streams import print_json, print_lines
from oncetold.gate.proposal import OPEN, Proposal
from oncetold.gate.question import printed_question_for
from oncetold.gate.queue import Queue
from oncetold.kinds.registry import stage_draft
from oncetold.kinds.trial import checks_of, try_on_all_sessions
from oncetold.stores.sessions import current_session_id

MAX_DRAFTS = 100


def propose_many(project: Project, drafts: object, as_json: bool) -> None:
    """Ranks this session's other open checks too, so a draft that is narrowed and sent again takes its place."""
    if not isinstance(drafts, list) or len(drafts) > MAX_DRAFTS:
        raise Problem(f"--many takes a JSON list of up to {MAX_DRAFTS} drafts")
    staged, refused = _stage(project, drafts)
    if refused and not staged:
        raise Problem(f"no draft was staged; {refused[0]}")
    session = current_session_id()
    own = [proposal for proposal in Queue(project).all() if proposal.state == OPEN and proposal.session == session]
    proposals = {proposal.id: proposal for proposal in own if checks_of(proposal)}
    results = try_on_all_sessions(project, list(proposals.values()))
    ranked = [_described(proposals[row["id"]], row) for row in results["lessons"]]
    questions = [printed_question_for(project, proposals[row["id"]]) for row in ranked]
    if as_json:
        client = current_client()
        size = client.QUESTIONS_AT_ONCE
        dialogs = [questions[start : start + size] for start in range(0, len(questions), size)]
        how = {"ask_with": client.DIALOG_TOOL, "asks": [client.dialog_input(dialog) for dialog in dialogs]}
        print_json({"sessions": results["sessions"], "proposals": ranked, "refused": refused, **how})
    else:
        print_lines(_as_lines(results["sessions"], ranked, refused))


def _stage(project: Project, drafts: list[object]) -> tuple[int, list[str]]:
    """One bad draft does not cost the others."""
    refused = []
    subjects: dict[str, int] = {}
    for number, fields in enumerate(drafts, 1):
        try:
            if not isinstance(fields, dict) or not fields.get("checks"):
                raise Problem("each must be a JSON object with `checks`; propose other drafts one at a time")
            subject = str(fields.get("lesson") or fields.get("pattern_key")).lower()
            if subject in subjects:
                raise Problem(f"it has the key of draft {subjects[subject]}; give it one of its own")
            stage_draft(project, {"kind": "lesson", **fields})
            subjects[subject] = number
        except Problem as error:
            refused.append(f"draft {number}: {error}")
    return len(subjects), refused


def _described(proposal: Proposal, row: Row) -> Row:
    described = {"id": proposal.id, "key": proposal.draft.get("pattern_key") or proposal.draft.get("lesson")}
    if rule := proposal.hints.get("rule"):
        described.update(at=rule["at"], written=rule["written"][:10])
    described.update(proposal.hints.get("tried", {}))
    if "sessions" in described:
        described["sessions"] = row["after"]["sessions"]
    return described


def _as_lines(sessions: int, ranked: list[Row], refused: list[str]) -> list[str]:
    lines = [f"{counted(len(ranked), 'check')} tried on {counted(sessions, 'session')}, the most broken first."]
    for row in ranked:
        count = f": fired on {row['fired']:,} of {row['of']:,}" if "fired" in row else ""
        lines.append(one_line(f"{row['id']} {row['key']} {row.get('at', '')}") + count)
        lines += [f"    {hit}" for hit in row.get("hits", ())]
    lines += [f"Not staged: {problem}" for problem in refused]
    return [*lines, "", "Nothing is written yet. Decide with `oncetold review`."]
