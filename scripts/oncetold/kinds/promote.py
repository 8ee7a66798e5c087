"""A lesson moves up: to a rule in the user's own file, or to a skill of its own."""

from __future__ import annotations

from oncetold.base.errors import Problem
from oncetold.base.textfile import one_line
from oncetold.gate.changes.base import Change
from oncetold.gate.changes.text import AddRule
from oncetold.gate.proposal import Proposal
from oncetold.kinds import steps
from oncetold.kinds.draft import Draft
from oncetold.kinds.guard import new_checks
from oncetold.kinds.skill import new_skill
from oncetold.parsers import rules
from oncetold.parsers.words import terms
from oncetold.policy import ladder
from oncetold.recall import instructions
from oncetold.stores import homes
from oncetold.stores.lessons import Lesson

_GENERAL_TITLES = frozenset(terms("rules conventions guidelines standards guardrails preferences"))


def promote(draft: Draft) -> Proposal:
    lesson, rule = _promotable(draft), rules.inert(draft.line("rule", 400))
    target = draft.target("target") if draft.has("target") else _default_target(draft, lesson)
    if not target.lower().endswith((".md", ".mdc", ".txt")) or homes.is_lesson_file(target) or "," in target:
        raise Problem(f"target: {target} cannot hold a rule; name CLAUDE.md, AGENTS.md, a rules file or a SKILL.md")
    text = instructions.text_or_nothing(draft.project, target)
    reworded = [rule for rule in steps.rules_of(draft.library, lesson) if rule.path == target]
    added = AddRule(target, rules.rule_line(rule, lesson.name), _fitting_section(draft, lesson, text))
    notes = (
        [f"{target}: {why}. The lesson will keep loading."]
        if (why := instructions.why_not_loaded(draft.project, target))
        else []
    )
    if target == "CLAUDE.md" and not text and instructions.text_or_nothing(draft.project, "AGENTS.md"):
        notes.append("Once CLAUDE.md exists, the client no longer loads AGENTS.md.")
    if not {"promote", "guard"} & set(draft.library.flags(lesson)) and lesson.entry.status == "active":
        notes.append(f"Its count is {lesson.count}; a lesson is usually promoted at {ladder.RULE_AT}.")
    checks = new_checks(draft, lesson)
    return steps.about(
        lesson,
        "promote",
        "Make this lesson a rule, and enforce it?" if checks else "Make this lesson a rule?",
        f"became a rule: {rule}",
        [*_promoted(lesson, target), *reworded, added, *checks],
        notes,
    )


def extract(draft: Draft) -> Proposal:
    lesson = _promotable(draft)
    name, skill = new_skill(draft, "personal" if lesson.personal else "project", origin=f"lesson {lesson.name}")
    parent = None if lesson.personal else _domain_skill(draft, lesson)
    pointer = rules.rule_line(f"Use the {name} skill for this: {lesson.summary}", lesson.name)
    changes = [
        *_promoted(lesson, skill.path, *filter(None, [parent])),
        skill,
        *([AddRule(parent, pointer)] if parent else []),
    ]
    return steps.about(lesson, "extract", "Turn this lesson into a skill?", f"became the skill {name}", changes)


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
    return _domain_skill(draft, lesson) or instructions.RULES_FILE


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
