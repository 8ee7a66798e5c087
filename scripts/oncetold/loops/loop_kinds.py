"""The drafts `loop`, which sets up or changes a feedback loop, and `correction`, which its later runs apply."""

from __future__ import annotations

import json
import os
import re

from oncetold.core import dates, files
from oncetold.core.errors import Problem
from oncetold.core.ids import random_id, slug
from oncetold.core.markdown import front_matter_end
from oncetold.core.project import LEARNINGS
from oncetold.core.text import one_line, read_text
from oncetold.core.words import likeness, terms
from oncetold.lessons import history, homes, rules
from oncetold.loops.store import (
    ACTIVE,
    ENDED,
    FOLDER,
    PAUSED,
    SURFACES,
    Correction,
    Loop,
    find_loop,
    loads_corrections,
    loops_of,
)
from oncetold.loops.verdicts import Verdict, VerdictLog, named_privately, subject_of
from oncetold.masking.levels import mask
from oncetold.proposals.changes import Change, property_span, with_property_added
from oncetold.proposals.drafts import Draft, evidence_of
from oncetold.proposals.kinds.lesson import lesson
from oncetold.proposals.proposal import Evidence, Proposal
from oncetold.proposals.templates import render
from oncetold.proposals.text_changes import Append, Create, Replace, rewrite

Facts = dict[str, str]  # properties of loop.md

_PROSE = (".md", ".mdc", ".markdown", ".txt", ".rst", ".prompt", "")
_INDEX = f"{LEARNINGS}/INDEX.md"
_REQUIRED = ("claim", "cadence", "owner", "surface", "load_in")
_PLACES = {
    "chat": "here, in the chat",
    "handoff": "here, once they have heard back",
    "slack": "in Slack, under each post",
    "app": "in the app",
}
_STATES = {
    ACTIVE: ("Resume", "Each run applies its corrections and asks for a verdict again."),
    PAUSED: ("Pause", "Its corrections still apply, and nobody is asked for a verdict."),
    ENDED: ("End", "Its corrections no longer apply, and nobody is asked for a verdict. Its files are kept."),
}

_ROUTES = ("process", "person", "domain", "workspace")
_STEPS_SHOWN = 5
_ALIKE = 0.25


def loop(draft: Draft) -> Proposal:
    name = slug(draft.line("process", 200))
    if not name:
        raise Problem("process: needs letters or digits, such as weekly-brief")
    known = {other.name: other for other in loops_of(draft.project)}
    facts, candidate = _given(draft), draft.line("skill_candidate", required=False)
    if name in known:
        return _changed_loop(draft, known[name], facts)
    if missing := [field for field in _REQUIRED if field not in facts]:
        others = ", ".join(known) or "none"
        raise Problem(f"{missing[0]}: missing; no loop is called {name} (known: {others}), and a new one needs it")
    wiring = _load_step(draft, name, facts["load_in"])
    effect = "gains a step that reads the corrections" if wiring else "none; it reads the corrections already"
    return Proposal(
        kind="loop",
        title=f"Give {name} a feedback loop?",
        summary=f"feedback loop for {name}",
        changes=[*_files(draft, name, facts, candidate), *wiring],
        subject=f"loop {name}",
        evidence=evidence_of(draft)[0],
        card=[*_card(facts), f"File that changes: {facts['load_in']} ({effect})"],
        notes=["Verdicts are kept word for word, in a file for git.", *_private_name_note(draft, facts)],
    )


def _private_name_note(draft: Draft, facts: Facts) -> list[str]:
    if "load_in" not in facts or history.may_quote(draft.project, facts["load_in"], into=_INDEX):
        return []
    return [f"{facts['load_in']} is private, but its name goes into the loop's page, which git shares."]


def _given(draft: Draft) -> Facts:
    """The properties that the draft sets."""
    facts = {field: draft.line(field, required=False) for field in ("claim", "cadence")}
    facts["owner"] = draft.keep("owner", named_privately(draft.unmasked("owner", 600, False), draft.names))
    facts["surface"] = draft.choice("surface", SURFACES, "")
    if draft.has("load_in"):
        facts["load_in"] = draft.target("load_in")
    if draft.lines("owner_names"):
        names = [named_privately(str(name), draft.names) for name in draft.items("owner_names")]
        draft.cleaned["owner_names"] = names
        facts["owner_names"] = ", ".join(name.rpartition(":")[2].replace(",", "").strip() for name in names)
    return {name: value for name, value in facts.items() if value}


def _card(facts: Facts) -> list[str]:
    also = f" (also {facts['owner_names']})" if facts.get("owner_names") else ""
    return [
        f"Claim: {facts['claim']}",
        f"How often: {facts['cadence']}",
        f"Who decides: {facts['owner']}{also}",
        f"Where they react: {_PLACES.get(facts['surface'], facts['surface'])}",
    ]


