"""Which checks fire on a tool call. It changes nothing, and learns of files only through `Files`."""

from __future__ import annotations

from oncetold.conversation.actions import Edit, Run, ToolCall

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Protocol

    from oncetold.conversation.actions import Action

    class Check(Protocol):
        def stops_command(self, script: str) -> str | None: ...
        def stops_path(self, path: str | None) -> str | None: ...
        def watches_words_in(self, path: str | None) -> bool: ...
        def stops_text(self, before: str, after: str) -> str | None: ...

    class Files(Protocol):
        def names_of(self, path: str) -> list[str | None]: ...
        def text_of(self, path: str) -> str | None: ...


def judge(checks: list[Check], call: ToolCall, files: Files) -> list[tuple[int, str]]:
    """The position of each check that fires, with what it matched."""
    found = [(at, _matched(check, action, files)) for at, check in enumerate(checks) for action in call.actions]
    return [(at, matched) for at, matched in found if matched]


def _matched(check: Check, action: Action, files: Files) -> str | None:
    if isinstance(action, Run):
        return check.stops_command(action.script)
    if not isinstance(action, Edit):
        return None
    names = files.names_of(action.path)
    before = files.text_of(action.path) if any(map(check.watches_words_in, names)) else None
    if before is None:
        return next(filter(None, map(check.stops_path, names)), None)
    after = action.applied_to(before)
    if after is None:
        before, after = ("\0".join([pair[side] for pair in action.replacements]) for side in (0, 1))  # type: ignore[misc]
    return check.stops_text(before, after)
