"""Merges two versions of a lesson file, entry by entry."""

from __future__ import annotations

from collections import Counter

from oncetold.parsers import splice
from oncetold.parsers.entries import HEAD_FIELDS, METADATA_FIELDS, Entry, parse_entries
from oncetold.parsers.markdown import Line, lines_of

_MAX_SECTIONS = 30
_LIFE = ("pending", "active", "promoted", "resolved", "implemented", "wont_fix", "archived")


def merge(ours: str, theirs: str, base: str = "") -> str:
    """Keeps every entry of both sides. Where both changed one part, the later state wins, and failing that ours."""
    mine, other, old = (by_name(text, base) for text in (ours, theirs, base))
    pieces, done = [], 0
    for name, entry in mine.items():
        start, end = entry.lines[0].start, entry.lines[-1].end
        if name in other and entry.text != other[name].text:
            pieces += [ours[done:start], _merge_entry(ours[start:end], other[name], old.get(name))]
            done = end
        elif name not in other and _same_text(entry, old.get(name)):  # they deleted it
            pieces.append(ours[done:start])
            done = end
    merged = "".join([*pieces, ours[done:]])
    known = set(_loose_lines(ours)) | set(_loose_lines(base))
    if loose := [line for line in _loose_lines(theirs) if line not in known]:
        entries = parse_entries(merged)
        merged = splice.insert(merged, entries[0].lines[0].start if entries else len(merged), "\n".join(loose) + "\n\n")
    added = [entry.text for name, entry in other.items() if name not in mine and not _same_text(entry, old.get(name))]
    return splice.with_entry(merged, "\n\n---\n\n".join(added)) if added else merged


def disagree(ours: str, theirs: str, base: str) -> bool:
    """Whether both sides reworded one part of a lesson, so that a merge would say what neither approved."""
    mine, other, old = (by_name(text, base) for text in (ours, theirs, base))
    versions = [(mine[name], other[name], entry) for name, entry in old.items() if name in mine and name in other]
    return any(len(set(part)) == 3 for three in versions for part in zip(*map(_wording, three)))


def _wording(entry: Entry) -> tuple[str | None, ...]:
    return entry.summary, entry.action, entry.section_text("Guard") or "", entry.section_text("Guard checks") or ""


def by_name(text: str, base: str) -> dict[str, Entry]:
    """Two versions of one lesson get the same name, even if one was renumbered.

    Only a lesson that has a key and is in the base can be known by those alone; any other needs the same summary.
    """
    inherited = {entry.identity for entry in parse_entries(base) if entry.pattern_key}
    named: dict[str, Entry] = {}
    seen: Counter[str] = Counter()
    for entry in parse_entries(text):
        name = f"{entry.pattern_key or entry.title} {entry.value('Logged')}"
        name += "" if entry.identity in inherited else f" {entry.summary or entry.id}"
        seen[name] += 1
        named[f"{name} {seen[name]}"] = entry
    return named


def _same_text(entry: Entry, other: Entry | None) -> bool:
    return other is not None and entry.text == other.text


def _loose_lines(text: str) -> list[str]:
    """The lines outside any entry, such as a note at the top."""
    inside = {line.number for entry in parse_entries(text) for line in entry.lines}
    return [line.text for line in lines_of(text) if line.is_content and line.number not in inside]


def _merge_entry(part: str, theirs: Entry, base: Entry | None) -> str:
    """`part` is the text of our version."""
    for field in (*HEAD_FIELDS, *METADATA_FIELDS):
        ours = parse_entries(part)[0]
        value = _merge_field(field, *(entry.field_text(field) if entry else None for entry in (ours, theirs, base)))
        if value != ours.field_text(field):
            part = splice.with_field(part, ours, field, value)
    for title in list(dict.fromkeys([*theirs.sections, *(base.sections if base else ())]))[:_MAX_SECTIONS]:
        part = _merge_section(part, title, theirs, base)
    return part


def _merge_section(part: str, title: str, theirs: Entry, base: Entry | None) -> str:
    ours = parse_entries(part)[0]
    mine, other, old = (entry.sections.get(title) if entry else None for entry in (ours, theirs, base))
    mine_text, other_text, old_text = (section.text if section else None for section in (mine, other, old))
    if other_text in (mine_text, old_text):
        return part
    heading = other.heading.heading if other else None
    if mine_text == old_text and title != "metadata":
        return splice.with_section(part, ours, heading[1] if heading else title, other_text)
    if not (mine and other):
        return part
    # Both changed it: keep the other side's own lines as well, for a person to sort out.
    known = {*_items(ours.lines), *(field.line.text for field in theirs.fields.values())}
    extra = [item for item in _items(other.body) if item not in known]
    return splice.with_section(part, ours, title, "\n".join([mine.text, *extra]))


def _items(lines: list[Line]) -> list[str]:
    """Each line, with those that are indented under it: half of a check would say something else."""
    items: list[str] = []
    for line in [line for line in lines if line.is_content]:
        if items and line.text.startswith((" ", "\t")):
            items[-1] += f"\n{line.text}"
        else:
            items.append(line.text)
    return items


def _merge_field(name: str, ours: str | None, theirs: str | None, base: str | None) -> str | None:
    if name == "Recurrence-Count" and ours and theirs and (ours + theirs + (base or "")).isdecimal():
        return str(int(ours) + int(theirs) - int(base) if base else max(int(ours), int(theirs)))
    if theirs in (ours, base):
        return ours
    if ours == base or not (ours and theirs):
        return theirs if ours == base else ours or theirs
    if name == "Status":
        return max(ours, theirs, key=lambda status: _LIFE.index(status) if status in _LIFE else 0)
    if name in ("See Also", "Keywords", "Tags", "Area", "Promoted-To"):
        return ", ".join(dict.fromkeys(item.strip() for item in f"{ours},{theirs}".split(",")))
    return max(ours, theirs) if name == "Last-Seen" else ours
