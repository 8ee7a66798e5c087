"""How well a call went. When a pipe hides a run's exit status, its output has to tell."""

from __future__ import annotations

from oncetold.checks.ledger import ALWAYS, FAILED, REFUSED, SHOWED_A_PASS, SHOWED_NO_FAILURE, SUCCEEDED, Ledger, tag_of
from oncetold.clients.actions import Outcome, ToolCall

_MAX_READ = 50_000
_SEPARATORS = str.maketrans(dict.fromkeys(",;|()[]{}.!\"'*", " ") | {":": " : ", "=": " : "})
_SIGNS_OF_A_FAILURE = ("fail", "err", "exit", "elifecycle", "traceback", "panic", "not ok", "fatal", ".go:")
_SIGNS_OF_A_PASS = ("pass", "ok", "success", "issues", "errors")
_FAILURES = ("fail", "fails", "failed", "failing", "failure", "failures", "error", "errors", "errored")
_PASSES = ("pass", "passes", "passed", "passing")
_SHOUTED_FAILURES = frozenset(["FAIL", "FAILED", "FAILURE", "FAILURES", "ELIFECYCLE", "ERR"])
_FAILED_LINES = ("traceback (most", "panic:", "not ok ", "fatal:", "npm error", "make: ***")
_FAILED_ENDINGS = ("task failed", "build failed", "command failed")
_EXITS = (["exited", "with", "code"], ["exit", "code"], ["exit", "status"])
_PASSED_TESTS = ("✓", "✔", "√", "ok ", "PASS ", "--- PASS", "(pass)", "=== RUN")  # whose names may say "404 error"
_GOOD_NEWS = frozenset(["ok", "OK", "PASS", "PASSED", "Success", "SUCCESS", "SUCCESSFUL", "successfully"])
_ALL_CLEAR = ("all checks passed", "all tests passed", "no issues", "no errors", " 0 issues", " 0 errors")


def settle(ledger: Ledger, call: ToolCall, outcome: Outcome | None) -> None:
    """Notes the result, if any fact depends on it. No outcome means that the call was refused."""
    tag = tag_of(call)
    awaited = ledger.best_result_awaited(tag)
    if awaited != ALWAYS:
        ledger.settle(tag, _result(outcome, reads_output=awaited > SUCCEEDED))


def _result(outcome: Outcome | None, reads_output: bool) -> int:
    if outcome is None:
        return REFUSED
    if outcome.succeeded is False or outcome.is_unfinished:
        return FAILED
    if outcome.succeeded is None:  # where the client does not say, having tried is enough
        return SHOWED_A_PASS
    return shown_by(outcome.output) if reads_output else SUCCEEDED


def shown_by(output: str) -> int:
    text = _without_colours(output[-_MAX_READ:])
    if any(map(_shows_a_failure, _lines_with(_SIGNS_OF_A_FAILURE, text))):
        return SUCCEEDED
    return SHOWED_A_PASS if any(map(_shows_a_pass, _lines_with(_SIGNS_OF_A_PASS, text))) else SHOWED_NO_FAILURE


def _lines_with(signs: tuple[str, ...], text: str) -> list[str]:
    """The only ones worth reading closely, the last first."""
    lowered = text.lower()
    present = [sign for sign in signs if sign in lowered]
    if not present:
        return []
    found = {at for sign in present for at, line in enumerate(lowered.splitlines()) if sign in line}
    lines = text.splitlines()
    return [lines[at] for at in sorted(found, reverse=True)]


def _without_colours(text: str) -> str:
    first, *coloured = text.split("\x1b[")
    return first + "".join([part.partition("m")[2] for part in coloured])


def _shows_a_failure(line: str) -> bool:
    line = line.strip()
    lowered = line.lower()
    words = lowered.translate(_SEPARATORS).split()
    if not words or line.startswith(_PASSED_TESTS):
        return False
    if lowered.startswith(_FAILED_LINES) or lowered.endswith(_FAILED_ENDINGS) or _is_a_diagnostic(line):
        return True
    if any(_number_after(phrase, words) for phrase in _EXITS):
        return True
    counts = _counts_of(_FAILURES, words)
    if lowered.startswith("error") or not _SHOUTED_FAILURES.isdisjoint(line.translate(_SEPARATORS).split()):
        return any(counts) or not counts
    return any(counts)


def _is_a_diagnostic(line: str) -> bool:
    """As in `a.ts(3,1): error TS2322` and `a.py:3: error:`. Go says no "error", but gives a column."""
    place, _, message = line.partition(": ")
    if "." not in place or not place.rstrip(")")[-1:].isdigit():
        return False
    return message.startswith(("error ", "error:")) or (":" in place.partition(".go:")[2] and " " not in place)


def _shows_a_pass(line: str) -> bool:
    words = line.translate(_SEPARATORS).split()
    if not _GOOD_NEWS.isdisjoint(words) or any(phrase in f" {line.lower()}" for phrase in _ALL_CLEAR):
        return True
    return any(_counts_of(_PASSES, [word.lower() for word in words]))


def _counts_of(nouns: tuple[str, ...], words: list[str]) -> list[int]:
    """As in `3 failed`, `3 tests failed`, `failed: 3` and `# fail 3`."""
    counts = []
    padded = ["", "", *words, "", ""]
    for at, word in enumerate(words, 2):
        is_a_status = word == "error" and len(padded[at - 1]) == 3 and padded[at - 1].isdecimal()  # "a 404 error"
        if word not in nouns or is_a_status:
            continue
        candidates = [padded[at - 1]]
        if padded[at + 1] == ":":
            candidates.insert(0, padded[at + 2])
        elif padded[at - 1].startswith(("test", "spec", "check")):
            candidates = [padded[at - 2]]
        elif len(words) == 3 and not words[0].isalnum():
            candidates.append(padded[at + 1])
        counts += [int(number) for number in candidates if _is_a_number(number)][:1]
    return counts


def _number_after(phrase: list[str], words: list[str]) -> int:
    words = [word for word in words if word != ":"]
    for at in range(len(phrase), len(words)):
        if words[at - len(phrase) : at] == phrase and _is_a_number(words[at]):
            return int(words[at])
    return 0


def _is_a_number(word: str) -> bool:
    return word.isdecimal() and len(word) < 10
