"""The lines of the user's instruction files that share words with a new rule. The agent judges whether they clash."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from oncetold.base.project import Project
from oncetold.parsers import rules
from oncetold.parsers.markdown import front_matter_end
from oncetold.parsers.words import terms
from oncetold.recall import instructions
from oncetold.recall.neighbours import topic_of
from oncetold.recall.vocabulary import specificity
from oncetold.stores.lessons import Lesson

_LONGEST_PASSAGE = 2000
_LESSON_WEIGHT = 0.6  # of a word that the lesson has and the rule has not
_ENOUGH = 0.45


class Excerpt(NamedTuple):
    label: str
    number: int  # of its first line
    text: str


def lines_bearing_on(project: Project, target: str, rule: str, lesson: Lesson) -> list[Excerpt]:
    """The closest first. One telling word is enough: opposites often have no more in common."""
    wanted = dict.fromkeys([*topic_of(lesson), *terms(lesson.key.partition(".")[2])], _LESSON_WEIGHT)
    wanted.update(dict.fromkeys(terms(rule), 1.0))
    shared = {}
    for passage in _passages(project, target):
        is_its_own = lesson.name in passage.text or f"[{lesson.key}]" in passage.text  # its rule, or its shared line
        if not is_its_own:
            shared[passage] = wanted.keys() & set(terms(passage.text))
    uses = Counter(term for found in shared.values() for term in found)
    weights = {}
    for passage, found in shared.items():
        if sum(wanted[term] * specificity(term) for term in found) >= _ENOUGH:
            weights[passage] = sum(wanted[term] * specificity(term) / uses[term] ** 0.5 for term in found)
    return sorted(weights, key=weights.__getitem__, reverse=True)


def _passages(project: Project, target: str) -> list[Excerpt]:
    """Of the target, and of the files that load beside it."""
    found = []
    seen = set()  # one file may be a link to another
    for label in (target, *instructions.MEMORY_FILES, "AGENTS.md", instructions.RULES_FILE):
        text = instructions.text_or_nothing(project, label)
        if text in seen:
            continue
        seen.add(text)
        body = front_matter_end(text)
        for lines in rules.passages(text):
            words = rules.text_of(text, lines)[:_LONGEST_PASSAGE]
            if lines[0].start >= body and not lines[0].heading and rules.visible_text(words).strip():
                found.append(Excerpt(label, lines[0].number, words))
    return found
