"""A loop's verdicts: the runs that they score, and the corrections that recur in them.

The log only grows: a withdrawal, or a change of owner or claim, is a line of its own.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from oncetold.core import dates, files, jsondata
from oncetold.core.errors import Problem
from oncetold.core.ids import digest, random_id
from oncetold.core.jsondata import Row, string
from oncetold.core.text import counted, one_line
from oncetold.core.words import same_topic, terms, words
from oncetold.lessons.library import Lesson
from oncetold.lessons.merging import is_marker
from oncetold.loops.store import SURFACES, LocalRuns, Loop, gist, has_passed
from oncetold.masking.levels import mask
from oncetold.proposals.plan import checked_target

SOUND, PARTLY, OFF = "sound", "partly", "off"
_NOT_A_PERSON = (*SURFACES, "script", "cli", "user", "owner", "me", "")
_RANKING = ("above", "over", "before", "ahead", "than", "not", "instead", "never")
_RECENT = 500  # verdicts
_DAYS_OF_ONE_CLAIM = 6


@dataclass
class Verdict:
    id: str
    timestamp: str
    assertion: str
    verdict: str
    correction: str
    source: str
    is_owners: bool  # when it was given
    run: str = ""  # empty if the machine that recorded it had not seen the run

    @property
    def person(self) -> str:
        return self.source.rpartition(":")[2].strip()


@dataclass
class Run:
    at: str
    claim: str  # empty if it noted none and nobody judged it
    id: str = ""
    was_read: bool = False  # known only on the machine that ran it
    verdicts: list[Verdict] = field(default_factory=list)  # oldest first
    corrections: list[str] = field(default_factory=list)  # approved after it: see `runs_of`

    @property
    def owners(self) -> Verdict | None:
        """The owner's last word, which scores the run."""
        return next((verdict for verdict in reversed(self.verdicts) if verdict.is_owners), None)

    @property
    def others(self) -> list[Verdict]:
        """Each other person's last word."""
        return list({gist(verdict.person): verdict for verdict in self.verdicts if not verdict.is_owners}.values())


