"""Works out, ahead of any prompt, how many points each term earns each lesson."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cache
from heapq import nlargest

from oncetold.parsers.words import term_of, words
from oncetold.recall.matching import COMMON_TERMS, PARTICLES, Postings, Wording, gist, pairs, terms_and_particles
from oncetold.recall.vocabulary import common_terms, related_terms, specificity

Weights = dict[str, float]
Reader = Callable[[str], list[str]]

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


def build_postings(lessons: list[Wording]) -> dict[str, object]:
    """Everything that `best_matches` looks up. Of lessons that a term serves equally, the earlier are kept."""
    read = cache(lambda text: terms_and_particles(words(text)))
    weights = [_own_weights(lesson, read) for lesson in lessons]
    holders = Counter(term for own in weights for term in own)
    rarity = {term: _rarity(count, len(lessons)) for term, count in holders.items()}
    found: defaultdict[str, list[tuple[float, int]]] = defaultdict(list)
    for number, own in enumerate(weights):
        for term, weight in _with_related(own, rarity).items():
            found[term].append((weight, -number))
    boldness = _boldness(sum(term.isalpha() for term in holders))
    postings = {term: _strongest(found[term], boldness * rarity.get(term, 1.0) * _says(term)) for term in found}
    kept: dict[str, object] = {term: strongest for term, strongest in postings.items() if strongest}
    return {COMMON_TERMS: common_terms(), **kept} if kept else {}


def _own_weights(lesson: Wording, read: Reader) -> Weights:
    places = [
        _text_weights(read(lesson.summary), _SUMMARY),
        _keyword_weights(lesson.keywords, read),
        _text_weights(read(f"{lesson.trigger} {lesson.key}"), _TRIGGER),
        _error_weights(lesson.error, read),
        dict.fromkeys(read(lesson.action), _ACTION),
    ]
    weights: Weights = {}
    for place in places:
        for term, weight in place.items():
            before = weights.get(term)
            weights[term] = max(before, weight) + _EACH_FURTHER_PLACE * min(before, weight) if before else weight
    return {term: weight for term, weight in weights.items() if term not in PARTICLES}


def _text_weights(said: list[str], weight: float) -> Weights:
    """A phrase earns its points on top of those of its words."""
    weights = dict.fromkeys(said, weight * min(1.0, _SHORT_TEXT / max(1, len(set(said)))) ** _DAMPING)
    for first, second in pairs(said):
        if second not in PARTICLES:
            weights[f"{first} {second}"] = weight * _OTHER_PHRASE * (specificity(first) + specificity(second)) / 2
    return weights


def _error_weights(error: str, read: Reader) -> Weights:
    """A code such as EADDRINUSE or TS2307 all but names the failure. The rest is read in the way that a failure is."""
    codes = [term for code in _CODE.findall(error) for term in read(code) if specificity(term) == 1]
    weights = _text_weights(read(gist(error)), _ERROR)
    phrases = [key for key in weights if " " in key]
    return {**weights, **dict.fromkeys(phrases, _ERROR_PHRASE), **dict.fromkeys(codes, _ERROR_CODE)}


def _keyword_weights(keywords: list[str], read: Reader) -> Weights:
    parts = [read(keyword) for keyword in keywords]
    weights = {term: _PART_OF_KEYWORD for said in parts for term in said}
    weights.update({f"{first} {second}": _KEYWORD_PHRASE for said in parts for first, second in pairs(said)})
    weights.update({said[0]: _KEYWORD for said in parts if len(said) == 1})
    compounds = [term_of("".join(pair)) for pair in map(words, keywords) if len(pair) == 2]  # "time zone", "timezone"
    return {**dict.fromkeys(filter(None, compounds), _KEYWORD), **weights}


def _with_related(own: Weights, rarity: Weights) -> Weights:
    weights = dict(own)
    for term, weight in own.items():
        # A common word may be meant in another sense, and one that many lessons have is the subject of none.
        lent = _RELATED * min(1.0, weight) * rarity[term] * specificity(term) ** _DAMPING
        for other in related_terms(term):
            if other in own:
                weights[other] = max(weights[other], own[other] * _SUPPORTED, lent)
            elif lent > weights.get(other, 0.0):
                weights[other] = lent
    return weights


def _says(key: str) -> float:
    return 1.0 if " " in key else specificity(key)


def _rarity(holders: int, size: int) -> float:
    """Gentle for a subject that several lessons share, and near zero for boilerplate that most of them do."""
    size += _UNSEEN_LESSONS
    return (1 - _RARITY_SLOPE * math.log(holders) / math.log(size)) * (1 - (holders - 1) / size)


def _boldness(vocabulary: int) -> float:
    """A library of few words is seldom hit by chance, so each hit is worth more."""
    return min(_MAX_BOLDNESS, math.pow(max(1.0, _LARGE_VOCABULARY / max(1, vocabulary)), _BOLDNESS_GROWTH))


def _strongest(found: list[tuple[float, int]], factor: float) -> Postings:
    scored = [[-negated, round(100 * weight * factor)] for weight, negated in nlargest(_MAX_POSTINGS, found)]
    return [posting for posting in scored if posting[1] >= _LEAST_POINTS]
