"""The feedback notes of the client's built-in memory. They are only read."""

from __future__ import annotations

import os
import re

from oncetold.base import files
from oncetold.base.errors import Problem
from oncetold.base.project import Project
from oncetold.base.textfile import read_text, readable
from oncetold.parsers.markdown import front_matter_end
from oncetold.parsers.transcripts.fields import stamp_of
from oncetold.scanning.findings import KEPT_OF_A_TEXT, Finding
from oncetold.scanning.sources import memory_folders, modified

_MAX_NOTE_BYTES = 256 * 1024
_IS_FEEDBACK = re.compile(r"""(?:^[ \t]*|[{,] *)["']?type["']?: *["']?feedback\b""", re.MULTILINE | re.IGNORECASE)
_DESCRIPTION = re.compile(r"^description: *(.*)", re.MULTILINE)


def feedback_notes(project: Project) -> list[Finding]:
    paths = [os.path.join(folder, name) for folder in memory_folders(project) for name in files.names_in(folder)]
    notes = [(path, _feedback_in(path)) for path in paths if path.endswith(".md")]
    return [_finding(path, text[:KEPT_OF_A_TEXT]) for path, text in notes if text]


def _finding(path: str, text: str) -> Finding:
    name = os.path.basename(path)
    return Finding("memory", text, f"{name} {text}", "memory", stamp_of(modified(path)), f"saved the note {name}")


def _feedback_in(path: str) -> str:
    try:
        text = readable(read_text(path, _MAX_NOTE_BYTES) or "").lstrip()
    except (Problem, OSError):
        return ""
    body_start = front_matter_end(text)
    front, body = text[:body_start], text[body_start:].strip()
    if not _IS_FEEDBACK.search(_DESCRIPTION.sub("", front)):
        return ""
    description = _DESCRIPTION.search(front)
    if description and not body:
        return description[1].strip("\"' ")
    return body
