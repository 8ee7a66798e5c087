"""Lessons move into the user's own files: as a rule, a skill or the shared block."""

from __future__ import annotations

import os
import posixpath
import re
from collections import Counter
from typing import NamedTuple

from oncetold.clients.protocol import current_client
from oncetold.core.errors import Problem
from oncetold.core.git import ask_git
from oncetold.core.markdown import front_matter_end
from oncetold.core.project import CONFIG, LEARNINGS, Project
from oncetold.core.text import one_line
from oncetold.core.words import terms
from oncetold.lessons import history, homes, rules
from oncetold.lessons.block import BUDGET
from oncetold.lessons.entries import STATUSES
from oncetold.lessons.library import RULE_AT, Lesson
from oncetold.lessons.postings import specificity
from oncetold.lessons.sharing import MAX_TARGETS, TARGETS_FILE, Sharing, can_be_a_target, is_ignored, targets_of
from oncetold.masking.levels import mask
from oncetold.proposals.changes import Append, Create
from oncetold.proposals.drafts import Draft
from oncetold.proposals.entry_changes import AddRule
from oncetold.proposals.kinds.checks import set_drafted_checks
from oncetold.proposals.kinds.revise import Revision, live_lesson
from oncetold.proposals.plan import change_between
from oncetold.proposals.proposal import Proposal
from oncetold.proposals.templates import render

# What the client acts on when it loads a skill, and the spelling that it leaves alone.
_AS_TEXT = (
    (r"(?<=\\)\$(?=\d|ARGUMENTS)", "$\u200c"),  # after a backslash of the text's own, no escape works
    (r"\$(?=\d|ARGUMENTS)", r"\\$"),
    (r"\$\{(?=CLAUDE_)", r"$\\{"),
    (r"(?<!\S)!(?=`)", r"\\!"),
    (r"```!", "``` !"),
    (r"(?<![^\s\u3000-\u303f\uff00-\uffef])@(?=\S)", r"\\@"),
)
_A_PATH_ALONE = re.compile(r"(?i)[\w./\\:-]+\.(?:md|mdc|txt)|\.\.?/[^\r\n]+|(?:[\w-]*/)*\.\w+rules")
_HIDES_AGENTS_FILE = re.compile(r"(?P<folder>(?:.*?/)??)(?:\.claude/CLAUDE|CLAUDE|CLAUDE\.local)\.md")
# The settings and source folders of tools that write every client's instruction files from one source.
_GENERATORS = (".rulesync", "rulesync.jsonc", ".ruler", ".ai-rulez", "ai-rulez.yaml", "ai-rules/ai-rules-config.yaml")
_WRITTEN_BY_GENERATORS = re.compile(
    r"(?!<)(?P<folder>(?:.*?/)??)(?:(?:CLAUDE|AGENTS|GEMINI)\.md|\.(?:claude|cursor|github)/.+)"
)
_GENERAL_TITLES = frozenset(terms("rules conventions guidelines standards guardrails preferences"))

_LONGEST_PASSAGE = 2000
_LESSON_WEIGHT = 0.6  # of a word that the lesson has and the rule has not
_ENOUGH = 0.45
_LINES_SHOWN, _LINES_LISTED = 3, 8  # to the user, and to the agent
_HOW_TO_MEND = (
    "These lines share words with the rule. If one contradicts it, say so before you ask, and after a Save offer to "
    'mend it: {"kind": "edit", "target": FILE, "before": TEXT, "after": ..., "confidence": "high", "quote": ...}.'
)


