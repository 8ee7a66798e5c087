"""Checks with `judge`, from the hook that leaves a request to what is made of the model's reply."""

import base64
import json
import random

import pytest

from oncetold.app.hooks import reviewing
from oncetold.checks import reviewer
from oncetold.checks.diffs import DELETED, MODIFIED, FileChange
from support.scenes import lesson_with
from support.world import REPO, decision, reason, told

NO_FALLBACK = {"on": "edit", "paths": ["src/**"], "judge": "Does the change add a fallback that hides an error?"}
CHANGELOG = {
    **{"on": "command", "commands": ["git commit"], "after": ["src/**"], "needs": {"changed": ["CHANGELOG.md"]}},
    "judge": "Would a user notice this change?",
}
PLAN = {"on": "stop", "judge": "Did the request name a plan file that is now done, and still exists?"}
SWALLOWS = "try:\n    load()\nexcept OSError:\n    pass\n"
KEY = "sk-ant-api03-" + "Xk29dLq8Zr4T" * 6


class Reviewed:
    """A session in which the test plays hooks/review.js and the model."""

    def __init__(self, world, *checks, has_module=True):
        world.save(lesson_with(list(checks), "Let it fail."))
        self.lesson = world.json("list")[0]["id"]
        self.world = world
        world.write("src/old.py", "".join(f"line{number} = {number}\n" for number in range(40)))
        world.commit()
        self.outbox = world.config / "oncetold" / "reviewer" / world.session
        if has_module:
            world.env["ONCETOLD_REVIEWER"] = str(self.outbox)
        world.prompt("make it load")

    def write(self, name, text):
        given = {"file_path": str(self.world.project / name), "content": text}
        call = {"tool_name": "Write", "tool_input": given, "tool_use_id": f"write-{hash((name, text))}"}
        self.world.hook("PreToolUse", **call)
        self.world.write(name, text)
        self.world.hook("PostToolUse", tool_response={}, **call)

    def stop(self, **fields):
        return self.world.hook("Stop", last_assistant_message="Done.", **fields)

    def commit(self):
        self.call = {"tool_name": "Bash", "tool_input": {"command": "git commit -am x"}, "tool_use_id": "commit"}
        return self.world.hook("PreToolUse", **self.call)

    def prompts(self):
        letters = [json.loads(path.read_text()) for path in self.outbox.glob("*.json")]
        return [request["prompt"] for letter in letters for request in letter["requests"]]

    def answer(self, *quotes, text=None, lesson=None):
        broken = [{"lesson": lesson or self.lesson, "quote": quote, "reason": "It hides it."} for quote in quotes]
        replies = [{"isAnswered": True, "text": text or json.dumps({"broken": broken})}] * len(self.prompts())
        (letter,) = self.outbox.glob("*.json")
        return json.loads(self.world.out("reviewer-replies", letter, stdin=json.dumps(replies)))

    def counts(self):
        rows = [json.loads(line) for line in self.world.state("counters.jsonl").read_text().splitlines()]
        return [row["event"] for row in rows if row["event"] not in ("context", "session", "worked", "delivered")]


@pytest.fixture
def session(world):
    return Reviewed(world, NO_FALLBACK)


def test_a_turn_that_no_question_is_about_makes_no_request(session):
    session.write("docs/a.md", SWALLOWS)
    assert session.stop() == {}
    assert session.prompts() == []


def test_an_edit_is_not_asked_about_until_the_turn_ends(session):
    session.write("src/a.py", SWALLOWS)
    assert session.prompts() == []
    assert session.stop() == {}
    (prompt,) = session.prompts()
    assert f"[{session.lesson}] Keep to the rule.\nQuestion: {NO_FALLBACK['judge']}" in prompt
    assert "+ except OSError:" in prompt


def test_a_finding_sends_the_agent_back_with_the_quote_the_reason_and_the_advice(session):
    session.write("src/a.py", SWALLOWS)
    session.stop()
    sent = session.answer("+ except OSError:\n+     pass")["reason"]
    assert sent.startswith("Stop hook feedback:")
    assert 'Instead: Let it fail.\nThe reviewer quotes "except OSError: pass" in src/a.py: It hides it.' in sent


