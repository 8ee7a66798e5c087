"""A feedback loop: its files in the project, and its runs and claims on this machine.

Hooks read these, so front matter is read here without a YAML library.
"""

import os
import re
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple, Optional

from oncetold.clients.protocol import current_session_id
from oncetold.core import dates, files, jsondata
from oncetold.core.errors import Outside, Problem
from oncetold.core.ids import digest, random_id, slug
from oncetold.core.jsondata import Row, integer, string
from oncetold.core.markdown import COMMENT
from oncetold.core.project import LEARNINGS, Project
from oncetold.core.state import LocalLog, Notes, session_notes
from oncetold.core.text import one_line, with_newline

FOLDER = f"{LEARNINGS}/loops"
SURFACES = ("chat", "handoff", "slack", "app")
STATUSES = ACTIVE, PAUSED, ENDED = "active", "paused", "ended"
_MAX_LOOPS = 200
_MAX_FILE_BYTES = 2**20
_MAX_LOG_BYTES = 256 * 1024
_ROWS_KEPT = 400
_SHORTEST_QUOTABLE_CLAIM = 20  # characters

# A formatter may have wrapped either onto indented lines.
_PROPERTY = re.compile(r"^(\w+)[ \t]*:(.*(?:\n(?:[ \t]|- ).*)*)", re.MULTILINE)
_CORRECTION = re.compile(r"^(?![#\n]|[<=>|]{7}|[-*_ ]+$).+(?:\n[ \t]+(?![-*+] )\S.*)*", re.MULTILINE)
_ID = re.compile(r"\[c-\w+\]")
_UNTIL = re.compile(r"\([Uu]ntil ([^()]*\d[^()]*)\)\W*$")

