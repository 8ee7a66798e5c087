"""Tells a transcript from pasted text by what it holds, and reads either.

All that scans and digests know of a conversation is its moments.
"""

from __future__ import annotations

import io
import os
from collections.abc import Callable, Iterator
from itertools import chain, islice

from oncetold.base.fastjson import Row
from oncetold.parsers.transcripts.lines import lines_of, records_of
from oncetold.parsers.transcripts.moments import Moment
from oncetold.parsers.transcripts.pasted import opens_a_speech, pasted_moments
from oncetold.parsers.transcripts.session import session_moments

Translation = Callable[[Iterator[Row]], Iterator[Row]]  # of another client's records into Claude Code's
_LINES_TO_DECIDE = 200
_KEPT_OF_A_PREAMBLE = 2000


def moments_of(
    stream: io.BufferedReader, path: str, on_damage: Callable[[], None], translated: Translation = iter
) -> Iterator[Moment]:
    """`path` is empty for standard input."""
    lines = lines_of(stream)
    opening, is_json = _opening(lines, path)
    if is_json:
        name = os.path.splitext(os.path.basename(path))[0]
        return session_moments(translated(records_of(chain(opening, lines), on_damage)), name or "input")
    return pasted_moments(chain(opening, lines), path)


def _opening(lines: Iterator[str], path: str) -> tuple[list[str], bool]:
    """The lines that it took to decide, and whether they are JSON. The first ones may be damaged, or a title."""
    opening: list[str] = []
    for line in islice(lines, _LINES_TO_DECIDE):
        is_record = _opens_an_object(line) and '"type"' in line
        if is_record or opens_a_speech(line):
            return [*opening, line], is_record
        opening.append(line[:_KEPT_OF_A_PREAMBLE])
    return opening, path.endswith(".jsonl") or any(map(_opens_an_object, opening[:1]))


def _opens_an_object(line: str) -> bool:
    return line[:100].lstrip("\ufeff\0 \t").startswith("{")
