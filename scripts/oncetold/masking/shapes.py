"""What a single value looks like: random, a password, or harmless."""

from __future__ import annotations

import re

from oncetold.masking.rules import MARKS, Found, holds_any, listed

# The letters that commonly come after each letter in English words and in identifiers.
FOLLOWERS = {
    "a": "bcdgiklmnprstuvwxy", "b": "aeijloruy", "c": "acehikloprtu", "d": "adeilorsu", "e": "acdefglmnpqrstvwxy",
    "f": "aefilortuy", "g": "aeghilnorsu", "h": "aeiortu", "i": "abcdefglmnoprstvxz", "j": "aeosu", "k": "aeis",
    "l": "adeilostuy", "m": "abeilmopsu", "n": "acdefgiknostuvy", "o": "abcdfgiklmnoprstuvwx", "p": "aehiloprstuy",
    "q": "u", "r": "acdegikmnorstuvy", "s": "acehikopstuy", "t": "acehiloprstuy", "u": "abcdefgilmnprst",
    "v": "aeio", "w": "aehinor", "x": "ceipt", "y": "enops", "z": "aeio",
}  # fmt: skip
TERMS = listed(
    "aes argon base base64url bcrypt blake ed25519 es256 fido hs256 hs512 int md5 oauth pbkdf pkcs "
    "rs256 rsa scrypt sha uint utf uuid varchar x509 x86 1password auth0 python windows ubuntu "
    "postgres secp"
)
EXTENSIONS = listed(
    "bak c cfg conf cpp crt cs css csv db doc docx env gif go gz h html ini java jpeg jpg js json "
    "jsx key kt lock log md mjs p12 pdf pem php png pub py rb rs sh sql svg tf tgz toml ts tsx txt "
    "webp xlsx xml yaml yml zip cjs dart dll exs ipynb jar jsonl mdx mp4 patch proto ps1 scss snap "
    "svelte swift vue whl woff2"
)
_ABBREVIATIONS = listed(
    "aes api aws by cbc cfg cli cmd css ctx db dns ecdsa gcm html http https id io ipv is js json "
    "jwt of pkcs rsa sdk sha sql src ssh ssl str tcp tls to ui url utf uuid xml"
)
BLANKS = ("your", "xxxx", "***", "...", "redacted", "placeholder", "changeme", "dummy")
SECRET_NAMES = ("password", "passwd", "pass", "pwd", "pw", "secret", "token", "key")
PATTERN_SIGNS = (".*", ".+", "\\s", "\\S", "\\w", "\\d", "\\b", "[^", "(?", "a-z", "A-Z", "0-9]", "*.", "**/")
SYMBOLS = "!#$%&*+?@^~"

# PROJ-12345, FR-20260115-003, LRN-20260115-K7M2, or a branch such as PROJ-12-add-login.
_TICKET = r"(?=\d*[A-Z])[A-Z0-9]{1,10}-(\d{1,8}|\d{8}-\w{1,6})[a-z-]*"
_TIME_STAMP = r"[\d-]{8}(?:[\d-]{2})?T[\d:.+Z-]*"
MODEL_PREFIXES = ("claude-", "gpt-", "gemini-", "llama-")
# What comes before random text that is public: a checksum, a public key, inline data.
PUBLIC_LEADS = ("sha1-", "sha256", "sha384", "sha512", "h1:", "base64,", "ssh-", "ecdsa-", "integrity", "checksum")
# Words that introduce the name of a thing, and the parts of a link that do.
ID_WORDS = listed(
    "id ids uuid guid commit commits sha sha1 md5 hash digest etag rev revision fingerprint trace request"
)
ID_PATHS = listed("/d/ /folders/ /archives/ /design/ /file/ /gist. notion. youtu /commit /ipfs/")
ID_PREFIXES = listed("toolu_ msg_ req_ call_ cus_ price_ prod_ acct_ evt_ pi_ org_ user_")
# Words that follow "the password is" in a sentence that gives nothing away.
COMMON = listed(
    "about after again all already also and any anything are was bad because been before being blank both broken but "
    "can case-sensitive change check correct default different does don't done empty every false field file fine "
    "first flag for form from get gone good has have here hidden how incorrect inside instead into invalid its just "
    "keep kept last leave lives log login long longer lost make mandatory more most must needs never new next none "
    "not nothing now null off okay old once one only optional other our out over per plain please private public put "
    "read reset right run safe same secret secure see sensitive sent set short should shown something still str "
    "string strong that the their them then there these they this those too true try under unique unset use user "
    "valid very via visible weak what when where which who why will with without work written wrong yes yet you your "
    "falsch nicht das der die ein faux pas les une dans incorrecta incorrecto una los errada não sbagliata non nie"
)


def pieces(value: str) -> list[str]:
    """The runs of letters and digits."""
    return re.findall(r"[^\W_]+", value)


def has_digit(value: str) -> bool:
    return re.search("[0-9]", value) is not None


def mixes_letters_and_digits(value: str) -> bool:
    return has_digit(value) and value.lower() != value.upper()


def mixes_case(value: str) -> bool:
    return value != value.lower() and value != value.upper()


