"""A loop's verdicts: the runs that they score, and the corrections that recur in them.

The log only grows: a withdrawal, or a change of owner or claim, is a line of its own.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from oncetold.core import dates, jsondata
from oncetold.core.ids import digest
from oncetold.core.jsondata import Row, string
from oncetold.core.text import counted, one_line
from oncetold.core.words import same_topic, terms, words
from oncetold.lessons.library import Lesson
from oncetold.lessons.merging import is_marker
from oncetold.loops.store import SURFACES, LocalRuns, Loop, gist, has_passed
from oncetold.masking.levels import mask

SOUND, PARTLY, OFF = "sound", "partly", "off"
_NOT_A_PERSON = (*SURFACES, "script", "cli", "user", "owner", "me", "")
_RANKING = ("above", "over", "before", "ahead", "than", "not", "instead", "never")
_RECENT = 500  # verdicts
_DAYS_OF_ONE_CLAIM = 6


class Verdict:
    def __init__(self, row: Row, is_owners: bool) -> None:
        self.is_owners = is_owners  # when it was given
        self.timestamp = str(row.get("timestamp") or "")
        self.assertion = str(row.get("assertion") or "")
        self.correction = str(row.get("correction") or "")
        self.source = str(row.get("source") or "")
        self.person = self.source.rpartition(":")[2].strip()
        self.run = str(row.get("run") or "")  # its id, if the machine had seen the run
        self.id = str(row.get("id") or f"v-{digest(self.timestamp, self.assertion, self.source)[:10]}")
        self.verdict = str(row["verdict"])
        if row.get("partly") is True:  # as release 0.2.0 wrote it
            self.verdict = PARTLY


@dataclass
class Run:
    at: str
    claim: str  # empty if it noted none and nobody judged it
    id: str = ""
    was_read: bool = False  # known only on the machine that ran it
    verdicts: list[Verdict] = field(default_factory=list)  # oldest first
    corrections: list[str] = field(default_factory=list)  # see `VerdictLog.attach_corrections`

    @property
    def owners(self) -> Verdict | None:
        """The owner's last verdict, which scores the run."""
        return next((verdict for verdict in reversed(self.verdicts) if verdict.is_owners), None)

    @property
    def others(self) -> list[Verdict]:
        """Each other person's last verdict."""
        by_person = {gist(verdict.person): verdict for verdict in self.verdicts if not verdict.is_owners}
        return list(by_person.values())


class VerdictLog:
    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        self._rows, damaged = jsondata.parse_lines(loop.project.read(loop.verdicts_file))
        self.damage = []
        if count := sum(not is_marker(line.decode(errors="replace")) for line in damaged):
            self.damage.append(f"{loop.verdicts_file} has {counted(count, 'damaged line')}; restore it from git.")

    @cached_property
    def standing(self) -> list[Verdict]:
        """Oldest first, without those that were withdrawn or have expired."""
        withdrawn = {string(row.get("withdraws")) for row in self._rows}
        handovers = [row for row in self._rows if isinstance(row.get("former_owner"), list)]
        owners = sorted((string(row.get("timestamp")), list(map(str, row["former_owner"]))) for row in handovers)
        owners.append(("9999", self.loop.owner_names))
        by_id = {}
        for row in self._rows:
            if row.get("verdict") in (SOUND, PARTLY, OFF) and not has_passed(string(row.get("expires"))):
                verdict = Verdict(row, _was_the_owners(row, owners))
                if verdict.id not in withdrawn:
                    by_id[verdict.id] = verdict
        return sorted(by_id.values(), key=lambda verdict: verdict.timestamp)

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

    @property
    def scores(self) -> list[str]:
        return [run.owners.verdict for run in self.runs if run.owners]

    def _judged_runs(self) -> list[Run]:
        """Groups the verdicts by the run that they name, or else by their claim and time."""
        former_claims = [string(row.get("former_claim")) for row in self._rows]
        general = set(map(gist, ["", self.loop.facts.claim, *former_claims]))
        days = self.loop.days
        runs: list[Run] = []
        by_id: dict[str, Run] = {}
        by_claim: dict[str, Run] = {}
        for verdict in self.standing:
            claim = gist(verdict.assertion)
            if verdict.run in by_id:
                run = by_id[verdict.run]
            elif claim in by_claim and _is_about(verdict, by_claim[claim], claim in general, days):
                run = by_claim[claim]
            else:
                run = by_claim[claim] = Run(verdict.timestamp, verdict.assertion or self.loop.facts.claim)
                runs.append(run)
            run.verdicts.append(verdict)
            if verdict.run:
                run.id = verdict.run
                by_id[run.id] = run
        return runs

    def attach_corrections(self, lessons: list[Lesson]) -> None:
        """Gives each correction to the last run that it cites, or else the last before it."""
        approved = [(dates.iso_date(one.day), one.words, one.written) for one in self.loop.corrections()]
        for lesson in lessons:
            if self.loop.name in lesson.domains:
                approved.append((lesson.entry.date("Logged"), lesson.summary, lesson.entry.text))
        for day, said, source in approved:
            cited = [run for run in self.runs if any(verdict.id in source for verdict in run.verdicts)]
            earlier = [run for run in self.runs if run.at[:10] <= day]
            if runs := cited or earlier:
                runs[-1].corrections.append(one_line(said))

    def conflicts(self) -> list[tuple[Verdict, Verdict]]:
        """The owner's verdict and another person's, where they judge one run differently."""
        found = []
        for run in self.runs:
            if own := run.owners:
                found += [(own, other) for other in run.others if other.verdict != own.verdict]
        return found

    def repeated(self, lessons: Sequence[Lesson] = ()) -> list[list[Verdict]]:
        """A group for each correction that came twice and that nothing approved covers. The owner's come first."""
        routed = [lesson.entry.text for lesson in lessons if self.loop.name in lesson.domains]
        decided = "\n".join([self.loop.corrections_text, *routed])  # withdrawn ones too
        approved = [_Point(correction.words) for correction in self.loop.corrections()]
        groups: dict[bool, dict[_Point, list[Verdict]]] = {True: {}, False: {}}
        for verdict in [verdict for verdict in self.standing if verdict.correction][-_RECENT:]:
            point, peers = _Point(verdict.correction), groups[verdict.is_owners]
            if verdict.id not in decided and not any(other.includes(point) for other in approved):
                first = next(filter(point.resembles, peers), point)
                peers.setdefault(first, []).append(verdict)
        return [group for peers in groups.values() for group in peers.values() if len(group) > 1]


