"""Builds the reviewer's requests for checks with `judge`, and reads its replies."""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from collections.abc import Callable, Container, Sequence
from difflib import unified_diff
from itertools import chain, repeat
from pathlib import Path
from string import Template
from typing import Any, NamedTuple, TypeVar

from oncetold.checks.diffs import RENAMED, FileChange, new_lines
from oncetold.checks.model import DENY, Guarded
from oncetold.core import places
from oncetold.core.ids import digest
from oncetold.core.jsondata import Row, mapping, rows, string
from oncetold.core.text import one_line, readable
from oncetold.masking.levels import mask, mask_credentials

MODEL = "haiku"
MAX_PARTS = 4  # of one diff, a request each
PART_LENGTH = 60_000  # characters
_PIECE_LENGTH = PART_LENGTH // 4
_PART_OF_A_LINE = re.compile(r".{1,2000}(?:[\s,;]|$)|.{2000}")
_MAX_LINES_ALIGNED = 10_000  # of a file: beyond it, difflib can take minutes
_CONTEXT_LINES = 4
_PRIVATE_KEY = re.compile(r"PRIVATE KEY[ A-Z]{0,6}-{4,5}.{0,20000}?-{4,5} ?END", re.DOTALL)
_TEXT_LENGTH = 4_000  # of a prompt, a command or a last message
_SHORTEST_QUOTE = 3
LAST_MESSAGE, CALL = "The agent's last message", "The call that the agent is about to make"
_FIELDS = ("lesson", "quote", "reason")
_FINDING = {
    "type": "object",
    "properties": {name: {"type": "string"} for name in _FIELDS},
    "required": _FIELDS,
    "additionalProperties": False,
}
_REPLY = {
    "type": "object",
    "properties": {"broken": {"type": "array", "items": _FINDING}},
    "required": ["broken"],
    "additionalProperties": False,
}

Item = TypeVar("Item")


class Hunk(NamedTuple):
    path: str
    text: str
    key: str  # of the lines that changed, wherever in the file they have moved to
    lead: str = ""  # the lines above it, which are not sent, but may say that its first line is a credential

    def is_in(self, text: str) -> bool:
        """Whether a file's text holds what this hunk added, apart from what has been masked."""
        added = [line[2:] for line in self.text.split("\n") if line.startswith("+ ")]
        text = readable(text)
        return all(part in text for line in added for part in re.split(r"\[[A-Z_ -]+\]", line))


class Question(NamedTuple):
    lesson: Guarded
    text: str
    hunks: list[Hunk]
    then: str = DENY
    whole: str = ""  # a fingerprint of the call or the turn, if it is about that and not about each hunk

    def key_of(self, hunk: Hunk | None) -> str:
        """The key of its verdict on this hunk."""
        return digest(self.lesson.identity, self.text, self.whole or (hunk or self.hunks[0]).key)

    @property
    def keys(self) -> list[str]:
        return [self.key_of(None)] if self.whole else list(map(self.key_of, self.hunks))

    def without(self, verdicts: Container[str]) -> Question | None:
        """What is left to ask, given the keys of the verdicts so far."""
        if all(key in verdicts for key in self.keys):
            return None
        return self._replace(hunks=[hunk for hunk in self.hunks if self.key_of(hunk) not in verdicts])


class Work(NamedTuple):
    """What the reviewer is shown beside the diff."""

    prompts: list[str]
    files: list[str]  # a line on each
    action_heading: str
    action: str
    denied_names: Sequence[str] = ()


class Request(NamedTuple):
    body: Row  # as the client's `model.complete` takes it
    questions: list[Question]  # each with its hunks in this request, masked
    context: str  # the rest of what a finding may quote


class Finding(NamedTuple):
    question: Question
    hunk: Hunk | None  # None if it quotes a prompt, the command or the last message
    remark: str  # the quote and the reason, as the agent is told them


def question_from(stored: list[Any]) -> Question:
    """JSON holds each record as a list."""
    lesson, text, hunks, *rest = stored
    return Question(Guarded(*lesson), text, [Hunk(*hunk) for hunk in hunks], *rest)


