"""People's text files, in the encoding and with the line ends that they came with."""

from __future__ import annotations

from oncetold.base import files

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
