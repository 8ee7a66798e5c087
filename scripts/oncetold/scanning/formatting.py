"""Tells a formatter's work from an edit. Only what cannot change the meaning counts as formatting.

The patterns are left as text, since a hook needs those of only one kind of file.
"""

from __future__ import annotations

import os
import re

from oncetold.core.text import with_newline

_PROSE = (".md", ".mdx", ".mdc", ".markdown", ".txt", ".rst")
_PYTHON = (".py", ".pyi")
_SCRIPTS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte")
_STYLES = (".css", ".scss", ".less")
_BRACED = (".json", ".jsonc", ".go", ".rs", ".java", ".kt", ".swift", ".cs", ".c", ".h", ".cpp", ".php", ".dart")

# Front matter, a fenced block, an indented one that is no list, and a span.
_CODE_IN_PROSE = (
    r"(?m)(\A---\n(?s:.*?)\n---$|^ *(?:```|~~~)(?s:.*?)(?:^ *(?:```|~~~)|\Z)"
    r"|(?<=\n\n)(?! *(?:[-*+]|\d+[.)]) )(?:(?: {4}|\t).*\n?)+|`[^`\n]+`)"
)
# Each way of writing a mark of Markdown, and the one that stands for it.
_MARKS = {
    r"(?m)^( *)[*+] ": r"\1- ",
    r"(?m)^( *)\d{1,2}[.)] ": r"\g<1>1. ",  # more digits are a year that ends a sentence
    r"-{3,}|(?<=\|)-+(?=\|)": "---",
    r"\\(?=[*_])": "",
    r"\b__([^_]{1,500})__\b": r"**\1**",
    r"\b_([^_]{1,500})_\b": r"*\1*",
    r"\|": " | ",
}
_STARTS_A_BLOCK = r"(?:-|1\.|#+|\|) "

# An unclosed string runs to the end of its line, or the search would start again at each later quote.
_STRING = r"""\"{3}(?s:.*?)\"{3}|`[^`]*`|"(?:[^"\\\n]|\\.)*"?|'(?:[^'\\\n]|\\.)*'?"""
_PYTHON_TOKEN = rf"#.*|\\\n|\n[ \t]*(?=[^\s#])|{_STRING}|\w+|\S"
_STYLE_TOKEN = rf"{_STRING}|\s:(?=\w)|[\w.#%&-]+|;(?!\s*}})|[^\s;]"  # `a .b` is not `a.b`
_TOKEN = rf"//.*|{_STRING}|(?P<end>;(?=[ \t]*(?:\n|//|\Z)))|\((?P<parameter>\w+)\)(?=\s*=>)|\w+|\+\+|--|&&|\|\||\S"
_OPENERS, _CLOSERS = ("(", "[", "{"), (")", "]", "}")


def wording_of(path: str, text: str) -> bytes:
    """The same for two versions that differ only in formatting, or in an unknown file, in line ends."""
    text = with_newline(text).lstrip("\ufeff")
    ending = os.path.splitext(path)[1].lower()
    if ending in _PROSE:
        parts = _prose(text)
    elif ending in _PYTHON:
        parts = _without_spare_brackets(_python(text), has_tuples=True)
    elif ending in _STYLES:
        parts = [_plain(token) for token in re.findall(_STYLE_TOKEN, text)]
    elif ending in _SCRIPTS + _BRACED:
        parts = _without_spare_brackets(_braced(text, ending in _SCRIPTS), has_tuples=ending == ".rs")
    else:
        parts = _lines(text)
    return "\n".join(parts).encode("utf-8", "replace")


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.split("\n") if line.strip()]


def _prose(text: str) -> list[str]:
    """In code, every character counts. Elsewhere a paragraph or an item may wrap anywhere."""
    pieces = re.split(_CODE_IN_PROSE, text)
    code = [line for piece in pieces[1::2] for line in _lines(piece)]
    text = "`".join(pieces[::2])
    for mark, plain in _MARKS.items():
        text = re.sub(mark, plain, text)
    parts, indents, previous = [], [0], ""
    for line in text.split("\n"):
        words = line.strip()
        if words and (not previous or previous.startswith("#") or re.match(_STARTS_A_BLOCK, words)):
            margin = "" if words.startswith("|") else line[: line.index(words)]
            indents = _nested(indents, margin)
            parts.append(f"\n{len(indents)}")
        parts += words.split()
        previous = words
    return parts + code


def _nested(indents: list[int], margin: str) -> list[int]:
    """The widths of the indents that are open at a line with this margin."""
    width = len(margin.expandtabs())
    return [indent for indent in indents if indent < width] + [width]


def _python(text: str) -> list[str]:
    """A statement begins with a token for its depth, however wide the indentation is."""
    tokens, open_brackets, indents = [], 0, [0]
    for token in re.findall(_PYTHON_TOKEN, f"\n{text}"):
        if token[0] == "\n" and not open_brackets:
            indents = _nested(indents, token[1:])
            tokens.append(f"\n{len(indents)}")
        elif token[0] != "\n" and token != "\\\n":
            open_brackets += (token in _OPENERS) - (token in _CLOSERS)
            tokens.append(_plain(token))
    return tokens


def _braced(text: str, is_a_script: bool) -> list[str]:
    """JavaScript needs no semicolon at a line's end, and no brackets around a lone parameter."""
    tokens = [found for found in re.finditer(_TOKEN, text) if not (is_a_script and found["end"])]
    return [_plain(found["parameter"] or found[0], has_two_quotes=is_a_script) for found in tokens]


def _plain(token: str, has_two_quotes: bool = True) -> str:
    """One spelling for a comment however it is spaced, and for a string in either kind of quote."""
    if token.startswith(("#", "//")):
        return "#" + " ".join(token.lstrip("#/").split())
    if has_two_quotes and len(token) > 1 and token[0] == token[-1] and token[0] in "'\"":
        return '"' + token[1:-1].replace("\\'", "'").replace('\\"', '"')
    return token


def _without_spare_brackets(tokens: list[str], has_tuples: bool) -> list[str]:
    """Drops the last comma, and the brackets around a whole value, that wrapping a line adds."""
    opened: list[int] = []
    has_comma, spare = set(), set()
    padded = [*tokens, "\n"]  # which also comes before the first
    for at, token in enumerate(tokens):
        if token in _OPENERS:
            opened.append(at)
        elif token == "," and opened and padded[at + 1] not in _CLOSERS:
            has_comma.add(opened[-1])
        elif token in _CLOSERS and opened:
            start = opened.pop()
            before, after = padded[start - 1], padded[at + 1]
            is_a_call = before.isidentifier() and before not in ("return", "in", "yield")
            closer_of_a_tuple = "]" if is_a_call else ")"
            is_a_tuple_of_one = has_tuples and token == closer_of_a_tuple and start not in has_comma
            if tokens[at - 1] == "," and not is_a_tuple_of_one:
                spare.add(at - 1)
            starts_a_value = before in ("=", "return", "import")
            ends_a_statement = after[0] in "\n;}#" or (after.isidentifier() and not has_tuples and after != "as")
            if token == ")" and starts_a_value and ends_a_statement and at > start + 1:
                spare.update((start, at))
    return [token for at, token in enumerate(tokens) if at not in spare]
