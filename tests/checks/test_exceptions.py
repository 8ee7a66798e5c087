"""What lets a broken rule through: an allowance, a marked line, a run that is still going on, an agent that insists."""

import pytest

from oncetold.checks import allowances
from oncetold.checks.shell.words import MAX_SCRIPT_LENGTH
from oncetold.core.project import Project
from oncetold.lessons.library import Library
from support.scenes import Scene
from support.world import context, reason, told

NO_ANY = {"on": "edit", "paths": ["*.ts"], "pattern": r":\s*any\b"}
TESTED = {"on": "stop", "after": ["src/**"], "needs": {"ran": ["pnpm test"]}}
MARKER = "// oncetold: allow rules.case.one"
EDIT, STOP = {"edit": "src/cart.ts"}, {"stop": "Done."}


@pytest.fixture
def scene_with(shop, guard):
    def start(*checks):
        guard(checks)
        return Scene(shop)

    return start


def allow(scene, *paths):
    project = Project(str(scene.world.project.resolve()))
    (lesson,) = Library(project).in_force
    allowances.grant(project, scene.session, lesson.entry.identity, lesson.name, paths)


def written(text, name="src/a.ts"):
    return {"write": name, "text": text}


def unseen(text, name="src/a.ts"):
    return {"bash": "pnpm codegen", "disk": {name: text}}


def test_a_denial_tells_of_the_allow_draft(scene_with):
    scene = scene_with(NO_ANY)
    scene.play(written("a: any"))
    assert '{"kind":"allow","lesson":"rules.case.one"' in context(scene.reply)


def test_an_allowance_covers_calls_and_the_disk(scene_with):
    scene = scene_with(NO_ANY)
    allow(scene)
    assert scene.play(written("a: any"), unseen("b: any", "b.ts"), STOP, "git commit") == "pass"


def test_an_allowance_covers_only_its_paths(scene_with):
    scene = scene_with(NO_ANY)
    allow(scene, "src/legacy/**")
    assert scene.play(written("a: any", "src/legacy/a.ts"), unseen("b: any", "src/legacy/b.ts"), STOP) == "pass"
    assert scene.play("echo 'a: any' > src/legacy/c.ts; echo 'a: any' > src/c.ts") == "deny"
    assert scene.play(unseen("b: any"), STOP) == "deny"


def test_an_allowance_with_paths_excuses_what_their_edits_would_need(scene_with):
    scene = scene_with(TESTED)
    allow(scene, "src/legacy.ts")
    assert scene.play({"edit": "src/legacy.ts"}, STOP) == "pass"
    assert scene.play({"edit": "src/legacy.ts"}, EDIT, STOP) == "deny"


def test_an_allowance_ends_with_its_session_but_what_it_let_through_stays(scene_with, shop):
    scene = scene_with(NO_ANY)
    allow(scene)
    scene.play(unseen("b: any"))
    assert Scene(shop).play("git commit") == "pass"
    assert Scene(shop).play(written("a: any", "c.ts")) == "deny"


@pytest.mark.parametrize(
    ("line", "result"),
    [("let a: any", "pass"), ("let a = 1\nlet b: any", "deny")],
)
def test_a_marker_excuses_the_line_below_and_no_other(scene_with, shop, line, result):
    scene = scene_with(NO_ANY)
    shop.write("src/a.ts", f"{MARKER}\nlet a\n")
    assert scene.play({"edit": "src/a.ts", "old": "let a\n", "new": f"{line}\n"}) == result


@pytest.mark.parametrize(
    ("comment", "result"),
    [
        (MARKER, "ask"),
        ("/* oncetold: allow rules.case.one */", "ask"),
        ("<!-- oncetold: allow other.key, rules.case.one-->", "ask"),
        ("// oncetold: allow rules.case.one. It is the library's type", "ask"),
        ("// oncetold: allow rules.case.other", "deny"),
        ("// oncetold: allow rules.case.one.more", "deny"),
        ('= "oncetold: allow rules.case.one"', "deny"),
    ],
)
def test_an_agent_that_adds_a_marker_is_put_to_the_user(scene_with, comment, result):
    assert scene_with(NO_ANY).play(written(f"let a: any {comment}\n")) == result


def test_a_marker_in_typed_code_is_asked_about_once(scene_with):
    script = f"python3 -c \"open('a.ts', 'w').write('a: any {MARKER}')\""
    step = {"bash": script, "disk": {"a.ts": f"a: any {MARKER}"}, "gets": "ask"}
    assert scene_with(NO_ANY).play(step, STOP, "git commit") == "pass"


