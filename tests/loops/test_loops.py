import json

import pytest

from oncetold.core import dates
from support.world import told

LOOP = {"kind": "loop", "process": "Weekly Brief", "claim": "The top risk is right: no", "cadence": "weekly"}
LOOP |= {"surface": "chat", "owner": "editor", "load_in": "brief.md", "quote": "yes please"}
CASH = {"kind": "correction", "process": "weekly-brief", "correction": "Rank cash risks first."}
FOLDER = ".learnings/loops/weekly-brief"


@pytest.fixture(autouse=True)
def loop(world):
    world.write("brief.md", "Write the brief.")
    world.save(LOOP)


def judge(world, verdict="off", *more):
    return world.out("verdict", "weekly-brief", "--verdict", verdict, *more)


def recalled(world):
    return world.out("recall", "--process", "weekly-brief")


def correct_twice(world):
    return [judge(world, "off", "--correction", words) for words in ("rank cash risks first", "cash risks rank first!")]


def test_one_decision_builds_and_wires_it(world):
    assert world.read(f"{FOLDER}/signals.jsonl") == ""
    assert "corrections.md" in world.read(".learnings/INDEX.md")
    assert "recall --process weekly-brief" in world.read("brief.md")
    assert LOOP["claim"] in recalled(world)
    assert "exists already" in world.bad_draft(LOOP)
    world.write("run.py", "print()")
    assert "load_in" in world.bad_draft(LOOP, process="other", load_in="run.py")


def test_a_lost_load_step_is_flagged_and_put_back(world):
    assert "unwired" not in world.loaded()
    world.write("brief.md", "Rewritten.")
    assert "unwired" in told(world.start())
    assert "unwired" in world.out("doctor")
    world.write("new.md", "Moved here.")
    world.save(LOOP, load_in="new.md")
    assert "unwired" not in world.loaded()


def test_a_bare_thumb_is_enough_and_text_is_masked(world):
    judge(world, "👍🏽")
    judge(world, "off", "--correction", "ask a@mail.example.test")
    first, second = map(json.loads, world.read(f"{FOLDER}/signals.jsonl").splitlines())
    assert {"timestamp", "correction", "source"} <= set(first)
    assert (first["assertion"], first["verdict"], second["correction"]) == (LOOP["claim"], "sound", "ask [CONTACT]")
    assert "Known: weekly-brief" in world.refused("verdict", "../nope", "--verdict", "off")
    assert "sound or off" in world.refused("verdict", "weekly-brief", "--verdict", "meh")


def test_a_correction_guides_nothing_until_it_is_approved(world):
    assert ["Flagged" in output for output in correct_twice(world)] == [False, True]
    assert "cash" not in recalled(world)
    assert "Flagged" in recalled(world)
    world.save(CASH)
    assert f"{dates.today()}: Rank cash risks first." in recalled(world)
    assert "Flagged" not in recalled(world)
    world.save(CASH, replaces="Rank cash", correction="Rank debts first.")
    assert "debts" in recalled(world)
    assert "cash" not in recalled(world)
    world.save(CASH, replaces="debts", correction=None)
    assert "No corrections" in recalled(world)
    assert "Flagged" not in recalled(world)


def test_a_skipped_or_expired_correction_is_not_raised(world):
    correct_twice(world)
    world.answer(world.propose(CASH), "Skip")
    world.save(CASH, correction="Mention the strike.", expires=dates.today(1), quote="mention the strike")
    assert "Flagged" not in recalled(world)
    assert "strike" not in recalled(world)


@pytest.mark.parametrize(("route", "home"), [("person", ".claude"), ("domain", "skills"), ("workspace", "project")])
def test_a_correction_can_be_routed_to_a_wider_store(world, route, home):
    world.write("skills/money/SKILL.md", "# Money\n")
    correct_twice(world)
    world.save(CASH, route=route, pattern_key="money.risks.order")
    assert world.json("list")[0]["path"].replace("\\", "/").replace("/money", "").split("/")[-3] == home
    assert "Rank cash" in recalled(world)
    assert "Flagged" not in recalled(world)