def hunks_of(change: FileChange) -> list[Hunk]:
    """The change in hunks. A bare rename or a binary file has one, which is only a heading."""
    if change.before is None or change.after is None:
        return [_hunk(change, [], [])]
    before, after = _without_private_keys(change.before), _without_private_keys(change.after)
    hunks = []
    for above, lines in _groups(before, after):
        for piece in _batches(lines, lambda line: len(line) + 1, _PIECE_LENGTH):
            hunks.append(_hunk(change, above, piece))
            above = [line[2:] for line in piece[-_CONTEXT_LINES:]]
    return hunks or [_hunk(change, [], [])]


def _without_private_keys(text: str) -> str:
    """Masks them in the whole file, since a hunk may hold only the shapeless middle of one."""
    return _PRIVATE_KEY.sub(lambda block: mask_credentials(block[0]), text)


def _groups(before: str, after: str) -> list[tuple[list[str], list[str]]]:
    """For each place that changed, the lines above it and its lines of a unified diff."""
    old, new = before.splitlines(), after.splitlines()
    if min(len(old), len(new)) > _MAX_LINES_ALIGNED:
        return [*_runs("-", after, before), *_runs("+", before, after)]
    groups: list[tuple[list[str], list[str]]] = []
    for line in list(unified_diff(old, new, n=_CONTEXT_LINES, lineterm=""))[2:]:
        if heading := re.match(r"@@ -(\d+)", line):
            groups.append((_above(old, int(heading[1])), [line]))
        else:
            groups[-1][1].extend(_marked(line[0], line[1:]))
    return groups


def _runs(mark: str, other: str, text: str) -> list[tuple[list[str], list[str]]]:
    """As `_groups`, of the lines that only `text` has, and with none around them."""
    lines, own = text.split("\n"), new_lines(other, text)
    groups: list[tuple[list[str], list[str]]] = []
    for number, line in own.items():
        if number - 1 not in own:
            groups.append((_above(lines, number), [f"@@ {mark}{number} @@"]))
        groups[-1][1].extend(_marked(mark, line))
    return groups


def _above(lines: list[str], number: int) -> list[str]:
    return lines[max(number - 1 - _CONTEXT_LINES, 0) : max(number - 1, 0)]


def _marked(mark: str, line: str) -> list[str]:
    """Puts the diff's mark before a line. A long line is wrapped if it changed, and cut if not."""
    parts = _PART_OF_A_LINE.findall(line) or [""]
    # The space keeps the mark out of the first word.
    return [f"{mark} {part}" for part in (parts[:1] if mark == " " else parts)]


def _hunk(change: FileChange, above: list[str], lines: list[str]) -> Hunk:
    status = f"renamed from {change.old_path}" if change.status == RENAMED else change.status
    changed = [line for line in lines if line.startswith(("+", "-"))]
    key = digest(change.path, *(changed or [status]))
    text = "\n".join([f"=== {change.path} ({status})", *lines])
    return Hunk(change.path, text, key, lead="\n".join(above)[-_TEXT_LENGTH:])


def _batches(items: list[Item], length_of: Callable[[Item], int], limit: int) -> list[list[Item]]:
    """Cuts the list into runs that are no longer than the limit. There is at least one."""
    batches: list[list[Item]] = [[]]
    length = 0
    for item in items:
        if length + length_of(item) > limit:
            batches.append([])
            length = 0
        batches[-1].append(item)
        length += length_of(item)
    return batches


def requests_for(questions: list[Question], work: Work, most: int = MAX_PARTS) -> tuple[list[Request], list[str]]:
    """The requests, and the files for which there was no room in `most` of them."""
    hunks = list(dict.fromkeys(hunk for question in questions for hunk in question.hunks))
    sizes: Counter[str] = Counter()
    for hunk in hunks:
        sizes[hunk.path] += len(hunk.text)
    # Small files first, so that what is left out is a lock file rather than the code.
    hunks.sort(key=lambda hunk: (sizes[hunk.path], hunk.path))
    parts = _batches(hunks, lambda hunk: len(hunk.text), PART_LENGTH)
    requests = [_request(questions, work, parts, at) for at in range(min(most, len(parts)))]
    return requests, sorted({hunk.path for part in parts[most:] for hunk in part})


