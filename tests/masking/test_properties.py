"""What holds for any text, tried on seeded jumbles of the things that the rules look for."""

import random

import pytest

from oncetold.masking.levels import mask, mask_bluntly, mask_credentials, short_quote
from support.secret_cases import negatives, personal, positives

SAMPLES = [case[1] for case in positives() + negatives() + personal()]
PARTS = [
    *" ".join(SAMPLES).split(),
    *["password", "is", "token", "passphrase", "密码", "是", "Acme", "/home/", "://", "[HOST]", "[CREDENTIAL]"] * 8,
    *"\ud800İß\u0301\x00\x01\"'`@:=.",
]
GAPS = [" ", " ", " ", "", "\n", "\r\n", ": ", "=", ".", "\t"]


def jumbles(seed, count=100):
    rng = random.Random(seed)
    for _ in range(count):
        yield "".join(rng.choice(PARTS) + rng.choice(GAPS) for _ in range(rng.randint(0, 14)))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("level", [mask_credentials, mask, mask_bluntly])
def test_masking_is_idempotent_and_keeps_line_breaks(level, seed):
    for text in jumbles(seed):
        masked = level(text)
        assert level(masked) == masked
        assert (masked.count("\n"), masked.count("\r")) == (text.count("\n"), text.count("\r"))


@pytest.mark.parametrize("seed", range(3))
def test_a_quote_is_idempotent_and_fits(seed):
    for text in jumbles(seed):
        quote = short_quote(text, ["Acme"], limit=60)
        assert short_quote(quote, ["Acme"], limit=60) == quote
        assert len(quote) <= 60


def test_text_with_no_secret_comes_back_exactly():
    text = "odd \x01 bytes \ud800 and a [HOST]\r\n"
    assert mask_bluntly(text) == text
