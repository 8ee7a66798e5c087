"""Checks for a lesson or for a written rule, proved on their examples and tried on past sessions."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

from oncetold.checks import storage
from oncetold.checks.examples import fires_on, sparing_its_remedy, stopped_remedies
from oncetold.checks.model import ASK, DENY, REMIND, STOP, Check
from oncetold.checks.storage import check_from
from oncetold.checks.workspace import Disk
from oncetold.clients.transcripts.events import stamp_of
from oncetold.clients.transcripts.reading import Transcript, session_folder
from oncetold.core import files, places
from oncetold.core.errors import Problem
from oncetold.core.ids import digest
from oncetold.core.jsondata import Row, mapping, string
from oncetold.core.project import CONFIG, LEARNINGS, MAIN, Project
from oncetold.core.text import counted, one_line, readable
from oncetold.lessons import enforced, promotion
from oncetold.lessons.entries import escape_comments
from oncetold.lessons.library import Lesson
from oncetold.lessons.promotion import Guard
from oncetold.lessons.rules import lines_of_rule, whole_sentences
from oncetold.proposals.changes import Change
from oncetold.proposals.drafts import MAX_QUOTE, Draft
from oncetold.proposals.kinds import revise
from oncetold.proposals.proposal import Evidence, Proposal
from oncetold.proposals.queue import Queue
from oncetold.scanning import sources
from oncetold.scanning.replaying import Scope, Subject, replayed

_SIMPLE_FIELDS = ("commands", "paths", "words")
# What only looks private in a check: a wildcard for a password, a robot's mailbox, the mere start of a host's name.
_NOBODYS = re.compile(r"\*|\bno-?reply@|://(?=\w+\.(?!\w))")

_MAX_RULE = 2000
_versions = lru_cache(maxsize=4)(enforced.Versions)  # many drafts quote one file

RECENT_SESSIONS = 30
_SECONDS_FOR_ONE = 0.9
_SECONDS_FOR_MANY = 60  # a client stops a command after two minutes
_SAMPLES, _SAMPLE_LENGTH = 3, 110
_LEAD = "Would have "


def guard(draft: Draft) -> Proposal:
    lesson = revise.require_live(draft.lesson())
    changes = new_checks(draft, lesson) if draft.has("checks") else _simple_guard(draft, lesson)
    if not changes:
        raise Problem(f"lesson: {lesson.name} has this guard already; there is nothing to propose")
    return revise.about(lesson, "guard", "Enforce this lesson?", "got a guard", changes)


def new_checks(draft: Draft, lesson: Lesson) -> list[Change]:
    """The draft's checks, if it has any, in place of those that the lesson has."""
    lines = drafted_lines(draft, one_line(lesson.entry.action or lesson.summary))
    return revise.set_guard(lesson, storage.SECTION, lines) if lines else []


def drafted_lines(draft: Draft, action: str) -> str:
    """The section that holds the draft's checks; empty if it has none. `action` stands in for a missing `instead`."""
    if not draft.has("checks"):
        if draft.has("instead"):
            raise Problem("checks: missing; `instead` is what a check tells the agent, so give both or neither")
        return ""
    instead = _instead(draft, action)
    checks = [sparing_its_remedy(check, instead) for check in _checks(draft)]
    _prove(checks, instead, draft.texts("blocks"), draft.texts("allows"))
    return _lines(checks, instead)


def _checks(draft: Draft) -> list[Check]:
    given = draft.fields["checks"]
    items = [given] if isinstance(given, dict) else draft.items("checks")
    if len(items) > storage.MAX_CHECKS:
        raise Problem(f"checks: a lesson can have {storage.MAX_CHECKS}; split it")
    checks = []
    for number, item in enumerate(items, 1):
        try:
            checks.append(check_from(item))
            _refuse_private_values(draft, checks[-1])
        except Problem as error:
            raise Problem(f"checks: item {number}: {error}") from error
    draft.cleaned["checks"] = [check.fields for check in checks]
    return checks


def _refuse_private_values(draft: Draft, check: Check) -> None:
    """Masking one would leave a check that no longer does its job."""
    lists = (check.commands, check.tools, check.paths, check.branches, check.words, check.after, check.asked)
    for value in [check.pattern, check.unless, *check.needed, *(item for items in lists for item in items)]:
        if draft.masked(value) == value:
            continue
        plain = _NOBODYS.sub("", value.replace("\\.", "."))
        if (masked := draft.masked(plain)) != plain:
            cure = "match around it, or, if the user wants a host or an address stored, list it in `keep`"
            raise Problem(f"{one_line(masked, 80)!r} holds a private value; {cure}")


def _simple_guard(draft: Draft, lesson: Lesson) -> list[Change]:
    commands, paths, words = (draft.lines(name, exact=True) for name in _SIMPLE_FIELDS)
    if not (commands or paths or words):
        raise Problem("checks: missing; a guard needs checks, or else commands, paths or words")
    simple = promotion.Guard(commands, paths, words, _instead(draft, ""))
    blocks, allows = draft.texts("blocks", required=True), draft.texts("allows", required=True)
    _prove(simple.checks, simple.instead, blocks, allows)
    listed = [item for check in simple.checks for item in (*check.commands, *check.paths)]
    if any(item.startswith("!") for item in listed):  # 0.1.0 would enforce the rest without its exception
        return revise.set_guard(lesson, storage.SECTION, _lines(simple.checks, simple.instead))
    return revise.set_guard(lesson, promotion.SECTION, simple.lines(blocks, allows))


