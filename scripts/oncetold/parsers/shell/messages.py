"""The message that a command gives a commit, a tag or a pull request."""

from __future__ import annotations

from oncetold.parsers.shell.command import Command
from oncetold.parsers.shell.options import all_options
from oncetold.parsers.shell.patterns import from_subcommand

_STANDARD_INPUT = ("-", "/dev/stdin")
# The options that give a subject, the text after it, and a file that holds that text.
_COMMITS = ((), ("-m", "--message", "--trailer"), ("-F", "--file"))
_OPTIONS = {
    **dict.fromkeys(("git", "hg", "jj", "svn"), _COMMITS),
    "gh": (("-t", "--title", "--subject"), ("-b", "--body", "--notes"), ("-F", "--body-file", "--notes-file")),
    "glab": (("-t", "--title"), ("-d", "--description"), ()),
}


def message_of(command: Command) -> tuple[str, bool] | None:
    """The message, and whether it starts with its subject. None if there is none, or if it cannot be known."""
    if command.words[0] not in _OPTIONS:
        return None
    of_subject, of_body, of_file = _OPTIONS[command.words[0]]
    given, _ = all_options(from_subcommand(command.words), [*of_subject, *of_body, *of_file])
    subject = [value for name, value in given if name in of_subject]
    body = [value for name, value in given if name in of_body]
    for path in [value for name, value in given if name in of_file]:
        text = command.call.stdin.known_text() if path in _STANDARD_INPUT else ""
        if not text:
            return None
        body.append(text)
    message = "\n\n".join([*subject, *body]).strip()
    if not message or not command.is_known(message):
        return None
    return message, bool(subject) or not of_subject
