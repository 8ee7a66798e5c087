import pytest

from oncetold.core import dates
from oncetold.core.dates import day_from
from oncetold.core.errors import Problem
from oncetold.loops.store import days_between_runs
from support.loops import Brief


@pytest.mark.parametrize(
    ("written", "days"),
    [("7d", 7), ("+3d", 3), ("2w", 14), ("2W ", 14), ("in 2 weeks", 14), ("3 months", 90), ("48h", 2)],
)
def test_a_span_counts_from_today(written, days):
    assert day_from("expires", written) == dates.today(-days)


@pytest.mark.parametrize("written", ["2", "w", "-2w", "9999y", "soon"])
def test_anything_else_names_the_forms(written):
    with pytest.raises(Problem, match=r"expires: .*2w"):
        day_from("expires", written)


def test_weeks_are_taken_wherever_a_date_is(world):
    day = dates.today(-14)
    Brief(world).judge("off", "--expires", "2w")
    world.learn(expires="2w")
    world.save({"kind": "correction", "process": "brief", "correction": "Strike.", "quote": "strike", "expires": "2w"})
    assert day in world.out("note", "Prices will rise", "--process", "brief", "--due", "2w")
    for name in ("LEARNINGS.md", "loops/brief/corrections.md", "loops/brief/signals.jsonl"):
        assert day in world.read(f".learnings/{name}")


@pytest.mark.parametrize(
    ("cadence", "days"),
    [
        ("every Monday", 7),
        ("Mondays at 9", 7),
        ("9:30 Mondays", 7),
        ("at 8 daily", 1),
        ("each weekday morning", 1),
        ("every other Friday", 14),
        ("bi-weekly", 14),
        ("every 3 days", 3),
        ("twice a week", 3.5),
        ("3 times a month", 10),
        ("the first Monday of the month", 30),
        ("before each release", None),
    ],
)
def test_a_cadence_is_read_from_its_words(cadence, days):
    assert days_between_runs(cadence) == days
