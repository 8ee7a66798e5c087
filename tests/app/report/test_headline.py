"""The top of the page claims no more than the weeks show."""

from dataclasses import replace

import pytest

from oncetold.app.report.html import as_html
from oncetold.app.report.model import Rate, Week
from oncetold.app.report.sample import sample_page
from support.reports import Words


def top(repeats, **changes):
    page = sample_page()
    weeks = [Week(week.monday, times) for week, times in zip(page.repeats, repeats)]
    return Words(as_html(replace(page, repeats=weeks, **changes))).of[""]


@pytest.mark.parametrize(
    ("repeats", "headline"),
    [
        ([9, 3, 3, 3, 1, 1, 0, 9], "fell from 9 to 2"),
        ([0, 1, 0, 0, 2, 2, 2, 0], "rose from 1 to 6"),
        ([0, 1, 0, 0, 0, 1, 0, 0], "stayed at 1"),
        ([0, 0, 0, 0, 0, 0, 0, 2], "had to be repeated twice"),
        ([0, 0, 0, 0, 0, 0, 0, 0], "No repeated correction was counted"),
    ],
)
def test_only_full_weeks_are_compared(repeats, headline):
    assert headline in top(repeats)


def test_a_week_that_was_counted_in_part_makes_no_trend():
    assert "had to be repeated 7 times" in top([None, 1, 1, 1, 1, 1, 1, 1], since="2026-02-11")


@pytest.mark.parametrize(("rate", "shown"), [(Rate(1, 900), "<1% 1 of 900"), (Rate(899, 900), ">99% 899 of 900")])
def test_a_rate_is_not_rounded_to_never_or_always(rate, shown):
    page = sample_page()
    page.lessons = [replace(page.lessons[0], after=rate)]
    assert shown in Words(as_html(page)).of["lessons"]
