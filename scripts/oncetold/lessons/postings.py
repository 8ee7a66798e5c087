"""Works out how many points each word and phrase gives to each lesson, for `index` to add up."""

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
from oncetold.lessons.scoring import PARTICLES, Postings, gist, pairs, terms_and_particles

_NUMBER = 0.6
_ONE_CHARACTER = 0.4
_TWO_CHARACTERS = 0.8  # a pair of Chinese characters may straddle two words

Weights = dict[str, float]

# What a word counts for, by where the lesson has it.
_SUMMARY = 0.95
_KEYWORD = 0.9
_PART_OF_KEYWORD = 0.6
_TRIGGER = 0.7
_ERROR = 0.8
_ERROR_CODE = 1.5
_ACTION = 0.4
_EACH_FURTHER_PLACE = 0.2
_SUPPORTED = 1.3  # a second word of the same subject shows in which sense the first is meant
_RELATED = 0.6
_KEYWORD_PHRASE = 0.7
_OTHER_PHRASE = 0.45
_ERROR_PHRASE = 0.55  # an error recurs word for word, however plain its words

_CODE = re.compile(r"\b(?:E[A-Z]{5,20}|[A-Z]{1,6}\d{3,6})\b")

_DAMPING = 0.3  # the power that turns a ratio into a mild discount
_RARITY_SLOPE = 0.7
_SHORT_TEXT = 12  # terms; in a longer text each counts for less
_UNSEEN_LESSONS = 100  # added to the library's size, so that a word in two lessons of three is not taken for common
_LARGE_VOCABULARY = 1400  # terms, as in about 200 varied lessons
_MAX_BOLDNESS, _BOLDNESS_GROWTH = 1.3, 0.15
_MAX_POSTINGS = 20
_LEAST_POINTS = 4


class Wording(NamedTuple):
    """The parts of a lesson that it can be found by."""

    summary: str
    keywords: list[str]
    trigger: str
    key: str
    action: str
    error: str


@cache
def specificity(term: str) -> float:
    """How much the term says about the subject of a text, from 0 to 1."""
    if (listed := _common_terms().get(term)) is not None:
        return listed
    if term.isdigit():
        return _NUMBER
    return {1: _ONE_CHARACTER, 2: _TWO_CHARACTERS}.get(len(term), 1.0)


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


def build_postings(lessons: list[Wording]) -> Postings:
    """Everything that `match_strengths` looks up. Of lessons that a term serves equally, the earlier are kept."""
    weights = [_own_weights(lesson) for lesson in lessons]
    holders = Counter(chain.from_iterable(weights))
    rarity = {term: _rarity(count, len(lessons)) for term, count in holders.items()}
    found: defaultdict[str, list[tuple[float, int]]] = defaultdict(list)
    for number, own in enumerate(weights):
        for term, weight in _with_related(own, rarity).items():
            found[term].append((weight, -number))
    boldness = _boldness(sum(map(str.isalpha, holders)))
    by_initial: defaultdict[str, list[str]] = defaultdict(list)
    for term, holding in found.items():
        says = 1.0 if " " in term else specificity(term)
        if strongest := _strongest(holding, boldness * rarity.get(term, 1.0) * says):
            by_initial[term[0]].append(f"|{term}={strongest}")
    common = {term: round(100 * share) for term, share in _common_terms().items()}
    return Postings({initial: "".join(parts) for initial, parts in by_initial.items()}, common)


def _read(text: str) -> list[str]:
    return terms_and_particles(words(text))


def _own_weights(lesson: Wording) -> Weights:
    weights = _text_weights(_read(lesson.summary), _SUMMARY)
    further_places = [
        _keyword_weights(lesson.keywords),
        _text_weights(_read(f"{lesson.trigger} {lesson.key}"), _TRIGGER),
        _error_weights(lesson.error),
        dict.fromkeys(_read(lesson.action), _ACTION),
    ]
    for place in further_places:
        for term in weights.keys() & place.keys():
            before, weight = weights[term], place[term]
            place[term] = max(before, weight) + _EACH_FURTHER_PLACE * min(before, weight)
        weights.update(place)
    for particle in PARTICLES.intersection(weights):
        del weights[particle]
    return weights


def _text_weights(said: list[str], weight: float) -> Weights:
    """A phrase earns its points on top of those of its words."""
    weights = dict.fromkeys(said, weight * min(1.0, _SHORT_TEXT / max(1, len(set(said)))) ** _DAMPING)
    for first, second in pairs(said):
        if second not in PARTICLES:
            weights[f"{first} {second}"] = weight * _OTHER_PHRASE * (specificity(first) + specificity(second)) / 2
    return weights


def _error_weights(error: str) -> Weights:
    """A code such as EADDRINUSE or TS2307 all but names the failure. The rest is read in the way that a failure is."""
    if not error:
        return {}
    codes = [term for code in _CODE.findall(error) for term in _read(code) if specificity(term) == 1]
    weights = _text_weights(_read(gist(error)), _ERROR)
    phrases = [key for key in weights if " " in key]
    return {**weights, **dict.fromkeys(phrases, _ERROR_PHRASE), **dict.fromkeys(codes, _ERROR_CODE)}


def _keyword_weights(keywords: list[str]) -> Weights:
    weights: Weights = {}
    whole = []
    for keyword in keywords:
        said, phrases, compound = _read_keyword(keyword)
        if compound:
            weights.setdefault(compound, _KEYWORD)
        if len(said) == 1:
            whole += said
        else:
            weights.update(dict.fromkeys(said, _PART_OF_KEYWORD))
            weights.update(dict.fromkeys(phrases, _KEYWORD_PHRASE))
    weights.update(dict.fromkeys(whole, _KEYWORD))
    return weights


@cache
def _read_keyword(keyword: str) -> tuple[list[str], list[str], str]:
    """Its terms, its phrases, and its two words as one: "time zone" is also written "timezone"."""
    written = words(keyword)
    said = terms_and_particles(written)
    compound = term_of("".join(written)) if len(written) == 2 else ""
    return said, [f"{first} {second}" for first, second in pairs(said)], compound


def _with_related(own: Weights, rarity: Weights) -> Weights:
    weights = dict(own)
    for term in own.keys() & _subjects().keys():
        # A common word may be meant in another sense, and one that many lessons have is the subject of none.
        lent = _RELATED * min(1.0, own[term]) * rarity[term] * specificity(term) ** _DAMPING
        for other in _subjects()[term]:
            if other in own:
                weights[other] = max(weights[other], own[other] * _SUPPORTED, lent)
            elif lent > weights.get(other, 0.0):
                weights[other] = lent
    return weights


def _rarity(holders: int, size: int) -> float:
    """Gentle for a subject that several lessons share, and near zero for boilerplate that most of them do."""
    size += _UNSEEN_LESSONS
    return (1 - _RARITY_SLOPE * math.log(holders) / math.log(size)) * (1 - (holders - 1) / size)


def _boldness(vocabulary: int) -> float:
    """A library of few words is seldom hit by chance, so each hit is worth more."""
    return min(_MAX_BOLDNESS, math.pow(max(1.0, _LARGE_VOCABULARY / max(1, vocabulary)), _BOLDNESS_GROWTH))


def _strongest(found: list[tuple[float, int]], factor: float) -> str:
    scored = [(-negated, round(100 * weight * factor)) for weight, negated in nlargest(_MAX_POSTINGS, found)]
    return " ".join(f"{number}:{points}" for number, points in scored if points >= _LEAST_POINTS)
