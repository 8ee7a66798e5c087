"""Files of one JSON object a line, in flat memory. A damaged line costs that line and no other."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Callable, Iterable, Iterator

from oncetold.core.jsondata import Row

CUT = "\0"  # ends a string that was shortened
_LONG_LINE = 2**21
_KEPT_OF_A_STRING = 2**18
_LONGEST_ESCAPE = len(r"\u0000")
_NOT_PADDING = re.compile(r"[^\ufeff\0 \t\r\n]")
_DECODER = json.JSONDecoder(strict=False)


def pieces_of(stream: io.BufferedReader) -> Iterator[str]:
    """Its lines, a huge one in several pieces. The encoding is JSON's own rule. It closes the stream when done."""
    encoding = json.detect_encoding(stream.peek(4)[:4])
    errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
    with io.TextIOWrapper(stream, encoding, errors) as text:
        while piece := text.readline(_LONG_LINE):
            yield piece


def records_of(pieces: Iterable[str], on_damage: Callable[[], None] = lambda: None) -> Iterator[Row]:
    """A record may be padded, and two writers may have left theirs on one line."""
    rest = iter(pieces)
    for line in rest:
        if len(line) == _LONG_LINE:
            line = _shortened(_with_plain_quotes(line, rest))
        end = 0
        while start := _NOT_PADDING.search(line, end):
            try:
                record, end = _DECODER.raw_decode(line, start.start())
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict):
                on_damage()
                break
            yield record


def _with_plain_quotes(piece: str, rest: Iterator[str]) -> Iterator[str]:
    """The pieces of one line, with escapes respelled so that every quotation mark opens or closes a string."""
    held = ""
    while piece:
        plain = (held + piece).replace("\\\\", r"\u005c").replace('\\"', r"\u0022")
        held = "\\" if plain.endswith("\\") else ""
        yield plain.removesuffix(held)
        piece = "" if piece.endswith("\n") else next(rest, "")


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