def promote(draft: Draft) -> Proposal:
    project, revision = draft.project, _promotion(draft)
    lesson, rule = revision.lesson, draft.line("rule", 400)
    target = draft.target("target") if draft.has("target") else _default_target(project, lesson)
    if not target.lower().endswith((".md", ".mdc", ".txt")) or homes.is_lesson_file(target) or "," in target:
        raise Problem(f"target: {target} cannot hold a rule; name CLAUDE.md, AGENTS.md, a rules file or a SKILL.md")
    _refuse_a_link(project, target)
    revision.add_to_field("Promoted-To", history.name_of(project, target, into=lesson.label))
    revision.changes += [old for old in revision.rules() if old.path == target]
    revision.changes.append(_added_rule(target, rule, lesson, _fitting_section(draft, lesson, target)))
    title = "Make this lesson a rule, and enforce it?" if set_drafted_checks(revision) else "Make this lesson a rule?"
    proposal = revision.proposal("promote", title, f"became a rule: {rule}")

    if why := rules.why_not_loaded(project, target):
        proposal.notes.append(f"{project.display(target)}: {why}. The lesson will keep loading.")
    proposal.notes += _warnings_about(project, target, "the rule")
    if not {"promote", "guard"} & set(draft.library.flags(lesson)) and lesson.entry.status == "active":
        proposal.notes.append(f"Its count is {lesson.count}; a lesson is usually promoted at {RULE_AT}.")
    related = _related_passages(project, target, rule, lesson)[:_LINES_LISTED]
    related = [passage._replace(text=mask(passage.text, draft.names, passage.text)) for passage in related]
    for file, line, text in related[:_LINES_SHOWN]:
        proposal.notes.append(f'{file}:{line} already says: "{one_line(text, 160)}"')
    if related:
        proposal.hints.update(related_lines=[passage._asdict() for passage in related], hint=_HOW_TO_MEND)
    return proposal


def _promotion(draft: Draft) -> Revision:
    lesson = live_lesson(draft)
    if "promoted" not in STATUSES[lesson.type]:
        raise Problem(f"lesson: {lesson.name} is a feature request; revise its status to implemented or wont_fix")
    if not lesson.entry.id or lesson.entry.expires:
        raise Problem(f"lesson: {lesson.name} has no id or is due to expire, and a rule lasts; revise it first")
    revision = Revision(draft, lesson)
    revision.set_field("Status", "promoted")
    return revision


def _default_target(project: Project, lesson: Lesson) -> str:
    if lesson.personal:
        return rules.PERSONAL_RULES_FILE
    client = current_client()
    if client.KEY == "claude" and (skill := _domain_skill(project, lesson)):
        return skill
    return client.INSTRUCTION_FILES[0]


def _domain_skill(project: Project, lesson: Lesson) -> str | None:
    skill = homes.domain_skill(project, lesson.key.partition(".")[0])
    return skill and f"{skill}/SKILL.md"


def _added_rule(target: str, rule: str, lesson: Lesson, section: str = "") -> AddRule:
    words = rules.inert(rule)
    if target.endswith("SKILL.md"):
        words = as_skill_text(words)
    return AddRule(target, rules.rule_line(words, lesson.name), section)


def _fitting_section(draft: Draft, lesson: Lesson, target: str) -> str:
    """The heading that the draft names, else the one that fits best, else none."""
    text = rules.text_or_nothing(draft.project, target)
    titles = rules.section_titles(text)
    if wanted := draft.line("section", required=False).lstrip("# ").casefold():
        if named := [title for title in titles if title.casefold() == wanted]:
            return named[0]
        raise Problem(f"section: the target has no such heading; it has: {one_line(', '.join(titles), 300) or 'none'}")
    if len(titles) > 1 and "\n# " in f"\n{text}":
        titles = titles[1:]  # the first is the file's own title
    about = set(terms(" ".join([lesson.key, lesson.summary, *lesson.entry.values("Keywords")])))

    def fit(title: str) -> int:
        words = set(terms(title))
        return 2 * len(about & words) + len(_GENERAL_TITLES & words)

    return max((title for title in titles if fit(title) and "<!--" not in title), key=fit, default="")


class _Passage(NamedTuple):
    file: str
    line: int
    text: str


