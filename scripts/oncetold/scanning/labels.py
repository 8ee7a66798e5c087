"""Labels many prompts with the hook's detector, which on a long history would cost more than reading it does."""

from __future__ import annotations

import re

from oncetold.noticing.detector import detect
from oncetold.noticing.languages import cue_text

READ_IN_FULL = 1000  # different prompts; after these, one that differs from another in no cue word shares its label
_REMEMBERED = 40_000
_NUMBER = re.compile(r"[0-9]+")
_WORD = re.compile(r"[a-z]+")


class Labeller:
    def __init__(self, cues: dict[str, list[str]]) -> None:
        self.passed_over = 0
        self._cues, self._read = cues, 0
        self._own_phrases = " ".join(phrase.lower() for phrases in cues.values() for phrase in phrases)
        self._cue_words = frozenset(_WORD.findall(f"{cue_text()} {self._own_phrases}"))
        self._by_wording: dict[int, str] = {}
        self._by_outline: dict[int, str] = {}

    def label(self, words: str, first_turn: bool, after_denial: bool) -> str:
        """Prompts that differ only in their numbers are read once, unless the user's own cues might tell them apart."""
        plain = words if self._own_phrases else _NUMBER.sub("0", words)
        wording = hash((plain, first_turn, after_denial))
        if wording in self._by_wording:
            return self._by_wording[wording]
        outline = hash((_WORD.sub(self._cue_word, plain), first_turn, after_denial))
        if self._read >= READ_IN_FULL and outline in self._by_outline:
            self.passed_over += 1
            return self._by_outline[outline]
        if len(self._by_wording) >= _REMEMBERED:
            self._by_wording.clear()
            self._by_outline.clear()
        self._read += 1
        label = detect(words, first_turn, after_denial, self._cues)
        self._by_wording[wording] = self._by_outline[outline] = label
        return label

    def _cue_word(self, word: re.Match[str]) -> str:
        """A word that no cue file holds becomes a blank. The end of a capitalised word stays, as it may be one."""
        is_a_tail = word.string[word.start() - 1 : word.start()].isalpha()
        if is_a_tail or word[0] in self._cue_words:
            return word[0]
        return "_"
