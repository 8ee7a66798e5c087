"""People's text: files in the encoding and line ends that they came with, and whole phrases in them."""

from __future__ import annotations

from oncetold.core import files

_MARKS = ((b"\xef\xbb\xbf", "utf-8"), (b"\xff\xfe", "utf-16-le"), (b"\xfe\xff", "utf-16-be"))
WESTERN = "cp1252"
_STRAY_BYTES = range(0xDC80, 0xDD00)  # where surrogateescape keeps the bytes that it cannot decode
_NEVER_WESTERN = (
    rb"[^\0-\x7f\x85\x91-\x97\x9a\x9e\xa0\xab\xbb]{5}|[\x81-\x83].[\x81-\x83]",  # a word of another script
    rb"[a-z\xc0-\xff][\x81\x8d\x8f\x90\x9d\xb3\xb9\xbe\xbf][a-z\xc0-\xff]",  # a sign inside a word
    rb"(?s:\A(?=.*[\x9a\x9e\xfd]).*(\xec[a-z]|\xe8[aeiou\xed]|\xf8[ei\xed]))",  # Czech or Croatian
    rb"[\xe7\xfc][a-z]{0,9}[\xf0\xfd\xfe]",  # Turkish
)
HOW_TO_CONVERT = "save it as UTF-8 first, or ask your agent for an oncetold repair, which converts it"

