"""Labels a prompt: by the user's own phrases first, then by the weighted sum of the cues in it.

The cues of each language are in data/cues, and data/README.md explains their notation.
"""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from functools import cache
from unicodedata import normalize

from oncetold.clients.speech import ACCEPTED_PLAN, own_words, typed_lines
from oncetold.core.text import comparable, positions_of

DATA = os.path.join(os.path.dirname(__file__), "data")
SIGNALS = ("rule", "retry", "correction")
# The headings of a cue file that say how to read the language. All others are families of cues.
_READING_RULES = {"spellings", "classes", "fillers", "idioms", "suppositions"}
_STOPS = (".", "?", "!")
PUNCTUATION = (*_STOPS, ",")

_STEERING = {"redirect", "prohibition", "contrast", "unwanted", "expectation"}
_NOT_STEERING = {"canned", "assent", "long"}
_EXASPERATION = ("?!", "!?", "??", "!!!", "？？", "！！", "？！", ":(", ":/ ")
_BURIED = 0.6  # in the middle of a long prompt a cue more often describes the task than the agent's work

# In words.
_LONG_PROMPT = 70
_FIRST_READ, _LAST_READ = 130, 40
_OPENING, _CLOSING = 45, 15
_SHORT_GAP, _LONG_GAP, _SUPPOSITION = 4, 12, 9
_LONGEST_PHRASE, _LONGEST_UNSPACED = 3, 9

# What stands between two marks. Single quotes may hold an apostrophe.
_QUOTATION = (
    r"""\[Image[^]]*]|`[^`]*`|"[^"]*"|„[^“]*“|“[^”]*”|«[^»]*»|「[^」]*」|『[^』]*』|‘[^’]*’"""
    r"""|(?<![^ ])'[^']*'(?:[^\W\d_][^']*')?"""
)
_SIGNS = str.maketrans({"’": "", "´": "", "'": "", "—": " , ", "–": " , ", "…": "...", "。": ". ", "、": ", "})
_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0326\u0327\u0328"
_LETTERS = str.maketrans("łøæıđґ¿¡", "loaidг  ", _ACCENTS)
_MARKS = {".": ".", "?": "?", "!": "!", ",": ",", ";": ",", ":": ",", "(": ",", ")": ","}
_CODE_SIGNS = frozenset("/\\_@=<>{}$")
_INSTRUCTION_FOLDERS = (".learnings", ".claude/rules", ".cursor/rules")
INSTRUCTION_FILES = (
    *("claude.md", "claude.local.md", "agents.md", "agent.md", "gemini.md"),
    *("copilot-instructions.md", ".cursorrules", "learnings.md"),
)
_SCRIPTS = (  # the first letter, the last, and the languages that are written in it
    ("\uac00", "\ud7a3", ["ko"]),
    ("\u3041", "\u30ff", ["ja"]),
    ("\u4e00", "\u9fff", ["zh"]),
    ("α", "ω", ["el"]),
    ("\u0400", "\u04ff", ["ru", "uk", "bg"]),
)


def detect(
    prompt: str, first_turn: bool = False, after_denial: bool = False, cues: dict[str, list[str]] | None = None
) -> str:
    """One of correction, retry, rule, approval and none. `cues` are the user's own phrases."""
    words = own_words(prompt)
    if words.startswith(ACCEPTED_PLAN):
        return "none"
    lines = typed_lines(words)
    if cues and (label := _label_by_own_cues(lines, cues)):
        return label
    features = find_features(lines, first_turn)
    found = set(features)
    if score(features, read_weights()) > 0:
        if found & {"standing", "convention"}:
            return "rule"
        return "retry" if found & {"persisting", "lingering"} else "correction"
    if after_denial and found & _STEERING and not found & _NOT_STEERING:
        return "correction"
    return "approval" if "praise" in found and "malfunction" not in found else "none"


def is_wrap_up(prompt: str) -> bool:
    """Whether the user is finishing up."""
    found = find_features(typed_lines(own_words(prompt)), only=("wrap_up", "carrying_on"))
    return "wrap_up" in found and "carrying_on" not in found


def _label_by_own_cues(lines: str, cues: dict[str, list[str]]) -> str | None:
    text = comparable(fold(lines))
    for label in ("none", *SIGNALS, "approval"):
        phrases = comparable(fold("\0".join(cues.get(label, ()))))  # at once: there may be thousands
        if any(positions_of(phrase.strip(), text) for phrase in phrases.split("\0")):
            return label
    return None


def score(features: dict[str, float], weights: dict[str, float]) -> float:
    """Above zero for a signal."""
    return weights["bias"] + sum(weights.get(name, 0) * value for name, value in features.items())