def test_the_agent_is_sent_back_once_for_a_prompt(session):
    session.write("src/a.py", SWALLOWS)
    session.stop()
    session.world.prompt(session.answer("except OSError:")["reason"])
    session.write("src/a.py", SWALLOWS.replace("pass", "return None"))
    session.stop()
    second = session.answer("return None")
    assert second["decision"] == ""
    assert "The turn ended against" in second["notice"]
    session.world.prompt("and the other one")
    session.write("src/b.py", SWALLOWS)
    session.stop()
    assert session.answer("except OSError:")["decision"] == "deny"


def test_a_finding_that_is_set_aside_is_told_and_counted(session):
    session.write("src/a.py", SWALLOWS)
    session.stop()
    session.world.prompt(session.answer("except OSError:")["reason"])
    assert "the agent changed nothing" in told(session.stop())
    assert session.prompts() == []
    assert session.counts() == ["reviewed", "found", "stopped", "overridden"]


@pytest.mark.parametrize("kept", ["", "load()\n"])
def test_a_mend_that_only_takes_lines_out_is_no_override(session, kept):
    old = session.world.read("src/old.py")
    session.write("src/old.py", old + SWALLOWS)
    session.stop()
    session.world.prompt(session.answer("except OSError:")["reason"])
    session.write("src/old.py", old + kept)
    assert session.stop() == {}
    assert session.counts() == ["reviewed", "found", "stopped"]


def test_a_marked_line_is_not_judged_and_its_marker_is_put_to_the_user(session):
    text = "first = 1\n" + SWALLOWS.replace("OSError:", "OSError:  # oncetold: allow rules.case.one")
    assert (
        decision(session.world.tool("Write", file_path=str(session.world.project / "src/a.py"), content=text)) == "ask"
    )
    session.write("src/a.py", text)
    session.stop()
    (prompt,) = session.prompts()
    assert "first = 1" in prompt
    assert "OSError" not in prompt


def test_no_change_is_asked_about_twice(session):
    old = session.world.read("src/old.py")
    session.write("src/old.py", "first = 1\n" + old)
    session.stop()
    session.answer()
    assert session.commit() == {}
    assert session.prompts() == []
    session.write("src/old.py", "first = 1\n" + old + "last = 2\n")
    session.commit()
    (prompt,) = session.prompts()
    assert "+ last = 2" in prompt
    assert "first = 1" not in prompt


def test_a_commit_is_denied_and_then_put_to_the_user(session):
    session.write("src/a.py", SWALLOWS)
    session.commit()
    assert session.answer("except OSError:")["decision"] == "deny"
    assert decision(session.commit()) == "ask"
    assert session.prompts() == []
    session.world.hook("PostToolUse", tool_response={}, **session.call)
    assert session.counts() == ["reviewed", "found", "stopped", "overridden"]


def test_a_finding_holds_for_the_commit_of_a_later_session(session):
    session.write("src/a.py", SWALLOWS)
    session.stop()
    session.answer("except OSError:")
    session.world = session.world.later()
    assert 'The reviewer quotes "except OSError:"' in reason(session.commit())


@pytest.mark.parametrize(
    "reply",
    [{"quotes": ["return cached"]}, {"quotes": ["  "]}, {"quotes": ["a fallback that hides"]}, {"lesson": "LRN-1"}],
)
def test_a_finding_needs_a_lesson_that_was_asked_about_and_a_quote_that_was_sent(session, reply):
    session.write("src/a.py", SWALLOWS)
    session.stop()
    assert session.answer(*reply.get("quotes", ["pass"]), lesson=reply.get("lesson"))["decision"] == ""


@pytest.mark.parametrize("junk", ["Looks fine!", "{", '{"broken": "yes"}', "[" * 5000 + "{"])
def test_junk_blocks_nothing_is_counted_and_is_told_once(session, junk):
    session.write("src/a.py", SWALLOWS)
    session.stop()
    first = session.answer(text=junk)
    assert first["decision"] == ""
    assert "not judged" in first["notice"]
    assert session.counts() == ["reviewed", "not_judged"]
    session.commit()
    assert session.answer(text=junk)["notice"] == ""


def test_a_reply_in_a_code_fence_is_read(session):
    session.write("src/a.py", SWALLOWS)
    session.stop()
    broken = {"broken": [{"lesson": f"[{session.lesson}]", "quote": "except OSError:", "reason": "So."}]}
    assert session.answer(text=f"```json\n{json.dumps(broken)}\n```")["decision"] == "deny"


