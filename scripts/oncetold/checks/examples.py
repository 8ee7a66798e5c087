"""Tries checks on examples, makes examples up, and keeps a check from stopping its own advice."""

from __future__ import annotations

import difflib
import os
import re
import shlex
import string
from collections.abc import Iterator, Sequence
from contextlib import suppress

from oncetold.checks.compiling import checklist_of
from oncetold.checks.evaluation import Evaluator, Violation
from oncetold.checks.ledger import Ledger
from oncetold.checks.model import COMMAND, DENY, EDIT, READ, STOP, Check, check_of
from oncetold.checks.shell.command import ANY, Command, fits, pattern_words
from oncetold.checks.workspace import Workspace
from oncetold.clients.actions import Edit, Read, Run, Stop, ToolCall, ToolUse

EXAMPLE_ROOT = os.path.abspath("/project")
_MAX_MADE_UP, _ALTERNATIVES = 300, 3
_ANY_CHARACTER = "\0"
_REPEAT = r"(?:[*+?]|\{[\d,]+\})[?+]?"
# A repeat, an escape, a class, the start of a group, or any other character of a pattern.
_PATTERN_PART = re.compile(
    _REPEAT + r"|\\(?:x\w\w|u\w{4}|U\w{8}|.)|\[\^?\]?(?:\\.|[^\]])*\]|\((?:\?(?:P<\w+>|<?[=!]|[a-z-]*:?))?|."
)
_ADDS_NO_TEXT = re.compile(r"\(\?<?[=!]|\(\?[a-z]+$")  # a look around, or flags
_OF_THE_SESSION = ("new", "branches", "after", "needs", "asked", "judge")
_CLAUSE_END = re.compile(r"[;.!?] |\bbut\b|, (?=(?:and |then )?(?:run|use)\b)")
_ONLY_MENTIONED = re.compile(
    r"\b(?:not|never|no|avoid|instead of|in place of|than|before|replace|drop|remove)\b|n['’]t\b"
    r"|\b(?:user|ask|tell|leave|i|they)\b"  # it is for a person to run
)
_ORDERS_IT = re.compile(r"(?i)(?:^|\b(?:run|use) )$")
_ENDS_THE_ORDER = re.compile(r"[.,;!]|$| instead\b| first\b")
_UNMARKED = re.compile(r"(\b[Rr]un |^[Uu]se )[\"']?(\w[^,;\"']*?)(?=[\"',;]|\.(?: |$)| instead| first|$)")
_PLACEHOLDER = re.compile(r"\s+(?:<[^>]*>|\.\.\.|…|\[[^\]]*\]|[A-Z_]{3,}(?!\S))")


class _EmptyProject(Workspace):
    def text_of(self, path: str) -> str:
        return ""


def fires_on(check: Check, example: str) -> Violation | None:
    """Tries the check on a command, a path or a text. Its fields about the session all hold."""
    fields = {name: value for name, value in check.fields.items() if name not in _OF_THE_SESSION}
    path = os.path.abspath(os.path.join(EXAMPLE_ROOT, os.path.expanduser(example.replace("\0", ""))))
    action: ToolCall | Stop
    if check.on == COMMAND:
        action = ToolCall("Bash", {}, [Run(example, EXAMPLE_ROOT)])
    elif check.on == STOP:
        action = Stop(example)
    elif check.on == READ:
        action = ToolCall("Read", {}, [Read(path)])
    elif check.on == EDIT and not check.reads_text:
        action = ToolCall("Write", {}, [Edit(path)])
    elif check.on == EDIT:
        fields.pop("paths", None)
        action = ToolCall("Write", {}, [Edit(os.path.join(EXAMPLE_ROOT, "example"), example)])
    else:
        action = ToolCall(example, {}, [ToolUse(example)])
    if check.on != COMMAND and (check.reads_text or check.on in (EDIT, READ)):
        fields.pop("tools", None)
    evaluator = Evaluator(checklist_of([check_of(fields)]), Ledger(), _EmptyProject(EXAMPLE_ROOT))
    result = evaluator.of_stop(action) if isinstance(action, Stop) else evaluator.of_call(action)
    return next(iter(result.violations), None)


def examples_for(check: Check, blocks: Sequence[str], allows: Sequence[str]) -> tuple[str, str]:
    """A line that a check's pattern stops and one that it allows, from the draft or made up.

    Making one up is a guess, so each is tried on the check. Empty where none holds.
    """
    check = check._replace(paths=())
    texts = [*_texts_for(check.pattern), *_texts_for(check.unless), "other text"]
    made_up = [_as_an_example(check, text) for text in dict.fromkeys(texts)]
    stopped = next((line for line in (*blocks, *made_up) if fires_on(check, line)), "")
    spared = [line for line in allows if not fires_on(check, line)]
    nearest = difflib.get_close_matches(stopped, spared, n=1, cutoff=0)
    return stopped, next((line for line in (*nearest, *made_up) if not fires_on(check, line)), "")


def _texts_for(pattern: str) -> Iterator[str]:
    """Texts that may match the pattern, and near misses of them with one word changed."""
    for choice in range(_ALTERNATIVES):
        spelled = _spelled_out(iter(_PATTERN_PART.findall(pattern)), choice).replace(_ANY_CHARACTER, ".")
        if not spelled.strip():
            continue
        if spelled.endswith(" "):
            spelled += "text"
        for text in (re.sub("^ +| (?=[ :,)])", "", spelled), spelled):
            yield text
            for word in reversed(list(re.finditer(r"\w+(?:'\w+)?", text))[-3:]):
                other = "1" if word[0].isdigit() else "other"
                yield text[: word.start()] + other + text[word.end() :]


