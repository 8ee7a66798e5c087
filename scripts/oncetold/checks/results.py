"""Whether a command passed: by its exit status if that is known, else by the runner's summary."""

from __future__ import annotations

import re
from collections.abc import Collection
from functools import cached_property

from oncetold.checks.shell.command import BACKGROUND, SEQUENCE, Command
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
_ONLY_LOOKING = {
    *("--help", "--version", "--init", "--showConfig", "--show-config", "--print-config", "--clearCache"),
    *("--collect-only", "--collectonly", "--co", "--fixtures", "--markers", "--setup-plan", "--setup-only"),
    *("--list", "--list-tests", "--listTests", "-list", "--no-run", "--dry-run", "--dry"),
}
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

# The patterns below match from the start of a line, less colours and a task runner's prefix.
_COLOUR = r"\x1b\[[0-9;]*[A-Za-z]"
_TASK_PREFIX = r"^(?:\[[\w:@/.-]+\] |[\w@/.-]+[ :](?:test|lint|build|check|typecheck)[\w:-]*: )"
_CLOSING_REMARK = r"Shell cwd was reset|Finished in \d|Done in \d|Scope: |Done$"
_NAMES_A_TEST = (
    r"[✓✔√] (?!\d+ (?:tests? )?passed|built in|Compiled|No ESLint|All )|\(pass\) |--- PASS|=== RUN|"
    r"ok \d+ |# Subtest|not ok .*# TODO"
)
_LABEL = r"(?:Tests?|Test Files|Test Suites|Errors|Found|Summary \[.*\])\W+"
_TOTALS = rf"[\W_]*(?:{_LABEL})?(?:\d+ [a-z]+(?: run)?\W+)*"  # the start of a line of counts

# Totals that would have named any failure: of tests or tasks, and then of checkers or builds.
_TESTS_PASSED = (
    _TOTALS + r"[1-9]\d* (?:tests? )?passed\b|"
    r"\W*0 fail(?:ed|ures)?$|[#ℹ] fail 0$|(?:.*\W)?[1-9]\d* (?:tests?|examples?|runs),.* 0 failures|"
    r".*Passed: +[1-9].*Failed: +0|.*Failed: +0.*Passed: +[1-9]|.*Tests run: [1-9]\d*, Failures: 0, Errors: 0|"
    r"(?i:.*\b(?:all (?:\d+ )?(?:tests|specs) passed|BUILD SUCCE))|OK(?: \(.*\))?$|"
    r"100% tests passed|ok \| [1-9]\d* passed|congratulations :\)|"
    r"Tasks: +(\d+) successful, \1 total|.*Successfully ran target"
)
_NOTHING_WRONG = (
    r"\W*(?:Found )?(?:0|[Nn]o) (?:\w+ )?(?:issues|errors|problems|offenses|warnings)\b|.*(?:\(|and )0 errors|"
    r"(?i:.*\b(?:all (?:\d+ )?checks passed|no offenses detected|compiled successfully))|Success: no issues|"
    r"All matched files use|\d+ files? (?:already formatted|reformatted|(?:would be )?left unchanged)|"
    r"Checked \d+ files? in .*No fixes|Found .* fixed, 0 remaining|"
    r"\W*built in \d|Finished .*target\(s\) in|.*\(Static\) +prerendered"
)
# Of one package or suite, which shows a pass only if no other was cut or filtered out.
_GO_PACKAGE = r"ok\s+\S+\s+(?:\(cached\)|[\d.]+s)(?!.*\[no tests)"
_PASSING = r"\W*[1-9]\d* pass(?:ing)?\b|[#ℹ] pass [1-9]|[sx]*\.[.sx]* +\[100%\]$"
_PARTIAL_PASS = rf"{_GO_PACKAGE}|{_PASSING}|PASS$|test result: ok\."
# What a runner or a compiler says of its own run. No summary outweighs it.
_FAILURE = (
    _TOTALS + r"[1-9]\d* (?:tests? )?(?:fail(?:ed|ing|ures?)?|errors?|issues?)\b"
    r"(?! (?!in |and |found|out of)[a-z]|.* 0 remaining)|"
    r"[\Wℹ]*(?:fail|cancelled) [1-9]|(?:.*(?:Tests run:|Passed:|Failed!) .*)?(?:Failed|Failures|Errors): +[1-9]|"
    r".*\d (?:tests?|examples?|runs),.* [1-9]\d* (?:failure|error)|test result: FAILED|.*\([1-9]\d* error|"
    r"(?:--- )?FAIL\b|FAILED(?! \w+ )|not ok |(?i:\W*(?:error )?(?:task|build) fail)|"
    r"!{3,} .* !{3,}$|\(to show a full traceback on KeyboardInterrupt|"
    r".*(?:ELIFECYCLE|ERR_PNPM)|npm (?:ERR!|error)|make.*: \*\*\*|error(?::? script .* exited| Command failed)|"
    r".*error TS\d|error\[E\d|\S+\.\w+:\d+(?::\d+)?: error\b|\S+\.go:\d+:\d+: |error: Failed to parse \S+:|"
    r"ESLint found too many|Code style issues|\d+ files? (?:would be reformatted|.*failed to reformat)|"
    r"(?:\S*sh: .*)?(?:Killed|Terminated|Segmentation fault|Aborted)(?::? \d+| \(core.*|  .*)?$|"
    r"\S*sh: .*not found|.*[Cc]overage.* (?:does not meet|not met|not reached)"
)
# What a passing test may log too, so it counts only after the last summary.
_ERROR = r"(?i)(?:error|fatal|panic)\b|Traceback \(|.*(?:command not found|\bexit(?:ed with)? (?:code|status):? [1-9])"
_RAN_NO_TESTS = (
    r".*\b[Nn]o tests? (?:ran|found|executed|to run|files found|were found)|Ran 0 tests|"
    r"No examples found|None of the selected|"
    r"[#ℹ] pass 0$|0 pass(?:ing)?\b|\W*\d+ skipped(?:, \d+ \w+)* in \d|Tests:? +\d+ skipped(?: \(|, \d+ total)"
)
_AN_EMPTY_SUITE = r"running 0 tests|test result: ok\. 0 passed|\?.*\[no test files\]"
_RAN_TESTS = rf"(?:.*\W)?[1-9]\d* (?:tests? )?pass|Ran [1-9]|{_GO_PACKAGE}|{_PASSING}"


