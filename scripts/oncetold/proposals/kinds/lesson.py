"""A new lesson, or more occurrences of known ones."""

from __future__ import annotations

import re

from oncetold.clients.detection import current_session_id
from oncetold.core import dates
from oncetold.core.errors import Problem
from oncetold.core.jsondata import Row
from oncetold.core.project import LEARNINGS, PERSONAL
from oncetold.core.state import IGNORE_EVERYTHING, PRIVATE, session_notes
from oncetold.core.text import counted, one_line, readable
from oncetold.core.words import same_topic, terms
from oncetold.lessons import faults, history, homes
from oncetold.lessons.counters import Repeat, fields_of_a_count, id_of_this_turn
from oncetold.lessons.entries import PREFIXES, PRIORITIES, escape, identity_of
from oncetold.lessons.library import Lesson
from oncetold.lessons.similarity import neighbours
from oncetold.masking.levels import mask_credentials, short_quote
from oncetold.masking.names import denied_names, spans_of
from oncetold.masking.rules import cover_spans
from oncetold.proposals.bookkeeping import can_be_counted, count_of, is_counted
from oncetold.proposals.changes import Change
from oncetold.proposals.drafts import Draft, cited_signals, evidence_of, overlap, said_again
from oncetold.proposals.entry_changes import AddEntry, Count, pointer_to
from oncetold.proposals.kinds import revise
from oncetold.proposals.kinds.checks import WrittenRule, drafted_lines, new_checks, written_rule
from oncetold.proposals.plan import with_substitutions
from oncetold.proposals.proposal import Evidence, Proposal
from oncetold.proposals.templates import render
from oncetold.proposals.text_changes import Append, Create
from oncetold.scanning import citations
from oncetold.scanning.signals import ACCEPTED, Signal

_SHORTEST_QUOTE = 12  # characters; shorter words in the details may be there by chance
_SOURCES = ("conversation", "error", "user_feedback")
KEY = re.compile(r"\w[\w-]*(?:\.\w[\w-]*){2}")


def lesson(draft: Draft, at_root: bool = False) -> Proposal:
    """`at_root` keeps it in the project's own home even if its domain has a skill."""
    scope = draft.choice("scope", revise.SCOPES, "")
    rule = written_rule(draft) if draft.has("enforces") else None
    values = entry_values(draft, rule)
    if rule:
        scope, evidence = rule.scope(scope), rule.evidence
        values.update(rule_fields=rule.fields)
    else:
        evidence, signals = evidence_of(draft)
        values.update(_times_said(signals))
        if in_review := citations.asked_in_review(signals, denied_names(draft.project)):
            values["details"] = f"{values['details']} {in_review}".strip()
    related = [draft.lesson_called("see_also", name) for name in draft.lines("see_also")]
    old = draft.lesson("supersedes") if draft.has("supersedes") else None
    why = draft.line("reason", required=False)
    private = draft.keep("private", mask_credentials(readable(draft.unmasked("private", 4000, required=False))))

    known = _with_key(draft, values, scope, old)
    if rule and known and known.live:
        return rule.for_a_known_lesson(draft, known)
    if known and not known.entry.is_expired:
        return _recurrence(draft, known, evidence)
    old = old or known
    if old:
        related.append(old)
        values.update(supersedes=old.name)
    values.update(see_also=[other.name for other in related])
    is_personal = scope == "personal" or (not scope and bool(old and old.personal))
    home = PERSONAL if is_personal else project_home(draft, "" if at_root else values["key"])

    proposal = new_lesson(draft, home, values, old)
    proposal.evidence = evidence
    proposal.lessons += [other.entry.identity for other in related]
    if rule:
        rule.present(proposal)
    else:
        evidence.signals = list(dict.fromkeys([*evidence.signals, *said_again(draft, signals)]))
        _quote_in_the_details(proposal, values)
    if old:
        _supersede(draft, proposal, old, values["id"], why)
    if private:
        proposal.changes += _private_note(home, homes.FILES[values["type"]], f"\n## {values['id']}\n{private}\n")
    return proposal