def find_features(lines: str, first_turn: bool = False, only: Collection[str] = ()) -> dict[str, float]:
    """The strength of each family of cues, or of `only` some, and the manner of writing."""
    text = lines.replace("`CLAUDE.md`", "CLAUDE.md").replace("`AGENTS.md`", "AGENTS.md")  # cues name these
    text = re.sub(_QUOTATION, " quoted ", text)  # so that a cue can still say "not <something>"
    tokens = tokenize(fold(text))
    scale = _tokens_per_word(tokens)
    length = len(tokens) // scale
    if len(tokens) > (_FIRST_READ + _LAST_READ) * scale:
        tokens = [*tokens[: _FIRST_READ * scale], ".", *tokens[-_LAST_READ * scale :]]
    features: dict[str, float] = {}
    for language in languages_of(tokens):
        cues = read_cues(language)
        passage = Passage(tokens, cues, with_stems=language != "en")
        for family in only or cues.keys() - _READING_RULES:
            if strength := passage.strength(cues.get(family, [])):
                features[family] = max(strength, features.get(family, 0))
    shouted = [word for word in text.split() if word.isalpha() and word.isupper() and len(word) > 1]
    traits = {
        "long": length > _LONG_PROMPT,
        "shouting": len(shouted) >= max(3, length / 3) or "NOT" in shouted,
        "exclaiming": any(marks in text for marks in _EXASPERATION),
        "first_turn": first_turn and "standing" not in features,  # it has nothing to correct yet
    }
    return features | {trait: 1.0 for trait, holds in traits.items() if holds}


def fold(text: str) -> str:
    """Lower case, without accents or apostrophes. Cues and prompts both pass through here."""
    if text.isascii():
        return text.lower().replace("'", "")
    decomposed = normalize("NFKD", text.casefold().translate(_SIGNS))
    return normalize("NFC", decomposed.translate(_LETTERS))


def is_unspaced(token: str) -> bool:
    """Chinese, Japanese and often Korean have no spaces, so each character is a token."""
    return "\u3040" <= token <= "\ud7a3"


def _tokens_per_word(tokens: list[str]) -> int:
    return 2 if is_unspaced(max(tokens, default="")) else 1


def tokenize(folded: str) -> list[str]:
    """Words, and one mark for each run of punctuation."""
    if not folded.isascii():
        spaced = []
        for before, char, after in zip(f" {folded}", folded, f"{folded[1:]} "):
            if char == " " and "\u3040" <= before <= "\u9fff" and "\u3040" <= after <= "\u9fff":
                char = " , "  # in Chinese and Japanese a space is a pause
            spaced.append(f" {char} " if is_unspaced(char) else char)
        folded = "".join(spaced)
    tokens: list[str] = []
    for chunk in folded.replace("\n", " . ").split():
        for token in _tokens_in(chunk):
            if token not in PUNCTUATION or (tokens and tokens[-1] not in PUNCTUATION):
                tokens.append(token)
    return tokens


def _tokens_in(chunk: str) -> list[str]:
    """A path, URL, flag or identifier becomes "name", so that the words in it are no cues."""
    if chunk.isalnum():
        return [chunk]
    if chunk in ("-", "--"):
        return [","]
    core = chunk.rstrip(".,;:!?)")
    is_dotted = "." in core and ".." not in core
    if core.endswith(INSTRUCTION_FILES) or core.lstrip("@").startswith(_INSTRUCTION_FOLDERS):
        chunk = chunk.replace(core, "instructionsfile", 1)
    elif is_dotted or core.startswith("-") or _CODE_SIGNS.intersection(core):
        chunk = chunk.replace(core, "name", 1)
    else:
        chunk = chunk.replace("...", ",").replace("..", ",")
    return re.sub(r"[\W_]", lambda sign: f" {_MARKS.get(sign[0], '')} ", chunk).split()


def languages_of(tokens: list[str]) -> list[str]:
    """Whose cues to try. English is mixed into every language, so it stays unless it may mislead."""
    words = set(tokens)
    initials = {word[0] for word in words}
    for first, last, languages in _SCRIPTS:
        if any(first <= initial <= last for initial in initials):
            return ["en", *languages]
    hits: Counter[str] = Counter()
    for language, *common in read_rows("common_words.txt"):
        hits[language] += len(words.intersection(common))
    english = hits.pop("en")
    best = max(hits.values())
    enough = max(best - 1, min(english + 1, 3), english)
    others = [language for language in hits if hits[language] >= enough]
    return ["en", *others] if english or best < 2 else others


@cache
def read_weights() -> dict[str, float]:
    return {name: float(weight) for name, weight in read_rows("weights.txt")}


@cache
def read_rows(name: str) -> list[list[str]]:
    return [line.split() for line in _read(name).splitlines() if line and line[0] != "#"]


@cache
def read_cues(language: str) -> dict[str, list[str]]:
    """The patterns under each [heading] of a language's file."""
    sections = _read(f"cues/{language}.txt").replace(" ; ", "\n").split("\n[")
    parts = [section.partition("]") for section in sections[1:]]
    return {heading: body.strip().split("\n") for heading, _, body in parts}


def _read(name: str) -> str:
    with open(os.path.join(DATA, name), encoding="utf-8") as file:
        return fold(file.read())


