"""A correction that every later run of a process loads."""

from __future__ import annotations

from oncetold.base import clock
from oncetold.base.errors import Problem
from oncetold.base.ids import random_id
from oncetold.base.textfile import one_line
from oncetold.gate.changes.text import Append, Replace
from oncetold.gate.proposal import Evidence, Proposal
from oncetold.kinds.draft import Draft
from oncetold.kinds.evidence import evidence_of
from oncetold.kinds.lesson import lesson
from oncetold.masking import mask
from oncetold.parsers.entries import escape_comments
from oncetold.parsers.words import likeness, terms
from oncetold.stores import homes, loops
from oncetold.stores.verdicts import Verdict, VerdictLog, subject_of

_ROUTES = ("process", "person", "domain", "workspace")
_STEPS_SHOWN = 5


def correction(draft: Draft) -> Proposal:
    """Adds one; with `replaces`, rewords that one or, given no new text, withdraws it."""
    process = loops.find_loop(draft.project, draft.line("process"))
    route, expires = draft.choice("route", _ROUTES, "process"), draft.date("expires")
    old = _approved_line(draft, process) if draft.has("replaces") else ""
    text = escape_comments(draft.line("correction", required=not old))
    group = [] if old else _verdicts_behind(draft, process, text)
    if route != "process" and not old:
        proposal = _as_a_lesson(draft, process, route, text, group)
    else:
        proposal = _as_a_line(draft, process, f"{text} (until {expires})" if text and expires else text, old, group)
    if group and not any(verdict.is_owners for verdict in group):
        people = " and ".join(dict.fromkeys(verdict.person for verdict in group))
        proposal.notes.append(f"This was suggested by {people}. It is for {process.fact('owner')} to decide.")
    if text and not expires:  # a passing correction is no reason to change the playbook
        _offer_to_mend(draft, proposal, process, text)
    return proposal


def _as_a_line(draft: Draft, process: loops.Loop, text: str, old: str, group: list[Verdict]) -> Proposal:
    evidence = evidence_of(draft, required=not (group or old))[0]
    if group and not evidence.quote:
        evidence = Evidence(group[-1].correction)
    sources = "".join(old.partition(" <!--")[1:])
    subject = f"correction {process.name} {old or text}"
    if group:
        sources = f" <!-- {' '.join(verdict.id for verdict in group)} -->"
        subject = subject_of(group)
    title = f"Apply this correction in every run of {process.name}?"
    line = f"- [{random_id('c')[:8]}] {clock.today()}: {text}{sources}"
    if not text:
        title = "Withdraw this correction?"
        line = f"<!-- withdrawn {clock.today()} {_inert(old)} -->"
    path = process.corrections_file
    change = Replace(path, old, line) if old else Append(path, f"{line}\n")
    summary = f"{process.name}: {text or 'withdrew a correction'}"
    return Proposal("correction", title, summary, [change], subject, evidence)


def _offer_to_mend(draft: Draft, proposal: Proposal, process: loops.Loop, text: str) -> None:
    """Lists the playbook's lines that share words with the correction. Only a reader can tell if one contradicts it."""
    if not process.has_load_step():
        return
    playbook, wanted = process.fact("load_in"), set(terms(text))
    shared = {}
    for line in process.project.read_text(playbook).splitlines():
        if not line.startswith("#") and "oncetold" not in line:
            shared[line] = len(wanted.intersection(terms(line[:2000])))
    nearest = sorted(shared, key=shared.__getitem__, reverse=True)[:_STEPS_SHOWN]
    mend = {"kind": "edit", "target": playbook, "before": "THE STEP", "after": "THE STEP, MENDED"}
    proposal.hints["playbook"] = {
        "file": playbook,
        "nearest_steps": [one_line(mask(line[:2000], draft.names), 300) for line in nearest if shared[line]],
        "after_a_save": "If one of these, or another step of that file, contradicts the correction, offer to mend "
        "that step: propose this edit and ask. Otherwise every run gets two opposite instructions.",
        "edit": {**mend, "confidence": "high", "quote": proposal.evidence.quote},
    }


def _inert(line: str) -> str:
    return line.replace("<!--", "").replace("-->", "").strip()


def _approved_line(draft: Draft, process: loops.Loop) -> str:
    wanted = draft.line("replaces")
    found = [line for line in process.corrections() if wanted in line]
    if len(found) != 1:
        raise Problem(f"replaces: must name one correction; `oncetold show {process.name}` lists their ids")
    return found[0]


def _verdicts_behind(draft: Draft, process: loops.Loop, text: str) -> list[Verdict]:
    log, ids = VerdictLog(process), draft.items("verdicts")
    if ids:
        named = [verdict for verdict in log.standing if verdict.id in ids and verdict.correction]
        if len(named) != len(ids):
            raise Problem(
                f"verdicts: must be ids of verdicts with a correction; `oncetold show {process.name}` has them"
            )
        draft.cleaned["verdicts"] = ids
        return named
    said = [set(terms(words)) for words in (text, draft.text("quote", required=False))]  # the text may be reworded
    fit = [
        (likeness(words, set(terms(verdict.correction))), group)
        for group in [*reversed(log.repeated()), *reversed(log.suggested())]
        for verdict in group
        for words in said
    ]
    close = [(score, group) for score, group in fit if score >= 0.25]
    _, best = max(close, key=lambda pair: pair[0], default=(0, []))
    return best


def _as_a_lesson(draft: Draft, process: loops.Loop, route: str, text: str, group: list[Verdict]) -> Proposal:
    """What holds beyond one process is an ordinary lesson. Its area names the process, whose runs load it too."""
    key = draft.unmasked("pattern_key")
    if route == "domain" and not homes.domain_skill(draft.project, key.partition(".")[0]):
        raise Problem("pattern_key: must start with the name of one of the project's skills; else route to workspace")
    fields = {"summary": text, "action": text, "pattern_key": key, "expires": draft.date("expires")}
    fields.update(scope="personal" if route == "person" else "project", area=f"{key.partition('.')[0]}, {process.name}")
    fields["quote"] = draft.text("quote", required=not group) or group[-1].correction
    fields["details"] = f"From the verdicts {' '.join(verdict.id for verdict in group)}." if group else ""
    draft.keep("pattern_key", key)
    return lesson(Draft(draft.project, {**fields, "keywords": draft.lines("keywords")}), at_root=route == "workspace")
