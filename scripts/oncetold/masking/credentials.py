"""Credentials known by where they stand: in a key block, a URL, a command, a setting or a sentence."""

from __future__ import annotations

from oncetold.masking import tokens
from oncetold.masking.marks import CREDENTIAL
from oncetold.masking.rules import Found, Pattern
from oncetold.masking.shapes import (
    is_reference,
    is_word_chain,
    looks_like_password,
    looks_like_token,
    looks_random,
    pieces,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    Test = Callable[[Found], bool]
    Gate = Callable[[str], bool]

PASSWORD_WORDS = ("password", "passwd", "passphrase", "passcode", "pwd", "_pass")
TOKENS = "token|secret|credential|credentials|apikey|api key|api-key|_key|access key|accesskey|accountkey|secret key"
LABELS = "|".join((*PASSWORD_WORDS, TOKENS))
NOT_VALUES = ("true", "false", "none", "null", "nil", "undefined", "str", "string", "required", "yes", "no", "prompt")

QUOTED = r"""\\?"([^"\n]{0,199}[^"\n\\])\\?"|'([^'\n]{1,200})'|`([^`\n]{1,200})`"""
BARE = r"""((?:[^\s"'`,;&]|[,;&](?![\w-]{1,30}=)(?=[^\s"'`]))*[^\s"'`,;&.)}\]])"""
VALUE = rf"""(?:{QUOTED}|["'`]?(?=[^\s.)}}\]]){BARE})"""
ASSIGNS = r"""\\?["'`]?\]?\*{0,2} {0,20}(?:=>|:=|[:=](?!=))(?:\*\*)?[ \t]{0,20}"""
SAYS = r"(?: (?:for|of|on|to|at|in)(?: \S{1,40}){1,5}?)?(?: (?:is|was|to|should be))(?: now)?:?"
KEY_BLOCK = r"private key[ a-z]{0,6}-{4,5}"
BASE64 = r"[a-z0-9+/=]"
LAST_LINE = rf"(?:\r?\n *{BASE64}+(?![^\r\n]))?"


def is_value(found: Found) -> bool:
    return not is_reference(found.value)


def is_key_body(found: Found) -> bool:
    return any(len(piece) >= 16 for piece in pieces(found.value)) and looks_random(found.value)


def is_token(found: Found) -> bool:
    return looks_like_token(found.value)


def is_argument(found: Found) -> bool:
    """After a flag, anything but another flag or the next word of a sentence about it."""
    is_word = found.value.isalpha() and found.value.islower() and found.before.endswith(" ")
    return is_value(found) and not found.value.startswith("-") and not (is_word and not looks_random(found.value))


def is_labelled_secret(found: Found) -> bool:
    """The nearest label decides: a password can be nearly anything, while a token has to look issued."""
    lead = found.before.lower()
    if max(map(lead.rfind, PASSWORD_WORDS)) <= max(map(lead.rfind, ("token", "secret", "key"))):
        return looks_like_token(found.value) or ("secret" in lead[-12:] and _is_set_literally(found))
    if " " in found.value:
        return _is_set_literally(found) and found.value.islower() and "password" not in found.value
    return looks_like_password(found.value) or is_word_chain(found.value) or _is_set_literally(found)


def _is_set_literally(found: Found) -> bool:
    """A plain word counts in `password="word"` and `PASSWORD=word`, where it cannot be prose or a variable."""
    lead, value = found.before, found.value
    quoted = lead.endswith(('"', "'")) and lead[:-1].rstrip("\\ ").endswith(("=", ":", "=>"))
    exported = lead.endswith("=") and lead[-4:].isupper()
    return (quoted or exported) and len(value) >= 4 and is_value(found) and value.lower() not in NOT_VALUES


def assigns(text: str) -> bool:
    return any(gap.lstrip("\\\"'`]* ").startswith((":", "=")) for gap in _after_labels(text))


def _after_labels(text: str) -> list[str]:
    lowered = text.lower()
    return [rest[:30] for label in LABELS.split("|") for rest in lowered.split(label)[1:]]


def has_login_url(text: str) -> bool:
    return any("://" in word and "@" in word for word in text.split())


def has_odd_word(text: str) -> bool:
    words = {word for word in text.split() if len(word) >= 10 or not word.rstrip(".,:;").isalpha()}
    return any(looks_like_password(word) or looks_like_token(word) or is_word_chain(word) for word in words)


def _rule(cues: str, pattern: str, test: Test = is_value, when: Gate = bool) -> Pattern:
    return Pattern(CREDENTIAL, cues, pattern, test, when)


RULES = (
    # A whole key block, then one that was cut off.
    _rule("private key", KEY_BLOCK + r"([^-]*(?:-(?!---)[^-]*){0,20})-{4,5} ?end", is_key_body),
    _rule("private key", KEY_BLOCK + rf"((?:(?:\s|\\n){{0,40}}{BASE64}{{16,}})+{LAST_LINE})", is_key_body),
    # scheme://user:password@host, and web hooks whose path is the secret.
    _rule("@", r"://[^\s:/]{0,100}:(?!\d{1,5}/)([^\s/]{1,200}|[^\s@]{1,200})@", when=has_login_url),
    _rule("@", r"://([\w-]{20,200})(?::[\w-]{0,20})?@", is_token, when=has_login_url),
    _rule("slack.com/services/|/api/webhooks/|office.com/webhookb2/", r"<cue>([\w/@-]{20,})"),
    # Headers and commands.
    _rule("bearer |basic ", r"<cue>([\w.~+/=-]{7,}[\w=])", is_token, when=has_odd_word),
    _rule("curl ", r"""curl [^\n]{0,200}?(?<!\S)(?:-u ?|--user[ =])["']?[^\s:]{1,60}:([^\s"'`]+)"""),
    _rule("mysql|mariadb", r"<cue>[^\n]{0,200}? (?-i:-p)(?! )" + VALUE, when=lambda text: " -p" in text),
    _rule("sshpass -p|--password|--passphrase", r"<cue>[ =]" + VALUE, is_argument),
    _rule("log in|login|sign in|creds|credentials", r"<cue>:? (?:as |with |is |are )?[\w.@-]{1,60} ?/ ?" + VALUE,
          lambda found: looks_like_password(found.value), when=lambda text: "/" in text),
    # name = value, "the password for the database is value", "password value" and <name>value</name>.
    _rule(LABELS, "<cue>" + ASSIGNS + VALUE, is_labelled_secret, when=assigns),
    _rule(LABELS, f"<cue>{SAYS} {VALUE}", is_labelled_secret, when=has_odd_word),
    _rule(LABELS, r"<cue> (?=\S{6})(?!<cue>)" + VALUE, is_labelled_secret, when=has_odd_word),
    _rule(LABELS, r"<cue>>([^<\s]{4,200})</", is_labelled_secret, when=lambda text: "</" in text),
    *tokens.RULES,
)  # fmt: skip
