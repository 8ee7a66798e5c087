"""The instruction files that the client loads by itself at the start of a session."""

from __future__ import annotations

import re

from oncetold.base.errors import Problem
from oncetold.base.project import CONFIG, Project
from oncetold.parsers.markdown import front_matter_end

RULES_FILE = ".claude/rules/learned.md"
PERSONAL_RULES_FILE = CONFIG + "rules/learned.md"
_MAX_BYTES = 2**20
MEMORY_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")


def text_or_nothing(project: Project, label: str) -> str:
    """For a label that a lesson file names, which may be anything."""
    if label.startswith(CONFIG) and label != PERSONAL_RULES_FILE:
        return ""
    try:
        return project.read_text(label, _MAX_BYTES)
    except (Problem, OSError, ValueError):
        return ""


def why_not_loaded(project: Project, label: str) -> str:
    """Empty if every session loads the file."""
    if label in MEMORY_FILES:
        return ""
    if label.startswith((".claude/rules/", CONFIG + "rules/")) and label.endswith(".md"):
        text = text_or_nothing(project, label)
        narrowed = re.search(r"^paths\s*:", text[: front_matter_end(text)], re.MULTILINE)
        return "it has `paths:`, so it loads only when a matching file is read" if narrowed else ""
    memory = [text_or_nothing(project, name) for name in MEMORY_FILES]
    imported = any(re.search(rf"(?<!\S)@(?:\./)?{re.escape(label)}(?!\S)", text) for text in memory)
    if imported or text_or_nothing(project, label) in filter(None, memory):  # the second: one links to the other
        return ""
    if label == "AGENTS.md":
        return "AGENTS.md loads only when there is no CLAUDE.md" if any(memory) else ""
    if re.fullmatch(r"\.claude/skills/[^/]+/SKILL\.md", label):
        return "a skill loads only when it is used"
    return "the client does not load that file by itself"
