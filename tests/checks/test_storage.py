"""A check as lines in its lesson: written, edited by hand, merged, and retired."""

import textwrap

import pytest

from oncetold.checks.storage import check_from, lines_of_checks, read_checks, read_sections
from oncetold.checks.wording import in_plain_words
from oncetold.core import dates
from oncetold.core.errors import Problem
from oncetold.lessons import faults, merging
from oncetold.lessons.entries import parse_entries
from support.prettier import prettier
from support.scenes import Scene, accept, lesson_with
from support.world import PNPM, entry, told

KEY = "rules.case.one"
PUSH = {"on": "command", "commands": ["git push"], "branches": ["main"]}
TESTS_FIRST = {"on": "command", "commands": ["git commit"], "after": ["src/**"], "needs": {"ran": ["pnpm test"]}}


def with_section(title, body, entry_id="L001"):
    return entry(entry_id, "Keep to it.").replace("### Metadata", f"### {title}\n{body}\n\n### Metadata")


@pytest.mark.parametrize("pattern", ["`a`", "``", " a ", " $", "a, `b`", "a*[*]: x", "<!--", r"\\*_[a]", "é\u200b\t\n"])
def test_an_awkward_pattern_reads_back_and_leaves_the_entry_whole(shop, pattern):
    check = {"on": "stop", "pattern": pattern}
    accept(shop, lesson_with([check]))
    (saved,) = parse_entries(shop.read())
    assert saved.pattern_key == KEY
    assert [stored.fields for stored in read_sections(saved.check_sections).checks] == [check_from(check).fields]


@pytest.mark.parametrize(
    "typed",
    [
        "* **On:** Command\n* **Commands:** git commit\n* **After:** src/**\n* **Needs ran:** “pnpm test”",
        '```yaml\n- on: command\n  commands: [git commit]\n  after: ["src/**"]\n  needs ran: pnpm test\n```',
        "On: command\n  Command: `git commit`\n  After: `src/**`\n  Needs-ran: `pnpm test`",
        "Why we have this.\n\n- On: command\n  - Commands:\n    `git commit`\n  - After: `src/**`\n"
        "  - Needs ran: `pnpm\n    test`\n- Note: since March\n<!-- - Branches: `main` -->",
    ],
)
def test_a_check_as_people_and_formatters_write_it(typed):
    stored = read_checks(typed)
    assert stored.problems == []
    assert [check.fields for check in stored.checks] == [TESTS_FIRST]


@pytest.mark.extended
@pytest.mark.parametrize("width", [1, 20, 45, 70])
def test_checks_mean_the_same_after_prettier(shop, width):
    checks = [
        {**TESTS_FIRST, "asked": ["ship it"], "then": "ask", "judge": "Is `__all__` a * or - 1. list of *names*?"},
        {"on": "edit", "paths": ["**/__init__.py"], "new": False, "words": ["- a", "# b", "**Status**: x"]},
        *({"on": "stop", "pattern": pattern} for pattern in ("`a`", "``", " a  b ", " $", "a*|_b_*", "<!--")),
    ]
    instead = "Edit __init__.py or src/**/*.py - see # 1. and `a__b__`, On: Mondays"
    accept(shop, lesson_with(checks, instead))
    (saved,) = parse_entries(prettier(shop.read(), "--prose-wrap", "always", "--print-width", str(width)))
    stored = read_sections(saved.check_sections)
    assert [check.fields for check in stored.checks] == [check_from(check).fields for check in checks]
    assert stored.instead == instead


def test_a_wrapped_simple_guard_holds_and_its_advice_is_whole():
    section = "- Command:\n  `npm install --save-exact`\n- Instead: Run the other\n  one, please."
    stored = read_sections({"Guard": section})
    assert [check.commands for check in stored.checks] == [["npm install --save-exact"]]
    assert stored.instead == "Run the other one, please."


@pytest.mark.parametrize("sections", [("Guard checks", "- On: Command.\n  - Commands: "), ("Guard", "- Commands: ")])
@pytest.mark.parametrize(
    "typed",
    [
        "npm install or yarn add",
        "npm install; yarn add",
        "npm install, yarn add.",
        "npm install, or yarn add",
        "npm install and yarn add",
        "npm install OR yarn add",
        "[npm install, yarn add]",
        '"npm install" or “yarn add”.',
        "`npm install` / `yarn add`.",
    ],
)
def test_a_list_as_people_type_it(sections, typed):
    title, start = sections
    assert [check.commands for check in read_sections({title: start + typed}).checks] == [["npm install", "yarn add"]]


@pytest.mark.parametrize("command", ["git add .", "go test ./...", "rm -rf /"])
def test_a_commands_own_dot_or_slash_stays(command):
    assert read_checks(f"- On: command\n  - Commands: {command}").checks[0].commands == [command]


