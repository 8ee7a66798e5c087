"""What may look random and is known to be no secret. Whatever is not listed here is masked."""

from __future__ import annotations

from oncetold.masking.rules import Found
from oncetold.masking.shapes import has_random_piece, is_file_name, is_term, mixes_letters_and_digits

MODEL_PREFIXES = ("claude-", "gpt-", "gemini-", "llama-")
TIME_SIGNS = str.maketrans("", "", "-:.+Z")
# What comes before random text that is public: a checksum, a public key, inline data.
PUBLIC_LEADS = ("sha1-", "sha256", "sha384", "sha512", "h1:", "base64,", "ssh-", "ecdsa-", "integrity", "checksum")
# Words that introduce the name of a thing, and the parts of a link that do.
ID_WORDS = "id ids uuid guid commit commits sha sha1 md5 hash digest etag rev revision fingerprint trace request"
ID_PATHS = ("/d/", "/folders/", "/archives/", "/design/", "/file/", "/gist.", "notion.", "youtu", "/commit", "/ipfs/")
ID_PREFIXES = ("toolu_", "msg_", "req_", "call_", "cus_", "price_", "prod_", "acct_", "evt_", "pi_", "org_", "user_")
NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789-_."


def is_known_form(word: str) -> bool:
    """Ticket and lesson ids, time stamps, model names and technical terms."""
    if word.startswith(("loop-", *MODEL_PREFIXES)):
        return not any(len(part) >= 8 and mixes_letters_and_digits(part) for part in word.split("-"))
    is_a_date_format = not word.strip("yMdHhmsSTZ-_")
    return is_a_date_format or is_term(word) or _is_ticket(word) or _is_time_stamp(word)


def _is_ticket(word: str) -> bool:
    """PROJ-12345, FR-20260115-003, or a branch such as PROJ-12-add-login."""
    project, *numbers = word.rstrip("abcdefghijklmnopqrstuvwxyz-").split("-")
    if not (numbers and project.isupper() and project.isalnum() and len(project) <= 10):
        return False
    if len(numbers) == 2:
        return len(numbers[0]) == 8 and numbers[0].isdigit() and len(numbers[1]) <= 6
    return len(numbers) == 1 and numbers[0].isdigit() and len(numbers[0]) <= 8


def _is_time_stamp(word: str) -> bool:
    return word.find("T") in (8, 10) and word.replace("T", "").translate(TIME_SIGNS).isdigit()


def is_in_file_name(found: Found) -> bool:
    after = found.after.lower()
    ending = after[: len(after) - len(after.lstrip(NAME_CHARACTERS))].rstrip(".")
    return is_file_name(found.value + ending)


def is_public_data(found: Found) -> bool:
    lead = "".join(found.before.split()[-2:]).lower()
    return any(map(lead.__contains__, PUBLIC_LEADS)) or found.value.lower().startswith(PUBLIC_LEADS)


def is_an_id(found: Found) -> bool:
    """By its own form, by the link that it is part of, or by a word just before it."""
    word = found.value
    is_ulid = len(word) == 26 and word.startswith("01") and word.isupper()
    if is_ulid or (word.startswith(ID_PREFIXES) and len(word) <= 36):
        return True
    attached = found.before.rpartition(" ")[2]
    if any(map((attached + word).__contains__, ID_PATHS)) and ("?" not in attached or attached.endswith("?v=")):
        return True
    lead = found.before[-30:].replace("Id", " id").lower()
    words = "".join([char if char.isalnum() else " " for char in lead]).split()[-3:]
    if any(map("".join(words).__contains__, ("session", "secret", "pass", "token", "key"))):
        return False
    return any(word in ID_WORDS.split() for word in words)


def is_harmless(found: Found) -> bool:
    if is_known_form(found.value) and not has_random_piece(found.value.partition("-")[2]):
        return True
    return is_in_file_name(found) or is_public_data(found) or is_an_id(found)
