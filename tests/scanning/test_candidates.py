import json
import os

import pytest

from oncetold.core import dates
from oncetold.core.project import Project
from oncetold.scanning import findings
from oncetold.scanning.signals import ACCEPTED, DISMISSED, MAX_LOG_BYTES, REJECTED, SignalLog, new_signal
from oncetold.scanning.topics import open_topics

PNPM = "no, I meant pnpm"
TOPICS = [
    [PNPM, "use pnpm, not npm", "I told you: pnpm, never npm install", "we use pnpm here, stop running npm"],
    ["never commit directly to main", "don't push to main, open a branch", "no, commit on a branch, not on main"],
    ["no, indent with tabs", "tabs, not spaces", "you wrote spaces again; this project indents with tabs"],
    ["store timestamps in UTC", "no, the timestamps must be UTC, not local", "dates are always UTC in this repo"],
    ["don't mock the database in tests", "no, tests hit a real database, no mocks", "stop mocking the database"],
]


@pytest.fixture
def log(world):
    return SignalLog(Project(os.path.realpath(world.project)))


def test_reworded_corrections_meet_and_unrelated_ones_do_not():
    apart = ["no, don't delete the log file", "no, don't delete the migration file", "run the tests with pytest"]
    expected = [*TOPICS, *[[quote] for quote in apart]]
    signals = [new_signal("correction", quote, "a") for quotes in expected for quote in quotes]
    for order in (signals, signals[::-1]):
        found = [sorted(signal.quote for signal in topic.signals) for topic in open_topics(order)]
        assert sorted(found) == sorted(map(sorted, expected))


def test_a_backlog_of_five_topics_with_one_rejected_gives_four_and_offers_three(world, log):
    log.add(*[new_signal("correction", quotes[n % len(quotes)], f"s{n}") for quotes in TOPICS for n in range(8)])
    log.close([log.all()[0].id], REJECTED)
    assert [found["times"] + found["similar"] for found in world.json("scan")["candidates"]] == [8] * 4
    text = world.out("scan")
    assert (text.count("signals: "), "1 more topic:" in text, "pnpm" in text) == (3, True, False)


def test_what_was_said_most_comes_first_with_its_date_and_cause(world, transcript):
    transcript().told(PNPM, PNPM, "from now on indent with tabs", *["try again"] * 6)
    transcript().told(PNPM)
    last = transcript()
    last.at = "2026-03-05T10:00:00.000Z"
    last.tool("Bash", {"command": "npm install zod"}).told(PNPM)
    assert "you said this 4 times in 3 sessions" in world.out("scan").split("\n2. ")[0]
    first = world.json("scan")["candidates"][0]
    assert (first["quote"], first["date"], first["context"]) == (PNPM, "2026-03-05", "Bash npm install zod")
    stored = {signal["id"]: (signal["source"], signal["at"]) for signal in world.json("signals")}
    assert stored[first["signals"][-1]] == ("scan", "2026-03-05T10:00:00Z")


def test_only_a_repeated_error_is_a_candidate(world, transcript):
    lines = transcript().failed("make", "Exit code 2\nno rule for report")
    lines.failed("psql", "Exit code 1\nport 5432 refused").failed("psql", "Exit code 1\nport 5433 refused")
    transcript().failed("psql", "Exit code 1\nport 5432 refused")
    (error,) = world.json("scan")["candidates"]
    assert (error["kind"], error["times"], error["sessions"]) == ("error", 3, 2)


def test_quotes_and_causes_are_masked(world, transcript):
    token = "ghp_" + "k3Zq8Lw1Xv7Tb5Rn2Yc9Hd4Fj6Gm0PsAeUiO"
    world.write(".learnings/private/deny-list.txt", "Umbrellaco\n")
    lines = transcript().denied(f"deploy --token {token}", f"ask Umbrellaco before using {token}")
    seen = world.out("scan") + world.state("signals.jsonl").read_text()
    assert "ask [CLIENT] before" in seen
    assert token in lines.path.read_text()
    assert token not in seen
    assert "Umbrellaco" not in seen


