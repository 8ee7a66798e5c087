"""What the agent wrote to files, from its calls that succeeded."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from oncetold.base.fastjson import Row, mapping, string
from oncetold.base.textfile import with_newline
from oncetold.parsers.transcripts.fields import blocks, content_of, stamp_of, text_of

_FILE_TOOLS = ("Write", "Edit", "MultiEdit", "Read")
_NUMBERED = re.compile(r"^ *(\d{1,9})[\t→](.*)$", re.MULTILINE)
_READ_STOPS_AT = 2000  # lines, and characters of a line
_REMEMBERED = 100


@dataclass
class Write:
    """A whole new text is a `base` with no edits."""

    path: str
    at: str
    call_id: str
    base: str | None  # None where the transcript does not hold it
    edits: list[Row]

    def applied_to(self, earlier: str | None) -> str | None:
        text = earlier if self.base is None else with_newline(self.base)
        for edit in self.edits:
            text = _edited(text, edit)
        return text


def writes_of(records: Iterable[Row], wanted: Callable[[str], str | None]) -> Iterator[Write]:
    """`wanted` gives the name under which a path is followed, if it is."""
    last_read: dict[str, str | None] = {}
    for call, result, record in _succeeded(records):
        given = mapping(call.get("input"))
        if not (path := wanted(os.path.join(string(record.get("cwd")), string(given.get("file_path"))))):
            continue
        read = last_read.pop(path, None)
        if call["name"] == "Read":
            last_read[path] = _whole_file(given, text_of(result.get("content")))
            _forget_oldest(last_read)
        else:
            base, edits = _change(call["name"], given, mapping(record.get("toolUseResult")), read)
            yield Write(path, stamp_of(record.get("timestamp")), string(call.get("id")), base, edits)


def _succeeded(records: Iterable[Row]) -> Iterator[tuple[Row, Row, Row]]:
    calls: Row = {}
    for record in records:
        content = content_of(record)
        for call in blocks(content, "tool_use"):
            if call.get("name") in _FILE_TOOLS:
                calls[string(call.get("id"))] = call
                _forget_oldest(calls)
        for result in blocks(content, "tool_result"):
            if (call := calls.pop(string(result.get("tool_use_id")), {})) and not result.get("is_error"):
                yield call, result, record


def _change(tool: str, given: Row, report: Row, read: str | None) -> tuple[str | None, list[Row]]:
    """The client reports what it really wrote. Where the user changed that in the dialog, the input is the agent's."""
    written = {} if report.get("userModified") else report
    if tool == "Write":
        return _first_string(written.get("content"), given.get("content")), []
    original = _first_string(report.get("originalFile") or None, report.get("originalFileContents") or None, read)
    if tool == "MultiEdit":
        return original, [mapping(edit) for edit in given["edits"]] if type(given.get("edits")) is list else [{}]
    old = _first_string(written.get("oldString"), given.get("old_string"))
    new = _first_string(written.get("newString"), given.get("new_string"))
    return original, [{**given, "old_string": old, "new_string": new}]


def _edited(text: str | None, edit: Row) -> str | None:
    old, new = edit.get("old_string"), edit.get("new_string")
    if not (isinstance(old, str) and isinstance(new, str)):
        return None
    old, new = with_newline(old), with_newline(new)
    if not old:
        return new  # this is how Edit creates a file
    if text is None or old not in text:
        return None
    if not new and not old.endswith("\n") and old + "\n" in text:
        old += "\n"  # the client takes the line end out with a deleted passage
    return text.replace(old, new, -1 if edit.get("replace_all") else 1)


def _whole_file(given: Row, shown: str) -> str | None:
    """A subagent's edits come with no copy of the file, but it has to read the file first."""
    numbered = _NUMBERED.findall(shown)
    if given.get("offset") or given.get("limit") or not 0 < len(numbered) < _READ_STOPS_AT:
        return None
    is_whole = all(int(number) == at and len(line) < _READ_STOPS_AT for at, (number, line) in enumerate(numbered, 1))
    return "\n".join(line for _, line in numbered) if is_whole else None


def _first_string(*values: object) -> str | None:
    return next((value for value in values if isinstance(value, str)), None)


def _forget_oldest(remembered: Row) -> None:
    if len(remembered) > _REMEMBERED:
        del remembered[next(iter(remembered))]