class Passage:
    """A text, indexed so that each step of a cue is tried at every place at once and nothing backtracks.

    Place 0 is before the first token, place 1 before the second, and so on.
    """

    def __init__(self, tokens: list[str], cues: dict[str, list[str]], with_stems: bool) -> None:
        def listed(heading: str) -> list[str]:
            return " ".join(cues.get(heading, [])).split()

        spellings = dict(pair.split("=") for pair in listed("spellings"))
        tokens = [part for token in tokens for part in spellings.get(token, token).split("_")]
        self._end, self._scale = len(tokens), _tokens_per_word(tokens)
        self._everywhere = set(range(self._end + 1))
        self.spans = _index([*tokens, "."], with_stems)
        for name, *members in map(str.split, cues.get("classes", [])):
            for start in self._starts(members):  # an empty class stays out of the index
                self.spans[name][start] = start + 1
        self._pauses, self._stops = self._starts(PUNCTUATION), self._starts(_STOPS)
        self.spans["_"] = {start: start + 1 for start in self._everywhere - self._pauses}

        # A prompt or a clause may start after "ok", "hmm" and the like.
        not_fillers = self._everywhere - self._starts(listed("fillers"))
        clause_starts = {0} | {pause + 1 for pause in self._pauses}
        self._anchors = {
            "^": _spread({0}, (not_fillers - self._pauses) | self._starts(["?"]), _SHORT_GAP),
            "<": _spread(clause_starts, not_fillers, _SHORT_GAP),
            ">": self._pauses,
            "$": {self._end} | ({self._end - 1} & self._stops),
        }

        self._hidden: set[int] = set()
        for idiom in self.spans.keys() & listed("idioms"):
            for start, end in self.spans[idiom].items():
                self._hidden.update(range(start, end))
        for pattern in self._candidates(cues.get("suppositions", [])):
            clause = _spread(self.ends(pattern), self._pauses, _SUPPOSITION * self._scale)
            self._hidden |= clause - self._pauses

    def strength(self, patterns: list[str]) -> float:
        """1 for a match near the start or the end, less for one in the middle, and 0 for none."""
        ends: set[int] = set()
        for pattern in self._candidates(patterns):
            ends |= self.ends(pattern)
        if not ends:
            return 0
        if min(ends) < _OPENING * self._scale or max(ends) > self._end - _CLOSING * self._scale:
            return 1
        return _BURIED

    def _candidates(self, patterns: list[str]) -> list[str]:
        """The patterns whose first word occurs, a test that is far cheaper than a match."""
        words = self.spans.keys()
        return [pattern for pattern in patterns if not words.isdisjoint(_first_words(pattern))]

    def ends(self, pattern: str) -> set[int]:
        """The places just after each match."""
        here = self._everywhere
        for step in pattern.split():
            if step in self._anchors:
                here = here & self._anchors[step]
            elif step == "..":
                here = _spread(here, self._pauses, _SHORT_GAP * self._scale)
            elif step == "...":
                here = _spread(here, self._stops, _LONG_GAP * self._scale)
            elif step[0] == "(":
                here = here | self._after(step[1:-1], here)
            elif step[0] == "~":
                here = here - self._starts(step[1:].split("|"))
            elif step[0] == "-":
                here = here - self._after(step[1:], self._everywhere)
            else:
                here = self._after(step, here)
            if not here:
                break
        return here

    def _after(self, choices: str, here: set[int]) -> set[int]:
        """The ends of those of the words `a|b_c` that start at one of these places."""
        after = set()
        for choice in self.spans.keys() & choices.split("|"):
            for start, end in self.spans[choice].items():
                if start in here and start not in self._hidden:
                    after.add(end)
        return after

    def _starts(self, words: Iterable[str]) -> set[int]:
        return {start for word in self.spans.keys() & words for start in self.spans[word]}


def _index(tokens: list[str], with_stems: bool) -> defaultdict[str, dict[int, int]]:
    """For each word, short phrase, *ending and stem*: where it ends, by where it starts."""
    spans: defaultdict[str, dict[int, int]] = defaultdict(dict)
    for start, word in enumerate(tokens):
        joint, longest = ("", _LONGEST_UNSPACED) if is_unspaced(word) else ("_", _LONGEST_PHRASE)
        for end in range(start + 1, min(start + longest, len(tokens)) + 1):
            spans[joint.join(tokens[start:end])][start] = end
        for size in range(2, min(len(word) - 1, 6 if with_stems else 4)):
            spans[f"*{word[-size:]}"][start] = start + 1
        if with_stems:
            for size in range(3, min(len(word), 12) + 1):
                spans[f"{word[:size]}*"][start] = start + 1
    return spans


@cache
def _first_words(pattern: str) -> list[str]:
    """The choices of the first step that must find a word. Every passage has a full stop."""
    for step in pattern.split():
        if step[0] not in "^<>$(~-_.":
            return step.split("|")
    return ["."]


def _spread(places: set[int], barriers: set[int], steps: int) -> set[int]:
    """These places, and those up to `steps` further on that lie behind no barrier."""
    reached = set(places)
    for _ in range(steps):
        places = {place + 1 for place in places - barriers}
        if not places:
            break
        reached |= places
    return reached
