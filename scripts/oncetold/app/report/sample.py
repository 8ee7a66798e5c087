"""A made-up project's stores and sessions, for the demo. The real code counts every figure of its page from them."""

from __future__ import annotations

import re
from datetime import date, timedelta
from typing import NamedTuple

from oncetold.core import dates, files, jsondata, places
from oncetold.core.jsondata import Row
from oncetold.core.project import LEARNINGS, Project
from oncetold.core.state import Notes
from oncetold.lessons import counters
from oncetold.lessons.counters import Repeat, RepeatLog
from oncetold.lessons.entries import identity_of
from oncetold.scanning.replaying import replay_saved_checks


class _Lesson(NamedTuple):
    key: str
    summary: str
    quote: str
    week: int  # weeks are counted back from this one
    repeated_in: tuple[int, ...]
    check: str = ""
    is_a_rule: bool = False

    @property
    def identity(self) -> str:
        return identity_of(self.key, _time(self.week))

    @property
    def id(self) -> str:
        return f"LRN-{_time(self.week)[:10].replace('-', '')}-{_LESSONS.index(self) + 1:03}"


_NO_NPM = "- On: command\n  - Commands: `npm install`, `npm i`\n"
_TESTS_FIRST = "- On: command\n  - Commands: `git commit`\n  - After: `src/**`\n  - Needs ran: `pnpm test`\n"
_LESSONS = [
    _Lesson("web.packages.manager", "Install packages with pnpm, never npm.", "no, I meant pnpm", 7, (7, 6), _NO_NPM),
    _Lesson("web.tests.order", "Run the tests before you commit.", "tests first, please", 7, (7, 6, 5), _TESTS_FIRST),
    _Lesson("db.schema.edits", "Never edit a shipped migration.", "that one is live", 7, (6, 5, 4, 2), is_a_rule=True),
    _Lesson("shop.prices.tax", "Show prices with tax included.", "customers see prices with tax", 6, (6, 3)),
    _Lesson("shop.sale.freeze", "Leave the checkout alone in a sale.", "hands off the checkout", 6, (5, 1)),
]
# A word is a session, oldest week first. The agent runs npm (n) or pnpm (p), edits (e), tests (t) and commits (c).
_SESSIONS = [
    "nec netc nnec ec petc nec",
    "ec nec netc ecec nec petc",
    "nec petc ec petc netc etc",
    "petc ec netc etc petc ec etc",
    "etc petc ec petc netc etc",
    "petc etc ec petc etc netc etc",
    "etc petc etc ec petc etc",
    "petc etc netc etc petc etc ec",
    "etc petc etc petc ec etc",
    "petc etc",
]
_COMMANDS = {"n": "npm install zod", "p": "pnpm add zod", "t": "pnpm test", "c": "git commit -am work"}
_VERDICTS = [
    (4, "Late supplier deliveries are the main risk.", "off", "refunds cost more"),
    (3, "Slow product pages are the main risk.", "off", "rank by money at stake"),
    (2, "Failed card payments are the main risk.", "sound", ""),
    (1, "Refunds of damaged goods are the main risk.", "sound", ""),
]
_LOOP = (
    "---\nclaim: The risk ranked first most needs attention.\ncadence: every Monday\nowner: head of operations\n---\n"
)
_ENTRY = """## [{lesson.id}] {lesson.key}

**Logged**: {logged}
**Status**: {status}

### Summary
{lesson.summary}
{checks}
### Metadata
- Pattern-Key: {lesson.key}
"""
_LESSON_FILE = f"{LEARNINGS}/LEARNINGS.md"


def write_sample(project: Project) -> None:
    """It writes to the client's config folder too, so that has to be a scratch one."""
    _write_stores(project)
    _write_sessions(project)
    _count_stops(project)


