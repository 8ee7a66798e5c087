"""Drafts that give checks to a lesson or a written rule, or lift them for a session."""

from __future__ import annotations

import os
import re
from itertools import chain

from oncetold.checks import storage
from oncetold.checks.examples import examples_for, fires_on, sparing_its_remedy, stopped_remedies
from oncetold.checks.model import DENY, Check, check_of
from oncetold.checks.wording import as_code, in_these_files
from oncetold.checks.workspace import Disk
from oncetold.clients.protocol import current_session_id
from oncetold.core import files, places
from oncetold.core.errors import Problem
from oncetold.core.ids import digest
from oncetold.core.jsondata import string
from oncetold.core.project import CONFIG, LEARNINGS, MAIN
from oncetold.core.text import one_line, readable
from oncetold.lessons import enforced
from oncetold.lessons.entries import escape
from oncetold.lessons.library import Lesson
from oncetold.proposals.changes import LOCAL
from oncetold.proposals.drafts import MAX_QUOTE, Draft
from oncetold.proposals.entry_changes import Allow
from oncetold.proposals.kinds.revise import Revision, live_lesson
from oncetold.proposals.proposal import Evidence, Proposal

# A wildcard for a password, a robot's mailbox, or the mere start of a host.
_ONLY_LOOKS_PRIVATE = re.compile(r"\*|\bno-?reply@|://(?=\w+\.(?!\w))")
_MAX_RULE, _EXAMPLE_LENGTH = 2000, 70


def guard(draft: Draft) -> Proposal:
    revision = Revision(draft, live_lesson(draft))
    if draft.has("checks"):
        set_drafted_checks(revision)
    else:
        checks = storage.simple_checks(*(draft.lines(name, exact=True) for name in storage.SIMPLE_FIELDS))
        if not checks:
            raise Problem("checks: missing; give checks, or else commands, paths or words")
        revision.set_checks(_proved_section(draft, checks, draft.line("instead"), needs_examples=True))
    if not revision.changes:
        raise Problem(f"lesson: {revision.lesson.name} has these checks already; there is nothing to propose")
    return revision.proposal("guard", "Enforce this lesson?", "got a guard")


def allow(draft: Draft) -> Proposal:
    lesson, root = live_lesson(draft), draft.project.root
    if not lesson.stored_checks.checks:
        raise Problem(f"lesson: {lesson.name} has no check, so there is nothing to lift; just do as the user says")
    session, identity = current_session_id(), lesson.entry.identity
    if not session:
        raise Problem("kind: an `allow` holds for one session of an agent, and this is none; propose it from there")
    paths = []
    for path in draft.lines("paths", exact=True):
        real = os.path.realpath(path)
        if os.path.isabs(path) and files.is_within(real, root):  # a check reads "/" as the project's root
            path = "/" + files.relative(real, root)
        paths.append(path)
    if {".", "./", "/", "/."} & set(paths):  # the whole project
        paths = []
    where = f" for {in_these_files(paths)}," if paths else ""
    return Proposal(
        kind="allow",
        title=f'Make an exception to "{one_line(lesson.summary, 120)}" in this session?',
        summary=f"{lesson.name} was lifted{where} for one session",
        changes=[Allow(LOCAL, session, identity, lesson.name, paths and storage.items_from("paths", paths))],
        subject=f"allow {identity}",
        evidence=draft.evidence(),
        lessons=[identity],
        answers="allow",
    )


def set_drafted_checks(revision: Revision) -> bool:
    """Replaces the lesson's checks with the draft's, if any. Returns whether they differ."""
    lesson, earlier = revision.lesson, len(revision.changes)
    if section := drafted_section(revision.draft, one_line(lesson.entry.action or lesson.summary)):
        revision.set_checks(section)
    return len(revision.changes) > earlier