def _request(questions: list[Question], work: Work, parts: list[list[Hunk]], at: int) -> Request:
    masked = {hunk: _masked(hunk, work) for hunk in parts[at]}
    asked = []
    for question in questions:
        own = [masked[hunk] for hunk in question.hunks if hunk in masked]
        if own or (at == 0 and not question.hunks):
            asked.append(question._replace(hunks=own))
    paths = {hunk.path for hunk in masked}
    context = {
        "asked": "\n\n".join(_shortened(prompt, work) for prompt in work.prompts) or "(not known)",
        "files": _safe("\n".join(work.files), work) or "(none changed)",
        "action": _shortened(work.action, work),
    }
    values = {
        **context,
        "mark": f"<<<{os.urandom(4).hex()}>>>",  # no text can close a block whose mark it cannot know
        "rules": _safe("\n\n".join(_rule(question, paths) for question in asked), work),
        "part": f", part {at + 1} of {len(parts)}" if len(parts) > 1 else "",
        "diff": "\n".join(hunk.text for hunk in masked.values()) or "(empty)",
        "action_heading": work.action_heading,
    }
    system, prompt = (_template(name).substitute(values) for name in ("system.md", "request.md"))
    body = {"model": MODEL, "system": system, "prompt": prompt, "schema": _REPLY, "maxTokens": 2000}
    return Request(body, asked, "\n".join(context.values()))


def _rule(question: Question, paths: set[str]) -> str:
    lines = [f"[{question.lesson.name}] {question.lesson.summary}", f"Question: {question.text}"]
    own_paths = {hunk.path for hunk in question.hunks}
    if own_paths and own_paths != paths:
        lines.append(f"It is only about these files: {json.dumps(sorted(own_paths), ensure_ascii=False)}")
    return "\n".join(lines)


def _template(name: str) -> Template:
    return Template(Path(places.plugin("templates", "reviewer", name)).read_text(encoding="utf-8"))


def _safe(text: str, work: Work) -> str:
    """Masks the text. Hosts and addresses stay: rules may be about them, and the agent saw them."""
    text = readable(text)
    return mask(text, work.denied_names, known=text)


def _masked(hunk: Hunk, work: Work) -> Hunk:
    """Masks each side without the diff's marks, which would part a value from its label above."""
    lines = readable(hunk.text).split("\n")
    lead = readable(hunk.lead).split("\n")
    for marks in (("  ", "- "), ("  ", "+ ")):
        side = [at for at, line in enumerate(lines) if line.startswith(marks)]
        masked = mask_credentials("\n".join([*lead, *(lines[at][2:] for at in side)])).split("\n")
        for at, line in zip(side, chain(masked[len(lead) :], repeat(""))):  # masking may join lines
            lines[at] = lines[at][:2] + line
    return Hunk(hunk.path, _safe("\n".join(lines), work), hunk.key)


def _shortened(text: str, work: Work) -> str:
    """Masked before it is cut, since half a credential has no shape to go by."""
    text = _safe(text[: 20 * _TEXT_LENGTH], work)
    if len(text) <= _TEXT_LENGTH:
        return text
    return f"{text[: _TEXT_LENGTH * 3 // 4]}\n[…]\n{text[-_TEXT_LENGTH // 4 :]}"


def findings_in(reply: str, questions: Sequence[Question], context: str) -> list[Finding] | None:
    """The findings on a lesson that was asked about, with a quote that was sent. None for junk."""
    try:
        broken = mapping(json.JSONDecoder().raw_decode(reply, reply.index("{"))[0]).get("broken")
    except (ValueError, RecursionError):
        return None
    if not isinstance(broken, list):
        return None
    findings = []
    for row in rows(broken):
        lesson, quote, reason = (string(row.get(name)) for name in _FIELDS)
        words = _comparable(quote)
        if len(words) < _SHORTEST_QUOTE:
            continue
        about = [question for question in questions if question.lesson.name == lesson.strip("[] ")]
        quoted: list[tuple[Question, Hunk | None]] = [
            (question, hunk) for question in about for hunk in question.hunks if words in _comparable(hunk.text)
        ]
        quoted += [(question, None) for question in about if words in _comparable(context)]
        if quoted:
            question, hunk = quoted[0]
            place = f" in {one_line(hunk.path, 120)}" if hunk else ""
            remark = f'The reviewer quotes "{one_line(words, 200)}"{place}: {one_line(reason, 300)}'
            findings.append(Finding(question, hunk, remark))
    return findings


def _comparable(text: str) -> str:
    """The words without a diff's marks and indentation, which a model may copy or leave out."""
    return " ".join(word for line in text.splitlines() for word in line.lstrip("+- \t").split())
