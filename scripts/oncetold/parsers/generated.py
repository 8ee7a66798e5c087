"""The parts of an instruction file that a program writes, and will write over."""

from __future__ import annotations

import re

_MARKER = re.compile(
    r"(?<![^\r\n])[ \t\ufeff]*"
    r"(?:<!--(?P<words>[\s\S]{0,600}?)-->|(?:\[//\]: #|# (?=BEGIN |END ))(?P<link>[^\r\n]*))"
)
_BEGIN = re.compile(r"(?<![a-z])(?:begin|start)(?![a-z])", re.IGNORECASE)
_END = re.compile(r"(?<![a-z])(?:end|stop)(?![a-z])|^\s*/", re.IGNORECASE)
_HANDS_OFF = re.compile(r"generated|managed by|auto.?managed|do(?: not|n't) (?:edit|modify)", re.IGNORECASE)
_NOTICE = re.compile(
    r"""@generated | generated.{0,200}(?-i:DO\ NOT\ (?:EDIT|MODIFY))
      | this\ (?:file|document)\ (?:is|was|has\ been)\ [\w -]{0,20}generated
      | do\ not\ (?:edit|modify)\ this\ file
      | ^\W{0,9}do\ not\ edit\W{0,9}$
      | ^\W{0,9}(?:auto\W?|automatically\ |code\ )?generated(?:\ by\b|\ from\b|(?:\ file)?\W{1,9}do\ not\ edit)""",
    re.IGNORECASE | re.VERBOSE,
)
_OPENING_LINES = 5


def blocks_in(text: str) -> list[range]:
    """From a comment such as `<!-- BEGIN x -->` to one such as `<!-- END x -->`, as offsets."""
    blocks: list[range] = []
    begun = notice = None
    for marker in _MARKER.finditer(text):
        words = marker["words"] or marker["link"] or ""
        if _BEGIN.search(words):
            begun = begun or marker
        elif not _END.search(words):
            notice = marker if _HANDS_OFF.search(words) else notice
        elif opener := begun or notice:
            blocks.append(range(opener.start(), marker.end()))
            begun = notice = None
        elif blocks:  # the end of a block around the last one
            blocks[-1] = range(blocks[-1].start, marker.end())
    return blocks


def notice_in(text: str) -> str:
    """The words by which a file says that all of it, or all the rest of it, is generated; else empty."""
    for block in reversed(blocks_in(text)):
        text = text[: block.start] + text[block.stop :]
    for marker in _MARKER.finditer(text):
        if _HANDS_OFF.search(marker[0]):
            return marker[0].strip()
    opening = [line for line in text.splitlines() if line.strip()][:_OPENING_LINES]
    return next((line for line in opening if _NOTICE.search(line[:400])), "")
