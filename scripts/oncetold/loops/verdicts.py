"""A loop's log of verdicts. It only grows: a withdrawal, or a change of owner or claim, is a line of its own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from oncetold.core import dates, files, jsondata
from oncetold.core.errors import Problem
from oncetold.core.ids import digest, random_id
from oncetold.core.jsondata import Row, string
from oncetold.core.text import counted, one_line
from oncetold.core.words import same_topic, terms, words
from oncetold.lessons.merging import is_marker
from oncetold.loops.store import SURFACES, Loop, gist, has_passed
from oncetold.masking.levels import mask
from oncetold.proposals.targets import checked_target

SOUND, PARTLY, OFF = "sound", "partly", "off"
_WORTH_KEEPING_AT = 2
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
class Call:
    """One run's claim, and the verdicts on it, oldest first."""

    verdicts: list[Verdict]
    run: str

    @property
    def owners(self) -> Verdict | None:
        """The owner's last word, which is the one that counts."""
        return next((verdict for verdict in reversed(self.verdicts) if verdict.is_owners), None)

    @property
    def others(self) -> list[Verdict]:
        """Each other person's last word."""
        return list({gist(v.person): v for v in self.verdicts if not v.is_owners}.values())


class VerdictLog:
    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        self._rows, damaged = jsondata.parse_lines(loop.project.read(loop.verdicts_file))
        self._damaged = sum(not is_marker(line.decode(errors="replace")) for line in damaged)

    @cached_property
    def standing(self) -> list[Verdict]:
        """Oldest first, without those that were withdrawn or have expired."""
        withdrawn = {string(row.get("withdraws")) for row in self._rows}
        owners = _Owners(self.loop, self._rows)
        by_id = {}
        for row in self._rows:
            if row.get("verdict") in (SOUND, PARTLY, OFF) and not has_passed(string(row.get("expires"))):
                verdict = _verdict(row, owners.gave(row))
                if verdict.id not in withdrawn:
                    by_id[verdict.id] = verdict
        return sorted(by_id.values(), key=lambda verdict: verdict.timestamp)

    @cached_property
    def calls(self) -> list[Call]:
        """Verdicts that name their run go by that. The rest go by their claim, and by how close in time they are."""
        former = [string(row.get("former_claim")) for row in self._rows]
        general = set(map(gist, ["", self.loop.fact("claim"), *former]))
        days = self.loop.days
        calls: list[Call] = []
        by_run: dict[str, Call] = {}
        by_claim: dict[str, Call] = {}
        for verdict in self.standing:
            claim = gist(verdict.assertion)
            call = by_run.get(verdict.run)
            if call is None and claim in by_claim and _continues(by_claim[claim], verdict, claim in general, days):
                call = by_claim[claim]
            if call is None:
                call = by_claim[claim] = Call([], verdict.run)
                calls.append(call)
            call.verdicts.append(verdict)
            if verdict.run:
                call.run = verdict.run
                by_run[verdict.run] = call
        return calls

    def repeated(self, lessons: Sequence[str] = ()) -> list[list[Verdict]]:
        """The owner's corrections that came twice or more and that nothing approved covers, a group each.

        `lessons` are the texts of lessons that the process loads as well.
        """
        return self._said_twice([verdict for verdict in self.standing if verdict.is_owners], lessons)

    def suggested(self, lessons: Sequence[str] = ()) -> list[list[Verdict]]:
        """The same, of other people's corrections."""
        return self._said_twice([verdict for verdict in self.standing if not verdict.is_owners], lessons)

    def conflicts(self) -> list[tuple[Verdict, Verdict]]:
        """The owner's verdict and another person's, where they judge one call differently."""
        pairs = []
        for call in self.calls:
            if own := call.owners:
                pairs += [(own, other) for other in call.others if other.verdict != own.verdict]
        return pairs

    @property
    def damage(self) -> list[str]:
        skipped = f"{self.loop.verdicts_file} has {counted(self._damaged, 'damaged line')}; restore it from git."
        return [skipped] if self._damaged else []

    def _said_twice(self, verdicts: list[Verdict], lessons: Sequence[str]) -> list[list[Verdict]]:
        decided = "\n".join([self.loop.decided(), *lessons])
        approved = [_Point(correction.words) for correction in self.loop.corrections()]
        groups: dict[_Point, list[Verdict]] = {}
        for verdict in verdicts[-_RECENT:]:
            point = _Point(verdict.correction)
            is_covered = verdict.id in decided or any(other.includes(point) for other in approved)
            if verdict.correction and not is_covered:
                first = next((first for first in groups if first.resembles(point)), point)
                groups.setdefault(first, []).append(verdict)
        return [group for group in groups.values() if len(group) >= _WORTH_KEEPING_AT]


