"""What points at a person or a machine: e-mail, phone, IP address, host and home folder."""

from __future__ import annotations

import re

from oncetold.masking import rules
from oncetold.masking.rules import CONTACT, HOST, SERVER_IP, USER, Found, Rule, listed, run_of
from oncetold.masking.shapes import has_digit, is_file_name

# With all their subdomains. One that hands subdomains to customers belongs in PUBLIC_HOSTS.
PUBLIC_DOMAINS = listed(
    "amazon.com anthropic.com apple.com astral.sh bbc.co.uk claude.ai claude.com cloudflare.com "
    "crates.io djangoproject.com docker.com docker.io europa.eu facebook.com figma.com github.com "
    "github.io githubusercontent.com gitlab.com go.dev google.com googleapis.com gov.uk "
    "jsdelivr.net k8s.io kubernetes.io linkedin.com microsoft.com mongodb.com mysql.com npmjs.com "
    "openai.com paypal.com readthedocs.io reddit.com stackexchange.com stripe.com terraform.io "
    "twitter.com ubuntu.com vercel.com x.com yarnpkg.com youtube.com discord.com npmjs.org "
    "example.com example.net example.org localhost"
)
PUBLIC_HOSTS = listed("api.slack.com hooks.slack.com api.telegram.org host.docker.internal s3.amazonaws.com")
# The labels of a name that is published, and those of a company's own machines.
_PUBLISHED = listed(
    "www docs doc documentation developer developers learn help support blog pkg go guides reference fonts"
)
_IN_HOUSE = listed(
    "admin api app auth bastion build ci confluence corp db dev git gitlab grafana int internal "
    "intra intranet jenkins jira mail portal preprod private prod qa redis registry sso stage "
    "staging svc test uat vault vpn wiki"
)
_PRIVATE_ENDINGS = listed(
    "corp example home internal intra intranet invalid lan local localdomain private prod staging test"
)
_MANUAL_PATHS = ("/doc", "/guide", "/tutorial", "/reference", "/latest", "/stable", "/en/", "/manual", "/advanced")
# Last labels that mark a host wherever they stand, and those that are also words or file types.
SURE_ENDINGS = listed(
    "ai au biz br ch cn co com corp cz de dk edu eu fi fr gov internal intra intranet io jp kr lan "
    "local localdomain mil mx net nl nz org ru se tw ua uk xyz za"
)
DOUBTFUL_ENDINGS = listed(
    "app at be ca cloud dev es example home in info invalid it me no online pl private prod pt "
    "site staging store tech test tv us"
)
HOST_LABELS = listed("corp example internal intranet svc www herokuapp vercel netlify fly ngrok")
HOST_LEADS = listed("ssh ping curl host hostname server domain -h --host dig telnet visit")
CODE_STEMS = listed(
    "args cfg claude com compose config ctx docker-compose env java javax kotlin messages obj "
    "options org os props readme scala scipy self settings skimage std sys system tf this "
    "threading torchvision values vb ado window"
)
NETWORK_SCHEMES = ("http", "ws", "ftp", "sftp", "ssh", "postgres", "mysql", "mongo", "redis", "amqp", "ldap", "smb")
REMOTE_COMMANDS = ("ssh", "scp", "sftp", "rsync", "mosh", "ssh-copy-id")

