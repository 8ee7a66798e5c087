"""Tells a formatter's work from an edit. Only what cannot change the meaning counts as formatting."""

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
_CODE_IN_PROSE = re.compile(
    r"(\A---\n(?s:.*?)\n---$|^ *(?:```|~~~)(?s:.*?)(?:^ *(?:```|~~~)|\Z)"
    r"|(?<=\n\n)(?! *(?:[-*+]|\d+[.)]) )(?:(?: {4}|\t).*\n?)+|`[^`\n]+`)",
    re.MULTILINE,
)
_STARTS_A_BLOCK = re.compile(r"(?:-|1\.|#+|\|) ")
# Each way of writing a mark of Markdown, and the one that stands for it.
_MARKS = (
    (re.compile(r"^( *)[*+] ", re.MULTILINE), r"\1- "),
    (re.compile(r"^( *)\d{1,2}[.)] ", re.MULTILINE), r"\g<1>1. "),  # more digits are a year that ends a sentence
    (re.compile(r"-{3,}|(?<=\|)-+(?=\|)"), "---"),
    (re.compile(r"\\(?=[*_])"), ""),
    (re.compile(r"\b__([^_]{1,500})__\b"), r"**\1**"),
    (re.compile(r"\b_([^_]{1,500})_\b"), r"*\1*"),
    (re.compile(r"\|"), " | "),
)

# One that is never closed runs to the end of its line, or the search would start again at each later quotation mark.
_STRING = r"""\"{3}(?s:.*?)\"{3}|`[^`]*`|"(?:[^"\\\n]|\\.)*"?|'(?:[^'\\\n]|\\.)*'?"""
_PYTHON_TOKEN = re.compile(rf"#.*|\\\n|\n[ \t]*(?=[^\s#])|{_STRING}|\w+|\S")
_TOKEN = re.compile(
    rf"//.*|{_STRING}|(?P<end>;(?=[ \t]*(?:\n|//|\Z)))|\((?P<parameter>\w+)\)(?=\s*=>)|\w+|\+\+|--|&&|\|\||\S"
)
_STYLE_TOKEN = re.compile(
    rf"{_STRING}|\s:(?=\w)|[\w.#%&-]+|;(?!\s*}})|[^\s;]"
)  # `a .b` selects other things than `a.b`
_BEFORE_A_WHOLE_EXPRESSION = ("=", "return", "import")


def wording_of(path: str, text: str) -> bytes:
    """The same for two versions that differ only in formatting. In an unknown kind of file, that is the line ends."""
    text = with_newline(text).lstrip("\ufeff")
    ending = os.path.splitext(path)[1].lower()
    if ending in _PROSE:
        parts = _prose(text)
    elif ending in _PYTHON:
        parts = _without_spare_brackets(_python(text), has_tuples=True)
    elif ending in _STYLES:
        parts = [_plain(token, has_two_quotes=True) for token in _STYLE_TOKEN.findall(text)]
    elif ending in _SCRIPTS or ending in _BRACED:
        parts = _without_spare_brackets(_braced(text, is_a_script=ending in _SCRIPTS), has_tuples=ending == ".rs")
    else:
        parts = _lines(text)
    return "\n".join(parts).encode("utf-8", "replace")


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.split("\n") if line.strip()]


def _prose(text: str) -> list[str]:
    """Inside code, every character counts. Elsewhere a paragraph or a list's item may be wrapped anywhere."""
    pieces = _CODE_IN_PROSE.split(text)
    code = [line for piece in pieces[1::2] for line in _lines(piece)]
    text = "`".join(pieces[::2])
    for mark, plain in _MARKS:
        text = mark.sub(plain, text)
    parts, indents, previous = [], [0], ""
    for line in text.split("\n"):
        words = line.strip()
        if words and (not previous or previous.startswith("#") or _STARTS_A_BLOCK.match(words)):
            indents = _nested(indents, "" if words.startswith("|") else line[: line.index(words)])
            parts.append(f"\n{len(indents)}")
        parts += words.split()
        previous = words
    return parts + code


def _nested(indents: list[int], margin: str) -> list[int]:
    """The widths of indentation that are open at a line with this margin. Only their number has a meaning."""
    width = len(margin.expandtabs())
    return [*(indent for indent in indents if indent < width), width]


def _python(text: str) -> list[str]:
    """A statement begins with a token for its depth, however wide the indentation is."""
    tokens, open_brackets, indents = [], 0, [0]
    for token in _PYTHON_TOKEN.findall(f"\n{text}"):
        if token[0] == "\n" and not open_brackets:
            indents = _nested(indents, token[1:])
            tokens.append(f"\n{len(indents)}")
        elif token[0] != "\n" and token != "\\\n":
            open_brackets += (token in "([{") - (token in ")]}")
            tokens.append(_plain(token, has_two_quotes=True))
    return tokens


def _braced(text: str, is_a_script: bool) -> list[str]:
    """JavaScript needs no semicolon at the end of a line, and no brackets around a lone parameter."""
    tokens = []
    for found in _TOKEN.finditer(text):
        if not (is_a_script and found["end"]):
            tokens.append(_plain(found["parameter"] or found[0], has_two_quotes=is_a_script))
    return tokens


def _plain(token: str, has_two_quotes: bool) -> str:
    if token.startswith(("#", "//")):
        return "#" + " ".join(token.lstrip("#/").split())
    if has_two_quotes and len(token) > 1 and token[0] == token[-1] and token[0] in "'\"":
        return '"' + re.sub(r"""\\(?=['"])""", "", token[1:-1])
    return token


def _without_spare_brackets(tokens: list[str], has_tuples: bool) -> list[str]:
    """A formatter that wraps a long line adds a last comma, and round brackets around all that is assigned."""
    opened: list[int] = []
    has_comma: set[int] = set()
    spare: set[int] = set()
    padded = [*tokens, "\n"]  # which also comes before the first
    for at, token in enumerate(tokens):
        if token in ("(", "[", "{"):
            opened.append(at)
        elif token == "," and opened and padded[at + 1] not in (")", "]", "}"):
            has_comma.add(opened[-1])
        elif token in (")", "]", "}") and opened:
            start = opened.pop()
            before, after = padded[start - 1], padded[at + 1]
            is_a_call = before.isidentifier() and before not in ("return", "in", "yield")
            makes_a_tuple = has_tuples and token == ("]" if is_a_call else ")") and start not in has_comma
            if tokens[at - 1] == "," and not makes_a_tuple:
                spare.add(at - 1)
            ends_a_statement = after[0] in "\n;}#" or (after.isidentifier() and not has_tuples and after != "as")
            if token == ")" and before in _BEFORE_A_WHOLE_EXPRESSION and ends_a_statement and at > start + 1:
                spare.update((start, at))
    return [token for at, token in enumerate(tokens) if at not in spare]