class VerdictLog:
    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        self._rows, damaged = jsondata.parse_lines(loop.project.read(loop.verdicts_file))
        count = sum(not is_marker(line.decode(errors="replace")) for line in damaged)
        fault = f"{loop.verdicts_file} has {counted(count, 'damaged line')}; restore it from git."
        self.damage = [fault] if count else []

    @cached_property
    def standing(self) -> list[Verdict]:
        """Oldest first, without those that were withdrawn or have expired."""
        withdrawn = {string(row.get("withdraws")) for row in self._rows}
        by_id = {}
        for row in self._rows:
            if row.get("verdict") in (SOUND, PARTLY, OFF) and not has_passed(string(row.get("expires"))):
                verdict = _verdict(row, self._is_owners(row))
                if verdict.id not in withdrawn:
                    by_id[verdict.id] = verdict
        return sorted(by_id.values(), key=lambda verdict: verdict.timestamp)

    def _is_owners(self, row: Row) -> bool:
        """By who decided when it was given, so that a new owner does not rescore the past."""
        source = str(row.get("source") or "")
        if row.get("by_owner") is True or is_owner(source, []):
            return True
        if "owner" in row:  # a name may have been added to that owner's since
            return any(names[:1] == [row["owner"]] and is_owner(source, names) for _, names in self._owners)
        given = string(row.get("timestamp"))
        return is_owner(source, next((names for until, names in self._owners if given <= until), []))

    @cached_property
    def _owners(self) -> list[tuple[str, list[str]]]:
        """Until when each decided, and their names."""
        handovers = [row for row in self._rows if isinstance(row.get("former_owner"), list)]
        former = [(string(row.get("timestamp")), list(map(str, row["former_owner"]))) for row in handovers]
        return [*sorted(former), ("9999", self.loop.owner_names)]

    @cached_property
    def runs(self) -> list[Run]:
        """Oldest first: every run that was judged, or that this machine saw."""
        seen = {run.id: Run(run.at, run.claim, run.id, run.was_read) for run in LocalRuns(self.loop).all()}
        runs = list(seen.values())
        for judged in self._judged_runs():
            if run := seen.get(judged.id):
                run.claim, run.verdicts = run.claim or judged.claim, judged.verdicts
            else:
                runs.append(judged)
        return _without_second_looks(sorted(runs, key=lambda run: run.at), self.loop.days)

    def _judged_runs(self) -> list[Run]:
        """Verdicts that name their run go by that. The rest go by their claim, and by how close in time they are."""
        former = [string(row.get("former_claim")) for row in self._rows]
        general = set(map(gist, ["", self.loop.fact("claim"), *former]))
        days = self.loop.days
        runs: list[Run] = []
        by_id: dict[str, Run] = {}
        by_claim: dict[str, Run] = {}
        for verdict in self.standing:
            claim = gist(verdict.assertion)
            run = by_id.get(verdict.run)
            if run is None and claim in by_claim and _continues(by_claim[claim], verdict, claim in general, days):
                run = by_claim[claim]
            if run is None:
                run = by_claim[claim] = Run(verdict.timestamp, verdict.assertion or self.loop.fact("claim"))
                runs.append(run)
            run.verdicts.append(verdict)
            if verdict.run:
                run.id = verdict.run
                by_id[run.id] = run
        return runs

    def conflicts(self) -> list[tuple[Verdict, Verdict]]:
        """The owner's verdict and another person's, where they judge one run differently."""
        return [
            (own, other)
            for run in self.runs
            if (own := run.owners)
            for other in run.others
            if other.verdict != own.verdict
        ]

    def repeated(self, lessons: Sequence[Lesson] = ()) -> list[list[Verdict]]:
        """Corrections that came twice and that nothing approved covers, a group each: the owner's, then others'."""
        loaded = [lesson.entry.text for lesson in lessons if self.loop.name in lesson.domains]
        decided = "\n".join([self.loop.decided(), *loaded])
        approved = [_Point(correction.words) for correction in self.loop.corrections()]
        groups: dict[bool, dict[_Point, list[Verdict]]] = {True: {}, False: {}}
        for verdict in [verdict for verdict in self.standing if verdict.correction][-_RECENT:]:
            point, peers = _Point(verdict.correction), groups[verdict.is_owners]
            if verdict.id not in decided and not any(other.includes(point) for other in approved):
                first = next((first for first in peers if first.resembles(point)), point)
                peers.setdefault(first, []).append(verdict)
        return [group for peers in groups.values() for group in peers.values() if len(group) > 1]


def _verdict(row: Row, is_owners: bool) -> Verdict:
    names = ("timestamp", "assertion", "verdict", "correction", "source", "run")
    timestamp, assertion, verdict, correction, source, run = (str(row.get(name) or "") for name in names)
    if row.get("partly") is True:  # as release 0.2.0 wrote it
        verdict = PARTLY
    given_id = str(row.get("id") or f"v-{digest(timestamp, assertion, source)[:10]}")
    return Verdict(given_id, timestamp, assertion, verdict, correction, source, is_owners, run)


def _continues(run: Run, verdict: Verdict, is_general: bool, cadence: float) -> bool:
    """Whether a verdict on the same claim is about the same run."""
    if run.id and verdict.run:
        return False
    gap = _days_apart(run.at, verdict.timestamp)
    if not is_general:
        return gap < max(_DAYS_OF_ONE_CLAIM, cadence / 2)
    # Every run makes the general claim. A person who corrects it once more is taken to have seen another.
    has_corrected = any(other.correction and other.source == verdict.source for other in run.verdicts[-_RECENT:])
    return gap < cadence / 2 and not (verdict.correction and has_corrected)


def _without_second_looks(runs: list[Run], cadence: float) -> list[Run]:
    """A reading with no claim and no verdict, close to another run, was part of that run."""
    kept: list[Run] = []
    for run in runs:
        is_close = bool(kept) and _days_apart(kept[-1].at, run.at) < cadence / 2
        if is_close and not (kept[-1].claim or kept[-1].verdicts):
            run.was_read |= kept.pop().was_read
        elif is_close and not (run.claim or run.verdicts):
            continue
        kept.append(run)
    return kept


