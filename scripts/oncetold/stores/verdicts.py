"""A loop's log of verdicts. It only grows: a withdrawal is a line of its own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from oncetold.base import clock, files, jsonl
from oncetold.base.errors import Problem
from oncetold.base.fastjson import Row
from oncetold.base.ids import digest, random_id
from oncetold.parsers.words import same_topic, terms
from oncetold.policy.targets import checked_target
from oncetold.stores.loops import SURFACES, Loop

SOUND, OFF = "sound", "off"
WORTH_KEEPING_AT = 2
_NOT_A_PERSON = (*SURFACES, "script", "cli", "user", "owner", "me", "")
_RECENT = 500


@dataclass
class Verdict:
    id: str
    timestamp: str
    assertion: str
    verdict: str
    correction: str
    source: str
    is_owners: bool


class VerdictLog:
    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        rows, damaged = jsonl.parse(loop.project.read(loop.verdicts_file))
        self.damaged = len(damaged)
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
        covered = [set(terms(line.partition(": ")[2].partition("<!--")[0])) for line in approved]
        groups: list[tuple[set[str], list[Verdict]]] = []
        for verdict in self.owners[-_RECENT:]:
            topic = set(terms(verdict.correction)) or {verdict.correction}
            is_covered = verdict.id in decided or any(same_topic(topic, c) for c in covered)
            if verdict.correction and not is_covered:
                group = next((group for first, group in groups if same_topic(topic, first)), None)
                if group is None:
                    groups.append((topic, group := []))
                group.append(verdict)
        return [group for _, group in groups if len(group) >= WORTH_KEEPING_AT]

    def conflicts(self) -> list[tuple[Verdict, Verdict]]:
        """The owner's verdict and another person's, where they judge the same assertion differently."""
        owners = {verdict.assertion.casefold(): verdict for verdict in self.owners}
        pairs = ((owners.get(other.assertion.casefold()), other) for other in self.standing if not other.is_owners)
        return [(own, other) for own, other in pairs if own and own.verdict != other.verdict]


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
