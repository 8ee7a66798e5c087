"""A lesson moves up: to a rule in the user's own file, or to a skill of its own."""

from __future__ import annotations

from oncetold.base.errors import Problem
from oncetold.base.textfile import one_line
from oncetold.clients import claude, current_client
from oncetold.gate.changes.base import Change
from oncetold.gate.changes.text import AddRule
from oncetold.gate.proposal import Proposal
from oncetold.kinds import rule_target, steps
from oncetold.kinds.draft import Draft
from oncetold.kinds.guard import new_checks
from oncetold.kinds.skill import as_skill_text, new_skill
from oncetold.masking import mask
from oncetold.parsers import rules
from oncetold.parsers.words import terms
from oncetold.policy import ladder
from oncetold.recall import instructions
from oncetold.recall.bearing import Excerpt, lines_bearing_on
from oncetold.stores import homes, privacy
from oncetold.stores.lessons import Lesson

_GENERAL_TITLES = frozenset(terms("rules conventions guidelines standards guardrails preferences"))
_LINES_SHOWN, _LINES_LISTED = 3, 8  # to the user, and to the agent
_MEND = (
    "These lines share words with the rule. If one contradicts it, say so before you ask, and after a Save offer to "
    'mend it: {"kind": "edit", "target": FILE, "before": TEXT, "after": ..., "confidence": "high", "quote": ...}.'
)


def promote(draft: Draft) -> Proposal:
    lesson, rule = _promotable(draft), draft.line("rule", 400)
    target = draft.target("target") if draft.has("target") else _default_target(draft, lesson)
    rule_target.require_fit(draft.project, target)
    text = instructions.text_or_nothing(draft.project, target)
    reworded = [rule for rule in steps.rules_of(draft.library, lesson) if rule.path == target]
    added = AddRule(target, _line_for(target, rule, lesson), _fitting_section(draft, lesson, text))
    notes = rule_target.warnings_about(draft.project, target)
    if not {"promote", "guard"} & set(draft.library.flags(lesson)) and lesson.entry.status == "active":
        notes.append(f"Its count is {lesson.count}; a lesson is usually promoted at {ladder.RULE_AT}.")
    checks = new_checks(draft, lesson)
    proposal = steps.about(
        lesson,
        "promote",
        "Make this lesson a rule, and enforce it?" if checks else "Make this lesson a rule?",
        f"became a rule: {rule}",
        [*_promoted(lesson, privacy.name_of(draft.project, target, into=lesson.label)), *reworded, added, *checks],
        notes,
    )
    _offer_to_mend(draft, proposal, lines_bearing_on(draft.project, target, rule, lesson))
    return proposal


def extract(draft: Draft) -> Proposal:
    lesson = _promotable(draft)
    name, skill = new_skill(draft, "personal" if lesson.personal else "project", origin=f"lesson {lesson.name}")
    parent = None if lesson.personal else _domain_skill(draft, lesson)
    changes = [*_promoted(lesson, skill.path, *filter(None, [parent])), skill]
    if parent:
        pointer = f"Use the {name} skill for this: {lesson.summary}"
        changes.append(AddRule(parent, _line_for(parent, pointer, lesson)))
    return steps.about(lesson, "extract", "Turn this lesson into a skill?", f"became the skill {name}", changes)


def _line_for(target: str, rule: str, lesson: Lesson) -> str:
    words = rules.inert(rule)
    if target.endswith("SKILL.md"):
        words = as_skill_text(words)
    return rules.rule_line(words, lesson.name)


def _offer_to_mend(draft: Draft, proposal: Proposal, passages: list[Excerpt]) -> None:
    listed = []
    for passage in passages[:_LINES_LISTED]:
        text = mask(passage.text, draft.names, passage.text)
        listed.append({"file": draft.project.display(passage.label), "line": passage.number, "text": text})
    for row in listed[:_LINES_SHOWN]:
        proposal.notes.append(f'{row["file"]}:{row["line"]} already says: "{one_line(str(row["text"]), 160)}"')
    if listed:
        proposal.hints.update(related_lines=listed, hint=_MEND)


def _promotable(draft: Draft) -> Lesson:
    lesson = steps.require_live(draft.lesson())
    if "promoted" not in ladder.STATUSES[lesson.type]:
        raise Problem(f"lesson: {lesson.name} is a feature request; revise its status to implemented or wont_fix")
    if not lesson.entry.id or lesson.entry.date("Expires"):
        raise Problem(f"lesson: {lesson.name} has no id or is due to expire, and a rule lasts; revise it first")
    return lesson


def _promoted(lesson: Lesson, *targets: str) -> list[Change]:
    return [*steps.set_field(lesson, "Status", "promoted"), *steps.add_to_field(lesson, "Promoted-To", *targets)]


def _domain_skill(draft: Draft, lesson: Lesson) -> str | None:
    skill = homes.domain_skill(draft.project, lesson.key.partition(".")[0])
    return skill and f"{skill}/SKILL.md"


def _default_target(draft: Draft, lesson: Lesson) -> str:
    if lesson.personal:
        return instructions.PERSONAL_RULES_FILE
    client = current_client()
    skill = _domain_skill(draft, lesson) if client is claude else None
    return skill or client.INSTRUCTION_FILES[0]


def _fitting_section(draft: Draft, lesson: Lesson, text: str) -> str:
    """The one that the draft names, else the one most about the lesson, else a general one. Empty means our own."""
    titles = rules.section_titles(text)
    if wanted := draft.line("section", required=False).lstrip("# ").casefold():
        if named := [title for title in titles if title.casefold() == wanted]:
            return named[0]
        raise Problem(f"section: the target has no such heading; it has: {one_line(', '.join(titles), 300) or 'none'}")
    about = set(terms(" ".join([lesson.key, lesson.summary, *lesson.entry.values("Keywords")])))
    below_the_title = titles[1:] if len(titles) > 1 and "\n# " in f"\n{text}" else titles
    fit = {t: 2 * len(about & set(terms(t))) + len(_GENERAL_TITLES & set(terms(t))) for t in below_the_title}
    return max((title for title in fit if fit[title] and "<!--" not in title), key=fit.__getitem__, default="")
