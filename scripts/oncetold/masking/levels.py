"""The three levels of masking, and short masked quotes."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from oncetold.masking import credentials, personal, shapes
from oncetold.masking.labels import mask_labelled
from oncetold.masking.names import mask_names
from oncetold.masking.personal import has_phone_digits
from oncetold.masking.rules import CREDENTIAL, PLACEHOLDERS, Found, Pattern, Rule, Words, to_marks, to_placeholders
from oncetold.masking.shapes import has_inner_symbol, looks_random, mixes_case, mixes_letters_and_digits, pieces

KEPT_ENDINGS = ("@latest", "@next", "@main", "@github", "@gitlab", "@localhost")

# Released names.
ENTRY_PREFIXES = ("LRN", "ERR", "FEAT")
TIME_SIGNS, MODEL_PREFIXES = shapes.TIME_SIGNS, shapes.MODEL_PREFIXES
is_known_form, is_encoded = shapes.is_known_form, credentials.is_encoded

Step = Callable[[str], str]

MAX_PASSES = 8

ELLIPSIS = "…"
MARGIN = 250  # longer than any secret of several words that a rule must see whole
LONGEST_WORD = 60
WORD_CHARACTERS = bytes(range(0x21, 0x7F)).decode()


def is_suspect(found: Found) -> bool:
    word = found.value
    if is_known_form(word) or shapes.is_in_file_name(found):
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


def mask_credentials(text: str) -> str:
    """Credentials alone, with few false alarms: for private notes, and to check that a file holds no secret."""
    return _settle(text, _credential_steps())


def mask(text: str, names: Sequence[str] = (), known: str = "") -> str:
    """Credentials, contacts, addresses, hosts, home folders and `names`, in text that a person will read.

    A contact, address, host or home folder stays if the text `known` holds it too. Credentials and `names` never do.
    """
    return _settle(text, [*_credential_steps(), *_personal_steps(names, known)])


def mask_bluntly(text: str, names: Sequence[str] = ()) -> str:
    """All that `mask` hides and anything that might be a secret, for text that is stored unseen."""
    # Labels come before suspects, which may swallow a label that is joined to its neighbour.
    blunt = [*_steps(credentials.COMMAND_RULES), mask_labelled, *_steps(RULES)]
    return _settle(text, [*_credential_steps(), *_personal_steps(names, ""), *blunt])


def _credential_steps() -> list[Step]:
    """Labels and places come first, since they know where a value ends."""
    return [
        *_steps(credentials.FORM_RULES),
        *_steps(credentials.CAREFUL_RULES),
        lambda text: mask_labelled(text, bluntly=False),
        *_steps(credentials.TOKEN_RULES),
    ]


def _personal_steps(names: Sequence[str], known: str) -> list[Step]:
    return [lambda text: personal.mask_details(text, known), lambda text: mask_names(text, names)]


def _steps(rules: Sequence[Rule]) -> list[Step]:
    return [rule.apply for rule in rules]


def _settle(text: str, steps: list[Step]) -> str:
    """Repeats the steps until nothing changes, since one placeholder can bring another secret into a rule's reach."""
    marked = original = to_marks(text)
    for _ in range(MAX_PASSES):
        previous = marked
        for step in steps:
            marked = step(marked)
        if marked == previous:
            break
    return text if marked == original else to_placeholders(marked)


def short_quote(text: str, names: Sequence[str] = (), limit: int = 300) -> str:
    """The start of `text` on one line, bluntly masked and then cut to at most `limit` characters."""
    opening, is_whole = _masked_opening(text.strip(), names, limit + MARGIN)
    # Joining lines, and then cutting, can each give a rule something new to see.
    line = mask_bluntly(" ".join(opening.split()), names)
    if is_whole and len(line) <= limit:
        return line
    for room in range(min(limit - 1, len(line)), -1, -1):
        quote = mask_bluntly(_cut(line, room) + ELLIPSIS, names)
        if len(quote) <= limit:
            return quote
    return ""


def _masked_opening(text: str, names: Sequence[str], size: int) -> tuple[str, bool]:
    """Masks two windows and keeps what they agree on: a secret that the edge of one splits is whole in the other."""
    wider = size + MARGIN + max(map(len, names), default=0)
    if len(text) <= wider:
        return mask_bluntly(text, names), True
    narrow, wide = (mask_bluntly(_window(text, end), names) for end in (size, wider))
    agreed = next((index for index, pair in enumerate(zip(narrow, wide)) if pair[0] != pair[1]), len(narrow))
    return _cut(wide, agreed), False


def _window(text: str, end: int) -> str:
    """Leaves out the word that the edge falls in, as a part of a secret may not look like one."""
    return text[:end].rstrip(WORD_CHARACTERS)


def _cut(line: str, room: int) -> str:
    """At most `room` characters, ending with a whole word where there are words, and never inside a placeholder."""
    if len(line) <= room:
        return line
    space = line.rfind(" ", max(room - LONGEST_WORD, 0), room + 1)
    if space > 0:
        return line[:space]
    bracket = line.rfind("[", 0, room)
    is_split = bracket >= 0 and line.startswith(tuple(PLACEHOLDERS.values()), bracket) and "]" not in line[bracket:room]
    return line[: bracket if is_split else room]
