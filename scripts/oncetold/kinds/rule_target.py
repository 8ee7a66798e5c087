"""The file that a rule goes to: whether it can take one, and what the user should know before it does."""

from __future__ import annotations

import os
import posixpath
import re

from oncetold.base.errors import Problem
from oncetold.base.project import Project
from oncetold.base.textfile import one_line
from oncetold.parsers import generated
from oncetold.recall import instructions
from oncetold.stores import homes

_A_PATH_ALONE = re.compile(r"[\w./\\:-]+\.(?:md|mdc|txt)|\.\.?/[^\r\n]+|(?:[\w-]*/)*\.\w+rules", re.IGNORECASE)
_HIDES_AGENTS_FILE = re.compile(r"(?P<folder>(?:.*?/)??)(?:\.claude/CLAUDE|CLAUDE|CLAUDE\.local)\.md")


def require_fit(project: Project, target: str) -> None:
    if not target.lower().endswith((".md", ".mdc", ".txt")) or homes.is_lesson_file(target) or "," in target:
        raise Problem(f"target: {target} cannot hold a rule; name CLAUDE.md, AGENTS.md, a rules file or a SKILL.md")
    text = instructions.text_or_nothing(project, target)
    if _A_PATH_ALONE.fullmatch(text):  # how git checks out a link where `core.symlinks` is false
        linked = posixpath.normpath(posixpath.join(posixpath.dirname(target), text))
        raise Problem(
            f"target: {target} is a link that git checked out as text, and a rule would break it; "
            f"name {one_line(linked, 200)}, which it points to"
        )


def warnings_about(project: Project, target: str) -> list[str]:
    warnings = []
    name = project.display(target)
    if why := instructions.why_not_loaded(project, target):
        warnings.append(f"{name}: {why}. The lesson will keep loading.")
    if generated.notice_in(instructions.text_or_nothing(project, target)):
        warnings.append(f"{name} says that it is generated, so the rule may be written over. Its source is safer.")
    if hidden := _agents_file_hidden_by(project, target):
        warnings.append(f"Once {name} exists, Claude Code no longer loads {hidden}.")
    return warnings


def _agents_file_hidden_by(project: Project, target: str) -> str:
    found = _HIDES_AGENTS_FILE.fullmatch(target)
    if not found:
        return ""
    folder = found["folder"]
    if any(os.path.exists(project.path(folder + name)) for name in instructions.MEMORY_FILES):
        return ""
    agents_file = f"{folder}AGENTS.md"
    return agents_file if instructions.text_or_nothing(project, agents_file) else ""
