"""What the user and the agent do. Paths are absolute. Plain classes, since dataclasses is a slow import."""

from __future__ import annotations

from oncetold.base.ids import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Union

    from oncetold.base.fastjson import Row

    Action = Union["Run", "Edit", "Read", "ToolUse"]
    Replacement = tuple[str, str, bool]  # the old text, the new text, and whether every occurrence changes

_REMARKS = ("description", "timeout")


class Prompt:
    def __init__(self, text: str) -> None:
        self.text = text


class Stop:
    """The agent ends its turn."""

    def __init__(self, message: str, is_continued: bool = False) -> None:
        self.message = message
        self.is_continued = is_continued  # a hook has sent it back in this turn already


class Run:
    def __init__(self, script: str, folder: str, *, is_powershell: bool = False, in_background: bool = False) -> None:
        self.script = script
        self.folder = folder
        self.is_powershell = is_powershell
        self.in_background = in_background
        self.leaves_sandbox = False


class Edit:
    """A file is written or deleted. With none of `content`, `addition` and `replacements`, its text is unknown."""

    def __init__(self, path: str, content: str | None = None, *, deletes: bool = False) -> None:
        self.path = path
        self.content = content
        self.deletes = deletes
        self.addition: str | None = None
        self.replacements: list[Replacement] = []
        self.is_folder = False
        self.has_gaps = False  # its text leaves out what only the shell knows, such as a variable's value

    def applied_to(self, before: str | None) -> str | None:
        """The whole file afterwards. None stands for a text that cannot be known."""
        if self.content is not None or before is None:
            return self.content
        if self.addition is not None:
            return before + self.addition
        after = before
        for old, new, everywhere in self.replacements:
            if old not in after or (after and not old):
                return None
            after = after.replace(old, new, -1 if everywhere and old else 1)
        return after if self.replacements else None


class Read:
    def __init__(self, path: str, is_search: bool = False) -> None:
        self.path = path
        self.is_search = is_search  # it shows only the lines that match


class ToolUse:
    """A tool that neither runs a command nor edits a file."""

    def __init__(self, given: object, starts: str = "") -> None:
        self.given = given
        self.starts = starts  # the name of a skill, or the type of a subagent


class ToolCall:
    """One call can hold several actions, as a patch does."""

    def __init__(self, tool: str, given: Row, actions: list[Action], call_id: str = "") -> None:
        self.tool = tool
        self.given = given
        self.actions = actions
        self.id = call_id

    @property
    def fingerprint(self) -> str:
        """The same for the same call made again, whatever the agent says about it."""
        names = [name for name in sorted(self.given) if name not in _REMARKS]
        return digest(self.tool, *[f"{name}={self.given[name]}".strip() for name in names])

    @property
    def run(self) -> Run | None:
        return next((action for action in self.actions if isinstance(action, Run)), None)

    @property
    def changes_things(self) -> bool:
        return any(isinstance(action, (Run, Edit)) for action in self.actions)


class Outcome:
    def __init__(self, succeeded: bool | None, output: str = "", *, is_unfinished: bool = False) -> None:
        self.succeeded = succeeded  # None where the client does not say
        self.output = output
        self.is_unfinished = is_unfinished  # interrupted, or moved to the background
