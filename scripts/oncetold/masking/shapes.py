"""What a single value looks like: random, a password, or harmless."""

from __future__ import annotations

from oncetold.masking.rules import MARKS, Found

# The letters that commonly come after each letter in English words and in identifiers.
FOLLOWERS = {
    "a": "bcdgiklmnprstuvwxy", "b": "aeijloruy", "c": "acehikloprtu", "d": "adeilorsu", "e": "acdefglmnpqrstvwxy",
    "f": "aefilortuy", "g": "aeghilnorsu", "h": "aeiortu", "i": "abcdefglmnoprstvxz", "j": "aeosu", "k": "aeis",
    "l": "adeilostuy", "m": "abeilmopsu", "n": "acdefgiknostuvy", "o": "abcdfgiklmnoprstuvwx", "p": "aehiloprstuy",
    "q": "u", "r": "acdegikmnorstuvy", "s": "acehikopstuy", "t": "acehiloprstuy", "u": "abcdefgilmnprst",
    "v": "aeio", "w": "aehinor", "x": "ceipt", "y": "enops", "z": "aeio",
}  # fmt: skip
TERMS = (
    "aes argon base base64url bcrypt blake ed25519 es256 fido hs256 hs512 int md5 oauth pbkdf pkcs rs256 rsa scrypt "
    "sha uint utf uuid varchar x509 x86 1password auth0 python windows ubuntu postgres secp"
)
EXTENSIONS = (
    "bak c cfg conf cpp crt cs css csv db doc docx env gif go gz h html ini java jpeg jpg js json jsx key kt lock log "
    "md mjs p12 pdf pem php png pub py rb rs sh sql svg tf tgz toml ts tsx txt webp xlsx xml yaml yml zip "
    "cjs dart dll ipynb jar jsonl mdx mp4 proto ps1 scss snap svelte swift vue whl woff2"
)
_ABBREVIATIONS = (
    "aes api aws by cbc cfg cli cmd css ctx db dns ecdsa gcm html http https id io ipv is js json jwt of pkcs rsa sdk "
    "sha sql src ssh ssl str tcp tls to ui url utf uuid xml"
)
STAND_INS = ("your", "xxxx", "***", "...", "redacted", "placeholder", "changeme", "dummy")
SECRET_NAMES = ("password", "passwd", "pass", "pwd", "pw", "secret", "token", "key")
PATTERN_SIGNS = (".*", ".+", "\\s", "\\S", "\\w", "\\d", "\\b", "[^", "(?", "a-z", "A-Z", "0-9]", "*.", "**/")
SYMBOLS = "!#$%&*+?@^~"

MODEL_PREFIXES = ("claude-", "gpt-", "gemini-", "llama-")
TIME_SIGNS = str.maketrans("", "", "-:.+Z")
# What comes before random text that is public: a checksum, a public key, inline data.
PUBLIC_LEADS = ("sha1-", "sha256", "sha384", "sha512", "h1:", "base64,", "ssh-", "ecdsa-", "integrity", "checksum")
# Words that introduce the name of a thing, and the parts of a link that do.
ID_WORDS = "id ids uuid guid commit commits sha sha1 md5 hash digest etag rev revision fingerprint trace request"
ID_PATHS = ("/d/", "/folders/", "/archives/", "/design/", "/file/", "/gist.", "notion.", "youtu", "/commit", "/ipfs/")
ID_PREFIXES = ("toolu_", "msg_", "req_", "call_", "cus_", "price_", "prod_", "acct_", "evt_", "pi_", "org_", "user_")
NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789-_."


def pieces(value: str) -> list[str]:
    """The runs of letters and digits."""
    if value.isalnum():
        return [value]
    return "".join(char if char.isalnum() else " " for char in value).split()


def has_digit(value: str) -> bool:
    return any(map(value.__contains__, "0123456789"))


def mixes_letters_and_digits(value: str) -> bool:
    return has_digit(value) and value.lower() != value.upper()


def mixes_case(value: str) -> bool:
    return value != value.lower() and value != value.upper()


def has_inner_symbol(value: str) -> bool:
    return any(map(value.strip(SYMBOLS).__contains__, SYMBOLS))


def is_hex(value: str) -> bool:
    return not value.lower().strip("0123456789abcdef-")


def is_word_chain(value: str) -> bool:
    """Four or more words joined by hyphens, as generated passphrases are."""
    return value.count("-") >= 3 and not has_digit(value) and all(len(word) > 2 for word in value.split("-"))


def looks_random(value: str, usual_share: float = 0.6) -> bool:
    """Whether too few neighbouring characters pair up as they do in words and numbers."""
    pairs = [pair for piece in pieces(value) for pair in zip(piece, piece[1:])]
    return sum(_pair_up(*pair) for pair in pairs) < usual_share * len(pairs)


def _pair_up(first: str, second: str) -> bool:
    if first.isdigit() or not (first + second).isascii():
        return first.isdigit() == second.isdigit()
    return second.lower() in FOLLOWERS[first.lower()] and not (first.islower() and second.isupper())


