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
# How the names of style classes, branches and machines begin, and words that count something.
_NAME_WORDS = (
    "aspect basis bg border bottom col cols columns delay divide duration font gap grid grow inset leading left line "
    "margin max mb min ml mr mt mx my offset opacity order outline padding pb pl pr pt px py right ring rotate rounded "
    "row rows scale shadow shrink size space span stroke text top translate "
    "bugfix build chore ci docs feat feature fix hotfix origin perf refactor release "
    "alpine ap debian eu macos node ubuntu us windows x86 "
    "chapter issue level part phase sprint stage step task ticket version week"
)
_NUMBERED_TERM = (
    r"(?<![a-z])(s3|ec2|k8s|i18n(?:ext)?|l10n|a11y|e2e|v\d+|web3)(?![a-z])"
    r"|(?<![a-z])(sha|md|base|utf|oauth|ipv|html|http|sqlite|u?int|float|aes-?)([1-8]|16|32|64|128|256|512)(?!\d)"
)
_NAME_FORMS = (
    r".*-(50|[1-9]00|950)",  # a colour's shade
    r"\d+-[a-z]+\d?",  # 5-minute
    r"(0\d+|\d{8,}|\d{4}[-_]\d\d|V\d+|[0-9a-f]{12})[-_].*",  # a migration
    r"[A-Z\d_]+",  # a constant
)
_CODE_LEADS = "code|2fa|otp|pin "
_KEPT_ENDINGS = ("@latest", "@next", "@main", "@github", "@gitlab", "@localhost", "@workspace")


def is_suspect(found: Found) -> bool:
    word = found.value
    if shapes.is_known_form(word) or shapes.is_in_file_name(found) or _is_a_revision(found):
        return False
    if shapes.mixes_letters_and_digits(word):
        return not (_is_a_joined_name(found) or _is_a_name_in_code(found))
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


def _is_a_joined_name(found: Found) -> bool:
    """bg-amber-900 and maple-otter-42 have one shape, so it takes a sign that this is a name and no password."""
    word = found.value
    if not shapes.is_compound_name(word):
        return False
    path = re.split(r"[^\w./@-]", found.before)[-1]
    if path.count("/") > 1 or path.endswith("--") or found.after.startswith(("/", "(")):
        return True
    if path.endswith("/") and re.match(r"[a-z]+-\d+-[a-z]", word):  # a branch for a ticket
        return True
    telling = [shapes.pieces(path + word)[0], shapes.pieces(word)[0], *re.findall(r"([a-z]+)[-_]?\d", word)]
    return any(part in _NAME_WORDS.split() for part in telling) or any(re.fullmatch(form, word) for form in _NAME_FORMS)


def _is_a_name_in_code(found: Found) -> bool:
    """Words and a term, as in sha256Hash; or one digit, as in useAuthV2. People's passwords have more digits."""
    word = found.value
    if not word.replace("-", "_").isidentifier() or shapes.is_random(word):
        return False
    apart = re.sub(r"(?<=[a-z\d])(?=[A-Z])", "-", word).lower()
    if not shapes.has_digit(re.sub(_NUMBERED_TERM, "", apart)):
        return True
    is_in_code = found.after.startswith("(") or (found.before.endswith("/") and found.after.startswith("/"))
    is_long = len(shapes.segments(word)) >= 4 and not re.search(r"[A-Za-z][013457][a-z]", word)  # not S3cretWord
    return sum(map(str.isdigit, word)) == 1 and (is_in_code or is_long)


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
