"""Feedback loops of recurring processes: the one-pager, the corrections, and this machine's runs and claims."""

from __future__ import annotations

import os

from oncetold.clients.detection import current_session_id
from oncetold.core import dates, files, jsondata
from oncetold.core.errors import Outside, Problem
from oncetold.core.ids import digest, random_id, slug
from oncetold.core.jsondata import Row, integer, string
from oncetold.core.project import LEARNINGS, Project
from oncetold.core.state import LocalLog, Notes, session_notes
from oncetold.core.text import one_line

# The longest unit that is named decides, as in "the first Monday of the month".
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
_NUMBERS = {"other": 2, "second": 2, "two": 2, "third": 3, "three": 3, "four": 4, "six": 6}

FOLDER = f"{LEARNINGS}/loops"
SURFACES = ("chat", "handoff", "slack", "app")
ACTIVE, PAUSED, ENDED = "active", "paused", "ended"
MAX_LOOPS = 200
_MAX_BYTES = 2**20
_UNTIL = "(until "

_MAX_LOG_BYTES, _ROWS_KEPT = 256 * 1024, 400
_TOO_SHORT_TO_PLACE = 20


def days_between_runs(cadence: str) -> float | None:
    """None if the words name no unit of time, as "before each release" does not."""
    text = cadence.lower().replace("bi-week", "biweek")
    words = "".join([char if char.isalnum() else " " for char in text]).split()
    for days, names in _UNITS:
        for at, word in enumerate(words):
            if word.startswith(names):
                return days * _multiple(words[:at])
    return None


def _multiple(before: list[str]) -> float:
    """From the words before the unit: "every 2" makes it longer, "twice a" and "3 times a" shorter."""
    if "twice" in before:
        return 1 / 2
    if "times" in before[1:]:
        return 1 / _number(before[before.index("times", 1) - 1])
    return _number(before[-1]) if before else 1


def _number(word: str) -> int:
    if word.isdecimal() and len(word) < 4:
        return int(word) or 1
    return _NUMBERS.get(word, 1)


class Loop:
    def __init__(self, project: Project, name: str, folder: str) -> None:
        self.project, self.name = project, name
        self.page, self.verdicts_file, self.corrections_file = (
            f"{folder}/{name}/{file}" for file in ("loop.md", "signals.jsonl", "corrections.md")
        )
        self._facts: dict[str, str] | None = None

    def fact(self, name: str) -> str:
        """A property of the one-pager."""
        if self._facts is None:
            self._facts = _properties(self._text(self.page))
        return self._facts.get(name, "")

    @property
    def status(self) -> str:
        status = self.fact("status").lower()
        if status == PAUSED and "0" < self.fact("paused_until") < dates.today():
            return ACTIVE
        return status if status in (PAUSED, ENDED) else ACTIVE

    @property
    def owner_names(self) -> list[str]:
        """The owner first, then the other names under which their verdicts arrive."""
        others = [name.strip(" '\"") for name in self.fact("owner_names").split(",")]
        return [self.fact("owner"), *filter(None, others)]

    @property
    def days(self) -> float:
        """From one run to the next. A week, if the cadence does not say."""
        return days_between_runs(self.fact("cadence")) or 7

    def is_wired(self) -> bool:
        return self.status == ENDED or self.has_load_step()

    def has_load_step(self) -> bool:
        load_in = self.fact("load_in")
        try:
            return bool(load_in) and "<" not in load_in and loads_corrections(self._text(load_in), self.name)
        except (Problem, OSError, ValueError):
            return False

    def decided(self) -> list[str]:
        """Every line, the withdrawn ones too: their verdicts must not be flagged again."""
        return self._text(self.corrections_file).splitlines()

    def corrections(self) -> list[str]:
        """The file's lines as they stand, less headings and comments, so that one added by hand counts too."""
        return [line for line in self.decided() if line.strip() and not line.startswith(("#", "<!--"))]

    def corrections_in_force(self) -> list[str]:
        lines = [one_line(line.partition("<!--")[0]) for line in self.corrections()]
        return [line for line in lines if not "0" < _last_day(line) < dates.today()]

    def _text(self, label: str) -> str:
        return self.project.read_text(label, _MAX_BYTES)


def gist(text: str) -> str:
    """The same for a name or a claim, whatever its case, spacing and punctuation."""
    return "".join(filter(str.isalnum, text.casefold()))[:150] or text.strip()


def _properties(page: str) -> dict[str, str]:
    """Session start needs these, so they are read without a YAML library. A formatter may have wrapped a value."""
    written: dict[str, str] = {}
    name = ""
    for line in page.splitlines()[:60]:
        if line.startswith("---") and written:
            break
        if not name or not line.startswith((" ", "- ")):
            name, _, written_value = line.partition(":")
            if name.isidentifier():
                written.setdefault(name, written_value)
            else:
                name = ""
        elif line.lstrip().startswith("- ") and name == "owner_names":
            written[name] += f",{line.lstrip()[2:]}"
        else:
            written[name] += f" {line.strip()}"
    return {name: _plain_value(value) for name, value in written.items()}


def _plain_value(written: str) -> str:
    try:
        value = jsondata.loads(written)
    except ValueError:
        return one_line(written).strip("'\"")
    return one_line(", ".join(map(str, value)) if isinstance(value, list) else str(value))


def _last_day(line: str) -> str:
    day = line.rpartition(_UNTIL)[2][:10] if _UNTIL in line else ""
    return day if len(day) == 10 and day.replace("-", "").isdigit() else ""


