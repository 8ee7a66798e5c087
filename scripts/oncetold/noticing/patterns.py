"""Matches cue patterns against words. docs/noticing.md has the notation.

A set of places in the text is an integer with one bit for each word, so a step of a pattern is tried at every place
at once, and nothing backtracks.
"""

from __future__ import annotations

from oncetold.noticing.tokens import PUNCTUATION, STOPS, is_unspaced, tokens_per_word

_GAP = 4
_LONGEST_PHRASE, _LONGEST_RUN = 3, 9  # in words, and in characters of an unspaced script
_SUPPOSITION = 9
_NOT_A_WORD = "^<>$(~-_."
_openers: dict[str, list[str]] = {}  # the words that each pattern can start with


class Passage:
    """Where each word, short phrase and stem of a text stands."""

    def __init__(self, tokens: list[str], with_stems: bool) -> None:
        self.size, self._scale = len(tokens) + 1, tokens_per_word(tokens)
        self.places: dict[str, int] = {}
        self._lengths: dict[str, int] = {}
        self._index([*tokens, "."], with_stems)
        self._everywhere = self._visible = (1 << self.size) - 1
        self._pauses, self._stops = self._any_of(PUNCTUATION), self._any_of(STOPS)
        ending = 1 << len(tokens)
        self._anchors = {"^": 1, "<": 1 | self._pauses << 1, ">": self._pauses, "$": ending | ending >> 1 & self._stops}

    def define(self, name: str, words: list[str]) -> None:
        places = self._any_of(words)
        if places:
            self.places[name] = self.places.get(name, 0) | places

    def skip_fillers(self, fillers: list[str]) -> None:
        """Lets a prompt or a clause start after "ok", "hmm" and the like."""
        skippable = self._any_of(fillers)
        self._anchors["^"] = _spread(1, skippable | self._pauses & ~self.places.get("?", 0), _GAP)
        self._anchors["<"] = _spread(self._anchors["<"], skippable, _GAP)

    def hide_phrases(self, phrases: list[str]) -> None:
        for phrase in self.places.keys() & phrases:
            self._visible &= ~_spread(self.places[phrase], self._everywhere, self._lengths.get(phrase, 1) - 1)

    def hide_clauses_after(self, pattern: str) -> None:
        self._visible &= ~(_spread(self.ends(pattern), ~self._pauses, _SUPPOSITION * self._scale) & ~self._pauses)

    def candidates(self, patterns: list[str]) -> list[str]:
        """The patterns whose first word occurs. Most do not, and this test is many times cheaper than a match."""
        lacks = self.places.keys().isdisjoint
        return [pattern for pattern in patterns if not lacks(_openers.get(pattern) or _read_openers(pattern))]

    def ends(self, pattern: str) -> int:
        """The places just after each match."""
        here = self._everywhere
        for step in pattern.split():
            here = self._step(here, step)
            if not here:
                break
        return here

    def _step(self, here: int, step: str) -> int:
        if step in self._anchors:
            return here & self._anchors[step]
        if step == "..":
            return _spread(here, ~self._pauses, _GAP * self._scale)
        if step == "...":
            return _spread(here, ~self._stops, 3 * _GAP * self._scale)
        if step[0] == "(":
            return here | self._read(here, step[1:-1])
        if step[0] == "~":
            return here & ~self._any_of(step[1:].split("|"))
        if step[0] == "-":
            return here & ~self._read(self._everywhere, step[1:])
        return self._read(here, step)

    def _read(self, here: int, choices: str) -> int:
        if choices == "_":
            return (here & self._visible & ~self._pauses) << 1
        after = 0
        for choice in self.places.keys() & choices.split("|"):
            after |= (here & self._visible & self.places[choice]) << self._lengths.get(choice, 1)
        return after

    def _any_of(self, words: list[str] | tuple[str, ...]) -> int:
        places = 0
        for word in self.places.keys() & words:
            places |= self.places[word]
        return places

    def _index(self, tokens: list[str], with_stems: bool) -> None:
        places, lengths = self.places, self._lengths
        for at, word in enumerate(tokens):
            joint, longest = ("", _LONGEST_RUN) if is_unspaced(word) else ("_", _LONGEST_PHRASE)
            for length in range(1, min(longest, len(tokens) - at) + 1):
                phrase = joint.join(tokens[at : at + length])
                places[phrase], lengths[phrase] = places.get(phrase, 0) | 1 << at, length
            for part in _parts(word, with_stems):
                places[part] = places.get(part, 0) | 1 << at


def _read_openers(pattern: str) -> list[str]:
    step, _, rest = pattern.partition(" ")
    while step and step[0] in _NOT_A_WORD:
        step, _, rest = rest.partition(" ")
    words = _openers[pattern] = (step or ".").split("|")  # every passage ends in a full stop
    return words


def _parts(word: str, with_stems: bool) -> list[str]:
    if len(word) < 3:
        return []
    endings = [f"*{word[-size:]}" for size in range(2, min(len(word) - 1, 6 if with_stems else 4))]
    return endings + [f"{word[:size]}*" for size in range(3, min(len(word), 12) + 1)] if with_stems else endings


def _spread(here: int, across: int, steps: int) -> int:
    for _ in range(steps):
        here |= (here & across) << 1
    return here
