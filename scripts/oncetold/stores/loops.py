"""Feedback loops of recurring processes: the one-pager, and the corrections that the user has approved."""

from __future__ import annotations

import os

from oncetold.base import clock, fastjson, files
from oncetold.base.errors import Outside, Problem
from oncetold.base.ids import slug
from oncetold.base.project import LEARNINGS, Project
from oncetold.base.textfile import one_line
from oncetold.parsers.cadence import days_between_runs

FOLDER = f"{LEARNINGS}/loops"
SURFACES = ("chat", "handoff", "slack", "app")
ACTIVE, PAUSED, ENDED = "active", "paused", "ended"
MAX_LOOPS = 200
_MAX_BYTES = 2**20
_UNTIL = "(until "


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
        if status == PAUSED and "0" < self.fact("paused_until") < clock.today():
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
        return [line for line in lines if not "0" < _last_day(line) < clock.today()]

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
        value = fastjson.loads(written)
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
