"""What only might be a secret. It goes from text that is stored unseen."""

from __future__ import annotations

import re

from oncetold.masking import shapes
from oncetold.masking.rules import ANY_DIGIT, Found, Rule, matches_of, runs_of
from oncetold.masking.shapes import has_inner_symbol, looks_random, mixes_case

_TAKES_REVISIONS = (
    r"\bgit (?:-C \S+ )?(?:bisect|blame|branch|cat-file|checkout|cherry-pick|diff|log|ls-tree|merge|rebase|reset"
    r"|restore|rev-list|rev-parse|revert|show|switch)[^|;&]*[ .]$"
)
_CODE_LEADS = "code|2fa|otp|pin "
_KEPT_ENDINGS = ("@latest", "@next", "@main", "@github", "@gitlab", "@localhost", "@workspace")


def is_suspect(found: Found) -> bool:
    word = found.value
    if shapes.is_known_form(word) or shapes.is_in_file_name(found) or _is_a_revision(found):
        return False
    if shapes.mixes_letters_and_digits(word):
        return not (shapes.is_compound_name(word) or _is_a_name_in_code(found))
    if word.isdigit():
        return len(word) >= 9
    if has_inner_symbol(word) or (word[-1] in "!#$" and mixes_case(word[1:])):
        return word.lower() != word.upper() and not word.endswith(_KEPT_ENDINGS)
    longest = max(shapes.pieces(word), key=len, default="")
    if len(longest) >= 16:
        return looks_random(longest)
    return len(longest) >= 10 and mixes_case(longest[1:]) and looks_random(longest, usual_share=0.5)


def _is_a_revision(found: Found) -> bool:
    """main~4 or a commit's hash, where git takes one."""
    is_one = re.fullmatch(r"[a-z-]+[~^]\d*|([0-9a-f]{7,12}|[0-9a-f]{40})([~^]\d*)*", found.value)
    return bool(is_one and re.search(_TAKES_REVISIONS, found.before))


def _is_a_name_in_code(found: Found) -> bool:
    """Several words and one digit, as in useAuthV2, or fewer in a path. People's passwords have more digits."""
    word = found.value
    is_plain = word.replace("-", "_").isidentifier() and sum(map(str.isdigit, word)) == 1
    is_a_folder = found.before.endswith("/") and found.after.startswith("/")
    return is_plain and (is_a_folder or len(shapes.segments(word)) >= 4) and not shapes.is_random(word)


def is_symbol_soup(found: Found) -> bool:
    """Generated keys that draw on brackets and signs too."""
    return has_inner_symbol(found.value) and looks_random(found.value) and not _is_a_revision(found)


def is_long_number(found: Found) -> bool:
    """Card and account numbers, and codes written in groups."""
    return sum(map(str.isdigit, found.value)) >= 12


def is_grouped_code(found: Found) -> bool:
    """App passwords and authenticator seeds, which are shown in groups of four."""
    return looks_random(found.value, usual_share=0.7)


def is_dotted_password(found: Found) -> bool:
    """A word and a number with a dot between, or a crypt hash."""
    word, _, number = found.value.partition(".")
    return (word.isalpha() and number.isdigit() and len(number) > 1) or (word[:1] == "$" and word.count("$") >= 3)


RULES = (
    Rule(runs_of("$./", shortest=8, trim="."), is_dotted_password, ".|$"),
    Rule(runs_of("!#$%&*+@^~_-=()", shortest=24), is_symbol_soup),
    Rule(runs_of("!#$%&*+@^~_-", shortest=8, trim="*_-"), is_suspect),
    Rule(matches_of(r"(?<![\w-])\d{4,6}(?:[ -]\d{4,7}){2,}"), is_long_number, ANY_DIGIT),
    Rule(matches_of(rf"\b(?:{_CODE_LEADS})[^\n\d.]{{0,30}}(?<![\w-])(\d{{3}} \d{{3}}|\d{{5,8}})\b"), cues=_CODE_LEADS),
    Rule(matches_of(r"(?<![\w-])\d{3}-\d\d-\d{4}\b"), cues="-"),  # a social security number
    Rule(matches_of(r"\b[a-z0-9]{4}(?: [a-z0-9]{4}){3,}\b"), is_grouped_code),
)
