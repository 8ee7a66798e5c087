"""PowerShell's commands for files and output, each as the POSIX command that does the same."""

from __future__ import annotations

from oncetold.parsers.shell.calls import Call, Input

_PATHS = ("-path", "-literalpath", "-filepath")
_VALUED = (*_PATHS, "-destination", "-value", "-pattern", "-encoding", "-itemtype", "-erroraction", "-filter")
_COUNTS = ("-first", "-last", "-tail", "-totalcount")
_SAME_AS = {
    "add-content": ["tee", "-a"],
    "copy-item": ["cp"],
    "get-content": ["cat"],
    "move-item": ["mv"],
    "out-file": ["tee"],
    "remove-item": ["rm"],
    "select-string": ["grep"],
    "set-content": ["tee"],
    "tee-object": ["tee"],
}


def same_as(cmdlet: str, call: Call) -> list[Call]:
    named, operands = _parameters(call.words[1:])
    if cmdlet == "select-object":
        return [Call(["tail" if "-last" in named else "head"])]
    if cmdlet not in _SAME_AS:
        return []
    paths = [named[name] for name in _PATHS if name in named]
    flags = ["-a"] * ("-append" in named) + ["-r"] * ("-recurse" in named)
    stdin = call.stdin
    if cmdlet == "select-string":
        paths = [named.get("-pattern") or "".join(operands[:1]), *paths, *operands["-pattern" not in named :]]
    elif _SAME_AS[cmdlet][0] == "tee":
        path, *values = [*paths, *operands] or [""]
        paths = [path]
        if text := named.get("-value") or " ".join(values):
            stdin = Input()
            stdin.text = text
    else:
        paths += [*operands, *filter(None, [named.get("-destination")])]
    return [Call([*_SAME_AS[cmdlet], *flags, *[path.replace("\\", "/") for path in paths]], stdin)]


def _parameters(arguments: list[str]) -> tuple[dict[str, str], list[str]]:
    named = {}
    operands = []
    rest = iter(arguments)
    for argument in rest:
        name = argument.lower()
        if name.startswith("-"):
            named[name] = next(rest, "") if name in (*_VALUED, *_COUNTS) else ""
        else:
            operands.append(argument)
    return named, operands