def loads_corrections(text: str, name: str) -> bool:
    shown, *commented = text.split("<!--")
    text = shown + "".join([part.split("-->", 1)[-1] for part in commented])
    calls = " ".join(text.replace("--process=", "--process ").split()).split("recall --process ")[1:]
    called = any(slug(call.partition(" ")[0].lstrip("`'\"").partition("`")[0]) == name for call in calls)
    return called or f"loops/{name}/corrections.md" in text


def loops_of(project: Project) -> list[Loop]:
    found: dict[str, Loop] = {}
    for folder in [prefix + FOLDER for prefix in project.checkouts()]:
        try:
            names = files.names_in(project.inside(folder))[:MAX_LOOPS]
        except Outside:
            continue
        for loop in [Loop(project, name, folder) for name in names]:
            if os.path.isfile(project.path(loop.page)):
                found.setdefault(loop.name, loop)
    return list(found.values())


def find_loop(project: Project, process: str) -> Loop:
    known = loops_of(project)
    for loop in known:
        if loop.name in (process, slug(process)):
            return loop
    names = ", ".join(loop.name for loop in known) or "none yet; propose a `loop` first"
    raise Problem(f"process: no loop is called {one_line(process, 60)!r}. Known: {names}")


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
        return claim == quoted or (len(claim) >= _TOO_SHORT_TO_PLACE and claim in quoted)


class LocalRuns:
    """A line for each reading and each claim. Lines with one id are one run."""

    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        self._log = LocalLog(loop.project, f"loop-{digest(loop.name)}.jsonl")

    def all(self) -> list[LocalRun]:
        """Oldest first."""
        merged: dict[str, Row] = {}
        for row in sorted(self._log.rows(), key=lambda row: string(row.get("at"))):
            merged.setdefault(string(row.get("id")), {}).update(row)
        return [LocalRun(row) for row in merged.values()]

    def note_reading(self) -> None:
        self._append(random_id("r"), {"read": True})

    def note_claim(self, claim: str, due: str) -> None:
        """It belongs to the run that has just read its corrections, unless that one has made another claim."""
        run_id = random_id("r")
        for last in self.all()[-1:]:
            if last.at > dates.stamp(self.loop.days / 2) and gist(last.claim) in ("", gist(claim)):
                run_id = last.id
        self._append(run_id, {"claim": claim, "due": due})

    def judged_by(self, assertion: str) -> LocalRun | None:
        """The run that a verdict given now is about: the last that made this claim or, with none, was delivered."""
        runs = self.all()
        is_particular = gist(assertion) not in ("", gist(self.loop.fact("claim")))
        if is_particular:
            runs = [run for run in runs if run.made(assertion)]
        if not (is_particular and self.loop.fact("surface") == "slack"):  # a thread may be read after any gap
            runs = [run for run in runs if max(run.at, run.due) > dates.stamp(max(7, 2 * self.loop.days))]
        while runs and self._delivered_nothing(runs):
            runs.pop()
        return runs[-1] if runs else None

    def _delivered_nothing(self, runs: list[LocalRun]) -> bool:
        """Whether the last of them was only a look at the instructions."""
        last = runs[-1]
        if last.claim:
            return False
        if self.loop.fact("surface") == "slack" and last.session == current_session_id():
            return True  # it reads the reactions to the post before its own
        return any(run.claim and run.at > dates.stamp(self.loop.days / 2) for run in runs)

    def _append(self, run_id: str, facts: Row) -> None:
        project, session = self.loop.project, current_session_id()
        turn = integer(session_notes(project, session).get("turn"))
        row = {"id": run_id, "at": dates.stamp(), "session": session, "turn": turn, **facts}
        self._log.append([row])
        if files.size_of(self._log.path) > _MAX_LOG_BYTES:
            self._log.rewrite(lambda: self._log.rows()[-_ROWS_KEPT:])


class Claims:
    """Each is stored as "process, due date, claim", parted by tabs."""

    def __init__(self, project: Project) -> None:
        self._log = LocalLog(project, "claims.jsonl")
        self._released = Notes(project, "claims.json")  # where 0.1.0 kept them

    def note(self, process: str, claim: str, due: str) -> None:
        self._log.append([{"open": f"{process}\t{due}\t{claim}"}])

    def latest(self, process: str) -> str:
        claims = [claim for name, _, claim in self._open() if name == process]
        return claims[-1] if claims else string(self._released.get(f"latest {process}"))

    def due(self) -> list[tuple[str, str]]:
        """Process and claim, the oldest first."""
        return [(process, one_line(claim, 300)) for process, due, claim in self._open() if due <= dates.today()]

    def settle(self, process: str, claim: str) -> None:
        settled = [parts for parts in self._open() if parts[0] == process and gist(parts[2]) == gist(claim)]
        if settled:
            self._log.append([{"settled": "\t".join(parts)} for parts in settled])
            self._log.rewrite(self._still_needed)

    def _still_needed(self) -> list[Row]:
        rows: list[Row] = [{"settled": item} for item in self._released.items("open")]
        return rows + [{"open": "\t".join(parts)} for parts in self._open()]

    def _open(self) -> list[list[str]]:
        rows = self._log.rows()  # in no sure order, since those from a sandbox come last
        settled = {string(row.get("settled")) for row in rows}
        noted = dict.fromkeys([*self._released.items("open"), *[string(row.get("open")) for row in rows]])
        return [item.split("\t") for item in noted if item.count("\t") == 2 and item not in settled]
