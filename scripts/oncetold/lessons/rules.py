"""The rules that lessons were promoted to, inside a person's own file and outside its generated blocks.

A rule is written as one line. A formatter may wrap it, so rules are compared by their words.
"""

from __future__ import annotations

import re

from oncetold.core.markdown import (
    COMMENT,
    Line,
    body_lines,
    content_end,
    escape_emphasis,
    front_matter_end,
    lines_of,
    outside_code,
)
from oncetold.core.text import newline_of
from oncetold.lessons.entries import escape_comments, insert
from oncetold.lessons.merging import sides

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

_OWN_TITLE = "Learned rules <!-- oncetold -->"
_MARKED = re.compile(r"(?<!\s)\s+\(lesson\s+([\w-]+)\)")
_LIST_ITEM = re.compile(r"\s*[-*+] ")
_ANY_ITEM = re.compile(r"\s*(?:[-*+]|\d{1,9}[.)])\s")
_CODE_OR_IMPORT = re.compile(
    r"""(?<![`\\])(?P<ticks>`+)(?!`).+?(?<!`)(?P=ticks)(?!`)
      | (?<![^\W_])(?<![/\\])@[^\s`]*[^\s`.,;:!?*_~)\]"']""",
    re.VERBOSE,
)
_WORD_WITH_STARS = re.compile(
    r"""(?P<emphasis>(?<!\S)(?P<stars>\*\*?)[^\s*./][^*]*(?<![\s/.])(?P=stars)(?=[.,;:!?)]*(?!\S)))
      | (?<![^\s(\["'])[^\s(\["'`][^\s`]*?(?=[.,;:!?)\]"']*(?:\s|$))""",
    re.VERBOSE,
)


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


def mark(lesson_id: str) -> str:
    return f"(lesson {lesson_id})"


def rule_line(rule: str, lesson_id: str) -> str:
    return f"- {rule} {mark(lesson_id)}"


def inert(line: str) -> str:
    """For an instruction file, where `@path` would load that file and a comment would hide what follows."""
    line = outside_code(escape_comments(line), lambda piece: _WORD_WITH_STARS.sub(_kept_from_formatters, piece))
    return _CODE_OR_IMPORT.sub(_as_code, line)


def _kept_from_formatters(found: re.Match[str]) -> str:
    """They would turn __init__.py into **init**.py, and swap the stars of a glob for underscores."""
    word = found[0]
    if found["emphasis"] or escape_emphasis(word) == word or not word.strip("*_"):
        return word
    return f"`{word}`"


def _as_code(found: re.Match[str]) -> str:
    if ticks := found["ticks"]:  # in a list item, the client takes even this for an import if a space leads it
        return re.sub(r"(?<=[^\s`])\s+(?=@[^\s`]+[\s\\]|@[^\s`]+#)", f"{ticks} {ticks}", found[0])
    gap = " " if found.string[: found.start()].endswith("`") else ""
    return f"{gap}`{found[0]}`"


def visible_text(text: str) -> str:
    """Without front matter and comments, which the client does not pass on."""
    return COMMENT.sub("", text[front_matter_end(text) :])


def passages(text: str) -> list[list[Line]]:
    """Each list item with the lines that it is wrapped onto, and every other line by itself."""
    found: list[list[Line]] = []
    for line in lines_of(text):
        if found and _continues(found[-1], line):
            found[-1].append(line)
        else:
            found.append([line])
    return found


def _continues(item: list[Line], line: Line) -> bool:
    if item[0].hidden or not _ANY_ITEM.match(item[0].text):
        return False
    if line.hidden or not line.is_content or line.heading or _ANY_ITEM.match(line.text):
        return False
    if line.text.lstrip().startswith("<!--"):
        return False
    return line.text[0] in " \t" or not _MARKED.search(" ".join(above.text for above in item[-2:]))


def text_of(text: str, passage: list[Line]) -> str:
    return text[passage[0].start : passage[-1].end]


