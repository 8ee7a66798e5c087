"""What a script's order says about each call: the folder that it runs in, and how long its success is certain."""

from __future__ import annotations

from oncetold.parsers.shell.calls import Call, Contents, Standing

# Why getting further in a script no longer shows that a call succeeded.
SEQUENCE, FALLBACK, BACKGROUND = ";", "||", "&"
_MAX_FOLDER = 4096


class Flow:
    def __init__(self) -> None:
        self.folder = ""
        self.has_pipefail = False
        self._earlier_folders: list[str] = []
        self._count = 0
        self._certain: list[Standing] = []  # the calls that must have succeeded for the script to be here

    def place(self, call: Call) -> None:
        call.standing = Standing(self._count, self.folder)
        self._count += 1
        self._certain.append(call.standing)
        if call.words[:1] == ["set"] and "pipefail" in call.words[2:]:
            self.has_pipefail = call.words[call.words.index("pipefail") - 1].startswith("-")
        elif call.words[:1] in (["cd"], ["pushd"], ["popd"]):
            self._change_folder(call.words)

    def mark(self) -> int:
        return len(self._certain)

    def cut(self, mark: int, connector: str) -> None:
        """From here on, the calls since the mark may have failed."""
        for standing in self._certain[mark:]:
            standing.certain_until = self._count
            standing.cut_by = connector
        self.set_aside(mark)

    def set_aside(self, mark: int) -> None:
        del self._certain[mark:]

    def pipe(self, start: int, end: int, into: Call) -> None:
        for standing in self._certain[start:end]:
            standing.pipeline.append(into)
            standing.is_hidden_by_pipe |= not self.has_pipefail

    def _change_folder(self, words: list[str]) -> None:
        operands = [word for word in words[1:] if word == "-" or not word.startswith("-")]
        if words[0] == "popd" or operands == ["-"]:
            self.folder = self._earlier_folders.pop() if self._earlier_folders else "$OLDPWD"
            return
        self._earlier_folders.append(self.folder)
        self.folder = joined(self.folder, operands[0] if operands else "~")[:_MAX_FOLDER]


class ParsedSoFar(Contents):
    """Shared by the parsers of one script: backticks and here-documents each get their own."""

    def __init__(self) -> None:
        super().__init__()
        self.flow = Flow()


def joined(folder: str, path: str) -> str:
    starts_afresh = path.startswith(("/", "~", "$")) or path[1:2] == ":"
    return path if starts_afresh or not folder else f"{folder}/{path}"
