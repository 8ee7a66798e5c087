import frontmatter
import pytest

from oncetold.core import dates
from support.world import told

READER = {"agent": "reader", "role": "Reads", "model": "haiku", "tools": ["Read"]}
RUN = {"kind": "run", "task": "Audit it", "task_type": "audit", "outcome": "worked", "roster": [READER]}
RUN |= {"worked": "Splitting up", "failed": "Slow merge", "reusable": "The split", "quote": "it worked"}
SKILL = {"kind": "graduate", "record": "audit-it", "name": "audit", "description": "Use to audit.", "body": "Split."}
NAME = f"loop-record-audit-it-{dates.today()}"
LEFT = (
    "---\r\ntags: [loop-record]\r\nloop_outcome: TODO  # fill in\r\nloop_task_type: audit\r\n"
    "agents_used: [reader]\r\n---\r\n# Old audit — TODO\r\n\r\n## Task\r\nFind TODO comments.\r\n\r\n"
    "## Outcome\r\n- Shipped: TODO\r\n- Tokens: 9k\r\n\r\n## Lessons\r\nTODO\r\n\r\n## Extra\r\nMine."
)


def put(world, name, text):
    return world.write(f"../.claude/loops/{name}.md", text)


def load(world, name):
    return frontmatter.loads(world.read(f"../.claude/loops/{name}.md"))


def tally(world):
    note = load(world, "agent-type-reader")
    return note["success_count"], len(note["used_in"])


def test_a_record_and_its_note_have_the_agreed_shape(world):
    world.save(RUN, effort="low", pattern="no", roster=[{**READER, "did_well": "Was quick"}])
    record, note = load(world, NAME), load(world, "agent-type-reader")
    keys = [
        "tags",
        "loop_task_type",
        "loop_effort",
        "loop_outcome",
        "loop_pattern",
        "loop_controller",
        "agents_used",
        "date",
    ]
    assert list(record.metadata) == keys
    assert (record["loop_pattern"], str(record["date"])) == ("no", dates.today())
    headings = [line for line in record.content.splitlines() if line.startswith("#")]
    assert headings == ["# Audit it (worked)", "## Task", "## Roster", "## Loop topology", "## Outcome", "## Lessons"]
    assert (record["agents_used"], note["used_in"]) == (["[[agent-type-reader]]"], [f"[[{NAME}]]"])
    assert "## When it did well\n\n- Was quick" in note.content
    assert world.git("status", "--porcelain").stdout == ""


@pytest.mark.parametrize("field", ["outcome", "worked", "roster", "task"])
def test_nothing_is_made_up(world, field):
    assert f"{field}:" in world.bad_draft(RUN, **{field: None})


def test_counts_stay_right(world):
    put(world, "agent-type-reader", "---\nsuccess_count: 4\nused_in:\n  - '[[older]]'\nmine: kept\n---\nNotes\n")
    world.save(RUN)
    world.save(RUN, record=NAME)
    assert tally(world) == (5, 2)
    world.save(RUN, task="Audit more", outcome="failed")
    assert tally(world) == (5, 3)
    world.save(RUN, record=NAME, outcome="partial")
    assert tally(world) == (4, 3)
    assert load(world, NAME).content.startswith("# Audit it (partial)")


def test_two_saves_at_once_are_two_runs(world):
    first, second = world.propose(RUN), world.later().propose(RUN, worked="Something else")
    world.answer(first), world.answer(second)
    assert load(world, "agent-type-reader")["used_in"] == [f"[[{NAME}]]", f"[[{NAME}-2]]"]
    assert tally(world) == (2, 2)


def test_completing_a_record_keeps_every_other_byte(world):
    path = put(world, "loop-record-old-2026-01-01", LEFT)
    put(world, "loop-record-older-2025-01-01", LEFT)
    assert "ask the user which" in world.bad_draft(RUN, record="latest")
    first, second = (
        world.propose(RUN, record="old-2026", shipped="A list"),
        world.later().propose(RUN, record="old-2026"),
    )
    world.answer(first)
    assert "Not saved" in told(world.answer(second))
    assert tally(world) == (1, 1)
    lessons = "- **Worked:** Splitting up\r\n- **Failed or would change:** Slow merge\r\n- **Reusable:** The split"
    expected = LEFT.replace("TODO  #", "worked  #").replace("— TODO", "— worked").replace(": TODO", ": A list")
    assert path.read_bytes().decode() == expected.replace("Lessons\r\nTODO", f"Lessons\r\n{lessons}")


def test_awkward_names_give_safe_files_and_valid_yaml(world):
    world.save(RUN, task="../Café: a/b?", roster=[{**READER, "agent": "plug:Révi/eur", "role": 'off: "x" | #y'}])
    assert load(world, "agent-type-plug-revi-eur")["agent_role"] == 'off: "x" | #y'
    assert load(world, f"loop-record-cafe-a-b-{dates.today()}")["loop_outcome"] == "worked"


def test_broken_files_are_named_and_left_alone(world):
    broken = [put(world, name, "---\na: [\n---\n") for name in (NAME, "agent-type-reader")]
    assert NAME in world.bad_draft(RUN, record=NAME)
    world.save(RUN)
    assert all(path.read_text() == "---\na: [\n---\n" for path in broken)
    assert f"{NAME}.md: its front matter" in world.out("recall", "--runs")


def test_recall_puts_what_worked_first_and_failures_as_warnings(world):
    world.save(RUN, task="Bad one", outcome="failed")
    world.save(RUN)
    world.save(RUN, task="Translate", task_type="translation")
    text = world.out("recall", "--runs", "audit")
    order = [NAME, "Warnings", "bad-one", "Proven agents", "agent-type-reader"]
    assert sorted(order, key=text.index) == order
    assert "ranslat" not in text


def test_only_a_run_that_worked_graduates(world):
    world.save(RUN, outcome="partial")
    assert "only a run that worked" in world.bad_draft(SKILL)
    world.save(RUN, record=NAME)
    staged = world.propose(SKILL)
    assert "only once" in str(staged["ask"])
    world.answer(staged)
    assert "Splitting up" in world.read("../.claude/skills/audit/SKILL.md")


@pytest.mark.parametrize(
    ("left", "completed"),
    [
        (
            "## Outcome\n- **Wall-clock:** TODO · **Tokens:** 40k",
            "## Outcome\n- **Wall-clock:** 9 min · **Tokens:** 40k",
        ),
        ("## Outcome\n- Timeouts: 2\n- Tokens in: _TODO_", "## Outcome\n- Timeouts: 2\n- Tokens in: not recorded"),
        ("## Lessons\n- Network: flaky\n- Worked: <TODO>", "## Lessons\n- Network: flaky\n- Worked: Splitting up\n"),
        (
            "## Lessons\n### What failed\nTODO\n### Reusable\n- TODO",
            "### What failed\nSlow merge\n### Reusable\n- The split",
        ),
    ],
)
def test_other_tools_records_keep_their_facts(world, left, completed):
    path = put(world, "loop-record-x", f"---\nloop_outcome: <TODO> (run loops-save)\n---\n# X\n{left}\n")
    put(world, "agent-type-reader", "---\nsuccess_count:\nused_in: a, b # runs\n---\n")
    world.save(RUN, record="latest", wall_clock="9 min", tokens="1k")
    text = path.read_text(encoding="utf-8")
    assert completed in text
    assert "TODO" not in text
    assert "loop_outcome: worked\n" in text
    assert tally(world) == (1, 3)