def _files(draft: Draft, name: str, facts: Facts, candidate: str) -> list[Change]:
    new = Loop(draft.project, name, FOLDER)
    page = render("loop.md.j2", process=name, today=dates.today(), **{"owner_names": "", **facts})
    changes: list[Change] = [
        Create(new.page, page),
        Create(new.verdicts_file, "", "keep"),
        Create(new.corrections_file, f"# Corrections for {name}\n\n", "keep"),
    ]
    if not os.path.exists(draft.project.path(_INDEX)):
        changes.append(Create(_INDEX, render("starters/INDEX.md"), "keep"))
    links = ", ".join(f"[{file}](loops/{name}/{file})" for file in ("loop.md", "signals.jsonl", "corrections.md"))
    if candidate:
        links += f". Skill candidate: {candidate}"
    return [*changes, Append(_INDEX, f"- {name}: {links}\n", once=True)]


def _changed_loop(draft: Draft, known: Loop, given: Facts) -> Proposal:
    """Only what the draft names changes. With `load_in`, a load step that has gone is put back."""
    given |= _owner_names(known, given) | _state(draft, known)
    new = {name: value for name, value in given.items() if value != known.fact(name)}
    status = new.get("status", known.status)
    changes = _page_change(known, new) + _handover(known, new)
    if "load_in" in given:
        changes += _load_step(draft, known.name, given["load_in"])
    elif status == ACTIVE and not known.has_load_step():
        raise Problem(
            f"load_in: missing; {known.fact('load_in')} has lost its load step, so name the file that runs it"
        )
    if not changes:
        raise Problem(f"process: the loop {known.name} exists already, just like this; give only what should change")
    edits = ", ".join(f"{name} {value}" for name, value in new.items() if value)
    return Proposal(
        kind="loop",
        title=_question(known, new),
        summary=f"feedback loop for {known.name}: {edits or 'wired again'}",
        changes=changes,
        subject=f"loop {known.name}",
        evidence=evidence_of(draft)[0],
        card=_card_of_a_change(known, new),
        notes=_private_name_note(draft, new),
    )


def _question(known: Loop, new: Facts) -> str:
    if set(new) <= {"load_in"}:
        return f"Load the corrections of {known.name} again?"
    verb = _STATES[new["status"]][0] if "status" in new else "Change"
    return f"{verb} the feedback loop of {known.name}?"


def _card_of_a_change(known: Loop, new: Facts) -> list[str]:
    card = []
    if "status" in new:
        card.append(_STATES[new["status"]][1])
    if new.get("paused_until"):
        card.append(f"It resumes after {new['paused_until']}.")
    shown = ("claim", "cadence", "owner", "owner_names", "surface")
    if not new.keys().isdisjoint(shown):
        card += _card({name: new.get(name, known.fact(name)) for name in shown})
    if "owner" in new:
        card.append(f"Past runs keep the verdicts of {known.fact('owner')}.")
    return card


def _owner_names(known: Loop, given: Facts) -> Facts:
    """A name is added to the owner's. A new owner does not inherit them."""
    names = given.get("owner_names", "").split(", ")
    if given.get("owner") in (None, known.fact("owner")):
        names = known.owner_names[1:] + names
    return {"owner_names": ", ".join(dict.fromkeys(filter(None, names)))}


def _state(draft: Draft, known: Loop) -> Facts:
    status, until = draft.choice("status", list(_STATES), ""), draft.date("until")
    if until and status != PAUSED:
        raise Problem('until: is the last day of a pause; add "status": "paused"')
    if not status or status == known.status == ACTIVE:
        return {}
    state = {"status": status, "paused_until": until}
    if status == ACTIVE:
        state["resumed"] = dates.today()  # so that the pause is not taken for silence
    return state


def _page_change(known: Loop, new: Facts) -> list[Change]:
    if not new:
        return []
    old = text = known.project.read_text(known.page)
    if not front_matter_end(text):
        raise Problem(f"process: {known.page} has lost its front matter; restore it from git")
    for name, value in new.items():
        quoted = json.dumps(value, ensure_ascii=False)
        if span := property_span(text, name):
            text = f"{text[: span[0]]} {quoted}{text[span[1] :]}"
        else:
            text = with_property_added(text, f"{name}: {quoted}")
    return [rewrite(known.page, old, text)]


def _handover(known: Loop, new: Facts) -> list[Change]:
    """Notes in the log what held until now, so that past verdicts go on being read by it."""
    former: dict[str, object] = {}
    if "owner" in new:
        former["former_owner"] = known.owner_names
    if "claim" in new:
        former["former_claim"] = known.fact("claim")
    if not former:
        return []
    line = json.dumps({"timestamp": dates.stamp(), **former}, ensure_ascii=False)
    return [Append(known.verdicts_file, f"{line}\n")]


