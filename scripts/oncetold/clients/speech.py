"""Separates what a person typed from what the client or the clipboard put into the prompt."""

from __future__ import annotations

import re

# The client sends an accepted plan as a prompt. The plan's "never" and "always" are the agent's.
ACCEPTED_PLAN = "Implement the following plan:"
NO_PERMISSION = "Permission for this tool use was denied"  # what a subagent is told of a refusal
_DENIAL = "The user doesn't want to"
_FEEDBACK_LEADS = ("the user said:", "The user said:", "reason for the rejection:")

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
_NOTICE = (
    r"(?s)Tools? loaded\.|Continue from where you left off\.|Warmup|\[Image: (?:source:|original) [^]]*\]"
    r"|The \S+ plugin sent a message:.*"
)
_SLASH_COMMAND = r"/[^\s/]*(?:\s+|\Z)"
# The client and the programs that host it put these tags before the person's words, or after them.
_WRAPPERS = (
    *("ide_opened_file", "ide_selection", "ide_diagnostics"),
    *("system-reminder", "system_reminder", "system-instruction", "system_instruction"),
    *("system-instructions", "system_instructions", "environment_context", "environment_details"),
)
_MOST_WRAPPERS = 50

_HEAD, _TAIL = 1500, 500  # characters: people complain before a paste or after it
_FENCE = "```"
_OUTPUT_STARTS = (
    *"><{}|│┃⎿✗✘×●⏺",
    *("$ ", "# ", "##", "#!", "//", "/*", "+ ", "++", "@@", "---", "==="),
    *("npm err", "npm warn", "traceback", 'file "', "e   ", "assert ", "uncaught ", "caused by"),
)
_LOG_LEVELS = ("ERROR", "WARN", "INFO", "DEBUG", "FATAL", "FAIL", "TRACE", "PASS")
_LOG_LABELS = ("error:", "warning:", "fatal:", "hint:", "exception:", "panic:", "remote:", "stderr:", "stdout:")
_PASTE_LEADS = {
    *("log", "logs", "output", "error", "errors", "trace", "traceback", "says", "saying", "prints"),
    *("printed", "message", "email", "e-mail", "mail", "ticket", "transcript"),
    *("translate", "summarize", "summarise", "proofread", "text", "reply"),
}
_SOMEONE_ELSES = ("this feedback", "this comment", "this review", "these comments", "review comment", "pr comment")


def persons_text(prompt: str) -> str:
    """The prompt without what the client put around it; empty if no person wrote it."""
    text = prompt.strip()
    for _ in range(_MOST_WRAPPERS):
        if "<" not in text or (inner := _without_a_wrapper(text)) == text:
            break
        text = inner.strip()
    if text.startswith(_MACHINE_OPENERS) or re.fullmatch(_NOTICE, text):
        return ""
    return text.partition(f"\n{_SKILL_BODY}")[0].rstrip()


def _without_a_wrapper(text: str) -> str:
    """A tag in the middle of a sentence is being talked about, and stays."""
    for name in _WRAPPERS:
        opener, closer = f"<{name}>", f"</{name}>"
        if text.startswith((opener, f"<{name} ")):
            return text.partition(closer)[2]
        if opener in text and text.endswith(closer):
            return text.rpartition(opener)[0]
        before, _, rest = text.partition(f"\n{opener}")
        if closer in rest:
            return before + rest.partition(closer)[2]
    return text


def own_words(prompt: str) -> str:
    """As `persons_text`, and without what the client marks as pasted. Empty for a slash command."""
    command, words = split_command(prompt)
    return "" if command else words


def split_command(prompt: str) -> tuple[str, str]:
    """The slash command that opens the prompt, if any, and the person's own words after it."""
    typed, *pastes = persons_text(prompt).split("<pasted_content")
    after_pastes = [paste.partition("</pasted_content")[2].partition(">")[2] for paste in pastes]
    words = " ".join([typed, *after_pastes]).strip()
    if words.startswith("/") and (command := re.match(_SLASH_COMMAND, words)):
        return command[0].rstrip(), words[command.end() :]
    return "", words


def denial_feedback(result: str) -> str | None:
    """What the user typed beside a refusal: empty for a plain no, None if it is no refusal."""
    if not result.startswith((_DENIAL, NO_PERMISSION)):
        return None
    feedback = max((result.partition(lead)[2] for lead in _FEEDBACK_LEADS), key=len)
    return persons_text(feedback.partition("Note: The user's next message")[0])


def typed_lines(text: str) -> str:
    """The start and the end of the text, without fenced code, log lines and announced pastes."""
    kept = []
    is_announced = is_pasting = False
    for line in _outside_fences(text).splitlines():
        if not line.strip():
            is_pasting = False
        elif is_announced or is_pasting:
            is_announced, is_pasting = False, True
        elif not _is_output(line):
            line, is_announced = _before_paste(line)
            kept.append(line)
    return "\n".join(kept)


def _outside_fences(text: str) -> str:
    def unfenced(part: str) -> str:
        return "\n>\n\n".join(part.split(_FENCE)[::2])  # the `>` is the paste that a line announced

    text = text.replace("~~~", _FENCE)
    if len(text) <= _HEAD + _TAIL:
        return unfenced(text)
    open_fences = text.count(_FENCE, 0, len(text) - _TAIL) % 2
    tail = unfenced(_FENCE * open_fences + text[-_TAIL:])
    # The cut falls inside a line, which has then lost whatever marked it as a log.
    return unfenced(text[:_HEAD]) + "\n\n" + tail.split("\n", 1)[-1]


def _is_output(line: str) -> bool:
    """Whether the line looks like code, a quotation or what a program printed."""
    start = line.lstrip()[:40]
    if line.startswith(("    ", "\t")) or start.lower().startswith(_OUTPUT_STARTS):
        return True
    if start.startswith("["):
        return not start.startswith(("[Image", "[Pasted"))
    first = start.split()[0]
    if first[0].isdigit() and (":" in first[:-1] or first.count("-") > 1 or first.count("/") > 1):
        return True  # a time or a date
    return start.startswith(_LOG_LEVELS) or line.rstrip().endswith(("{", ");"))


def _before_paste(line: str) -> tuple[str, bool]:
    """The line up to a paste such as "Error: ...", and whether it announces one below."""
    lead, colon, rest = f"{line} ".partition(": ")
    last_words = lead.lower().split()[-3:]
    if colon and (lead.lower().endswith(_SOMEONE_ELSES) or _PASTE_LEADS.intersection(last_words)):
        return lead, not rest.strip()
    for label in _LOG_LABELS:
        if label in line.lower():
            line = line[: line.lower().index(label) + len(label)]
    return line, False
