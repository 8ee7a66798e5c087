"""The transcripts of the clients other than Claude Code: where they are, and which client wrote one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain

from oncetold.base.fastjson import Row, string
from oncetold.clients import claude_transcript, codex_transcript, copilot_transcript
from oncetold.clients.translation import PATCH_TOOL, Translator
from oncetold.conversation.actions import Edit, ToolCall
from oncetold.conversation.deeds import Deed
from oncetold.conversation.patches import patch_call


def all_files() -> list[str]:
    return [*codex_transcript.files(), *copilot_transcript.files()]


def translator_for(record: Row) -> Translator | None:
    """Any line of a transcript will do. None for Claude Code's."""
    if codex_transcript.wrote(record):
        return codex_transcript.CodexTranslator()
    if copilot_transcript.wrote(record):
        return copilot_transcript.CopilotTranslator()
    return None


def translated(records: Iterable[Row]) -> Iterator[Row]:
    """Claude Code's own pass through as they are."""
    rest = iter(records)
    first = next(rest, {})
    everything = chain([first], rest)
    translator = translator_for(first)
    if translator is None:
        return everything
    return chain.from_iterable(map(translator.translate, everything))


def deeds_of(records: Iterable[Row], name: str) -> Iterator[Deed]:
    for deed in claude_transcript.deeds_of(translated(records), name):
        if isinstance(deed.action, ToolCall) and deed.action.tool == PATCH_TOOL:
            deed.action = patch_call(string(deed.action.given.get("command")), deed.folder, deed.action.id)
            edits = [action for action in deed.action.actions if isinstance(action, Edit)]
            deed.existed = {edit.path: edit.content is None for edit in edits}
            deed.originals = {edit.path: "" for edit in edits if edit.content is not None}
        yield deed
