"""Places in a command, a call or a login where even a word that does not look random is the password."""

from __future__ import annotations

from oncetold.masking.credentials import is_argument, is_labelled_secret, is_value
from oncetold.masking.marks import CREDENTIAL
from oncetold.masking.rules import Found, Rule
from oncetold.masking.vocabulary import COMMON

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from oncetold.masking.rules import Span

LOGINS = "log in|login|logged in|sign in|creds|credentials|admin|root"
LOGIN_LEADS = (
    "log in as |log in with |sign in as |sign in with |login as |login with |login is |"
    "creds are |creds: |credentials are |credentials: "
)
SHORT_FLAG_TOOLS = "login|redis-cli|mongo|sqlcmd|ldap|zip|smbclient|ipmitool|mosquitto|keytool"
WORD = r"""["']?([^\s"']{4,200})"""  # a released name
_REACH = 200
_BEFORE_THEIR_CUE = ("echo", "type", "enter")

# What the line must hold, what leads up to the value, and any separators still to pass on the way to it.
PLACES = (
    (SHORT_FLAG_TOOLS, " -a | -p | -w | -storepass ", ""),
    ("sudo -s|chpasswd|-stdin", "echo |echo -n ", ""),
    ("htpasswd -", "htpasswd -", "   "),
    ("securestring ", "-securestring | -string ", ""),
    ("-pass", " pass:", ""),
    ("snmp", " community ", ""),
    ("sqlplus |impdp |expdp |thin:", "sqlplus |impdp |expdp |thin:", "/"),
    ("login(|auth(|auth=(|credential(|authenticate(", "', |\", ", ""),
    ("password ", '">', ""),
    ("password |secret ", "password 0 |password 7 |secret 0 |secret 5 ", ""),
    ("asks for a password|asks for the password|password prompt", "type |enter ", ""),
    (LOGINS, " / ", ""),
    (LOGIN_LEADS, LOGIN_LEADS, ":"),
    (LOGIN_LEADS, LOGIN_LEADS, "/"),
    ("admin:", "admin:", ""),
    ("machine ", " password ", ""),
    ("user |username |login as |log in as ", " pass | and password | with password ", ""),
)


class Place(Rule):
    def __init__(self, cues: str, leads: str, separators: str, test: Callable[[Found], bool]) -> None:
        super().__init__(CREDENTIAL, cues, test)
        self.leads, self.separators = leads.split("|"), separators

    def candidates(self, text: str) -> Iterator[Span]:
        lowered = text.replace("İ", "i").lower()  # the one letter that grows when lowered
        spans = []
        for lead in self.leads:
            at = lowered.find(lead)
            while at >= 0:
                around = Found(lowered, at, at + len(lead))
                line = around.before + lead
                if lead.startswith(_BEFORE_THEIR_CUE):
                    line += around.after
                if any(cue in line for cue in self.cues):
                    spans += self._value_from(text, around.end)
                at = lowered.find(lead, around.end)
        return iter(sorted(spans))

    def _value_from(self, text: str, start: int) -> list[Span]:
        line = rest = text[start : start + _REACH].partition("\n")[0]
        for separator in self.separators:
            passed, _, rest = rest.partition(separator)
            if " " in passed or rest.startswith("/"):
                return []
        value = _first_value(rest)
        if self.separators == "/" and "@" in value:  # user/password@database
            value = value.rpartition("@")[0]
        first = start + len(line) - len(rest) + rest.find(value)
        return [(first, first + len(value))] if value else []


def _first_value(text: str) -> str:
    if text[:1] in ('"', "'", "`") and text[0] in text[1:]:
        return text[1:].partition(text[0])[0]
    word = text.partition(" ")[0]
    for stop in ('"', "'", "`", "</", "\r", "\t"):
        word = word.partition(stop)[0]
    return word.rstrip(".,;)")


def is_uncommon(found: Found) -> bool:
    word = found.value
    is_a_port = word.replace(":", "").isdigit() and len(word.partition(":")[0]) <= 5
    is_a_word = len(word) >= 4 and word[0] != "-" and " " not in word and not is_a_port
    return is_a_word and word.lower() not in COMMON and is_value(found)


def _is_odd(found: Found) -> bool:
    return is_uncommon(found) and is_labelled_secret(found)


def _is_odd_after_a_name(found: Found) -> bool:
    return found.before.rpartition(" ")[2].islower() and _is_odd(found)  # base64 has slashes too


def _is_joined_to_its_flag(found: Found) -> bool:
    return found.before.endswith("-p") and is_value(found)  # -P is the port


# Here even a lesson loses a plain word.
_CERTAIN = (
    Place("curl ", " -u| -u | --user | --user=", ":", is_value),
    Place("mysql |mysqldump |mariadb ", " -p", "", _is_joined_to_its_flag),
    Place("sshpass|--pass", "sshpass -p |--password |--password=|--passphrase |--passphrase=", "", is_argument),
)
RULES = tuple(Place(*place, is_uncommon) for place in PLACES)
CAREFUL_RULES = (
    *_CERTAIN,
    *(Place(*place, _is_odd) for place in PLACES),
    Place("login ", "login ", "/", _is_odd_after_a_name),
)
