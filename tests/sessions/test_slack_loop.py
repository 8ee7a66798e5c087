"""A Slack loop over five weeks in the real client. After the first session, every command comes from the load step or
from what an earlier command printed. The thread is scripted, as the model is."""

import json
import re
import shlex
import shutil

import pytest

from support.api import ask_as_printed, bash, call, last_tool_output, proposing, say
from support.client import answering
from support.loops import CLAIM, LOOP, PLAYBOOK, drafts_in, pass_days

pytestmark = pytest.mark.extended
OWNER, COLLEAGUE = "ops.lead", "buyer"
SLACK_LOOP = {**LOOP, "surface": "slack", "owner_names": [OWNER]}
CLAIMS = ["Late pallets", "Late boxes", "The client's unpaid invoice", "The overdraft", "Payroll"]
THREADS = [  # under the post of the week before
    [],
    [(OWNER, "off", "cash risks come before delays"), (COLLEAGUE, "sound", "name the supplier")],
    [(OWNER, "partly", "again, cash risks before delays"), (COLLEAGUE, "sound", "")],
    [(OWNER, "sound", ""), (COLLEAGUE, "partly", "please name the supplier")],
    [(OWNER, "sound", ""), (COLLEAGUE, "sound", "")],
]


def filled(printed, name, **blanks):
    """The printed command of that name, with its blanks filled in."""
    words = shlex.split(re.search(rf"^ *(oncetold {name} .*)$", printed, re.MULTILINE)[1])
    return shlex.join(blanks.get(re.sub(r"\W", "_", word), word) for word in words)


def a_week(host, session, week):
    """Returns what `recall` printed, and then each `verdict`."""

    def run(*turns, prompt="go on", answer="Save"):
        session.send(prompt, *turns, say("Done."), decide=answering(answer))
        return last_tool_output(host.api.turns[-1])

    playbook = run(call("Read", file_path=str(host.project / "brief.md")), prompt="write the Monday post")
    printed = [steps := run(bash(re.search("`(oncetold [^`]*)`", playbook)[1]))]
    for person, verdict, words in THREADS[week]:
        command = filled(steps, "verdict", VERDICT=verdict, THEIR_WORDS=words, slack_NAME=f"slack:{person}")
        printed.append(run(bash(command)))
        if "Flagged" in printed[-1]:
            draft = {**drafts_in(printed[-1])[0], "correction": "Rank cash risks above supplier delays."}
            run(proposing(draft), ask_as_printed)
            staged = last_tool_output(host.api.turns[-2])
            offer = json.JSONDecoder().raw_decode(staged, staged.index('{"id"'))[0]["playbook"]
            mend = {**offer["edit"], "before": offer["nearest_steps"][0], "after": "2. Rank cash risks first."}
            run(proposing(mend), ask_as_printed, answer="Apply")
    run(bash(filled(steps, "note", CLAIM=CLAIMS[week])))
    return printed


def test_five_weekly_runs_with_two_peoples_verdicts(host, world):
    world.write("brief.md", PLAYBOOK)
    with host.session() as session:
        session.send("yes please", proposing(SLACK_LOOP), ask_as_printed, decide=answering("Save"))
    weeks, prompts = [], []
    for week in range(5):
        pass_days(world, 7)
        with host.session() as session:
            weeks.append(a_week(host, session, week))
        prompts.append([prompt["tool_name"] for prompt in session.prompts])
    assert prompts == [[], [], ["AskUserQuestion"] * 2, [], []]
    applied = [printed[0].partition("Steps of")[0] for printed in weeks]
    assert ["Rank cash risks" in corrections for corrections in applied] == [False, False, False, True, True]
    assert ["Unapproved suggestion" in "".join(printed) for printed in weeks] == [False, False, False, True, True]
    assert "name the supplier" not in "".join(applied)
    assert "2. Rank cash risks first." in world.read("brief.md")
    (row,) = world.json("stats")["loops"]
    assert (row["runs"], row["verdicts"], row["partly"], row["others"]) == (5, 4, 1, 4)
    assert [week["sound"] for week in row["by_week"]] == [0, 0, 1, 1]
    assert world.json("signals") == []


@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
def test_the_card_and_the_answers_fit_a_terminal_of_100_by_32(host, world):
    world.write("brief.md", PLAYBOOK)
    host.api.script[:] = [proposing(SLACK_LOOP), ask_as_printed, say("All set.")]
    visible = host.dialog_in_a_small_terminal("yes please")
    assert len(visible.splitlines()) == 32
    for words in ("Give brief a feedback loop?", f"Claim: {CLAIM}", "File that changes: brief.md", "2. Save"):
        assert words in visible
    assert "more lines" not in visible
