"""Picks out the moments that may be worth a lesson, and keeps a bounded number of them."""

from __future__ import annotations

import heapq
from collections import Counter
from dataclasses import dataclass

from oncetold.parsers.speech import own_words
from oncetold.parsers.tool_calls import failure_shape
from oncetold.parsers.transcripts.moments import ASIDE, REFUSED, TOOL_ERROR, TURN, Moment
from oncetold.scanning.labels import Labeller

MAX_FINDINGS, MAX_IN_THE_SAME_WORDS = 2000, 200
KEPT_OF_A_TEXT = 1200  # more than masking looks at for a quote
_MAX_FAILURES = 4000
# The client's own refusals, which teach nothing about the project.
_ROUTINE = (
    REFUSED,
    "<tool_use_error>",
    "[Request interrupted",
    "Claude requested permissions",
    "This command requires",
)


@dataclass
class Finding:
    """Not yet masked."""

    kind: str
    text: str
    key: str
    session: str
    at: str
    action: str = ""
    times: int = 1


class Findings:
    def __init__(self, cues: dict[str, list[str]]) -> None:
        self.left_out = 0
        self.labeller = Labeller(cues)
        self._said: list[Finding] = []
        self._wordings: Counter[str] = Counter()
        self._failures: dict[tuple[int, str], Finding] = {}

    def consider(self, moment: Moment, at: str) -> None:
        if moment.kind == TOOL_ERROR:
            self._note_failure(moment, at)
        elif moment.kind in (TURN, ASIDE):
            self._note_words(moment, at)
        elif moment.text:
            self._keep("denial", moment.text[:KEPT_OF_A_TEXT], moment, at)

    def all(self) -> list[Finding]:
        """An error is a finding once in each session, and only if it happened more than once in all."""
        self._said += self._repeated_failures()
        self._failures.clear()
        self._trim()
        return sorted(self._said, key=lambda finding: finding.at)

    def _note_words(self, moment: Moment, at: str) -> None:
        words, is_aside = own_words(moment.text), moment.kind == ASIDE
        label = self.labeller.label(words, moment.first_turn, moment.after_denial or is_aside) if words else "none"
        if label != "none" and not (is_aside and label == "approval"):
            self._keep("denial" if is_aside else label, words[:KEPT_OF_A_TEXT], moment, at)

    def _keep(self, kind: str, text: str, moment: Moment, at: str) -> None:
        if self._wordings[text] >= MAX_IN_THE_SAME_WORDS:
            self.left_out += 1
            return
        self._wordings[text] += 1
        self._said.append(_finding(kind, text, moment, at))
        if len(self._said) >= 2 * MAX_FINDINGS:
            self._trim()

    def _trim(self) -> None:
        self.left_out += max(0, len(self._said) - MAX_FINDINGS)
        self._said = heapq.nlargest(MAX_FINDINGS, self._said, key=lambda found: (found.kind != "approval", found.at))
        self._wordings = Counter(finding.text for finding in self._said)

    def _note_failure(self, moment: Moment, at: str) -> None:
        if not moment.text or moment.text.startswith(_ROUTINE) or _is_our_own_stop(moment.text):
            return
        key = (_shape(moment), moment.session)
        if (failure := self._failures.get(key)) is None:
            self._make_room_for_failures()
            self._failures[key] = _finding("error", moment.text.strip()[:KEPT_OF_A_TEXT], moment, at)
            return
        failure.times += 1
        if failure.times == 2:  # the one that the hook quotes
            failure.text, failure.at = moment.text.strip()[:KEPT_OF_A_TEXT], at

    def _repeated_failures(self) -> list[Finding]:
        totals = self._totals()
        return [failure for (shape, _), failure in self._failures.items() if totals[shape] > 1]

    def _totals(self) -> Counter[int]:
        totals: Counter[int] = Counter()
        for (shape, _), failure in self._failures.items():
            totals[shape] += failure.times
        return totals

    def _make_room_for_failures(self) -> None:
        if len(self._failures) >= _MAX_FAILURES:
            totals = self._totals()
            ranked = sorted(self._failures.items(), key=lambda item: (totals[item[0][0]] > 1, item[1].at))
            self._failures = dict(ranked[_MAX_FAILURES // 2 :])


def _is_our_own_stop(error: str) -> bool:
    """The client may put the hook's name before its words."""
    return "Stopped by oncetold" in error.lstrip().partition("\n")[0]


def _finding(kind: str, text: str, moment: Moment, at: str) -> Finding:
    return Finding(kind, text, moment.key[:KEPT_OF_A_TEXT], moment.session[:100], at, moment.action)


def _shape(failure: Moment) -> int:
    """The same for the same tool and the same message, its numbers aside. Without a message, for the same call."""
    shape = failure_shape(failure.text)
    return hash((failure.action.partition(" ")[0], shape) if shape else failure.action)
