"""How a lesson's entry reads in a dialog: all that would guide the agent, and none of the bookkeeping."""

from __future__ import annotations

import re

from oncetold.checks.wording import in_plain_words
from oncetold.parsers.entries import parse_entries
from oncetold.policy import guards

_BOOKKEEPING = re.compile(
    r"## \[[\w-]+\] [\w.-]+|\*\*Logged\*\*: [\dTZ:-]+|\*\*Status\*\*: active|\*\*Priority\*\*: medium|"
    r"\*\*Area\*\*: [\w ./,-]*|### Metadata|- (?:See Also|Supersedes):[\w ,-]*|- Recurrence-Count: \d+|"
    r"- Pattern-Key: [\w.-]+|- (?:First|Last)-Seen: [\d-]+|- Source: (?:conversation|error|user_feedback)|"
    r"- (?:Enforces|Rule-Text|Rule-Written): .*"
)
_LABEL = re.compile(r"^(?:### (.*)\n|\*\*([\w-]+)\*\*: |- ([A-Z][\w -]+): )", re.MULTILINE)
_IN_PLAIN_WORDS = {
    "Summary": "Lesson",
    "Suggested Action": "Do",
    "Details": "Why",
    "Trigger": "When",
    "Keywords": "Comes up with",
    "Priority": "Importance",
}


def entry_lines(text: str) -> list[str]:
    checks = []
    for entry in parse_entries(text)[:1]:
        for title, section in guards.sections_of(entry).items():
            text = text.replace(f"### {title}\n{section}", "")
            checks += [line for line in guard_lines(title, section) if line != f"Instead: {entry.action}"]
    kept = "\n".join(line for line in text.splitlines() if line and not _BOOKKEEPING.fullmatch(line))
    lines = _LABEL.sub(_plain_label, kept).splitlines()
    lines.sort(key=lambda line: line.startswith("Importance: "))
    return lines + checks


def _plain_label(match: re.Match[str]) -> str:
    label = match[1] or match[2] or match[3]
    return f"{_IN_PLAIN_WORDS.get(label, label)}: "


def guard_lines(title: str, section: str) -> list[str]:
    stored = guards.read_section(title, section)
    if stored.problems:
        return section.splitlines()
    return [*map(in_plain_words, stored.checks), *([f"Instead: {stored.instead}"] if stored.instead else [])]


def what_checks_do(title: str, section: str) -> list[str]:
    return [in_plain_words(check) for check in guards.read_section(title, section).checks]
