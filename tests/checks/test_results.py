"""Whether a run passed, by its exit status or by its output."""

import shutil
import subprocess
import sys

import pytest

from oncetold.checks import results
from oncetold.checks.shell.parser import commands_in
from oncetold.clients.actions import Outcome


def why(script, output="", succeeded=True, program="t"):
    command = next(command for command in commands_in(script) if command.words[0] == program)
    return results.why_no_pass(command, Outcome(succeeded, output))


@pytest.mark.parametrize(
    "output",
    [
        " 3 fail",
        "Found 1 error.",
        "--- FAIL: TestA",
        "error[E0308]: no",
        "x exited with code 1",
        "# fail 2",
        "Failed: 1",
        "Killed",
        "bash: line 1:  412 Killed                  t",
        "sh: vitest: command not found",
        "ERROR: Coverage for lines (61%) does not meet global threshold (80%)",
        "5 examples, 1 failure",
        "ℹ fail 1",
        "# fail 0\n# cancelled 1",
        "!!!!!!!! _pytest.outcomes.Exit: no database !!!!!!!!",
        "ESLint found too many warnings (maximum: 0).",
        "[warn] Code style issues found in the above file. Run Prettier with --write to fix.",
        "1 file would be reformatted",
        "test result: FAILED. 1 passed; 1 failed",
    ],
)
def test_output_that_shows_a_failure(output):
    assert why("t | tail", f"9 passed\n\x1b[31m{output}\x1b[0m") == results.SHOWED_A_FAILURE


def test_another_runs_summary_does_not_cover_a_missing_program():
    assert why("t | tail; u | tail", "bash: t: command not found\n9 passed") == results.SHOWED_A_FAILURE


def test_one_packages_pass_does_not_outweigh_anothers_failure():
    output = "apps/api test: Tests  2 failed | 3 passed\napps/web test: Tests  9 passed"
    assert why("t | tail", output) == results.SHOWED_A_FAILURE


@pytest.mark.parametrize(
    "output",
    [
        "ok  \tshop/cart\t0.2s",
        "11 passed, 0 failed 3 skipped",
        "Passed: 5 Failed: 0",
        "✓ gives a 404 error\n2 passing",
        "error: connection refused\n 1309 pass\n 0 fail",
        "Traceback (most recent call last):\nsync: 3 failed uploads\n===== 4 passed, 1 xfailed in 0.2s =====",
        "test result: ok. 7 passed; 0 failed\nrunning 0 tests\ntest result: ok. 0 passed; 0 failed",
        "Ran 3 tests in 0.1s\n\nOK",
        "5 examples, 0 failures",
        "100% tests passed, 0 tests failed out of 4",
        "ok | 3 passed | 0 failed (12ms)",
        "py312: OK (1.2 seconds)\ncongratulations :) (1.3 seconds)",
        "✓ stops when coverage is not met\nerror: upload task failed\n 3 pass\n 0 fail",
        "✓ built in 2.8s",
        "✖ 2 problems (0 errors, 2 warnings)",
        "All checks passed!",
        "✔ 2 failed logins (0.1ms)\nℹ pass 2\nℹ fail 0\nℹ cancelled 0",
        "2 failed uploads\nFAILED to connect\n2 passed, 1 skipped in 0.1s",
        "not ok 2 - later # TODO\n# pass 1\n# fail 0",
        "..xs   [100%]",
        "Found 1 error (1 fixed, 0 remaining).",
    ],
)
def test_output_that_shows_a_pass(output):
    assert why("t | tail", output) == ""


@pytest.mark.parametrize("output", ["", "RUN v3.2", "0 passed", "exited with code 0", "test_errors.py .."])
def test_output_that_shows_neither(output):
    assert why("t | tail", output) == results.NOT_SHOWN


@pytest.mark.parametrize("script", ["t", "t | tail"])
@pytest.mark.parametrize(
    "output",
    [
        "no tests ran in 0.01s",
        "No tests found, exiting with code 0",
        "PASS\nok  a  0.1s [no tests to run]",
        "3 skipped in 0.01s",
        "No examples found.\n\n0 examples, 0 failures",
        "No tests executed!",
        "Tests  3 skipped (3)",
        "# tests 0\n# pass 0\n# fail 0",
        "running 0 tests\ntest result: ok. 0 passed; 0 failed; 2 filtered out",
    ],
)
def test_a_run_of_no_tests_is_no_pass(script, output):
    assert why(script, output) == results.NO_TESTS


@pytest.mark.parametrize(
    ("script", "output", "passed"),
    [
        ("t | head -2", "ok  a  0.1s\nok  b  0.1s", False),
        ("t | head -20", "ok  a  0.1s\nok  b  0.1s", True),
        ("t | grep ok", "ok  a  0.1s", False),
        ("t | grep -E 'ok|FAIL'", "ok  a  0.1s", True),
        ("t | grep passed", "14 passed", True),
        ("t > log 2>&1; tail log", "14 passed", True),
        ("t > /dev/null; cat old.log", "14 passed", False),
        ("t; echo 'All tests passed'", "All tests passed", False),
        ("t || true", "14 passed", True),
        ("t &", "14 passed", False),
        ("t | sed -n 1,2p", "ok  a  0.1s", False),
        ("t | head -2", "running 1 test\ntest result: ok. 1 passed; 0 failed", False),
        ("t | tail -5", "running 0 tests\n\ntest result: ok. 0 passed; 0 failed", True),
        ("t test | tail", "Finished `test` profile target(s) in 0.2s", False),
        ("u lint | tail; t test | tail", "All checks passed!\nBus error", False),
    ],
)
def test_a_summary_counts_only_if_a_failure_would_have_shown(script, output, passed):
    assert (why(script, output) == "") == passed


