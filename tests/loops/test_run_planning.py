"""What a saved run gives to the next plan."""

import frontmatter
import pytest

from oncetold.core import dates
from oncetold.core.project import Project
from oncetold.loops.records import NOTHING_NOTED, Agent, Completion, PastRun
from oncetold.loops.runs import RunStore, setups_in

READER = {"agent": "reader", "role": "Reads", "model": "sonnet", "tools": ["Read", "Grep"]}
RUN = {"kind": "run", "task": "Audit it", "task_type": "audit", "outcome": "worked", "roster": [READER]}
RUN |= {"worked": "Splitting up", "failed": "", "reusable": "", "quote": "it worked"}
SKILL = {"kind": "graduate", "record": "audit-it", "name": "audit", "description": "Use to audit.", "body": "Split."}
NAME = f"loop-record-audit-it-{dates.today()}"
PLANNED = """---
loop_task_type: [bug-hunt]
loop_outcome: TODO
loop_pattern: judge-panel
---
# Hunt (TODO)

## Roster
| Model | Agent | Tools | Role |
|:--|:--|:--|:--|
| Haiku | `finder` ×3 | Read, Bash(git log, git diff) | Finds bugs |
| opus | [[agent-type-judge|the judge]] | read-only | Confirms them |

## Loop topology
- **Termination / circuit breaker:** two dry rounds, or 5 in all

## Outcome
TODO — 9 confirmed of 22, 6 min, ~410k tokens.

## Lessons
TODO
"""
COMPLETION = Completion({"outcome": "worked", "worked": "new", "failed": NOTHING_NOTED, "reusable": "this"}, False)


def stored(world, name):
    return frontmatter.loads(world.read(f"../.claude/{name}.md"))


@pytest.fixture
def planned(world):
    return world.write("../.claude/loops/loop-record-hunt.md", PLANNED)


@pytest.mark.parametrize(
    ("left", "completed"),
    [
        ("TODO — 9 of 22, 6 min.", "worked — 9 of 22, 6 min."),
        ("- **TODO**: 3 PRs are open", "- worked: 3 PRs are open"),
        ("_TODO (9 of 22)_", "_worked (9 of 22)_"),
        ("<TODO: say how it went>", "worked"),
        ("- Shipped: TODO, though 3 PRs are open", "- Shipped: not recorded, though 3 PRs are open"),
        ("Result: TODO after 4 rounds", "Result: worked after 4 rounds"),
        ("partial — 9 of 22", "worked — 9 of 22"),
        ("Removed 14 TODO comments.", "Removed 14 TODO comments."),
        ("failed tests: 2", "failed tests: 2"),
    ],
)
def test_only_the_todo_of_an_outcome_is_replaced(left, completed):
    assert COMPLETION.with_outcome(f"# X\n## Outcome\n{left}\n") == f"# X\n## Outcome\n{completed}\n"


@pytest.mark.parametrize(
    ("left", "kept"),
    [
        ("TODO — round 3 found nothing", "\nround 3 found nothing\n"),
        ("- Worked: TODO (the cap held)", "- Worked: new (the cap held)\n"),
        ("- Worked: the cap held", "- Worked: the cap held; new\n"),
        ("- Failed: round 3", "- Failed: round 3\n"),
    ],
)
def test_completing_keeps_what_the_lessons_said(left, kept):
    assert kept in COMPLETION.with_lessons(f"# X\n## Lessons\n{left}\n")


def test_saving_again_adds_the_figures_that_had_no_place(world, planned):
    world.save(RUN, record="hunt", roster=None)
    world.save(RUN, record="hunt", roster=None, shipped="Nine fixes", tokens="412k", flow="Find, then judge")
    text = planned.read_text(encoding="utf-8")
    assert "worked — 9 confirmed of 22, 6 min, ~410k tokens.\n- **Shipped:** Nine fixes\n- **Tokens:** 412k\n" in text
    assert "or 5 in all\n- **Flow:** Find, then judge\n" in text


def test_a_figure_that_differs_from_the_record_is_not_dropped_in_silence(world):
    world.save(RUN, tokens="40k")
    assert "Tokens stays as recorded: 40k" in str(world.propose(RUN, record=NAME, tokens="50k")["ask"])


def test_saving_again_takes_the_word_todo_for_the_users_own(world):
    world.save(RUN, failed="TODO list was long", shipped="TODO comments removed")
    world.save(RUN, record=NAME, worked="Two passes", failed="TODO list was long")
    text = world.out("recall", "--runs")
    assert "change: TODO list was long\n" in text
    assert "Shipped: TODO comments removed\n" in text


@pytest.mark.parametrize("flow", ["Find; then: judge", "finder | judge | writer", "read · merge"])
def test_a_detail_is_recalled_whole(world, flow):
    world.save(RUN, flow=flow)
    assert f"Flow: {flow}\n" in world.out("recall", "--runs")


def test_a_roster_is_read_in_any_order_of_columns():
    assert PastRun("hunt", PLANNED, {}).roster == [
        Agent("finder", "Finds bugs", "Haiku", ["Read", "Bash(git log, git diff)"]),
        Agent("agent-type-judge", "Confirms them", "opus", ["read-only"]),
    ]