def has_inner_symbol(value: str) -> bool:
    return holds_any(value.strip(SYMBOLS), SYMBOLS)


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
    return re.findall(r"[0-9]+|[A-Z]+(?=[A-Z][^\W\d_A-Z])|[A-Z]?[^\W\d_A-Z]+|[A-Z]+", value)


def is_random(value: str) -> bool:
    """Whether too little of it is made of words. Names in code, however terse, are mostly words."""
    longest_word = 11 if mixes_case(value[1:]) else 15
    if value.isalpha() and len(value) <= longest_word:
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
    if word in _ABBREVIATIONS:
        return True
    can_be_said = len(word) >= 3 and not set(word[:4]).isdisjoint("aeiouy")
    return can_be_said and not looks_random(word, usual_share=0.76)


def has_random_piece(value: str) -> bool:
    return any(len(piece) >= 8 and is_random(piece) for piece in pieces(value))


def is_term(value: str) -> bool:
    """A technical word with a number in it, such as argon2id or sha256."""
    word = value.lower()
    endings = (word[len(term) :] for term in TERMS if word.startswith(term))
    return any(len(end) <= 4 and (not end or end.lstrip("-_v")[:1].isdigit()) for end in endings)


def is_file_name(value: str) -> bool:
    return "." in value and value.rpartition(".")[2].lower() in EXTENSIONS


def is_reference(value: str) -> bool:
    """Whether it only stands for a secret: a variable, code, a pattern, a path or a blank."""
    lowered = value.lower()
    is_blank = lowered in SECRET_NAMES or lowered.startswith(BLANKS) or value.endswith(BLANKS)
    is_a_template = value.startswith(("${", "$(", "{", "<", "[", "%(", "%s", "#{"))
    if value in MARKS or is_blank or is_a_template or holds_any(value, PATTERN_SIGNS):
        return True
    if _is_variable(value) or _is_code(value) or "://" in value or value.startswith(("./", "../", "~/")):
        return True
    has_folders = value.startswith("/") or ("/" in value and value.islower() and not has_digit(value))
    return (has_folders or is_file_name(value)) and not looks_random(value)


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


def looks_like_password(value: str) -> bool:
    """Whether it could be a person's password, and could not be a word of a sentence."""
    if len(value) < 5 or is_reference(value) or is_term(value):
        return False
    if len(pieces(value)) > 1 and any(piece.isdigit() for piece in pieces(value)) and value.islower():
        return holds_any(value, SYMBOLS) or not value[0].isdigit()  # not "12-character"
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
    return is_a_date_format or is_term(word) or re.fullmatch(f"{_TICKET}|{_TIME_STAMP}", word) is not None


def is_compound_name(value: str) -> bool:
    """Whether it is named like a class, branch or migration: bg-amber-900, 0042_add_users."""
    parts = re.split("[-_]+", value.strip("-_"))
    is_numbered = re.fullmatch(r"V?\d+", parts[0]) is not None
    if len(parts) < 2 or (mixes_case(value) and not is_numbered):  # Otter-Maple-42 is a password
        return False
    words = [part for part in parts if re.fullmatch(r"[A-Za-z]{3,}\d{0,2}", part) and is_worded(part)]
    odd = [part for part in set(parts) - set(words) if not re.fullmatch(r"\d+|[A-Za-z]{1,5}|\w{1,3}", part)]
    has_a_revision = len(odd) == 1 and len(words) > 1 and len(odd[0]) <= 12 and is_hex(odd[0])
    is_mostly_words = 2 * len("".join(words)) > sum(map(str.isalpha, value))
    return is_mostly_words and (not odd or has_a_revision)


def is_worded(value: str) -> bool:
    """Whether most of its letters are in words, as in getUserById or sqlite3."""
    parts = [part for part in segments(value) if not part.isdigit()]
    words = [part for part in parts if _reads_as_a_word(part) or (len(part) > 2 and not looks_random(part))]
    return sum(map(len, words)) > 0.7 * sum(map(len, parts))


def is_in_file_name(found: Found) -> bool:
    rest_of_name = re.split(r"[^\w.-]", found.after, maxsplit=1, flags=re.ASCII)[0]
    return is_file_name(found.value + rest_of_name.rstrip("."))


def is_harmless(found: Found) -> bool:
    """Whether random text is a known form, part of a file's name, public data or an id."""
    word = found.value
    if (is_known_form(word) and not has_random_piece(word.partition("-")[2])) or is_in_file_name(found):
        return True
    lead = "".join(found.before.split()[-2:]).lower()
    if holds_any(lead, PUBLIC_LEADS) or word.lower().startswith(PUBLIC_LEADS):
        return True
    # An id shows by its own form, by the link that it is part of, or by a word just before it.
    is_ulid = len(word) == 26 and word.startswith("01") and word.isupper()
    if is_ulid or (word.startswith(ID_PREFIXES) and len(word) <= 36):
        return True
    link = found.before.rpartition(" ")[2]
    if holds_any(link + word, ID_PATHS) and ("?" not in link or link.endswith("?v=")):
        return True
    words = pieces(found.before[-30:].replace("Id", " id").lower())[-3:]
    names_a_secret = holds_any("".join(words), ("session", "secret", "pass", "token", "key"))
    return not names_a_secret and any(word in ID_WORDS for word in words)
