"""The cue files of each language, and how a cue matches words.

A set of places in the text is an integer with one bit for each word, so a step of a pattern is tried at every place
at once, and nothing backtracks.
"""

from __future__ import annotations

import os
import re
from collections import Counter
from functools import cache
from unicodedata import normalize

STOPS = (".", "?", "!")
PUNCTUATION = (*STOPS, ",")
NAME = "name"  # takes the place of a path, a URL, a flag or an identifier
_INSTRUCTIONS = "instructionsfile"  # takes the place of a file that tells an agent how to work
_INSTRUCTION_FILES = (
    *("claude.md", "claude.local.md", "agents.md", "agent.md", "gemini.md", "copilot-instructions.md"),
    *(".cursorrules", "learnings.md"),
)
_INSTRUCTION_FOLDERS = (".learnings", ".claude/rules", ".cursor/rules")

_SIGNS = str.maketrans({"’": "", "´": "", "'": "", "—": " , ", "–": " , ", "…": "...", "。": ". ", "、": ", "})
_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0326\u0327\u0328"
_LETTERS = str.maketrans("łøæıđґ¿¡", "loaidг  ", _ACCENTS)
_MARKS = {".": ".", "?": "?", "!": "!", ",": ",", ";": ",", ":": ",", "(": ",", ")": ","}
_CODE_SIGNS = frozenset("/\\_@=<>{}$")

DATA = os.path.join(os.path.dirname(__file__), "data")
_SCRIPTS = (("ko", "\uac00", "\ud7a3"), ("ja", "\u3041", "\u30ff"), ("zh", "\u4e00", "\u9fff"), ("el", "α", "ω"))
_CYRILLIC = ("ru", "uk", "bg")

_GAP = 4
_LONGEST_PHRASE, _LONGEST_RUN = 3, 9  # in words, and in characters of an unspaced script
_SUPPOSITION = 9
_NOT_A_WORD = "^<>$(~-_."


def fold(text: str) -> str:
    """Lower case, without accents or apostrophes. Cues and prompts both pass through here."""
    if text.isascii():
        return text.lower().replace("'", "")
    decomposed = normalize("NFKD", text.casefold().translate(_SIGNS))
    return normalize("NFC", decomposed.translate(_LETTERS))


def is_unspaced(char: str) -> bool:
    """Chinese and Japanese have no spaces, and Korean ones are often left out: each character counts as a word."""
    return "\u3040" <= char <= "\ud7a3"


def tokenize(folded: str) -> list[str]:
    tokens: list[str] = []
    if not folded.isascii():
        folded = _spaced(folded)
    for chunk in folded.replace("\n", " . ").split():
        pieces = [chunk] if chunk.isalnum() else _pieces(chunk)
        for token in pieces:
            if token not in PUNCTUATION or (tokens and tokens[-1] not in PUNCTUATION):
                tokens.append(token)
    return tokens


def tokens_per_word(tokens: list[str]) -> int:
    return 2 if is_unspaced(max(tokens, default="")) else 1


def _spaced(text: str) -> str:
    spaced = []
    for before, char, after in zip(f" {text}", text, f"{text[1:]} "):
        if char == " " and "\u3040" <= before <= "\u9fff" and "\u3040" <= after <= "\u9fff":
            char = " , "  # in Chinese and Japanese a space is a pause
        spaced.append(f" {char} " if is_unspaced(char) else char)
    return "".join(spaced)


def _pieces(chunk: str) -> list[str]:
    if chunk in ("-", "--"):
        return [","]
    core = chunk.rstrip(".,;:!?)")
    is_dotted = "." in core and ".." not in core
    if core.endswith(_INSTRUCTION_FILES) or core.lstrip("@").startswith(_INSTRUCTION_FOLDERS):
        core = _INSTRUCTIONS + chunk[len(core) :]
    elif is_dotted or core.startswith("-") or not _CODE_SIGNS.isdisjoint(core):
        core = NAME + chunk[len(core) :]
    else:
        core = chunk.replace("...", ",").replace("..", ",")
    return re.sub(r"[\W_]", lambda sign: f" {_MARKS.get(sign[0], '')} ", core).split()


@cache
def read_rows(name: str) -> list[list[str]]:
    return [line.split() for line in _read(name).splitlines() if line and line[0] != "#"]


@cache
def read_cues(language: str) -> dict[str, list[str]]:
    """The patterns under each [heading] of a language's file."""
    sections = _read("cues", f"{language}.txt").replace(" ; ", "\n").split("\n[")
    parts = [section.partition("]") for section in sections[1:]]
    return {heading: body.strip().split("\n") for heading, _, body in parts}


def languages_of(tokens: list[str]) -> list[str]:
    """Programmers mix English into every language, so it is left out only where it could be misread."""
    words = set(tokens)
    by_script = _by_script(words)
    return ["en", *by_script] if by_script else _by_common_words(words)


def _read(*name: str) -> str:
    with open(os.path.join(DATA, *name), encoding="utf-8") as file:
        return fold(file.read())


