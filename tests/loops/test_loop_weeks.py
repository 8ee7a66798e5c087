"""A loop after the session that set it up: its steps, its people, its counts and its changes."""

import json
import shutil

import pytest

from oncetold.core import dates
from oncetold.core.project import Project
from oncetold.loops.store import find_loop
from oncetold.loops.verdicts import VerdictLog
from support.loops import CLAIM, FOLDER, LOOP, Brief, drafts_in, pass_days
from support.world import REPO, decision

CHANGE = {"kind": "loop", "process": "brief", "quote": "please change it"}


@pytest.fixture
def brief(world):
    return Brief(world)


@pytest.fixture
def slack(world):
    return Brief(world, surface="slack", owner_names=["Dana Levi"])


def dialog(world, draft):
    return world.ask(world.propose(draft))["tool_input"]["questions"][0]["question"]


def test_the_dialog_opens_with_the_five_line_card(world):
    world.write("brief.md", "Write it.\n")
    assert dialog(world, LOOP).splitlines()[1:6] == [
        f"Claim: {CLAIM}",
        "How often: every Monday",
        "Who decides: head of operations",
        "Where they react: here, in the chat",
        "File that changes: brief.md (gains a step that reads the corrections)",
    ]


@pytest.mark.parametrize(
    ("surface", "step"),
    [("chat", "one question"), ("slack", "replies to the last post"), ("handoff", "--due 3d"), ("app", "the app")],
)
def test_recall_gives_the_steps_of_the_surface_and_they_run_unprompted(world, surface, step):
    printed = Brief(world, surface=surface).recall()
    assert step in printed
    commands = [line.strip() for line in printed.splitlines() if line.strip().startswith("oncetold ")]
    assert sorted(command.split()[1] for command in commands) == ["note", "verdict"]
    assert {decision(world.tool("Bash", command=command)) for command in commands} == {"allow"}


def test_a_loop_of_the_first_release_gains_the_steps_after_its_corrections(world):
    fixture = REPO / "tests" / "pack" / "fixtures" / "format-1"
    shutil.copytree(fixture / "learnings", world.project / ".learnings")
    world.commit()
    printed = world.out("recall", "--process", "brief")
    assert printed.index("Cash comes first.") < printed.index("oncetold verdict brief")
    assert world.git("status", "--porcelain").stdout == ""


def test_partly_is_read_as_release_0_2_wrote_it(world, brief):
    world.write(f"{FOLDER}/signals.jsonl", json.dumps({"timestamp": dates.stamp(), "verdict": "off", "partly": True}))
    assert brief.counts("verdicts", "sound", "partly") == (1, 0, 1)


def test_partly_is_counted_apart(world, brief):
    brief.judge("partly", "--correction", "cash was second")
    assert json.loads(world.read(f"{FOLDER}/signals.jsonl"))["verdict"] == "partly"
    assert brief.counts("verdicts", "sound", "partly") == (1, 0, 1)
    assert "0 of 1 calls sound, 1 partly" in world.out("stats")


@pytest.mark.parametrize("claim", [(), ("--assertion", "Stock is the top risk")])
def test_the_owners_last_word_on_a_claim_is_its_one_score(brief, claim):
    for verdict in ("sound", "sound", "sound", "off"):
        brief.judge(verdict, *claim)
    assert brief.counts("verdicts", "sound", "share") == (1, 0, 0)


def test_the_same_claim_in_two_runs_is_two_calls(brief):
    for verdict in ("sound", "off"):
        brief.run("Stock is the top risk")
        brief.judge(verdict, "--assertion", "stock is the top risk.")
    assert brief.counts("verdicts", "sound") == (2, 1)


def test_a_bare_verdict_on_a_run_that_noted_no_claim_leaves_last_weeks_score(world, brief):
    brief.run("Stock is the top risk")
    brief.judge("sound")
    pass_days(world, 7)
    brief.recall()
    brief.judge("off")
    assert brief.counts("verdicts", "sound") == (2, 1)


def test_another_look_at_the_steps_is_no_new_run(brief):
    brief.run("Stock is the top risk")
    brief.judge("sound")
    brief.recall()
    brief.judge("off")
    assert brief.counts("runs", "verdicts", "sound") == (1, 1, 0)


def test_in_slack_a_verdict_is_about_the_post_before_and_is_listed_as_recorded(world, slack):
    slack.run("Stock is the top risk")
    pass_days(world, 7)
    slack.recall()
    slack.judge(":thumbsdown:", "--source", "slack:@dana.levi")
    assert "Recorded on it so far: slack:@dana.levi off." in slack.recall()
    assert slack.counts("verdicts") == (1,)


