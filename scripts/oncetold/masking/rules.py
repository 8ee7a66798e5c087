"""The two kinds of rule that the tables are written in. Each finds candidates, and its test says which to mask."""

from __future__ import annotations

from oncetold.masking.marks import cover

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

    Span = tuple[int, int]

ALPHANUMERIC = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
REACH = 120  # how far a test sees to either side, which keeps the whole linear


class Found:
    """A candidate, with the text around it on its line."""

    def __init__(self, text: str, start: int, end: int) -> None:
        self.text, self.start, self.end = text, start, end
        self.value = text[start:end]

    @property
    def before(self) -> str:
        return self.text[max(self.start - REACH, 0) : self.start].rpartition("\n")[2]

    @property
    def after(self) -> str:
        return self.text[self.end : self.end + REACH].partition("\n")[0]

    def follows(self, words: Iterable[str], within: int = 1) -> bool:
        """Whether one of `words` is among the last `within` words before the candidate."""
        lead = self.before.lower().rstrip("\"'`*( ")
        return any(word.strip("\"'`*:=(,") in words for word in lead.split()[-within:])


class Rule:
    """Runs only on text that holds one of its lower-case `cues`, which are parted by `|`."""

    def __init__(self, mark: str, cues: str, test: Callable[[Found], bool] | None) -> None:
        self.mark, self.cues, self.test = mark, cues.split("|"), test

    def candidates(self, text: str) -> Iterator[Span]:
        raise NotImplementedError

    def find(self, text: str) -> Iterator[Found]:
        if not any(map(text.lower().__contains__, self.cues)):
            return
        for span in self.candidates(text):
            found = Found(text, *span)
            if not self.test or self.test(found):
                yield found

    def apply(self, text: str) -> str:
        return cover_spans(text, ((found.start, found.end) for found in self.find(text)), self.mark)


class Words(Rule):
    """Tests each run of ASCII letters, digits and `joiners`, less the `trim` at its ends. It needs no `re`."""

    def __init__(
        self, mark: str, test: Callable[[Found], bool], joiners: str, shortest: int, cues: str = "", trim: str = ""
    ) -> None:
        super().__init__(mark, cues, test)
        self.alphabet, self.shortest, self.trim = (ALPHANUMERIC + joiners).encode(), shortest, trim.encode()

    def candidates(self, text: str) -> Iterator[Span]:
        others = bytes(range(256)).translate(None, self.alphabet)
        one_byte_each = text.encode("ascii", "replace").translate(bytes.maketrans(others, b" " * len(others)))
        start = 0
        for run in one_byte_each.split(b" "):
            if len(run) >= self.shortest and len(word := run.strip(self.trim)) >= self.shortest:
                first = start + run.index(word)
                yield first, first + len(word)
            start += len(run) + 1


class Pattern(Rule):
    """Tests the last group of each match, in any case. `<cue>` in the pattern stands for any one of the cues.

    Importing `re` costs half of Python's start-up, so that waits until the text has a cue and passes `when`.
    A pattern stays linear by opening with a literal or a look-behind, and by bounding what may fail later.
    """

    def __init__(
        self,
        mark: str,
        cues: str,
        pattern: str,
        test: Callable[[Found], bool] | None = None,
        when: Callable[[str], bool] = bool,
    ) -> None:
        super().__init__(mark, cues, test)
        self.pattern, self.when = pattern, when

    def candidates(self, text: str) -> Iterator[Span]:
        if not self.when(text):
            return
        import re

        present = filter(text.lower().__contains__, self.cues)  # a shorter pattern compiles sooner
        cues = "|".join(map(re.escape, present))
        for match in re.finditer(self.pattern.replace("<cue>", f"(?:{cues})"), text, re.ASCII | re.IGNORECASE):
            yield match.span(match.lastindex or 0)


def cover_spans(text: str, spans: Iterable[Span], mark: str) -> str:
    """Masks `spans`, which come in order of their start and may overlap."""
    parts, done = [], 0
    for start, end in spans:
        if start >= done:
            parts += [text[done:start], cover(text[start:end], mark)]
        elif end > done:
            parts.append(cover(mark + text[done:end], mark)[1:])
        done = max(done, end)
    return "".join(parts) + text[done:]