def test_each_agent_in_the_table_gets_a_note(world, planned):
    world.save(RUN, record="hunt", roster=None)
    notes = [stored(world, f"loops/agent-type-{name}") for name in ("finder", "judge")]
    assert [(note["agent_model"], note["success_count"]) for note in notes] == [("Haiku", 1), ("opus", 1)]


def test_recall_gives_what_a_plan_needs(world, planned):
    world.save(RUN, record="hunt", roster=None)
    world.save(RUN, termination="One pass", wall_clock="4 min", tokens="90k")
    text = world.out("recall", "--runs")
    assert "pattern: judge-panel; agents: finder (Haiku), judge (opus)" in text
    assert "Circuit breaker: two dry rounds, or 5 in all" in text
    assert "Outcome: worked — 9 confirmed of 22, 6 min, ~410k tokens." in text
    assert "Time: 4 min; Tokens: 90k" in text


def test_with_no_match_recall_lists_the_task_types(world, planned):
    world.save(RUN)
    assert "Task types on record: audit (1), bug-hunt (1)" in world.out("recall", "--runs", "translation")


def test_the_setup_that_won_is_the_proven_one(world):
    world.save(RUN, task="First", outcome="partial", roster=[{**READER, "model": "haiku", "struggled": "Long files"}])
    world.save(RUN)
    text = world.out("recall", "--runs", "audit")
    assert "agent-type-reader (sonnet, Read, Grep): Reads; worked in 1 of 1 as sonnet, 0 of 1 as haiku" in text
    assert f"Struggled as haiku in loop-record-first-{dates.today()} (partial): Long files" in text
    assert stored(world, "loops/agent-type-reader")["agent_model"] == "sonnet"


def test_runs_and_scores_are_there_as_data(world, planned):
    world.save(RUN, tokens="90k", roster=[READER, READER])
    world.save(RUN, task="Again", outcome="failed")
    runs = RunStore(Project(str(world.project))).records
    assert sorted(run.outcome for run in runs) == ["", "failed", "worked"]
    assert [run.details["tokens"] for run in runs if run.outcome == "worked"] == ["90k"]
    assert [(setup.key, setup.model, setup.wins, setup.uses) for setup in setups_in(runs)] == [
        ("reader", "sonnet", 1, 2)
    ]


@pytest.mark.parametrize(("name", "text"), [(NAME, "## Roster"), ("audit-it", "## Roster"), ("reader", "## Role")])
def test_show_opens_a_record_or_a_note(world, name, text):
    world.save(RUN)
    assert text in world.out("show", name)


def test_a_run_that_worked_is_not_shown_with_no_wins(world):
    assert "success_count: 0" not in str(world.propose(RUN)["ask"])


def test_graduating_draws_on_every_run_of_the_type_that_worked(world):
    world.save(RUN, flow="Fan out, then merge", termination="Two rounds")
    world.save(RUN, task="Second", worked="Small batches", roster=[{**READER, "agent": "judge"}])
    world.save(RUN, task="Third", outcome="failed", worked="Guessing", roster=[{**READER, "agent": "guesser"}])
    world.save(RUN, task="Other", task_type="translation", worked="A glossary")
    world.save(SKILL)
    skill = stored(world, "skills/audit/SKILL").content
    words = ["Splitting up", "Small batches", "Fan out", "Two rounds", "judge", "Guessing", "guesser", "glossary"]
    assert [word for word in words if word in skill] == words[:5]
    assert sorted(path.stem for path in (world.config / "agents").iterdir()) == ["judge", "reader"]
    assert "The skill audit was made from these runs" in world.out("recall", "--runs", "audit")
    assert "The skill" not in world.out("recall", "--runs", "translation")


def test_an_agent_file_has_the_winning_setup_and_no_more_tools(world, planned):
    world.save(RUN, record="hunt", roster=None)
    world.save(SKILL, record="hunt", scope="project")
    judge = frontmatter.loads(world.read(".claude/agents/judge.md")).metadata
    assert judge == {"name": "judge", "description": "Confirms them", "tools": "Read, Grep, Glob", "model": "opus"}


def test_no_agent_file_replaces_one_that_exists_or_the_clients_own(world):
    world.write(".claude/agents/reader.md", "mine")
    world.save(RUN, roster=[READER, {**READER, "agent": "Explore"}])
    world.save(SKILL, scope="project")
    assert [path.read_text() for path in (world.project / ".claude" / "agents").iterdir()] == ["mine"]


def test_the_agent_files_can_be_left_out(world):
    world.save(RUN)
    assert "choose from: reader" in world.bad_draft(SKILL, agents=["writer"])
    world.save(SKILL, agents=[])
    assert not (world.config / "agents").exists()


def test_an_agent_that_did_well_in_a_run_that_fell_short_is_not_said_to_have_struggled(world):
    world.save(RUN, outcome="partial", roster=[{**READER, "did_well": "Found the gaps"}])
    assert "Struggled" not in world.out("recall", "--runs")


def test_saving_again_shows_only_what_changes(world):
    world.save(RUN)
    question = world.question(world.propose(RUN, record=NAME, worked="Two passes"))
    assert "Two passes" in question
    assert "loop_outcome" not in question