@pytest.mark.parametrize(
    ("script", "program", "output", "passed"),
    [
        ("npx tsc --noEmit | head", "tsc", "", True),
        ("npx tsc --noEmit | head", "tsc", "Killed", False),
        ("tsc | grep failed", "tsc", "", False),
        ("tsc | grep error", "tsc", "", True),
        ("eslint . | tail -1", "eslint", "", False),
        ("ruff check -q | tail", "ruff", "", True),
        ("make types | tail", "make", "tsc --noEmit", True),
        ("timeout 1 tsc | head", "tsc", "", False),
        ("pnpm lint | tail", "pnpm", "> shop@1.0.0 lint /shop\n> eslint .\n", True),
        ("pnpm generate | tail", "pnpm", "wrote api.ts\n> shop@1.0.0 fix /shop\n> eslint . --fix\n", True),
        ("pnpm lint | tail", "pnpm", "> eslint .\nOops! Something went wrong", False),
        ("pnpm test | tail", "pnpm", "> shop@1.0.0 test /shop\n> vitest\n", False),
    ],
)
def test_silence_is_the_summary_of_a_checker_only(script, program, output, passed):
    assert (why(script, output, program=program) == "") == passed


@pytest.mark.parametrize(
    ("script", "output", "passed"),
    [
        ("t", "14 passed", False),
        ("t && git diff --stat", "", False),
        ("t && grep -c x y", "14 passed\n0", True),
        ("other && t | tail", "14 passed", False),
    ],
)
def test_in_a_call_that_failed(script, output, passed):
    assert (why(script, output, succeeded=False) == "") == passed


def test_where_the_client_gives_no_status_the_output_decides():
    assert why("t", "2 failed", succeeded=None) == results.SHOWED_A_FAILURE
    assert why("t", "2 passed", succeeded=None) == ""


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize("status", [0, 1])
@pytest.mark.parametrize(
    ("script", "is_told"),
    [
        ('t; echo "exit $?"', True),
        ("cd . && t && true\necho $?", True),
        ("t > /dev/null; code=$?; echo code=$code", True),
        ("t && echo good || echo bad", True),
        ("if t; then echo good; fi", True),
        ('t | tail; echo "exit ${PIPESTATUS[0]}"', True),
        ("set -o pipefail; t | tail", True),
        ("t || exit 1; true", True),
        ("t || exit $?\ntrue", True),
        ("t | tail || exit 1; true", False),
        ("(t || exit 1); true", False),
        ("eval 'set -e; t; true' && pwd", False),
        ('t | tail; echo "exit $?"', False),
        ('t; true; echo "exit $?"', False),
        ('t || true; echo "exit $?"', False),
        ('if t; then true; fi; echo "exit $?"', False),
        ("t | tail && echo good", False),
        ("t && echo same || echo same", False),
    ],
)
def test_a_status_that_the_script_prints(script, is_told, status):
    done = subprocess.run(["bash", "-c", f"t() {{ return {status}; }}\n{script}"], capture_output=True, text=True)
    assert (why(script, done.stdout, done.returncode == 0) == "") == (is_told and status == 0)


@pytest.mark.parametrize(
    "script",
    [
        "pytest --version",
        "pytest --collect-only -q",
        "vitest list",
        "go test -list=.",
        "pytest -h",
        "uv run mypy -V",
        "make test -n",
    ],
)
def test_a_command_that_only_looks(script):
    assert results.only_looks(commands_in(script)[0])


def test_a_dry_run_counts_where_it_is_what_is_needed():
    assert not results.only_looks(commands_in("npm publish --dry-run")[0], ["npm", "publish", "--dry-run"])


@pytest.mark.parametrize("script", ["pytest -v", "ctest -V", "psql -h db", "pytest -n 2"])
def test_a_command_that_does_more_than_look(script):
    assert not results.only_looks(commands_in(script)[0])


PYTEST = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "-s", "test_it.py"]
NODE = ["node", "--test", "--test-reporter=spec", "it.test.mjs"]
NODE_TEST = 'import test from "node:test"; test("a", () => {}); '


@pytest.mark.extended
@pytest.mark.parametrize(
    ("runner", "code"),
    [
        (PYTEST, 'def test_a(): print("error: refused\\n2 failed uploads")'),
        (PYTEST, 'def test_a(): print("3 passed"); assert 0'),
        (PYTEST, "def test_a(): pass\ndef test_b(): raise KeyboardInterrupt"),
        (NODE, NODE_TEST + 'test("b", () => console.log("Error: refused"))'),
        (NODE, NODE_TEST + 'test("b", () => { throw Error("no") })'),
        (NODE, NODE_TEST + 'test("b", {timeout: 1}, () => new Promise((done) => setTimeout(done, 200)))'),
    ],
)
def test_a_real_runners_last_lines_say_what_its_exit_status_does(tmp_path, runner, code):
    (tmp_path / runner[-1]).write_text(code)
    done = subprocess.run(runner, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8")
    assert (why("t 2>&1 | tail -20", "\n".join(done.stdout.splitlines()[-20:])) == "") == (done.returncode == 0)
