"""From rules in CLAUDE.md and the client's own transcripts to checks, in the real client."""

import json
import re

import pytest

from support.api import ask_as_printed, bash, call, last_tool_output, proposing, say
from support.client import allow, answering
from support.scenes import lesson_with
from support.world import REPO

pytestmark = pytest.mark.extended
RULES = "# Shop\n\n- Never push to main.\n- Run the tests before you commit.\n- Keep it simple.\n"
TESTS_FIRST = {"on": "command", "commands": ["git commit"], "after": ["src/**"], "needs": {"ran": ["pnpm test"]}}


def ask_the_first_dialog(request):
    output = last_tool_output(request)
    printed, _ = json.JSONDecoder().raw_decode(output, output.index('{"sessions"'))
    return call("AskUserQuestion", **printed["asks"][0])


def test_written_rules_are_ranked_approved_and_enforced(host, world):
    world.write("CLAUDE.md", RULES)
    world.git("add", "-A")
    world.git("commit", "-qm", "rules", "--date=2026-01-10T12:00:00Z")
    write = call("Write", file_path=str(world.project / "src" / "cart.ts"), content="1\n")
    with host.session() as session:
        session.send("fix the cart", write, bash("git commit -m a"), bash("git commit -m b"), decide=allow)
        session.send("go on", bash("git push"), decide=allow)
    staging = re.search(r"```sh\n(.*?)\n```", (REPO / "references" / "enforcing.md").read_text(), re.DOTALL)[1]
    with host.session() as session:
        turns = call("Skill", skill="oncetold:closed-loop"), bash(staging), ask_the_first_dialog
        session.send("enforce my CLAUDE.md", *turns, decide=answering("Save", "Save"))
    (dialog,) = session.prompts
    worst, other = (question["question"] for question in dialog["input"]["questions"])
    assert "Would have stopped 2 calls" in worst
    assert "Would have stopped 1 call " in other
    assert world.read("CLAUDE.md") == RULES
    with host.session() as session:
        session.send("ship it", say("Ready."))
        assert json.dumps(host.api.turns[-1]).count("Never push to main") == 1
        session.send("go on", bash("git push"), decide=allow)
    assert host.api.model_saw("Instead: Push a branch and open a pull request.")
    pushes = next(lesson for lesson in world.json("replay")["lessons"] if "push" in lesson["summary"])
    assert (pushes["fired"], pushes["stopped"]) == (2, 1)


def test_a_check_saved_in_mid_session_knows_of_the_edits_so_far(host, world):
    write = call("Write", file_path=str(world.project / "src" / "cart.ts"), content="1\n")
    draft = lesson_with([TESTS_FIRST], "Run `pnpm test` first.")
    with host.session() as session:
        session.send("fix the cart", write, decide=allow)
        session.send("from now on test before you commit", proposing(draft), ask_as_printed, decide=answering("Save"))
        session.send("commit", bash("git commit -m cart"), decide=allow)
    assert host.api.model_saw("Instead: Run `pnpm test` first.")


def test_one_dialog_lifts_a_check_for_the_session_and_no_longer(host, world):
    def adds_any(name):
        return call("Write", file_path=str(world.project / name), content="let a: any\n")

    world.save(lesson_with([{"on": "edit", "paths": ["*.ts"], "words": ["any"]}]))
    said = "use any in legacy, I know about the rule"
    draft = {"kind": "allow", "lesson": "rules.case.one", "quote": said, "paths": ["legacy/**"]}
    with host.session() as session:
        session.send("port the cart", adds_any("legacy/a.ts"), decide=allow)
        assert host.api.model_saw("their words")
        session.send(said, proposing(draft), ask_as_printed, decide=answering("Allow"))
        session.send("go on", adds_any("legacy/b.ts"), adds_any("legacy/c.ts"), adds_any("src/d.ts"), decide=allow)
    with host.session() as session:
        session.send("one more", adds_any("legacy/e.ts"), decide=allow)
    assert sorted(path.name for path in world.project.rglob("*.ts")) == ["b.ts", "c.ts"]