def drafted_section(draft: Draft, action: str) -> str:
    """The draft's checks as text, if it has any. `action` stands in for a missing `instead`."""
    if not draft.has("checks"):
        if draft.has("instead"):
            raise Problem("checks: missing; `instead` is what a check tells the agent, so give both or neither")
        return ""
    given = draft.fields["checks"]
    items = [given] if isinstance(given, dict) else draft.items("checks")
    if len(items) > storage.MAX_CHECKS:
        raise Problem(f"checks: a lesson can have {storage.MAX_CHECKS}; split it")
    checks = []
    for number, item in enumerate(items, 1):
        try:
            checks.append(storage.check_from(item))
            _refuse_private_values(draft, checks[-1])
        except Problem as error:
            raise Problem(f"checks: item {number}: {error}") from error
    draft.cleaned["checks"] = [check.fields for check in checks]
    return _proved_section(draft, checks, draft.line("instead", required=not action) or action)


def _refuse_private_values(draft: Draft, check: Check) -> None:
    """Masking a value would leave a check that no longer does its job."""
    lists = (check.commands, check.tools, check.paths, check.branches, check.words, check.after, check.asked)
    for value in chain([check.pattern, check.unless, check.judge], check.needed, *lists):
        plain = _ONLY_LOOKS_PRIVATE.sub("", value.replace("\\.", "."))
        if draft.masked(value) != value and (masked := draft.masked(plain)) != plain:
            cure = "match around it, or, if the user wants a host or an address stored, list it in `keep`"
            raise Problem(f"{one_line(masked, 80)!r} holds a private value; {cure}")


def _proved_section(draft: Draft, checks: list[Check], instead: str, needs_examples: bool = False) -> str:
    """The checks as text, once they have passed the draft's examples and their own advice."""
    checks = [sparing_its_remedy(check, instead) for check in checks]
    blocks, allows = draft.texts("blocks", needs_examples), draft.texts("allows", needs_examples)
    for example in blocks:
        if not any(fires_on(check, example) for check in checks):
            raise Problem(f"blocks: the check would let {one_line(example, 120)!r} through; add a pattern for it")
    for example in allows:
        if any(fires_on(check, example) for check in checks if not check.judge):  # a model may clear it
            raise Problem(f"allows: the check would stop {one_line(example, 120)!r}; narrow its patterns")
    for check in checks:
        for remedy, _ in stopped_remedies(check, instead):
            cure = "narrow the check, or recommend something else"
            raise Problem(f"instead: the check would stop {one_line(remedy, 120)!r}, its own advice; {cure}")
    if label := draft.cleaned.get("enforces"):
        checks = [enforced.within_its_folder(check, label, draft.project) for check in checks]
        draft.cleaned["checks"] = [check.fields for check in checks]
    section = storage.lines_of_checks(checks, escape(instead))
    stored = storage.read_checks(section)
    if stored.problems or [check.fields for check in stored.checks] != [check.fields for check in checks]:
        cause = next(iter(stored.problems), "a value would change")
        raise Problem(f"checks: would not read back from the lesson as they are ({cause}); simplify them")
    return section


def checks_of(proposal: Proposal) -> list[Check]:
    draft = proposal.draft
    checks = [check_of(fields) for fields in draft.get("checks", ())]
    if proposal.kind == "guard" and not checks:
        checks = storage.simple_checks(*(draft.get(name, []) for name in storage.SIMPLE_FIELDS))
    return [sparing_its_remedy(check, string(draft.get("instead") or draft.get("action"))) for check in checks]


def example_lines(proposal: Proposal) -> list[str]:
    """Examples for the dialog, so that nobody has to approve a regular expression by reading it."""

    def shown(example: str) -> str:
        return as_code(one_line(example, _EXAMPLE_LENGTH))

    blocks, allows = proposal.draft.get("blocks", []), proposal.draft.get("allows", [])
    lines = []
    for check in checks_of(proposal):
        if not (check.pattern or check.unless):
            continue
        stopped, spared = examples_for(check, blocks, allows)
        if check.judge and stopped and allows and spared not in allows:
            lines.append(f"For example, it catches both {shown(stopped)} and {shown(allows[0])}; the model decides.")
        elif stopped and spared:
            verb = "catches" if check.judge or check.then != DENY else "stops"
            lines.append(f"For example, it {verb} {shown(stopped)} and lets {shown(spared)} through.")
        else:
            lines.append("Its pattern comes with no example. To see one, choose Skip and ask your agent for it.")
    return list(dict.fromkeys(lines))