def _by_script(words: set[str]) -> list[str]:
    initials = [word[0] for word in words if word >= "α"]
    for language, low, high in _SCRIPTS:
        if any(low <= initial <= high for initial in initials):
            return [language]
    return list(_CYRILLIC) if any("\u0400" <= initial <= "\u04ff" for initial in initials) else []


def _by_common_words(words: set[str]) -> list[str]:
    counts: Counter[str] = Counter()
    for language, *common in read_rows("common_words.txt"):
        counts[language] += len(words.intersection(common))
    english, best = counts.pop("en"), max(counts.values())
    others = [language for language, count in counts.items() if count >= max(best - 1, min(english + 1, 3), english)]
    return ["en", *others] if english or best < 2 else others


class Passage:
    """Where each word, short phrase and stem of a text stands."""

    def __init__(self, tokens: list[str], with_stems: bool) -> None:
        self.size, self._scale = len(tokens) + 1, tokens_per_word(tokens)
        self.places: dict[str, int] = {}
        self._lengths: dict[str, int] = {}
        self._index([*tokens, "."], with_stems)
        self._everywhere = self._visible = (1 << self.size) - 1
        self._pauses, self._stops = self._any_of(PUNCTUATION), self._any_of(STOPS)
        ending = 1 << len(tokens)
        self._anchors = {"^": 1, "<": 1 | self._pauses << 1, ">": self._pauses, "$": ending | ending >> 1 & self._stops}

    def define(self, name: str, words: list[str]) -> None:
        places = self._any_of(words)
        if places:
            self.places[name] = self.places.get(name, 0) | places

    def skip_fillers(self, fillers: list[str]) -> None:
        """Lets a prompt or a clause start after "ok", "hmm" and the like."""
        skippable = self._any_of(fillers)
        self._anchors["^"] = _spread(1, skippable | self._pauses & ~self.places.get("?", 0), _GAP)
        self._anchors["<"] = _spread(self._anchors["<"], skippable, _GAP)

    def hide_phrases(self, phrases: list[str]) -> None:
        for phrase in self.places.keys() & phrases:
            self._visible &= ~_spread(self.places[phrase], self._everywhere, self._lengths.get(phrase, 1) - 1)

    def hide_clauses_after(self, pattern: str) -> None:
        self._visible &= ~(_spread(self.ends(pattern), ~self._pauses, _SUPPOSITION * self._scale) & ~self._pauses)

    def candidates(self, patterns: list[str]) -> list[str]:
        """The patterns whose first word occurs. Most do not, and this test is many times cheaper than a match."""
        return [pattern for pattern in patterns if not self.places.keys().isdisjoint(_first_words(pattern))]

    def ends(self, pattern: str) -> int:
        """The places just after each match."""
        here = self._everywhere
        for step in pattern.split():
            here = self._step(here, step)
            if not here:
                break
        return here

    def _step(self, here: int, step: str) -> int:
        if step in self._anchors:
            return here & self._anchors[step]
        if step == "..":
            return _spread(here, ~self._pauses, _GAP * self._scale)
        if step == "...":
            return _spread(here, ~self._stops, 3 * _GAP * self._scale)
        if step[0] == "(":
            return here | self._read(here, step[1:-1])
        if step[0] == "~":
            return here & ~self._any_of(step[1:].split("|"))
        if step[0] == "-":
            return here & ~self._read(self._everywhere, step[1:])
        return self._read(here, step)

    def _read(self, here: int, choices: str) -> int:
        if choices == "_":
            return (here & self._visible & ~self._pauses) << 1
        after = 0
        for choice in self.places.keys() & choices.split("|"):
            after |= (here & self._visible & self.places[choice]) << self._lengths.get(choice, 1)
        return after

    def _any_of(self, words: list[str] | tuple[str, ...]) -> int:
        places = 0
        for word in self.places.keys() & words:
            places |= self.places[word]
        return places

    def _index(self, tokens: list[str], with_stems: bool) -> None:
        places, lengths = self.places, self._lengths
        for at, word in enumerate(tokens):
            joint, longest = ("", _LONGEST_RUN) if is_unspaced(word) else ("_", _LONGEST_PHRASE)
            for length in range(1, min(longest, len(tokens) - at) + 1):
                phrase = joint.join(tokens[at : at + length])
                places[phrase], lengths[phrase] = places.get(phrase, 0) | 1 << at, length
            for part in _parts(word, with_stems):
                places[part] = places.get(part, 0) | 1 << at


@cache
def _first_words(pattern: str) -> list[str]:
    step, _, rest = pattern.partition(" ")
    while step and step[0] in _NOT_A_WORD:
        step, _, rest = rest.partition(" ")
    return (step or ".").split("|")  # every passage ends in a full stop


def _parts(word: str, with_stems: bool) -> list[str]:
    if len(word) < 3:
        return []
    endings = [f"*{word[-size:]}" for size in range(2, min(len(word) - 1, 6 if with_stems else 4))]
    if not with_stems:
        return endings
    return endings + [f"{word[:size]}*" for size in range(3, min(len(word), 12) + 1)]


def _spread(here: int, across: int, steps: int) -> int:
    for _ in range(steps):
        here |= (here & across) << 1
    return here