def _related_passages(project: Project, target: str, rule: str, lesson: Lesson) -> list[_Passage]:
    """The lines like the rule in the target and the files that load beside it, the closest first.

    One telling word is enough: opposites often have no more in common.
    """
    wanted = dict.fromkeys([*lesson.topic, *terms(lesson.key.partition(".")[2])], _LESSON_WEIGHT)
    wanted.update(dict.fromkeys(terms(rule), 1.0))
    labels: dict[str, str] = {}  # by their text, since one file may be a link to another
    for label in (target, *rules.instruction_files(project)):
        labels.setdefault(rules.text_or_nothing(project, label), label)
    shared = {}
    for text, label in labels.items():
        body = front_matter_end(text)
        for lines in rules.passages(text):
            words = rules.text_of(text, lines)[:_LONGEST_PASSAGE]
            is_prose = lines[0].start >= body and not lines[0].heading and rules.visible_text(words).strip()
            is_its_own = lesson.name in words or f"[{lesson.key}]" in words  # its rule or shared line
            if is_prose and not is_its_own:
                shared[_Passage(project.display(label), lines[0].number, words)] = wanted.keys() & terms(words)
    uses = Counter(term for found in shared.values() for term in found)
    weights = {}
    for passage, found in shared.items():
        if sum(wanted[term] * specificity(term) for term in found) >= _ENOUGH:
            weights[passage] = sum(wanted[term] * specificity(term) / uses[term] ** 0.5 for term in found)
    return sorted(weights, key=weights.__getitem__, reverse=True)


def _refuse_a_link(project: Project, target: str) -> None:
    """Where `core.symlinks` is false, git checks a link out as a file that holds its path."""
    text = rules.text_or_nothing(project, target)
    linked = posixpath.normpath(posixpath.join(posixpath.dirname(target), text.strip()))
    if _A_PATH_ALONE.fullmatch(text) or (len(text.split()) == 1 and os.path.isfile(project.path(linked))):
        raise Problem(
            f"target: {target} is a link that git checked out as text, and writing to it would break it; "
            f"name {one_line(linked, 200)}, which it points to"
        )


def _warnings_about(project: Project, target: str, what_it_gets: str) -> list[str]:
    warnings, name = [], project.display(target)
    if why := _why_generated(project, target):
        warnings.append(f"{name} {why}, so {what_it_gets} may be written over. Its source is safer.")
    if found := _HIDES_AGENTS_FILE.fullmatch(target):
        agents_file = f"{found['folder']}AGENTS.md"
        is_hidden_now = any(os.path.exists(project.path(found["folder"] + file)) for file in rules.MEMORY_FILES)
        if project.text_if_readable(agents_file) and not is_hidden_now:
            warnings.append(f"Once {name} exists, Claude Code no longer loads {agents_file}.")
    return warnings


def _why_generated(project: Project, target: str) -> str:
    """Empty if nothing suggests that a program writes the file."""
    if rules.notice_in(rules.text_or_nothing(project, target)):
        return "says that it is generated"
    sources = [target + ending for ending in (".j2", ".jinja", ".tmpl", ".in")]
    if found := _WRITTEN_BY_GENERATORS.fullmatch(target):
        sources += [folder + source for folder in (found["folder"], "") for source in _GENERATORS]
    for source in sources:
        if os.path.lexists(project.path(source)) and not target.startswith(f"{source}/"):
            return f"seems to be generated from {project.display(source)}"
    attribute = ask_git(project.root, "check-attr", "linguist-generated", "--", target) or b""
    return "is marked as generated in .gitattributes" if attribute.rstrip().endswith((b": set", b": true")) else ""


def extract(draft: Draft) -> Proposal:
    revision = _promotion(draft)
    lesson = revision.lesson
    name, skill = new_skill(draft, "personal" if lesson.personal else "project", origin=f"lesson {lesson.name}")
    written: list[Create | AddRule] = [skill]
    if not lesson.personal and (parent := _domain_skill(draft.project, lesson)):
        written.append(_added_rule(parent, f"Use the {name} skill for this: {lesson.summary}", lesson))
    revision.add_to_field("Promoted-To", *(change.path for change in written))
    revision.changes += written
    return revision.proposal("extract", "Turn this lesson into a skill?", f"became the skill {name}")