def new_lesson(draft: Draft, home: str, values: Row, superseded: Lesson | None = None) -> Proposal:
    """It has no evidence yet. `values` are from `entry_values`, and get the id, the time and the checks."""
    if not KEY.fullmatch(values["key"]):
        raise Problem("pattern_key: must be domain.topic.aspect in lower case, such as web.packages.manager")
    values.update(
        id=revise.next_id_of(values["type"]),
        logged=_logged(draft, values["key"]),
        checks=drafted_lines(draft, values["action"]),
    )
    file = homes.FILES[values["type"]]
    what = "lesson and its check" if values["checks"] else "lesson"
    proposal = Proposal(
        kind="lesson",
        title=f"Save this personal {what}, for every project?" if home == PERSONAL else f"Save this {what}?",
        summary=f"{values['id']} {values['summary']}",
        changes=[AddEntry(f"{home}/{file}", values["id"], render("entry.md.j2", **values), render(f"starters/{file}"))],
        subject=f"lesson {home} {values['key']}",
        lessons=[identity_of(values["key"], values["logged"])],
    )
    _show_neighbours(draft, proposal, values, superseded)
    return proposal


def entry_values(draft: Draft, rule: WrittenRule | None = None) -> Row:
    """For the entry's template."""
    entry_type = draft.choice("type", list(PREFIXES), "learning")
    summary, action = draft.line("summary", required=not rule), draft.line("action", 2000, required=not rule)
    if rule:
        summary = summary or one_line(rule.text, 600)
        action = action or draft.line("instead", required=False) or summary
    key = draft.unmasked("pattern_key", 120).strip("` ").lower()
    if draft.is_private_key(key):
        raise Problem("pattern_key: holds a private name or value; use a general word in its place")
    return {
        "type": entry_type,
        "summary": summary,
        "action": action,
        "key": draft.keep("pattern_key", key),
        "priority": draft.choice("priority", PRIORITIES, "medium"),
        "source": draft.choice("source", _SOURCES, "error" if entry_type == "error" else "user_feedback"),
        "area": [re.sub(r"[^\w ./-]", "", area) for area in _words(draft, "area")] or [key.partition(".")[0]],
        "keywords": _words(draft, "keywords"),
        "trigger": draft.line("trigger", required=False),
        "expires": draft.date("expires"),
        **{name: draft.text(name, 20_000, required=False) for name in ("details", "error", "reproduction")},
        "count": 1,
        "first_seen": dates.today(),
        "rule_fields": {},
        "supersedes": "",
        "see_also": [],
    }


def _words(draft: Draft, name: str) -> list[str]:
    return [word.strip() for item in draft.lines(name) for word in item.split(",") if word.strip()]


def _times_said(signals: list[Signal]) -> Row:
    said = [signal for signal in signals if signal.kind != "approval"]
    days = [signal.at[:10] for signal in said if signal.at]
    return {"count": max(1, len(said)), "first_seen": min([dates.today(), *days])}


def _quote_in_the_details(proposal: Proposal, values: Row) -> None:
    """Notes the entry as it would be without the quote too, since the user may choose that."""
    details, quote = values["details"], proposal.evidence.quote
    spans = spans_of(proposal.evidence.whole_words, details) if len(quote) >= _SHORTEST_QUOTE else []
    quoting = details
    if not spans and f'"{quote}"' not in details:
        gap = "\n" if "\n" in details else " "
        lead = "The user said" if values["source"] == "user_feedback" else "Evidence"
        if proposal.evidence.source == "review":
            lead = "A reviewer wrote"
        stop = "." if quote[-1].isalnum() else ""
        quoting = f'{details}{gap}{lead}: "{quote}"{stop}'.strip()
    versions = (details, quoting, cover_spans(details, spans, "…").replace(f'"{quote}"', '"…"'))
    plain, quoted, unquoted = (render("entry.md.j2", **{**values, "details": text}) for text in versions)
    proposal.changes = [with_substitutions(change, {plain: quoted}) for change in proposal.changes]
    proposal.unquoted[quoted] = unquoted


def project_home(draft: Draft, key: str) -> str:
    skill = homes.domain_skill(draft.project, key.partition(".")[0])
    return f"{skill}/{LEARNINGS}" if skill else LEARNINGS


def _logged(draft: Draft, key: str) -> str:
    """Key and time name a lesson for good, so two with one key never get the same second."""
    taken = {other.entry.value("Logged") for other in draft.library.lessons if other.key == key}
    return next(stamp for ahead in range(len(taken) + 1) if (stamp := dates.stamp(-ahead / dates.DAY)) not in taken)


