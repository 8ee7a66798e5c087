"""Text in an older code page: which one it may be, and the same text in Unicode."""

from __future__ import annotations

from oncetold.base.textfile import WESTERN, has_stray_bytes, is_garbled

# What Windows saves as "ANSI" around the world, and the commonest others.
CODE_PAGES = (
    *(WESTERN, "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("cp932", "gb18030", "cp949", "cp950", "euc_jp", "koi8_r", "iso8859_2"),
)
_STRAYS_AS_WESTERN = {0xDC00 + byte: bytes([byte]).decode(WESTERN, "replace") for byte in range(128, 256)}


def likely_code_pages(data: bytes) -> list[str]:
    """The likeliest first. On a line or two it is often wrong, so show the result before anything is written."""
    lines = [line for line in data.splitlines() if has_stray_bytes(_as_utf8(line))]
    sample = b"\n".join(lines)
    if not is_garbled(_as_utf8(sample)):  # the library cannot tell Windows-1252 from the other Latin code pages
        return [WESTERN, "cp1250", "cp1254"]
    from charset_normalizer import from_bytes

    matches = from_bytes(sample, cp_isolation=list(CODE_PAGES), preemptive_behaviour=False)
    return [match.encoding for match in matches]


def decoded(data: bytes, code_page: str, errors: str = "strict") -> str:
    """What is UTF-8 already stays as it is: release 0.1.0 added such text to files in any encoding."""
    lines = []
    for line in data.splitlines(keepends=True):
        text = _as_utf8(line)
        if code_page == WESTERN or not has_stray_bytes(text):
            lines.append(text.translate(_STRAYS_AS_WESTERN))
        else:
            lines.append(line.decode(code_page, errors))
    return "".join(lines)


def _as_utf8(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")