def test_the_reviewer_gets_no_ignored_or_banned_file_and_no_secret(world):
    world.write("src/local.py", "")
    world.commit()
    world.write(".gitignore", "local.py\n")
    world.write(".learnings/private/deny-list.txt", "Initech\n")
    session = Reviewed(world, NO_FALLBACK, {"on": "read", "paths": ["*.pem"]})
    session.write("src/local.py", "tracked_but_ignored = 1\n")
    session.write("src/a.pem", "banned_from_reading\n")
    session.write("src/a.py", f"KEY = '{KEY}'\npassword = 'hunter2-walnut'\nclient = 'Initech'\n")
    session.stop()
    (prompt,) = session.prompts()
    assert "+ KEY = '[CREDENTIAL]'" in prompt
    assert [word for word in ("tracked_but", "banned_from", "Xk29", "hunter2", "Initech") if word in prompt] == []


def test_all_questions_go_in_one_request(world):
    session = Reviewed(world, NO_FALLBACK, CHANGELOG)
    session.write("src/a.py", SWALLOWS)
    session.commit()
    (prompt,) = session.prompts()
    assert prompt.count("Question: ") == 2
    assert prompt.count("+ except OSError:") == 1
    assert "git commit -am x" in prompt


def test_the_other_fields_choose_when_to_ask(world):
    session = Reviewed(world, CHANGELOG)
    session.write("src/a.py", SWALLOWS)
    session.write("CHANGELOG.md", "- Loads.\n")
    assert session.commit() == {}
    assert session.prompts() == []


def test_the_reviewer_gets_the_request_and_whether_the_file_that_it_names_exists(world):
    session = Reviewed(world, PLAN)
    world.write("docs/plan.md", "1. Load.\n")
    typed = {"type": "user", "uuid": "a", "message": {"role": "user", "content": "carry out docs/plan.md"}}
    session.stop(transcript_path=str(world.write("../past.jsonl", json.dumps(typed) + "\n")))
    (prompt,) = session.prompts()
    assert "docs/plan.md (named by the user; it exists now)" in prompt
    world.prompt(session.answer("carry out docs/plan.md")["reason"])
    assert session.stop() == {}
    assert session.prompts() == []


def test_a_large_diff_is_split_and_what_is_left_out_is_said(session, monkeypatch):
    monkeypatch.setattr(reviewer, "PART_LENGTH", 100)
    for size, name in enumerate("abcde", 1):
        session.write(f"src/{name}.py", f"{name * size} = 'a line that fills most of one request'\n")
    assert "Not judged: src/e.py." in told(session.stop())
    assert len(session.prompts()) == reviewer.MAX_PARTS


@pytest.mark.parametrize(("limit", "value"), [("MAX_REQUESTS", 1), ("MAX_SECONDS", 1)])
def test_a_turn_has_a_limit(session, monkeypatch, limit, value):
    monkeypatch.setattr(reviewing, limit, value)
    session.write("src/a.py", "a = 1\n")
    session.commit()
    session.answer()
    session.write("src/b.py", "b = 1\n")
    assert "not judged" in told(session.commit())
    assert session.prompts() == []


def test_without_a_reviewer_the_agent_is_asked_once_at_a_commit(world):
    session = Reviewed(world, NO_FALLBACK, has_module=False)
    session.write("src/a.py", SWALLOWS)
    assert f"{NO_FALLBACK['judge']} (in src/a.py)" in reason(session.commit())
    session.write("src/a.py", "load()\n")
    assert session.commit() == {}
    assert session.stop() == {}


def test_without_a_reviewer_the_agent_is_asked_once_at_the_end_of_a_turn(world):
    session = Reviewed(world, PLAN, has_module=False)
    assert PLAN["judge"] in json.dumps(session.stop())
    assert session.stop(stop_hook_active=True) == {}


def test_the_question_shares_a_send_back_with_another_check(world):
    session = Reviewed(world, NO_FALLBACK, {"on": "stop", "words": ["done"]}, has_module=False)
    session.write("src/a.py", SWALLOWS)
    sent = json.dumps(session.stop())
    assert "Stopped by oncetold" in sent
    assert NO_FALLBACK["judge"] in sent