def _verdict(row: Row, is_owners: bool) -> Verdict:
    names = ("timestamp", "assertion", "verdict", "correction", "source", "run")
    timestamp, assertion, verdict, correction, source, run = (str(row.get(name) or "") for name in names)
    if row.get("partly") is True:  # as release 0.2.0 wrote it
        verdict = PARTLY
    given_id = str(row.get("id") or f"v-{digest(timestamp, assertion, source)[:10]}")
    return Verdict(given_id, timestamp, assertion, verdict, correction, source, is_owners, run)


def _continues(call: Call, verdict: Verdict, is_general: bool, cadence: float) -> bool:
    """Whether a verdict on the same claim is about the same run."""
    if call.run and verdict.run:
        return False
    gap = days_apart(call.verdicts[0].timestamp, verdict.timestamp)
    if not is_general:
        return gap < max(_DAYS_OF_ONE_CLAIM, cadence / 2)
    # Every run makes the general claim. A person who corrects it once more is taken to have seen another.
    has_corrected = any(other.correction and other.source == verdict.source for other in call.verdicts[-_RECENT:])
    return gap < cadence / 2 and not (verdict.correction and has_corrected)


class _Owners:
    """Who decided when a verdict was given, so that a new owner does not rescore the past."""

    def __init__(self, loop: Loop, rows: list[Row]) -> None:
        handovers = [row for row in rows if isinstance(row.get("former_owner"), list)]
        former = [(string(row.get("timestamp")), list(map(str, row["former_owner"]))) for row in handovers]
        self._terms = [*sorted(former), ("9", loop.owner_names)]  # each lasts until that time

    def gave(self, row: Row) -> bool:
        source = str(row.get("source") or "")
        if row.get("by_owner") is True or is_owner(source, []):
            return True
        if "owner" in row:  # a name may have been added to that owner's since
            return any(names[:1] == [row["owner"]] and is_owner(source, names) for _, names in self._terms)
        given = string(row.get("timestamp"))
        return is_owner(source, next((names for until, names in self._terms if given <= until), []))


class _Point:
    """A text's terms, and which of them it ranks over which."""

    def __init__(self, text: str) -> None:
        self.terms = set(terms(text)) or {text}
        said = words(text)
        pivot = next((at for at, word in enumerate(said) if word in _RANKING), len(said))
        self.favoured = set(terms(" ".join(said[:pivot])))
        self.passed_over = set(terms(" ".join(said[pivot + 1 :])))

    def resembles(self, other: _Point) -> bool:
        return same_topic(self.terms, other.terms) and not self._reverses(other)

    def includes(self, other: _Point) -> bool:
        return other.terms <= self.terms and not self._reverses(other)

    def _reverses(self, other: _Point) -> bool:
        return self._favours_what_is_passed_over_by(other) and other._favours_what_is_passed_over_by(self)

    def _favours_what_is_passed_over_by(self, other: _Point) -> bool:
        return bool((self.favoured - self.passed_over) & (other.passed_over - other.favoured))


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


def days_apart(first: str, second: str) -> float:
    """Of two timestamps; 0 if one cannot be read."""
    try:
        gap = datetime.fromisoformat(first[:19]) - datetime.fromisoformat(second[:19])
    except (ValueError, TypeError):
        return 0
    return abs(gap.total_seconds()) / dates.DAY
