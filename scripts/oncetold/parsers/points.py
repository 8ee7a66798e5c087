"""What a correction says, as far as words can tell."""

from __future__ import annotations

from oncetold.parsers.words import same_topic, terms, words

_RANKING = ("above", "over", "before", "ahead", "than", "not", "instead", "never")


class Point:
    """A text's terms, and which of them it ranks over which."""

    def __init__(self, text: str) -> None:
        self.terms = set(terms(text)) or {text}
        said = words(text)
        pivot = next((at for at, word in enumerate(said) if word in _RANKING), len(said))
        self.favoured = set(terms(" ".join(said[:pivot])))
        self.passed_over = set(terms(" ".join(said[pivot + 1 :])))

    def resembles(self, other: Point) -> bool:
        return same_topic(self.terms, other.terms) and not self._reverses(other)

    def includes(self, other: Point) -> bool:
        return other.terms <= self.terms and not self._reverses(other)

    def _reverses(self, other: Point) -> bool:
        return self._favours_what_is_passed_over_by(other) and other._favours_what_is_passed_over_by(self)

    def _favours_what_is_passed_over_by(self, other: Point) -> bool:
        return bool((self.favoured - self.passed_over) & (other.passed_over - other.favoured))
