"""Finds which families of cues a prompt holds."""

from __future__ import annotations

from oncetold.noticing.languages import languages_of, read_cues
from oncetold.noticing.patterns import Passage
from oncetold.noticing.prose import without_quotes
from oncetold.noticing.tokens import fold, tokenize, tokens_per_word

_FIRST_WORDS, _LAST_WORDS = 130, 40
_OPENING, _CLOSING = 45, 15
_BURIED = 0.6  # in the middle of a long prompt a cue more often describes the task than the agent's work
_LONG = 70
_EXASPERATION = ("?!", "!?", "??", "!!!", "？？", "！！", "？！", ":(", ":/ ")


def find_features(lines: str, only: tuple[str, ...] = ()) -> dict[str, float]:
    """Each family found in `typed_lines`, with its strength, and the manner of writing."""
    text = without_quotes(lines)
    tokens = tokenize(fold(text))
    scale = tokens_per_word(tokens)
    features = _manner(text, len(tokens) // scale)
    if len(tokens) > (_FIRST_WORDS + _LAST_WORDS) * scale:
        tokens = [*tokens[: _FIRST_WORDS * scale], ".", *tokens[-_LAST_WORDS * scale :]]
    if not tokens:
        return features
    for language in languages_of(tokens):
        for family, strength in _families(tokens, language, scale, only).items():
            features[family] = max(strength, features.get(family, 0.0))
    return features


def _manner(text: str, length: int) -> dict[str, float]:
    shouted = [word for word in text.split() if word.isalpha() and word.isupper() and len(word) > 1]
    traits = {
        "long": length > _LONG,
        "shouting": len(shouted) >= max(3, length / 3) or "NOT" in shouted,
        "exclaiming": any(marks in text for marks in _EXASPERATION),
    }
    return {trait: 1.0 for trait, holds in traits.items() if holds}


def _families(tokens: list[str], language: str, scale: int, only: tuple[str, ...]) -> dict[str, float]:
    cues = read_cues(language)
    passage = _prepare(tokens, cues, with_stems=language != "en")
    found = {}
    wanted = cues.keys() & only if only else cues.keys()
    for family in wanted:
        ends = 0
        for pattern in passage.candidates(cues[family]):
            ends |= passage.ends(pattern)
        if ends:
            is_prominent = ends % (1 << _OPENING * scale) or ends.bit_length() > passage.size - _CLOSING * scale
            found[family] = 1.0 if is_prominent else _BURIED
    return found


def _prepare(tokens: list[str], cues: dict[str, list[str]], with_stems: bool) -> Passage:
    """Applies the sections that say how to read the language, and takes them out of `cues`."""
    passage = Passage(_respelt(tokens, cues.pop("spellings", [])), with_stems)
    for line in cues.pop("classes", []):
        name, *words = line.split()
        passage.define(name, words)
    passage.skip_fillers(" ".join(cues.pop("fillers", [])).split())
    passage.hide_phrases(" ".join(cues.pop("idioms", [])).split())
    for pattern in passage.candidates(cues.pop("suppositions", [])):
        passage.hide_clauses_after(pattern)
    return passage


def _respelt(tokens: list[str], lines: list[str]) -> list[str]:
    pairs = " ".join(lines).replace("=", " ").split()
    spellings = dict(zip(pairs[::2], pairs[1::2]))
    return "_".join([spellings.get(token, token) for token in tokens]).split("_")