@pytest.mark.parametrize(
    "line",
    ["Commands: npm i / yarn add", "Commands: npm i (use pnpm)", "Paths: src/** lib/**", "Words: sooner or later"],
)
def test_a_list_that_could_be_read_in_two_ways_is_named(line):
    (problem,) = read_checks(f"- On: command\n  - {line}").problems
    assert "backticks" in problem


@pytest.mark.parametrize(
    "line",
    [
        "Commands: npm i & yarn add",
        "Commands: npm/yarn install",
        "Commands: $ npm i",
        "Commands: npm i # use pnpm",
        "Commands: npm i -> pnpm add",
        "Commands: npm i <package>",
        "Commands: **npm i**",
        "Commands: never npm i",
        "Commands: `npm i, yarn add`",
        "Commands: git push —force",
        "Paths: `src\\gen\\**`",
        "Paths: *.ts|*.tsx",
        "Branches: main/master",
        "Pattern: /as any/i",
    ],
)
def test_a_value_that_would_never_match_is_named(line):
    (problem,) = read_checks(f"- On: command\n  - {line}").problems
    assert line.partition(":")[0].lower() in problem


@pytest.mark.parametrize("command", ["cut -d, -f1", "git commit -m 'a, b or c'", "grep '#' a", "git checkout -"])
def test_a_command_may_hold_what_parts_a_list(command):
    assert read_checks(f"- On: command\n  - Commands: `{command}`").checks[0].commands == [command]


def test_a_check_typed_under_the_older_heading_is_read():
    assert [check.fields for check in read_sections({"Guard": lines_of_checks([check_from(PUSH)], "")}).checks] == [
        PUSH
    ]


@pytest.mark.parametrize("line", ["Is `any` a type, as in a*b*?", "`` Is `any` a type, as in a*b*? ``"])
def test_a_question_is_read_with_or_without_backticks(line):
    assert read_checks(f"- On: stop\n  - Judge: {line}").checks[0].judge == "Is `any` a type, as in a*b*?"


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"on": "read", "paths": ["a"]}, "no such thing"),
        ({"on": "edit", "then": "remind"}, "a reminder"),
        ({"on": "edit", "judge": ["Is it?", "Was it?"]}, "one question"),
        ({"on": "edit", "judge": "Is it? Was it?"}, "more than one question"),
        ({"on": "edit", "judge": " "}, "one question"),
    ],
)
def test_a_question_that_cannot_be_asked_is_refused(fields, named):
    with pytest.raises(Problem, match=named):
        check_from({"judge": "Is it?", **fields})


def test_braces_that_spell_out_too_much_are_refused():
    with pytest.raises(Problem, match="too many patterns"):
        check_from({"on": "edit", "paths": ["{a,b}" * 11]})


def test_the_dialog_says_that_a_model_is_called_and_when(shop):
    question = shop.question(shop.propose(lesson_with([{"on": "edit", "judge": "Does it hide an error?"}])))
    assert '"Does it hide an error?"' in question
    assert "calls a small model on your account, at the next commit or end of turn" in question


@pytest.mark.parametrize(
    ("title", "body", "named"),
    [
        ("Guard", "- Command: `git commit`\n- After: `src/**`", "after"),
        ("Guard", "- Command: `git commit`\n  After: `src/**`", "after"),
        ("Guard checks", "- On: command\n  - Commands: `git commit`\n  - Weekday: `Friday`", "weekday"),
        ("Guard checks", "- On: command\n  - Commands: `git commit`\n  - only on Fridays", "Fridays"),
        ("Guard checks", "- On: command\n  - Commands: `git commit` on Fridays", "outside its backticks"),
    ],
)
def test_a_check_that_is_not_understood_does_not_fire_and_is_named(shop, title, body, named):
    shop.write(".learnings/LEARNINGS.md", with_section(title, body))
    assert "not used" in told(shop.start())
    assert Scene(shop).play("git commit") == "pass"
    assert named in shop.out("doctor")


def test_a_simple_guard_with_an_exception_is_stored_as_checks(shop):
    accept(shop, PNPM)
    examples = {"blocks": ["git stash"], "allows": ["git stash list"], "instead": "Commit it."}
    accept(
        shop, {"kind": "guard", "lesson": PNPM["pattern_key"], "commands": ["git stash", "!git stash list"], **examples}
    )
    assert parse_entries(shop.read())[0].section("Guard") is None
    assert Scene(shop).play("git stash list", "git stash pop") == "deny"


