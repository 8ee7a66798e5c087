"""What points at a person or a machine: e-mail, phone, IP address, host and home folder."""

from __future__ import annotations

from oncetold.masking.hosts import HOST_LEADS, REMOTE_COMMANDS, is_private_host
from oncetold.masking.marks import CONTACT, HOST, MARKS, SERVER_IP, USER
from oncetold.masking.rules import Found, Pattern, Words, cover_spans
from oncetold.masking.shapes import is_file_name

VERSION_LEADS = ("version", "versions", "v", "ver", "release", "build", "section", "clause", "firmware")
_ADDRESS_LEADS = (*HOST_LEADS, *REMOTE_COMMANDS, "ip", "address", "box")
SHARED_HOMES = ("shared", "public", "default", "user", "username", "runner", "linuxbrew", "node", "you", "me")
PHONE_LEADS = ("phone", "tel", "mobile", "cell", "fax", "call", "whatsapp", "telefon", "téléphone", "teléfono")
IPV6 = r"(?<!\w)[0-9a-f]{1,4}(?:::?[0-9a-f]{1,4}){1,7}(?:::)?(?!\w|:\w)"
PHONE = (
    r"(?<![\w.+/-])(?:\+\d(?:[ .()-]{0,2}\d){7,14}"  # international
    r"|(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[.-])\d{3}[ .-]\d{4}"  # North American
    r"|0[1-9]\d{0,3}[ -]\d{3,4}[ -]?\d{3,4}|0[1-9](?:[ .]\d\d){4}"  # with a trunk zero
    r")(?![\w-]|\.\d)"
)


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
    return parts[0] not in ("0", "127", "255") and not _is_version(found, list(map(int, parts)))


def _is_version(found: Found, numbers: list[int]) -> bool:
    """Said to be one, or made of small numbers, as few public addresses are, and not used as an address."""
    if found.follows(VERSION_LEADS) or found.before.endswith(("==", ">=", "<=", "~=", "^")):
        return True
    has_port = found.after[:1] in (":", "/") and found.after[1:2].isdigit()
    is_addressed = has_port or found.before.endswith("://") or found.follows(_ADDRESS_LEADS, within=3)
    return numbers[0] != 10 and max(numbers[1:3]) < 20 and max(numbers) < 100 and not is_addressed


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
    return found.value.lower() not in SHARED_HOMES and found.value not in MARKS and not is_file_name(found.value)


def _has_many_colons(text: str) -> bool:
    return any(word.count(":") >= 7 for word in text.split())


def has_phone_digits(text: str) -> bool:
    """Whether eight digits come in a row, once the separators of a phone number are left out."""
    zeroed = text.encode("ascii", "replace").translate(bytes.maketrans(b"123456789", b"0" * 9), b" .()-")
    return b"0" * 8 in zeroed


HOME = r"(?:(?<![\w.-])|(?<=/mnt/c))(?-i:/home/|/Users/)|[a-z]:[\\/]{1,2}users[\\/]{1,2}"
NAME = r"""[^\s/\\"'`<>${}%*\[\](),;:]"""

RULES = (
    Words(CONTACT, is_email, "@._%+-", shortest=6, cues="@", trim=".-@"),
    Words(SERVER_IP, is_ipv4, ".", shortest=7, cues=".", trim="."),
    Pattern(SERVER_IP, ":", IPV6, is_ipv6, when=lambda text: "::" in text or _has_many_colons(text)),
    Words(HOST, is_private_host, "._-", shortest=2, cues=".|://|@", trim="._-"),
    Pattern(CONTACT, "", PHONE, is_phone, when=has_phone_digits),
    Pattern(CONTACT, "|".join(PHONE_LEADS), r"\b<cue>(?: number| me| is| at| on){0,2}[.:]? (\d(?:[ -]?\d){8,14})\b",
            when=has_phone_digits),
    Pattern(USER, "/home/|/users/|\\users\\", rf"(?:{HOME})({NAME}{{1,30}} {NAME}{{1,30}}(?=\\)|{NAME}+(?<!\.))",
            is_own_home),
)  # fmt: skip


def mask_details(text: str, known: str = "") -> str:
    """Masks every detail that the text `known` does not hold too."""
    for rule in RULES:
        unknown = [found for found in rule.find(text) if not holds(known, _spelling(found, rule.mark))]
        text = cover_spans(text, [(found.start, found.end) for found in unknown], rule.mark)
    return text


def details_in(text: str) -> list[str]:
    """Each host, address, number and home folder that masking would take out of `text`."""
    spellings = [_spelling(found, rule.mark) for rule in RULES for found in rule.find(text)]
    return list(dict.fromkeys(spellings))


def _spelling(found: Found, mark: str) -> str:
    """A user's name is known only as a home folder: the same word in a sentence gives no path away."""
    if mark != USER:
        return found.value
    lead = found.before.lower()
    return found.before[max(lead.rfind("home"), lead.rfind("users")) :] + found.value


def holds(known: str, detail: str) -> bool:
    """Whether `detail` stands whole in `known`: 10.0.0.1 is not in 10.0.0.12, nor bo@a.com in jo.bo@a.com."""
    if not known:
        return False
    known, detail = known.lower(), detail.lower()
    start = known.find(detail)
    while start >= 0:
        end = start + len(detail)
        before = known[max(start - 2, 0) : start].rstrip(".-_+")[-1:]
        after = known[end : end + 2].lstrip(".-_")[:1]
        if not any(char.isascii() and char.isalnum() for char in before + after):
            return True
        start = known.find(detail, end)
    return False
