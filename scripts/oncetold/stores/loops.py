"""Feedback loops of recurring processes: the one-pager, and the corrections that the user has approved."""

from __future__ import annotations

import os

from oncetold.base import clock, fastjson, files
from oncetold.base.errors import Outside, Problem
from oncetold.base.ids import slug
from oncetold.base.project import LEARNINGS, Project
from oncetold.base.textfile import one_line

FOLDER = f"{LEARNINGS}/loops"
SURFACES = ("chat", "handoff", "slack", "app")
MAX_LOOPS = 200
_MAX_BYTES = 2**20
_UNTIL = "(until "


class Loop:
    def __init__(self, project: Project, name: str, folder: str) -> None:
        self.project, self.name = project, name
        self.page, self.verdicts_file, self.corrections_file = (
            f"{folder}/{name}/{file}" for file in ("loop.md", "signals.jsonl", "corrections.md")
        )

    def fact(self, name: str) -> str:
        """A property of the one-pager. Session start needs these, so they are read without a YAML library."""
        for line in self._text(self.page).splitlines()[:40]:
            key, _, value = line.partition(":")
            if key == name:
                try:
                    return one_line(str(fastjson.loads(value)))
                except ValueError:
                    return one_line(value).strip("'\"")
        return ""

    def is_wired(self) -> bool:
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