def test_the_share_counts_only_the_owners_standing_verdicts(world):
    judge(world, "sound", "--source", "slack:Editor")
    assert "Conflict" in judge(world, "off", "--source", "assistant")
    judge(world, "off", "--expires", dates.today(1))
    world.out("verdict", "weekly-brief", "--withdraw", judge(world).split()[1].rstrip("."))
    judge(world, "off", "--assertion", "Another claim")
    (row,) = world.json("stats")["loops"]
    assert (row["share"], row["verdicts"], row["others"], row["conflicts"]) == (0.5, 2, 1, 1)
    assert "50% of 2" in world.out("stats")
    assert "assistant says off" in world.out("show", "weekly-brief")


def test_a_due_claim_is_asked_about_once(world):
    world.out("note", "Prices will rise", "--process", "weekly-brief", "--due", "7d")
    world.out("note", "Stock will last", "--process", "weekly-brief")
    first, second = world.loaded(), world.loaded()
    assert "Stock will last" in first
    assert "Prices" not in first
    assert "held up" not in second


def test_people_who_get_the_same_placeholder_are_told_apart(world):
    world.write("other.md", "Write it.")
    world.save(LOOP, process="other", load_in="other.md", owner="lead@mail.example.test")
    world.out("verdict", "other", "--verdict", "off", "--source", "slack:Lead@mail.example.test")
    assert "Conflict" in world.out("verdict", "other", "--verdict", "sound", "--source", "aide@mail.example.test")
    assert "0% of 1" in world.out("stats")
    assert "mail.example" not in world.everything_written()


def test_a_reversal_is_a_new_point_and_is_flagged_in_its_turn(world):
    old, new = "rank cash above delays", "rank delays above cash"
    assert ["Flagged" in judge(world, "off", "--correction", said) for said in (old, new, old)] == [False, False, True]
    world.save(CASH, correction=old)
    assert "Flagged" not in judge(world, "off", "--correction", old)
    assert f'Flagged: "{new}"' in judge(world, "off", "--correction", new)


def test_a_reworded_correction_settles_the_verdicts_that_it_quotes(world):
    correct_twice(world)
    world.save(CASH, correction="Lead with liquidity.", quote="rank cash risks first")
    assert "Flagged" not in recalled(world)


def test_bare_verdicts_on_different_runs_do_not_conflict(world):
    row = {"timestamp": dates.stamp(40), "assertion": LOOP["claim"], "verdict": "sound", "source": "chat"}
    world.write(f"{FOLDER}/signals.jsonl", json.dumps(row) + "\n")
    assert "Conflict" not in judge(world, "off", "--source", "assistant")


def test_a_torn_log_and_a_commented_out_load_step_are_reported(world):
    world.write(f"{FOLDER}/signals.jsonl", '{"timestamp": "20')
    assert "1 damaged line" in judge(world)
    assert "1 damaged line" in world.out("doctor")
    world.write("brief.md", f"<!-- {world.read('brief.md')} -->")
    assert "unwired" in world.out("doctor")


def test_the_dialog_says_when_a_private_file_would_be_named(world):
    world.write("brief.local.md", "Write the brief.")
    assert "brief.local.md is private" in world.question(world.propose(LOOP, load_in="brief.local.md"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["note", "Prices will rise", "--process", ""], "no loop is called ''"),
        (["verdict", "weekly-brief", "--withdraw", ""], "--withdraw: no such verdict"),
        (["note", "--retract", "nothing"], "--retract: no lesson"),
    ],
)
def test_a_name_that_is_empty_or_unknown_is_refused_as_that(world, arguments, cause):
    assert cause in world.refused(*arguments)


def test_a_surface_that_is_typed_with_a_capital_is_read(world):
    page = f"{FOLDER}/loop.md"
    world.write(page, world.read(page).replace("surface: chat", "surface: Slack"))
    assert "the last post in Slack" in recalled(world)