@pytest.mark.parametrize("settings", [".learnings/config.json", "../.claude/learnings/config.json"])
def test_either_settings_file_leaves_it_to_the_agent(session, settings):
    session.world.write(settings, '{"reviewer": false}')
    session.write("src/a.py", SWALLOWS)
    assert NO_FALLBACK["judge"] in reason(session.commit())
    assert session.prompts() == []


def test_a_client_that_inherits_another_sessions_reviewer_has_none(session):
    session.write("src/a.py", SWALLOWS)
    session.world = session.world.later()
    assert NO_FALLBACK["judge"] in reason(session.commit())


def test_a_request_that_was_never_carried_goes_with_its_session(session):
    session.write("src/a.py", SWALLOWS)
    session.stop()
    session.world.hook("SessionEnd")
    assert not session.outbox.exists()


@pytest.mark.parametrize(("has_module", "line"), [(True, "asks a small model"), (False, "older than 2.1.306")])
def test_doctor_says_who_answers(world, has_module, line):
    session = Reviewed(world, PLAN, has_module=has_module)
    session.stop()
    world.env.pop("ONCETOLD_REVIEWER", None)
    assert line in world.out("doctor")


@pytest.mark.parametrize(
    ("recipe", "edits", "is_asked"),
    [
        ("No fallbacks that hide errors", {"src/a.py": SWALLOWS}, True),
        ("No fallbacks that hide errors", {"src/a.ts": "port ?? 80\n"}, True),
        ("No fallbacks that hide errors", {"src/version.py": "VERSION = 2\n", "src/a.test.ts": "catch\n"}, False),
        ("Reuse what exists", {"src/a.py": SWALLOWS}, True),
        ("No backwards compatibility", {"src/a.py": "old = new\n"}, True),
        ("No backwards compatibility", {"src/a.test.ts": "old = new\n"}, False),
        ("Reuse what exists", {"package.json": "{}\n"}, False),
        ("Update the changelog, if users would notice", {"src/a.py": SWALLOWS}, True),
        ("Update the changelog, if users would notice", {"src/a.py": SWALLOWS, "CHANGELOG.md": "- A\n"}, False),
        ("Delete the plan when it is done", {"src/a.py": SWALLOWS}, True),
        ("Delete the plan when it is done", {}, False),
    ],
)
def test_a_recipe_asks_only_where_its_rule_could_be_broken(world, recipe, edits, is_asked):
    page = (REPO / "references" / "checks.md").read_text(encoding="utf-8")
    checks = page.partition(f"**{recipe}.**")[2].partition("```json")[2].partition("```")[0]
    session = Reviewed(world, *json.loads(checks))
    for name, text in edits.items():
        session.write(name, text)
    session.commit()
    session.stop()
    assert bool(session.prompts()) == is_asked


@pytest.mark.parametrize(
    "secret",
    [
        "env:\n  - name: DB_PASSWORD\n    value: hunter2walnut\n",
        'connect(\n  password=\n    "hunter2walnut")\n',
        "password: |\n  hunter2walnut\n",
    ],
)
@pytest.mark.parametrize("place", ["added", "removed", "at the top of a hunk"])
def test_a_credential_on_the_line_below_its_label_is_not_sent(session, secret, place):
    below = "a: 1\nb: 2\nc: 3\n"
    session.world.write("src/a.yml", below if place == "added" else secret + below)
    session.world.commit()
    session.write("src/a.yml", (below if place == "removed" else secret + below) + "d: 4\n")
    session.stop()
    (prompt,) = session.prompts()
    assert "[CREDENTIAL]" in prompt
    assert "hunter2" not in prompt


def test_no_part_of_a_private_key_beside_a_change_is_sent(session):
    body = base64.encodebytes(random.Random(1).randbytes(640)).decode()
    key = f"-----BEGIN RSA PRIVATE KEY-----\n{body}-----END RSA PRIVATE KEY-----\n"
    session.world.write("src/a.txt", key)
    session.world.commit()
    session.write("src/a.txt", key + "more\n")
    session.stop()
    assert "\n" + "  [CREDENTIAL]\n" * 3 + "  -----END RSA" in session.prompts()[0]


def test_a_change_far_along_a_line_is_sent(session):
    session.world.write("src/a.md", "word " * 5000 + "\n")
    session.world.commit()
    session.write("src/a.md", "word " * 5000 + "or fall back\n")
    session.stop()
    assert "or fall back" in session.prompts()[0]


