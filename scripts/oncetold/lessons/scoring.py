"""How well a text matches each lesson.

This runs on every prompt, so it only adds up the points that `postings` worked out before.
"""

from collections.abc import Iterable
from typing import NamedTuple

from oncetold.core.words import term_of, words

PARTICLES = frozenset(["in", "out", "up", "off", "on", "over"])  # "check in" and "sign off" are more than their verbs

_FRAMES = ("  at ", "    at ", "\tat ", '  File "', "Traceback (most")
_MAX_CHARACTERS = 1200
_MAX_LOOKUPS = 28
_MAX_TERMS = 20
_OPENING_TERMS = 8

# The points that are enough grow with what the text says, since a text that says more hits more by chance.
_LEAST, _MOST = 50, 200
_BASE, _SCALE, _GROWTH = 24, 38, 0.6
_FOR_GENERAL_QUESTIONS = 1.3  # "what is a lockfile" asks for knowledge, and no lesson changes the answer
_ASKING = frozenset(["what", "whats", "who", "which", "how", "why", "explain", "define"])
_THE_WORK = frozenset(["i", "my", "we", "our", "you", "your", "here", "there", "this", "that", "these", "it", "should"])
_EACH_WEAKER_HIT = 0.85  # so that many weak hits do not add up to a strong one
_MOST_FOR_A_HIT = 110
_LEAST_SUPPORT, _ALONE = 15, 0.7  # with fewer points than this from other words, the best one stands alone


class Postings(NamedTuple):
    """As the index stores them: as text, which JSON reads many times as fast as thousands of keys and lists."""

    by_initial: dict[str, str]  # "|TERM=NUMBER:POINTS NUMBER:POINTS" for each term or phrase, with the lessons it finds
    common: dict[str, int]  # the terms that say little, and how much in percent

    def points_of(self, term: str) -> str:
        return self.by_initial.get(term[0], "").partition(f"|{term}=")[2].partition("|")[0]


def match_strengths(text: str, postings: Postings) -> dict[int, float]:
    """By number, the lessons that match well enough, the best first. A strength of about 1 is just enough."""
    typed = words(gist(text))
    said = terms_and_particles(typed)
    telling = _most_telling([term for term in said if term not in PARTICLES], postings.common)
    found = {term: postings.points_of(term) for term in telling}
    for key in _combinations(said, found)[: _MAX_LOOKUPS - len(found)]:
        found[key] = postings.points_of(key)
    enough = _enough(sum(telling.values()) / 100, typed)
    hits = _hits(found.values(), enough)
    ranked = sorted((-_total(points), number) for number, points in hits.items())
    return {number: _strength(hits[number], typed) / enough for negated, number in ranked if -negated >= enough}


def terms_and_particles(said: list[str]) -> list[str]:
    terms = [word if word in PARTICLES else term_of(word) for word in said]
    return list(filter(None, terms))


def pairs(said: list[str]) -> list[tuple[str, str]]:
    """Each term with the term or the particle that follows it."""
    return [pair for pair in dict.fromkeys(zip(said, said[1:])) if pair[0] not in PARTICLES]


def gist(text: str) -> str:
    """What is asked comes before or after whatever was pasted. Stack frames and folders only crowd out an error."""
    if len(text) > _MAX_CHARACTERS:
        text = f"{text[: _MAX_CHARACTERS // 2]}\n{text[-_MAX_CHARACTERS // 2 :]}"
    lines = [line for line in text.split("\n") if not line.startswith(_FRAMES)]
    return " ".join(map(_without_folders, " ".join(lines).split()))


def _without_folders(word: str) -> str:
    return word.rpartition("/")[2] if word.count("/") > 2 else word


def _most_telling(terms: list[str], common: dict[str, int]) -> dict[str, int]:
    """The terms to look up, each with how much it says, in percent. Of too many, the rarest from both ends."""
    says = {term: common.get(term, 100) for term in terms}
    distinct = list(says)
    inwards = dict.fromkeys([term for ends in zip(reversed(distinct), distinct) for term in ends])
    chosen = dict.fromkeys([*distinct[:_OPENING_TERMS], *sorted(inwards, key=lambda term: -says[term])])
    return {term: says[term] for term in list(chosen)[:_MAX_TERMS]}


def _combinations(said: list[str], found: dict[str, str]) -> list[str]:
    """Phrases whose words are known to the library, then compounds: "roll back" may be stored as "rollback"."""
    both = [(first, second) for first, second in pairs(said) if first in found]
    phrases = [f"{first} {second}" for first, second in both if found[first] and found.get(second)]
    verbs = [f"{first} {second}" for first, second in both if found[first] and second in PARTICLES]
    compounds = [term_of(first + second) for first, second in both[:_MAX_LOOKUPS]]
    return [key for key in phrases + verbs + compounds if key and key not in found]


def _enough(amount_said: float, typed: list[str]) -> float:
    points: float = min(_MOST, max(_LEAST, _BASE + _SCALE * amount_said**_GROWTH))
    asks_about_the_world = not _ASKING.isdisjoint(typed[:1]) and _THE_WORK.isdisjoint(typed)
    return points * _FOR_GENERAL_QUESTIONS if asks_about_the_world else points


def _hits(found: Iterable[str], enough: float) -> dict[int, list[int]]:
    hits: dict[int, list[int]] = {}
    for posting in " ".join(found).split():
        number, points = map(int, posting.split(":"))
        hits.setdefault(number, []).append(points)
    return {number: points for number, points in hits.items() if sum(points) >= enough}


def _strength(hits: list[int], typed: list[str]) -> float:
    """One shared word shows that a text is on a lesson's subject. It takes more to show that it asks the same."""
    if len(typed) < 2:
        return 0.0
    capped = [min(points, _MOST_FOR_A_HIT) for points in hits]
    if sum(capped) - max(capped) < _LEAST_SUPPORT:
        return _ALONE * _total(capped)
    return _total(capped)


def _total(hits: list[int]) -> float:
    total = 0.0
    for points in sorted(hits):
        total = points + _EACH_WEAKER_HIT * total
    return total
