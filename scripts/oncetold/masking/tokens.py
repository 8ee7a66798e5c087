"""The default: a word that looks random or made up is a credential wherever it stands, unless it is known harmless."""

from __future__ import annotations

from oncetold.masking import harmless, shapes
from oncetold.masking.marks import CREDENTIAL
from oncetold.masking.rules import Found, Words

# Prefixes that make a credential of a word, however orderly the rest of it looks.
VENDORS = ("ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "sk-ant-", "sk-proj-", "sk_live_", "sk_test_", "xox", "eyJ")
AWS_PREFIXES = ("AKIA", "ASIA", "ABIA", "ACCA")
# Prefixes that ordinary names have too, so the rest must be random or hexadecimal.
SHARED_PREFIXES = ("sk-", "sk_", "SG.", "SK", "key-", "dapi", "secret_", "shpat_", "sbp_", "ya29.", "hvs.")
PUBLIC_LEADS = harmless.PUBLIC_LEADS
_SIGNS_AS_DIGITS = str.maketrans(dict.fromkeys("!#$%&*@^", "0"))
COMMIT_LENGTH = 40
LONGEST_SHORT_HASH = 19


def is_vendor_token(found: Found) -> bool:
    word = found.value
    if word.startswith(AWS_PREFIXES):
        return len(word) == 20 and word.isalnum() and word.isupper()
    body = max(shapes.pieces(word), key=len, default="")
    if word.startswith(VENDORS):
        return len(set(body)) > 4 and (shapes.has_digit(body) or shapes.mixes_case(body))
    is_issued = shapes.is_random(body) or (len(body) >= 20 and shapes.is_hex(body[4:]))
    return word.startswith(SHARED_PREFIXES) and is_issued and not harmless.is_harmless(found)


def is_encoded(found: Found) -> bool:
    """Base64, whose separators would otherwise leave short parts behind."""
    word = found.value
    return shapes.mixes_case(word) and shapes.is_random(word) and not harmless.is_harmless(found)


def is_random_run(found: Found) -> bool:
    word = found.value
    is_odd = shapes.has_random_piece(word) or any(map(_is_hex_key, shapes.pieces(word)))
    return (is_odd or _is_made_up(found)) and not harmless.is_harmless(found)


def _is_hex_key(piece: str) -> bool:
    """Lessons cite commits and UUIDs, so those two lengths pass unless a label is near."""
    is_long = len(piece) > LONGEST_SHORT_HASH and len(piece) != COMMIT_LENGTH
    return is_long and shapes.is_hex(piece) and shapes.mixes_letters_and_digits(piece) and len(set(piece)) > 6


def _is_made_up(found: Found) -> bool:
    """A long capitalised word and a number, such as Mapleotter42."""
    name = found.value.rstrip("0123456789")
    is_numbered = len(found.value) - len(name) >= 2 and not found.after.startswith(("(", "/"))
    return is_numbered and name.isalpha() and name.istitle() and len(found.value) >= 10


def is_password_with_signs(found: Found) -> bool:
    """Summer2024!, Admin@1234, or what a password manager makes."""
    word = found.value
    has_signs = any(map(word.lstrip("#@").__contains__, "!#$%&*@^"))  # not a hashtag or a handle
    if not (has_signs and shapes.mixes_case(word)) or shapes.is_reference(word):
        return False
    if "://" in found.before.rpartition(" ")[2] or found.before.endswith("\\") or word.startswith("%"):
        return False  # the signs of a link, a pattern or a format
    name = word.rstrip("0123456789!#$%&*@^")
    tail = word[len(name) :]
    is_version = found.after[:1] == "." and found.after[1:2].isalnum()
    is_suffixed = name.isalpha() and len(shapes.segments(name)) <= 2 and sum(map(str.isdigit, tail)) >= 2
    is_a_release = is_version or (tail[:1] == "@" and tail[1:].isdigit() and len(tail) <= 3)  # React@18
    if is_suffixed and not (tail[0] == "#" or tail.isdigit() or is_a_release):
        return not shapes.is_term(word.rstrip(shapes.SYMBOLS))
    signs_as_digits = word.translate(_SIGNS_AS_DIGITS)  # so that each counts as a change of kind
    return shapes.is_random(signs_as_digits) and not is_a_release and not harmless.is_harmless(found)


def is_bot_token(found: Found) -> bool:
    """Telegram's form, in which the bot's number goes too."""
    number, _, secret = found.value.partition(":")
    return number[-8:].isdigit() and secret.startswith("AA") and len(secret) >= 30


RULES = (
    Words(CREDENTIAL, is_vendor_token, "_-.", shortest=20, trim="."),
    Words(CREDENTIAL, is_bot_token, "_-:", shortest=40, cues=":aa", trim=":"),
    Words(CREDENTIAL, is_encoded, "_-+/", shortest=20, trim="/"),
    Words(CREDENTIAL, is_password_with_signs, "!#$%&*+@^~_-", shortest=8, trim="*_-"),
    Words(CREDENTIAL, is_random_run, "_-", shortest=8, trim="_-"),
)
