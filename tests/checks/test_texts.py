"""Prompts, output and file texts as the judge reads them."""

import random
import re

import pytest

from oncetold.checks.asking import Request, offers, typed_in
from oncetold.checks.compiling import literals_of
from oncetold.checks.ledger import SHOWED_A_PASS, SHOWED_NO_FAILURE, SUCCEEDED
from oncetold.checks.results import shown_by
from oncetold.checks.texts import Stopwatch, Text


@pytest.mark.parametrize(
    "prompt",
    [
        "COMMIT",
        "It's fine, that's it: commit and we're done",
        "Don't push but commit",
        "Is it done? Commit it.",
        "could you please commit?",
        "don't forget to commit",
        "run `git commit -am x`",
        "/git:commit-all now",
        "Fix a.b.ts\ncommit",
        "<pasted_content id='1'>do not</pasted_content id='1'> commit",
    ],
)
def test_it_is_asked_for(prompt):
    assert Request(typed_in(prompt)).asks_for(["commit"])


@pytest.mark.parametrize(
    "prompt",
    [
        "Don’t commit",
        "do not push or commit",
        "Fix it without a commit",
        "I’ll review and commit",
        'Rename the button to "Commit"',
        "it says 'nothing to commit' now",
        "The log has `commit abc`",
        "see\n```\ncommit abc\n```",
        "> commit it\nwho said that",
        "Should I commit?",
        "why did you commit",
        "It was committed",
        "fix <pasted_content id='1'>commit it</pasted_content id='1'>",
    ],
)
def test_it_is_not(prompt):
    assert not Request(typed_in(prompt)).asks_for(["commit"])


@pytest.mark.parametrize(
    ("prompt", "is_a_yes"),
    [("Yes!", True), ("do it", True), ("👍", True), ("ok, not yet", False), ("ok why?", False), ("rename it", False)],
)
def test_a_yes(prompt, is_a_yes):
    assert Request(prompt).is_a_yes == is_a_yes


def test_only_a_question_is_an_offer():
    assert offers("Done. **Want me to `git commit` this?**", ["commit"])
    assert not offers("I did not commit. Anything else?", ["commit"])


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
    ],
)
def test_output_that_shows_a_failure(output):
    assert shown_by(f"9 passed\n\x1b[31m{output}\x1b[0m") == SUCCEEDED


@pytest.mark.parametrize(
    "output",
    ["ok  \tshop/cart\t0.2s", "11 passed, 0 failed 3 skipped", "Passed: 5 Failed: 0", "✓ gives a 404 error\n2 passing"],
)
def test_output_that_shows_a_pass(output):
    assert shown_by(output) == SHOWED_A_PASS


@pytest.mark.parametrize("output", ["", "RUN v3.2", "0 passed", "exited with code 0", "test_errors.py .."])
def test_output_that_shows_neither(output):
    assert shown_by(output) == SHOWED_NO_FAILURE


def test_ruling_a_text_out_by_its_literals_never_loses_a_match():
    pieces = [
        *"abB. |()?*+^$",
        "(?:",
        "(?!",
        "(?=",
        "(?<!a)",
        "[ab]",
        "[^)]",
        r"\.",
        r"\b",
        r"\x61",
        "{0,2}",
        "{2}",
        "{",
    ]
    rng = random.Random(2)
    matches = 0
    for _ in range(20_000):
        pattern = rng.choice(["", "(?i)", "(?x)"]) + "".join(rng.choices(pieces, k=rng.randint(1, 6)))
        text = "".join(rng.choices("aAbB. {\n", k=6))
        try:
            is_found = bool(re.search(pattern, text, re.MULTILINE))
        except re.error:
            continue
        matches += is_found
        assert Text(text).has_match(pattern, literals_of(pattern), Stopwatch()) == is_found, (pattern, text)
    assert matches > 1000


def test_a_change_in_a_long_file_is_judged_as_if_all_of_it_were_read():
    rng = random.Random(3)
    words = ["log", "any", "catalog", "\n", "\n", "x" * 40]
    before = " ".join(rng.choices(words, k=3000))
    for _ in range(200):
        at = rng.choice([0, len(before), rng.randrange(len(before))])
        after = before[:at] + " ".join(rng.choices(words, k=rng.randint(0, 2))) + before[at + rng.randint(0, 9) :]
        has_more = len(re.findall(r"\blog\s+any\b", after)) > len(re.findall(r"\blog\s+any\b", before))
        text = Text(after, before)
        assert text.gains_word("Log any") == has_more
        assert text.gains_match(r"\blog\s+any\b", [["log", "any"]], Stopwatch()) == has_more


def test_many_words_in_a_long_text():
    text = Text("filler42 " * 3000 + "Word17, naïve")
    assert [number for number in range(40) if text.gains_word(f"word{number}")] == [17]
    assert text.gains_word("nai\u0308ve")
