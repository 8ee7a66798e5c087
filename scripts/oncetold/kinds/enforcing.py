"""A lesson that enforces a rule from one of the user's own files, and leaves that file as it is."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import lru_cache

from oncetold.base import files, places
from oncetold.base.errors import Problem
from oncetold.base.ids import digest
from oncetold.base.project import CONFIG, LEARNINGS, MAIN
from oncetold.base.textfile import one_line, readable
from oncetold.conversation.workspace import Disk
from oncetold.gate.proposal import Evidence, Proposal
from oncetold.kinds import steps
from oncetold.kinds.draft import Draft
from oncetold.kinds.evidence import MAX_QUOTE
from oncetold.kinds.guard import new_checks
from oncetold.parsers.quoted_rules import lines_of_rule, whole_sentences
from oncetold.parsers.transcripts.fields import stamp_of
from oncetold.stores import enforced
from oncetold.stores.lessons import Lesson

_MAX_RULE = 2000
_versions = lru_cache(maxsize=4)(enforced.Versions)  # many drafts quote one file


@dataclass
class WrittenRule:
    label: str
    place: str  # the file and the line, as a person would type them
    text: str
    written: str  # empty if git does not know the file

    @property
    def fields(self) -> dict[str, str]:
        return {"Enforces": self.label, "Rule-Text": self.text, "Rule-Written": self.written}

    @property
    def evidence(self) -> Evidence:
        occurrence = f"o-{digest(self.label, self.text)}"
        return Evidence(one_line(self.text, MAX_QUOTE), captured=True, occurrence=occurrence, source="file")

    def scope(self, wanted: str) -> str:
        """A lesson holds wherever its rule's file does."""
        scope = "personal" if self.label.startswith(CONFIG) else "project"
        if wanted not in ("", scope):
            raise Problem(f"scope: the rule in {self.place} is a {scope} one, and so is its lesson; leave `scope` out")
        return scope

    def present(self, proposal: Proposal) -> None:
        since = f", written on {self.written[:10]}" if self.written else ", which git cannot date"
        proposal.title = f"Enforce this rule of {self.place.rpartition(':')[0]}?"
        proposal.card.append(f"The rule is at {self.place}{since}. That file is not changed.")
        proposal.hints["rule"] = {"at": self.place, "written": self.written}

    def for_a_known_lesson(self, draft: Draft, lesson: Lesson) -> Proposal:
        """After a rule is reworded, this ties its lesson to the new words."""
        changes = new_checks(draft, lesson)
        if enforced.file_of(lesson.entry) != self.label or not enforced.is_still_written(draft.project, lesson.entry):
            changes += [c for name, value in self.fields.items() if value for c in steps.set_field(lesson, name, value)]
        elif not lines_of_rule(lesson.entry.value("Rule-Text"), self.text):
            raise Problem(f"pattern_key: {lesson.name} has it, for another rule; choose another key")
        if not changes:
            raise Problem(f"quote: {lesson.name} enforces this rule already; there is nothing to propose")
        proposal = steps.about(lesson, "guard", "", f"enforces the rule at {self.place}", changes)
        proposal.evidence = self.evidence
        self.present(proposal)
        return proposal


def written_rule(draft: Draft) -> WrittenRule:
    if not draft.has("checks"):
        raise Problem("checks: missing; a rule that is written already needs a lesson only for its checks")
    label = _label(draft)
    name, text = draft.project.display(label), enforced.text_of(draft.project, label)
    quote = draft.unmasked("quote", _MAX_RULE)
    lines = lines_of_rule(text, quote)
    if lines is None:
        raise Problem(f"quote: {name} does not hold these words; copy the rule's sentence from it")
    rule = one_line(readable(whole_sentences(text, quote))).replace("**", "")  # bold would start a field
    if len(rule) > _MAX_RULE:
        raise Problem(f"quote: its sentence in {name} is over {_MAX_RULE:,} characters; quote a shorter one")
    if draft.masked(rule) != rule:
        cure = "leave out `enforces`, and word the lesson without it"
        raise Problem(f"quote: the sentence at {name}:{lines[0]} holds a private value; {cure}")
    draft.keep("quote", rule)
    return WrittenRule(label, f"{name}:{lines[0]}", rule, _written(draft.project.inside(label), quote))


def _label(draft: Draft) -> str:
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


def _written(path: str, quote: str) -> str:
    """Words that are not committed yet are as old as the file's last change."""
    versions = _versions(*os.path.split(path))
    if not versions:
        return ""
    return versions.first_with(quote) or stamp_of(os.path.getmtime(path))