def test_a_second_scan_adds_nothing(world, samples):
    first, stored = world.json("scan", samples), world.state("signals.jsonl").read_bytes()
    assert first["new_signals"] > 0
    assert world.json("scan", samples) == {**first, "new_signals": 0}
    assert world.state("signals.jsonl").read_bytes() == stored


def test_one_hook_signal_covers_one_occurrence(world, transcript):
    world.prompt(PNPM)
    transcript(world.session).told(PNPM, PNPM)
    assert [world.json("scan")["new_signals"] for _ in range(2)] == [1, 0]
    assert world.json("scan")["candidates"][0]["times"] == 2


def test_a_hook_signal_covers_its_moment_under_another_session_id_and_in_pasted_text(world, transcript):
    world.prompt(PNPM)
    fork = transcript()
    fork.at = dates.stamp()
    fork.told(PNPM)
    assert world.json("scan")["new_signals"] == 0
    assert world.json("scan", world.write("chat.txt", f"Claude: Ran npm.\nUser: {PNPM}\n"))["new_signals"] == 0


@pytest.mark.parametrize(("outcome", "said_again_counts"), [(ACCEPTED, 1), (DISMISSED, 1), (REJECTED, 0)])
def test_closed_signals_stay_closed_and_a_rejected_topic_stays_out(world, transcript, log, outcome, said_again_counts):
    transcript().told(PNPM)
    log.close(world.json("scan")["candidates"][0]["signals"], outcome)
    log.compact()
    assert world.json("scan")["candidates"] == []
    transcript().told("no, I meant pnpm rather than npm")
    report = world.json("scan")
    assert len(report["candidates"]) == report["new_signals"] == said_again_counts


def test_an_expired_hook_signal_is_known_by_session_and_time(world, transcript, log):
    log.add(new_signal("correction", PNPM, "old", at="2026-03-02T09:00:01Z", logged=dates.stamp(40)))
    log.compact()
    transcript("old").told(PNPM)
    assert (log.all()[0].quote, world.json("scan")["candidates"]) == ("", [])


def test_with_signals_off_nothing_is_stored(world, transcript):
    world.write(".learnings/config.json", '{"signals": false}')
    transcript().told(PNPM)
    (candidate,) = world.json("scan")["candidates"]
    assert (candidate["quote"], candidate["signals"], world.json("signals")) == (PNPM, [], [])


def test_a_nearly_full_log_is_left_to_the_hooks(world, transcript, log):
    log.add(new_signal("note", "filler", "a", padding="x" * (MAX_LOG_BYTES - 2000)))
    transcript().told(PNPM)
    report = world.json("scan")
    assert (report["new_signals"], report["left_out"]) == (0, 1)


def test_output_stays_small(world, transcript):
    lines = transcript()
    for number in range(300):
        lines.denied("make", f"keep {chr(97 + number % 26) * 2}q{chr(97 + number // 26)}x")
    report = world.json("scan")
    assert (report["topics"], len(report["candidates"])) == (300, 20)
    assert len(world.out("scan")) < 2000
    assert len(json.dumps(report)) < 6000


def test_past_its_limit_a_scan_keeps_the_newest_findings_and_counts_the_rest(world, transcript, monkeypatch):
    monkeypatch.setattr(findings, "_MAX_FINDINGS", 2)
    lines = transcript()
    for day in range(1, 6):
        lines.at = f"2026-03-0{day}T09:00:00.000Z"
        lines.denied("make", f"keep table {day}")
    assert world.json("scan")["left_out"] == 3
    assert [signal["quote"] for signal in world.json("signals")] == ["keep table 4", "keep table 5"]


def test_a_repeated_error_outlasts_many_lone_ones(world, transcript, monkeypatch):
    monkeypatch.setattr(findings, "_MAX_ERRORS", 4)
    lines = transcript().failed("psql", "port refused").failed("psql", "port refused")
    for name in "abcdefgh":
        lines.failed("make", f"no rule for {name}")
    assert [(found["quote"], found["times"]) for found in world.json("scan")["candidates"]] == [("port refused", 2)]
