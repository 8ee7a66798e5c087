"""A slip in a cue file raises nothing: the cue just never matches. These checks find such slips."""

from pathlib import Path

import pytest

from oncetold.scanning.detector import (
    DATA,
    PUNCTUATION,
    Passage,
    is_unspaced,
    read_cues,
    read_rows,
    read_weights,
    tokenize,
)

LANGUAGES = sorted(path.stem for path in Path(DATA, "cues").iterdir())
SETTINGS = {"spellings", "classes", "fillers", "idioms"}
UNWEIGHTED = {"suppositions", "redirect", "canned", "wrap_up", "carrying_on"}
OPERATORS = {"^", "<", ">", "$", "..", "...", "_", "(_)"}


def choices_in(cues):
    steps = [step for family in cues.keys() - SETTINGS for pattern in cues[family] for step in pattern.split()]
    words = [word for step in steps if step not in OPERATORS for word in step.strip("()~-").split("|")]
    return {*words, *" ".join(cues.get("idioms", [])).split()}


def can_match(choice, language):
    sample = choice.replace("*", "xxx").replace("_", " ")
    tokens = [token for part in sample.split() for token in ([part] if part in PUNCTUATION else tokenize(part))]
    return choice in Passage(tokens, {}, with_stems=language != "en").spans


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_heading_is_known_and_appears_once(language):
    headings = [row[0] for row in read_rows(f"cues/{language}.txt") if row and row[0].startswith("[")]
    assert len(headings) == len(set(headings))
    assert read_cues(language).keys() <= SETTINGS | UNWEIGHTED | read_weights().keys()


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_word_of_a_cue_can_match(language):
    cues = read_cues(language)
    classes = {line.split()[0] for line in cues.get("classes", [])}
    assert [choice for choice in choices_in(cues) - classes if not can_match(choice, language)] == []


@pytest.mark.parametrize("language", LANGUAGES)
def test_no_cue_uses_a_spelling_that_is_replaced(language):
    cues = read_cues(language)
    replaced = {
        pair.split("=")[0] for pair in " ".join(cues.get("spellings", [])).split() if len(set(pair.split("="))) > 1
    }
    words = {word for choice in choices_in(cues) for word in (choice if is_unspaced(choice) else choice.split("_"))}
    assert words & replaced == set()


def test_every_language_with_common_words_has_cues():
    assert {row[0] for row in read_rows("common_words.txt")} <= set(LANGUAGES)