def _days_apart(first: str, second: str) -> float:
    """Of two timestamps; 0 if one cannot be read."""
    try:
        gap = datetime.fromisoformat(first[:19]) - datetime.fromisoformat(second[:19])
    except (ValueError, TypeError):
        return 0
    return abs(gap.total_seconds()) / dates.DAY


class _Point:
    """A text's terms, and which of them it ranks over which."""

    def __init__(self, text: str) -> None:
        self.terms = set(terms(text)) or {text}
        said = words(text)
        pivot = next((at for at, word in enumerate(said) if word in _RANKING), len(said))
        before, after = (set(terms(" ".join(part))) for part in (said[:pivot], said[pivot + 1 :]))
        self.favoured, self.passed_over = before - after, after - before

    def resembles(self, other: _Point) -> bool:
        return same_topic(self.terms, other.terms) and not self._reverses(other)

    def includes(self, other: _Point) -> bool:
        return other.terms <= self.terms and not self._reverses(other)

    def _reverses(self, other: _Point) -> bool:
        return bool(self.favoured & other.passed_over and other.favoured & self.passed_over)


def append_verdict(loop: Loop, fields: Row) -> str:
    """The text in `fields` must be masked already. Returns the new line's id."""
    path = checked_target(loop.project, loop.verdicts_file)
    if files.size_of(path) > files.MAX_FILE_BYTES // 2:
        raise Problem(f"{loop.verdicts_file} is over the limit of 16 MB; move its old lines to another file")
    row = {"timestamp": dates.stamp(), **fields, "id": random_id("v")}
    jsondata.append_lines(path, [row], 0o666)
    return str(row["id"])


def is_owner(source: str, owner_names: Sequence[str]) -> bool:
    """A source that names nobody is the owner's. `slack:@dana.levi` and `Dana Levi` are one name."""
    return gist(source.rpartition(":")[2]) in map(gist, [*owner_names, *_NOT_A_PERSON])


def named_privately(person: str, names: Sequence[str]) -> str:
    """Masked, with a short mark so that two people who get the same placeholder can still be told apart."""
    masked = one_line(mask(person, names))
    mark = digest(person.rpartition(":")[2].strip().casefold())[-4:]
    return masked if masked.rpartition(":")[2] == one_line(person).rpartition(":")[2] else f"{masked} ({mark})"


def subject_of(group: list[Verdict]) -> str:
    """Names the proposal for a repeated correction. One more verdict makes it a new question."""
    return f"correction {group[-1].id}"


def runs_of(loop: Loop, lessons: list[Lesson]) -> list[Run]:
    """Each correction goes to the last run whose verdicts it cites or, citing none, to the last run up to its day."""
    runs = VerdictLog(loop).runs
    approved = [(correction.day, correction.words, correction.written) for correction in loop.corrections()]
    for lesson in lessons:
        if loop.name in lesson.domains:
            approved.append((lesson.entry.date("Logged"), lesson.summary, lesson.entry.text))
    for day, said, source in approved:
        cited = [run for run in runs if any(verdict.id in source for verdict in run.verdicts)]
        earlier = [run for run in runs if run.at[:10] <= day]
        for run in (cited or earlier)[-1:]:
            run.corrections.append(one_line(said))
    return runs


def stats_row(loop: Loop, month: str = "") -> Row:
    """`verdicts` counts one for each run that the owner judged. With `month` (YYYY-MM), only its runs."""
    log = VerdictLog(loop)
    runs = [run for run in log.runs if run.at.startswith(month)]
    scores = [(dates.monday_of(run.at), run.owners.verdict) for run in runs if run.owners]
    weeks = defaultdict(list)
    for week, verdict in scores:
        weeks[week].append(verdict)
    counts = _counts([verdict for _, verdict in scores])
    return {
        "process": loop.name,
        **counts,
        "share": round(counts["sound"] / len(scores), 2) if scores else None,
        "by_week": [{"week": week, **_counts(weeks[week])} for week in sorted(weeks) if week],
        "others": sum(len(run.others) for run in runs),
        "conflicts": len(log.conflicts()),
        "runs": len(runs),
        "status": loop.status,
    }


def _counts(verdicts: list[str]) -> dict[str, int]:
    return {"verdicts": len(verdicts), "sound": verdicts.count(SOUND), "partly": verdicts.count(PARTLY)}
