"""What a check fired on, in a few masked words."""

from __future__ import annotations

import re
from collections.abc import Sequence

from oncetold.base.fastjson import Row
from oncetold.base.phrases import comparable, positions_of
from oncetold.checks.judge import Firing
from oncetold.checks.model import COMMAND, EDIT, READ, STOP, Check
from oncetold.checks.timing import Stopwatch, TooSlow
from oncetold.conversation.actions import ToolCall
from oncetold.conversation.deeds import Deed
from oncetold.masking import short_quote

_KEPT = 4000  # of a text, which is more than masking looks at for a quote
_MAX_MATCHES = 200


class Hit:
    """Keeps little of the call, and masks nothing until it is shown."""

    def __init__(self, firing: Firing, deed: Deed, at: str, is_after: bool) -> None:
        self.at = at
        self.session = deed.session
        self._is_after = is_after
        self._by_a_subagent = deed.by_a_subagent
        self._call = deed.key if isinstance(deed.action, ToolCall) else ""
        self._check = firing.check
        self._why = firing.why_no_run_counts
        step = firing.step
        self._subject = step.tools[0] if step.tools else "end of turn"
        self._branch = step.branch if firing.check.branches else None
        self._text, self._old = step.said, ""
        if step.kind in (EDIT, READ):
            self._subject = f"{'delete' if step.deletes else step.kind} {step.name}"
        if step.edit:
            parts = step.edit.replacements
            self._text = step.edit.content or step.edit.addition or "\n".join([new for _, new, _ in parts])
            self._old = "\n".join([old for old, _, _ in parts]) or deed.originals.get(step.path, "")
        elif step.kind == COMMAND and step.command:
            self._subject = step.command.text[:_KEPT]

    def as_row(self, names: Sequence[str], length: int = 160) -> Row:
        """`names` is the deny-list."""
        text = self._subject
        if line := self._telling_line():
            text = f"{text}: {line}"
        remarks = [f"on {self._branch}" if self._branch else "", self._why and f"the last run: {self._why}"]
        return {
            "date": self.at[:10],
            "at": self.at,
            "session": short_quote(self.session, names, 60) if not _is_an_id(self.session) else self.session,
            "call": self._call if _is_an_id(self._call) else "",
            "text": short_quote(text, names, length),
            "note": short_quote("; ".join(filter(None, remarks)), names, length),
            "after_rule": self._is_after,
            "subagent": self._by_a_subagent,
        }

    def _telling_line(self) -> str:
        check = self._check
        if not (check.words or check.pattern):
            return self._text[:_KEPT] if check.on not in (COMMAND, EDIT, READ) else ""
        old = set(self._old.splitlines())
        found = next((line for line in _lines_with_a_match(check, self._text) if line not in old), "")
        return found.strip()[:_KEPT] or (self._text[:_KEPT] if check.on == STOP else "")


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
