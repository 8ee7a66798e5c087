"""A loop's log of verdicts. It only grows: a withdrawal is a line of its own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from oncetold.base import clock, files, jsonl
from oncetold.base.errors import Problem
from oncetold.base.fastjson import Row
from oncetold.base.ids import digest, random_id
from oncetold.base.textfile import counted, one_line
from oncetold.masking import mask
from oncetold.parsers.words import same_topic, terms, words
from oncetold.policy.targets import checked_target
from oncetold.stores.loops import SURFACES, Loop

SOUND, OFF = "sound", "off"
WORTH_KEEPING_AT = 2
_NOT_A_PERSON = (*SURFACES, "script", "cli", "user", "owner", "me", "")
_RECENT = 500
_RANKING = ("above", "over", "before", "ahead", "than", "not", "instead", "never")
_DAYS_OF_ONE_RUN = 3


@dataclass
class Verdict:
    id: str
    timestamp: str
    assertion: str
    verdict: str
    correction: str
    source: str
    is_owners: bool


class _Point:
    """What a correction says, as far as words can tell: its terms, and which of them it ranks over which."""

    def __init__(self, text: str) -> None:
        self.terms = set(terms(text)) or {text}
        said = words(text)
        pivot = next((at for at, word in enumerate(said) if word in _RANKING), len(said))
        self.favoured, self.passed_over = (set(terms(" ".join(part))) for part in (said[:pivot], said[pivot + 1 :]))

    def resembles(self, other: _Point) -> bool:
        return same_topic(self.terms, other.terms) and not self._reverses(other)

    def includes(self, other: _Point) -> bool:
        return other.terms <= self.terms and not self._reverses(other)

    def _reverses(self, other: _Point) -> bool:
        sides = ((self, other), (other, self))
        return all((one.favoured - one.passed_over) & (two.passed_over - two.favoured) for one, two in sides)


class VerdictLog:
    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        rows, damaged = jsonl.parse(loop.project.read(loop.verdicts_file))
        self._damaged = len(damaged)
        withdrawn, owner = {str(row.get("withdraws")) for row in rows}, loop.fact("owner").casefold()
        read = [
            (_verdict(row, owner), str(row.get("expires") or "9")) for row in rows if row.get("verdict") in (SOUND, OFF)
        ]
        standing = {v.id: v for v, expires in read if v.id not in withdrawn and expires >= clock.today()}
        self.standing = sorted(standing.values(), key=lambda verdict: verdict.timestamp)
        self.owners = [verdict for verdict in self.standing if verdict.is_owners]

    def repeated(self, lessons: Sequence[str] = ()) -> list[list[Verdict]]:
        """The owner's corrections that came twice or more and that nothing approved covers, a group each.

        `lessons` are the texts of lessons that the process loads as well.
        """
        approved, decided = self.loop.corrections(), "\n".join([*self.loop.decided(), *lessons])
        covered = [_Point(line.partition(": ")[2].partition("<!--")[0]) for line in approved]
        groups: list[tuple[_Point, list[Verdict]]] = []
        for verdict in self.owners[-_RECENT:]:
            point = _Point(verdict.correction)
            is_covered = verdict.id in decided or any(other.includes(point) for other in covered)
            if verdict.correction and not is_covered:
                group = next((group for first, group in groups if first.resembles(point)), None)
                if group is None:
                    groups.append((point, group := []))
                group.append(verdict)
        return [group for _, group in groups if len(group) >= WORTH_KEEPING_AT]

    def conflicts(self) -> list[tuple[Verdict, Verdict]]:
        """The owner's verdict and another person's, where they judge the same assertion differently.

        Every run makes the loop's general claim, so verdicts on that must also be close in time.
        """
        owners, general = {verdict.assertion.casefold(): verdict for verdict in self.owners}, self.loop.fact("claim")
        pairs = ((owners.get(other.assertion.casefold()), other) for other in self.standing if not other.is_owners)
        differing = [(own, other) for own, other in pairs if own and own.verdict != other.verdict]
        return [(own, other) for own, other in differing if own.assertion != general or _of_one_run(own, other)]

    @property
    def damage(self) -> list[str]:
        skipped = f"{self.loop.verdicts_file} has {counted(self._damaged, 'damaged line')}; restore it from git."
        return [skipped] if self._damaged else []


def named_privately(person: str, names: Sequence[str]) -> str:
    """Masked, with a short mark so that two people who get the same placeholder can still be told apart."""
    masked = one_line(mask(person, names))
    mark = digest(person.rpartition(":")[2].strip().casefold())[-4:]
    return masked if masked.rpartition(":")[2] == one_line(person).rpartition(":")[2] else f"{masked} ({mark})"


def _of_one_run(first: Verdict, second: Verdict) -> bool:
    try:
        gap = date.fromisoformat(first.timestamp[:10]) - date.fromisoformat(second.timestamp[:10])
    except ValueError:
        return True
    return abs(gap.days) <= _DAYS_OF_ONE_RUN


def subject_of(group: list[Verdict]) -> str:
    """Names the proposal for a repeated correction. One more verdict makes it a new question."""
    return f"correction {group[-1].id}"


def append_verdict(loop: Loop, fields: Row) -> str:
    """The text in `fields` must be masked already. Returns the new line's id."""
    path = checked_target(loop.project, loop.verdicts_file)
    if files.size_of(path) > files.MAX_FILE_BYTES // 2:
        raise Problem(f"{loop.verdicts_file} is over the limit of 16 MB; move its old lines to another file")
    row = {"timestamp": clock.stamp(), **fields, "id": random_id("v")}
    jsonl.append(path, [row], 0o666)
    return str(row["id"])


def _verdict(row: Row, owner: str) -> Verdict:
    names = ("timestamp", "assertion", "verdict", "correction", "source")
    timestamp, assertion, verdict, correction, source = (str(row.get(name) or "") for name in names)
    person = source.rpartition(":")[2].strip().casefold()
    given_id = str(row.get("id") or f"v-{digest(timestamp, assertion, source)[:10]}")
    return Verdict(given_id, timestamp, assertion, verdict, correction, source, person in (owner, *_NOT_A_PERSON))
