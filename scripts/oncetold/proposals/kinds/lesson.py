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
from oncetold.lessons import history, homes, promotion
from oncetold.lessons.counters import CARRIED, Repeat, id_of_this_turn
from oncetold.lessons.entries import identity_of
from oncetold.lessons.library import Lesson
from oncetold.lessons.promotion import Tally
from oncetold.lessons.similarity import neighbours
from oncetold.masking.levels import mask, mask_credentials, short_quote
from oncetold.proposals.changes import Change
from oncetold.proposals.decision import can_be_counted, count_of
from oncetold.proposals.drafts import Draft, evidence_of, said_again, times_to_count
from oncetold.proposals.entry_changes import AddEntry, Count, pointer_to
from oncetold.proposals.kinds import revise
from oncetold.proposals.kinds.checks import WrittenRule, drafted_lines, new_checks, written_rule
from oncetold.proposals.proposal import Evidence, Proposal
from oncetold.proposals.templates import render
from oncetold.proposals.text_changes import Append, Create
from oncetold.scanning.signals import ACCEPTED, References, SignalLog

_SOURCES = ("conversation", "error", "user_feedback")
_KEY = re.compile(r"\w[\w-]*(?:\.\w[\w-]*){2}")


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
        changes=[count_of(lesson, unwritten) for lesson, unwritten in lagging.items()],
        subject="repeats",
        lessons=[lesson.entry.identity for lesson in lagging],
        notes=[_last_time(draft, lesson, unwritten[-1]) for lesson, unwritten in lagging.items()],
    )


def _last_time(draft: Draft, lesson: Lesson, repeat: Repeat) -> str:
    line = f"{lesson.name} was last repeated on {repeat.at[:10]}, as the agent reported"
    if not repeat.quote:
        return f"{line}."
    return f'{line}: "{one_line(short_quote(repeat.quote, draft.names), 80)}"'


def count_again(draft: Draft, lesson: Lesson, evidence: Evidence) -> Count:
    """For a `recur` draft. It names the occasions that it covers, so that a note of one of them adds nothing."""
    identity = lesson.entry.identity
    tally = draft.library.tally
    step = times_to_count(draft)
    if draft.has("refs"):
        occasions = _noted_among_the_cited(draft, tally.noted(identity), evidence)
    else:
        occasions = _occasion_of_the_quote(draft, tally, identity, evidence)
    elsewhere = {repeat.id for repeat in tally.noted(identity) if repeat not in tally.unwritten(identity)}
    new = [name for name in occasions if name not in elsewhere]
    step -= len(occasions) - len(new)
    if step < 1:
        raise Problem(f"quote: this occurrence is counted in {lesson.name} already; there is nothing to propose")
    pointer = pointer_to(lesson.entry)
    if new:
        pointer[CARRIED] = " ".join(new)
    return Count(lesson.label, pointer, step, dates.today())


def _occasion_of_the_quote(draft: Draft, tally: Tally, identity: str, evidence: Evidence) -> list[str]:
    session, noted = current_session_id(), tally.noted(identity)
    for repeat in noted:
        if repeat.signal == evidence.occurrence != "":
            return [repeat.id]
    signal = next((one for one in SignalLog(draft.project).all() if one.id == evidence.occurrence), None)
    turn = str(session_notes(draft.project, session).get("turn"))
    if signal and (signal.session, signal.row.get("turn")) != (session, turn):
        return []  # an earlier prompt, of which there is no note
    this_turn = id_of_this_turn(draft.project, session, identity)
    if this_turn in [repeat.id for repeat in noted]:
        return [this_turn]
    if not signal:
        same_words = [one.id for one in noted if one.session == session and _say_the_same(draft, one, evidence)]
        if same_words:
            return same_words[-1:]
    if this_turn and not tally.is_in_the_file(this_turn):
        return [this_turn]
    return []


def _say_the_same(draft: Draft, repeat: Repeat, evidence: Evidence) -> bool:
    quote = short_quote(evidence.quote, draft.names)
    short, long = sorted((quote.casefold(), repeat.quote.casefold()), key=len)
    return bool(short) and short in long


def _noted_among_the_cited(draft: Draft, noted: list[Repeat], evidence: Evidence) -> list[str]:
    """A digest does not know the turn, so each note stands for one cited prompt of its session."""
    settled = {signal.id for signal in SignalLog(draft.project).all() if signal.outcome == ACCEPTED}
    shown = [row for rows in References(draft.project).signal_rows().values() for row in rows]
    sessions = [row["session"] for row in shown if row["id"] in evidence.signals and row["id"] not in settled]
    found = []
    for repeat in noted:
        if repeat.session in sessions:
            sessions.remove(repeat.session)
            found.append(repeat.id)
    return found


