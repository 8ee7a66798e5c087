import pytest

from oncetold.app.hooks.planning import asks_for_agents
from support.world import context

ASK = "review this with three subagents"


@pytest.fixture
def saved(world):
    world.write("../.claude/loops/loop-record-a.md", "---\nloop_outcome: worked\n---\n")
    return world


@pytest.mark.parametrize(
    "prompt", [ASK, "Plan a multi-agent audit", "spin up agents for each package", "use sub-agents", "4 review agents"]
)
def test_a_request_for_several_agents_is_recognised(prompt):
    assert asks_for_agents(prompt)


@pytest.mark.parametrize("prompt", ["plan an update to AGENTS.md", "fix the user agent header", "our agents are slow"])
def test_other_talk_of_agents_is_not(prompt):
    assert not asks_for_agents(prompt)


def test_the_agent_hears_once_a_session(saved):
    assert "oncetold recall --runs" in context(saved.prompt(ASK))
    assert saved.prompt(ASK) == {}
    assert saved.tool("Agent", subagent_type="general-purpose") == {}
    assert "1 multi-agent run." in context(saved.later().tool("Agent", subagent_type="general-purpose"))


def test_a_lookup_is_no_run(saved):
    assert saved.tool("Agent", subagent_type="Explore") == {}


def test_with_no_records_nothing_is_said(world):
    assert world.prompt(ASK) == {}
