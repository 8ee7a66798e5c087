"""Whether a command passed. A pass is shown: by its exit status if that can be known, else by the runner's summary."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection

from oncetold.checks.shell.calls import BACKGROUND, SEQUENCE, Call, output_of, program_name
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
    "--help --version --collect-only --collectonly --co --fixtures --markers --setup-plan --setup-only "  # noqa: SIM905
    "--list --list-tests --listTests -list --no-run --dry-run --dry --showConfig --show-config --print-config "
    "--clearCache --init".split()
)
# The same, where other programs mean something else by the word.
_LOOKING_COMMANDS = ("vitest list", "pytest -V", "pytest -VV", "mypy -V", "ruff -V", "tsc -v", "eslint -v")
_CANNOT_FAIL = ("cd", "pushd", "set", "export", "echo")
_KEEP_THE_END = ("tail", "tee", "tee-object", "cat", "sed")
_SEARCHERS = ("grep", "egrep", "fgrep", "rg", "select-string")
_BLANK_LINES = 2  # that a client may have trimmed from the output
# Checkers and compilers that print nothing when all is well.
_QUIET = (
    r"(?:vue-)?tsc|tsgo|(?:es|style|markdown)lint|flake8|pyflakes|shellcheck|staticcheck|golangci-lint|gofmt|"
    r"go (?:vet|build)|nest build|cargo (?:fmt|check|build|clippy)|mypy|ruff|g?cc"
)

# The patterns below match from the start of a line, less its colours and what a task runner puts in front.
_COLOUR = r"\x1b\[[0-9;]*[A-Za-z]"
_TASK_PREFIX = r"^(?:\[[\w:@/.-]+\] |[\w@/.-]+[ :](?:test|lint|build|check|typecheck)[\w:-]*: )"
_CLOSING_REMARK = r"Shell cwd was reset|Finished in \d|Done in \d|Scope: |Done$"
_NAMES_A_TEST = (
    r"[✓✔√] (?!\d+ (?:tests? )?passed|built in|Compiled|No ESLint|All )|\(pass\) |--- PASS|=== RUN|"
    r"ok \d+ |# Subtest|not ok .*# TODO"
)
_LABEL = r"(?:Tests?|Test Files|Test Suites|Errors|Found|Summary \[.*\])\W+"
_TOTALS = rf"[\W_]*(?:{_LABEL})?(?:\d+ [a-z]+(?: run)?\W+)*"  # the start of a line of counts

# Totals that would have named any failure: of tests or of all of a project's tasks, and of a checker or a build.
_TESTS_PASSED = "|".join(
    (
        _TOTALS + r"[1-9]\d* (?:tests? )?passed\b",
        r"\W*0 fail(?:ed|ures)?$|[#ℹ] fail 0$|(?:.*\W)?[1-9]\d* (?:tests?|examples?|runs),.* 0 failures",
        r".*Passed: +[1-9].*Failed: +0|.*Failed: +0.*Passed: +[1-9]|.*Tests run: [1-9]\d*, Failures: 0, Errors: 0",
        r"(?i:.*\b(?:all (?:\d+ )?(?:tests|specs) passed|BUILD SUCCE))|OK(?: \(.*\))?$",
        r"Tasks: +(\d+) successful, \1 total|.*Successfully ran target",
    )
)
_NOTHING_WRONG = "|".join(
    (
        r"\W*(?:Found )?(?:0|[Nn]o) (?:\w+ )?(?:issues|errors|problems|offenses|warnings)\b|.*(?:\(|and )0 errors",
        r"(?i:.*\b(?:all (?:\d+ )?checks passed|no offenses detected|compiled successfully))|Success: no issues",
        r"All matched files use|\d+ files? (?:already formatted|reformatted|(?:would be )?left unchanged)",
        r"Checked \d+ files? in .*No fixes|Found .* fixed, 0 remaining",
        r"\W*built in \d|Finished .*target\(s\) in|.*\(Static\) +prerendered",
    )
)
# Of one package or suite, which shows a pass only if no other was cut or filtered out.
_GO_PACKAGE = r"ok\s+\S+\s+(?:\(cached\)|[\d.]+s)(?!.*\[no tests)"
_PASSING = r"\W*[1-9]\d* pass(?:ing)?\b|[#ℹ] pass [1-9]|[sx]*\.[.sx]* +\[100%\]$"
_PARTIAL_PASS = rf"{_GO_PACKAGE}|{_PASSING}|PASS$|test result: ok\."
# What a runner or a compiler says of its own run. No summary outweighs it.
_FAILURE = "|".join(
    (
        _TOTALS + r"[1-9]\d* (?:tests? )?(?:fail(?:ed|ing|ures?)?|errors?|issues?)\b"
        r"(?! (?!in |and |found|out of)[a-z]|.* 0 remaining)",
        r"[\Wℹ]*(?:fail|cancelled) [1-9]|(?:.*(?:Tests run:|Passed:|Failed!) .*)?(?:Failed|Failures|Errors): +[1-9]",
        r".*\d (?:tests?|examples?|runs),.* [1-9]\d* (?:failure|error)|test result: FAILED|.*\([1-9]\d* error",
        r"(?:--- )?FAIL\b|FAILED(?! \w+ )|not ok |(?i:\W*(?:error )?(?:task|build) fail)",
        r"!{3,} .* !{3,}$|\(to show a full traceback on KeyboardInterrupt",
        r".*(?:ELIFECYCLE|ERR_PNPM)|npm (?:ERR!|error)|make.*: \*\*\*|error(?::? script .* exited| Command failed)",
        r".*error TS\d|error\[E\d|\S+\.\w+:\d+(?::\d+)?: error\b|\S+\.go:\d+:\d+: |error: Failed to parse \S+:",
        r"ESLint found too many|Code style issues|\d+ files? (?:would be reformatted|.*failed to reformat)",
        r"(?:\S*sh: .*)?(?:Killed|Terminated|Segmentation fault|Aborted)(?::? \d+| \(core.*|  .*)?$",
        r"\S*sh: .*not found|.*[Cc]overage.* (?:does not meet|not met|not reached)",
    )
)
# What a passing test may log too, so it counts only after the last summary.
_ERROR = r"(?i)(?:error|fatal|panic)\b|Traceback \(|.*(?:command not found|\bexit(?:ed with)? (?:code|status):? [1-9])"
_RAN_NO_TESTS = (
    r".*\b[Nn]o tests? (?:ran|found|to run|files found|were found)|Ran 0 tests|None of the selected|"
    r"[#ℹ] pass 0$|0 pass(?:ing)?\b|\W*\d+ skipped(?:, \d+ \w+)* in \d|Tests:? +\d+ skipped(?: \(|, \d+ total)"
)
_AN_EMPTY_SUITE = r"running 0 tests|test result: ok\. 0 passed|\?.*\[no test files\]"
_RAN_TESTS = rf"(?:.*\W)?[1-9]\d* (?:tests? )?pass|Ran [1-9]|{_GO_PACKAGE}|{_PASSING}"


def only_looks(command: Command, needed_words: Collection[str] = ()) -> bool:
    """As `pytest --version` does. An option among `needed_words` is the very thing that a check wants."""
    options = _ONLY_LOOKING.intersection(word.partition("=")[0] for word in command.words[1:])
    for words in (layer.words for layer in command.layers()):
        if " ".join(words[:2]) in _LOOKING_COMMANDS:
            options |= {words[1]}
        elif words[0] in ("make", "just"):
            options |= {"-n"} & set(words)
    if command.words[-1] == "-h":  # before a word, it may name a host
        return True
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
        return NO_TESTS if _ran_no_tests(command, lines, outcome.output) else ""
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


def _ran_no_tests(command: Command, lines: list[str], output: str) -> bool:
    if command.words[0] == "git":  # its hooks may say so, and it has done its own job all the same
        return False
    is_whole = len(lines) < _MAX_LINES and not any(_may_have_cut(call, output) for call in command.pipeline)
    sign = f"{_RAN_NO_TESTS}|{_AN_EMPTY_SUITE}" if is_whole else _RAN_NO_TESTS
    return _last(sign, lines) >= 0 and _last(_RAN_TESTS, lines) < 0


def _by_its_output(command: Command, lines: list[str], output: str) -> str:
    said = {_echoed(other) for other in command.script}
    names_a_test = re.compile(_NAMES_A_TEST).match
    lines = [line for line in lines if line not in said and not names_a_test(line)]
    if not _reaches_the_output(command):
        return NOT_SHOWN
    if _last(_FAILURE, lines) >= 0:
        return SHOWED_A_FAILURE
    summaries = [_TESTS_PASSED]
    if not re.search(r"test\b|jest|mocha", " ".join(command.words[:3])):  # tests may follow a build or a linter
        summaries.append(_NOTHING_WRONG)
    if _would_show("fail|err", command, output):
        summaries.append(_PARTIAL_PASS)
    summary = max(_last(pattern, lines) for pattern in summaries)
    if _last(_ERROR, lines[summary + 1 :]) >= 0:
        return SHOWED_A_FAILURE
    if _ran_no_tests(command, lines, output):
        return NO_TESTS
    if summary >= 0 or (_would_show("err", command, output) and _is_quiet_as_it_should_be(command, lines)):
        return ""
    return NOT_SHOWN


def _last(pattern: str, lines: list[str]) -> int:
    """The position of the last line that matches, or -1."""
    match = re.compile(pattern).match
    return next((at for at in reversed(range(len(lines))) if match(lines[at])), -1)


def _reaches_the_output(command: Command) -> bool:
    """Directly, or through a file that the script shows afterwards."""
    calls = [*(layer.call for layer in command.layers()), *command.pipeline]
    logs = {to for call in calls for operator, to in call.redirects if to in call.writes and operator[0] != "2"}
    shown = {word for other in command.script[command.position + 1 :] for word in other.words[1:]}
    return logs <= shown


def _would_show(failure: str, command: Command, output: str) -> bool:
    """Whether a line with this pattern, at the end of its output, would have come through its pipeline."""
    for call in command.pipeline:
        program, arguments = program_name("".join(call.words[:1])), " ".join(call.words[1:])
        if program in _SEARCHERS:
            keeps_it = bool(re.search(failure, arguments.lower())) != bool(re.search(r"(?:^| )-\w*v", arguments))
        elif program in ("head", "select-object"):
            keeps_it = "-last" in arguments.lower() or not _may_have_cut(call, output)
        else:
            keeps_it = program in _KEEP_THE_END and not (program == "sed" and "-n" in call.words)
        if not keeps_it:
            return False
    return True


def _may_have_cut(call: Call, output: str) -> bool:
    """Whether the output is as long as a `head` or `tail` would let it be."""
    most = re.search(r"\d{1,9}", " ".join(call.words[1:]))
    return bool(output.strip()) and output.strip().count("\n") + 1 + _BLANK_LINES >= int(most[0] if most else 10)


def _is_quiet_as_it_should_be(command: Command, lines: list[str]) -> bool:
    """For these programs, no output is the summary. A task runner prints the one that it started last."""
    lines = [line for line in lines if not re.match(_CLOSING_REMARK, line)]
    started = command.layers()
    if any(layer.words[0].endswith("timeout") or layer.writes for layer in started):
        return False
    if any(re.fullmatch("tail -(?:n ?)?1", call.written()) for call in command.pipeline):  # a last line may be blank
        return False
    if lines:
        is_a_banner = lines[-1].startswith(("> ", "$ ")) or command.words[0] in ("make", "just")
        started = commands_in(lines[-1].lstrip(">$")) if is_a_banner else []
    return any(re.match(rf"(?:{_QUIET})(?: |$)", " ".join(other.words)) for other in started)
