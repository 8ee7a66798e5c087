"""Whether a command passed. A pass is shown: by its exit status if that can be known, else by the runner's summary."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection

from oncetold.checks.shell.calls import BACKGROUND, SEQUENCE, output_of, program_name
from oncetold.checks.shell.commands import Command, commands_in
from oncetold.clients.actions import Outcome

FAILED, SHOWED_A_FAILURE, NOT_SHOWN, NO_TESTS = "failed", "failure", "unshown", "empty"
IN_BACKGROUND, PIPED, FOLLOWED = "background", "piped", "followed"
REASONS = {
    FAILED: "it failed, or did not finish",
    SHOWED_A_FAILURE: "its output showed a failure",
    NOT_SHOWN: 'its output showed no pass; run it without a pipe, followed by `; echo "exit $?"`',
    NO_TESTS: "it ran no tests",
    IN_BACKGROUND: "it ran in the background; run it in the foreground",
    PIPED: "a pipe hides its result; run it without one, or after `set -o pipefail`",
    FOLLOWED: "`;`, `||` or a new line hides its result; run it alone, or join the two with `&&`",
}

_MAX_READ, _MAX_LINES, _MAX_LINE = 50_000, 200, 300  # a summary is near the end
_ONLY_LOOKING = frozenset(
    "--help --version --collect-only --collectonly --co --fixtures --markers --list --list-tests --listTests "  # noqa: SIM905
    "-list --no-run --dry-run --dry --showConfig --show-config --print-config --clearCache --init".split()
)
_LOOKING_COMMANDS = ("vitest list", "make -n", "just -n")
_CANNOT_FAIL = ("cd", "pushd", "set", "export", "echo")
_KEEP_THE_END = ("tail", "tee", "cat", "sed")
_SEARCHERS = ("grep", "egrep", "fgrep", "rg", "select-string")
_CUTTERS = ("head", "select-object")
# Checkers and compilers that print nothing when all is well.
_QUIET = (
    r"(?:vue-)?tsc|tsgo|(?:es|style|markdown)lint|flake8|pyflakes|shellcheck|staticcheck|golangci-lint|gofmt|"
    r"go (?:vet|build)|nest build|cargo fmt"
)

# The patterns below are for one line, without colours and without what a task runner puts in front.
_COLOUR = r"\x1b\[[0-9;]*[A-Za-z]"
_TASK_PREFIX = r"^(?:\[[\w:@/.-]+\] |[\w@/.-]+[ :](?:test|lint|build|check|typecheck)[\w:-]*: )"
_BANNER = r"[>$] (.*)"
_CLOSING_REMARK = r"Shell cwd was reset|Finished in \d|Done in \d|Scope: |Done$"
_NAMES_A_TEST = r"[✓✔√] (?!\d+ (?:tests? )?passed|built in|Compiled|No ESLint|All )|\(pass\) |--- PASS|=== RUN|ok \d+ "
_LABEL = r"(?:Tests?|Test Files|Test Suites|Errors|Found|test result: \w+\.|Summary \[.*\])\W+"
_TOTALS = rf"^[\W_]*(?:{_LABEL})?(?:\d+ [a-z]+(?: run)?\W+)*"  # the start of a line of counts

# Totals that would have named any failure.
_COMPLETE_PASS = "|".join(
    (
        _TOTALS + r"[1-9]\d* (?:tests? )?passed\b",
        r"^\W*0 fail(?:ed|ures)?$|^\W+fail 0$|\b[1-9]\d* (?:tests?|examples?|runs),.* 0 failures",
        r"Passed: +[1-9].*Failed: +0|Failed: +0.*Passed: +[1-9]|Tests run: [1-9]\d*, Failures: 0, Errors: 0",
        r"^\W*(?:Found )?(?:0|[Nn]o) (?:\w+ )?(?:issues|errors|problems|offenses|warnings)\b|\(0 errors|and 0 errors",
        r"(?i:\ball (?:\d+ )?(?:checks|tests|specs) passed|^Success: no issues|\bBUILD SUCCE|no offenses detected)",
        r"^OK(?: \(.*\))?$|^All matched files use|^\d+ files? (?:already formatted|(?:would be )?left unchanged)",
        r"^Checked \d+ files? in .*No fixes|^Tasks: +(\d+) successful, \1 total|Successfully ran target",
        r"^\W*built in \d|(?i:compiled successfully)|^Finished .*target\(s\) in|\(Static\) +prerendered",
    )
)
# What shows a pass only if nothing was cut or filtered out.
_GO_PACKAGE = r"^ok\s+\S+\s+(?:\(cached\)|[\d.]+s)(?!.*\[no tests)"
_PARTIAL_PASS = rf"{_GO_PACKAGE}|^PASS$|^\W*[1-9]\d* pass(?:ing)?\b|^\W+pass [1-9]"
# What a runner or a compiler says of its own run. No summary outweighs it.
_FAILURE = "|".join(
    (
        _TOTALS + r"[1-9]\d* (?:tests? )?(?:fail(?:ed|ing|ures?)?|errors?|issues?)\b",
        r"^\W*fail [1-9]|(?:^|Tests run: .*|Passed: .*|^Failed! .*)\b(?:Failed|Failures|Errors): +[1-9]",
        r"\d (?:tests?|examples?|runs),.* [1-9]\d* (?:failure|error)",
        r"\([1-9]\d* errors?|^(?:--- )?FAIL(?:ED)?\b|^not ok |(?i:^\W*(?:error )?(?:task|build) fail)",
        r"ELIFECYCLE|ERR_PNPM|^npm (?:ERR!|error)|^make.*: \*\*\*|^error(?::? script .* exited| Command failed)",
        r"\berror TS\d|^error\[E\d|^\S+\.\w+:\d+(?::\d+)?: error\b|^\S+\.go:\d+:\d+: ",
        r"^(?:\S*sh: .*)?(?:Killed|Terminated|Segmentation fault|Aborted)(?::? \d+| \(core.*|  .*)?$",
        r"^\S*sh: .*not found|(?i:coverage.* (?:does not meet|not met|not reached))",
    )
)
# What a passing test may log too, so it counts only after the last summary.
_ERROR = r"(?i)^(?:error|fatal|panic)\b|^Traceback \(|command not found|\bexit(?:ed with)? (?:code|status):? [1-9]"
_RAN_NO_TESTS = r"(?i)\bno tests? (?:ran|found|to run|files|were found)|^(?:Ran|running) 0 tests|^None of the selected"
_RAN_TESTS = rf"\b[1-9]\d* (?:tests? )?pass|^(?:Ran|running) [1-9]|{_GO_PACKAGE}"


def only_looks(command: Command, needed_words: Collection[str] = ()) -> bool:
    """As `pytest --version` does. An option among `needed_words` is the very thing that a check wants."""
    options = _ONLY_LOOKING.intersection(word.partition("=")[0] for word in command.words[1:])
    if " ".join(command.words[:2]) in _LOOKING_COMMANDS:
        options |= {command.words[1]}
    return not options.issubset(needed_words)


def why_hidden(command: Command) -> str:
    """Why a later command of the same call cannot count on this one."""
    if command.cut_by == BACKGROUND:
        return IN_BACKGROUND
    return PIPED if command.is_hidden_by_pipe else FOLLOWED


def why_no_pass(command: Command, outcome: Outcome, in_background: bool = False) -> str:
    """A key of REASONS, or nothing if the command passed."""
    if in_background or command.cut_by == BACKGROUND:
        return IN_BACKGROUND
    if outcome.is_unfinished:
        return FAILED
    lines = _lines_of(outcome.output)
    succeeded = _succeeded(command, outcome, lines)
    if succeeded is False:
        return FAILED
    if succeeded:
        return NO_TESTS if _ran_no_tests(command, lines) else ""
    reason = _by_its_output(command, lines, outcome.output)
    return FAILED if reason and outcome.succeeded is False else reason


def _lines_of(output: str) -> list[str]:
    lines = re.sub(_COLOUR, "", output[-_MAX_READ:]).splitlines()[-_MAX_LINES:]
    prefix = re.compile(_TASK_PREFIX)
    return [prefix.sub("", line[:_MAX_LINE]).strip() for line in lines if line.strip()]


def _succeeded(command: Command, outcome: Outcome, lines: list[str]) -> bool | None:
    """By its exit status: the call's own, or one that the script prints. None if it is hidden."""
    if (status := _printed_status(command, lines)) is not None:
        return status == 0
    later = command.script[command.position + 1 : command.certain_until]
    if not command.is_hidden_by_pipe:
        said = Counter(map(_echoed, command.script))
        if any(said[text] == 1 and text in lines for text in map(_echoed, later)):  # as in `make && echo OK || true`
            return True
        if outcome.succeeded and command.certain_until is None:
            return True
    if outcome.succeeded is not False:
        return None
    # Another command may be what failed. The output can tell only if this one surely ran.
    own = command.layers()
    is_first = all(other in own or other.words[0] in _CANNOT_FAIL for other in command.script[: command.position])
    return None if is_first and command.script[-1] not in own else False


