"""Groups short texts by the terms that they share, in time close to linear."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from itertools import chain
from math import fsum, sqrt

from oncetold.parsers.words import terms

# Words that turn up in corrections about anything. They count, but cannot make a topic against a rarer word.
_EVERYDAY = frozenset(
    terms(
        """add ask asked bad better break broke broken build call case change check code command correct create default
        delete different directly doing done each earlier edit else error ever every everything everywhere exit fail
        failed file find fine first fix folder forget forgot found function future give going good great help hey
        issue know last leave line look made make many missing name new nope nothing old open perfect prefer problem
        project put read remove repo repository right rule run same see set something sorry start sure switch take tell
        test thanks thing think third touch tried try twice update wait work write written wrote"""
    )
)
_SYNONYMS = (
    *("timestamp date datetime", "database db", "dependency deps package library", "docs documentation"),
    *("config configuration settings", "environment env", "indent indentation", "main master", "mock stub fake"),
    *("secret credential", "typescript ts", "javascript js", "british uk", "concise brief shorter terse"),
)
_SAME_AS = {word: terms(words)[0] for words in _SYNONYMS for word in terms(words)}
_EVERYDAY_WEIGHT = 0.35
_TERMS_COMPARED = 24
# These bound the work for one text, which is what keeps it linear.
_GROUPS_FOR_A_TERM, _TERMS_LOOKED_UP, _GROUPS_COMPARED = 12, 8, 5
_TWO_RARE_TERMS_BONUS = 0.1


class _Group:
    """`vector` is the sum of its members', so that what they have in common outweighs what each adds."""

    def __init__(self, members: list[int], words: tuple[str, ...]) -> None:
        self.members = members
        self.vector = {word: _EVERYDAY_WEIGHT if word in _EVERYDAY else 1.0 for word in words}
        self.square = sum(weight * weight for weight in self.vector.values())

    def cosine(self, other: _Group) -> float:
        shared = self.vector.keys() & other.vector.keys()
        product = fsum([self.vector[word] * other.vector[word] for word in shared])  # the same in any order
        return product / sqrt(self.square * other.square)

    def absorb(self, other: _Group) -> None:
        self.members += other.members
        for word, weight in other.vector.items():
            before = self.vector.get(word, 0.0)
            self.vector[word] = before + weight
            self.square += weight * (2 * before + weight)


def grouped(texts: list[str], threshold: float) -> list[list[int]]:
    """The positions of the texts, by group. `threshold` is the least cosine at which two belong together."""
    same: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
    for position, text in enumerate(texts):
        words = sorted(list(dict.fromkeys(_SAME_AS.get(word, word) for word in terms(text)))[:_TERMS_COMPARED])
        same[tuple(words) or (text.casefold().strip(" .!?"),)].append(position)
    groups = [_Group(members, words) for words, members in same.items()]
    for _ in range(2):  # the second round joins groups that a later text has brought closer
        groups = _merged(groups, threshold)
    return [sorted(group.members) for group in groups]


def has_a_subject(text: str) -> bool:
    return not _EVERYDAY.issuperset(terms(text))


def _merged(groups: list[_Group], threshold: float) -> list[_Group]:
    merged: list[_Group] = []
    holders: defaultdict[str, deque[_Group]] = defaultdict(lambda: deque(maxlen=_GROUPS_FOR_A_TERM))
    frequency = Counter(chain.from_iterable(group.vector for group in groups))
    for group in groups:
        shared = [word for word in group.vector if frequency[word] > 1]
        rarest = sorted(shared, key=frequency.__getitem__)[:_TERMS_LOOKED_UP]
        hits = Counter(chain.from_iterable(map(holders.__getitem__, rarest)))
        likeliest = sorted(hits, key=hits.__getitem__, reverse=True)[:_GROUPS_COMPARED]
        home = _nearest(group, likeliest, threshold) or group
        if home is group:
            merged.append(group)
        else:
            home.absorb(group)
        for word in shared:
            if home not in holders[word]:
                holders[word].append(home)
    return merged


def _nearest(group: _Group, others: list[_Group], threshold: float) -> _Group | None:
    best = max(others, key=group.cosine, default=None)
    if best is None:
        return None
    likeness = group.cosine(best)
    if len((group.vector.keys() & best.vector.keys()) - _EVERYDAY) > 1:
        likeness += _TWO_RARE_TERMS_BONUS
    return best if likeness >= threshold else None