def new_skill(
    draft: Draft, scope: str, origin: str, roster: str = "", lessons: str = "", topology: str = ""
) -> tuple[str, Create]:
    name = draft.line("name", 64)
    if not re.fullmatch(r"[a-z0-9]+(?:-[a-z0-9]+)*", name):
        raise Problem("name: must be lower-case words joined by hyphens, such as release-checklist")
    folder = CONFIG + "skills" if scope == "personal" else current_client().SKILL_FOLDER
    label = f"{folder}/{name}/SKILL.md"
    if os.path.lexists(draft.project.path(label)):
        raise Problem(f"name: {draft.project.display(label)} exists already; choose another name")
    description, body = draft.line("description", 1000), draft.text("body", 20_000)
    parts = {"body": body, "roster": roster, "topology": topology, "lessons": lessons, "origin": origin}
    inert = {part: as_skill_text(text) for part, text in parts.items()}
    return name, Create(label, render("skill.md.j2", name=name, description=description, **inert))


def as_skill_text(text: str) -> str:
    for mark, spelling in _AS_TEXT:
        text = re.sub(mark, spelling, text)
    return text


def share(draft: Draft) -> Proposal:
    project, listed = draft.project, targets_of(draft.project)
    if draft.flag("stop"):
        return _stop_sharing(draft, listed)
    if not draft.has("target"):
        draft.fields["target"] = usual_target(project)
    target = draft.target("target")
    if not can_be_a_target(target):
        raise Problem(f"target: {target} cannot hold them; name this project's AGENTS.md, CLAUDE.md or a rules file")
    if target in listed:
        raise Problem(f"target: the lessons are shared in {target} already; if they are out of step, propose a repair")
    if len(listed) >= MAX_TARGETS:
        raise Problem(f"target: the lessons are shared in {MAX_TARGETS} files, which is the limit; stop one first")
    if history.private_among(project, [target]):
        raise Problem(f"target: {target} is ignored or local, so no teammate would get it; name a committed file")
    if is_ignored(project, f"{LEARNINGS}/{homes.FILES['learning']}"):
        cure = "stop ignoring it first"
        raise Problem(f"kind: git ignores the lessons in {LEARNINGS}/, which keeps them private; {cure}")
    _refuse_a_link(project, target)
    notes = _warnings_about(project, target, "the lessons")
    if why := rules.why_not_loaded(project, target):
        notes.insert(0, f"Claude Code without the plugin would miss them: {why}.")
    return Proposal(
        kind="share",
        title=f"Share the project's lessons in {target}?",
        summary=f"lessons are shared in {target}",
        changes=[Append(TARGETS_FILE, f"{target}\n", once=True)],
        subject=f"share {target}",
        notes=notes,
        card=[
            "Any agent that reads the file gets this block. Personal lessons stay out.",
            f"Each change that you accept from now on updates it, within {BUDGET:,} characters.",
            *Sharing(project).wanted(target),
        ],
    )


def usual_target(project: Project) -> str:
    """AGENTS.md, which most agents read, unless a CLAUDE.md hides it from Claude Code."""
    memory = [name for name in ("CLAUDE.md", ".claude/CLAUDE.md") if os.path.exists(project.path(name))]
    if memory and rules.why_not_loaded(project, "AGENTS.md"):
        return memory[0]
    return "AGENTS.md"


def _stop_sharing(draft: Draft, listed: list[str]) -> Proposal:
    ending = [draft.target("target")] if draft.has("target") else listed
    if not ending or ending[0] not in listed:
        raise Problem(f"stop: the lessons are shared in {', '.join(listed) or 'no file'}, so there is nothing to stop")
    old, new = draft.project.read_text(TARGETS_FILE), None
    if ending != listed:
        new = "".join(line for line in old.splitlines(keepends=True) if line.strip() not in ending)
    names = ", ".join(ending)
    title, summary = f"Stop sharing the lessons in {names}?", f"lessons are no longer shared in {names}"
    return Proposal("share", title, summary, [change_between(TARGETS_FILE, old, new)], f"share {names}")