def only_looks(command: Command, needed_words: Collection[str] = ()) -> bool:
    """Whether it runs nothing, like `pytest --version`, by an option not in `needed_words`."""
    options = _ONLY_LOOKING.intersection(word.partition("=")[0] for word in command.words[1:])
    for layer in command.layers():
        if " ".join(layer.words[:2]) in _LOOKING_COMMANDS:
            options.add(layer.words[1])
        elif layer.words[0] in ("make", "just") and "-n" in layer.words:
            options.add("-n")
    return command.words[-1] == "-h" or not options.issubset(needed_words)  # before a word, -h may name a host


def why_hidden(command: Command) -> str:
    """Why a later command of the same call cannot count on this one."""
    if command.cut_by == BACKGROUND:
        return IN_BACKGROUND
    return PIPED if command.is_hidden_by_pipe else FOLLOWED


def why_no_pass(command: Command, outcome: Outcome) -> str:
    """A key of REASONS, or nothing if the command passed."""
    if command.cut_by == BACKGROUND:
        return IN_BACKGROUND
    run = _Run(command, outcome)
    succeeded = not outcome.is_unfinished and run.by_its_status()
    if succeeded is None:
        reason = run.by_its_output()
        return FAILED if reason and outcome.succeeded is False else reason
    if not succeeded:
        return FAILED
    return NO_TESTS if run.ran_no_tests() else ""


