"""Words and regular expressions in a text. However many checks look at a text, it is prepared once."""

from __future__ import annotations

from oncetold.base.phrases import comparable, count_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncetold.checks.model import Literals
    from oncetold.checks.timing import Stopwatch

_MARGIN = 1000
_LONG = 10_000
_SEARCHES_BEFORE_A_VOCABULARY = 16
_LETTERS_ONLY = bytes(code if chr(code).isalpha() or code > 127 else 32 for code in range(256))
_REACHES_FAR = ("\\n", "\n", "[^", "(?s", "(?is", "(?ms", "\\A", "\\Z", "\\S]", "[\\S", "\\W", "\\D")


class Text:
    """`before` is what a file held. Unless `is_whole`, there may be more to it than can be seen."""

    def __init__(self, text: str, before: str = "", is_whole: bool = True) -> None:
        self.is_whole = is_whole
        self._whole = _Version(before), _Version(text)
        self._near_the_change = self._whole
        if before and len(text) > _LONG:
            start, end = _unchanged_ends(before, text)
            self._near_the_change = _Version(before[start : len(before) - end]), _Version(text[start : len(text) - end])

    def gains_word(self, word: str) -> bool:
        before, after = self._near_the_change
        word = comparable(word)
        if not all(map(after.holds, word.replace("'", " ").split())):
            return False
        return count_of(word, after.comparable) > count_of(word, before.comparable)

    def gains_match(self, pattern: str, literals: Literals, stopwatch: Stopwatch) -> bool:
        reaches_far = any(sign in pattern for sign in _REACHES_FAR)
        before, after = self._whole if reaches_far else self._near_the_change
        if not after.may_match(literals):
            return False
        return stopwatch.has_more_matches(pattern, after.text, before.text if before.may_match(literals) else None)

    def has_match(self, pattern: str, literals: Literals, stopwatch: Stopwatch) -> bool:
        after = self._whole[1]
        return after.may_match(literals) and stopwatch.has_more_matches(pattern, after.text, None)


class _Version:
    def __init__(self, text: str) -> None:
        self.text = text
        self._comparable: str | None = None
        self._folded: str | None = None
        self._vocabulary = b""
        self._found: dict[str, bool] = {}

    @property
    def comparable(self) -> str:
        if self._comparable is None:
            self._comparable = comparable(self.text)
        return self._comparable

    def may_match(self, literals: Literals) -> bool:
        return any(all(map(self._has_part, parts)) for parts in literals)

    def _has_part(self, part: str | Literals) -> bool:
        return self.holds(part) if isinstance(part, str) else self.may_match(part)

    def holds(self, piece: str) -> bool:
        """`piece` is in lower case and has no spaces."""
        if piece not in self._found:
            self._found[piece] = self._search(piece)
        return self._found[piece]

    def _search(self, piece: str) -> bool:
        if self._folded is None:
            self._folded = self.text.casefold()
        if not piece.isascii():  # an accent can be written in two ways
            return not self._folded.isascii() and (piece in self._folded or piece in self.comparable)
        if len(self._found) >= _SEARCHES_BEFORE_A_VOCABULARY and len(self._folded) > _LONG:
            self._vocabulary = self._vocabulary or b" ".join({b" ", *_runs_of_letters(self._folded)})
            if not all(run in self._vocabulary for run in _runs_of_letters(piece)):
                return False
        return piece in self._folded


def _runs_of_letters(text: str) -> list[bytes]:
    return text.encode(errors="replace").translate(_LETTERS_ONLY).split()


def _unchanged_ends(before: str, after: str) -> tuple[int, int]:
    """How many characters at the start and at the end are whole lines that are alike, and far from the change."""
    shortest = min(len(before), len(after))
    start = 0
    while start + _MARGIN <= shortest and after.startswith(before[start : start + _MARGIN], start):
        start += _MARGIN
    end = 0
    while start + end + _MARGIN <= shortest:
        if not after.endswith(before[len(before) - end - _MARGIN : len(before) - end], 0, len(after) - end):
            break
        end += _MARGIN
    line_start = after.rfind("\n", 0, max(0, start - _MARGIN)) + 1
    line_end = after.find("\n", len(after) - end + _MARGIN)
    return line_start, len(after) - line_end if line_end >= 0 else 0
