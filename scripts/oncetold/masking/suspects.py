"""The blunt rules for words that might be a secret with no label near them."""

from __future__ import annotations

from oncetold.masking.marks import CREDENTIAL
from oncetold.masking.rules import Found, Pattern, Words
from oncetold.masking.shapes import (
    has_inner_symbol,
    is_term,
    looks_random,
    mixes_case,
    mixes_letters_and_digits,
    pieces,
)

ENTRY_PREFIXES = ("LRN", "ERR", "FEAT")
MODEL_PREFIXES = ("claude-", "gpt-", "gemini-", "llama-")


def is_known_form(word: str) -> bool:
    """The pack's own ids, time stamps, model names and technical terms, which a quote is of little use without."""
    parts = word.split("-")
    if len(parts) == 3 and parts[0] in ENTRY_PREFIXES:
        return len(parts[1]) == 8 and parts[1].isdigit() and len(parts[2]) <= 6
    if word.startswith(("loop-", *MODEL_PREFIXES)):
        return not any(len(part) >= 8 and mixes_letters_and_digits(part) for part in parts)
    return is_term(word) or (len(parts) == 3 and len(word) == 13 and word.replace("T", "").replace("-", "").isdigit())


def is_suspect(found: Found) -> bool:
    word = found.value
    if mixes_letters_and_digits(word):
        return not is_known_form(word)
    if word.isdigit():
        return len(word) >= 9
    if "@" not in word and has_inner_symbol(word):
        return word.lower() != word.upper()
    longest = max(pieces(word), key=len, default="")
    return len(longest) >= (10 if mixes_case(longest[1:]) else 16) and looks_random(longest)


def is_encoded(found: Found) -> bool:
    """Base64 and dotted tokens, whose separators would otherwise leave short parts behind."""
    return mixes_case(found.value) and looks_random(found.value)


def is_long_number(found: Found) -> bool:
    """Card and account numbers, and codes written in groups."""
    return sum(map(str.isdigit, found.value)) >= 12


def has_many_digits(text: str) -> bool:
    return sum(map(text.count, "0123456789")) >= 12


RULES = (
    Words(CREDENTIAL, is_encoded, "+/=_-.", shortest=20, trim="."),
    Words(CREDENTIAL, is_suspect, "!#$%&*+@^~_-", shortest=8, trim="*_-"),
    Pattern(CREDENTIAL, "", r"(?<![\w-])\d{4,6}(?:[ -]\d{4,7}){2,}", is_long_number, when=has_many_digits),
)