def lesson(draft: Draft, at_root: bool = False) -> Proposal:
    """`at_root` keeps it in the project's own home even if its domain has a skill."""
    entry_type, scope = (
        draft.choice("type", list(promotion.PREFIXES), "learning"),
        draft.choice("scope", ("project", "personal"), ""),
    )
    rule = written_rule(draft) if draft.has("enforces") else None
    values = _entry_values(draft, entry_type, rule)
    if rule:
        scope = rule.scope(scope)
    evidence, signals = (rule.evidence, []) if rule else evidence_of(draft)
    related = [draft.lesson_called("see_also", name) for name in draft.lines("see_also")]
    old, why = draft.lesson("supersedes") if draft.has("supersedes") else None, draft.line("reason", required=False)
    private = draft.keep("private", mask_credentials(readable(draft.unmasked("private", 4000, required=False))))
    known = _with_key(draft, values, scope, old)
    if rule and known and known.live:
        return rule.for_a_known_lesson(draft, known)
    if known and not promotion.is_expired(known.entry):
        return _recurrence(draft, known, evidence)
    if not _KEY.fullmatch(values["key"]):
        raise Problem("pattern_key: must be domain.topic.aspect in lower case, such as web.packages.manager")
    old = old or known
    home = _home(
        draft,
        "" if at_root else values["key"],
        personal=scope == "personal" or (not scope and bool(old and old.personal)),
    )
    evidence.signals = list(dict.fromkeys([*evidence.signals, *said_again(draft, signals)]))
    said = [signal for signal in signals if signal.kind != "approval"]
    days_said = [signal.at[:10] for signal in said if signal.at]
    see_also = [other.name for other in related]
    if old:
        see_also.append(old.name)
    values.update(
        id=revise.next_id_of(entry_type),
        logged=_logged(draft, values["key"]),
        count=max(1, len(said)),
        first_seen=min([dates.today(), *days_said]),
        details=values["details"] if rule else _details(values["details"], evidence, values["source"]),
        rule_fields=rule.fields if rule else {},
        checks=drafted_lines(draft, values["action"]),
        supersedes=old.name if old else "",
        see_also=see_also,
    )
    file = homes.FILES[entry_type]
    what = "lesson and its check" if values["checks"] else "lesson"
    proposal = Proposal(
        kind="lesson",
        title=f"Save this personal {what}, for every project?" if home == PERSONAL else f"Save this {what}?",
        summary=f"{values['id']} {values['summary']}",
        changes=[AddEntry(f"{home}/{file}", values["id"], render("entry.md.j2", **values), render(f"starters/{file}"))],
        subject=f"lesson {home} {values['key']}",
        evidence=evidence,
        lessons=[identity_of(values["key"], values["logged"]), *(other.entry.identity for other in related)],
    )
    if rule:
        rule.present(proposal)
    if old:
        reason = f"superseded by {values['id']}"
        if history.may_quote(draft.project, f"{home}/{file}", into=old.label):
            reason += f": {why or evidence.quote}"
        _supersede(draft, proposal, old, reason, values["id"])
    if private:
        proposal.changes += _private_note(home, file, f"\n## {values['id']}\n{private}\n")
    _show_neighbours(draft, proposal, values, old)
    return proposal


def recur(draft: Draft) -> Proposal:
    return _recurrence(draft, draft.lesson(), evidence_of(draft)[0])


def _entry_values(draft: Draft, entry_type: str, rule: WrittenRule | None) -> Row:
    summary, action = draft.line("summary", required=not rule), draft.line("action", 2000, required=not rule)
    if rule:
        summary = summary or one_line(rule.text, 600)
        action = action or draft.line("instead", required=False) or summary
    key = draft.unmasked("pattern_key", 120).strip("` ").lower()
    as_words = key.replace(".", " ")  # as a whole, a key can look like a host name
    if mask(as_words, draft.names) != as_words:
        raise Problem("pattern_key: holds a private name or value; use a general word in its place")
    return {
        "summary": summary,
        "action": action,
        "key": draft.keep("pattern_key", key),
        "priority": draft.choice("priority", promotion.PRIORITIES, "medium"),
        "source": draft.choice("source", _SOURCES, "error" if entry_type == "error" else "user_feedback"),
        "area": [re.sub(r"[^\w ./-]", "", area) for area in _words(draft, "area")] or [key.partition(".")[0]],
        "keywords": _words(draft, "keywords"),
        "trigger": draft.line("trigger", required=False),
        "expires": draft.date("expires"),
        **{name: draft.text(name, 20_000, required=False) for name in ("details", "error", "reproduction")},
    }