def segments(value: str) -> list[str]:
    """The words and numbers of a name: parseHTTP2Frame has parse, HTTP, 2 and Frame."""
    found = []
    for piece in pieces(value):
        start = 0
        for at in range(1, len(piece)):
            left, right, beyond = piece[at - 1], piece[at], piece[at + 1 : at + 2]
            opens_a_word = right.isupper() and (left.islower() or beyond.islower())
            if opens_a_word or left.isdigit() != right.isdigit():
                found.append(piece[start:at])
                start = at
        found.append(piece[start:])
    return found


def is_random(value: str) -> bool:
    """Whether too little of it is made of words. Names in code, however terse, are mostly words."""
    if value.isalpha() and len(value) < (12 if mixes_case(value[1:]) else 16):  # most words, and quickly
        return False
    parts = [part for part in segments(value) if not (len(part) >= 4 and is_hex(part))]
    letters = sum(len(part) for part in parts if not part.isdigit())
    if letters < 5 or is_hex(value) or not value.isascii():
        return False
    in_words = sum(map(len, filter(_reads_as_a_word, parts)))
    changes = len(parts) - len(pieces(value))  # of case, or between letters and digits
    if changes >= 3 and (has_digit(value) or letters >= 12):
        is_shredded = changes >= 5 and sum(map(len, parts)) < 2.6 * len(parts)
        is_shredded = is_shredded or (len(value) >= 12 and value.isalnum() and looks_random(value, usual_share=0.5))
        return in_words < (0.7 if is_shredded else 0.5) * letters
    if value.isalnum() and len(value) >= 12 and has_digit(value.strip("0123456789")):
        return in_words < 0.7 * letters and looks_random(value)
    is_long = max(map(len, pieces(value))) >= (12 if has_digit(value) else 16)
    return is_long and in_words < 0.5 * letters and looks_random(value, usual_share=0.55)


def _reads_as_a_word(part: str) -> bool:
    word = part.lower()
    if f" {word} " in f" {_ABBREVIATIONS} ":
        return True
    can_be_said = len(word) >= 3 and not set(word[:4]).isdisjoint("aeiouy")
    return can_be_said and not looks_random(word, usual_share=0.76)


def has_random_piece(value: str) -> bool:
    return any(len(piece) >= 8 and is_random(piece) for piece in pieces(value))


def is_term(value: str) -> bool:
    """A technical word with a number in it, such as argon2id or sha256."""
    word = value.lower()
    endings = (word[len(term) :] for term in TERMS.split() if word.startswith(term))
    return any(len(end) <= 4 and (not end or end.lstrip("-_v")[:1].isdigit()) for end in endings)


def is_file_name(value: str) -> bool:
    return "." in value and value.rpartition(".")[2].lower() in EXTENSIONS.split()


def is_reference(value: str) -> bool:
    """Whether the value only stands for a secret: a variable, code, a pattern, a path or a blank."""
    lowered = value.lower()
    if value in MARKS or lowered in SECRET_NAMES or lowered.startswith(STAND_INS) or "://" in value:
        return True
    if value.endswith(STAND_INS) or value.startswith(("${", "$(", "{", "<", "[", "%(", "%s", "#{", "./", "../", "~/")):
        return True
    if any(map(value.__contains__, PATTERN_SIGNS)):
        return True
    return _is_variable(value) or _is_code(value) or (_is_path(value) and not looks_random(value))


def _is_variable(value: str) -> bool:
    name = value.lstrip("$%").rstrip("%").replace("env:", "")
    if not name.isidentifier():
        return value[:1] == "$" and name.isdigit() and len(name) == 1
    if name != value:
        return name.isupper() or not has_digit(name)
    return not has_digit(name) and (("_" in name and name.isupper()) or name.lower().endswith(SECRET_NAMES))


def _is_code(value: str) -> bool:
    name = value.replace("[", "(").replace("<", "(").partition("(")[0]
    is_name = all(part.isidentifier() for part in name.split("."))
    if is_name and name != value and ("." in name or value.endswith("(")):
        return True
    return is_name and (name != value or "." in name) and not has_digit(name) and not looks_random(name)


def _is_path(value: str) -> bool:
    return value.startswith("/") or is_file_name(value) or ("/" in value and value.islower() and not has_digit(value))


def looks_like_password(value: str) -> bool:
    """Whether a person might have made it up as one, where no word of a sentence would look like that."""
    if len(value) < 5 or is_reference(value) or is_term(value):
        return False
    if len(pieces(value)) > 1 and any(piece.isdigit() for piece in pieces(value)) and value.islower():
        return any(map(value.__contains__, SYMBOLS)) or not value[0].isdigit()  # not "12-character"
    odd = mixes_letters_and_digits(value) or has_inner_symbol(value) or value.isdigit()
    return odd or (len(value) >= 10 and looks_random(value))


def looks_like_token(value: str) -> bool:
    """Whether a machine might have issued it."""
    if len(value) < 8 or is_reference(value) or is_term(value):
        return False
    if len(value) >= 16 and (is_hex(value) or looks_random(value)):
        return True
    return any(len(piece) >= 8 and mixes_letters_and_digits(piece) and not is_term(piece) for piece in pieces(value))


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
