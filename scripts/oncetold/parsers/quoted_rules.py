"""Finds a quoted rule in a person's file. Wrapping, indentation, list marks, emphasis and case make no difference."""

from __future__ import annotations

import re
import unicodedata
from bisect import bisect_right
from functools import lru_cache
from itertools import accumulate

from oncetold.parsers.markdown import COMMENT

_LEAD = re.compile(r"^\s*(?:(?:[-*+>]|#+|\d{1,3}[.)]|\[[ xX]\])\s+)*")
_PLAIN = str.maketrans("‘’“”–—", "''\"\"--", "*_`\\\ufeff")
_ENDINGS = ".!;:,。"


def lines_of_rule(text: str, quote: str) -> tuple[int, int] | None:
    """The numbers of its first and last line, from 1. A rule that is commented out is not there."""
    wanted = "".join(_bare_lines(quote)).rstrip(_ENDINGS)
    joined, ends = _prepared(text)
    start = joined.find(wanted) if wanted else -1
    if start < 0:
        return None
    return bisect_right(ends, start) + 1, bisect_right(ends, start + len(wanted) - 1) + 1


def whole_sentences(text: str, quote: str) -> str:
    """The quote, with the rest of the sentences that it is a part of; empty if it is not in the text.

    An exception that is added to a rule, as in "Never push, unless asked", then changes what this gives.
    """
    place = lines_of_rule(text, quote)
    if place is None:
        return ""
    lines = _uncommented(text).splitlines()
    first, last = place[0] - 1, place[1]
    is_code = sum(line.lstrip().startswith(("```", "~~~")) for line in lines[:first]) % 2  # each line stands alone
    while not is_code and first > 0 and _goes_on(lines[first - 1], lines[first]):
        first -= 1
    while not is_code and last < len(lines) and _goes_on(lines[last - 1], lines[last]):
        last += 1
    paragraph = " ".join(" ".join([_LEAD.sub("", line) for line in lines[first:last]]).split())
    sentences = re.sub(r"([.!?][*_)\"”]*) |([。！？])", r"\1\2\n", paragraph)
    start, end = lines_of_rule(sentences, quote) or (1, len(sentences))
    return " ".join(sentences.split("\n")[start - 1 : end])


def are_alike(one: str, other: str) -> bool:
    return "".join(_bare_lines(one)).rstrip(_ENDINGS) == "".join(_bare_lines(other)).rstrip(_ENDINGS)


def _goes_on(line: str, following: str) -> bool:
    """Whether the two are one paragraph."""
    is_apart = any(not text.strip() or text.lstrip().startswith(("#", "|", "```")) for text in (line, following))
    return not is_apart and not following[: len(following) - len(_LEAD.sub("", following))].strip("> \t")


@lru_cache(maxsize=8)
def _prepared(text: str) -> tuple[str, list[int]]:
    lines = _bare_lines(_uncommented(text))
    return "".join(lines), list(accumulate(map(len, lines)))


def _uncommented(text: str) -> str:
    return COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text) if "-->" in text else text


def _bare_lines(text: str) -> list[str]:
    lines = unicodedata.normalize("NFC", text).casefold().splitlines()
    return ["".join(_LEAD.sub("", line).translate(_PLAIN).split()) for line in lines]