VERSION_LEADS = ("version", "versions", "v", "ver", "release", "build", "section", "clause", "firmware")
_ADDRESS_LEADS = (*HOST_LEADS, *REMOTE_COMMANDS, "ip", "address", "box")
SHARED_HOMES = ("shared", "public", "default", "user", "username", "runner", "linuxbrew", "node", "you", "me")
PHONE_LEADS = "phone|tel|mobile|cell|fax|call|whatsapp|telefon|téléphone|teléfono"
IPV6 = r"(?<!\w)[0-9a-f]{1,4}(?:::?[0-9a-f]{1,4}){1,7}(?:::)?(?!\w|:\w)"
PHONE = (
    r"(?<![\w.+/-])(?:\+\d(?:[ .()-]{0,2}\d){7,14}"  # international
    r"|(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[.-])\d{3}[ .-]\d{4}"  # North American
    r"|0[1-9]\d{0,3}[ -]\d{3,4}[ -]?\d{3,4}|0[1-9](?:[ .]\d\d){4}"  # with a trunk zero
    r")(?![\w-]|\.\d)"
)
ANNOUNCED_PHONE = rf"\b(?:{PHONE_LEADS})(?: number| me| is| at| on){{0,2}}[.:]? (\d(?:[ -]?\d){{8,14}})\b"
_HOMES = r"(?:(?<![\w.-])|(?<=/mnt/c))(?-i:/home/|/Users/)|[a-z]:[\\/]{1,2}users[\\/]{1,2}"
_LETTER = r"""[^\s/\\"'`<>${}%*\[\](),;:]"""
HOME = rf"(?:{_HOMES})({_LETTER}{{1,30}} {_LETTER}{{1,30}}(?=\\)|{_LETTER}+(?<!\.))"


def is_private_host(found: Found) -> bool:
    name = found.value.lower()
    if name.replace(".", "").isdigit() or ("." not in name and found.text[found.start - 1] not in "/@"):
        return False
    return (_is_addressed(found) or _is_bare_host(found)) and not _is_public(found)


def _is_public(found: Found) -> bool:
    name = found.value.lower()
    if name in PUBLIC_HOSTS or any(f".{name}".endswith(f".{domain}") for domain in PUBLIC_DOMAINS):
        return True
    *labels, ending = name.split(".")
    is_a_service = found.before.endswith("://") and not found.before.endswith(("http://", "https://"))
    is_logged_in_to = found.before.endswith("@") or found.follows(REMOTE_COMMANDS, within=3)
    if not labels or ending in _PRIVATE_ENDINGS or is_a_service or is_logged_in_to or _has_port(found):
        return False
    subdomains = labels[:-1]
    words = "-".join(subdomains).split("-")
    if any(word in _IN_HOUSE or has_digit(word) for word in words):
        return False
    is_a_site = not subdomains or (len(subdomains) == 1 and subdomains[0] in _PUBLISHED)
    return is_a_site or ending in ("org", "gov") or found.after.startswith(_MANUAL_PATHS)


def _is_addressed(found: Found) -> bool:
    """Whether it stands where only a host can: in a URL, or in a login's user@host."""
    if not found.before.endswith(("://", "@")) or found.after.startswith("@"):
        return False
    lead = found.before.split()[-1]
    scheme, is_url, user = lead.rpartition("://")
    if not is_url:
        is_remote = found.follows(REMOTE_COMMANDS, within=6) or found.after.startswith((":~", ":/"))
        return len(lead) > 1 and (is_remote or (lead.endswith("git@") and found.after.startswith(":")))
    if "/" in user or (not user and "@" in found.after.replace(" ", "/").partition("/")[0]):
        return False
    if "." in found.value:
        return not (scheme.endswith("file") or is_file_name(found.value))
    return found.value not in ("host", "hostname") and rules.holds_any(scheme[-20:].lower(), NETWORK_SCHEMES)


def _is_bare_host(found: Found) -> bool:
    *labels, ending = found.value.lower().split(".")
    if not labels or not all(labels) or found.after.startswith(("(", "[", "@")) or labels[0] in CODE_STEMS:
        return False
    if not found.value.endswith(ending) and not (found.value.isupper() and ending in ("com", "local", "corp")):
        return False
    if ending not in DOUBTFUL_ENDINGS:
        return ending in SURE_ENDINGS
    is_numbered = len(labels) > 1 and has_digit(labels[0][-1]) and len(labels[0]) > 2
    is_telling = any(label in HOST_LABELS for label in labels)
    return _has_port(found) or is_numbered or is_telling or found.follows(HOST_LEADS, within=2)


def _has_port(found: Found) -> bool:
    return found.after[:1] == ":" and found.after[1:3].isdigit()


