"""People's text: files that keep their bytes, text that is fit to show, and whole phrases in it."""

from __future__ import annotations

import codecs
import re
import unicodedata

from oncetold.core import files
from oncetold.core.errors import Problem

MAX_TEXT_BYTES = 4 * 2**20  # of a file whose text checks read
HOW_TO_CONVERT = "save it as UTF-8 first, or ask your agent for an oncetold repair, which converts it"

_WESTERN = "cp1252"
# What Windows saves as "ANSI" around the world, and the commonest others.
_CODE_PAGES = (
    *(_WESTERN, "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("cp932", "gb18030", "cp949", "cp950", "euc_jp", "koi8_r", "iso8859_2"),
)

_BYTE_ORDER_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_UNMARKED = {"utf-16-le": rb"([^\0]\0){2}", "utf-16-be": rb"(\0[^\0]){2}"}  # some stored lessons are in such files
_STRAY_BYTES = range(0xDC80, 0xDD00)  # where surrogateescape keeps the bytes that it cannot decode
_FIRST_UNSPACED = "\u2e80"  # from here on, scripts do not part their words with spaces
_MAX_EMPHASIS = 200


class TextFile:
    """A file's bytes as UTF-8, or as its byte order mark says. `encode(file.text)` gives back those very bytes.

    Any that do not decode stay in `text` as stray bytes, which `readable` shows as Windows-1252.
    """

    def __init__(self, data: bytes) -> None:
        self.mark = next(filter(data.startswith, _BYTE_ORDER_MARKS), b"")
        self.encoding = _BYTE_ORDER_MARKS.get(self.mark, "utf-8")
        for encoding, start in _UNMARKED.items():
            if re.match(start, data) and not self.mark:
                self.encoding = encoding
        is_wide = self.encoding != "utf-8"
        end = len(data) - len(data) % 2 if is_wide else len(data)
        self._odd_byte = data[end:]
        self._errors = "surrogatepass" if is_wide else "surrogateescape"
        self.text = data[len(self.mark) : end].decode(self.encoding, self._errors)

    @property
    def is_unicode(self) -> bool:
        """False for an older code page, and for UTF-32 and the like, which start with a null."""
        return not (has_stray_bytes(self.text) or self.text.startswith("\0"))

    def can_hold(self, text: str) -> bool:
        """Whether `text` can be written with no second encoding getting into the file."""
        if self.is_unicode:
            return not has_stray_bytes(text)
        return all(char.isascii() or ord(char) in _STRAY_BYTES for char in set(text) - set(self.text))

    def encode(self, text: str) -> bytes:
        if not self.can_hold(text):
            raise Problem(f"a file that is not in UTF-8 cannot hold this text; {HOW_TO_CONVERT}")
        return self.mark + text.encode(self.encoding, self._errors) + self._odd_byte


def has_stray_bytes(text: str) -> bool:
    return not text.isascii() and re.search("[\ud800-\udfff]", text) is not None


def likely_code_pages(data: bytes) -> list[str]:
    """Guesses the encoding, the likeliest first. It needs a library, which hooks lack."""
    from charset_normalizer import from_bytes

    sample = b"\n".join(line for line in data.splitlines() if not TextFile(line).is_unicode)
    matches = from_bytes(sample, cp_isolation=list(_CODE_PAGES), preemptive_behaviour=False)
    ranked = sorted(matches, key=lambda match: (match.chaos, -match.coherence, match.encoding != _WESTERN))
    return [match.encoding for match in ranked]


def decoded_in_any_encoding(data: bytes) -> str:
    """Guesses the code page, so use it outside hooks, for text that is never written back."""
    file = TextFile(data)
    if file.is_unicode:
        return file.text
    return decoded(data, next(iter(likely_code_pages(data)), _WESTERN), "replace")


def decoded(data: bytes, code_page: str, errors: str = "strict") -> str:
    """Converts from the code page, but leaves the UTF-8 that earlier releases added to any file."""
    lines = []
    for line in data.splitlines(keepends=True):
        text = line.decode("utf-8", "surrogateescape")
        if code_page == _WESTERN or not has_stray_bytes(text):
            lines.append(_with_strays_as_western(text))
        else:
            lines.append(line.decode(code_page, errors))
    return "".join(lines)


def _with_strays_as_western(text: str) -> str:
    return re.sub("[\udc80-\udcff]", lambda stray: bytes([ord(stray[0]) & 0xFF]).decode(_WESTERN, "replace"), text)


def read_text(path: str, limit: int = files.MAX_FILE_BYTES) -> str | None:
    data = files.read(path, limit)
    return None if data is None else TextFile(data).text


def newline_of(text: str) -> str:
    """The line end that the text uses most."""
    windows = text.count("\r\n")
    counts = {"\n": text.count("\n") - windows, "\r\n": windows, "\r": text.count("\r") - windows}
    return max(counts, key=counts.__getitem__)


def with_newline(text: str, newline: str = "\n") -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\n", newline)


def text_unless_binary(data: bytes) -> str | None:
    """The text with plain line ends, or None if it holds a null."""
    text = TextFile(data).text
    return None if "\0" in text else with_newline(text)


def single_quoted(text: str) -> str:
    """Quoted for a POSIX shell. Unlike `shlex.quote`, always, so that a text has one spelling."""
    return "'" + text.replace("'", "'\\''") + "'"


def readable(text: str) -> str:
    """Fit to show: stray bytes read as Windows-1252, and nothing steers a terminal or hides words."""
    if text.isprintable():
        return text
    return "".join(map(_readable_character, with_newline(_with_strays_as_western(text))))


def _readable_character(char: str) -> str:
    if char.isprintable() or char in "\n\t\u200c\u200d\u00a0\u202f\u3000":
        return char
    if char.isspace():
        return " "
    return char if 0x1F000 <= ord(char) < 0x20000 else ""  # emoji newer than this Python


def one_line(text: str, limit: int | None = None) -> str:
    """Each run of white space becomes one space, except in `code`, where every character counts."""
    line = " ".join(re.findall(r"(?:`[^`\n]*`|\S)+", readable(text)))
    return line if limit is None or len(line) <= limit else line[: limit - 1].rstrip() + "…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def comparable(text: str) -> str:
    text = unicodedata.normalize("NFC", text).replace("’", "'")
    return " ".join(text.casefold().split())


def positions_of(phrase: str, text: str) -> list[int]:
    """Where the phrase stands as whole words. Both must be `comparable` already."""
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
    """Whether it is part of a name such as `_print` or `print_`. Emphasis has a second one nearby."""
    if text[at - 1 : at] == "_" and text[at].isalnum():
        rest = text[end : end + _MAX_EMPHASIS] + " "
        return not any(f"_{follower}" in rest for follower in " .,;:!?)*")
    if text[end : end + 1] == "_" and text[end - 1].isalnum():
        return " _" not in " " + text[max(0, at - _MAX_EMPHASIS) : at]
    return False


def _runs_on(text: str, at: int, step: int, edge: str) -> bool:
    """Whether the word goes on here. An underscore joins in snake_case, but not in _emphasis_."""
    while 0 <= at < len(text) and text[at] == "_":
        at += step
    return 0 <= at < len(text) and all(char.isalnum() and char < _FIRST_UNSPACED for char in (text[at], edge))
