"""The patches with which GPT models edit files: `*** Begin Patch`, then a section for each file."""

from __future__ import annotations

from oncetold.base import files
from oncetold.conversation.actions import Edit, ToolCall

_ADD, _UPDATE, _DELETE, _MOVE = "*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"


def patch_call(patch: str, folder: str, call_id: str = "") -> ToolCall:
    """It counts as the tool Write if it only adds files, and otherwise as Edit."""
    edits = edits_in(patch, folder)
    tool = "Write" if all(edit.content is not None for edit in edits) else "Edit"
    paths = " ".join([edit.path for edit in edits])
    return ToolCall(tool, {"file_path": paths, "patch": patch.strip()}, list(edits), call_id)


def edits_in(patch: str, folder: str) -> list[Edit]:
    edits = []
    for heading, lines in _sections(patch):
        path = _path_in(heading, folder)
        if heading.startswith(_ADD):
            edits.append(Edit(path, "".join([f"{line[1:]}\n" for line in lines if line.startswith("+")])))
        elif heading.startswith(_DELETE):
            edits.append(Edit(path, deletes=True))
        elif lines and lines[0].strip().startswith(_MOVE):
            edits += [Edit(path, deletes=True), _updated(_path_in(lines[0], folder), lines[1:])]
        else:
            edits.append(_updated(path, lines))
    return edits


def _sections(patch: str) -> list[tuple[str, list[str]]]:
    sections: list[tuple[str, list[str]]] = []
    for line in patch.replace("\r\n", "\n").split("\n"):
        if line.rstrip() == "*** End Patch":
            continue
        if line.strip().startswith((_ADD, _UPDATE, _DELETE)):  # the tool forgives an indented heading too
            sections.append((line.strip(), []))
        elif sections:
            sections[-1][1].append(line)
    return sections


def _path_in(heading: str, folder: str) -> str:
    return files.absolute(heading.partition(":")[2].strip(), folder)


def _updated(path: str, lines: list[str]) -> Edit:
    edit = Edit(path)
    for hunk in "\n".join(["", *lines]).rstrip("\n").split("\n@@"):
        body = hunk.split("\n")[1:]
        old = [line[1:] for line in body if line[:1] in ("", " ", "-")]
        new = [line[1:] for line in body if line[:1] in ("", " ", "+")]
        if old != new:
            edit.replacements.append(("\n".join(old), "\n".join(new), False))
    if len(edit.replacements) == 1 and not edit.replacements[0][0]:  # with no context, it goes at the end
        edit.addition = edit.replacements.pop()[1] + "\n"
    return edit
