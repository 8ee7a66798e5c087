"""A new lesson, or one more occurrence of a known one."""

from __future__ import annotations

import re

from oncetold.base import clock
from oncetold.base.errors import Problem
from oncetold.base.fastjson import Row
from oncetold.base.project import LEARNINGS, PERSONAL
from oncetold.base.textfile import one_line, readable
from oncetold.gate.changes.base import Change
from oncetold.gate.changes.entries import AddEntry
from oncetold.gate.changes.text import Append, Create
from oncetold.gate.proposal import Evidence, Proposal
from oncetold.kinds import steps
from oncetold.kinds.draft import Draft
from oncetold.kinds.enforcing import WrittenRule, written_rule
from oncetold.kinds.evidence import evidence_of, said_again
from oncetold.kinds.guard import drafted_lines, new_checks
from oncetold.kinds.repeats import count_again
from oncetold.masking import mask, mask_credentials
from oncetold.parsers.entries import identity_of
from oncetold.parsers.words import same_topic, terms
from oncetold.policy import ladder
from oncetold.recall.neighbours import neighbours
from oncetold.rendering.templates import render
from oncetold.stores import homes, privacy, staging
from oncetold.stores.lessons import Lesson

_SOURCES = ("conversation", "error", "user_feedback")
_KEY = re.compile(r"\w[\w-]*(?:\.\w[\w-]*){2}")


def lesson(draft: Draft, at_root: bool = False) -> Proposal:
    """`at_root` keeps it in the project's own home even if its domain has a skill."""
    entry_type, scope = (
        draft.choice("type", list(ladder.PREFIXES), "learning"),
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
    if known and not ladder.is_expired(known.entry):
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
        id=steps.next_id_of(entry_type),
        logged=_logged(draft, values["key"]),
        count=max(1, len(said)),
        first_seen=min([clock.today(), *days_said]),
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
        if privacy.may_quote(draft.project, f"{home}/{file}", into=old.label):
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
        "priority": draft.choice("priority", ladder.PRIORITIES, "medium"),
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
    return next(stamp for ahead in range(len(taken) + 1) if (stamp := clock.stamp(-ahead / clock.DAY)) not in taken)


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
    waking = steps.activate(known) if wakes else []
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
    changes, notes = steps.retire(draft.library, old, reason)
    proposal.title = f"Replace {old.name} with this lesson?"
    proposal.changes[:0] = [*steps.add_to_field(old, "See Also", new_id), *changes]  # first: it may hold the key
    if old.checks and not draft.has("checks"):
        proposal.hints["afterwards"] = "The old guard goes too. If the new lesson needs one, offer it."
    proposal.notes += notes
    proposal.lessons.append(old.entry.identity)


def _private_note(home: str, file: str, text: str) -> list[Change]:
    folder = f"{PERSONAL}/private" if home == PERSONAL else staging.PRIVATE
    ignore = Create(f"{folder}/.gitignore", staging.IGNORE_EVERYTHING, if_taken="keep")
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
