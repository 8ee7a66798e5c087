"""The checks on a diff, with no session and no disk."""

import random
import re

import pytest

from oncetold.app.cli.check import Checker, needs_a_session
from oncetold.checks.compiling import checklist_of, compile_checks, literals_of
from oncetold.checks.diffs import ADDED, DELETED, MODIFIED, RENAMED, FileChange, Inspector
from oncetold.checks.model import Checklist, Guarded, check_of

NO_ANY = {"on": "edit", "paths": ["*.ts"], "pattern": r":\s*any\b"}
COMMIT = {"on": "command", "commands": ["git commit"]}
CHANGELOG = {**COMMIT, "after": ["src/**"], "needs": {"changed": ["CHANGELOG.md"]}}


def found(check, *changes, branch="", message=""):
    checklist = Checklist(compile_checks([(Guarded("LRN-1", key="a.b"), [check_of(check)])]))
    checker = Checker(checklist, branch)
    return [(one.path, one.line) for one in (*checker.findings_in(changes), *checker.findings_in_message("", message))]


def edited(before, after, path="src/a.ts"):
    return FileChange(path, path, MODIFIED, before, after)


@pytest.mark.parametrize(
    ("before", "after", "lines"),
    [
        ("a: any\n", "a: any\nb: any\nc\nd: any\n", [2, 4]),
        ("a: any\nb\n", "b\n  a: any\n", []),
        ("a: any\n", "renamed: any\n", []),
        ("x\na: any\ny\n", "a: any\nx\na: any\ny\n", [1]),
        ("a\n", "a:\n  any\n", [1]),
        ("", "// oncetold: allow a.b\na: any\nb: any\nc: any # oncetold: allow LRN-1\n", [3]),
        (None, None, []),
    ],
)
def test_each_line_that_adds_a_match_is_named(before, after, lines):
    assert found(NO_ANY, edited(before, after)) == [("src/a.ts", line) for line in lines]


def test_words_are_found_by_line():
    assert found({"on": "edit", "words": ["customers"]}, edited("", "Hi\nDear Customers,\n")) == [("src/a.ts", 2)]


def test_a_lesson_may_name_what_it_forbids():
    assert found({"on": "edit", "words": ["customers"]}, edited("", "customers", ".learnings/LEARNINGS.md")) == []


@pytest.mark.parametrize(
    ("new", "change", "paths"),
    [
        (True, FileChange("db/2", "db/2", ADDED, "", "x"), ["db/2"]),
        (True, FileChange("db/2", "db/1", RENAMED, "x", "x"), []),
        (True, FileChange("db/2", "other", RENAMED, "x", "x"), ["db/2"]),
        (False, FileChange("db/2", "db/2", ADDED, "", "x"), []),
        (False, FileChange("db/1", "db/1", DELETED, "x", ""), ["db/1"]),
        (False, FileChange("other", "db/1", RENAMED, "x", "x"), ["db/1"]),
    ],
)
def test_new(new, change, paths):
    assert [path for path, _ in found({"on": "edit", "paths": ["db/**"], "new": new}, change)] == paths


def test_a_change_that_must_come_along():
    assert found(CHANGELOG, edited("a\n", "a\nb\n")) == [("src/a.ts", 2)]
    assert found(CHANGELOG, edited("", "b"), edited("", "b", "CHANGELOG.md")) == []
    assert found(CHANGELOG, edited("", "b", "README.md")) == []


@pytest.mark.parametrize(("message", "places"), [("fix: a\n\nWIP\n", [("", 3)]), ("fix: a", []), ("", [])])
def test_a_message(message, places):
    assert found({**COMMIT, "in": "message", "words": ["wip"]}, message=message) == places


@pytest.mark.parametrize(("branch", "times"), [("release/1", 1), ("main", 0), ("", 0)])
def test_a_branch(branch, times):
    assert len(found({**NO_ANY, "branches": ["release/*"]}, edited("", "a: any"), branch=branch)) == times


@pytest.mark.parametrize(
    "check",
    [
        {**NO_ANY, "asked": ["any"]},
        {**NO_ANY, "then": "remind"},
        {**NO_ANY, "judge": "Is it a type?"},
        {**NO_ANY, "tools": ["Bash"]},
        {**CHANGELOG, "needs": {"ran": ["pnpm test"]}},
        {**CHANGELOG, "commands": ["git push"]},
        {**COMMIT, "branches": ["main"]},
        {"on": "stop", "words": ["done"]},
    ],
)
def test_what_needs_a_session(check):
    assert needs_a_session(check_of(check))


def test_ruling_a_check_out_for_a_whole_diff_loses_no_violation():
    rng = random.Random(4)
    texts = ["a", "b", "any", " ", ":", "\n", "\n", "x" * 90]
    patterns = ["^a", "b$", r":\s*any", r"\bany\b", "a(?!b)", r"a\nb", "^$"]
    globs = ["*.ts", "src/**", "./src/a.*", "/a.md", "{a,b}.md", "[ab].ts", "src/", "?.md"]
    fired = 0
    for _ in range(1500):
        before = "".join(rng.choices(texts, k=40))
        at = rng.randrange(len(before))
        after = before[:at] + "".join(rng.choices(texts, k=2)) + before[at + rng.randrange(3) :]
        change = edited(before, after, rng.choice(["src/a.ts", "a.md", "lib/b.ts"]))
        text = rng.choice([{"pattern": rng.choice(patterns)}, {"words": [rng.choice(["any", "a b"])]}, {}])
        check = {"on": "edit", "paths": [rng.choice(globs)], **text}
        checklist = checklist_of([check_of(check)])
        one_by_one = Inspector(checklist).broken_lines(checklist.all_checks()[0], change)
        assert found(check, change) == one_by_one, (check, change)
        fired += bool(one_by_one)
    assert fired > 100


def test_each_match_of_a_pattern_holds_one_of_its_literals():
    pieces = [*"abB. |()?*+^$", "(?:", "(?i:", "(?!", "(?=", "(?<!a)", "[ab]", r"\.", r"\b", r"\x61", "{0,2}", "ab"]
    rng = random.Random(2)
    matches = 0
    for _ in range(10_000):
        pattern = rng.choice(["", "", "(?i)", "(?x)"]) + "".join(rng.choices(pieces, k=rng.randint(1, 7)))
        try:
            found = re.search(pattern, "".join(rng.choices("aAbB. \n", k=8)), re.MULTILINE)
        except re.error:
            continue
        matches += bool(found)
        assert not found or any(text in found[0] for text in literals_of(pattern)), pattern
    assert matches > 500


def test_the_literals_of_a_recipe():
    assert literals_of(r":\s*any\b|\bconsole\.(log|warn)\(") == ["any", "console."]
