"""Turns text into words that are spelt one way, whatever the case, accents and apostrophes."""

from __future__ import annotations

STOPS = (".", "?", "!")
PUNCTUATION = (*STOPS, ",")
NAME = "name"  # stands in for a path, a URL, a flag or an identifier
_INSTRUCTIONS = "instructionsfile"  # stands in for a file that tells an agent how to work
_INSTRUCTION_FILES = (
    *("claude.md", "claude.local.md", "agents.md", "agent.md", "gemini.md", "copilot-instructions.md"),
    *(".cursorrules", "learnings.md"),
)
_INSTRUCTION_FOLDERS = (".learnings", ".claude/rules")

_SIGNS = (("’", "'"), ("´", "'"), ("—", " , "), ("–", " , "), ("…", "..."), ("。", ". "), ("、", ", "))
_LETTERS = ("łl", "øo", "æa", "ıi", "đd", "ґг", "¿ ", "¡ ")
_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0326\u0327\u0328"
_MARKS = {".": ".", "?": "?", "!": "!", ",": ",", ";": ",", ":": ",", "(": ",", ")": ","}
_CODE_SIGNS = frozenset("/\\_@=<>{}$")


def fold(text: str) -> str:
    """Lower case, without accents or apostrophes. Cues and prompts both pass through here."""
    if not text.isascii():
        for sign, plain in _SIGNS:
            text = text.replace(sign, plain)
    text = text.casefold().replace("'", "")
    return text if text.isascii() else _without_accents(text)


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


def _without_accents(text: str) -> str:
    from unicodedata import normalize

    text = normalize("NFKD", text)
    for accent in _ACCENTS:
        text = text.replace(accent, "")
    for letter, plain in map(tuple, _LETTERS):
        text = text.replace(letter, plain)
    return normalize("NFC", text)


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
    return "".join([char if char.isalnum() else f" {_MARKS.get(char, '')} " for char in core]).split()