def test_what_a_deleted_file_held_is_sent():
    (hunk,) = reviewer.hunks_of(FileChange("a.py", "a.py", DELETED, "load()\n", ""))
    assert hunk.text == "=== a.py (deleted)\n@@ -1 +0,0 @@\n- load()"


def test_of_a_very_long_file_only_the_changed_lines_are_sent():
    before = "".join(f"key{number % 3000}\n" for number in range(100_000))
    hunks = reviewer.hunks_of(FileChange("a", "a", MODIFIED, "old\n" + before, "new\n" + before))
    assert [hunk.text.split("\n")[1:] for hunk in hunks] == [["@@ -1 @@", "- old"], ["@@ +1 @@", "+ new"]]


def test_a_change_that_is_made_again_meets_its_finding_again_with_no_request(session):
    old = session.world.read("src/old.py")
    session.write("src/old.py", old + SWALLOWS)
    session.stop()
    session.world.prompt(session.answer("except OSError:")["reason"])
    session.write("src/old.py", old)
    session.stop()
    session.world.prompt("try again")
    session.write("src/old.py", old + SWALLOWS)
    assert "The reviewer quotes" in json.dumps(session.stop())
    assert session.stop(stop_hook_active=True) == {}
    assert session.prompts() == []


def test_a_kept_finding_that_can_send_nobody_back_is_told_to_the_user(session):
    session.write("src/a.py", SWALLOWS)
    session.stop()
    session.answer("except OSError:")
    session.world.prompt("try again")
    session.write("src/a.py", "")
    session.write("src/a.py", SWALLOWS)
    assert "The turn ended against" in told(session.stop(stop_hook_active=True))


def test_a_question_with_ask_puts_its_finding_to_the_user_at_once(world):
    session = Reviewed(world, {**NO_FALLBACK, "then": "ask"})
    session.write("src/a.py", SWALLOWS)
    session.commit()
    assert session.answer("except OSError:")["reason"].startswith("You are asked first")
    assert decision(session.commit()) == "ask"
    assert session.counts() == ["reviewed", "found", "stopped"]


def test_a_finding_that_the_user_has_overruled_at_a_commit_sends_nobody_back(session):
    session.write("src/a.py", SWALLOWS)
    session.commit()
    session.answer("except OSError:")
    session.commit()
    assert session.stop() == {}


def test_when_another_hook_keeps_the_turn_going_all_that_still_stands_is_judged(session):
    session.write("src/a.py", SWALLOWS + f"KEY = '{KEY}'\n")
    session.write("src/b.py", "undone = 1\n")
    session.stop()
    session.write("src/b.py", "linted = 1\n")
    session.stop(stop_hook_active=True)
    (prompt,) = session.prompts()
    assert [word for word in ("except OSError", "undone", "linted") if word in prompt] == ["except OSError", "linted"]


def test_a_call_of_a_tool_is_judged_before_it_runs(world):
    session = Reviewed(world, {"on": "tool", "tools": ["mcp__chat__*"], "judge": "Is it rude?"})
    world.hook("PreToolUse", tool_name="mcp__chat__post", tool_input={"text": "you fool"}, tool_use_id="post")
    assert session.answer("you fool")["decision"] == "deny"


def test_erase_reaches_a_stored_finding_which_still_holds(session):
    session.write("src/a.py", "fall_back_for('Globex Holdings')\n")
    session.stop()
    session.answer("fall_back_for('Globex Holdings')")
    session.world.save({"kind": "erase", "text": "Globex Holdings"})
    assert "Globex" not in session.world.state("reviewed.json").read_text()
    assert "fall_back_for('(erased)')" in reason(session.commit())


def test_without_git_the_edits_that_calls_show_are_judged(session):
    (session.world.project / ".git").rename(session.world.root / "git")
    old = session.world.read("src/old.py")
    session.write("src/old.py", old + "undone = 1\n")
    session.write("src/old.py", old + SWALLOWS)
    session.write("docs/a.md", "elsewhere\n")
    session.stop()
    (prompt,) = session.prompts()
    assert [word for word in ("+ except", "line0", "undone", "elsewhere") if word in prompt] == ["+ except"]
    assert session.answer("except OSError:")["decision"] == "deny"