def test_a_claim_quoted_from_its_post_finds_its_run_after_a_holiday(world, slack):
    slack.run("The client's invoice is the top risk")
    pass_days(world, 28)
    slack.judge("off", "--assertion", "*Claim:* the client's invoice is the top risk. Agree?")
    assert slack.counts("runs", "verdicts") == (1, 1)


def test_an_uncounted_verdict_says_so_and_counts_once_the_name_is_added(world, brief):
    printed = brief.judge("sound", "--source", "slack:Noor")
    assert "Not counted" in printed
    assert brief.counts("verdicts") == (0,)
    world.save(drafts_in(printed)[0], owner_names=["Noor"], quote="that was me")
    assert brief.counts("verdicts", "sound", "others") == (1, 1, 0)


def test_a_new_owner_does_not_rescore_past_weeks(world, slack):
    old = {"timestamp": dates.stamp(30), "assertion": "Rent", "verdict": "sound", "source": "slack:Dana Levi"}
    others = {**old, "verdict": "off", "source": "slack:Omar"}
    world.write(f"{FOLDER}/signals.jsonl", f"{json.dumps(old)}\n{json.dumps(others)}\n")
    slack.run("Stock")
    slack.judge("sound", "--source", "Dana Levi")
    slack.judge("off", "--source", "Omar")
    world.save(CHANGE, owner="Omar")
    assert slack.counts("verdicts", "sound") == (2, 2)
    slack.run("Cash")
    assert "Not counted" in slack.judge("sound", "--source", "Dana Levi")
    slack.judge("off", "--source", "Omar")
    assert slack.counts("verdicts", "sound") == (3, 2)


