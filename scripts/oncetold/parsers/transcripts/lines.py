"""A stream of bytes as lines of text and as JSON records, in bounded memory."""

from __future__ import annotations

import io
import json
from collections.abc import Callable, Iterable, Iterator

from oncetold.base.codepages import decoded, likely_code_pages
from oncetold.base.fastjson import Row
from oncetold.base.textfile import WESTERN, TextFile, has_stray_bytes

CUT = "\0"  # ends a string that was shortened
_LONG_LINE = 2**21
_KEPT_OF_A_STRING = 2**18
_LONGEST_ESCAPE = len(r"\u0000")
_SAMPLE = 2**16
_scan = json.JSONDecoder(strict=False).scan_once  # type: ignore[attr-defined]


def lines_of(stream: io.BufferedReader) -> Iterator[str]:
    """Takes UTF-8, UTF-16 or an older code page, with any line ends, and closes the stream when it is done."""
    stream = io.BufferedReader(stream, _SAMPLE)
    opening = stream.peek(_SAMPLE)
    encoding, errors = TextFile(opening[:4]).encoding, "replace"
    if not encoding.startswith("utf-16"):
        encoding, errors = "utf-8", "surrogateescape"
    code_pages: list[str] = []
    with io.TextIOWrapper(stream, encoding, errors) as text:
        read = text.readline
        while line := read(_LONG_LINE):
            if len(line) >= _LONG_LINE:
                line = _shortened(_pieces(line, read))
            if has_stray_bytes(line):
                data = line.encode(encoding, errors)
                code_pages = code_pages or likely_code_pages(opening.rpartition(b"\n")[0] + b"\n" + data) or [WESTERN]
                line = decoded(data, code_pages[0], "replace")
            yield line


def skimmed_lines_of(stream: io.BufferedReader, skim: Callable[[bytes], bytes]) -> Iterator[str]:
    """As `lines_of`. In a file as a client writes it, `skim` may shorten or drop a line before it is decoded."""
    opening = stream.peek(_SAMPLE)
    if not opening.startswith(b'{"') or b"}\r{" in opening:
        yield from lines_of(stream)
        return
    while data := stream.readline(_LONG_LINE):
        if len(data) == _LONG_LINE:
            first = data.decode(errors="replace")
            yield _shortened(_pieces(first, lambda size: stream.readline(size).decode(errors="replace")))
        elif data := skim(data):
            try:
                yield data.decode()
            except UnicodeDecodeError:
                yield from lines_of(io.BufferedReader(io.BytesIO(data)))


def records_of(lines: Iterable[str], on_damage: Callable[[], None] = lambda: None) -> Iterator[Row]:
    for line in lines:
        try:
            record, end = _scan(line, 0)
        except (StopIteration, ValueError, RecursionError):
            record, end = None, 0
        if type(record) is dict and len(line) - end < 2:
            yield record
        else:
            yield from _salvaged(line, on_damage)


def _salvaged(line: str, on_damage: Callable[[], None]) -> Iterator[Row]:
    """Records that are padded, or that two writers left on one line."""
    padding, position = "\ufeff\0 \t\r\n", 0
    line = line.strip(padding)
    while position < len(line):
        try:
            record, position = _scan(line, position)
        except (StopIteration, ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            on_damage()
            return
        yield record
        while position < len(line) and line[position] in padding:
            position += 1


def _pieces(piece: str, read: Callable[[int], str]) -> Iterator[str]:
    """The rest of a line, with escapes respelled so that every quotation mark opens or closes a string."""
    held = ""
    while piece:
        plain = (held + piece).replace("\\\\", r"\u005c").replace('\\"', r"\u0022")
        held = "\\" if plain.endswith("\\") else ""
        yield plain.removesuffix(held)
        piece = "" if piece.endswith("\n") else read(_LONG_LINE)


def _shortened(pieces: Iterator[str]) -> str:
    """A huge line is huge for its strings, such as pasted images. With those cut, it still says who spoke."""
    kept, part, in_string = io.StringIO(), "", False
    for piece in pieces:
        if kept.tell() < 2 * _LONG_LINE:
            first, *others = piece.split('"')
            part = (part + first)[: _KEPT_OF_A_STRING + 1]
            for other in others:
                kept.write((_cut(part) if in_string else part) + '"')
                part, in_string = other, not in_string
    return kept.getvalue() + part


def _cut(string: str) -> str:
    if len(string) <= _KEPT_OF_A_STRING:
        return string
    split_escape = string.rfind("\\", _KEPT_OF_A_STRING - _LONGEST_ESCAPE, _KEPT_OF_A_STRING)
    return string[: split_escape if split_escape > 0 else _KEPT_OF_A_STRING] + CUT