# In days. The longest unit that is named decides, as in "the first Monday of the month".
_UNITS = (
    (365.0, ("year", "annual")),
    (91.0, ("quarter",)),
    (30.0, ("month",)),
    (14.0, ("fortnight", "biweek", "sprint")),
    (1.0, ("weekday", "workday")),
    (7.0, ("week", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")),
    (1.0, ("day", "daily", "morning", "afternoon", "evening", "night")),
    (1 / 24, ("hour",)),
)
_TIME_OF_DAY = r"\d+[:.]\d\d|\b(?:at|by) \d+(?![\d:.])"
_NUMBERS = {"other": 2, "second": 2, "two": 2, "third": 3, "three": 3, "four": 4, "six": 6}


class Facts(NamedTuple):
    """The front matter of loop.md."""

    process: str = ""
    claim: str = ""
    cadence: str = ""
    surface: str = ""
    owner: str = ""
    owner_names: str = ""
    load_in: str = ""
    status: str = ""
    paused_until: str = ""
    resumed: str = ""
    created: str = ""


class Correction:
    """An item of corrections.md: `- [ID] DAY: WORDS (until DAY) <!-- VERDICTS -->`. People leave parts out."""

    def __init__(self, written: str) -> None:
        self.written = written
        self.line = one_line(written.partition("<!--")[0])
        head, _, words = self.line.partition(": ")
        self.id = next(iter(_ID.findall(self.line[:20])), "")
        self.day = head[-10:]
        self.words = words or self.line
        self.until = next(iter(_UNTIL.findall(self.line)), "")


class Loop:
    def __init__(self, project: Project, name: str, folder: str = FOLDER) -> None:
        self.project = project
        self.name = name
        self.page = f"{folder}/{name}/loop.md"
        self.verdicts_file = f"{folder}/{name}/signals.jsonl"
        self.corrections_file = f"{folder}/{name}/corrections.md"
        self.files = (self.page, self.corrections_file, self.verdicts_file)

    @cached_property
    def facts(self) -> Facts:
        text = with_newline(self.project.read_text(self.page, _MAX_FILE_BYTES))
        properties = _PROPERTY.findall(text.lstrip().partition("\n---")[0])
        written = {name.lower(): value for name, value in reversed(properties)}
        facts = Facts._make(_yaml_value(written.get(name, "")) for name in Facts._fields)
        return facts._replace(surface=facts.surface.lower(), status=facts.status.lower())

    @property
    def status(self) -> str:
        status = self.facts.status
        if status not in STATUSES or (status == PAUSED and has_passed(self.facts.paused_until)):
            return ACTIVE
        return status

    @property
    def owner_names(self) -> list[str]:
        """The owner first, then the other names under which their verdicts arrive."""
        others = [name.strip(" '\"") for name in self.facts.owner_names.split(",")]
        return [self.facts.owner, *filter(None, others)]

    @property
    def days(self) -> float:
        """The days from one run to the next: seven, if the cadence does not say."""
        return days_between_runs(self.facts.cadence) or 7

    def is_unwired(self) -> bool:
        return self.status != ENDED and not self.has_load_step()

    def has_load_step(self) -> bool:
        load_in = self.facts.load_in
        if not load_in or "<" in load_in:
            return False
        return loads_corrections(self.project.text_if_readable(load_in), self.name)

    @cached_property
    def corrections_text(self) -> str:
        return with_newline(self.project.read_text(self.corrections_file, _MAX_FILE_BYTES))

    def corrections(self) -> list[Correction]:
        """Any line counts but a heading, rule, comment or conflict marker, as people add some."""
        text = re.sub(r"(?ms)^<!--.*?(?:-->|\Z)", "", self.corrections_text)
        # A merge that keeps both sides' lines brings back one that was withdrawn or replaced.
        retired = _ID.findall(" ".join(COMMENT.findall(self.corrections_text)))
        found = map(Correction, _CORRECTION.findall(text))
        return [correction for correction in found if correction.line and correction.id not in retired]

    def corrections_in_force(self) -> list[str]:
        return [correction.line for correction in self.corrections() if not has_passed(correction.until)]

    def faults(self) -> list[str]:
        """What a person wrote in its files that has no effect, each with its cure."""
        faults = []
        if not any(self.facts):
            faults.append(f"{self.page} has lost its front matter; restore it from git")
        if self.facts.status not in ("", *STATUSES):
            faults.append(f"{self.page} has an unknown status, so the loop runs; write {', '.join(STATUSES)}")
        last_days = [(self.page, self.facts.paused_until)]
        last_days += [(self.corrections_file, correction.until) for correction in self.corrections()]
        for label, day in last_days:
            if day and len(dates.possible_days(day)) != 1:
                faults.append(f'{label} has the last day "{one_line(day, 40)}", which is not read; write YYYY-MM-DD')
        return faults


def loops_of(project: Project) -> list[Loop]:
    found: dict[str, Loop] = {}
    for checkout in project.checkouts():
        with suppress(Outside):
            for name in files.names_in(project.inside(checkout + FOLDER))[:_MAX_LOOPS]:
                loop = Loop(project, name, checkout + FOLDER)
                if os.path.isfile(project.path(loop.page)):
                    found.setdefault(name, loop)
    return list(found.values())


def find_loop(project: Project, process: str) -> Loop:
    known = loops_of(project)
    for loop in known:
        if loop.name in (process, slug(process)):
            return loop
    names = ", ".join(loop.name for loop in known) or "none yet; propose a `loop` first"
    raise Problem(f"process: no loop is called {one_line(process, 60)!r}. Known: {names}")


def loads_corrections(text: str, name: str) -> bool:
    text = COMMENT.sub("", text)
    called = re.findall(r"recall\s+--process[=\s]\s*[`'\"]*([^\s`]+)", text)
    return name in map(slug, called) or f"loops/{name}/corrections.md" in text


def has_passed(last_day: str) -> bool:
    days = dates.possible_days(last_day)
    return len(days) == 1 and days[0] < dates.today()


def gist(text: str) -> str:
    """A name or a claim without its case, spacing and punctuation, to compare by."""
    return "".join(filter(str.isalnum, text.casefold()))[:150] or text.strip()


def _yaml_value(written: str) -> str:
    """A string in any of YAML's styles, or a list of them, which is joined with commas."""
    if re.match(r"\s*\n\s*- ", written):
        return ", ".join(map(_yaml_value, re.split(r"\n\s*- ", written)[1:]))
    value = one_line(written)
    if quoted := re.match(r'"(?:[^"\\]|\\.)*"', value):
        with suppress(ValueError):
            return one_line(jsondata.loads(quoted[0]))
    if quoted := re.match(r"'((?:[^']|'')*)'", value):
        return quoted[1].replace("''", "'")
    if listed := re.fullmatch(r"\[ ?([\"'].*|[^\[\]]*)\]", value):
        return ", ".join(map(_yaml_value, listed[1].split(",")))
    return re.sub(r"^[>|][-+]? |(?:^| )# .*", "", value)


def days_between_runs(cadence: str) -> Optional[float]:
    """None if the words name no unit of time, as "before each release" does not."""
    text = re.sub(_TIME_OF_DAY, "", cadence.lower()).replace("bi-week", "biweek")
    words = ["every", *re.findall(r"[^\W_]+", text)]
    for days, names in _UNITS:
        for at, word in enumerate(words):
            if not word.startswith(names):
                continue
            if "twice" in words[:at]:
                return days / 2
            if "times" in words[:at]:
                return days / _number(words[words.index("times") - 1])
            return days * _number(words[at - 1])
    return None


def _number(word: str) -> int:
    if word.isdecimal() and len(word) < 4:
        return int(word) or 1
    return _NUMBERS.get(word, 1)


class LocalRun:
    def __init__(self, row: Row) -> None:
        self.id = string(row.get("id"))
        self.at = string(row.get("at"))
        self.session = string(row.get("session"))
        self.turn = integer(row.get("turn"))  # how many prompts the user had typed in that session
        self.was_read = bool(row.get("read"))
        self.claim = one_line(string(row.get("claim")), 300)
        self.due = string(row.get("due"))

    def made(self, assertion: str) -> bool:
        """The claim may be quoted with words around it, as it stood in a post."""
        claim, quoted = gist(self.claim), gist(assertion)
        return claim == quoted or (len(claim) >= _SHORTEST_QUOTABLE_CLAIM and claim in quoted)


class LocalRuns:
    """The runs on this machine. Each `recall` and each claim is a line, under its run's id."""

    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        self._log = LocalLog(loop.project, f"loop-{digest(loop.name)}.jsonl")

    def all(self) -> list[LocalRun]:
        """Oldest first."""
        merged: dict[str, Row] = {}
        for row in sorted(self._log.rows(), key=lambda row: string(row.get("at"))):
            merged.setdefault(string(row.get("id")), {}).update(row)
        return list(map(LocalRun, merged.values()))

    def note_reading(self) -> None:
        self._append(random_id("r"), read=True)

    def note_claim(self, claim: str, due: str) -> None:
        """The claim goes to the run that just read its corrections, unless that has another."""
        runs, recently = self.all(), dates.stamp(self.loop.days / 2)
        if runs and runs[-1].at > recently and gist(runs[-1].claim) in ("", gist(claim)):
            self._append(runs[-1].id, claim=claim, due=due)
        else:
            self._append(random_id("r"), claim=claim, due=due)

    def judged_by(self, assertion: str) -> Optional[LocalRun]:
        """The run that a verdict is about: the last with this claim, or the last that delivered."""
        runs, days = self.all(), self.loop.days
        is_in_slack = self.loop.facts.surface == "slack"
        is_particular = gist(assertion) not in ("", gist(self.loop.facts.claim))
        if is_particular:
            runs = [run for run in runs if run.made(assertion)]
        if not (is_particular and is_in_slack):  # a thread may be read after any gap
            runs = [run for run in runs if max(run.at, run.due) > dates.stamp(max(7, 2 * days))]
        has_a_fresh_claim = any(run.claim and run.at > dates.stamp(days / 2) for run in runs)
        for run in reversed(runs):
            # A reading with no claim may have been only a look. In Slack it precedes the verdicts on the last post.
            is_only_a_look = has_a_fresh_claim or (is_in_slack and run.session == current_session_id())
            if run.claim or not is_only_a_look:
                return run
        return None

    def _append(self, run_id: str, **facts: object) -> None:
        session = current_session_id()
        turn = integer(session_notes(self.loop.project, session).get("turn"))
        self._log.append([{"id": run_id, "at": dates.stamp(), "session": session, "turn": turn, **facts}])
        if files.size_of(self._log.path) > _MAX_LOG_BYTES:
            self._log.rewrite(lambda: self._log.rows()[-_ROWS_KEPT:])


class Claim(NamedTuple):
    """A claim that a later session asks about. It is stored as its three fields, parted by tabs."""

    process: str
    due: str
    words: str


class Claims:
    def __init__(self, project: Project) -> None:
        self._log = LocalLog(project, "claims.jsonl")
        self._old = Notes(project, "claims.json")  # where release 0.1.0 kept them

    def open(self) -> list[Claim]:
        """Oldest first."""
        rows = self._log.rows()  # in no sure order, since those from a sandbox come last
        settled = {string(row.get("settled")) for row in rows}
        noted = dict.fromkeys([*self._old.items("open"), *(string(row.get("open")) for row in rows)])
        return [Claim(*item.split("\t")) for item in noted if item.count("\t") == 2 and item not in settled]

    def note(self, process: str, claim: str, due: str) -> None:
        self._log.append([{"open": "\t".join(Claim(process, due, claim))}])

    def latest(self, process: str) -> str:
        for claim in reversed(self.open()):
            if claim.process == process:
                return claim.words
        return string(self._old.get(f"latest {process}"))

    def settle(self, process: str, words: str) -> None:
        settled = [claim for claim in self.open() if claim.process == process and gist(claim.words) == gist(words)]
        if settled:
            self._log.append([{"settled": "\t".join(claim)} for claim in settled])
            self._log.rewrite(self._still_needed)

    def _still_needed(self) -> list[Row]:
        rows: list[Row] = [{"settled": item} for item in self._old.items("open")]
        return rows + [{"open": "\t".join(claim)} for claim in self.open()]
