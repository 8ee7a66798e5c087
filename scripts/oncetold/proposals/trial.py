"""Tries a proposal's checks on past sessions, and says in its dialog what they would have done."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice

from oncetold.checks.model import ASK, DENY, REMIND, STOP, Check
from oncetold.clients.transcripts.reading import Transcript, session_folder
from oncetold.core.jsondata import Row, mapping, string
from oncetold.core.project import Project
from oncetold.core.text import counted, one_line
from oncetold.proposals.kinds.checks import checks_of
from oncetold.proposals.proposal import Proposal
from oncetold.proposals.queue import Queue
from oncetold.scanning import sources
from oncetold.scanning.replaying import Scope, Subject, replayed

RECENT_SESSIONS = 30
_SECONDS_FOR_ONE = 0.9
_SECONDS_FOR_MANY = 60  # a client stops a command after two minutes
_SAMPLES, _SAMPLE_LENGTH = 3, 110
_JUDGE = "judge"
_WOULD_HAVE, _ITS_QUESTION = "Would have ", "Its question would "


def try_on_recent_sessions(project: Project, proposal: Proposal) -> None:
    latest = islice(_latest_first(project), RECENT_SESSIONS)
    _try(project, [proposal], latest, _SECONDS_FOR_ONE)


def try_on_all_sessions(project: Project, proposals: list[Proposal]) -> Row:
    """The replay's results, in which a lesson's `id` is its proposal's."""
    return _try(project, proposals, _latest_first(project), _SECONDS_FOR_MANY)


def _latest_first(project: Project) -> Iterable[Transcript]:
    return (Transcript(path) for path in sources.latest_transcripts(project) if not session_folder(path))


def _try(project: Project, proposals: list[Proposal], transcripts: Iterable[Transcript], seconds: float) -> Row:
    subjects = [
        Subject(p.id, string(p.draft.get("summary") or p.draft.get("quote")), checks_of(p), _rule_written(p))
        for p in proposals
    ]
    results = replayed(project, subjects, transcripts, Scope(examples=_SAMPLES, seconds=seconds))
    rows = {row["id"]: row for row in results["lessons"]}
    if not results["calls"] and not any(row["occasions"] for row in rows.values()):
        return results
    for proposal in proposals:
        row = rows[proposal.id]
        proposal.card = [line for line in proposal.card if not line.startswith((_WOULD_HAVE, _ITS_QUESTION))]
        proposal.card.insert(0, _sentence(row, results, checks_of(proposal)))
        proposal.hints["tried"] = _for_the_agent(row, results)
        Queue(project).save(proposal)
    return results


def _rule_written(proposal: Proposal) -> str:
    return string(mapping(proposal.hints.get("rule")).get("written"))


def _sentence(row: Row, results: Row, checks: list[Check]) -> str:
    times = row["would_have"]
    outcomes = {
        DENY: f"stopped {counted(times.get(DENY, 0), 'call')}",
        ASK: f"asked you about {counted(times.get(ASK, 0), 'call')}",
        REMIND: f"reminded the agent at {counted(times.get(REMIND, 0), 'call')}",
        STOP: f"sent the agent back {counted(times.get(STOP, 0), 'time')}",
    }
    what = " and ".join(words for kind, words in outcomes.items() if kind in times)
    where = "your last session" if results["sessions"] == 1 else f"your last {results['sessions']:,} sessions"
    plain = [check for check in checks if not check.judge]
    nothing = "given no reminder" if all(check.then == REMIND for check in plain) else "stopped nothing"
    parts = [f"{_WOULD_HAVE}{what or nothing}"] if plain else []
    if times.get(_JUDGE):
        parts.append(f"{_ITS_QUESTION}be asked {counted(times[_JUDGE], 'time')}")
    elif plain != checks:
        parts.append(f"{_ITS_QUESTION}not have come up")
    sentence = f"{'. '.join(parts)} in {where}"
    if not results["is_complete"]:
        sentence += ", as far as there was time to read"
    if row["before"]["occasions"]:
        sentence += ", counting from when the rule was written"
    if unknown := _unknown(row):
        sentence += f". For {counted(unknown, 'other action')}, the transcripts do not show whether it would have fired"
    return f"{sentence}."


def _unknown(row: Row) -> int:
    """Replay counts each question as unknown too, since no model answered it."""
    return int(row["after"]["unknown"] - row["would_have"].get(_JUDGE, 0))


def _for_the_agent(row: Row, results: Row) -> Row:
    after = row["after"]
    tried = {"sessions": results["sessions"], "fired": after["fired"], "of": after["occasions"]}
    if _JUDGE in row["would_have"]:
        tried["would_be_asked"] = row["would_have"][_JUDGE]
    if unknown := _unknown(row):
        tried["unknown"] = unknown
    if row["before"]["fired"]:
        tried["before_the_rule"] = row["before"]["fired"]
    if row["too_slow"]:
        tried["problem"] = "a pattern ran for over a second; simplify it"
    if row["examples"]:
        tried["hits"] = list(dict.fromkeys(map(_sample, row["examples"])))
    return tried


def _sample(example: Row) -> str:
    note = f" ({example['note']})" if example["note"] else ""
    when = example["date"] if example["after_rule"] else f"{example['date']}, before the rule:"
    return f"{when} {one_line(example['text'], _SAMPLE_LENGTH)}{note}"