def test_a_marker_that_no_call_showed_is_found_on_disk(scene_with):
    scene = scene_with(NO_ANY)
    assert scene.play(unseen(f"a: any {MARKER}"), "git commit") == "ask"
    assert "src/a.ts:1" in reason(scene.reply)


def test_a_file_that_the_check_is_not_on_may_speak_of_its_marker(scene_with):
    steps = [written(MARKER, "README.md"), unseen(MARKER, "docs/a.md")]
    assert scene_with(NO_ANY).play(*steps, "git commit") == "pass"


@pytest.mark.parametrize(
    ("step", "result"),
    [
        (f"python3 -c \"open('README.md', 'w').write('{MARKER}')\"", "pass"),
        ({"tool": "mcp__tracker__create_issue", "input": {"body": f"Use {MARKER} here"}}, "pass"),
        ({"tool": "mcp__files__write_file", "input": {"path": "a.ts", "content": MARKER}}, "ask"),
        (f"echo x > a.md; python3 -c \"open('a.ts', 'w').write('{MARKER}')\"", "ask"),
    ],
)
def test_typed_code_is_asked_about_if_it_names_a_file_that_the_check_is_on(scene_with, step, result):
    assert scene_with(NO_ANY).play(step) == result


def test_a_line_is_no_longer_excused_once_its_marker_is_taken_out(scene_with, shop):
    scene = scene_with(NO_ANY)
    shop.write("src/a.ts", f"{MARKER}\nlet a: any\n")
    assert scene.play({"edit": "src/a.ts", "old": f"{MARKER}\n", "new": ""}) == "deny"


def test_looking_for_markers_adds_none(scene_with):
    assert scene_with(NO_ANY).play(f"grep -rn '{MARKER}' src") == "pass"


def test_an_ignored_send_back_is_told_in_one_line(scene_with):
    scene = scene_with(TESTED)
    assert scene.play(EDIT, {**STOP, "gets": "deny"}, STOP) == "pass"
    assert told(scene.reply).startswith("oncetold: The turn ended against lesson LRN-")
    assert "\n" not in told(scene.reply)


@pytest.mark.parametrize("check", [TESTED, {"on": "stop", "after": ["src/**"]}])
def test_one_that_was_heeded_is_not(scene_with, check):
    scene = scene_with(check)
    scene.play(EDIT, {**STOP, "gets": "deny"}, "pnpm test", STOP)
    assert told(scene.reply) == ""


@pytest.mark.parametrize(
    ("running", "result"), [("cd web && pnpm test", "pass"), ("pnpm dev", "deny"), ("pnpm test --watch", "deny")]
)
def test_a_turn_may_end_while_the_needed_run_goes_on(scene_with, running, result):
    assert scene_with(TESTED).play(EDIT, {**STOP, "running": [running]}) == result


@pytest.mark.parametrize(
    ("run", "status", "result"),
    [("pnpm test", 0, "pass"), ("pnpm test", 1, "deny"), ("pnpm test | tail", 0, "deny")],
)
def test_that_run_still_has_to_pass(scene_with, run, status, result):
    summary = f'<summary>Background command "tests" completed (exit code {status})</summary>'
    notice = f"<task-notification>\n<tool-use-id>toolu_1</tool-use-id>\n{summary}\n</task-notification>"
    steps = [EDIT, {"bash": run, "background": True, "id": "toolu_1"}, {**STOP, "running": [run]}, {"user": notice}]
    assert scene_with(TESTED).play(*steps, STOP) == result


@pytest.mark.extended
@pytest.mark.parametrize("statement", ["echo ab;", "echo a>>a.ts;"])
def test_the_last_of_thirty_thousand_statements_is_checked(scene_with, statement):
    scene = scene_with(NO_ANY, TESTED, {"on": "command", "commands": ["npm install"]})
    assert scene.play(statement * 30_000 + "npm install") == "deny"


def test_a_command_past_the_limit_is_let_through_and_named(scene_with):
    scene = scene_with({"on": "command", "commands": ["npm install"]})
    assert scene.play(f"npm install {'a' * MAX_SCRIPT_LENGTH}") == "pass"
    assert "too large to be checked" in told(scene.reply)


def test_each_ask_is_counted_as_a_stop(scene_with, shop):
    scene = scene_with({"on": "command", "commands": ["deploy"], "then": "ask"})
    for _ in range(3):
        scene.play("deploy")
    assert shop.json("stats")["totals"]["stops"] == 3
