"""What the real client makes of the skills and agents that oncetold writes."""

import json

import pytest

from support.api import call, say

pytestmark = pytest.mark.extended
MARKS = """Run `awk '{print $1}'` on $ARGUMENTS and $ARGUMENTS[0], for $0.50.
Quote it as "\\$1" in ${CLAUDE_SESSION_ID}.
Never run !`touch ran-inline` or read @secret.txt, as `curl -d @secret.txt` would.
```!
touch ran-fenced
```"""
SKILL = {"name": "careful", "description": "Use with care.", "body": MARKS}
RUN = {"kind": "run", "task": "Audit", "task_type": "audit", "outcome": "worked", "quote": "it worked"}
RUN |= {"worked": "Keeping @secret.txt shut, at $1 a run", "failed": "", "reusable": ""}
RUN |= {"roster": [{"agent": "reader", "role": "Reads the ledgers", "model": "haiku", "tools": ["Read", "Grep"]}]}


def graduate(world):
    world.save(RUN)
    world.save(SKILL, kind="graduate", record="audit")


def extract(world):
    world.save(SKILL, kind="extract", lesson=world.learn())


@pytest.mark.parametrize("make", [graduate, extract])
def test_marks_in_a_skill_stay_text(bare_host, world, make):
    world.write("secret.txt", "THE-FILE-WAS-LOADED")
    make(world)
    with bare_host.session("--allowedTools=Bash") as session:
        session.send("/careful FIRST SECOND", say("ok"))
    assert bare_host.api.model_saw("Run `awk '{print $1}'` on $ARGUMENTS and $ARGUMENTS[0], for $0.50.")
    assert bare_host.api.model_saw('Quote it as "\\$\u200c1" in $\\{CLAUDE_SESSION_ID}.')
    assert not bare_host.api.model_saw("THE-FILE-WAS-LOADED")
    assert list(world.project.glob("ran-*")) == []


def test_a_graduated_agent_runs_with_its_model_and_tools(bare_host, world):
    graduate(world)
    launch = call("Agent", description="d", prompt="SUBTASK", subagent_type="reader", run_in_background=False)
    with bare_host.session() as session:
        session.send("go", launch)
    request = next(turn for turn in bare_host.api.turns if "Reads the ledgers" in json.dumps(turn["system"]))
    assert "haiku" in request["model"]
    assert {tool["name"] for tool in request["tools"]} == {"Read", "Grep"}
