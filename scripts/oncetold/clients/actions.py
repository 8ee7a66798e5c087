"""What the user and the agent do, in terms that belong to no client. Paths are absolute."""

import re
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple, Optional, Union

from oncetold.core import files
from oncetold.core.ids import digest
from oncetold.core.jsondata import Row, mapping, string

Replacement = tuple[str, str, bool]  # the old text, the new text, and whether every occurrence changes
NOTHING: Mapping[str, Any] = MappingProxyType({})  # a default that records can share

_REMARKS = ("description", "timeout")
_ADD, _UPDATE, _DELETE, _MOVE = "*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"


class Prompt(NamedTuple):
    text: str
    is_automatic: bool = False  # the client says that no person sent it: a plugin, a schedule or a notification did


class Stop(NamedTuple):
    """The agent ends its turn."""

    message: str
    is_continued: bool = False  # a hook has sent it back in this turn already


class Run(NamedTuple):
    script: str
    folder: str
    is_powershell: bool = False
    in_background: bool = False
    leaves_sandbox: bool = False


class Edit(NamedTuple):
    """A file is written or deleted. With none of `content`, `addition` and `replacements`, its text is unknown."""

    path: str
    content: Optional[str] = None
    addition: Optional[str] = None
    replacements: Sequence[Replacement] = ()
    deletes: bool = False
    is_folder: bool = False
    has_gaps: bool = False  # its text leaves out what only the shell knows, such as a variable's value

    def applied_to(self, before: Optional[str]) -> Optional[str]:
        """The whole file afterwards. None stands for a text that cannot be known."""
        if self.content is not None or before is None:
            return self.content
        if self.addition is not None:
            return before + self.addition
        after = before
        for old, new, everywhere in self.replacements:
            if old not in after or (after and not old):
                return None
            if old and not new and not old.endswith("\n") and f"{old}\n" in after:
                old += "\n"  # the client takes the line end out with a deleted passage
            after = after.replace(old, new, -1 if everywhere and old else 1)
        return after if self.replacements else None


class Read(NamedTuple):
    path: str
    is_search: bool = False  # it shows only the lines that match


class ToolUse(NamedTuple):
    """A tool that is neither a shell nor an editor."""

    given: object
    starts: str = ""  # the name of a skill, or the type of a subagent


Action = Union[Run, Edit, Read, ToolUse]


class ToolCall(NamedTuple):
    """One call can hold several actions: a patch edits many files, and a server's tool may run a command."""

    tool: str
    given: Row
    actions: Sequence[Action]
    id: str = ""
    other_names: Sequence[str] = ()  # of the tool, where the client's name can be read in several ways

    @property
    def fingerprint(self) -> str:
        """The same for the same call made again, whatever the agent says about it."""
        names = [name for name in sorted(self.given) if name not in _REMARKS]
        return digest(self.tool, *(f"{name}={self.given[name]}".strip() for name in names))

    @property
    def run(self) -> Optional[Run]:
        """The script, if the tool is the client's own shell. A server's is only among `actions`."""
        if self.actions and isinstance(self.actions[0], Run):
            return self.actions[0]
        return None

    @property
    def changes_things(self) -> bool:
        return any(isinstance(action, (Run, Edit)) for action in self.actions)


class Outcome(NamedTuple):
    succeeded: Optional[bool]  # None where the client does not say
    output: str = ""
    is_unfinished: bool = False  # interrupted, or moved to the background
    is_excused: bool = False  # it exited with 1, which the client takes for no error after `grep`, `diff` and the like


def patch_call(patch: str, folder: str, call_id: str = "") -> ToolCall:
    """A patch counts as the tool Write if it only adds files, and otherwise as Edit."""
    edits = edits_in(patch, folder)
    tool = "Write" if all(edit.content is not None for edit in edits) else "Edit"
    paths = " ".join(edit.path for edit in edits)
    return ToolCall(tool, {"file_path": paths, "patch": patch.strip()}, edits, call_id)


def edits_in(patch: str, folder: str) -> list[Edit]:
    sections: list[tuple[str, list[str]]] = []
    for line in patch.replace("\r\n", "\n").split("\n"):
        if line.strip().startswith((_ADD, _UPDATE, _DELETE)):  # the tool forgives an indent
            sections.append((line.strip(), []))
        elif sections and line.rstrip() != "*** End Patch":
            sections[-1][1].append(line)
    edits = []
    for heading, lines in sections:
        path = _path_in(heading, folder)
        if heading.startswith(_ADD):
            edits.append(Edit(path, "".join(f"{line[1:]}\n" for line in lines if line.startswith("+"))))
        elif heading.startswith(_DELETE):
            edits.append(Edit(path, deletes=True))
        elif lines and lines[0].strip().startswith(_MOVE):
            edits += [Edit(path, deletes=True), _updated(_path_in(lines[0], folder), lines[1:])]
        else:
            edits.append(_updated(path, lines))
    return edits


def _path_in(heading: str, folder: str) -> str:
    return files.absolute(heading.partition(":")[2].strip(), folder)


def _updated(path: str, lines: list[str]) -> Edit:
    replacements = []
    for hunk in "\n".join(["", *lines]).rstrip("\n").split("\n@@"):
        body = hunk.split("\n")[1:]
        old = [line[1:] for line in body if line[:1] in ("", " ", "-")]
        new = [line[1:] for line in body if line[:1] in ("", " ", "+")]
        if old != new:
            replacements.append(("\n".join(old), "\n".join(new), False))
    if len(replacements) == 1 and not replacements[0][0]:  # with no context, it goes at the end
        return Edit(path, addition=replacements[0][1] + "\n")
    return Edit(path, replacements=replacements)


def described(tool: object, tool_input: object) -> str:
    given = mapping(tool_input)
    return f"{string(tool)} {string(given.get('command') or given.get('file_path'))}".strip()


def failure_shape(error: str) -> str:
    """The end of the message, without the exit code and other numbers."""
    message = error.partition("\n")[2] if error.startswith("Exit code") else error
    return re.sub(r"\d", "", message[-600:]).strip()
