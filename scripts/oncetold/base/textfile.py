"""People's text files, in the encoding and with the line ends that they came with."""

from __future__ import annotations

from oncetold.base import files

_MARKS = ((b"\xef\xbb\xbf", "utf-8"), (b"\xff\xfe", "utf-16-le"), (b"\xfe\xff", "utf-16-be"))
WESTERN = "cp1252"
_STRAY_BYTES = range(0xDC80, 0xDD00)  # where surrogateescape keeps the bytes that it cannot decode
_NOT_WESTERN = b"\x81\x82\x83\x8a\x8d\x8e\x8f\x90\x9a\x9d\x9e\x9f\xb9\xf0\xfd\xfe"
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
        """Text that the file's code page cannot hold comes out as UTF-8, all of it."""
        if self._can_encode(text):
            return self.mark + text.encode(self.encoding, self._errors) + self._odd_byte
        return text.encode("utf-8", self._errors)


def _unmarked_encoding(data: bytes) -> str:
    if len(data) >= 4 and data[1] == data[3] == 0 and data[0] and data[2]:
        return "utf-16-le"
    if data.isascii() or not data.decode("utf-8", "ignore").isascii():
        return "utf-8"
    return WESTERN if could_be_western(data) else "utf-8"


def could_be_western(data: bytes) -> bool:
    """Other code pages give themselves away by whole words of high bytes, or by signs in the middle of a word."""
    kinds = bytearray(b" " * 128 + b"^" * 128)
    for kind, members in (("a", range(ord("a"), ord("z") + 1)), ("$", b"\xb3\xbe\xbf"), ("!", _NOT_WESTERN)):
        for byte in members:
            kinds[byte] = ord(kind)
    shape = data.translate(kinds)
    return not any(sign in shape for sign in (b"!", b"^^^^", b"a$a", b"a$^", b"^$a"))


def has_stray_bytes(text: str) -> bool:
    if text.isascii():
        return False
    try:
        text.encode()
    except UnicodeEncodeError:
        return True
    return False


def is_garbled(text: str) -> bool:
    """Whether `readable` would make nonsense of its stray bytes."""
    if not has_stray_bytes(text):
        return False
    strays_alone = "".join([char if char.isascii() or ord(char) in _STRAY_BYTES else " " for char in text])
    return not could_be_western(strays_alone.encode("ascii", "surrogateescape"))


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
