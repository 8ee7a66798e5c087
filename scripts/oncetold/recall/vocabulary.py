"""What is known of words before any lesson is read. A small library cannot show by itself which words are common."""

from __future__ import annotations

from functools import cache
from pathlib import Path

from oncetold.parsers.words import terms

_NUMBER = 0.6
_ONE_CHARACTER = 0.4
_TWO_CHARACTERS = 0.8  # a pair of Chinese characters may straddle two words


@cache
def specificity(term: str) -> float:
    """How much the term says about the subject of a text, from 0 to 1."""
    if (listed := _common_terms().get(term)) is not None:
        return listed
    if term.isdigit():
        return _NUMBER
    return {1: _ONE_CHARACTER, 2: _TWO_CHARACTERS}.get(len(term), 1.0)


def common_terms() -> list[tuple[int, str]]:
    """Each percentage, with its terms in one string: that is far quicker for a hook to parse than a mapping."""
    by_share: dict[float, list[str]] = {}
    for term, share in _common_terms().items():
        by_share.setdefault(share, []).append(term)
    return [(round(100 * share), " ".join(found)) for share, found in by_share.items()]


def related_terms(term: str) -> list[str]:
    return _subjects().get(term, [])


@cache
def _common_terms() -> dict[str, float]:
    found: dict[str, float] = {}
    share = 1.0
    for line in _lines("common_words.txt"):
        if line.startswith("["):
            share = int(line[1 : line.index("]")]) / 100
        else:
            found.update({term: min(share, found.get(term, 1.0)) for term in terms(line)})
    return found


@cache
def _subjects() -> dict[str, list[str]]:
    related: dict[str, list[str]] = {}
    for subject in map(terms, _lines("related_words.txt")):
        for term in subject:
            related.setdefault(term, []).extend(other for other in subject if other != term)
    return related


def _lines(name: str) -> list[str]:
    lines = Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]
