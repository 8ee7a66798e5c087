"""Credentials by their form, by the command that takes them, and by how random they look."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from oncetold.masking import shapes
from oncetold.masking.rules import Found, Rule, Span, holds_any, matches_of, runs_of
from oncetold.masking.shapes import COMMON, is_reference, looks_like_password, looks_like_token, looks_random

NOT_VALUES = ("true", "false", "none", "null", "nil", "undefined", "str", "string", "required", "yes", "no", "prompt")
KEY_BLOCK = r"private key[ a-z]{0,6}-{4,5}"
BASE64 = r"[a-z0-9+/=]"
LAST_LINE = rf"(?:\r?\n *{BASE64}+(?![^\r\n]))?"

WEBHOOKS = "slack.com/services/|/api/webhooks/|office.com/webhookb2/"

# What is in quotes, or else a word less the punctuation after it.
VALUE = r""""([^"\n]{1,200})"|'([^'\n]{1,200})'|`([^`\n]{1,200})`|((?:(?!</)[^\s"'`]){1,200})(?<![.,;)])"""
THEN_A_COLON, THEN_A_SLASH = r"[^\s:]{0,200}:(?!/)", r"[^\s/]{0,200}/(?!/)"
LOGIN = "log in as |log in with |sign in as |sign in with |login as |login with |login is |"
LOGIN += "creds are |creds: |credentials are |credentials: "
ORACLE = "sqlplus |impdp |expdp |thin:"  # user/password@database
PROMPT = "asks for a password|asks for the password|password prompt"
# Where a password stands: words of which the line must hold one, and a pattern for what comes just before it.
PLACES = (
    ("login|redis-cli|mongo|sqlcmd|ldap|zip|smbclient|ipmitool|mosquitto|keytool", " -(?:[apw]|storepass) "),
    ("echo ", "echo (?:-n )?(?=.{0,120}(?:sudo -s|chpasswd|-stdin))"),
    ("htpasswd -", r"htpasswd -(?:\S{0,200} ){3}"),
    ("securestring ", "-securestring | -string "),
    ("-pass", " pass:"),
    ("snmp", " community "),
    ("login(|auth(|auth=(|credential(|authenticate(", "['\"], "),
    ("password ", '">'),
    ("password |secret ", "password [07] |secret [05] "),
    ("log in|login|logged in|sign in|creds|credentials|admin|root", " / "),
    (LOGIN, f"(?:{LOGIN}){THEN_A_COLON}"),
    (LOGIN, f"(?:{LOGIN}){THEN_A_SLASH}"),
    ("admin:", "admin:"),
    ("machine ", " password "),
    ("user |username |login as |log in as ", " (?:pass|and password|with password) "),
)