def _with_key(draft: Draft, values: Row, scope: str, superseded: Lesson | None) -> Lesson | None:
    """With no scope given, a personal lesson counts only if it says the same: a project may overrule it."""

    def counts(other: Lesson) -> bool:
        if scope:
            return other.personal == (scope == "personal")
        if superseded:
            return other.personal == superseded.personal
        return not other.personal or same_topic(set(terms(other.summary)), set(terms(values["summary"])))

    keyed = [other for other in draft.library.lessons if other.key == values["key"] and other is not superseded]
    found = [other for other in keyed if other.entry.status != "archived" and counts(other)]
    if superseded and any(other.live for other in found):
        raise Problem(f"pattern_key: {found[0].name} has this key too; archive it first, or choose another key")
    return None if superseded else min(found, key=lambda other: not other.live, default=None)


def _supersede(draft: Draft, proposal: Proposal, old: Lesson, new_id: str, why: str) -> None:
    if old.entry.status == "archived":
        raise Problem(f"supersedes: {old.name} is archived already; leave the field out")
    reason = f"superseded by {new_id}"
    if history.may_quote(draft.project, proposal.changes[0].path, into=old.label):
        proposal.unquoted[escape(f"{reason}: {proposal.evidence.quote}")] = reason
        reason += f": {why or proposal.evidence.quote}"
    changes, notes = revise.retire(draft.library, old, reason)
    proposal.title = f"Replace {old.name} with this lesson?"
    proposal.changes[:0] = [*revise.add_to_field(old, "See Also", new_id), *changes]  # first: it may hold the key
    if old.checks and not draft.has("checks"):
        proposal.hints["afterwards"] = "The old lesson's checks go too. If the new lesson needs one, offer it."
    proposal.notes[:0] = notes


def _private_note(home: str, file: str, text: str) -> list[Change]:
    folder = f"{PERSONAL}/private" if home == PERSONAL else PRIVATE
    ignore = Create(f"{folder}/.gitignore", IGNORE_EVERYTHING, if_taken="keep")
    return [ignore, Append(f"{folder}/{file.removesuffix('.md')}.local.md", text)]


def _show_neighbours(draft: Draft, proposal: Proposal, values: Row, superseded: Lesson | None) -> None:
    others = [other for other in draft.library.in_force if other is not superseded]
    stance = values["summary"], values["action"], values["checks"]
    proposal.notes += faults.conflict_notes(others, *stance, is_personal=proposal.changes[0].path.startswith(PERSONAL))
    close = neighbours(others, values["key"], set(terms(" ".join([values["summary"], *values["keywords"]]))))
    for other in close:
        resembles = f'Resembles {other.name} ({other.key}): "{one_line(other.summary, 120)}"'
        proposal.notes.append(f"{resembles} {_rule_note(draft, other)}".strip())
    for other in draft.library.lessons:
        if other.key == values["key"] and other.entry.status == "archived":
            proposal.notes.append(f"{other.name} had this key and was archived: {other.entry.value('Archived')}")
    if close:
        hint = "If one is the same lesson, propose again with its key. If one is reversed, add `supersedes`."
        proposal.hints.update(similar=list(map(_described, close)), hint=hint)


def _rule_note(draft: Draft, other: Lesson) -> str:
    targets = ", ".join(map(draft.project.display, other.entry.values("Promoted-To")))
    return f"{other.name} is a rule in {targets}; check that the two agree." if targets else ""


def _described(other: Lesson) -> Row:
    return {"id": other.name, "pattern_key": other.key, "summary": other.summary, "status": other.entry.status}


def recur(draft: Draft) -> Proposal:
    return _recurrence(draft, draft.lesson(), evidence_of(draft)[0])


def _recurrence(draft: Draft, known: Lesson, evidence: Evidence) -> Proposal:
    if known.entry.status == "archived":
        raise Problem(f"lesson: {known.name} is archived; propose a new lesson if it holds again")
    wakes = not known.live and known.entry.status not in ("promoted", "implemented", "wont_fix")
    count = _count_again(draft, known, evidence)
    hint = "This key is known, so only its count goes up. If the user reversed it, propose again with `supersedes`."
    checks = new_checks(draft, known)
    question = "Count it again, and enforce it?" if checks else "Count it again?"
    waking = revise.activate(known) if wakes else []
    said = evidence.occurrence if evidence.signals else evidence.quote
    note = _rule_note(draft, known)
    return Proposal(
        kind="recur",
        title=f"This has come up before. {question}",
        summary=f"{known.name} came up again",
        changes=[*waking, count, *checks],
        subject=f"recur {known.entry.identity} {said}",
        evidence=evidence,
        lessons=[known.entry.identity],
        notes=[note] if note else [],
        hints={"existing": _described(known), "hint": hint},
    )