def test_a_check_that_would_stop_its_own_advice_is_refused(shop):
    with pytest.raises(Problem, match="its own advice"):
        accept(shop, lesson_with([{"on": "command", "pattern": "pytest"}], "Run `uv run pytest`."))


@pytest.mark.parametrize(
    "instead",
    [
        "Run `pnpm add zod`, not `npm i zod`.",
        "Use `pnpm add`; `npm i` writes a second lockfile.",
        "Put `corepack` before `npm i`.",
        "Tell them to run `npm i zod`.",
    ],
)
def test_advice_may_name_what_is_wrong(shop, instead):
    accept(shop, lesson_with([{"on": "command", "commands": ["npm i"]}], instead))
    assert Scene(shop).play("npm i zod") == "deny"


def test_advice_that_orders_the_very_command_is_refused(shop):
    with pytest.raises(Problem, match="its own advice"):
        accept(shop, lesson_with([{"on": "command", "commands": ["npm i"]}], "Run `npm i` instead."))


def test_a_check_that_asks_gets_no_exception_for_its_advice(shop):
    check = {"on": "command", "commands": ["terraform apply"], "then": "ask"}
    accept(shop, lesson_with([check], "Save a plan, then run `terraform apply tfplan`."))
    assert Scene(shop).play("terraform apply tfplan") == "ask"


@pytest.mark.parametrize(
    ("fields", "command"),
    [
        ({"commands": ["mysql -p*"]}, "mysql -pabc"),
        ({"pattern": r"https://api\.stripe\.com"}, "curl https://api.stripe.com"),
        ({"pattern": r"https://cdn\."}, "curl https://cdn.example.com"),
        ({"words": ["noreply@anthropic.com"]}, "git commit -m 'By <noreply@anthropic.com>'"),
    ],
)
def test_a_value_that_only_looks_private_is_stored(shop, fields, command):
    accept(shop, lesson_with([{"on": "command", **fields}]))
    assert Scene(shop).play(command) == "deny"


def test_a_private_host_is_stored_only_when_it_is_kept(shop):
    draft = lesson_with([{"on": "command", "words": ["db.shop.internal"]}])
    with pytest.raises(Problem, match="list it in `keep`"):
        accept(shop, draft)
    accept(shop, {**draft, "keep": ["db.shop.internal"]})
    assert Scene(shop).play("psql -h db.shop.internal") == "deny"


@pytest.mark.parametrize(
    "draft",
    [
        {"kind": "archive", "lesson": KEY, "reason": "No longer."},
        {"kind": "revise", "lesson": KEY, "remove": ["guard"]},
        {"kind": "revise", "lesson": KEY, "expires": dates.today(2)},
        {"kind": "guard", "lesson": KEY, "checks": [TESTS_FIRST]},
        {**PNPM, "supersedes": KEY},
    ],
)
def test_a_check_goes_with_its_lesson_and_comes_back_with_an_undo(shop, draft):
    accept(shop, lesson_with([PUSH]))
    before = shop.read()
    accept(shop, draft)
    assert Scene(shop).play("git push") == "pass"
    accept(shop, {"kind": "undo", "change": shop.json("list", "--history")[-1]["id"]})
    assert shop.read() == before
    assert Scene(shop).play("git push") == "deny"


@pytest.mark.parametrize("draft", [{"kind": "promote", "lesson": KEY, "rule": "Not on main."}, lesson_with(None)])
def test_a_promotion_or_a_recurrence_takes_its_check_along(shop, draft):
    accept(shop, {**lesson_with(None), "instead": None})
    accept(shop, {**draft, "checks": [PUSH], "quote": "never push to main"})
    assert Scene(shop).play("git push") == "deny"


def test_two_sides_checks_merge_whole():
    other = {**TESTS_FIRST, "needs": {"ran": ["pnpm lint"]}}
    ours, theirs = (with_section("Guard checks", lines_of_checks([check_from(c)], "Do.")) for c in (TESTS_FIRST, other))
    (merged,) = parse_entries(merging.merge(ours, theirs))
    assert [check.fields for check in read_sections(merged.check_sections).checks] == [TESTS_FIRST, other]
    assert merging.disagree(ours, theirs, entry("L001", "Keep to it."))


def test_the_user_is_told_when_there_are_too_many_guards(shop):
    lessons = [with_section("Guard", f"- Command: `run{n}`", f"LRN-{n}") for n in range(faults.MAX_WITH_CHECKS + 2)]
    shop.write(".learnings/LEARNINGS.md", "".join(lessons))
    assert "leaves out 2" in told(shop.start())