# Prefixes that make a credential of a word, however orderly the rest of it looks.
VENDORS = ("ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "sk-ant-", "sk-proj-", "sk_live_", "sk_test_", "xox", "eyJ")
AWS_PREFIXES = ("AKIA", "ASIA", "ABIA", "ACCA")
# Prefixes that ordinary names have too, so the rest must be random or hexadecimal.
SHARED_PREFIXES = ("sk-", "sk_", "SG.", "SK", "key-", "dapi", "secret_", "shpat_", "sbp_", "ya29.", "hvs.")
_SIGNS_AS_DIGITS = str.maketrans(dict.fromkeys("!#$%&*@^", "0"))
COMMIT_LENGTH = 40
LONGEST_SHORT_HASH = 19


def is_value(found: Found) -> bool:
    return not is_reference(found.value)


def is_key_body(found: Found) -> bool:
    return any(len(piece) >= 16 for piece in shapes.pieces(found.value)) and looks_random(found.value)


def is_token(found: Found) -> bool:
    """A hash or a word with a number, which only a label such as "token" makes a secret of."""
    word = found.value
    if not looks_like_token(word) or shapes.is_harmless(found) or " " in word:
        return False
    if shapes.is_hex(word):
        return len(word) >= 16
    is_numbered = word.isalnum() and len(shapes.segments(word)) <= 3 and word[-2:].isdigit()
    return is_numbered or (word.isalnum() and len(word) >= 12 and looks_random(word))


def is_argument(found: Found) -> bool:
    """After a flag, anything but another flag or the next word of a sentence about it."""
    is_word = found.value.isalpha() and found.value.islower() and found.before.endswith(" ")
    return is_value(found) and not found.value.startswith("-") and not (is_word and not looks_random(found.value))


def is_labelled_secret(found: Found) -> bool:
    """Where only a password can stand, it can be nearly anything."""
    if " " in found.value:
        return is_set_literally(found) and found.value.islower() and "password" not in found.value
    is_odd = looks_like_password(found.value) and not shapes.is_known_form(found.value)
    return is_odd or shapes.is_word_chain(found.value) or is_set_literally(found)


def is_set_literally(found: Found) -> bool:
    """A plain word counts in `password="word"` and `PASSWORD=word`, where it cannot be prose or a variable."""
    lead, value = found.before, found.value
    quoted = lead.endswith(('"', "'")) and lead[:-1].rstrip("\\ ").endswith(("=", ":", "=>", " BY", " PASSWORD"))
    exported = lead.endswith("=") and lead[-4:].isupper()
    return (quoted or exported) and len(value) >= 4 and is_value(found) and value.lower() not in NOT_VALUES


def _logins_in_urls(text: str) -> Iterator[Span]:
    """The password in scheme://user:password@host, or a token that stands for both. A password may hold a slash."""
    for login in re.finditer(r"://(?=([^\s/]{1,300})@|([^\s@/:]{0,300}:(?!\d+/)[^\s@]{1,300})@)", text):
        user, _, password = (login[1] or login[2]).partition(":")
        end_of_user = login.end() + len(user)
        if len(user) >= 20 and looks_like_token(user):
            yield login.end(), end_of_user
        if password:
            yield end_of_user + 1, end_of_user + 1 + len(password)


BY_FORM = (
    # A whole key block, then one that was cut off.
    Rule(matches_of(KEY_BLOCK + r"([^-]*(?:-(?!---)[^-]*){0,20})-{4,5} ?end"), is_key_body, "private key"),
    Rule(matches_of(KEY_BLOCK + rf"((?:(?:\s|\\n){{0,40}}{BASE64}{{16,}})+{LAST_LINE})"), is_key_body, "private key"),
    Rule(_logins_in_urls, is_value, "@"),
    Rule(matches_of(r":([^\s:]{1,200})@(?:tcp|unix)\("), is_value, "@tcp(|@unix("),  # a login with no scheme
    Rule(matches_of(rf"(?:{WEBHOOKS})([\w/@-]{{20,}})"), is_value, WEBHOOKS),
)


def _place(cues: str, lead: str, test: Callable[[Found], bool], value: str = VALUE) -> Rule:
    def is_in_its_place(found: Found) -> bool:
        return holds_any(found.before.lower(), cues.split("|")) and test(found)

    return Rule(matches_of(f"(?=(?:{lead})(?:{value}))"), is_in_its_place, cues)


def _places(test: Callable[[Found], bool]) -> list[Rule]:
    return [
        *(_place(cues, lead, test) for cues, lead in PLACES),
        _place(ORACLE, f"(?:{ORACLE}){THEN_A_SLASH}", test, value=rf"(\S{{1,200}})@|{VALUE}"),
        Rule(matches_of(rf"(?:type|enter) (?=(?:{VALUE}))"), lambda found: _is_prompted(found) and test(found), PROMPT),
    ]


def _is_prompted(found: Found) -> bool:
    return holds_any((found.before + found.after).lower(), PROMPT.split("|"))


def is_uncommon(found: Found) -> bool:
    word = found.value
    is_a_port = word.replace(":", "").isdigit() and len(word.partition(":")[0]) <= 5
    is_a_word = len(word) >= 4 and word[0] != "-" and " " not in word and not is_a_port
    return is_a_word and word.lower() not in COMMON and is_value(found)


def _is_odd(found: Found) -> bool:
    return is_uncommon(found) and is_labelled_secret(found)


def _is_odd_after_a_name(found: Found) -> bool:
    return found.before.rpartition(" ")[2].islower() and _is_odd(found)  # base64 has slashes too


BY_PLACE = (
    # In the first three, even a lesson loses a plain word.
    _place("curl ", f"(?: -u ?| --user[ =])['\"]?{THEN_A_COLON}", is_value),
    _place("mysql |mysqldump |mariadb ", " (?-i:-p)", is_value),  # -P is the port
    _place("sshpass|--pass", "sshpass -p |--pass(?:word|phrase)[ =]", is_argument),
    *_places(_is_odd),
    _place("login ", f"login {THEN_A_SLASH}", _is_odd_after_a_name),
)
BLUNTLY_BY_PLACE = _places(is_uncommon)


def is_vendor_token(found: Found) -> bool:
    word = found.value
    if word.startswith(AWS_PREFIXES):
        return len(word) == 20 and word.isalnum() and word.isupper()
    body = max(shapes.pieces(word), key=len, default="")
    if word.startswith(VENDORS):
        return len(set(body)) > 4 and (shapes.has_digit(body) or shapes.mixes_case(body))
    is_issued = shapes.is_random(body) or (len(body) >= 20 and shapes.is_hex(body[4:]))
    return word.startswith(SHARED_PREFIXES) and is_issued and not shapes.is_harmless(found)


def is_encoded(found: Found) -> bool:
    """Base64, whose separators would otherwise leave short parts behind."""
    word = found.value
    return shapes.mixes_case(word) and shapes.is_random(word) and not shapes.is_harmless(found)


def is_random_run(found: Found) -> bool:
    word = found.value
    is_odd = shapes.has_random_piece(word) or any(map(_is_hex_key, shapes.pieces(word)))
    return (is_odd or _is_made_up(found)) and not shapes.is_harmless(found)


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
    has_signs = holds_any(word.lstrip("#@"), "!#$%&*@^")  # not a hashtag or a handle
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
    return shapes.is_random(signs_as_digits) and not is_a_release and not shapes.is_harmless(found)


BY_LOOK = (
    Rule(runs_of("_-.", shortest=20, trim="."), is_vendor_token),
    Rule(matches_of(r"(?<!\d)\d{8,}:(?-i:AA)[\w-]{28,}"), cues=":aa"),  # a Telegram bot's number goes too
    Rule(runs_of("_-+/", shortest=20, trim="/"), is_encoded),
    Rule(runs_of("!#$%&*+@^~_-", shortest=8, trim="*_-"), is_password_with_signs),
    Rule(runs_of("_-", shortest=8, trim="_-"), is_random_run),
)
