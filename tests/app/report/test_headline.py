"""The top of the page claims no more than the weeks show, and the same to everyone who has the same data."""

import json

import pytest

from oncetold.app.report.stats import Week, mondays, trend_of
from oncetold.core import dates
from support.history import history_paths
from support.reports import headline, sections, teammate_of, weeks_ago, work

IDLE = (0, 0)


@pytest.fixture
def lesson(world):
    with weeks_ago(8):
        return world.learn()


def direction(weeks):
    """Each week is its sessions and its repeats."""
    trend = trend_of([Week(day, repeats, 0, sessions, repeats) for day, (sessions, repeats) in zip(mondays(), weeks)])
    return trend and trend.direction


@pytest.mark.parametrize(
    ("weeks", "expected"),
    [
        pytest.param([(5, 3)] * 4 + [(5, 0)] * 4, "fell", id="fewer repeats"),
        pytest.param([(5, 0)] * 4 + [(5, 3)] * 4, "rose", id="more repeats"),
        pytest.param([(20, 4)] * 4 + [(5, 1)] * 4, "stayed", id="less work at the same rate"),
        pytest.param([(20, 4)] * 4 + [(3, 2)] * 4, "rose", id="fewer repeats in far less work"),
        pytest.param([(5, 3), IDLE, (5, 3), IDLE, IDLE, (5, 0), (5, 1), IDLE], "fell", id="holidays"),
        pytest.param([(5, 3)] * 3 + [IDLE] * 5, None, id="too few weeks"),
        pytest.param([(5, 3)] * 4 + [(1, 0)] * 4, None, id="too few sessions"),
        pytest.param([(5, 1)] + [(5, 0)] * 7, None, id="too few repeats"),
        pytest.param([(9, 6)] * 4 + [(9, 0)] * 3 + [(5, 4)], None, id="a spike this week"),
        pytest.param([(9, 6)] * 4 + [(9, 0)] * 3 + [(0, 4)], None, id="a spike in sessions that are not known"),
    ],
)
def test_rates_are_compared_over_weeks_with_work(weeks, expected):
    assert direction(weeks) == expected


def test_weeks_with_no_session_are_no_fall(world, lesson):
    work(world, lesson, [(3, 3)] * 3 + [IDLE] * 4)
    assert headline(world) == "Corrections had to be repeated 9 times in the last 8 weeks."


def test_a_fall_names_its_weeks_and_this_weeks_repeats(world, lesson):
    work(world, lesson, [(3, 3), (3, 2), (3, 0), (3, 1)])
    assert headline(world) == "Repeated corrections fell from 8.3 to 1.7 per 10 sessions, with 1 this week."
    assert "There were 5 repeats in 6 sessions in the weeks of" in sections(world)[""]
    assert "fell: 5 in 6 sessions" in world.out("stats")


def test_this_weeks_spike_is_in_the_headline(world, lesson):
    work(world, lesson, [(3, 3), (3, 3), (4, 0), (3, 3)])
    assert headline(world) == "Corrections had to be repeated 9 times in the last 8 weeks, 3 times this week."


def test_the_weeks_before_the_first_lesson_are_no_rise(world):
    work(world, None, [(3, 0)] * 3 + [IDLE] * 3)
    with weeks_ago(2):
        lesson = world.learn()
    work(world, lesson, [(3, 1)] * 3)
    assert headline(world) == "Corrections had to be repeated 3 times in the last 8 weeks, once this week."


def test_a_session_counts_once_a_week(world, lesson):
    for back in (1, 1, 0):
        with weeks_ago(back):
            world.prompt("carry on")
    world.out("note", "pnpm!", "--repeat", lesson)
    assert [week["sessions"] for week in world.json("stats")["sessions_by_week"]][-2:] == [1, 1]


def test_the_week_of_an_upgrade_is_no_rate(world, lesson):
    with weeks_ago(1):
        world.start()
    work(world, lesson, [(2, 1)])
    assert world.json("stats")["sessions_by_week"][-1]["sessions"] == 0


@pytest.fixture
def teammate(world, lesson, tmp_path):
    work(world, lesson, [(4, 3), (4, 2), (4, 2), (4, 1), IDLE])
    world.save({"kind": "repeats"})
    return teammate_of(world, tmp_path / "teammate")


def test_a_teammate_dates_a_repeat_by_when_it_happened(teammate):
    assert [week["repeats"] for week in teammate.json("stats")["repeats_by_week"]] == [0, 0, 0, 3, 2, 2, 1, 0]


def test_a_teammate_reads_the_same_headline(world, lesson, teammate):
    work(teammate, lesson, [(9, 0), IDLE, IDLE, IDLE])
    assert headline(teammate) == headline(world) == "Repeated corrections fell from 6.2 to 3.8 per 10 sessions."


def test_with_no_repeat_the_headline_does_not_depend_on_when_a_machine_began(world, tmp_path):
    with weeks_ago(5):
        world.start()
    world.learn()
    assert headline(world) == headline(teammate_of(world, tmp_path / "teammate")) == "It is too early to tell."


def test_two_who_both_saved_repeats_read_the_same_headline(world, lesson, teammate):
    work(teammate, lesson, [(4, 0), (4, 0), (4, 4), (4, 4), IDLE])
    teammate.save({"kind": "repeats"})
    teammate.commit()
    world.git("pull", "-q", teammate.project, "main")
    assert headline(teammate) == headline(world) == "Repeated corrections rose from 3.1 to 6.9 per 10 sessions."


def test_repeats_that_were_saved_without_their_days_are_in_no_week(teammate):
    for path in history_paths(teammate):
        rows = [json.loads(line) for line in teammate.read(path).splitlines()]
        for change in [change for row in rows for change in row["changes"] if change["op"] == "count"]:
            del change["entry"]["repeat_days"], change["entry"]["sessions"]
        teammate.write(path, "".join(json.dumps(row) + "\n" for row in rows))
    assert headline(teammate) == "Corrections had to be repeated 8 times, on days that were not saved."
    assert teammate.json("stats")["undated_repeats"] == 8


def test_a_new_teammates_first_stop_is_since_today(world, lesson, teammate):
    teammate.save({"kind": "guard", "lesson": lesson, "checks": [{"on": "command", "commands": ["npm install"]}]})
    teammate.tool("Bash", command="npm install zod")
    day = dates.today()
    assert f"once on this machine since {int(day[8:])} " in sections(teammate)[""]
    assert f"1 stop on this machine since {day}" in teammate.out("stats")
