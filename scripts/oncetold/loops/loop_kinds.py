"""The drafts `loop`, which sets up or changes a feedback loop, and `correction`."""

from __future__ import annotations

import json
import os
import re
from collections import Counter

from oncetold.core import dates, files
from oncetold.core.errors import Problem
from oncetold.core.ids import random_id, slug
from oncetold.core.jsondata import Row
from oncetold.core.markdown import front_matter_end
from oncetold.core.project import LEARNINGS
from oncetold.core.text import one_line, read_text
from oncetold.core.words import likeness, terms
from oncetold.lessons import history, homes, rules
from oncetold.loops import store
from oncetold.loops.store import ACTIVE, ENDED, PAUSED, Correction, Facts, Loop
from oncetold.loops.verdicts import Verdict, VerdictLog, masked_name, subject_of
from oncetold.masking.levels import mask
from oncetold.proposals.changes import Append, Change, Create, Replace, rewrite
from oncetold.proposals.drafts import Draft
from oncetold.proposals.kinds.lesson import lesson
from oncetold.proposals.property_changes import property_span, with_property_added
from oncetold.proposals.proposal import Evidence, Proposal
from oncetold.proposals.templates import render

_PROSE = (".md", ".mdc", ".markdown", ".txt", ".rst", ".prompt", "")
_INDEX = f"{LEARNINGS}/INDEX.md"
_REQUIRED = ("claim", "cadence", "owner", "surface", "load_in")
_PLACES = {
    "chat": "here, in the chat",
    "handoff": "here, once they have heard back",
    "slack": "in Slack, under each post",
    "app": "in the app",
}
_VERBS_AND_EFFECTS = {
    ACTIVE: ("Resume", "Each run applies its corrections and asks for a verdict again."),
    PAUSED: ("Pause", "Its corrections still apply, and nobody is asked for a verdict."),
    ENDED: ("End", "Its corrections no longer apply, and nobody is asked for a verdict. Its files are kept."),
}
_STEPS_SHOWN = 5
_ALIKE = 0.25


def loop(draft: Draft) -> Proposal:
    name = slug(draft.line("process", 200))
    if not name:
        raise Problem("process: needs letters or digits, such as weekly-brief")
    known = {other.name: other for other in store.loops_of(draft.project)}
    given, candidate = _given_facts(draft), draft.line("skill_candidate", required=False)
    if name in known:
        given = _changed_facts(draft, known[name], given)
        proposal = _changed_loop(draft, known[name], given)
    elif missing := [field for field in _REQUIRED if field not in given]:
        others = ", ".join(known) or "none"
        raise Problem(f"{missing[0]}: missing; no loop is called {name} (known: {others}), and a new one needs it")
    else:
        proposal = _new_loop(draft, Facts(process=name, created=dates.today(), **given), candidate)
    proposal.evidence = draft.evidence()
    if "load_in" in given and not history.may_quote(draft.project, given["load_in"], into=_INDEX):
        note = f"{given['load_in']} is private, but its name goes into the loop's page, which git shares."
        proposal.notes.append(note)
    return proposal


def _given_facts(draft: Draft) -> dict[str, str]:
    given = {field: draft.line(field, required=False) for field in ("claim", "cadence")}
    given["owner"] = draft.keep("owner", masked_name(draft.unmasked("owner", 600, False), draft.names))
    given["surface"] = draft.choice("surface", store.SURFACES, "")
    if draft.has("load_in"):
        given["load_in"] = draft.target("load_in")
    if draft.lines("owner_names"):
        names = [masked_name(str(name), draft.names) for name in draft.items("owner_names")]
        draft.cleaned["owner_names"] = names
        given["owner_names"] = ", ".join(name.rpartition(":")[2].replace(",", "").strip() for name in names)
    return {name: value for name, value in given.items() if value}


def _new_loop(draft: Draft, facts: Facts, candidate: str) -> Proposal:
    name = facts.process
    new, wiring = Loop(draft.project, name), _load_step(draft, name, facts.load_in)
    changes: list[Change] = [
        Create(new.page, render("loop.md.j2", **facts._asdict())),
        Create(new.verdicts_file, "", "keep"),
        Create(new.corrections_file, f"# Corrections for {name}\n\n", "keep"),
    ]
    if not os.path.exists(draft.project.path(_INDEX)):
        changes.append(Create(_INDEX, render("starters/INDEX.md"), "keep"))
    links = ", ".join(f"[{file}](loops/{name}/{file})" for file in ("loop.md", "signals.jsonl", "corrections.md"))
    if candidate:
        links += f". Skill candidate: {candidate}"
    changes += [Append(_INDEX, f"- {name}: {links}\n", once=True), *wiring]
    effect = "gains a step that reads the corrections" if wiring else "none; it reads the corrections already"
    card = [*_card(facts), f"File that changes: {facts.load_in} ({effect})"]
    notes = ["Verdicts are kept word for word, in a file for git."]
    title = f"Give {name} a feedback loop?"
    return Proposal("loop", title, f"feedback loop for {name}", changes, f"loop {name}", card=card, notes=notes)


