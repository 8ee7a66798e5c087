"""The lessons that the agent is given: the overview at a start, and those that match a text.

Matching runs on every prompt, so it only adds up the points that postings.py worked out before.
"""

from typing import NamedTuple

from oncetold.core.words import term_of, words

START_BUDGET = 4000  # characters
PARTICLES = frozenset(["in", "out", "up", "off", "on", "over"])  # "check in" is more than its verb

_FRAMES = ("  at ", "    at ", "\tat ", '  File "', "Traceback (most")
_MAX_CHARACTERS = 1200
_MAX_LOOKUPS = 28
_MAX_TERMS = 20
_OPENING_TERMS = 8

# The points that are enough grow with what the text says, since a longer text hits more by chance.
_LEAST, _MOST = 50, 200
_BASE, _SCALE, _GROWTH = 24, 38, 0.6
_FOR_GENERAL_QUESTIONS = 1.3  # no lesson changes the answer to "what is a lockfile"
_ASKING = {"what", "whats", "who", "which", "how", "why", "explain", "define"}
_THE_WORK = {"i", "my", "we", "our", "you", "your", "here", "there", "this", "that", "these", "it", "should"}
_EACH_WEAKER_HIT = 0.85  # so that many weak hits do not add up to a strong one
_MOST_FOR_A_HIT = 110
_LEAST_SUPPORT, _ALONE = 15, 0.7  # with fewer points from other words, the best one stands alone


class Card(NamedTuple):
    """A lesson as the agent is given it."""

    identity: str
    line: str
    type: str  # the lesson's, or "edit" for an accepted edit, which is named and never given
    live: bool  # a resolved error is not, but its fix is still worth having
    files: list[str]  # the user's files that already carry its words
    guarded: bool = False
    is_unused: bool = False  # flagged as never used, which a delivery undoes
    strength: float = 0.0  # of a search's match; 1 is just enough


class Overview(NamedTuple):
    """What session start needs."""

    cards: list[Card]  # by importance, those in force that could fit
    further_cards: int
    entries: int
    pending: int
    flagged: dict[str, list[str]]  # the names of the lessons, by flag
    faults: list[str]  # see faults.py
    needs_repair: bool
    marks: list[str]  # see library.marks_of
    awaited: list[str]  # the files that carry lessons and that the client should report at once
    to_enforce: str  # the name of an instruction file whose rules could have checks
    follows_the_disk: bool  # as the checks say, which a start then need not load
    present: dict[str, bool]  # `faults` holds while each of these paths stays there, or stays away


class Postings(NamedTuple):
    """The points are kept as text, which JSON reads many times as fast as thousands of lists."""

    by_initial: dict[str, str]  # "|TERM=LESSON:POINTS LESSON:POINTS" for each term or phrase
    common: dict[str, int]  # the terms that say little, and how much in percent

    def points_of(self, term: str) -> str:
        return self.by_initial.get(term[0], "").partition(f"|{term}=")[2].partition("|")[0]


def match_strengths(text: str, postings: Postings) -> dict[int, float]:
    """By number, the lessons that match, the best first. A strength of about 1 is just enough."""
    typed = words(excerpt(text))
    said = terms_and_particles(typed)
    telling = _most_telling(said, postings.common)
    found = {term: postings.points_of(term) for term in telling}
    for phrase in _combinations(said, found)[: _MAX_LOOKUPS - len(found)]:
        found[phrase] = postings.points_of(phrase)

    enough: float = _BASE + _SCALE * (sum(telling.values()) / 100) ** _GROWTH
    enough = min(_MOST, max(_LEAST, enough))
    if _ASKING.intersection(typed[:1]) and _THE_WORK.isdisjoint(typed):
        enough *= _FOR_GENERAL_QUESTIONS

    hits: dict[int, list[int]] = {}
    for posting in " ".join(found.values()).split():
        lesson, _, points = posting.partition(":")
        hits.setdefault(int(lesson), []).append(int(points))
    totals = {number: _total(points) for number, points in hits.items() if sum(points) >= enough}
    ranked = sorted((-total, number) for number, total in totals.items() if total >= enough)
    return {number: _strength(hits[number], typed) / enough for _, number in ranked}


def excerpt(text: str) -> str:
    """The two ends of a long text, without the stack frames and folders that crowd out an error."""
    if len(text) > _MAX_CHARACTERS:
        text = f"{text[: _MAX_CHARACTERS // 2]}\n{text[-_MAX_CHARACTERS // 2 :]}"
    lines = [line for line in text.split("\n") if not line.startswith(_FRAMES)]
    kept = []
    for word in " ".join(lines).split():
        kept.append(word.rpartition("/")[2] if word.count("/") > 2 else word)
    return " ".join(kept)


def terms_and_particles(said: list[str]) -> list[str]:
    terms = [word if word in PARTICLES else term_of(word) for word in said]
    return list(filter(None, terms))


def pairs(said: list[str]) -> list[tuple[str, str]]:
    """Each term with the term or the particle that follows it."""
    return [pair for pair in dict.fromkeys(zip(said, said[1:])) if pair[0] not in PARTICLES]


def _most_telling(said: list[str], common: dict[str, int]) -> dict[str, int]:
    """The terms to look up, with how much each says. Of too many, the rarest from both ends."""
    says = {term: common.get(term, 100) for term in said if term not in PARTICLES}
    distinct = list(says)
    inwards = [term for ends in zip(reversed(distinct), distinct) for term in ends]
    inwards.sort(key=lambda term: -says[term])
    chosen = list(dict.fromkeys(distinct[:_OPENING_TERMS] + inwards))
    return {term: says[term] for term in chosen[:_MAX_TERMS]}


def _combinations(said: list[str], found: dict[str, str]) -> list[str]:
    """Phrases of words that the lessons have, then compounds: "roll back" may be "rollback"."""
    both = [(first, second) for first, second in pairs(said) if first in found]
    phrases = [f"{first} {second}" for first, second in both if found[first] and found.get(second)]
    verbs = [f"{first} {second}" for first, second in both if found[first] and second in PARTICLES]
    compounds = [term_of(first + second) for first, second in both[:_MAX_LOOKUPS]]
    return [key for key in phrases + verbs + compounds if key and key not in found]


def _strength(hits: list[int], typed: list[str]) -> float:
    """One shared word shows that a text is on a lesson's subject, but not that it asks the same."""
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