def _echoed(command: Command) -> str:
    return output_of(command.call).strip() if command.words[0] in ("echo", "printf") else ""


def _printed_status(command: Command, lines: list[str]) -> int | None:
    """As in `make; echo "exit $?"`."""
    at = command.certain_until
    if command.cut_by != SEQUENCE or at is None or at >= len(command.script):
        return None
    variable = r"\$\?"
    if command.is_hidden_by_pipe:
        if command.call.stdin.piped_from or command.script[at - 1].call not in command.pipeline:
            return None
        variable = r"\$\{PIPESTATUS\[0\]\}|\$\{?pipestatus\[1\]\}?"
    around = re.split(variable, _echoed(command.script[at]))
    if len(around) != 2:
        return None
    template = r"(\d{1,3})".join(map(re.escape, (around[0].rpartition("\n")[2], around[1].partition("\n")[0])))
    return max((int(found[1]) for line in lines if (found := re.fullmatch(template, line))), default=None)


def _ran_no_tests(command: Command, lines: list[str]) -> bool:
    if command.words[0] == "git":  # its hooks may say so, and it has done its own job all the same
        return False
    return _last(_RAN_TESTS, lines) < 0 and _last(_RAN_NO_TESTS, lines) >= 0


def _by_its_output(command: Command, lines: list[str], output: str) -> str:
    said = {_echoed(other) for other in command.script}
    lines = [line for line in lines if line not in said and not re.match(_NAMES_A_TEST, line)]
    if not _reaches_the_output(command):
        return NOT_SHOWN
    is_whole = _shows_its_end(command, output)
    if _last(_FAILURE, lines) >= 0:
        return SHOWED_A_FAILURE
    summary = _last(f"{_PARTIAL_PASS}|{_COMPLETE_PASS}" if is_whole else _COMPLETE_PASS, lines)
    if _last(_ERROR, lines[summary + 1 :]) >= 0:
        return SHOWED_A_FAILURE
    if _ran_no_tests(command, lines):
        return NO_TESTS
    return "" if summary >= 0 or (is_whole and _is_quiet_as_it_should_be(command, lines)) else NOT_SHOWN