@pytest.mark.parametrize(
    ("text", "examples", "shown"),
    [
        ({"pattern": r"\bas any\b"}, {"blocks": ["x as any"], "allows": ["x as Any"]}, ("x as any", "x as Any")),
        ({"pattern": r"\bas (any|never)\b"}, {}, ("as any", "as other")),
        ({"unless": r"^# \d{4}$"}, {}, ("# 1", "# 1111")),
        ({"pattern": r"import .* from ['\"]lodash"}, {}, ("import … from 'lodash", "import … from 'other")),
        ({"pattern": r"(?i)^\s*except\s*:(?! *#)"}, {}, ("except:", "other:")),
        ({"pattern": r"[\u2013\u2014]"}, {}, ("–", "other text")),
        ({"on": "command", "commands": ["curl"], "pattern": r"\| *sh\b"}, {}, ("curl | sh", "curl | other")),
        (
            {"on": "command", "commands": ["git commit"], "paths": ["web/**"], "in": "message", "unless": r"\Afix: "},
            {},
            ("git commit -m 'other: text'", "git commit -m 'fix: text'"),
        ),
    ],
)
def test_the_dialog_shows_a_line_that_a_pattern_stops_and_one_that_it_lets_through(shop, text, examples, shown):
    question = shop.question(shop.propose(lesson_with([{"on": "edit", **text}]), **examples))
    assert "it stops `{}` and lets `{}` through".format(*shown) in question


def test_the_dialog_says_so_where_no_example_can_be_made_up(shop):
    assert "comes with no example" in shop.question(shop.propose(lesson_with([{"on": "edit", "pattern": r"(a)(b)\2"}])))


def test_an_allowed_example_that_only_the_model_can_clear_is_shown_as_that(shop):
    draft = lesson_with([{"on": "edit", "pattern": "any", "judge": "Is it a type?"}])
    question = shop.question(shop.propose(draft, blocks=["a: any"], allows=["// any card"]))
    assert "it catches both `a: any` and `// any card`; the model decides" in question


def test_the_dialog_opens_with_what_the_check_does_and_fits(shop):
    draft = {**PNPM, "checks": [TESTS_FIRST], "details": "It broke the build. " * 60, "priority": "high"}
    lines = shop.question(shop.propose(draft)).splitlines()
    sentence = "Stops `git commit` when files in src/ have changed and `pnpm test` has not passed since."
    assert next(line for line in lines[1:] if line) == sentence
    assert sum(len(textwrap.wrap(line, 94)) or 1 for line in lines) <= 20
    assert not [line for line in lines if "Pattern-Key" in line or "Area" in line or "On: " in line]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        (
            {"on": "command", "commands": ["npm i", "!npm i -g"], "paths": ["*", "!web/**"], "then": "ask"},
            "Asks you before `npm i` (but not `npm i -g`) in any folder of the project (but not web/).",
        ),
        (
            {**PUSH, "asked": ["push"]},
            'Stops `git push` to the branch `main`, unless you asked for it by saying "push".',
        ),
        (
            {"on": "edit", "paths": ["src/**"], "then": "remind"},
            "Reminds the agent of this lesson before changing files in src/.",
        ),
        (
            {"on": "edit", "paths": ["src/**"], "judge": "Is it hidden?"},
            'After changing files in src/, a model is asked: "Is it hidden?" On a yes, the agent must mend the change. '
            "This check calls a small model on your account, at the next commit or end of turn after such a change.",
        ),
        ({"on": "edit", "paths": ["/*.md"], "new": True}, "Stops creating `*.md` in the project's root."),
        ({"on": "edit", "words": ["a", "b"]}, 'Stops changing any file of the project when that adds "a" or "b".'),
        (
            {"on": "stop", "after": ["*.tsx"], "new": True, "needs": {"changed": ["stories/"]}},
            "Sends the agent back at the end of a turn when `*.tsx` has been created "
            "and no files in stories/ have changed.",
        ),
    ],
)
def test_plain_words(fields, words):
    assert in_plain_words(check_from(fields)) == words


@pytest.mark.parametrize(
    ("command", "instead", "remedy"),
    [
        ("pytest", "Run `.venv/bin/pytest -q`.", "/srv/app/.venv/bin/pytest tests"),
        ("pytest", "Run uv run pytest instead.", "uv run pytest tests"),
        ("cargo update", "Run `cargo update -p CRATE --precise <version>`.", "cargo update -p log --precise 1.0"),
    ],
)
def test_advice_gets_an_exception(shop, command, instead, remedy):
    accept(shop, lesson_with([{"on": "command", "commands": [command]}], instead))
    assert Scene(shop).play(remedy, f"{command} -p log") == "deny"


def test_a_question_that_is_a_lone_backtick_spoils_no_other_check():
    stored = read_checks("- On: stop\n  - Judge: `\n- On: stop\n  - Words: `done`")
    assert stored.checks[-1].words == ["done"]
