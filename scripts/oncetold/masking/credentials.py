"""Finds credentials by their form, their place in a command or their look, and possible ones."""

from __future__ import annotations

import re

from oncetold.masking import shapes
from oncetold.masking.rules import Found, Rule, Test, holds_any, listed, run_of
from oncetold.masking.shapes import COMMON, is_reference, looks_like_password, looks_like_token, looks_random

NOT_VALUES = ("true", "false", "none", "null", "nil", "undefined", "str", "string", "required", "yes", "no", "prompt")
KEY_BLOCK = r"private key[ a-z]{0,6}-{4,5}"
BASE64 = r"[a-z0-9+/=]"
LAST_LINE = rf"(?:\r?\n *{BASE64}+(?![^\r\n]))?"
WITH_SLASHES = r"(?!\d+/)[^\s@]{1,300}"  # a password in a URL, and not a port and a path
WEBHOOKS = "slack.com/services/|/api/webhooks/|office.com/webhookb2/"

# What is in quotes, or else a word less the punctuation after it.
VALUE = r""""([^"\n]{1,200})"|'([^'\n]{1,200})'|`([^`\n]{1,200})`|((?:(?!</)[^\s"'`]){1,200})(?<![.,;)])"""
THEN_A_COLON, THEN_A_SLASH = r"[^\s:]{0,200}:(?!/)", r"[^\s/]{0,200}/(?!/)"
LOGIN = (
    "log in as |log in with |sign in as |sign in with |login as |login with |login is |"
    "creds are |creds: |credentials are |credentials: "
)
ORACLE = "sqlplus |impdp |expdp |thin:"  # user/password@database
PROMPT = "asks for a password|asks for the password|password prompt"
# Where a password stands: words of which the line holds one, and what comes just before it.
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
LONGEST_COMMAND = 160  # up to its password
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
    """Whether it is a flag's value, and no other flag or word of a sentence about the flag."""
    is_word = found.value.isalpha() and found.value.islower() and found.before.endswith(" ")
    return is_value(found) and not found.value.startswith("-") and not (is_word and not looks_random(found.value))


def is_labelled_secret(found: Found) -> bool:
    """Whether it may be the password that a label announces, which nearly anything may."""
    if " " in found.value:
        return is_set_literally(found) and found.value.islower() and "password" not in found.value
    is_odd = looks_like_password(found.value) and not shapes.is_known_form(found.value)
    return is_odd or shapes.is_word_chain(found.value) or is_set_literally(found)


def is_set_literally(found: Found) -> bool:
    """Whether it is set as in `password="word"` or `PASSWORD=word`, where any word counts."""
    lead, value = found.before, found.value
    quoted = lead.endswith(('"', "'")) and lead[:-1].rstrip("\\ ").endswith(("=", ":", "=>", " BY", " PASSWORD"))
    exported = lead.endswith("=") and lead[-4:].isupper()
    return (quoted or exported) and len(value) >= 4 and is_value(found) and value.lower() not in NOT_VALUES


def is_token_as_user(found: Found) -> bool:
    return looks_like_token(found.value)


BY_FORM = (
    # A whole key block, then one that was cut off.
    Rule(KEY_BLOCK + r"([^-]*(?:-(?!---)[^-]*){0,20})-{4,5} ?end", is_key_body, "private key"),
    Rule(KEY_BLOCK + rf"((?:(?:\s|\\n){{0,40}}{BASE64}{{16,}})+{LAST_LINE})", is_key_body, "private key"),
    # The password in scheme://user:password@host, and a token in place of the user.
    Rule(rf"://(?=[^\s/:]{{0,300}}:([^\s/]{{1,300}})@|[^\s@/:]{{0,300}}:({WITH_SLASHES})@)", is_value, "@"),
    Rule(r"://([^\s/:]{20,300})(?=(?::[^\s/]{0,300})?@)", is_token_as_user, "@"),
    Rule(rf"://([^\s@/:]{{20,300}})(?=:{WITH_SLASHES}@)", is_token_as_user, "@"),
    Rule(r":([^\s:]{1,200})@(?:tcp|unix)\(", is_value, "@tcp(|@unix("),  # a login with no scheme
    Rule(rf"(?:{WEBHOOKS})([\w/@-]{{20,}})", is_value, WEBHOOKS),
)


def _place(cues: str, lead: str, test: Test, value: str = VALUE) -> Rule:
    def is_in_its_place(found: Found) -> bool:
        before = found.text[max(found.start - LONGEST_COMMAND, 0) : found.start]
        command = re.sub(r"\\\r?\n", " ", before).rpartition("\n")[2]
        return holds_any(command.lower(), cues.split("|")) and test(found)

    return Rule(f"(?=(?:{lead})(?:{value}))", is_in_its_place, cues)