def is_email(found: Found) -> bool:
    name, _, domain = found.value.rpartition("@")
    ending = domain.rpartition(".")[2]
    if not name or "." not in domain or not ending.isalpha() or len(ending) < 2 or is_file_name(domain):
        return False
    is_login = name == "git" or found.before.endswith("://") or found.follows(REMOTE_COMMANDS)
    return not is_login


def is_ipv4(found: Found) -> bool:
    parts = found.value.split(".")
    if len(parts) != 4 or not all(part.isdigit() and len(part) <= 3 and int(part) < 256 for part in parts):
        return False
    is_called_a_version = found.follows(VERSION_LEADS) or found.before.endswith(("==", ">=", "<=", "~=", "^"))
    if parts[0] in ("0", "127", "255") or is_called_a_version:
        return False
    # Few public addresses have only small numbers, so those are versions unless used as hosts.
    numbers = list(map(int, parts))
    is_small = numbers[0] != 10 and max(numbers[1:3]) < 20 and max(numbers) < 100
    has_port = found.after[:1] in (":", "/") and found.after[1:2].isdigit()
    return not is_small or has_port or found.before.endswith("://") or found.follows(_ADDRESS_LEADS, within=3)


def is_ipv6(found: Found) -> bool:
    address = found.value
    groups = [group for group in address.split(":") if group]
    if address.replace(":", "").isalpha() or (found.before.endswith("[") and found.before[-2:-1].isalnum()):
        return False
    is_short_form = address.count("::") == 1 and 2 <= len(groups) < 8 and len(groups[0]) == 4
    is_full_form = len(groups) == 8 and any(len(group) != 2 for group in groups)  # pairs are a fingerprint
    return (is_short_form or is_full_form) and address.strip("0:") not in ("", "1")


def is_phone(found: Found) -> bool:
    is_amount = found.value.count(".") == 1 or found.value.replace(" ", "").replace(".", "").endswith("00000")
    return not is_amount


def is_own_home(found: Found) -> bool:
    return found.value.lower() not in SHARED_HOMES and found.value not in rules.MARKS and not is_file_name(found.value)


RULES = (
    Rule(run_of("@._%+-", shortest=6, trim=".-@"), is_email, "@", CONTACT),
    Rule(run_of(".", shortest=7, trim="."), is_ipv4, ".", SERVER_IP, digits=4),
    Rule(IPV6, is_ipv6, ":", SERVER_IP),
    Rule(run_of("._-", shortest=2, trim="._-"), is_private_host, ".|://|@", HOST),
    Rule(PHONE, is_phone, mark=CONTACT, digits=8),
    Rule(ANNOUNCED_PHONE, cues=PHONE_LEADS, mark=CONTACT, digits=9),
    Rule(HOME, is_own_home, "/home/|/users/|\\users\\", USER),
)


def mask_details(text: str, known: str = "") -> str:
    """Masks every detail that the text `known` does not hold too."""
    for rule in RULES:
        unknown = [found for found in rule.find(text) if not holds(known, _spelling(found, rule.mark))]
        text = rules.cover_spans(text, [(found.start, found.end) for found in unknown], rule.mark)
    return text


def details_in(text: str) -> list[str]:
    """Each host, address, number and home folder that masking would take out of `text`."""
    spellings = [_spelling(found, rule.mark) for rule in RULES for found in rule.find(text)]
    return list(dict.fromkeys(spellings))


def _spelling(found: Found, mark: str) -> str:
    """The detail as it is looked up. A user's name goes with its home folder, unlike a mere word."""
    if mark != USER:
        return found.value
    lead = found.before.lower()
    return found.before[max(lead.rfind("home"), lead.rfind("users")) :] + found.value


def holds(known: str, detail: str) -> bool:
    """Whether `known` holds all of it: 10.0.0.1 is not in 10.0.0.12, nor bo@a.com in jo.bo@a.com."""
    known, detail = known.lower(), detail.lower()
    whole = rf"(?<![a-z0-9])(?<![a-z0-9][._+-]){re.escape(detail)}(?![._-]?[a-z0-9])"
    return detail in known and re.search(whole, known) is not None