def marked_lines(text: str) -> list[tuple[str, str]]:
    """Each rule's lesson id, and the rule as it is written."""
    written = [text_of(text, passage) for passage in passages(text) if not passage[0].hidden]
    return [(found[1], rule) for rule in written if (found := _MARKED.search(rule))]


def cites(rule: str, lesson_id: str) -> bool:
    return lesson_id in _MARKED.findall(rule)


def without_mark(line: str) -> str:
    return " ".join(_MARKED.sub("", line).split())


def with_mark(line: str, lesson_id: str) -> str:
    return _MARKED.sub(lambda found: found[0].removesuffix(f"{found[1]})") + f"{lesson_id})", line)


def find_rule(text: str, rule: str) -> list[Line]:
    """Its lines, however it is wrapped now; none if it is not there."""
    words = rule.split()
    for passage in passages(text):
        if not passage[0].hidden and text_of(text, passage).split() == words:
            return passage
    return []


def own_lines(text: str) -> list[Line]:
    """Those of the body that are in no generated block."""
    blocks = blocks_in(text)
    return [line for line in body_lines(text) if not any(line.start in block for block in blocks)]


def section_titles(text: str) -> list[str]:
    return [heading[1] for line in own_lines(text) if (heading := line.heading)]


def section_of(text: str, rule: str) -> str:
    place = find_rule(text, rule)
    title = ""
    for line in body_lines(text):
        if place and line.start >= place[0].start:
            break
        if heading := line.heading:
            title = heading[1]
    return "" if title == _OWN_TITLE else title


def with_rule(text: str | None, rule: str, title: str = "") -> str:
    """Puts the line at the end of the section, or under a heading of our own. Level 1 marks a file that we made."""
    if text is None:
        return f"# {_OWN_TITLE}\n\n{rule}\n"
    section = _section(text, title) or _section(text, _OWN_TITLE)
    if not section:
        return insert(text, len(text.rstrip("\r\n")), f"\n\n## {_OWN_TITLE}\n\n{rule}")
    last = next(line for line in reversed(section) if line.is_content)
    passage = next(passage for passage in passages(text) if last in passage)
    gap = "\n" if _LIST_ITEM.match(passage[0].text) else "\n\n"
    return insert(text, last.end, gap + rule)


def without_rule(text: str, rule: str) -> str | None:
    """None when the file was made for rules and holds nothing else."""
    text = _without_lines(text, find_rule(text, rule))
    own = _section(text, _OWN_TITLE)
    if not own or content_end(own) != own[0].end:
        return text
    return None if text.strip() == f"# {_OWN_TITLE}" else _without_lines(text, own[:1])


def with_both_sides_rules(text: str) -> str:
    """Settles a merge conflict if the sides differ in their rules alone. Any other is the user's to settle."""
    ours, theirs = sides(text) or (text, text)
    if _other_lines(ours) != _other_lines(theirs):
        return text
    for _, rule in marked_lines(theirs):
        if not find_rule(ours, rule):
            ours = with_rule(ours, rule, section_of(theirs, rule))
    return ours


def _other_lines(text: str) -> list[str]:
    written = [text_of(text, passage) for passage in passages(text)]
    return [part for part in written if part.strip() and not _MARKED.search(part) and _OWN_TITLE not in part]


def _section(text: str, title: str) -> list[Line]:
    """A heading and the lines up to the next one, generated lines aside."""
    own = set(own_lines(text))
    found: list[Line] = []
    for line in body_lines(text):
        if found and line.heading:
            break
        if line in own and (found or (line.heading and line.heading[1] == title)):
            found.append(line)
    return found


def _without_lines(text: str, unwanted: list[Line]) -> str:
    lines = lines_of(text)
    above, below = lines[: unwanted[0].number - 1], lines[unwanted[-1].number :]
    rest = text[unwanted[-1].end :]
    if not above:
        return rest.removeprefix(newline_of(text))
    list_goes_on = below and _LIST_ITEM.match(below[0].text)
    if len(above) >= 2 and not above[-1].text and not list_goes_on:
        above.pop()
    return text[: above[-1].end] + rest
