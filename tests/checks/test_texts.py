"""Words and patterns in a file's text."""

import random
import re

from oncetold.checks.matching import Stopwatch, Text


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
        assert text.gains_match(r"\blog\s+any\b", Stopwatch()) == has_more


def test_many_words_in_a_long_text():
    text = Text("filler42 " * 3000 + "Word17, naïve")
    assert [number for number in range(40) if text.gains_word(f"word{number}")] == [17]
    assert text.gains_word("nai\u0308ve")
