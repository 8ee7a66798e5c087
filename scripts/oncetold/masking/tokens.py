"""Credentials that give themselves away with no label: a vendor's prefix, or sheer randomness."""

from __future__ import annotations

from oncetold.masking.marks import CREDENTIAL
from oncetold.masking.rules import Found, Words
from oncetold.masking.shapes import has_digit, is_file_name, is_hex, looks_random, mixes_case, pieces

# Prefixes that nothing else starts with.
VENDORS = (
    "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "glrt-", "gldt-", "glptt-", "ATATT", "ATBB",
    "sk-ant-", "sk-proj-", "sk-svcacct-", "sk-or-", "gsk_", "pplx-", "AIza", "GOCSPX-", "ya29.",
    "xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xoxe", "xapp-", "xkeysib-",
    "sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_", "shpat_", "shpss_", "shpca_", "sq0atp-", "sq0csp-",
    "dop_v1_", "doo_v1_", "dor_v1_", "dckr_pat_", "pypi-AgE", "rubygems_", "lin_api_", "glsa_", "sntrys_", "PMAK-",
    "tskey-", "nfp_", "sbp_", "dp.pt.", "dp.st.", "hvs.", "AGE-SECRET-KEY-",
)  # fmt: skip
# Prefixes that ordinary names have too, so the rest must be random.
SHARED_PREFIXES = ("sk-", "sk_", "hf_", "npm_", "SG.", "SK", "key-", "dapi", "xai-", "r8_", "ntn_", "secret_", "eyJ")
AWS_PREFIXES = ("AKIA", "ASIA", "ABIA", "ACCA")
# What comes before random text that is public: a checksum, a public key, inline data.
PUBLIC_LEADS = ("sha1-", "sha256", "sha384", "sha512", "h1:", "base64,", "ssh-", "ecdsa-", "integrity", "checksum")


def is_vendor_token(found: Found) -> bool:
    word = found.value
    if word.startswith(AWS_PREFIXES):
        return len(word) == 20 and word.isalnum() and word.isupper()
    if word.startswith(VENDORS):
        body = max(pieces(word), key=len)
        return len(set(body)) > 4 and (has_digit(body) or mixes_case(body) or looks_random(body))
    return word.startswith(SHARED_PREFIXES) and _has_random_body(word) and not _is_public(found)


def _has_random_body(word: str) -> bool:
    body = word[4:]
    return len(body) >= 20 and not is_file_name(word) and (looks_random(body) or (is_hex(body) and has_digit(body)))


def is_bot_token(found: Found) -> bool:
    """Telegram's form: the bot's number, a colon and the secret."""
    number, _, secret = found.value.partition(":")
    return number[-8:].isdigit() and secret.startswith("AA") and len(secret) >= 30


def is_random_run(found: Found) -> bool:
    """Mixed case sets these apart from hashes and UUIDs, which a lesson may need."""
    word = found.value
    if not mixes_case(word) or is_hex(word) or _is_public(found) or max(map(len, pieces(word)), default=0) < 12:
        return False
    in_path = found.before.endswith((".", "/", ":")) and "/" in word + found.before[-1:]
    return not in_path and not any(len(piece) >= 12 and is_hex(piece) for piece in pieces(word)) and looks_random(word)


def _is_public(found: Found) -> bool:
    lead = "".join(found.before.split()[-2:]).lower()
    return any(map(lead.__contains__, PUBLIC_LEADS)) or found.value.lower().startswith(PUBLIC_LEADS)


RULES = (
    Words(CREDENTIAL, is_vendor_token, "_-.", shortest=20, trim="."),
    Words(CREDENTIAL, is_bot_token, "_-:", shortest=40, cues=":aa", trim=":"),
    Words(CREDENTIAL, is_random_run, "_-+/", shortest=32),
)
