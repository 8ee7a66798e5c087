"""Words and patterns in a file's text."""

import random
import re

from oncetold.checks.compiling import literals_of
from oncetold.checks.texts import Stopwatch, Text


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
