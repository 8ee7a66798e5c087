"""Separates what a person typed from what the client or the clipboard put into the prompt."""

from __future__ import annotations

_MACHINE_OPENERS = (
    *("<task-notification", "<teammate-message", "<command-", "<local-command-", "<bash-", "<scheduled-"),
    *("<user-prompt-submit-hook", "<cross-session-message", "<agent-message", "<channel ", "<tick"),
    *("[Request interrupted by user", "Stop hook feedback:", "This session is being continued from a previous"),
    "Caveat: The messages below were generated",
)
_LEADING_TAGS = ("ide_opened_file", "ide_selection", "ide_diagnostics", "system-reminder")
_PASTE, _PASTE_END = "<pasted_content", "</pasted_content"
_DENIAL = "The user doesn't want to"
_FEEDBACK_LEADS = ("the user said:", "reason for the rejection:")


def persons_text(prompt: str) -> str:
    """The prompt without the client's wrappers; empty if no person wrote it. Wrappers count at the start only."""
    text = prompt.strip()
    for _ in range(20):
        tag = next((tag for tag in _LEADING_TAGS if text.startswith(f"<{tag}>")), None)
        if tag is None:
            break
        text = text.partition(f"</{tag}>")[2].strip()
    return "" if text.startswith(_MACHINE_OPENERS) else text


def own_words(prompt: str) -> str:
    """As `persons_text`, and without what was pasted. Of a slash command, nothing."""
    typed, *pastes = persons_text(prompt).split(_PASTE)
    words = " ".join([typed, *[paste.partition(_PASTE_END)[2].partition(">")[2] for paste in pastes]]).strip()
    return "" if words.startswith("/") and "/" not in words[:200].split()[0][1:] else words


def denial_feedback(result: str) -> str | None:
    """What the user typed into a permission dialog: empty for a plain no, None if the result is no denial."""
    if not result.startswith(_DENIAL):
        return None
    feedback = max((result.partition(lead)[2] for lead in _FEEDBACK_LEADS), key=len)
    return feedback.partition("Note: The user's next message")[0].strip()
