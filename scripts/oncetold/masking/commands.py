"""Places in a command, a call or a login where a password stands with no label before it."""

from __future__ import annotations

from oncetold.masking.credentials import VALUE, is_argument, is_labelled_secret, is_value
from oncetold.masking.marks import CREDENTIAL
from oncetold.masking.rules import Found, Pattern
from oncetold.masking.shapes import is_reference
from oncetold.masking.vocabulary import COMMON

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

LOGINS = "log in|login|logged in|sign in|creds|credentials|admin|root"
LOGIN_LEADS = (
    "log in as |log in with |sign in as |sign in with |login as |login with |login is |"
    "creds are |creds: |credentials are |credentials: "
)
SHORT_FLAG_TOOLS = "login|redis-cli|mongo|sqlcmd|ldap|zip|smbclient|ipmitool|mosquitto|keytool"
WORD = r"""["']?([^\s"']{4,200})"""

# The cues, what else the text must hold, and the pattern.
PLACES = (
    (SHORT_FLAG_TOOLS, " -", r"<cue>[^\n]{0,200}? -(?:[apw]|storepass) ?(?!\d{1,5}\b)" + WORD),
    ("sudo -s|chpasswd|stdin", "echo ", r"""echo (?:-n )?""" + WORD + r"""["']? ?\|[^\n]{0,100}?<cue>"""),
    ("htpasswd -", "b", r"<cue>\w{1,5} \S{1,100} \S{1,60} " + WORD),
    ("securestring |community ", "-", r"(?:-securestring|snmp\S{0,10} community) (?:-string )?" + WORD),
    ("sqlplus |impdp |expdp |thin:", "/", r"<cue>\w{1,60}/(\S{4,200}(?=@)|[^\s@]{4,200})"),
    ("login(|auth(|auth=(|credential(|authenticate(", ",", r"""<cue>[^\n,()]{1,80}, ?["']([^\n"']{1,200})"""),
    ("password", "</", r"""<cue> [^<>\n]{1,200}>([^<\s]{4,200})</"""),
    ("password 0 |password 7 |secret 0 |secret 5 ", "", "<cue>" + WORD),
    ("asks for|asked for|prompt", "password", r"\b(?:type|enter|use) " + WORD + r"""["']? (?:when|if|at) """),
    (LOGINS, " / ", r"<cue>[^\n/]{0,40} / " + WORD),
    (LOGIN_LEADS, "", r"<cue>[\w.@-]{1,40}[:/](?!/)" + WORD),
    ("admin:", "", "<cue>" + WORD),
    (" pass | password ", "", r"\b(?:login|user|username|as) \S{1,60} (?:and |with )?pass(?:word)? " + WORD),
)


def is_uncommon(found: Found) -> bool:
    return found.value.lower() not in COMMON and not is_reference(found.value) and found.value[0] != "-"


def rules_for(test: Callable[[Found], bool]) -> tuple[Pattern, ...]:
    return (*_CERTAIN, *(_rule(*place, test) for place in PLACES))


def _rule(cues: str, needed: str, pattern: str, test: Callable[[Found], bool]) -> Pattern:
    return Pattern(CREDENTIAL, cues, pattern, test, when=lambda text: needed in text)


# Here even a lesson loses a plain word.
_CERTAIN = (
    _rule("curl ", "-u", r"""curl [^\n]{0,200}?(?<!\S)(?:-u ?|--user[ =])["']?[^\s:]{1,60}:([^\s"'`]+)""", is_value),
    _rule("mysql|mariadb", " -p", r"<cue>[^\n]{0,200}? (?-i:-p)(?! )" + VALUE, is_value),
    _rule("sshpass -p|--password|--passphrase", "", r"<cue>[ =]" + VALUE, is_argument),
)
RULES = rules_for(is_uncommon)
CAREFUL_RULES = rules_for(is_labelled_secret)