class _Run:
    """One command of a call that has ended."""

    def __init__(self, command: Command, outcome: Outcome) -> None:
        self.command = command
        self.outcome = outcome
        self.echoed = [_echoed(other) for other in command.script]

    @cached_property
    def lines(self) -> list[str]:
        """The end of the call's output, without colours and a task runner's prefixes."""
        lines = re.sub(_COLOUR, "", self.outcome.output[-_MAX_READ:]).splitlines()[-_MAX_LINES:]
        prefix = re.compile(_TASK_PREFIX)
        return [prefix.sub("", line[:_MAX_LINE]).strip() for line in lines if line.strip()]

    def last(self, pattern: str) -> int:
        """The position of the last line that matches, or -1."""
        match, lines = re.compile(pattern).match, self.lines
        return next((at for at in reversed(range(len(lines))) if match(lines[at])), -1)

    def by_its_status(self) -> bool | None:
        """Whether it succeeded, by the call's exit status or a printed one. None if hidden."""
        command, script = self.command, self.command.script
        if statuses := self._printed_statuses():
            return not any(statuses)
        if not command.is_hidden_by_pipe:
            if self.outcome.succeeded and command.certain_until is None:
                return True
            markers = set(self.echoed[command.position + 1 : command.certain_until])  # `make && echo OK || true`
            if any(text in self.lines and self.echoed.count(text) == 1 for text in markers - {""}):
                return True
        if self.outcome.succeeded is not False:
            return None
        # Another command may be what failed. The output can tell only if this one surely ran.
        own = command.layers()
        is_first = all(other in own or other.words[0] in _CANNOT_FAIL for other in script[: command.position])
        return None if is_first and script[-1] not in own else False

    def _printed_statuses(self) -> list[int]:
        """The exit statuses that the script printed for it, as `make; echo "exit $?"` does."""
        command, at = self.command, self.command.certain_until
        if command.cut_by != SEQUENCE or at is None or at >= len(command.script):
            return []
        variable = r"\$\?"
        if command.is_hidden_by_pipe:
            if command.piped_from or command.script[at - 1] not in command.pipeline:
                return []
            variable = r"\$\{PIPESTATUS\[0\]\}|\$\{?pipestatus\[1\]\}?"
        around = re.split(variable, self.echoed[at])
        if len(around) != 2:
            return []
        before, after = around[0].rpartition("\n")[2], around[1].partition("\n")[0]
        template = re.compile(rf"{re.escape(before)}(\d{{1,3}}){re.escape(after)}")
        return [int(found[1]) for found in map(template.fullmatch, self.lines) if found]

    def ran_no_tests(self) -> bool:
        if self.command.words[0] == "git":  # its hooks may say so, yet it has done its own job
            return False
        if self.last(_RAN_TESTS) >= 0:
            return False
        is_whole = len(self.lines) < _MAX_LINES and not any(map(self._may_have_cut, self.command.pipeline))
        return self.last(_RAN_NO_TESTS) >= 0 or (is_whole and self.last(_AN_EMPTY_SUITE) >= 0)

    def by_its_output(self) -> str:
        """A key of REASONS, or nothing if the output shows a pass."""
        if not _reaches_the_output(self.command):
            return NOT_SHOWN
        # What the script itself echoes, and the names of passing tests, say nothing of the run.
        names_a_test, echoed = re.compile(_NAMES_A_TEST).match, set(self.echoed)
        self.lines = [line for line in self.lines if line not in echoed and not names_a_test(line)]
        if self.last(_FAILURE) >= 0:
            return SHOWED_A_FAILURE
        summaries = _TESTS_PASSED
        if not re.search(r"test\b|jest|mocha", " ".join(self.command.words[:3])):  # tests may follow a build
            summaries += f"|{_NOTHING_WRONG}"
        if self._would_show("fail|err"):
            summaries += f"|{_PARTIAL_PASS}"
        summary = self.last(summaries)
        if any(map(re.compile(_ERROR).match, self.lines[summary + 1 :])):
            return SHOWED_A_FAILURE
        if self.ran_no_tests():
            return NO_TESTS
        return "" if summary >= 0 or self._is_rightly_silent() else NOT_SHOWN

    def _would_show(self, failure: str) -> bool:
        """Whether a last line with this pattern would have come through its pipeline."""
        for stage in self.command.pipeline:
            program, arguments = stage.words[0], " ".join(stage.words[1:])
            if program in _SEARCHERS:
                is_inverted = bool(re.search(r"(?:^| )-\w*v", arguments))
                keeps_it = bool(re.search(failure, arguments.lower())) != is_inverted
            elif program in ("head", "select-object"):
                keeps_it = "-last" in arguments.lower() or not self._may_have_cut(stage)
            else:
                keeps_it = program in _KEEP_THE_END and not (program == "sed" and "-n" in stage.words)
            if not keeps_it:
                return False
        return True

    def _may_have_cut(self, stage: Command) -> bool:
        """Whether the output is as long as a `head` or `tail` would let it be."""
        output = self.outcome.output.strip()
        number = re.search(r"\d{1,9}", " ".join(stage.words[1:]))
        most = int(number[0]) if number else 10
        return bool(output) and output.count("\n") + 1 + _BLANK_LINES >= most

    def _is_rightly_silent(self) -> bool:
        """Whether it is a checker that prints nothing, or a task runner that last started one."""
        started = self.command.layers()
        may_be_silenced = any(layer.words[0].endswith("timeout") or layer.writes for layer in started)
        shows_one_line = any(re.fullmatch("tail -(?:n ?)?1", stage.written()) for stage in self.command.pipeline)
        if may_be_silenced or shows_one_line or not self._would_show("err"):
            return False
        if lines := [line for line in self.lines if not re.match(_CLOSING_REMARK, line)]:
            if not (lines[-1].startswith(("> ", "$ ")) or self.command.words[0] in ("make", "just")):
                return False
            from oncetold.checks.shell.parser import commands_in  # which most hooks never load

            started = commands_in(lines[-1].lstrip(">$"))
        return any(re.match(rf"(?:{_QUIET})(?: |$)", " ".join(other.words)) for other in started)


def _echoed(command: Command) -> str:
    return command.output.strip() if command.words[0] in ("echo", "printf") else ""


def _reaches_the_output(command: Command) -> bool:
    """Whether its output is shown, directly or from a file that the script prints afterwards."""
    logs = set()
    for stage in [*command.layers(), *command.pipeline]:
        logs |= {target for operator, target in stage.redirects if target in stage.writes and operator[0] != "2"}
    return logs <= {word for later in command.script[command.position + 1 :] for word in later.words[1:]}
