"""The blunt rules for words that might be a secret, by their look or their place in a command."""

from __future__ import annotations

from oncetold.masking.marks import CREDENTIAL
from oncetold.masking.rules import Found, Pattern, Words
from oncetold.masking.shapes import (
    has_inner_symbol,
    is_reference,
    is_term,
    looks_random,
    mixes_case,
    mixes_letters_and_digits,
    pieces,
)
from oncetold.masking.vocabulary import COMMON

ENTRY_PREFIXES = ("LRN", "ERR", "FEAT")
TIME_SIGNS = str.maketrans("", "", "-:.+Z")
MODEL_PREFIXES = ("claude-", "gpt-", "gemini-", "llama-")


def is_known_form(word: str) -> bool:
    """The pack's own ids, time stamps, model names and technical terms, which a quote is of little use without."""
    parts = word.split("-")
    if len(parts) == 3 and parts[0] in ENTRY_PREFIXES:
        return len(parts[1]) == 8 and parts[1].isdigit() and len(parts[2]) <= 6
    if word.startswith(("loop-", *MODEL_PREFIXES)):
        return not any(len(part) >= 8 and mixes_letters_and_digits(part) for part in parts)
    return is_term(word) or (word[10:11] == "T" and word.replace("T", "").translate(TIME_SIGNS).isdigit())


def is_suspect(found: Found) -> bool:
    word = found.value
    if mixes_letters_and_digits(word):
        return not is_known_form(word)
    if word.isdigit():
        return len(word) >= 9
    if "@" not in word and has_inner_symbol(word):
        return word.lower() != word.upper()
    longest = max(pieces(word), key=len, default="")
    if len(longest) >= 16:
        return looks_random(longest)
    return len(longest) >= 10 and mixes_case(longest[1:]) and looks_random(longest, usual_share=0.5)


def is_encoded(found: Found) -> bool:
    """Base64 and dotted tokens, whose separators would otherwise leave short parts behind."""
    return mixes_case(found.value) and looks_random(found.value)


def is_long_number(found: Found) -> bool:
    """Card and account numbers, and codes written in groups."""
    return sum(map(str.isdigit, found.value)) >= 12


def is_uncommon(found: Found) -> bool:
    return found.value.lower() not in COMMON and not is_reference(found.value) and found.value[0] != "-"


def has_flag(text: str) -> bool:
    return " -" in text


def has_many_digits(text: str) -> bool:
    return sum(map(text.count, "0123456789")) >= 12


RULES = (
    Words(CREDENTIAL, is_encoded, "+/=_-.", shortest=20, trim="."),
    Words(CREDENTIAL, is_suspect, "!#$%&*+@^~_-", shortest=8, trim="*_-"),
    Pattern(CREDENTIAL, "", r"(?<![\w-])\d{4,6}(?:[ -]\d{4,7}){2,}", is_long_number, when=has_many_digits),
    # Short flags that take a password, the user and password of a login, and netrc.
    Pattern(CREDENTIAL, "login|redis-cli|mongo|sqlcmd|ldap|zip|smbclient|ipmitool|mosquitto|keytool",
            r"<cue>[^\n]{0,200}? -(?:[apw]|storepass) ?(?!\d{1,5}\b)(\S{4,})", is_uncommon, when=has_flag),
    Pattern(CREDENTIAL, "log in|login|logged in|sign in|creds|credentials|admin|root",
            r"<cue>(?:[^\n/]{0,40} / |:? (?:as|with|is|are) [\w.@-]{1,40}[:/]|(?<=admin):)([^\s/]{4,})", is_uncommon,
            when=lambda text: "/" in text or ":" in text),
    Pattern(CREDENTIAL, " pass", r"\b(?:login|user|username|as) \S{1,60} (?:and |with )?pass(?:word)? (\S{4,})",
            is_uncommon, when=lambda text: " pass " in text or " password " in text),
)  # fmt: skip
