"""Labels many prompts with the hook's detector, which on a long history would cost more than reading it does."""

from __future__ import annotations

import re

from oncetold.noticing.detector import detect

READ_IN_FULL = 1000  # different prompts; the rest reach the detector only if they hold a hint
_REMEMBERED = 20_000
_NUMBER = re.compile(r"[0-9]+")
_WORD = re.compile(r"[a-z]+")
_OTHER_LANGUAGE = re.compile(r"[^\x00-\xbf\u2000-\u2bff\U0001f000-\U0001ffff]")
_HINTS = frozenset(
    """no not nope nah never don dont didn didnt doesn doesnt isn isnt wasn aren haven hasn won wont shouldn cant t
    nothing none neither wrong incorrect mistake bad worse broke broken breaks stop wait undo revert rollback back
    instead rather actually meant said told asked again still same keeps always remember forgot forget missed missing
    why too should supposed prefer avoid whenever future forward rule convention unnecessary but you your
    fails failed failing error errors perfect great good nice works worked working fixed exactly excellent awesome
    lgtm thanks nein nicht falsch non pas nao errado mal nee niet nie""".split()  # noqa: SIM905
)
_HINTING_PHRASES = ("from now", "?!", "!!")


class Labeller:
    def __init__(self, cues: dict[str, list[str]]) -> None:
        self.passed_over = 0
        self._cues, self._read = cues, 0
        self._own_phrases = [phrase.lower() for phrases in cues.values() for phrase in phrases]
        self._known: dict[int, str] = {}

    def label(self, words: str, first_turn: bool, after_denial: bool) -> str:
        """Prompts that differ only in their numbers are read once, unless the user's own cues might tell them apart."""
        key = hash((words if self._own_phrases else _NUMBER.sub("0", words), first_turn, after_denial))
        if key not in self._known:
            if self._read >= READ_IN_FULL and not (after_denial or self._has_a_hint(words.lower())):
                self.passed_over += 1
                return "none"
            if len(self._known) >= _REMEMBERED:
                self._known.clear()
            self._read += 1
            self._known[key] = detect(words, first_turn, after_denial, self._cues)
        return self._known[key]

    def _has_a_hint(self, text: str) -> bool:
        if any(phrase in text for phrase in (*_HINTING_PHRASES, *self._own_phrases)):
            return True
        return not _HINTS.isdisjoint(_WORD.findall(text)) or bool(_OTHER_LANGUAGE.search(text))