def _last(pattern: str, lines: list[str]) -> int:
    """The position of the last line that has the pattern, or -1."""
    search = re.compile(pattern).search
    return next((at for at in reversed(range(len(lines))) if search(lines[at])), -1)


def _reaches_the_output(command: Command) -> bool:
    """Directly, or through a file that the script shows afterwards."""
    calls = [*(layer.call for layer in command.layers()), *command.pipeline]
    logs = {to for call in calls for operator, to in call.redirects if to in call.writes and operator[0] != "2"}
    shown = {word for other in command.script[command.position + 1 :] for word in other.words[1:]}
    return logs <= shown


def _shows_its_end(command: Command, output: str) -> bool:
    """Whether a failure would have come through its pipeline."""
    for call in command.pipeline:
        program, arguments = program_name("".join(call.words[:1])), " ".join(call.words[1:])
        if program in _CUTTERS:
            most = re.search(r"\d{1,9}", arguments)
            keeps_it = "-last" in arguments.lower() or output.strip().count("\n") + 1 < int(most[0] if most else 10)
        elif program in _SEARCHERS:
            keeps_it = bool(re.search("(?i)fail|err", arguments)) != bool(re.search(r"(?:^| )-\w*v", arguments))
        else:
            keeps_it = program.removesuffix("-object") in _KEEP_THE_END
        if not keeps_it:
            return False
    return True


def _is_quiet_as_it_should_be(command: Command, lines: list[str]) -> bool:
    """For these programs, no output is the summary. A task runner's banner names the one that it started last."""
    lines = [line for line in lines if not re.match(_CLOSING_REMARK, line)]
    started = command.layers()
    if any(_may_end_in_silence(layer) for layer in started):
        return False
    if lines:
        banner = re.match(_BANNER, lines[-1])
        started = commands_in(banner[1]) if banner else []
    return any(re.match(rf"(?:{_QUIET})(?: |$)", " ".join(other.words)) for other in started)


def _may_end_in_silence(command: Command) -> bool:
    return command.words[0].endswith("timeout") or bool(command.writes)
