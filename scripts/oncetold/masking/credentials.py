"""Credentials in a key block or a URL, and how odd a value beside a label must be to count as one."""

from __future__ import annotations

from oncetold.masking import harmless, shapes
from oncetold.masking.marks import CREDENTIAL
from oncetold.masking.rules import Found, Pattern, Rule
from oncetold.masking.shapes import is_reference, is_word_chain, looks_like_password, looks_like_token, looks_random

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from oncetold.masking.rules import Span

NOT_VALUES = ("true", "false", "none", "null", "nil", "undefined", "str", "string", "required", "yes", "no", "prompt")
KEY_BLOCK = r"private key[ a-z]{0,6}-{4,5}"
BASE64 = r"[a-z0-9+/=]"
LAST_LINE = rf"(?:\r?\n *{BASE64}+(?![^\r\n]))?"
LONGEST_LOGIN = 300


def is_value(found: Found) -> bool:
    return not is_reference(found.value)


def is_key_body(found: Found) -> bool:
    return any(len(piece) >= 16 for piece in shapes.pieces(found.value)) and looks_random(found.value)


def is_token(found: Found) -> bool:
    """A hash or a word with a number, which only a label such as "token" makes a secret of."""
    word = found.value
    if not looks_like_token(word) or harmless.is_harmless(found) or " " in word:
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
    is_odd = looks_like_password(found.value) and not harmless.is_known_form(found.value)
    return is_odd or is_word_chain(found.value) or is_set_literally(found)


def is_set_literally(found: Found) -> bool:
    """A plain word counts in `password="word"` and `PASSWORD=word`, where it cannot be prose or a variable."""
    lead, value = found.before, found.value
    quoted = lead.endswith(('"', "'")) and lead[:-1].rstrip("\\ ").endswith(("=", ":", "=>", " BY", " PASSWORD"))
    exported = lead.endswith("=") and lead[-4:].isupper()
    return (quoted or exported) and len(value) >= 4 and is_value(found) and value.lower() not in NOT_VALUES


class UrlLogin(Rule):
    """The password in scheme://user:password@host, or a token that stands for both."""

    def candidates(self, text: str) -> Iterator[Span]:
        start = text.find("://")
        while start >= 0:
            start += len("://")
            words = text[start : start + LONGEST_LOGIN].split(None, 1)
            if words and text.startswith(words[0], start):
                yield from _login_in(words[0], start)
            start = text.find("://", start)


def _login_in(address: str, start: int) -> Iterator[Span]:
    login = address.partition("/")[0].rpartition("@")[0]
    if not login and "@" in address:  # a password may hold a slash
        login = address.partition("@")[0]
    user, _, password = login.partition(":")
    if "/" in user or (password.partition("/")[0].isdigit() and "/" in password):
        return
    if len(user) >= 20 and looks_like_token(user):
        yield start, start + len(user)
    if password:
        yield start + len(user) + 1, start + len(login)


RULES = (
    # A whole key block, then one that was cut off.
    Pattern(CREDENTIAL, "private key", KEY_BLOCK + r"([^-]*(?:-(?!---)[^-]*){0,20})-{4,5} ?end", is_key_body),
    Pattern(
        CREDENTIAL, "private key", KEY_BLOCK + rf"((?:(?:\s|\\n){{0,40}}{BASE64}{{16,}})+{LAST_LINE})", is_key_body
    ),
    UrlLogin(CREDENTIAL, "@", is_value),
    Pattern(CREDENTIAL, "@tcp(|@unix(", r":([^\s:]{1,200})<cue>", is_value),  # a login with no scheme
    Pattern(CREDENTIAL, "slack.com/services/|/api/webhooks/|office.com/webhookb2/", r"<cue>([\w/@-]{20,})", is_value),
)

# Released names that no rule needs.
PASSWORD_WORDS = ("password", "passwd", "passphrase", "passcode", "pwd", "_pass")
TOKENS = "token|secret|credential|credentials|apikey|api key|api-key|_key|access key|accesskey|accountkey|secret key"
LABELS = "|".join((*PASSWORD_WORDS, TOKENS))
QUOTED = r"""\\?"([^"\n]{0,199}[^"\n\\])\\?"|'([^'\n]{1,200})'|`([^`\n]{1,200})`"""
BARE = r"""((?:[^\s"'`,;&]|[,;&](?![\w-]{1,30}=)(?=[^\s"'`]))*[^\s"'`,;&.)}\]])"""
VALUE = rf"""(?:{QUOTED}|["'`]?(?=[^\s.)}}\]]){BARE})"""
ASSIGNS = r"""\\?["'`]?\]?\*{0,2} {0,20}(?:=>|:=|[:=](?!=))(?:\*\*)?[ \t]{0,20}"""
SAYS = r"(?: (?:for|of|on|to|at|in)(?: \S{1,40}){1,5}?)?(?: (?:is|was|to|should be))(?: now)?:?"


def assigns(text: str) -> bool:
    gaps = [rest for label in LABELS.split("|") for rest in text.lower().split(label)[1:]]
    return any(gap.lstrip("\\\"'`]* ").startswith((":", "=")) for gap in gaps)


def has_login_url(text: str) -> bool:
    return any("://" in word and "@" in word for word in text.split())


def has_odd_word(text: str) -> bool:
    return any(looks_like_password(word) or looks_like_token(word) or is_word_chain(word) for word in text.split())