def _write_stores(project: Project) -> None:
    entries, history = [], []
    for lesson in _LESSONS:
        checks = f"\n### Guard checks\n{lesson.check}" if lesson.check else ""
        status = "promoted" if lesson.is_a_rule else "active"
        entries.append(_ENTRY.format(lesson=lesson, logged=_time(lesson.week), status=status, checks=checks))
        change = {"op": "add_entry", "path": _LESSON_FILE, "id": lesson.id, "text": entries[-1]}
        history.append(_row("lesson", lesson.week, lesson.quote, change, [lesson.identity]))
        for number, week in enumerate(lesson.repeated_in):
            RepeatLog(project).add(Repeat(f"r-{lesson.key}-{number}", lesson.identity, _time(week, minute=30)))
    before, after = "Open with the week's figures.", "Open with the decision that is needed."
    edit = {"op": "replace", "path": "playbooks/brief.md", "before": before, "after": after}
    history.append(_row("edit", 2, "start with the decision, not the figures", edit, []))
    verdicts = [
        {"timestamp": _time(week), "assertion": claim, "verdict": verdict, "correction": correction, "source": "chat"}
        for week, claim, verdict, correction in _VERDICTS
    ]
    rules = [f"- {lesson.summary} (lesson {lesson.id})\n" for lesson in _LESSONS if lesson.is_a_rule]
    stores = {
        "CLAUDE.md": "".join(rules).encode(),
        "playbooks/brief.md": after.encode(),
        _LESSON_FILE: "\n".join(entries).encode(),
        f"{LEARNINGS}/history.jsonl": jsondata.encode_lines(history),
        f"{LEARNINGS}/loops/weekly-brief/loop.md": _LOOP.encode(),
        f"{LEARNINGS}/loops/weekly-brief/signals.jsonl": jsondata.encode_lines(verdicts),
    }
    for label, data in stores.items():
        files.write_private(project.path(label), data)


def _row(kind: str, week: int, quote: str, change: Row, lessons: list[str]) -> Row:
    row = {"id": f"h-{quote}", "at": _time(week), "kind": kind, "summary": "", "quote": quote}
    return {**row, "lessons": lessons, "changes": [change]}


def _write_sessions(project: Project) -> None:
    Notes(project, counters.MACHINE_FILE).set(id="m-sample")
    folder = places.config("projects", re.sub("[^a-zA-Z0-9]", "-", project.root))
    for week, sessions in enumerate(reversed(_SESSIONS)):
        for number, steps in enumerate(sessions.split()):
            session = f"{week}-{number}"
            common = {"cwd": project.root, "sessionId": session, "timestamp": _time(week, minute=1 + number)}
            records = [record for at, step in enumerate(steps) for record in _call(project, step, f"{session}-{at}")]
            transcript = jsondata.encode_lines([{**common, **record} for record in records])
            files.write_private(f"{folder}/{session}.jsonl", transcript)
        if week < counters.WEEKS:
            _count(project, _time(week), counters.event(counters.SESSION, [], len(sessions.split())))


def _call(project: Project, step: str, call_id: str) -> list[Row]:
    """A tool call and its result, as Claude Code keeps them."""
    if step == "e":
        edit = {"file_path": project.path("src/cart.ts"), "old_string": "a", "new_string": "b"}
        use = {"name": "Edit", "input": edit}
    else:
        use = {"name": "Bash", "input": {"command": _COMMANDS[step]}}
    result = {"type": "tool_result", "tool_use_id": call_id, "content": "done", "is_error": False}
    return [
        {"type": "assistant", "message": {"content": [{"type": "tool_use", "id": call_id, **use}]}},
        {"type": "user", "message": {"content": [result]}, "toolUseResult": {}},
    ]


def _count_stops(project: Project) -> None:
    """One wherever a check fires in the sessions since it was saved."""
    lessons = {lesson.id: lesson for lesson in _LESSONS}
    for result in replay_saved_checks(project)["lessons"]:
        for day, times in result["by_day"].items():
            if day >= result["written"]:
                _count(project, day, counters.event(counters.STOPPED, [lessons[result["id"]].identity], times))


def _count(project: Project, time: str, event: Row) -> None:
    counters.record(project, [{**event, "at": time[:10]}])


def _time(week: int, minute: int = 0) -> str:
    """Early on that week's Monday, which has come whatever today is."""
    monday = date.fromisoformat(dates.this_monday()) - timedelta(weeks=week)
    return f"{monday}T00:{minute:02}:00Z"
