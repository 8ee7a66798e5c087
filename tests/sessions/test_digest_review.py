"""From calm requests in earlier sessions to a lesson and an edit, in the real client."""

import re

import pytest

from support.api import ask_as_printed, bash, call, last_tool_output, proposing, say
from support.client import answering
from support.printed import skill_commands

pytestmark = pytest.mark.extended
LESSON = {"kind": "lesson", "summary": "Add tests.", "action": "Write them.", "pattern_key": "testing.changes.coverage"}
EDIT = {"kind": "edit", "confidence": "high", "target": "playbook.md", "before": "Ship it.", "after": "Test it."}


def ask_twice_for_tests(host):
    for words in ("do we need tests for this?", "cover that with tests too"):
        with host.session() as session:
            session.send("add a page", say("Added."))
            session.send(words, say("Done."))


def citing(draft):
    def propose(request):
        return proposing({**draft, "refs": re.findall(r'^(\w{5}) ".*tests', last_tool_output(request), re.MULTILINE)})

    return propose


def test_past_sessions_become_a_counted_lesson_with_one_dialog(host, world):
    ask_twice_for_tests(host)
    digest = skill_commands("closed-loop")[0]
    with host.session() as session:
        turns = call("Skill", skill="oncetold:closed-loop"), bash(digest), citing(LESSON), ask_as_printed
        session.send("what do I keep telling you?", *turns, decide=answering("Save"))
    assert [prompt["tool_name"] for prompt in session.prompts] == ["AskUserQuestion"]
    assert "2 times in 2 sessions" in session.prompts[0]["input"]["questions"][0]["question"]
    assert "Recurrence-Count: 2" in world.read()


def test_the_review_after_an_evening_scan_edits_a_playbook_with_one_dialog(host, world):
    world.write("playbook.md", "Ship it.\n")
    ask_twice_for_tests(host)
    world.out("scan", "--since", "7d")
    new, reviewed = bash("oncetold scan --digest --new"), bash("oncetold scan --digest --reviewed")
    with host.session() as session:
        session.send("/oncetold:review", new, citing(EDIT), ask_as_printed, reviewed, decide=answering("Apply"))
    assert [prompt["tool_name"] for prompt in session.prompts] == ["AskUserQuestion"]
    assert world.read("playbook.md") == "Test it.\n"
    assert "Nothing is new" in world.out("scan", "--digest", "--new")