def _spelled_out(parts: Iterator[str], choice: int) -> str:
    """Text for a pattern or group. It takes alternative `choice` everywhere, and few repeats."""
    branches: list[list[str]] = [[""]]
    for part in parts:
        pieces = branches[-1]
        if part == ")":
            break
        if part == "|":
            branches.append([""])
        elif part.startswith("("):
            inside = _spelled_out(parts, choice)
            pieces.append("" if _ADDS_NO_TEXT.match(part) else inside)
        elif re.fullmatch(_REPEAT, part):
            pieces[-1] = _repeated(pieces[-1], part)
        else:
            pieces.append(_character_for(part))
    return "".join(branches[choice % len(branches)])[:_MAX_MADE_UP]


def _repeated(piece: str, repeat: str) -> str:
    if least := re.match(r"\{(\d+)", repeat):
        return piece.replace(_ANY_CHARACTER, "x") * min(int(least[1]), _MAX_MADE_UP)
    if piece == _ANY_CHARACTER:
        return "…"
    if repeat.startswith("+"):
        return {"x": "name", "X": "NAME"}.get(piece, piece)
    return piece if piece == " " else ""


def _character_for(part: str) -> str:
    """A character that matches this part of a pattern. Empty for an anchor."""
    coded = "".join(chr(int(code, 16)) for code in re.findall(r"\\(?:[xu]|U000)([0-9a-fA-F]{2,5})", part))
    candidates = f"{_ANY_CHARACTER}xX1 {coded}{part[1:]}{part}{string.printable}"
    with suppress(re.error):  # as for a reference to a group
        return next(filter(re.compile(part).fullmatch, candidates), "")
    return ""


def _as_an_example(check: Check, text: str) -> str:
    """A check on commands sees a text only as a part of one."""
    text = " ".join([*check.words[:1], text])
    name = next((name.replace("*", "") for name in check.commands if not name.startswith("!")), "")
    if check.in_message:
        option = "--body" if name.startswith("gh ") else "-m"
        return f"{name or 'git commit'} {option} {shlex.quote(text)}"
    if check.on != COMMAND:
        return text
    if re.match(r"\w+=", text):
        return f"{text} {name}"
    if not name and not text[0].isalnum():
        name = "ls"
    return " ".join(dict.fromkeys([*name.split(), *text.split()]))


def stopped_remedies(check: Check, instead: str) -> list[tuple[str, Command]]:
    """The commands that `instead` recommends and that the check would always stop."""
    is_conditional = not check.fields.keys().isdisjoint(("paths", *_OF_THE_SESSION))
    is_a_sample = check.in_message and "<" in instead  # as in `git commit -m "<type>: <subject>"`
    if check.on != COMMAND or check.then != DENY or is_conditional or is_a_sample:
        return []
    programs = ["".join(pattern_words(command)[:1]).lower() for command in check.commands] or [""]
    stopped = []
    for remedy in _remedies(instead, check.commands):
        if not any(ANY in program or program in remedy.lower() for program in programs):  # which spares a trial
            continue
        violation = fires_on(check, remedy)
        command = violation.step.command if violation else None
        if command and ("`" in instead or command.wrapper):  # else it may be mere prose
            stopped.append((remedy, command))
    return stopped


def _remedies(instead: str, commands: Sequence[str]) -> Iterator[str]:
    """The commands that the advice tells the agent to run, without their placeholders."""
    if "`" not in instead:
        instead = _UNMARKED.sub(r"\1`\2`", instead)
    parts = instead.split("`")
    for at in range(1, len(parts) - 1, 2):
        clause = _CLAUSE_END.split("X".join(parts[:at:2]).lower())[-1]
        is_a_name = parts[at] in commands or {" ", "/"}.isdisjoint(parts[at])  # as in "Add `-race` to `go test`."
        is_ordered = _ORDERS_IT.search(clause) and _ENDS_THE_ORDER.match(parts[at + 1])
        if (is_ordered or not is_a_name) and not _ONLY_MENTIONED.search(clause):
            yield _PLACEHOLDER.sub("", parts[at])


def sparing_its_remedy(check: Check, instead: str) -> Check:
    """Adds an exception for each such command, if the check then still stops something."""
    patterns = [words for command in check.commands if command[0] != "!" and (words := pattern_words(command))]
    if not patterns:
        return check
    excuses = []
    for _, command in stopped_remedies(check, instead):
        words = command.typed[:1] if "/" in "".join(command.typed[:1]) else command.words
        if command.wrapper and command.outermost is not command:
            # It is the wrapper that makes it right: `uv run pytest`, whatever follows.
            pattern = next((pattern for pattern in patterns if fits(pattern, command.words)), command.words)
            outer = command.wrapper.words
            words = outer[: max(1, len(outer) - len(command.words))] + command.words[: len(pattern)]
        if "/" in words[0] or not any(fits(words, pattern) for pattern in patterns):
            excuse = " ".join(repr(word) if " " in word else word for word in words)
            excuses.append("!" + excuse.replace("*", "\\*"))
    return check._replace(commands=[*check.commands, *dict.fromkeys(excuses)])
