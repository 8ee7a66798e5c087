"""Changes one part of an entry and no other byte. Taking a part out is the exact reverse of putting it in."""

from __future__ import annotations

from oncetold.base.textfile import newline_of, with_newline
from oncetold.parsers.entries import HEAD_FIELDS, Entry
from oncetold.parsers.markdown import content_end, lines_of


def insert(text: str, at: int, addition: str) -> str:
    return text[:at] + with_newline(addition, newline_of(text)) + text[at:]


def with_field(text: str, entry: Entry, name: str, value: str | None) -> str:
    found = entry.field(name)
    if found and value is None:
        above = next(line for line in reversed(entry.lines) if line.number < found.line.number)
        return text[: above.end] + text[found.line.end :]
    if found and value is not None:
        gap = " " if value and text[found.start - 1] in ":*" else ""
        lead = text[: found.start] if value else text[: found.start].removesuffix(" ")
        return lead + gap + value + text[found.end :]
    if value is None:
        return text
    metadata = entry.section("Metadata")
    if metadata and name not in HEAD_FIELDS:
        return insert(text, content_end([metadata.heading, *metadata.body]), f"\n- {name}: {value}")
    head = [found.line.end for found in map(entry.field, HEAD_FIELDS) if found]
    return insert(text, min(head, default=entry.lines[0].end), f"\n**{name}**: {value}")


def with_section(text: str, entry: Entry, title: str, body: str | None) -> str:
    found = entry.section(title)
    if found:
        end = content_end([found.heading, *found.body])
        if body is None:
            return text[: _end_of_content_before(entry, found.heading.number)] + text[end:]
        start = next((line.start for line in found.body if line.is_content), None)
        return insert(text, end, f"\n{body}") if start is None else insert(text[:start] + text[end:], start, body)
    if body is None:
        return text
    metadata = entry.section("Metadata")
    at = _end_of_content_before(entry, metadata.heading.number) if metadata else content_end(entry.lines)
    return insert(text, at, f"\n\n{'#' * min(entry.level + 1, 6)} {title}\n{body}")


def with_entry(text: str, entry_text: str) -> str:
    gap = ""
    if text:
        gap = "\n" if text.endswith(("\n", "\r")) else "\n\n"
    return insert(text, len(text), f"{gap}{entry_text.strip()}\n\n---\n")


def without_entry(text: str, entry: Entry) -> str:
    start, newline = entry.lines[0].start, newline_of(text)
    rest = text[entry.lines[-1].end :].removeprefix(newline)
    return text[:start] + rest if rest else text[:start].removesuffix(newline)


def with_lines(text: str, changed: dict[int, str]) -> str:
    """`changed` maps line numbers to their new text."""
    pieces, done = [], 0
    for line in lines_of(text):
        if line.number in changed:
            pieces += [text[done : line.start], changed[line.number]]
            done = line.end
    return "".join([*pieces, text[done:]])


def _end_of_content_before(entry: Entry, number: int) -> int:
    return content_end([line for line in entry.lines if line.number < number])