def _places(test: Test) -> list[Rule]:
    def answers_a_prompt(found: Found) -> bool:
        return holds_any((found.before + found.after).lower(), PROMPT.split("|")) and test(found)

    return [
        *(_place(cues, lead, test) for cues, lead in PLACES),
        _place(ORACLE, f"(?:{ORACLE}){THEN_A_SLASH}", test, value=rf"(\S{{1,200}})@|{VALUE}"),
        Rule(rf"(?:type|enter) (?=(?:{VALUE}))", answers_a_prompt, PROMPT),
    ]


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
    """Random text, a hexadecimal key, or a long word with a number, such as Mapleotter42."""
    word = found.value
    name = word.rstrip("0123456789")
    is_numbered = len(word) >= max(10, len(name) + 2) and not found.after.startswith(("(", "/"))
    is_made_up = is_numbered and name.isalpha() and name.istitle()
    is_odd = is_made_up or shapes.has_random_piece(word) or any(map(_is_hex_key, shapes.pieces(word)))
    return is_odd and not shapes.is_harmless(found)


def _is_hex_key(piece: str) -> bool:
    """Lessons cite commits and UUIDs, so those two lengths pass unless a label is near."""
    is_long = len(piece) > LONGEST_SHORT_HASH and len(piece) != COMMIT_LENGTH
    return is_long and shapes.is_hex(piece) and shapes.mixes_letters_and_digits(piece) and len(set(piece)) > 6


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
    Rule(run_of("_-.", shortest=20, trim="."), is_vendor_token),
    Rule(r"(?<!\d)\d{8,}:(?-i:AA)[\w-]{28,}", cues=":aa"),  # a Telegram bot's number goes too
    Rule(run_of("_-+/", shortest=20, trim="/"), is_encoded),
    Rule(run_of("!#$%&*+@^~_-", shortest=8, trim="*_-"), is_password_with_signs),
    Rule(run_of("_-", shortest=8, trim="_-"), is_random_run),
)


# The rest only might be a secret. It goes from text that is stored unseen.

_TAKES_REVISIONS = (
    r"\bgit (?:-C \S+ )?(?:bisect|blame|branch|cat-file|checkout|cherry-pick|diff|log|ls-tree|merge|rebase|reset"
    r"|restore|rev-list|rev-parse|revert|show|switch)[^|;&]*[ .]$"
)
# How the names of style classes, branches and machines begin, and words that count something.
_NAME_WORDS = listed(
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
    if shapes.has_inner_symbol(word) or (word[-1] in "!#$" and shapes.mixes_case(word[1:])):
        return word.lower() != word.upper() and not word.endswith(_KEPT_ENDINGS)
    longest = max(shapes.pieces(word), key=len, default="")
    if len(longest) >= 16:
        return looks_random(longest)
    return len(longest) >= 10 and shapes.mixes_case(longest[1:]) and looks_random(longest, usual_share=0.5)


def _is_a_revision(found: Found) -> bool:
    """Whether it is such as main~4 or a commit's hash, in a git command that takes one."""
    is_one = re.fullmatch(r"[a-z-]+[~^]\d*|([0-9a-f]{7,12}|[0-9a-f]{40})([~^]\d*)*", found.value)
    return bool(is_one and re.search(_TAKES_REVISIONS, found.before))


def _is_a_joined_name(found: Found) -> bool:
    """Whether it is a name like bg-amber-900. That takes a sign, as maple-otter-42 is a password."""
    word = found.value
    if not shapes.is_compound_name(word):
        return False
    path = re.split(r"[^\w./@-]", found.before)[-1]
    if path.count("/") > 1 or path.endswith("--") or found.after.startswith(("/", "(")):
        return True
    if path.endswith("/") and re.match(r"[a-z]+-\d+-[a-z]", word):  # a branch for a ticket
        return True
    telling = [shapes.pieces(path + word)[0], shapes.pieces(word)[0], *re.findall(r"([a-z]+)[-_]?\d", word)]
    return any(part in _NAME_WORDS for part in telling) or any(re.fullmatch(form, word) for form in _NAME_FORMS)


def _is_a_name_in_code(found: Found) -> bool:
    """Words with a term (sha256Hash) or one digit (useAuthV2). Passwords have more digits."""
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
    return shapes.has_inner_symbol(found.value) and looks_random(found.value) and not _is_a_revision(found)


def is_grouped_code(found: Found) -> bool:
    """App passwords and authenticator seeds, which are shown in groups of four."""
    return looks_random(found.value, usual_share=0.7)


def is_dotted_password(found: Found) -> bool:
    """A word and a number with a dot between, or a crypt hash."""
    word, _, number = found.value.partition(".")
    return (word.isalpha() and number.isdigit() and len(number) > 1) or (word[:1] == "$" and word.count("$") >= 3)


SUSPECTS = (
    Rule(run_of("$./", shortest=8, trim="."), is_dotted_password, ".|$"),
    Rule(run_of("!#$%&*+@^~_-=()", shortest=24), is_symbol_soup),
    Rule(run_of("!#$%&*+@^~_-", shortest=8, trim="*_-"), is_suspect),
    Rule(r"(?<![\w-])\d{4,6}(?:[ -]\d{4,7}){2,}", digits=12),  # a card or account number
    Rule(rf"\b(?:{_CODE_LEADS})[^\n\d.]{{0,30}}(?<![\w-])(\d{{3}} \d{{3}}|\d{{5,8}})\b", digits=5),
    Rule(r"(?<![\w-])\d{3}-\d\d-\d{4}\b", digits=9),  # a social security number
    Rule(r"\b[a-z0-9]{4}(?: [a-z0-9]{4}){3,}\b", is_grouped_code),
)
