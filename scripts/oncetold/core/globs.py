"""Match a path against a glob, by the rules of .gitignore plus `{a,b}`.

Nothing backtracks and braces are never expanded. The pattern is read once, carrying the set of positions in the path
that it could have reached, as the bits of an integer.
"""

from __future__ import annotations

# Positions reached: from the root; from any folder, with no slash crossed; the same, just after a first slash.
# The last survives only if that slash ends the pattern, which is how an inner slash anchors it.
Reach = tuple[int, int, int]

_NOWHERE = (0, 0, 0)
_ANY_FOLDERS = "**/"
_WILDCARDS = str.maketrans("*?/", "   ")
_MAX_ANSWERS = 20_000
_answers: dict[tuple[str, str], bool] = {}  # many checks list the same glob, and a session comes back to its files


def matches(pattern: str, path: str) -> bool:
    """Whether the pattern names this path or a folder above it. The path is relative, with forward slashes."""
    if pattern in (".", "./", "/"):
        return bool(path)
    if (pattern, path) not in _answers:
        if len(_answers) > _MAX_ANSWERS:
            _answers.clear()
        _answers[pattern, path] = _holds_its_letters(pattern, path) and _matches(pattern, path)
    return _answers[pattern, path]


def _matches(pattern: str, path: str) -> bool:
    if pattern.startswith("*") and pattern[1:].replace(".", "").replace("_", "").isalnum():  # the usual `*.ts`
        return f"{pattern[1:]}/" in f"{path}/"
    anchored = pattern.startswith(("/", "./"))
    tokens = _tokens(pattern.partition("/")[2] if anchored else pattern)
    subject = _Path(path)
    rooted, floating, closed = _follow(tokens, subject, (1, 0 if anchored else subject.name_starts, 0))
    return bool(tokens and path and (rooted | floating | closed) & subject.name_edges)


def _holds_its_letters(pattern: str, path: str) -> bool:
    """A quick way to rule most paths out."""
    if "{" in pattern or "[" in pattern or "\\" in pattern:
        return True
    for part in pattern.removeprefix("./").translate(_WILDCARDS).split():  # noqa: SIM110
        if part not in path:
            return False
    return True


class _Path:
    """Bit n stands for the position in front of character n."""

    def __init__(self, path: str) -> None:
        self._before: dict[str, int] = {}
        for index, char in enumerate(path):
            self._before[char] = self._before.get(char, 0) | 1 << index
        slashes, end = self._before.get("/", 0), 1 << len(path)
        self._in_name = (end - 1) & ~slashes
        self.name_starts = slashes << 1 | 1
        self.name_edges = slashes | slashes << 1 | end

    def advance(self, token: str, positions: int) -> int:
        if token == _ANY_FOLDERS:
            return positions | (self.name_starts & -(positions & -positions))
        if token == "*":
            # The addition carries each position to the end of its name, flipping every bit on the way.
            return positions | (((positions & self._in_name) + self._in_name) ^ self._in_name)
        if token == "?":
            return (positions & self._in_name) << 1
        if token.startswith("[") and len(token) > 1:
            # Brackets also stand for themselves, since web frameworks name folders `[id]`.
            return (positions & self._in_class(token[1:-1])) << 1 | self._past_text(token, positions)
        return self._past_text(token[-1], positions)

    def _past_text(self, text: str, positions: int) -> int:
        for char in text:
            positions = (positions & self._before.get(char, 0)) << 1
        return positions

    def _in_class(self, members: str) -> int:
        negated = members.startswith(("!", "^"))
        listed = sum(bits for char, bits in self._before.items() if _is_member(char, members[negated:]))
        return self._in_name & (~listed if negated else listed)


def _is_member(char: str, members: str) -> bool:
    index = 0
    while index < len(members):
        last = index + 2 if members[index + 1 : index + 2] == "-" and index + 2 < len(members) else index
        if members[index] <= char <= members[last]:
            return True
        index = last + 1
    return False


def _follow(tokens: list[str], path: _Path, reach: Reach) -> Reach:
    groups: list[tuple[Reach, Reach]] = []  # For each open brace: the reach before it, and that of its choices so far.
    for token in tokens:
        if token == "{":
            groups.append((reach, _NOWHERE))
        elif token == ",":
            before, choices = groups.pop()
            groups.append((before, _union(choices, reach)))
            reach = before
        elif token == "}":
            reach = _union(groups.pop()[1], reach)
        else:
            reach = _step(token, path, reach)
    return reach


def _step(token: str, path: _Path, reach: Reach) -> Reach:
    rooted, floating = path.advance(token, reach[0]), path.advance(token, reach[1])
    if token == "/":
        return rooted, 0, floating
    if token == _ANY_FOLDERS:
        return rooted, 0, 0
    return rooted, floating, 0


def _union(one: Reach, other: Reach) -> Reach:
    return (one[0] | other[0], one[1] | other[1], one[2] | other[2])


def _tokens(pattern: str) -> list[str]:
    tokens: list[str] = []
    index, last_bracket = 0, pattern.rfind("]")
    while index < len(pattern):
        tokens.append(pattern[index : index + _token_length(pattern, index, last_bracket)])
        index += len(tokens[-1])
    if tokens[-1:] == [_ANY_FOLDERS]:
        tokens += ["*", "/"]  # At the end it names folders, so it stands for at least one.
    return _with_stray_braces_escaped(tokens)


def _token_length(pattern: str, index: int, last_bracket: int) -> int:
    if pattern.startswith(_ANY_FOLDERS, index) and (index == 0 or pattern[index - 1] in "/{,"):
        return len(_ANY_FOLDERS)
    if pattern[index] == "[":
        first_member = index + (2 if pattern.startswith(("[!", "[^"), index) else 1)
        if first_member < last_bracket:
            return pattern.index("]", first_member + 1) + 1 - index
    return 2 if pattern[index] == "\\" else 1


def _with_stray_braces_escaped(tokens: list[str]) -> list[str]:
    """Braces offer a choice only as a pair with a comma between them: `{{name}}` is a folder's name."""
    groups: list[list[int]] = []
    choosing: set[int] = set()
    for index, token in enumerate(tokens):
        if token == "{":
            groups.append([index])
        elif token == "," and groups:
            groups[-1].append(index)
        elif token == "}" and groups and len(marks := groups.pop()) > 1:
            choosing.update(marks, [index])
    return ["\\" + token if token in ("{", ",", "}") and i not in choosing else token for i, token in enumerate(tokens)]