def _instead(draft: Draft, default: str) -> str:
    return escape_comments((draft.line("instead", required=not default) or default).replace("**", ""))


def _prove(checks: list[Check], instead: str, blocks: list[str], allows: list[str]) -> None:
    for example in blocks:
        if not any(fires_on(check, example) for check in checks):
            raise Problem(f"blocks: the guard would let {one_line(example, 120)!r} through; add a pattern for it")
    for example in allows:
        if any(fires_on(check, example) for check in checks):
            raise Problem(f"allows: the guard would stop {one_line(example, 120)!r}; narrow its patterns")
    for check in checks:
        for remedy, _ in stopped_remedies(check, instead):
            cure = "narrow the check, or recommend something else"
            raise Problem(f"instead: the guard would stop {one_line(remedy, 120)!r}, its own advice; {cure}")


def _lines(checks: list[Check], instead: str) -> str:
    lines = storage.lines_of_checks(checks, instead)
    stored = storage.read_checks(lines)
    if stored.problems or [check.fields for check in stored.checks] != [check.fields for check in checks]:
        cause = "".join(stored.problems[:1]) or "a value would change"
        raise Problem(f"checks: would not read back from the lesson as they are ({cause}); simplify them")
    return lines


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
            changes += [
                c for name, value in self.fields.items() if value for c in revise.set_field(lesson, name, value)
            ]
        elif not lines_of_rule(lesson.entry.value("Rule-Text"), self.text):
            raise Problem(f"pattern_key: {lesson.name} has it, for another rule; choose another key")
        if not changes:
            raise Problem(f"quote: {lesson.name} enforces this rule already; there is nothing to propose")
        proposal = revise.about(lesson, "guard", "", f"enforces the rule at {self.place}", changes)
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


def try_on_recent_sessions(project: Project, proposal: Proposal) -> None:
    latest = islice(_latest_first(project), RECENT_SESSIONS)
    _try(project, [proposal], latest, _SECONDS_FOR_ONE)


def try_on_all_sessions(project: Project, proposals: list[Proposal]) -> Row:
    """The replay's results, in which a lesson's `id` is its proposal's."""
    return _try(project, proposals, _latest_first(project), _SECONDS_FOR_MANY)


def checks_of(proposal: Proposal) -> list[Check]:
    draft = proposal.draft
    instead = string(draft.get("instead") or draft.get("action"))
    if "checks" in draft:
        return [sparing_its_remedy(Check(fields), instead) for fields in draft["checks"]]
    if proposal.kind != "guard":
        return []
    return Guard(draft.get("commands", []), draft.get("paths", []), draft.get("words", []), instead).checks


def _latest_first(project: Project) -> Iterable[Transcript]:
    return (Transcript(path) for path in sources.latest_transcripts(project) if not session_folder(path))


def _try(project: Project, proposals: list[Proposal], transcripts: Iterable[Transcript], seconds: float) -> Row:
    subjects = [
        Subject(p.id, string(p.draft.get("summary") or p.draft.get("quote")), checks_of(p), _rule_written(p))
        for p in proposals
    ]
    results = replayed(project, subjects, transcripts, Scope(examples=_SAMPLES, seconds=seconds))
    rows = {row["id"]: row for row in results["lessons"]}
    if not results["calls"] and not any(row["occasions"] for row in rows.values()):
        return results
    for proposal in proposals:
        row = rows[proposal.id]
        proposal.card = [line for line in proposal.card if not line.startswith(_LEAD)]
        proposal.card.insert(0, _sentence(row, results))
        proposal.hints["tried"] = _for_the_agent(row, results)
        Queue(project).save(proposal)
    return results


def _rule_written(proposal: Proposal) -> str:
    return string(mapping(proposal.hints.get("rule")).get("written"))


def _sentence(row: Row, results: Row) -> str:
    times = row["would_have"]
    deeds = {
        DENY: f"stopped {counted(times.get(DENY, 0), 'call')}",
        ASK: f"asked you about {counted(times.get(ASK, 0), 'call')}",
        REMIND: f"had a reminder for {counted(times.get(REMIND, 0), 'call')}",
        STOP: f"sent the agent back {counted(times.get(STOP, 0), 'time')}",
    }
    what = " and ".join([words for kind, words in deeds.items() if kind in times]) or "stopped nothing"
    where = "your last session" if results["sessions"] == 1 else f"your last {results['sessions']:,} sessions"
    sentence = f"{_LEAD}{what} in {where}"
    if not results["is_complete"]:
        sentence += ", as far as there was time to read"
    if row["before"]["occasions"]:
        sentence += ", counting from when the rule was written"
    if unknown := row["after"]["unknown"]:
        sentence += f"; {unknown:,} more cannot be told from the transcripts"
    return f"{sentence}."


def _for_the_agent(row: Row, results: Row) -> Row:
    after = row["after"]
    tried = {"sessions": results["sessions"], "fired": after["fired"], "of": after["occasions"]}
    if after["unknown"]:
        tried["unknown"] = after["unknown"]
    if row["before"]["fired"]:
        tried["before_the_rule"] = row["before"]["fired"]
    if row["too_slow"]:
        tried["problem"] = "a pattern ran for over a second; simplify it"
    if row["examples"]:
        tried["hits"] = list(dict.fromkeys(map(_sample, row["examples"])))
    return tried


def _sample(example: Row) -> str:
    note = f" ({example['note']})" if example["note"] else ""
    when = example["date"] if example["after_rule"] else f"{example['date']}, before the rule:"
    return f"{when} {one_line(example['text'], _SAMPLE_LENGTH)}{note}"