def _was_the_owners(row: Row, owners: list[tuple[str, list[str]]]) -> bool:
    """Goes by who was the owner at the time. `owners` has each one's end of term and names."""
    source = str(row.get("source") or "")
    if row.get("by_owner") is True or is_owner(source, []):
        return True
    if "owner" in row:  # a name may have been added to that owner's since
        return any(names[:1] == [row["owner"]] and is_owner(source, names) for _, names in owners)
    given = string(row.get("timestamp"))
    return is_owner(source, next((names for until, names in owners if given <= until), []))


def _is_about(verdict: Verdict, run: Run, is_general: bool, cadence: float) -> bool:
    """Whether a verdict is about this run, and not a later one with the same claim."""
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
    return dates.seconds_between(first, second, if_unreadable=0) / dates.DAY


class _Point:
    """A correction's terms and their order: "cash over delays" is not "delays over cash"."""

    def __init__(self, text: str) -> None:
        self.terms = set(terms(text)) or {text}
        said = words(text)
        pivot = next((at for at, word in enumerate(said) if word in _RANKING), len(said))
        before = set(terms(" ".join(said[:pivot])))
        after = set(terms(" ".join(said[pivot + 1 :])))
        self.favoured, self.passed_over = before - after, after - before

    def resembles(self, other: _Point) -> bool:
        return same_topic(self.terms, other.terms) and not self._reverses(other)

    def includes(self, other: _Point) -> bool:
        return other.terms <= self.terms and not self._reverses(other)

    def _reverses(self, other: _Point) -> bool:
        return bool(self.favoured & other.passed_over and other.favoured & self.passed_over)


def is_owner(source: str, owner_names: Sequence[str]) -> bool:
    """A source that names nobody is the owner's. `slack:@dana.levi` and `Dana Levi` are one name."""
    return gist(source.rpartition(":")[2]) in map(gist, [*owner_names, *_NOT_A_PERSON])


def masked_name(person: str, denied: Sequence[str]) -> str:
    """A placeholder gets a short mark, so that two people can still be told apart."""
    masked, name = one_line(mask(person, denied)), person.rpartition(":")[2]
    if masked.rpartition(":")[2] == one_line(person).rpartition(":")[2]:
        return masked
    return f"{masked} ({digest(name.strip().casefold())[-4:]})"


def subject_of(group: list[Verdict]) -> str:
    """Names the proposal for a repeated correction. One more verdict makes it a new question."""
    return f"correction {group[-1].id}"