def _words(draft: Draft, name: str) -> list[str]:
    return [word.strip() for item in draft.lines(name) for word in item.split(",") if word.strip()]


def _details(details: str, evidence: Evidence, source: str) -> str:
    if evidence.quote in details:
        return details
    gap = "\n" if "\n" in details else " "
    said = f'{"The user said" if source == "user_feedback" else "Evidence"}: "{evidence.quote}"'
    return f"{details}{gap}{said}{'.' if evidence.quote[-1].isalnum() else ''}".strip()


def _home(draft: Draft, key: str, personal: bool) -> str:
    if personal:
        return PERSONAL
    skill = homes.domain_skill(draft.project, key.partition(".")[0])
    return f"{skill}/{LEARNINGS}" if skill else LEARNINGS


def _logged(draft: Draft, key: str) -> str:
    """Key and time name a lesson for good, so two with one key never get the same second."""
    taken = {other.entry.value("Logged") for other in draft.library.lessons if other.key == key}
    return next(stamp for ahead in range(len(taken) + 1) if (stamp := dates.stamp(-ahead / dates.DAY)) not in taken)


def _with_key(draft: Draft, values: Row, scope: str, superseded: Lesson | None) -> Lesson | None:
    """With no scope given, a personal lesson counts only if it says the same: a project may overrule it."""

    def counts(other: Lesson) -> bool:
        if scope or superseded:
            return other.personal == (scope == "personal" if scope else bool(superseded and superseded.personal))
        return not other.personal or same_topic(set(terms(other.summary)), set(terms(values["summary"])))

    keyed = [other for other in draft.library.lessons if other.key == values["key"] and other is not superseded]
    found = [other for other in keyed if other.entry.status != "archived" and counts(other)]
    if superseded and any(other.live for other in found):
        raise Problem(f"pattern_key: {found[0].name} has this key too; archive it first, or choose another key")
    return None if superseded else min(found, key=lambda other: not other.live, default=None)


def _recurrence(draft: Draft, known: Lesson, evidence: Evidence) -> Proposal:
    if known.entry.status == "archived":
        raise Problem(f"lesson: {known.name} is archived; propose a new lesson if it holds again")
    if evidence.occurrence in [row.get("occurrence") for row in draft.library.history.standing(known.entry.identity)]:
        raise Problem(f"quote: this occurrence is counted in {known.name} already; there is nothing to propose")
    wakes = not known.live and known.entry.status not in ("promoted", "implemented", "wont_fix")
    count = count_again(draft, known, evidence)
    hint = "This key is known, so only its count goes up. If the user reversed it, propose again with `supersedes`."
    checks = new_checks(draft, known)
    question = "Count it again, and enforce it?" if checks else "Count it again?"
    waking = revise.activate(known) if wakes else []
    occasion = evidence.occurrence if evidence.signals else evidence.quote
    note = _rule_note(draft, known)
    return Proposal(
        kind="recur",
        title=f"This has come up before. {question}",
        summary=f"{known.name} came up again",
        changes=[*waking, count, *checks],
        subject=f"recur {known.entry.identity} {occasion}",
        evidence=evidence,
        lessons=[known.entry.identity],
        notes=[note] if note else [],
        hints={"existing": _described(known), "hint": hint},
    )


def _supersede(draft: Draft, proposal: Proposal, old: Lesson, reason: str, new_id: str) -> None:
    if old.entry.status == "archived":
        raise Problem(f"supersedes: {old.name} is archived already; leave the field out")
    changes, notes = revise.retire(draft.library, old, reason)
    proposal.title = f"Replace {old.name} with this lesson?"
    proposal.changes[:0] = [*revise.add_to_field(old, "See Also", new_id), *changes]  # first: it may hold the key
    if old.checks and not draft.has("checks"):
        proposal.hints["afterwards"] = "The old guard goes too. If the new lesson needs one, offer it."
    proposal.notes += notes
    proposal.lessons.append(old.entry.identity)


def _private_note(home: str, file: str, text: str) -> list[Change]:
    folder = f"{PERSONAL}/private" if home == PERSONAL else PRIVATE
    ignore = Create(f"{folder}/.gitignore", IGNORE_EVERYTHING, if_taken="keep")
    return [ignore, Append(f"{folder}/{file.removesuffix('.md')}.local.md", text)]


def _show_neighbours(draft: Draft, proposal: Proposal, values: Row, superseded: Lesson | None) -> None:
    others = [other for other in draft.library.in_force if other is not superseded]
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
