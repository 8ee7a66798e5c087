"""People's text files, in the encoding and with the line ends that they came with."""

from __future__ import annotations

from oncetold.base import files

_MARKS = ((b"\xef\xbb\xbf", "utf-8"), (b"\xff\xfe", "utf-16-le"), (b"\xfe\xff", "utf-16-be"))
_WESTERN = "cp1252"
_STRAY_BYTES = range(0xDC80, 0xDD00)  # where surrogateescape keeps the bytes that it cannot decode


class TextFile:
    """`encode(text)` gives back the very bytes that were read, however odd they are."""

    def __init__(self, data: bytes) -> None:
        self.mark, self.encoding = next(((m, name) for m, name in _MARKS if data.startswith(m)), (b"", ""))
        body = data[len(self.mark) :]
        self.encoding = self.encoding or _guess_encoding(body)
        self._odd_byte = b""
        if self.encoding.startswith("utf-16") and len(body) % 2:
            body, self._odd_byte = body[:-1], body[-1:]
        self._errors = "surrogatepass" if self.encoding.startswith("utf-16") else "surrogateescape"
        self.text = body.decode(self.encoding, self._errors)

    @property
    def has_stray_bytes(self) -> bool:
        """Then the encoding is only a guess, and may be one such as Shift-JIS."""
        return any(ord(char) in _STRAY_BYTES for char in set(self.text))

    def can_hold(self, text: str) -> bool:
        try:
            text.encode(self.encoding, self._errors)
        except UnicodeEncodeError:
            return False
        return True

    def encode(self, text: str) -> bytes:
        """A character that a Windows-1252 file cannot hold goes in as UTF-8, which `readable` reads back."""
        if self.can_hold(text):
            return self.mark + text.encode(self.encoding, self._errors) + self._odd_byte
        return b"".join(char.encode(self.encoding if self.can_hold(char) else "utf-8", self._errors) for char in text)


def _guess_encoding(data: bytes) -> str:
    if len(data) >= 4 and data[1] == data[3] == 0 and data[0] and data[2]:
        return "utf-16-le"
    return "utf-8" if data.isascii() or not data.decode("utf-8", "ignore").isascii() else _WESTERN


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
        return bytes([code - 0xDC00]).decode(_WESTERN, "replace")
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
