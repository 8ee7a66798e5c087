"""Tells the agent, once, when it reads a file that it wrote and the user has since rewritten."""

from __future__ import annotations

from oncetold.base import files
from oncetold.base.errors import Problem
from oncetold.base.ids import digest
from oncetold.conversation.actions import Edit, Read, Run
from oncetold.hooks.event import Event
from oncetold.stores.written import WrittenFile, note_command

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from oncetold.conversation.actions import Action


def before_call(event: Event) -> None:
    before_actions(event, event.input.call.actions)


def before_actions(event: Event, actions: Sequence[Action]) -> None:
    try:
        for action in actions:
            if isinstance(action, Run):
                _note_command(event)
            elif isinstance(action, Read) and not event.in_subagent:  # it could not ask the user why
                _mention(event, WrittenFile(event.project, action.path))
    except (Problem, OSError):  # a hint is not worth a warning
        pass


def after_call(event: Event) -> None:
    try:
        for action in event.input.call.actions:
            if isinstance(action, Run):
                _note_command(event)
            elif isinstance(action, Edit) and event.input.outcome.succeeded is not False:
                _remember(event, WrittenFile(event.project, action.path))
    except (Problem, OSError):
        pass


def _note_command(event: Event) -> None:
    call = event.input.call
    note_command(event.project, digest(event.session_id, call.id or call.fingerprint))


def _remember(event: Event, file: WrittenFile) -> None:
    is_a_notebook = file.path.endswith(".ipynb")  # merely running one changes it
    if files.is_within(file.path, event.project.root) and not is_a_notebook:
        file.remember()


def _mention(event: Event, file: WrittenFile) -> None:
    if not file.is_reworded():
        return
    import shlex

    from oncetold.base.textfile import one_line
    from oncetold.hooks.authorship import is_by_hand
    from oncetold.policy.settings import Settings

    if not (Settings(event.project).signals and is_by_hand(event.project, file.path)):
        file.remember()
        return
    file.forget()
    name = one_line(event.project.label(file.path))
    event.reply.for_agent.append(
        f"oncetold: the user seems to have edited {name} since you wrote it. Keep their changes, and before you "
        f"change it, see what they prefer: `oncetold edits {shlex.quote(file.path)}`"
    )