class WrittenRule:
    """The sentence of the user's own file that a draft `enforces`."""

    def __init__(self, draft: Draft) -> None:
        if not draft.has("checks"):
            raise Problem("checks: missing; a rule that is written already needs a lesson only for its checks")
        self.label = _enforced_file(draft)
        self._file = draft.project.display(self.label)
        text, quote = enforced.text_of(draft.project, self.label), draft.unmasked("quote", _MAX_RULE)
        lines = enforced.lines_of_rule(text, quote)
        if lines is None:
            raise Problem(f"quote: {self._file} does not hold these words; copy the rule's sentence from it")
        self.place = f"{self._file}:{lines[0]}"
        sentence = one_line(readable(enforced.whole_sentences(text, quote)))
        self.text = draft.keep("quote", sentence.replace("**", ""))  # bold would start a field
        if len(self.text) > _MAX_RULE:
            raise Problem(f"quote: its sentence in {self._file} is over {_MAX_RULE:,} characters; quote a shorter one")
        if draft.masked(self.text) != self.text:
            cure = "leave out `enforces`, and word the lesson without it"
            raise Problem(f"quote: the sentence at {self.place} holds a private value; {cure}")
        self.written = enforced.date_of_rule(draft.project.inside(self.label), quote)  # or empty
        self.fields = {"Enforces": self.label, "Rule-Text": self.text, "Rule-Written": self.written}
        occurrence = f"o-{digest(self.label, self.text)}"
        self.evidence = Evidence(one_line(self.text, MAX_QUOTE), captured=True, occurrence=occurrence, source="file")

    def scope(self, wanted: str) -> str:
        """A lesson holds wherever its rule's file does."""
        scope = "personal" if self.label.startswith(CONFIG) else "project"
        if wanted not in ("", scope):
            raise Problem(f"scope: the rule in {self.place} is a {scope} one, and so is its lesson; leave `scope` out")
        return scope

    def present(self, proposal: Proposal) -> None:
        day = self.written[:10] or "an unknown date"
        proposal.title, proposal.evidence = f"Enforce this rule of {self._file}?", self.evidence
        proposal.card.append(f"The rule is at {self.place}, written on {day}. That file is not changed.")
        proposal.hints["rule"] = {"at": self.place, "written": self.written}

    def for_a_known_lesson(self, draft: Draft, lesson: Lesson) -> Proposal:
        """After a rule is reworded, this ties its lesson to the new words."""
        revision = Revision(draft, lesson)
        set_drafted_checks(revision)
        if enforced.file_of(lesson.entry) != self.label or not enforced.is_still_written(draft.project, lesson.entry):
            revision.reword({name: value for name, value in self.fields.items() if value})
        elif not enforced.lines_of_rule(lesson.entry.value("Rule-Text"), self.text):
            raise Problem(f"pattern_key: {lesson.name} has it, for another rule; choose another key")
        if not revision.changes:
            raise Problem(f"quote: {lesson.name} enforces this rule already; there is nothing to propose")
        proposal = revision.proposal("guard", "", f"enforces the rule at {self.place}")
        self.present(proposal)
        return proposal


def _enforced_file(draft: Draft) -> str:
    project, given = draft.project, draft.unmasked("enforces", 1000).strip()
    path = files.absolute(project.path(given.replace("\0", "")), project.root)
    label = project.label(path)
    if files.is_within(path, places.config()) and not files.is_within(project.root, places.config()):
        label = CONFIG + files.relative(path, places.config())  # even when the project is the home folder
    if os.path.isabs(label) or label.startswith(("~/", MAIN)) or not enforced.text_of(project, label):
        cure = "name one in this project, or your own CLAUDE.md"
        raise Problem(f"enforces: {one_line(given, 200)!r} is no instruction file that can be read; {cure}")
    disk = Disk(project)
    is_private = not label.startswith(CONFIG) and (label.endswith(".local.md") or disk.is_ignored(path))
    if is_private and not disk.is_ignored(project.path(f"{LEARNINGS}/LEARNINGS.md")):
        cure = "leave out `enforces`, and word the lesson so that it may be shared"
        raise Problem(f"enforces: {label} is not for git, and lessons are committed; {cure}")
    return draft.keep("enforces", label)
