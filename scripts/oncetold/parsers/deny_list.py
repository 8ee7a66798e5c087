"""The names in a deny-list, however people set such a list out."""

from __future__ import annotations

from oncetold.base.errors import Problem
from oncetold.base.textfile import HOW_TO_CONVERT, TextFile

_BULLETS = "-*+•·–—>"
_WRAPPING = " \t\"'`“”‘’«»„*_|,;[\ufeff"
_LEGAL_FORMS = "ab ag bv co corp corporation gmbh inc kg limited llc llp ltd nv oy plc pty sa sarl spa srl"


def names_in(data: bytes, place: str) -> list[str]:
    file = TextFile(data)
    if file.has_stray_bytes or "\0" in file.text:
        raise Problem(f"{place} is not in UTF-8, so its names cannot be masked and no text is stored; {HOW_TO_CONVERT}")
    readings = [file.text]
    if not file.is_unicode:  # a few names cannot show their code page, and a wrong reading matches nothing
        from oncetold.base.codepages import CODE_PAGES

        readings += [data.decode(page, "replace") for page in CODE_PAGES]
    names = [name for text in readings for line in text.splitlines() for name in _names_on(line)]
    return list(dict.fromkeys(names))


def _names_on(line: str) -> list[str]:
    """The whole entry, and the names that it may be made of: "Globex, Initech (clients)" gives both."""
    entry = _without_marker(" ".join(line.split()))
    if entry.startswith(("#", "//")):
        return []
    for comment in (" #", "# ", " //", " <!--"):
        entry = entry.partition(comment)[0]
    listed = entry
    for remark in (" (", " - ", " – ", " — ", "]("):
        listed = listed.partition(remark)[0]
    for separator in ":;|，、":
        listed = listed.replace(separator, ",")
    names = [name.strip(_WRAPPING) for name in (entry, *listed.split(","))]
    return [name for name in names if any(map(str.isalnum, name)) and not _is_legal_form(name)]


def _without_marker(line: str) -> str:
    """Less its bullet, number or check box."""
    line = line.lstrip(_BULLETS + " \ufeff")
    marker, _, rest = line.partition(" ")
    if marker[:-1].isdigit() and marker[-1] in ".)":
        line = rest
    for box in ("[ ] ", "[x] ", "[X] "):
        line = line.removeprefix(box)
    return line


def _is_legal_form(name: str) -> bool:
    return name.lower().replace(".", "") in _LEGAL_FORMS.split()
