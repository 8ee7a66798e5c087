"""Separates what a person typed from what the client or the clipboard put into the prompt."""

from __future__ import annotations

import re

ACCEPTED_PLAN = "Implement the following plan:"  # the client's words; the plan's "never" and "always" are the agent's
NO_PERMISSION = "Permission for this tool use was denied"  # what a subagent is told of a refusal
_SKILL_BODY = "Base directory for this skill:"
_MACHINE_OPENERS = (
    *("<task-notification", "<agent-notification", "<bash-notification", '{"task_id":'),
    *("<teammate-message", "<command-", "<local-command-", "<bash-", "<scheduled-"),
    *("<user-prompt-submit-hook", "<cross-session-message", "<agent-message", "<channel ", "<tick"),
    *("[Request interrupted by user", "Stop hook feedback:", "This session is being continued from a previous"),
    *("Caveat: The messages below were generated", _SKILL_BODY, "The user wants to clarify these questions"),
    *("Operation stopped by hook:", "Unknown slash command:", "Unknown skill:", NO_PERMISSION),
)
# What the client says in the user's name, as a whole message.
_NOTICE = re.compile(
    r"Tools? loaded\.|Continue from where you left off\.|Warmup|\[Image: (?:source:|original) [^]]*\]"
    r"|The \S+ plugin sent a message:.*",
    re.DOTALL,
)
_SLASH_COMMAND = re.compile(r"/[^\s/]*(?:\s+(.*))?", re.DOTALL)
# The client and the programs that host it put these before the person's words, or after them.
_WRAPPERS = (
    *("ide_opened_file", "ide_selection", "ide_diagnostics"),
    *("system-reminder", "system_reminder", "system-instruction", "system_instruction"),
    *("system-instructions", "system_instructions", "environment_context", "environment_details"),
)
_MOST_WRAPPERS = 50
_PASTE, _PASTE_END = "<pasted_content", "</pasted_content"
_DENIAL = "The user doesn't want to"
_FEEDBACK_LEADS = ("the user said:", "The user said:", "reason for the rejection:")


def persons_text(prompt: str) -> str:
    """The prompt without what the client put around it; empty if no person wrote it."""
    text = prompt.strip()
    for _ in range(_MOST_WRAPPERS):
        inner = _without_a_wrapper(text)
        if inner == text:
            break
        text = inner.strip()
    if text.startswith(_MACHINE_OPENERS) or _NOTICE.fullmatch(text):
        return ""
    return text.partition(f"\n{_SKILL_BODY}")[0].rstrip()


def _without_a_wrapper(text: str) -> str:
    """A tag in the middle of a sentence is being talked about, and stays."""
    if "<" not in text:
        return text
    for name in _WRAPPERS:
        opener, closer = f"<{name}>", f"</{name}>"
        if text.startswith((opener, f"<{name} ")):
            return text.partition(closer)[2]
        start = text.rfind(opener)
        if start >= 0 and text.endswith(closer):
            return text[:start]
        before, found, rest = text.partition(f"\n{opener}")
        if found and closer in rest:
            return before + rest.partition(closer)[2]
    return text


def own_words(prompt: str) -> str:
    """As `persons_text`, and without what was pasted. Of a slash command, nothing."""
    words = _without_pastes(prompt)
    return "" if _SLASH_COMMAND.fullmatch(words) else words


def command_arguments(prompt: str) -> str:
    """What the person typed after a slash command. Empty for any other prompt."""
    command = _SLASH_COMMAND.fullmatch(_without_pastes(prompt))
    return (command[1] or "") if command else ""


def _without_pastes(prompt: str) -> str:
    typed, *pastes = persons_text(prompt).split(_PASTE)
    after_pastes = [paste.partition(_PASTE_END)[2].partition(">")[2] for paste in pastes]
    return " ".join([typed, *after_pastes]).strip()


def denial_feedback(result: str) -> str | None:
    """What the user typed into a permission dialog: empty for a plain no, None if the result is no denial."""
    if not result.startswith((_DENIAL, NO_PERMISSION)):
        return None
    feedback = max((result.partition(lead)[2] for lead in _FEEDBACK_LEADS), key=len)
    return persons_text(feedback.partition("Note: The user's next message")[0])