@pytest.mark.parametrize("assertion", [CLAIM, None])
def test_a_new_claim_does_not_rescore_past_days(world, assertion):
    daily = Brief(world, cadence="daily", surface="app")
    rows = [{"timestamp": dates.stamp(days), "assertion": assertion, "verdict": "sound"} for days in (3, 2, 1)]
    world.write(f"{FOLDER}/signals.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    world.save(CHANGE, claim="The first ticket cannot wait.")
    assert daily.counts("verdicts") == (3,)


def test_an_owner_changed_by_hand_does_not_rescore_either(world, brief):
    brief.judge("sound", "--source", "head of operations")
    brief.judge("off", "--source", "Omar")
    world.write(f"{FOLDER}/loop.md", world.read(f"{FOLDER}/loop.md").replace("head of operations", "Omar"))
    assert brief.counts("verdicts", "sound") == (1, 1)


def test_a_page_that_a_formatter_has_wrapped_is_read_and_changed(world, brief):
    page = world.read(f"{FOLDER}/loop.md").replace(f'claim: "{CLAIM}"', 'claim:\n  "Stock comes\n  first."')
    page = page.replace("load_in:", "owner_names:\n  - Noor\n  - 'N. Aziz'\nload_in:")
    world.write(f"{FOLDER}/loop.md", b"\xef\xbb\xbf" + page.replace("\n", "\r\n").encode())
    assert '"Stock comes first."' in brief.recall()
    assert "Not counted" not in brief.judge("off", "--source", "slack:n.aziz")
    world.save(CHANGE, claim="Cash comes first.")
    assert '\r\nclaim: "Cash comes first."\r\ncadence' in world.read(f"{FOLDER}/loop.md")


@pytest.mark.parametrize(("source", "is_asked"), [("slack:Omar", True), ("slack:Dana Levi", False)])
def test_only_the_owner_settles_a_claim_that_is_due(world, slack, source, is_asked):
    world.out("note", "Prices will rise", "--process", "brief", "--due", "1w")
    slack.judge("up", "--source", source)
    pass_days(world, 7)
    assert ("Prices will rise" in world.loaded()) == is_asked


def test_what_a_colleague_said_twice_is_a_suggestion_until_it_is_saved(world, slack):
    first = slack.judge("off", "--source", "slack:Omar", "--correction", "name the supplier")
    second = slack.judge("off", "--source", "slack:Omar", "--correction", "please name the supplier")
    assert "suggestion" not in first
    assert "Unapproved suggestion from Omar" in second
    to_apply, _, rest = slack.recall().partition("Steps of")
    assert to_apply.strip() == "No corrections are in force for brief."
    assert "Unapproved suggestion from Omar" in rest
    draft = {**drafts_in(second)[0], "correction": "Say who is late."}
    assert "suggested by Omar" in dialog(world, draft)
    world.save(draft)
    assert "Say who is late." in slack.recall().partition("Steps of")[0]
    assert "suggestion" not in slack.recall()


def test_a_skipped_suggestion_is_not_raised_again(world, slack):
    for _ in range(2):
        printed = slack.judge("off", "--source", "Omar", "--correction", "name the supplier")
    world.answer(world.propose(drafts_in(printed)[0]), "Skip")
    assert "suggestion" not in slack.recall()


def test_a_correction_comes_with_the_steps_that_it_may_contradict(world, brief):
    draft = {"kind": "correction", "process": "brief", "correction": "Rank cash above delays.", "quote": "cash first"}
    staged = world.propose(draft)
    assert staged["playbook"]["nearest_steps"] == ["2. Rank supplier delays first."]
    world.answer(staged)
    world.save(staged["playbook"]["edit"], before="Rank supplier delays first.", after="Rank cash first.")
    assert "2. Rank cash first." in world.read("brief.md")


def test_a_paused_loop_applies_its_corrections_and_asks_nothing_until_its_day(world, brief):
    world.save({"kind": "correction", "process": "brief", "correction": "Cash first.", "quote": "cash first"})
    world.out("note", "Prices will rise", "--process", "brief")
    world.save(CHANGE, status="paused", until="2w")
    assert "Cash first." in brief.recall()
    assert "oncetold verdict" not in brief.recall()
    assert "Prices" not in world.loaded()
    pass_days(world, 15)
    assert "oncetold verdict" in brief.recall()
    assert "Prices" in world.loaded()


def test_an_ended_loop_is_quiet_and_can_be_started_again(world, brief):
    world.save(CHANGE, status="ended")
    assert "has ended" in brief.recall()
    assert "has ended" in world.refused("verdict", "brief", "--verdict", "off")
    world.write("brief.md", "No load step.\n")
    assert "unwired" not in world.loaded()
    assert "load_in: missing" in world.bad_draft(CHANGE, status="active")
    world.save(CHANGE, status="active", load_in="brief.md")
    assert "oncetold verdict" in brief.recall()


def test_a_change_can_be_undone(world, brief):
    before = [world.read(f"{FOLDER}/{name}") for name in ("loop.md", "signals.jsonl")]
    world.save(CHANGE, owner="Omar", claim="Another claim.", status="paused")
    world.answer(world.json("undo"))
    assert [world.read(f"{FOLDER}/{name}") for name in ("loop.md", "signals.jsonl")] == before


def test_a_change_to_a_loop_that_does_not_exist_says_so(world, brief):
    assert "no loop is called" in world.bad_draft(CHANGE, process="breif", status="paused")


def test_each_run_has_a_row_with_its_verdicts_and_the_correction_that_followed(world, brief):
    for claim in ("Pallets", "Boxes"):
        brief.run(claim)
        brief.judge("sound", "--source", "Omar")
        printed = brief.judge("off", "--correction", "cash comes first")
        pass_days(world, 7)
    brief.recall()
    world.save(drafts_in(printed)[0], correction="Lead with cash.")
    log = VerdictLog(find_loop(Project(str(world.project)), "brief"))
    log.attach_corrections([])
    runs = log.runs
    assert [run.claim for run in runs] == ["Pallets", "Boxes", ""]
    assert [run.was_read for run in runs] == [True] * 3
    assert [(run.owners.verdict, run.others[0].person) for run in runs[:2]] == [("off", "Omar")] * 2
    assert [run.corrections for run in runs] == [[], ["Lead with cash."], []]


def test_declining_a_loop_leaves_nothing_waiting(world):
    world.out("note", "Declined a feedback loop for the sales digest")
    assert world.json("signals") == []
    assert "waiting" not in world.loaded()


def test_a_run_in_a_sandbox_is_recorded_out_of_gits_sight(world, brief):
    world.commit()
    lock = world.state("lock")
    lock.unlink(missing_ok=True)
    lock.mkdir()  # local state cannot be written, even by the superuser
    brief.recall()
    world.out("note", "Prices will rise", "--process", "brief")
    lock.rmdir()
    assert world.git("status", "--porcelain").stdout == ""
    assert (world.project / ".learnings" / "private" / "waiting-claims.jsonl").exists()
    assert "(corrections read): Prices will rise" in world.out("show", "brief")
    assert ["Prices will rise" in world.loaded() for _ in range(2)] == [True, False]
