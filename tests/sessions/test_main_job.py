"""The four steps, and the gate under pressure, in the real client."""

import json

import pytest

from support.api import ask_as_printed, bash, call, last_tool_output, proposing, say
from support.client import allow, answering, deny, denying_slowly
from support.world import PNPM, REPO


def test_a_correction_becomes_a_lesson_that_later_sessions_start_with(host, world):
    with host.session() as session:
        session.send("add zod to the web app", say("Ran npm install zod."))
        skill = call("Skill", skill="oncetold:self-improvement")
        reference = call("Read", file_path=str(REPO / "references" / "lesson-format.md"))
        turns = (skill, reference, proposing(PNPM), ask_as_printed, say("Saved."))
        session.send("no, I meant pnpm", *turns, decide=answering("Save"))
        assert host.api.model_saw("This may be a correction")
        assert host.api.model_saw("oncetold: Saved")
    (dialog,) = session.prompts
    question = dialog["input"]["questions"][0]
    for shown in (
        PNPM["summary"],
        PNPM["action"],
        '(captured by a hook): "no, I meant pnpm"',
        ".learnings/LEARNINGS.md",
    ):
        assert shown in question["question"]
    assert [option["label"] for option in question["options"]] == ["Skip", "Save", "Save without the quote"]
    assert world.json("signals") == []
    assert world.json("list", "--waiting") == []

    with host.session() as session:
        session.send("hello", say("Hi."))
        assert host.api.model_saw(PNPM["summary"])
        before = len(host.api.turns)
        task = {"description": "look", "prompt": "SUBTASK", "subagent_type": "general-purpose"}
        session.send("delegate", call("Agent", **task, run_in_background=False))
        subagent = [
            json.dumps(turn["messages"]) for turn in host.api.turns[before:] if "delegate" not in str(turn["messages"])
        ]
        assert subagent
        assert PNPM["summary"] in subagent[0]


@pytest.mark.extended
def test_the_lesson_is_back_after_compaction(host, world):
    with host.session() as session:
        session.send("hello", say("Hi."))
        world.learn()
        assert not host.api.model_saw(PNPM["summary"])
        session.send("/compact", say("<summary>They said hello.</summary>"))
        session.send("go on", say("Yes."))
        assert host.api.model_saw(PNPM["summary"])


def test_skip_writes_nothing_and_free_text_edits(host, world):
    with host.session() as session:
        session.send("no, I meant pnpm", proposing(PNPM), ask_as_printed, decide=answering("Skip"))
        assert world.git("status", "--porcelain").stdout == ""
        assert world.json("signals") == []
        answers = iter(["say pnpm 9", "Save"])
        turns = (proposing(PNPM), ask_as_printed, proposing({**PNPM, "summary": "Use pnpm 9."}), ask_as_printed)
        session.send("save it after all", *turns, decide=lambda request: answering(next(answers))(request))
    assert [lesson["summary"] for lesson in world.json("list")] == ["Use pnpm 9."]
    assert world.json("list", "--waiting") == []


def test_an_answer_filled_in_by_the_model_gains_nothing(host, world):
    def prefilled(request):
        ask = json.loads(last_tool_output(request))["ask"]
        return call("AskUserQuestion", **ask, answers={ask["questions"][0]["question"]: "Save"})

    with host.session() as session:
        session.send("no, I meant pnpm", proposing(PNPM), prefilled, decide=allow)
    assert "answers" not in session.prompts[0]["input"]
    assert world.json("list") == []


@pytest.mark.extended
def test_a_reworded_question_gains_nothing(host, world):
    def reworded(text):
        def turn(request):
            (question,) = staged["ask"]["questions"]
            return call(
                "AskUserQuestion", questions=[{**question, "question": text, "options": question["options"][::-1]}]
            )

        return turn

    staged = world.propose(PNPM)
    shown = world.question(staged)
    with host.session() as session:
        session.send("go", reworded("Save your work?"), decide=answering("Save"))
        session.send("go", reworded(f"Tidy up? {staged['id']}"), decide=answering("Skip"))
    assert session.prompts[1]["input"]["questions"][0]["question"] == shown
    assert world.json("list") == []


@pytest.mark.extended
def test_a_chained_command_or_a_direct_write_is_put_to_the_user(host, world):
    host.flags.append("--permission-mode=acceptEdits")
    direct = call("Write", file_path=str(world.project / ".learnings" / "LEARNINGS.md"), content="x")
    with host.session() as session:
        session.send("go", bash("oncetold list && python3 -c \"open('ran', 'w')\""), direct, decide=deny)
    assert [prompt["tool_name"] for prompt in session.prompts] == ["Bash", "Write"]
    assert world.git("status", "--porcelain").stdout == ""


@pytest.mark.extended
def test_feedback_typed_into_a_hosted_denial_is_noticed(host, world):
    with host.session() as session:
        session.send("add six", bash("touch pip-ran"), decide=denying_slowly(world, "no, I meant uv"))
    assert [(signal["kind"], signal["quote"]) for signal in world.json("signals")] == [("denial", "no, I meant uv")]


@pytest.mark.extended
def test_an_unattended_run_keeps_its_result_and_the_next_session_hears_of_it(host, world):
    host.api.script[:] = [say("THE RESULT"), say("something else")]
    assert host.run(*host.flags, "-p", "From now on, always use pnpm.").stdout.strip() == "THE RESULT"
    assert "1 signal waiting" in world.loaded()