# What Windows saves as "ANSI" around the world, and the commonest others.
CODE_PAGES = (
    *(WESTERN, "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("cp932", "gb18030", "cp949", "cp950", "euc_jp", "koi8_r", "iso8859_2"),
)
_STRAYS_AS_WESTERN = {0xDC00 + byte: bytes([byte]).decode(WESTERN, "replace") for byte in range(128, 256)}

_FIRST_UNSPACED = "\u2e80"  # from here on, scripts do not part their words with spaces
_MAX_EMPHASIS = 200


class TextFile:
    """`encode(text)` gives back the very bytes that were read, however odd they are.

    No code page is guessed here, since a command and a hook, which has no libraries, must read a file alike.
    Bytes that are neither Unicode nor Windows-1252 are carried through unread. `codepages` proposes a reading.
    """

    def __init__(self, data: bytes) -> None:
        self.mark, self.encoding = next(((m, name) for m, name in _MARKS if data.startswith(m)), (b"", ""))
        body = data[len(self.mark) :]
        self.encoding = self.encoding or _unmarked_encoding(body)
        self._odd_byte = b""
        if self.encoding.startswith("utf-16") and len(body) % 2:
            body, self._odd_byte = body[:-1], body[-1:]
        self._errors = "surrogatepass" if self.encoding.startswith("utf-16") else "surrogateescape"
        self.text = body.decode(self.encoding, self._errors)

    @property
    def has_stray_bytes(self) -> bool:
        return self._errors == "surrogateescape" and has_stray_bytes(self.text)

    @property
    def is_unicode(self) -> bool:
        return self.encoding != WESTERN and not self.has_stray_bytes

    def can_hold(self, text: str) -> bool:
        """Whether `text` can be written with no second encoding getting into the file."""
        if self.has_stray_bytes:
            return all(char.isascii() for char in set(text) - set(self.text))
        return self._can_encode(text)

    def _can_encode(self, text: str) -> bool:
        try:
            text.encode(self.encoding, self._errors)
        except UnicodeEncodeError:
            return False
        return True

    def encode(self, text: str) -> bytes:
        """A character that a Windows-1252 file cannot hold goes in as UTF-8, which `readable` reads back."""
        if self._can_encode(text):
            return self.mark + text.encode(self.encoding, self._errors) + self._odd_byte
        encodings = {char: self.encoding if self._can_encode(char) else "utf-8" for char in set(text)}
        return b"".join([char.encode(encodings[char], self._errors) for char in text])


def _unmarked_encoding(data: bytes) -> str:
    if len(data) >= 4 and data[1] == data[3] == 0 and data[0] and data[2]:
        return "utf-16-le"
    if data.isascii() or not data.decode("utf-8", "ignore").isascii():
        return "utf-8"
    return "utf-8" if is_garbled(data.decode("utf-8", "surrogateescape")) else WESTERN


def has_stray_bytes(text: str) -> bool:
    if text.isascii():
        return False
    try:
        text.encode()
    except UnicodeEncodeError:
        return True
    return False


def is_garbled(text: str) -> bool:
    """Whether its stray bytes make nonsense as Windows-1252. In doubt they do not: release 0.1.0 read them so."""
    if not has_stray_bytes(text):
        return False
    import re

    strays_alone = re.sub("[^\0-\x7f\udc80-\udcff]", "", text).encode("ascii", "surrogateescape")
    return re.search(b"|".join(_NEVER_WESTERN), strays_alone) is not None


def read_text(path: str, limit: int = files.MAX_FILE_BYTES) -> str | None:
    data = files.read(path, limit)
    return None if data is None else TextFile(data).text


def newline_of(text: str) -> str:
    windows = text.count("\r\n")
    counts = {"\n": text.count("\n") - windows, "\r\n": windows, "\r": text.count("\r") - windows}
    return max(counts, key=counts.__getitem__)


def with_newline(text: str, newline: str = "\n") -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\n", newline)


def readable(text: str) -> str:
    """Fit to show: stray bytes read as Windows-1252, and nothing that could steer a terminal or hide words."""
    if text.isprintable():
        return text
    return "".join(map(_readable_character, with_newline(text)))


def _readable_character(char: str) -> str:
    code = ord(char)
    if code in _STRAY_BYTES:
        return bytes([code - 0xDC00]).decode(WESTERN, "replace")
    if char.isprintable() or char in "\n\t\u200c\u200d\u00a0\u202f\u3000":
        return char
    if char.isspace():
        return " "
    return char if 0x1F000 <= code < 0x20000 else ""  # emoji newer than this Python


def one_line(text: str, limit: int | None = None) -> str:
    line = " ".join(readable(text).split())
    return line if limit is None or len(line) <= limit else line[: limit - 1].rstrip() + "…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def likely_code_pages(data: bytes) -> list[str]:
    """The likeliest first. On a line or two it is often wrong, so show the result before anything is written."""
    lines = [line for line in data.splitlines() if has_stray_bytes(_as_utf8(line))]
    sample = b"\n".join(lines)
    if not is_garbled(_as_utf8(sample)):  # the library cannot tell Windows-1252 from the other Latin code pages
        return [WESTERN, "cp1250", "cp1254"]
    from charset_normalizer import from_bytes

    matches = from_bytes(sample, cp_isolation=list(CODE_PAGES), preemptive_behaviour=False)
    return [match.encoding for match in matches]


def decoded(data: bytes, code_page: str, errors: str = "strict") -> str:
    """What is UTF-8 already stays as it is: release 0.1.0 added such text to files in any encoding."""
    lines = []
    for line in data.splitlines(keepends=True):
        text = _as_utf8(line)
        if code_page == WESTERN or not has_stray_bytes(text):
            lines.append(text.translate(_STRAYS_AS_WESTERN))
        else:
            lines.append(line.decode(code_page, errors))
    return "".join(lines)


def _as_utf8(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def comparable(text: str) -> str:
    if not text.isascii():
        import unicodedata

        text = unicodedata.normalize("NFC", text).replace("’", "'")
    return " ".join(text.casefold().split())


def positions_of(phrase: str, text: str) -> list[int]:
    """Both must be `comparable` already."""
    found = []
    at = text.find(phrase) if phrase else -1
    while at >= 0:
        end = at + len(phrase)
        runs_on = _runs_on(text, at - 1, -1, phrase[0]) or _runs_on(text, end, 1, phrase[-1])
        if not (runs_on or _has_a_lone_underscore(text, at, end)):
            found.append(at)
        at = text.find(phrase, end)
    return found


def count_of(phrase: str, text: str) -> int:
    return len(positions_of(phrase, text))


def _has_a_lone_underscore(text: str, at: int, end: int) -> bool:
    """As a name in code has, such as `_print` or `print_`. Emphasis has a second one nearby."""
    if text[at - 1 : at] == "_" and text[at].isalnum():
        rest = text[end : end + _MAX_EMPHASIS] + " "
        return not any(f"_{follower}" in rest for follower in " .,;:!?)*")
    if text[end : end + 1] == "_" and text[end - 1].isalnum():
        return " _" not in " " + text[max(0, at - _MAX_EMPHASIS) : at]
    return False


def _runs_on(text: str, at: int, step: int, edge: str) -> bool:
    """Whether the word goes on at this place. An underscore joins in snake_case, but not in _emphasis_."""
    while 0 <= at < len(text) and text[at] == "_":
        at += step
    return 0 <= at < len(text) and all(char.isalnum() and char < _FIRST_UNSPACED for char in (text[at], edge))