def _card(facts: Facts) -> list[str]:
    also = f" (also {facts.owner_names})" if facts.owner_names else ""
    return [
        f"Claim: {facts.claim}",
        f"How often: {facts.cadence}",
        f"Who decides: {facts.owner}{also}",
        f"Where they react: {_PLACES.get(facts.surface, facts.surface)}",
    ]


def _changed_facts(draft: Draft, known: Loop, given: dict[str, str]) -> dict[str, str]:
    names = given.get("owner_names", "").split(", ")
    if given.get("owner") in (None, known.facts.owner):  # a new owner inherits no names
        names = known.owner_names[1:] + names
    given = {**given, "owner_names": ", ".join(dict.fromkeys(filter(None, names)))}
    status, until = draft.choice("status", store.STATUSES, ""), draft.date("until")
    if until and status != PAUSED:
        raise Problem('until: is the last day of a pause; add "status": "paused"')
    if status in (PAUSED, ENDED):
        given.update(status=status, paused_until=until)
    elif status and known.status != ACTIVE:  # with the day, so that the pause is no silence
        given.update(status=status, paused_until="", resumed=dates.today())
    return {name: value for name, value in given.items() if value != getattr(known.facts, name)}


def _changed_loop(draft: Draft, known: Loop, new: dict[str, str]) -> Proposal:
    """A draft with `load_in` also puts back a load step that has gone."""
    facts = known.facts._replace(**new)
    changes = _page_changes(known, new)
    if draft.has("load_in"):
        changes += _load_step(draft, known.name, facts.load_in)
    elif new.get("status", known.status) == ACTIVE and not known.has_load_step():
        raise Problem(f"load_in: missing; {facts.load_in} has lost its load step, so name the file that runs it")
    if not changes:
        raise Problem(f"process: the loop {known.name} exists already, just like this; give only what should change")
    title, card = f"Change the feedback loop of {known.name}?", []
    if "status" in new:
        verb, effect = _VERBS_AND_EFFECTS[facts.status]
        title, card = f"{verb} the feedback loop of {known.name}?", [effect]
    elif set(new) <= {"load_in"}:
        title = f"Load the corrections of {known.name} again?"
    if new.get("paused_until"):
        card.append(f"It resumes after {facts.paused_until}.")
    if _card(facts) != _card(known.facts):
        card += _card(facts)
    if "owner" in new:
        card.append(f"Past runs keep the verdicts of {known.facts.owner}.")
    edits = ", ".join(f"{name} {value}" for name, value in new.items() if value) or "wired again"
    return Proposal("loop", title, f"feedback loop for {known.name}: {edits}", changes, f"loop {known.name}", card=card)


def _page_changes(known: Loop, new: dict[str, str]) -> list[Change]:
    """The log gets the former owner and claim, so that past verdicts go on being read by them."""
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
    changes: list[Change] = [rewrite(known.page, old, text)]
    held = {"owner": known.owner_names, "claim": known.facts.claim}
    if former := {f"former_{name}": held[name] for name in held if name in new}:
        line = json.dumps({"timestamp": dates.stamp(), **former}, ensure_ascii=False)
        changes.append(Append(known.verdicts_file, f"{line}\n"))
    return changes


def _load_step(draft: Draft, name: str, load_in: str) -> list[Change]:
    path = draft.project.path(load_in)
    text = read_text(path)
    if text is None or homes.is_lesson_file(load_in) or not files.is_within(path, draft.project.root):
        raise Problem(f"load_in: {load_in} is not a file of this project that runs the process; name or write one")
    if store.loads_corrections(text, name):
        return []
    if os.path.splitext(load_in)[1].lower() not in _PROSE or text.startswith("#!"):
        cure = f"name its prompt file, or first make it pass on the output of `oncetold recall --process {name}`"
        raise Problem(f"load_in: {load_in} is a program, which a line of prose would break; {cure}")
    return [Append(load_in, render("load_step.md.j2", process=name))]


def correction(draft: Draft) -> Proposal:
    """Adds one; with `replaces`, rewords that one or, given no new text, withdraws it."""
    process = store.find_loop(draft.project, draft.line("process"))
    route = draft.choice("route", ("process", "person", "domain", "workspace"), "process")
    expires = draft.date("expires")
    old = _to_replace(draft, process)
    text = draft.line("correction", required=not old)
    group = [] if old else _verdicts_behind(draft, process, text)
    if route != "process" and not old:
        proposal = _as_a_lesson(draft, process, route, text, group)
    else:
        if text and expires:
            text += f" (until {expires})"
        proposal = _as_a_line(draft, process, text, old, group)
    if group and not any(verdict.is_owners for verdict in group):
        people = " and ".join(dict.fromkeys(verdict.person for verdict in group))
        proposal.notes.append(f"This was suggested by {people}. It is for {process.facts.owner} to decide.")
    if text and not expires and process.has_load_step():  # a passing correction is no reason to change the playbook
        proposal.hints["playbook"] = _how_to_mend(draft, process.facts.load_in, text, proposal.evidence.quote)
    return proposal