def _count_again(draft: Draft, lesson: Lesson, evidence: Evidence) -> Count:
    """It names the repeats that it covers, so that a note of one of them adds nothing."""
    identity, tally = lesson.entry.identity, draft.library.tally
    if draft.has("refs"):
        said = [signal for signal in cited_signals(draft) if signal.outcome != ACCEPTED]  # or it is counted already
        times, repeat_ids = [signal.at for signal in said], _noted_among(said, tally.noted(identity))
    else:
        signal = draft.signals.get(evidence.occurrence)
        times, repeat_ids = [signal.at if signal else dates.stamp()], _repeat_of_the_quote(draft, identity, evidence)
    elsewhere = {repeat.id for repeat in tally.noted(identity) if repeat not in tally.unwritten(identity)}
    new = [name for name in repeat_ids if name not in elsewhere]
    step = len(times) - (len(repeat_ids) - len(new))
    if step < 1 or is_counted(draft.library.history, identity, evidence):
        field = "refs" if draft.has("refs") else "quote"
        raise Problem(f"{field}: this occurrence is counted in {lesson.name} already; there is nothing to propose")
    pointer = {**pointer_to(lesson.entry), **fields_of_a_count(draft.project, new, times[:step])}
    return Count(lesson.label, pointer, step, dates.today())


def _repeat_of_the_quote(draft: Draft, identity: str, evidence: Evidence) -> list[str]:
    tally = draft.library.tally
    session, noted = current_session_id(), tally.noted(identity)
    for repeat in noted:
        if repeat.signal == evidence.occurrence != "":
            return [repeat.id]
    signal = draft.signals.get(evidence.occurrence)
    turn = str(session_notes(draft.project, session).get("turn"))
    if signal and (signal.session, signal.row.get("turn")) != (session, turn):
        return []  # an earlier prompt, of which there is no note
    this_turn = id_of_this_turn(draft.project, session, identity)
    if this_turn in [repeat.id for repeat in noted]:
        return [this_turn]
    quote = short_quote(evidence.quote, draft.names)
    same_words = [repeat.id for repeat in noted if repeat.session == session and overlap(quote, repeat.quote)]
    if same_words and not signal:
        return same_words[-1:]
    if this_turn and not tally.is_in_the_file(this_turn):
        return [this_turn]
    return []


def _noted_among(said: list[Signal], noted: list[Repeat]) -> list[str]:
    """A digest does not know the turn, so each note stands for one cited prompt of its session."""
    sessions = [signal.session for signal in said]
    found = []
    for repeat in noted:
        if repeat.session in sessions:
            sessions.remove(repeat.session)
            found.append(repeat.id)
    return found


def repeats(draft: Draft) -> Proposal:
    """One dialog for every lesson whose count lags."""
    library = draft.library
    lagging = {
        lesson: unwritten
        for lesson in library.lessons
        if (unwritten := library.tally.unwritten(lesson.entry.identity)) and can_be_counted(library, lesson)
    }
    if not lagging:
        raise Problem("kind: every noted repeat is in its lesson's count already; there is nothing to propose")
    total = counted(sum(map(len, lagging.values())), "repeat")
    return Proposal(
        kind="recur",
        title=f"You had to ask again. Add {total} to the counts in the lesson files?",
        summary=f"{total} counted",
        changes=[count_of(draft.project, lesson, unwritten) for lesson, unwritten in lagging.items()],
        subject="repeats",
        lessons=[lesson.entry.identity for lesson in lagging],
        notes=[_last_time(draft, lesson, unwritten[-1]) for lesson, unwritten in lagging.items()],
    )


def _last_time(draft: Draft, lesson: Lesson, repeat: Repeat) -> str:
    line = f"{lesson.name} was last repeated on {repeat.at[:10]}, as the agent reported"
    if not repeat.quote:
        return f"{line}."
    return f'{line}: "{one_line(short_quote(repeat.quote, draft.names), 80)}"'
