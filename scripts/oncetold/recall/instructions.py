"""The instruction files that a client is expected to load. No lesson is left out on the strength of this."""

from __future__ import annotations

import posixpath
import re

from oncetold.base import globs
from oncetold.base.project import CONFIG, Project
from oncetold.clients import claude, current_client
from oncetold.parsers.markdown import front_matter_end, lines_of
from oncetold.parsers.rules import visible_text

RULES_FILE = ".claude/rules/learned.md"
PERSONAL_RULES_FILE = CONFIG + "rules/learned.md"
MEMORY_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")


def text_or_nothing(project: Project, label: str) -> str:
    """For a label that a lesson file names, which may be anything."""
    if label.startswith(CONFIG) and label not in (PERSONAL_RULES_FILE, CONFIG + "CLAUDE.md"):
        return ""
    return project.text_if_readable(label)


def why_not_loaded(project: Project, label: str) -> str:
    """Empty if the current client should load the file in every session."""
    client = current_client()
    if client is claude:
        return _why_not_in_claude_code(project, label)
    if any(globs.matches(f"/{pattern}", label) for pattern in client.INSTRUCTION_FILES):
        return ""
    return f"{client.NAME} does not load that file by itself"


def is_reported_at_the_start(project: Project, label: str) -> bool:
    """Whether it is worth waiting for. Claude Code reports an AGENTS.md that nothing imports only after the start."""
    if label == "AGENTS.md" and not any(text_or_nothing(project, name) for name in MEMORY_FILES):
        return False
    return label == CONFIG + "CLAUDE.md" or not _why_not_in_claude_code(project, label)


def _why_not_in_claude_code(project: Project, label: str) -> str:
    if label in MEMORY_FILES:
        return ""
    if label.startswith((".claude/rules/", CONFIG + "rules/")) and label.endswith(".md"):
        text = text_or_nothing(project, label)
        narrowed = re.search(r"^paths\s*:", text[: front_matter_end(text)], re.MULTILINE)
        return "it has `paths:`, so it loads only when a matching file is read" if narrowed else ""
    memory = [text_or_nothing(project, name) for name in MEMORY_FILES]
    imported = label in [path for name, text in zip(MEMORY_FILES, memory) for path in _imports(name, text)]
    if imported or text_or_nothing(project, label) in filter(None, memory):  # the second: one links to the other
        return ""
    if label == "AGENTS.md":
        return "AGENTS.md loads only when there is no CLAUDE.md" if any(memory) else ""
    if re.fullmatch(r"\.claude/skills/[^/]+/SKILL\.md", label):
        return "a skill loads only when it is used"
    return "the client does not load that file by itself"


def _imports(label: str, text: str) -> list[str]:
    prose = visible_text("\n".join(line.text for line in lines_of(text) if not line.hidden))
    folder = posixpath.dirname(label)
    return [posixpath.normpath(posixpath.join(folder, path)) for path in re.findall(r"(?<!\S)@(\S+)", prose)]
