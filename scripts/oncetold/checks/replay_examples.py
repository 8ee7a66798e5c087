"""What a check fired on, in a few masked words."""

from __future__ import annotations

import re
from collections.abc import Sequence

from oncetold.base.fastjson import Row
from oncetold.base.phrases import comparable, positions_of
from oncetold.checks.judge import Firing
from oncetold.checks.model import EDIT, READ, Check
from oncetold.checks.timing import Stopwatch, TooSlow
from oncetold.conversation.actions import ToolCall
from oncetold.conversation.deeds import Deed
from oncetold.masking import short_quote

_KEPT = 1000  # of a text, which is more than masking looks at for a quote
_LENGTH = 160
_MAX_MATCHES = 200


class Hit:
    """Keeps little of the call, and masks nothing until it is shown."""

    def __init__(self, firing: Firing, deed: Deed, at: str, is_after: bool) -> None:
        self.at = at
        self.session = deed.session
        self.is_after = is_after  # its rule had been written
        self._by_a_subagent = deed.by_a_subagent
        self._call = deed.key if isinstance(deed.action, ToolCall) else ""
        self._text = ": ".join(filter(None, (_subject(firing), _telling_line(firing, deed))))[:_KEPT]
        self._remarks = []
        if firing.check.branches:
            self._remarks.append(f"on {firing.step.branch}")
        if firing.why_no_run_counts:
            self._remarks.append(f"the last run: {firing.why_no_run_counts.partition('; ')[0]}")

    def as_row(self, names: Sequence[str]) -> Row:
        """`names` is the deny-list."""
        return {
            "date": self.at[:10],
            "at": self.at,
            "session": self.session if _is_an_id(self.session) else short_quote(self.session, names, 60),
            "call": self._call if _is_an_id(self._call) else "",
            "text": short_quote(self._text, names, _LENGTH),
            "note": short_quote("; ".join(self._remarks), names, _LENGTH) if self._remarks else "",
            "after_rule": self.is_after,
            "subagent": self._by_a_subagent,
        }


def _subject(firing: Firing) -> str:
    step = firing.step
    if step.kind in (EDIT, READ):
        return f"{'delete' if step.deletes else step.kind} {step.name}"
    if step.command:
        return step.command.text
    return step.tools[0] if step.tools else "end of turn"


def _telling_line(firing: Firing, deed: Deed) -> str:
    """Of the text that was written or said: the new line with a match."""
    check, step = firing.check, firing.step
    text, old = step.said, ""
    if step.edit:
        parts = step.edit.replacements
        text = step.edit.content or step.edit.addition or "\n".join([new for _, new, _ in parts])
        old = "\n".join([old for old, _, _ in parts]) or deed.originals.get(step.path, "")
    if text and (check.words or check.pattern):
        old_lines = set(old.splitlines())
        for line in _lines_with_a_match(check, text):
            if line not in old_lines:
                return line.strip()
    return step.said


def _lines_with_a_match(check: Check, text: str) -> list[str]:
    if check.words:
        words = list(map(comparable, check.words))
        return [line for line in text.splitlines() if any(positions_of(word, comparable(line)) for word in words)]
    try:
        Stopwatch().has_more_matches(check.pattern, "", text)  # finds them all, under the time limit
    except TooSlow:
        return []
    starts = [match.start() + match[0].startswith("\n") for match in re.finditer(check.pattern, text, re.MULTILINE)]
    return [text[text.rfind("\n", 0, start) + 1 :].partition("\n")[0] for start in starts[:_MAX_MATCHES]]


def _is_an_id(name: str) -> bool:
    """One that a client made, which masking would take for a secret."""
    return bool(re.fullmatch(r"[0-9a-f-]{1,36}|(?:toolu|call)_\w{1,40}", name))