def _load_step(draft: Draft, name: str, load_in: str) -> list[Change]:
    path = draft.project.path(load_in)
    text = read_text(path)
    if text is None or homes.is_lesson_file(load_in) or not files.is_within(path, draft.project.root):
        raise Problem(f"load_in: {load_in} is not a file of this project that runs the process; name or write one")
    if loads_corrections(text, name):
        return []
    if os.path.splitext(load_in)[1].lower() not in _PROSE or text.startswith("#!"):
        cure = f"name its prompt file, or first make it pass on the output of `oncetold recall --process {name}`"
        raise Problem(f"load_in: {load_in} is a program, which a line of prose would break; {cure}")
    return [Append(load_in, render("load_step.md.j2", process=name))]


def correction(draft: Draft) -> Proposal:
    """Adds one; with `replaces`, rewords that one or, given no new text, withdraws it."""
    process = find_loop(draft.project, draft.line("process"))
    route = draft.choice("route", _ROUTES, "process")
    expires = draft.date("expires")
    old = _approved_line(draft, process) if draft.has("replaces") else ""
    text = draft.line("correction", required=not old)
    group = [] if old else _verdicts_behind(draft, process, text)
    if route != "process" and not old:
        proposal = _as_a_lesson(draft, process, route, text, group)
    else:
        until = f" (until {expires})" if text and expires else ""
        proposal = _as_a_line(draft, process, text + until, old, group)
    if group and not any(verdict.is_owners for verdict in group):
        people = " and ".join(dict.fromkeys(verdict.person for verdict in group))
        proposal.notes.append(f"This was suggested by {people}. It is for {process.fact('owner')} to decide.")
    if text and not expires:  # a passing correction is no reason to change the playbook
        _offer_to_mend(draft, proposal, process, text)
    return proposal


def _as_a_line(draft: Draft, process: Loop, text: str, old: str, group: list[Verdict]) -> Proposal:
    evidence = evidence_of(draft, required=not (group or old))[0]
    if group and not evidence.quote:
        evidence = Evidence(group[-1].correction)
    sources = ""
    if old:
        sources = f" <!-- replaces {Correction(old).id} {_uncommented(old.partition('<!--')[2])} -->"
    subject = f"correction {process.name} {old or text}"
    if group:
        sources = f" <!-- {' '.join(verdict.id for verdict in group)} -->"
        subject = subject_of(group)
    title = f"Apply this correction in every run of {process.name}?"
    line = f"- [{random_id('c')[:8]}] {dates.today()}: {rules.inert(text)}{sources}"
    if not text:
        title = "Withdraw this correction?"
        line = f"<!-- withdrawn {dates.today()} {_uncommented(old)} -->"
    path = process.corrections_file
    change = Replace(path, old, line) if old else Append(path, f"{line}\n")
    summary = f"{process.name}: {text or 'withdrew a correction'}"
    return Proposal("correction", title, summary, [change], subject, evidence)


def _offer_to_mend(draft: Draft, proposal: Proposal, process: Loop, text: str) -> None:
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


def _uncommented(line: str) -> str:
    return one_line(re.sub("<!--|-->", "", line))


def _approved_line(draft: Draft, process: Loop) -> str:
    wanted = draft.line("replaces").replace("`", "")
    found = [line.written for line in process.corrections() if wanted in one_line(line.written).replace("`", "")]
    if len(found) != 1:
        raise Problem(f"replaces: must name one correction; `oncetold show {process.name}` lists their ids")
    return found[0]


def _verdicts_behind(draft: Draft, process: Loop, text: str) -> list[Verdict]:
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

    def fit(group: list[Verdict]) -> float:
        return max(likeness(words, set(terms(verdict.correction))) for verdict in group for words in said)

    close = [group for group in reversed(log.repeated()) if fit(group) >= _ALIKE]
    return max(close, key=lambda group: (fit(group), group[0].is_owners), default=[])


def _as_a_lesson(draft: Draft, process: Loop, route: str, text: str, group: list[Verdict]) -> Proposal:
    """What holds beyond one process is an ordinary lesson. Its area names the process, whose runs load it too."""
    key = draft.unmasked("pattern_key")
    if route == "domain" and not homes.domain_skill(draft.project, key.partition(".")[0]):
        raise Problem("pattern_key: must start with the name of one of the project's skills; else route to workspace")
    fields = {
        "summary": text,
        "action": text,
        "pattern_key": draft.keep("pattern_key", key),
        "expires": draft.date("expires"),
        "scope": "personal" if route == "person" else "project",
        "area": f"{key.partition('.')[0]}, {process.name}",
        "quote": draft.text("quote", required=not group) or group[-1].correction,
        "keywords": draft.lines("keywords"),
    }
    if group:
        fields["details"] = f"From the verdicts {' '.join(verdict.id for verdict in group)}."
    return lesson(Draft(draft.project, fields), at_root=route == "workspace")
