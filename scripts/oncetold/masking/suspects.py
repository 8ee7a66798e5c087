"""The blunt rules for words that might be a secret by their look alone."""

from __future__ import annotations

from oncetold.masking import harmless, shapes, tokens
from oncetold.masking.marks import CREDENTIAL
from oncetold.masking.personal import has_phone_digits
from oncetold.masking.rules import Found, Pattern, Words
from oncetold.masking.shapes import has_inner_symbol, looks_random, mixes_case, mixes_letters_and_digits, pieces

KEPT_ENDINGS = ("@latest", "@next", "@main", "@github", "@gitlab", "@localhost")

# Released names.
ENTRY_PREFIXES = ("LRN", "ERR", "FEAT")
TIME_SIGNS, MODEL_PREFIXES = harmless.TIME_SIGNS, harmless.MODEL_PREFIXES
is_known_form, is_encoded = harmless.is_known_form, tokens.is_encoded


def is_suspect(found: Found) -> bool:
    word = found.value
    if is_known_form(word) or harmless.is_in_file_name(found):
        return False
    if mixes_letters_and_digits(word):
        return not _is_a_name_in_code(word)
    if word.isdigit():
        return len(word) >= 9
    if has_inner_symbol(word) or (word[-1] in "!#$" and mixes_case(word[1:])):
        return word.lower() != word.upper() and not word.endswith(KEPT_ENDINGS)
    longest = max(pieces(word), key=len, default="")
    if len(longest) >= 16:
        return looks_random(longest)
    return len(longest) >= 10 and mixes_case(longest[1:]) and looks_random(longest, usual_share=0.5)


def _is_a_name_in_code(word: str) -> bool:
    """Several words and one digit, as in useAuthV2 or user_profile_v2. People's passwords have more or fewer."""
    is_plain = word.replace("-", "_").isidentifier() and sum(map(str.isdigit, word)) == 1
    return is_plain and len(shapes.segments(word)) >= 4 and not shapes.is_random(word)


def is_symbol_soup(found: Found) -> bool:
    """Generated keys that draw on brackets and signs too."""
    return has_inner_symbol(found.value) and looks_random(found.value)


def is_long_number(found: Found) -> bool:
    """Card and account numbers, and codes written in groups."""
    return sum(map(str.isdigit, found.value)) >= 12


def is_grouped_code(found: Found) -> bool:
    """App passwords and authenticator seeds, which are shown in groups of four."""
    return looks_random(found.value, usual_share=0.7)


def has_short_code(text: str) -> bool:
    return b"00000" in _as_zeros(text).replace(b" ", b"")


def has_groups(text: str) -> bool:
    return "1111" in "".join("1" if len(word.rstrip(".,")) == 4 else "0" for word in text.split())


def is_dotted_password(found: Found) -> bool:
    """A word and a number with a dot between, or a crypt hash."""
    word, _, number = found.value.partition(".")
    return (word.isalpha() and number.isdigit() and len(number) > 1) or (word[:1] == "$" and word.count("$") >= 3)


def has_many_digits(text: str) -> bool:
    return b"0" * 12 in _as_zeros(text).translate(None, b" -")


def _as_zeros(text: str) -> bytes:
    return text.encode("ascii", "replace").translate(bytes.maketrans(b"123456789", b"0" * 9))


RULES = (
    Words(CREDENTIAL, is_dotted_password, "$./", shortest=8, cues=".|$", trim="."),
    Words(CREDENTIAL, is_symbol_soup, "!#$%&*+@^~_-=()", shortest=24),
    Words(CREDENTIAL, is_suspect, "!#$%&*+@^~_-", shortest=8, trim="*_-"),
    Pattern(CREDENTIAL, "", r"(?<![\w-])\d{4,6}(?:[ -]\d{4,7}){2,}", is_long_number, when=has_many_digits),
    Pattern(
        CREDENTIAL, "code|2fa|otp|pin ", r"\b<cue>[^\n\d.]{0,30}(?<![\w-])(\d{3} \d{3}|\d{5,8})\b", when=has_short_code
    ),
    Pattern(CREDENTIAL, "-", r"(?<![\w-])\d{3}-\d\d-\d{4}\b", when=has_phone_digits),  # a social security number
    Pattern(CREDENTIAL, "", r"\b[a-z0-9]{4}(?: [a-z0-9]{4}){3,}\b", is_grouped_code, when=has_groups),
)
