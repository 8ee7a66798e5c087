"""Works out how many points each word and phrase gives to each lesson, for recall.py to add up."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from functools import cache
from heapq import nlargest
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from oncetold.core.words import term_of, terms, words
from oncetold.lessons.recall import PARTICLES, Postings, excerpt, pairs, terms_and_particles

Weights = dict[str, float]  # by term or phrase

# How much a term says that is not listed as common.
_NUMBER = 0.6
_BY_LENGTH = {1: 0.4, 2: 0.8}  # a pair of Chinese characters may straddle two words

# What a word counts for, by where the lesson has it.
_SUMMARY = 0.95
_KEYWORD = 0.9
_PART_OF_KEYWORD = 0.6
_TRIGGER = 0.7
_ERROR = 0.8
_ERROR_CODE = 1.5  # such as EADDRINUSE or TS2307, which all but names the failure
_ACTION = 0.4
_EACH_FURTHER_PLACE = 0.2
_SUPPORTED = 1.3  # a second word of the same subject shows in which sense the first is meant
_RELATED = 0.6
_KEYWORD_PHRASE = 0.7
_OTHER_PHRASE = 0.45
_ERROR_PHRASE = 0.55  # an error recurs word for word, however plain its words

_DAMPING = 0.3  # the power that turns a ratio into a mild discount
_RARITY_SLOPE = 0.7
_SHORT_TEXT = 12  # terms; in a longer text each counts for less
_UNSEEN_LESSONS = 100  # so that a word in two lessons of three is not taken for a common one
_LARGE_VOCABULARY = 1400  # terms, as in about 200 varied lessons
_MAX_BOLDNESS, _BOLDNESS_GROWTH = 1.3, 0.15
_MAX_POSTINGS = 20
_LEAST_POINTS = 4


class Wording(NamedTuple):
    """The parts of a lesson that it can be found by."""

    summary: str
    keywords: list[str]
    trigger: str = ""
    key: str = ""
    action: str = ""
    error: str = ""


def build_postings(lessons: list[Wording]) -> Postings:
    """Of the lessons that a term serves equally, the earlier are kept."""
    weights = [_own_weights(lesson) for lesson in lessons]
    holders = Counter(chain.from_iterable(weights))
    rarity = {term: _rarity(count, len(lessons)) for term, count in holders.items()}
    found: dict[str, Weights] = defaultdict(dict)
    for number, own in enumerate(weights):
        name = str(number)
        for term, weight in _with_related(own, rarity).items():
            found[term][name] = weight

    # A library of few words is seldom hit by chance, so each hit is worth more.
    vocabulary = max(1, sum(map(str.isalpha, holders)))
    boldness = min(_MAX_BOLDNESS, max(1.0, _LARGE_VOCABULARY / vocabulary) ** _BOLDNESS_GROWTH)
    by_initial: dict[str, list[str]] = defaultdict(list)
    for term, by_lesson in found.items():
        factor = boldness * rarity.get(term, 1.0)
        if " " not in term:
            factor *= specificity(term)
        best = nlargest(_MAX_POSTINGS, by_lesson, key=by_lesson.__getitem__)
        points = {name: round(100 * by_lesson[name] * factor) for name in best}
        if kept := [f"{name}:{points[name]}" for name in best if points[name] >= _LEAST_POINTS]:
            by_initial[term[0]].append(f"|{term}={' '.join(kept)}")
    common = {term: round(100 * share) for term, share in _common_terms().items()}
    return Postings({initial: "".join(parts) for initial, parts in by_initial.items()}, common)


def _own_weights(lesson: Wording) -> Weights:
    weights = _text_weights(lesson.summary, _SUMMARY)
    further_places = [
        _keyword_weights(lesson.keywords),
        _text_weights(f"{lesson.trigger} {lesson.key}", _TRIGGER),
        _error_weights(lesson.error),
        dict.fromkeys(terms(lesson.action), _ACTION),
    ]
    for place in further_places:
        for term, weight in place.items():
            if before := weights.get(term):
                weight = max(before, weight) + _EACH_FURTHER_PLACE * min(before, weight)
            weights[term] = weight
    return {term: weight for term, weight in weights.items() if term not in PARTICLES}


def _text_weights(text: str, weight: float) -> Weights:
    """A phrase earns its points on top of those of its words."""
    said = terms_and_particles(words(text))
    discount = min(1.0, _SHORT_TEXT / max(1, len(set(said)))) ** _DAMPING
    weights = dict.fromkeys(said, weight * discount)
    for first, second in pairs(said):
        if second not in PARTICLES:
            says = (specificity(first) + specificity(second)) / 2
            weights[f"{first} {second}"] = weight * _OTHER_PHRASE * says
    return weights


def _error_weights(error: str) -> Weights:
    """A lesson's error is cut down as a tool's failure will be, so that the two match."""
    if not error:
        return {}
    weights = _text_weights(excerpt(error), _ERROR)
    weights |= {phrase: _ERROR_PHRASE for phrase in weights if " " in phrase}
    codes = terms(" ".join(re.findall(r"\b(?:E[A-Z]{5,20}|[A-Z]{1,6}\d{3,6})\b", error)))
    return weights | {code: _ERROR_CODE for code in codes if specificity(code) == 1}


def _keyword_weights(keywords: list[str]) -> Weights:
    weights: Weights = {}
    whole = []
    for written, said in map(_read_keyword, keywords):
        if len(written) == 2 and (compound := term_of("".join(written))):
            weights.setdefault(compound, _KEYWORD)  # "time zone" is also written "timezone"
        if len(said) == 1:
            whole += said
        else:
            weights |= dict.fromkeys(said, _PART_OF_KEYWORD)
            weights |= {f"{first} {second}": _KEYWORD_PHRASE for first, second in pairs(said)}
    return weights | dict.fromkeys(whole, _KEYWORD)


@cache
def _read_keyword(keyword: str) -> tuple[list[str], list[str]]:
    """Its words and its terms."""
    return words(keyword), terms_and_particles(words(keyword))


def _with_related(own: Weights, rarity: Weights) -> Weights:
    weights = dict(own)
    for term in own.keys() & _related_terms().keys():
        # A common word may have another sense, and one that many lessons have is the subject of none.
        lent = _RELATED * min(1.0, own[term]) * rarity[term] * specificity(term) ** _DAMPING
        for other in _related_terms()[term]:
            weights[other] = max(weights.get(other, 0), own.get(other, 0) * _SUPPORTED, lent)
    return weights


def _rarity(holders: int, size: int) -> float:
    """Gentle for a subject that several lessons share, and near zero for what most of them say."""
    size += _UNSEEN_LESSONS
    return (1 - _RARITY_SLOPE * math.log(holders) / math.log(size)) * (1 - (holders - 1) / size)


@cache
def specificity(term: str) -> float:
    """How much the term says about the subject of a text, from 0 to 1."""
    if term in _common_terms():
        return _common_terms()[term]
    if term.isdigit():
        return _NUMBER
    return _BY_LENGTH.get(len(term), 1.0)


@cache
def _common_terms() -> Weights:
    found: Weights = {}
    share = 1.0
    for line in _lines_of("common_words.txt"):
        if line.startswith("["):
            share = int(line[1 : line.index("]")]) / 100
        else:
            found |= {term: min(share, found.get(term, 1.0)) for term in terms(line)}
    return found


@cache
def _related_terms() -> dict[str, list[str]]:
    related: dict[str, list[str]] = defaultdict(list)
    for subject in map(terms, _lines_of("related_words.txt")):
        for term in subject:
            related[term] += [other for other in subject if other != term]
    return related


def _lines_of(name: str) -> list[str]:
    lines = Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]
