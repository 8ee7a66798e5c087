"""Short quotes: masked first, cut second, and cheap enough for a hook."""

import pytest

from oncetold.masking.levels import short_quote
from support.secret_cases import ALNUM, Maker, leaks, personal, positives


def test_white_space_is_collapsed():
    assert short_quote("  no,\n\tI meant\u2028pnpm \n") == "no, I meant pnpm"


def test_a_long_text_is_cut_at_a_word():
    assert short_quote("one two three four", limit=12) == "one two…"


def test_a_placeholder_is_never_split():
    assert short_quote("请用这个" + Maker(1).of(ALNUM, 40) + "再试一次", limit=10) == "请用这个…"


@pytest.mark.parametrize("limit", [0, 1, 5, 300])
@pytest.mark.parametrize("unit", ["word ", "汉", "a", "\ud800"])
def test_five_megabytes_fit_the_limit(unit, limit):
    assert len(short_quote(unit * (5_000_000 // len(unit)), limit=limit)) <= limit


def test_no_secret_leaks_across_the_cut():
    for _, text, secret in positives() + personal():
        for limit in range(10, 100, 7):
            assert not leaks(secret, short_quote(text, limit=limit), run=6)


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("+1 202 555 0143", "202"),
        ("Blue Heron Labs", "Blue"),
        ("walnut is the password", "walnut"),
        ("otter42ab", "ott"),
    ],
)
def test_no_secret_leaks_across_the_edge_of_the_window(text, secret):
    # White space collapses, which brings the far end of the window into the quote.
    for padding in [*range(260, 300), *range(520, 565)]:  # about the edges, at 290 and 555
        quote = short_quote("so" + " " * padding + text + " and so on" * 100, ["Blue Heron Labs"], limit=40)
        assert secret not in quote
