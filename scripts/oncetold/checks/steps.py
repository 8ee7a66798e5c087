"""A step is what a check is on: one command of a script, one file that is touched, or one use of a tool."""

from __future__ import annotations

import os

from oncetold.base.project import LEARNINGS
from oncetold.checks.model import COMMAND, EDIT, READ
from oncetold.conversation.actions import Edit, Read
from oncetold.conversation.workspace import INSIDE, Place, Workspace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncetold.checks.texts import Text
    from oncetold.parsers.shell.command import Command


class Step:
    """Its path is a file's, or the folder that a command runs in; empty if it has none, or if that cannot be known."""

    def __init__(self, kind: str, tools: list[str], path: str, workspace: Workspace) -> None:
        self.kind = kind
        self.tools = tools
        self.path = path
        self.workspace = workspace
        self.command: Command | None = None  # that it is, or that it comes from
        self.position = 0  # of that command in its script
        self.in_background = False
        self.edit: Edit | None = None
        self.earlier_edit: Step | None = None  # of the same file, in the same call
        self.is_search = False
        self.is_folder = False
        self.deletes = False
        self.said = ""  # the text of a tool's input, or of the agent's last message
        self.names: list[str] = []  # by which a tool counts as used
        self.branch_folder = workspace.folder
        self.switched_to: str | None = None  # the branch that the script has gone to; empty if that is unclear
        self._places: list[Place] | None = None
        self._texts: dict[bool, Text | None] = {}

    @property
    def routes(self) -> list[str]:
        if self.kind == COMMAND and self.command:
            return [COMMAND, f"{COMMAND} {self.command.words[0].lower()}"]
        return [self.kind]

    @property
    def signs(self) -> str | None:
        """The text in which a checklist looks for its signs. None where any check could apply."""
        if self.kind == COMMAND and self.command:
            return " ".join(self.command.words).lower()
        if self.kind in (EDIT, READ) and not self.is_folder:
            return " ".join([name for _, name in self.places]).lower()
        return None

    @property
    def ignores_case(self) -> bool:
        return self.workspace.ignores_case()

    @property
    def places(self) -> list[Place]:
        if self._places is None:
            self._places = self.workspace.places_of(self.path) if self.path else []
            if self.ignores_case:
                self._places = [(start, name.lower()) for start, name in self._places]
        return self._places

    @property
    def name(self) -> str:
        """Its path, as a person would write it."""
        start, rest = self.workspace.places_of(self.path)[-1]
        return start.replace("//", "/") + rest

    @property
    def is_inside(self) -> bool:
        return any(start == INSIDE for start, _ in self.places)

    @property
    def creates(self) -> bool | None:
        if self.deletes:
            return False
        if self.earlier_edit:
            return self.earlier_edit.deletes
        exists = None if "*" in self.path else self.workspace.exists(self.path)  # a wildcard names no new file
        return None if exists is None else not exists

    @property
    def branch(self) -> str | None:
        if self.switched_to is not None:
            return self.switched_to or None
        return self.workspace.branch_at(self.branch_folder) if self.branch_folder else None

    def text(self, in_message: bool) -> Text | None:
        if in_message not in self._texts:
            from oncetold.checks.texts import Text

            parts = self._text_parts(in_message)
            self._texts[in_message] = parts and Text(*parts)
        return self._texts[in_message]

    def _text_parts(self, in_message: bool) -> tuple[str, str, bool] | None:
        if self.edit:
            return self._versions(self.edit)
        if self.command and in_message:
            from oncetold.parsers.shell.messages import message_of

            message = message_of(self.command)
            return message and (message[0], "", message[1])
        if self.command:
            return self.command.text, "", self.command.is_known(self.command.text)
        return (self.said, "", True) if self.said else None

    def _versions(self, edit: Edit) -> tuple[str, str, bool] | None:
        """The whole file where possible: a word that was already there is not newly written."""
        shows_text = edit.content is not None or edit.addition is not None or edit.replacements
        if not shows_text or LEARNINGS in self.path.split(os.sep):  # a lesson may name what it forbids
            return None
        before = self._text_before()
        after = edit.applied_to(before)
        if after is not None and before is not None:
            return after.replace("\r\n", "\n"), before, not edit.has_gaps
        if edit.content is not None:
            return None
        old = "\0".join([old for old, _, _ in edit.replacements])
        return "\0".join([edit.addition or "", *[new for _, new, _ in edit.replacements]]), f"\0{old}", False

    def _text_before(self) -> str | None:
        edits = []
        earlier = self.earlier_edit
        while earlier and earlier.edit:
            edits.append(earlier.edit)
            earlier = earlier.earlier_edit
        text = self.workspace.text_of(self.path)
        for edit in reversed(edits):
            text = "" if edit.deletes else edit.applied_to(text)
        return text


def file_step(action: Edit | Read, tools: list[str], workspace: Workspace) -> Step:
    step = Step(EDIT if isinstance(action, Edit) else READ, tools, action.path, workspace)
    step.branch_folder = os.path.dirname(action.path)
    if isinstance(action, Edit):
        step.edit = action
        step.deletes = action.deletes
        step.is_folder = action.is_folder
    else:
        step.is_search = action.is_search
        step.is_folder = action.is_search and workspace.is_folder(action.path)
    return step


def names_of_a_skill(name: str) -> list[str]:
    """With and without its plugin's."""
    name = name.removeprefix("/")
    return [name, name.rpartition(":")[2]] if name else []
