"""What a person said to the agent once work had begun. It is gathered from moments, so it knows no client."""

from __future__ import annotations

import heapq
import re
from dataclasses import dataclass

from oncetold.base.textfile import one_line
from oncetold.parsers.speech import own_words
from oncetold.parsers.transcripts.moments import TOOL_ERROR, Moment
from oncetold.scanning.intake import signal_id_of

MAX_FOLLOW_UPS = 5000
_KEPT_OF_A_TEXT = 2000
_LONGEST_GO_AHEAD = 60
_WORD = re.compile(r"\w+")
_GO_AHEAD = frozenset(
    """a b c d s y yes yeah yea yep yup ok okay sure go ahead on continue proceed please do it that this thanks thank
    you let lets looks sounds good great perfect lgtm approved option and now resume""".split()  # noqa: SIM905
)


@dataclass
class FollowUp:
    """Not yet masked."""

    id: str  # of the signal that a scan would make of it
    text: str
    session: str
    at: str
    skill: str
    document: str

    @property
    def wording(self) -> str:
        """The same for prompts that differ in nothing but case, spacing and punctuation."""
        return " ".join(_WORD.findall(self.text.casefold())) or self.text


class FollowUps:
    def __init__(self) -> None:
        self.left_out = 0
        self._found: dict[str, FollowUp] = {}

    def consider(self, moment: Moment, at: str) -> None:
        if moment.kind == TOOL_ERROR or moment.first_turn:
            return
        text = own_words(moment.text)[:_KEPT_OF_A_TEXT]
        if _is_a_go_ahead(text):
            return
        session = one_line(moment.session[:100])
        follow_up = FollowUp(signal_id_of(moment.key), text, session, at, moment.skill[:200], moment.document[:1000])
        self._found.setdefault(follow_up.id, follow_up)
        if len(self._found) >= 2 * MAX_FOLLOW_UPS:
            self._trim()

    def all(self) -> list[FollowUp]:
        """The newest that fit the limit, oldest first."""
        self._trim()
        return sorted(self._found.values(), key=lambda follow_up: follow_up.at)

    def _trim(self) -> None:
        if len(self._found) > MAX_FOLLOW_UPS:
            self.left_out += len(self._found) - MAX_FOLLOW_UPS
            newest = heapq.nlargest(MAX_FOLLOW_UPS, self._found.values(), key=lambda follow_up: follow_up.at)
            self._found = {follow_up.id: follow_up for follow_up in newest}


def _is_a_go_ahead(text: str) -> bool:
    if len(text) > _LONGEST_GO_AHEAD:
        return False
    return all(word in _GO_AHEAD or word.isdigit() for word in _WORD.findall(text.casefold()))