def _to_replace(draft: Draft, process: Loop) -> Correction | None:
    if not draft.has("replaces"):
        return None
    wanted = draft.line("replaces").replace("`", "")
    found = [one for one in process.corrections() if wanted in one_line(one.written).replace("`", "")]
    if len(found) != 1:
        raise Problem(f"replaces: must name one correction; `oncetold show {process.name}` lists their ids")
    return found[0]


def _verdicts_behind(draft: Draft, process: Loop, text: str) -> list[Verdict]:
    """Those that the draft names, or else the repeated correction that is most like it."""
    log = VerdictLog(process)
    if ids := draft.items("verdicts"):
        named = [verdict for verdict in log.standing if verdict.id in ids and verdict.correction]
        if len(named) != len(ids):
            cure = f"`oncetold show {process.name}` has them"
            raise Problem(f"verdicts: must be ids of verdicts with a correction; {cure}")
        draft.cleaned["verdicts"] = ids
        return named
    said = [set(terms(text)), set(terms(draft.text("quote", required=False)))]  # the text may be reworded

    def fit(group: list[Verdict]) -> float:
        return max(likeness(words, set(terms(verdict.correction))) for verdict in group for words in said)

    close = [group for group in reversed(log.repeated()) if fit(group) >= _ALIKE]
    return max(close, key=lambda group: (fit(group), group[0].is_owners), default=[])


def _as_a_line(draft: Draft, process: Loop, text: str, old: Correction | None, group: list[Verdict]) -> Proposal:
    path, title = process.corrections_file, f"Apply this correction in every run of {process.name}?"
    evidence = draft.evidence(required=not (group or old))
    line = f"- [{random_id('c')[:8]}] {dates.today()}: {rules.inert(text)}"
    change: Change
    if old:
        line += f" <!-- replaces {old.id} {_uncommented(old.written.partition('<!--')[2])} -->"
        if not text:
            title, line = "Withdraw this correction?", f"<!-- withdrawn {dates.today()} {_uncommented(old.written)} -->"
        change, subject = Replace(path, old.written, line), f"correction {process.name} {old.written}"
    elif group:
        line += f" <!-- {' '.join(verdict.id for verdict in group)} -->"
        change, subject = Append(path, f"{line}\n"), subject_of(group)
        if not evidence.quote:
            evidence = Evidence(group[-1].correction)
    else:
        change, subject = Append(path, f"{line}\n"), f"correction {process.name} {text}"
    summary = f"{process.name}: {text or 'withdrew a correction'}"
    return Proposal("correction", title, summary, [change], subject, evidence)


def _uncommented(line: str) -> str:
    return one_line(re.sub("<!--|-->", "", line))


def _as_a_lesson(draft: Draft, process: Loop, route: str, text: str, group: list[Verdict]) -> Proposal:
    """What holds beyond one process is an ordinary lesson. Its area names the process, whose runs load it too."""
    key = draft.exact("pattern_key")
    domain = key.partition(".")[0]
    if route == "domain" and not homes.domain_skill(draft.project, domain):
        raise Problem("pattern_key: must start with the name of one of the project's skills; else route to workspace")
    fields = {
        "summary": text,
        "action": text,
        "pattern_key": key,
        "expires": draft.date("expires"),
        "scope": "personal" if route == "person" else "project",
        "area": f"{domain}, {process.name}",
        "quote": draft.text("quote", required=not group) or group[-1].correction,
        "keywords": draft.lines("keywords"),
    }
    if group:
        fields["details"] = f"From the verdicts {' '.join(verdict.id for verdict in group)}."
    return lesson(Draft(draft.project, fields), at_root=route == "workspace")


def _how_to_mend(draft: Draft, playbook: str, text: str, quote: str) -> Row:
    """Lists the playbook's lines that share words with the correction. Only a reader can tell if one contradicts it."""
    wanted = set(terms(text))
    shared: Counter[str] = Counter()
    for line in draft.project.read_text(playbook).splitlines():
        if not line.startswith("#") and "oncetold" not in line:
            shared[line[:2000]] = len(wanted.intersection(terms(line[:2000])))
    nearest = [line for line, count in shared.most_common(_STEPS_SHOWN) if count]
    edit = {"kind": "edit", "target": playbook, "before": "THE STEP", "after": "THE STEP, MENDED"}
    return {
        "file": playbook,
        "nearest_steps": [one_line(mask(line, draft.names), 300) for line in nearest],
        "after_a_save": "If one of these, or another step of that file, contradicts the correction, offer to mend "
        "that step: propose this edit and ask. Otherwise every run gets two opposite instructions.",
        "edit": {**edit, "confidence": "high", "quote": quote},
    }
