"""A lesson or check that looks in force is in force, or the user is told."""

import shutil

import pytest

from oncetold.lessons import enforced
from oncetold.lessons.conflicts import Stance
from support.world import PNPM, context, decision, entry, told

STORE = ".learnings/LEARNINGS.md"
RULE = "Never use npm."
NO_NPM = "- On: command\n  - Commands: `npm install`\n- Instead: Run `pnpm add`."
NO_PNPM = "- On: command\n  - Commands: `pnpm add`\n- Instead: Run `npm install`."


def guarded(lines, name="L001", summary="Keep to it.", heading="### Guard checks", **fields):
    return entry(name, f"{summary}\n\n{heading}\n{lines}", **fields)


def on_paths(*globs, words="`lodash`"):
    lines = "- On: edit\n  - Paths: " + ", ".join(f"`{glob}`" for glob in globs)
    return guarded(f"{lines}\n  - Words: {words}" if words else lines)


def news(world):
    """What the user is told as a new session starts."""
    return told(world.later().start())


def run(world, command):
    return decision(world.later().tool("Bash", command=command))


def edit(world, path):
    return decision(world.later().tool("Write", file_path=str(world.project / path), content="lodash"))


def check_fails(world):
    return world.run("doctor", "--check").returncode == 1


@pytest.fixture
def world(world):
    world.start()  # the first session has offers of its own
    return world


@pytest.mark.parametrize(
    "heading",
    ["### Checks", "**Guard checks**", "## Guard checks", "Guard checks:", "### Guard check", "### Rules", ""],
)
def test_a_check_under_another_heading_is_named(world, heading):
    world.write(STORE, guarded(NO_NPM, heading=heading, status="active"))
    assert "L001 has a check at .learnings/LEARNINGS.md:11 that is not used" in news(world)
    assert check_fails(world)


@pytest.mark.parametrize(
    "text",
    [
        guarded("- Command: `npm install`", heading="### Guards"),
        guarded(f"```\n{NO_NPM}\n```", heading="### Checks"),
        guarded(f"{NO_NPM}\n\n### Guard checks\n{NO_PNPM}"),
        guarded("Stop npm install."),
        guarded("| On | Commands |\n|---|---|\n| command | npm install |", heading="### Checks"),
        guarded('```json\n{"on": "command", "commands": ["npm install"]}\n```', heading="### Checks"),
        guarded("", heading="**Guard checks**: On: command, Commands: npm install"),
        guarded("- On: Bash\n  - Commands: npm install", heading="### Enforcement"),
        entry("L001", "Keep to it.", Guard="deny npm install"),
    ],
)
def test_other_checks_that_are_not_read_fail_the_check(world, text):
    world.write(STORE, text)
    assert check_fails(world)


@pytest.mark.parametrize(
    "text",
    [
        guarded("- ran the tests\n- read the diff", heading="### Checks"),
        guarded("- Command: `npm test`\n- Path: src/a.py", heading="### Context"),
        guarded(f"```\n{NO_NPM}\n```", heading="### Details"),
        guarded(NO_NPM, heading="### Checks", status="archived"),
    ],
)
def test_what_only_resembles_a_check_is_left_alone(world, text):
    world.write(STORE, text)
    assert not check_fails(world)


def test_a_users_words_are_never_taken_for_a_stray_check(world):
    world.save(PNPM, details="Checks\n- On: command\n- Commands: make\nInstead: nothing")
    assert not check_fails(world)


def test_a_fault_is_told_once_and_again_if_it_comes_back(world):
    broken = guarded(NO_NPM, heading="### Checks")
    world.write(STORE, broken)
    assert "not used" in news(world)
    world.write(STORE, f"# Lessons\n\n{broken}")
    assert news(world) == ""
    assert "not used" in world.out("doctor")
    world.write(STORE, guarded(NO_NPM))
    assert "not used" not in news(world)
    world.write(STORE, broken)
    assert "not used" in news(world)


def test_a_fault_told_to_a_headless_run_is_told_to_the_next_person_too(world):
    world.write(STORE, guarded(NO_NPM, heading="### Checks"))

    def start(attended):
        return told(world.later().hook("SessionStart", {"CLAUDE_CODE_SESSION_ATTENDED": attended}, source="startup"))

    assert ["not used" in start(attended) for attended in "0011"] == [True, False, True, False]


def test_many_faults_keep_to_the_budget(world):
    world.write(STORE, "".join(entry(f"L{100 + n}", "x" * 200, Expires="soon") for n in range(40)))
    reply = world.later().start()
    assert "37 more" in told(reply)
    assert len(told(reply) + context(reply)) <= 4000


@pytest.mark.parametrize("day", ["December 2020", "Dec. 2020", "2020-12", "12/2020", "02/03/2020", "`2020-01-31`"])
def test_a_last_day_that_has_passed_however_it_is_read(world, day):
    world.write(STORE, entry("L001", "Water the ferns.", Expires=day))
    assert "ferns" not in world.loaded()
    assert world.json("list")[0]["flags"] == ["expired"]


@pytest.mark.parametrize("label", ["Expiry", "Expires_on", "Expires_At", "Expiration", "Valid_until", "Until"])
def test_a_last_day_under_another_label(world, label):
    world.write(STORE, entry("L001", "Water the ferns.", **{label: "2020-01-31"}))
    assert "ferns" not in world.loaded()


@pytest.mark.parametrize(("day", "last"), [("2099-12", "2099-12-31"), ("February 2096", "2096-02-29")])
def test_a_month_lasts_to_its_end(world, day, last):
    world.write(STORE, entry("L001", "Water the ferns.", Expires=day))
    assert f"(until {last})" in world.loaded()


@pytest.mark.parametrize(
    "day", ["02/03/2099", "after the launch", "Q4 2025", "2099-13-40", "maybe 2 sprints into 2020", "12/31/25"]
)
def test_a_last_day_that_cannot_be_read_is_named(world, day):
    world.write(STORE, entry("L001", "Water the ferns.", Expires=day))
    assert f'Expires "{day}"' in news(world)
    assert check_fails(world)


@pytest.mark.parametrize("day", ["never", "N/A", "-"])
def test_no_last_day_is_no_fault(world, day):
    world.write(STORE, entry("L001", "Water the ferns.", Expires=day))
    assert not check_fails(world)


@pytest.mark.parametrize(
    ("status", "fails"), [("actve", True), ("active - for now", True), ("in_progress", False), ("inactive", False)]
)
def test_an_unknown_status_is_told_and_only_a_slip_fails_the_check(world, status, fails):
    world.write(STORE, entry("L001", "One.", status=status))
    assert f'has the status "{status}"' in news(world)
    assert check_fails(world) == fails


@pytest.mark.parametrize(("heading", "is_named"), [("## Use pnpm", True), ("## [LRN-YYYYMMDD-XXX] title", False)])
def test_a_lesson_without_an_id_is_named_and_a_template_is_not(world, heading, is_named):
    world.write(STORE, f"{entry('L001', 'One.')}{heading}\n**Status**: active\n")
    assert ("has no id" in news(world)) == is_named


@pytest.mark.parametrize("heading", ["**[L002]**", "[L002]", "### Use pnpm"])
def test_a_lesson_that_runs_into_the_one_above_is_named(world, heading):
    world.write(STORE, entry("L001", "One.") + entry("L002", "Two.").replace("## [L002]", heading))
    assert "LEARNINGS.md:18 has no id" in news(world)


@pytest.mark.parametrize("name", ["LESSONS.md", "LEARNINGS.md.txt"])
def test_active_lessons_in_a_file_of_another_name_are_named(world, name):
    world.write(".learnings/README.md", "Our lessons.\n")
    assert news(world) == ""
    world.write(f".learnings/{name}", entry("L001", "One."))
    assert f"The active lessons in .learnings/{name} do not load" in news(world)


def test_a_last_day_under_a_heading(world):
    world.write(STORE, entry("L001", "Water the ferns.\n\n### Expires\n2020-01-31"))
    assert "ferns" not in world.loaded()


class TestRenames:
    @pytest.fixture(autouse=True)
    def web(self, world):
        world.write("apps/web/src/page.ts", "export const page = 1\n")
        world.write("apps/web/README.md", "The shop.\n")
        world.write(".gitignore", "node_modules\n")
        world.write(STORE, on_paths("apps/web/**"))
        world.commit()
        world.start()

    @pytest.mark.parametrize("is_committed", [True, False])
    def test_the_new_path_is_offered_once(self, world, is_committed):
        world.git("mv", "apps/web", "apps/store")
        if is_committed:
            world.commit()
        assert "L001 names `apps/web/**`, which no longer matches a file: they moved to `apps/store/**`" in news(world)
        assert news(world) == ""
        assert "`apps/store/**`" in world.out("doctor")

    def test_a_move_that_git_has_not_been_told_of(self, world):
        (world.project / "apps/web").rename(world.project / "shop")
        assert "moved to `shop/**`" in news(world)

    def test_two_renames_and_an_ignored_folder_left_behind(self, world):
        for old, new in (("apps/web", "apps/store"), ("apps", "packages")):
            world.git("mv", old, new)
            world.commit()
        world.write("apps/web/node_modules/a.js", "")
        assert "moved to `packages/store/**`" in news(world)

    @pytest.mark.parametrize(
        ("glob", "offered"),
        [
            ("apps/web/src/**/*.ts", "apps/store/src/**/*.ts"),
            ("apps/{web,admin}/**", "apps/store/**"),
            ("web/", "store/"),
            ("/apps/web/README.md", "apps/store/README.md"),
        ],
    )
    def test_the_glob_keeps_its_shape(self, world, glob, offered):
        world.write(STORE, on_paths(glob))
        world.git("mv", "apps/web", "apps/store")
        assert f"moved to `{offered}`" in news(world)

    def test_a_deleted_folder_is_told(self, world):
        world.git("rm", "-rq", "apps")
        assert "they were deleted" in news(world)

    def test_a_ban_outlives_its_files_and_needs_none(self, world):
        world.write(STORE, on_paths("apps/web/**", ".env", "dist/**", words=""))
        world.git("rm", "-rq", "apps")
        assert "no longer matches" not in news(world)

    def test_a_folder_outside_a_sparse_checkout_is_not_gone(self, world):
        world.git("sparse-checkout", "set", "--cone", ".learnings")
        assert news(world) == ""


class TestEnforcedRules:
    @pytest.fixture(autouse=True)
    def rule(self, world):
        world.write("CLAUDE.md", f"- {RULE}\n")
        world.write(STORE, guarded(NO_NPM, summary=RULE, Enforces="CLAUDE.md", Rule_Text=RULE))
        assert run(world, "npm install") == "deny"

    def test_a_deleted_rule_stops_blocking_at_once_and_comes_back_with_its_line(self, world):
        world.write("CLAUDE.md", "- Be brief.\n")
        assert run(world, "npm install") is None
        world.write("CLAUDE.md", f"- Be brief.\n- {RULE}\n")
        assert run(world, "npm install") == "deny"

    @pytest.mark.parametrize("text", ["- Be brief.\n", "- Never use npm, unless asked.\n", f"<!-- {RULE} -->\n"])
    def test_it_stops_loading_and_the_user_is_told_once(self, world, text):
        world.start()
        world.write("CLAUDE.md", text)
        reply = world.later().start()
        assert RULE not in context(reply)
        assert "removed from CLAUDE.md or reworded, so the lesson and its checks are off" in told(reply)
        assert news(world) == ""
        assert "not in force" in world.out("list")

    def test_a_file_that_cannot_be_read_is_not_said_to_have_lost_the_rule(self, world):
        world.write("CLAUDE.md", f"- {RULE}\n" + "x" * 2**21)
        assert "CLAUDE.md, which cannot be read" in news(world)

    def test_a_renamed_file_is_offered(self, world):
        world.commit()
        world.git("mv", "CLAUDE.md", "AGENTS.md")
        assert '"enforce my AGENTS.md"' in news(world)

    def test_so_is_the_file_that_the_rule_was_moved_to(self, world):
        world.write("AGENTS.md", f"- {RULE}\n")
        world.write("CLAUDE.md", "@AGENTS.md\n")
        assert "moved from CLAUDE.md to AGENTS.md" in news(world)

    def test_a_worktree_goes_by_the_main_checkouts_file_for_its_lessons(self, world):
        world.git("commit", "-qm", "start", "--allow-empty")
        world.git("worktree", "add", "-q", world.home / "tree")
        assert run(world.at(world.home / "tree"), "npm install") == "deny"


def test_a_promoted_lesson_whose_rule_is_deleted_says_that_it_loads(world):
    world.save({"kind": "promote", "lesson": world.learn(), "rule": "Use pnpm.", "target": "CLAUDE.md"})
    world.write("CLAUDE.md", "# Notes\n")
    assert "is no longer in CLAUDE.md, so the lesson loads in its place" in news(world)


@pytest.mark.parametrize("label", ["apps/api/CLAUDE.md", "apps/api/.claude/rules/a.md", "apps/api/.cursor/rules/a.mdc"])
@pytest.mark.parametrize("glob", ["*.py", "src/**", "apps/api/src/**", "*"])
def test_a_nested_rule_holds_in_its_own_folder(world, label, glob):
    world.write(label, RULE)
    world.write("apps/api/src/a.py", "")
    world.write(STORE, guarded(f"- On: edit\n  - Paths: `{glob}`", Enforces=label, Rule_Text=RULE))
    assert edit(world, "apps/api/src/x.py") == "deny"
    assert edit(world, "src/x.py") is None


def test_a_nested_rule_on_a_command_holds_where_it_runs(world):
    world.write("apps/api/AGENTS.md", RULE)
    world.write(STORE, guarded(NO_NPM, Enforces="apps/api/AGENTS.md", Rule_Text=RULE))
    assert run(world, "cd apps/api && npm install") == "deny"
    assert run(world, "npm install") is None
    assert "(in apps/api/)" in world.loaded()


@pytest.mark.parametrize("label", ["docs/rules.md", ".claude/CLAUDE.md", ".cursor/rules/a.mdc", "<config>/CLAUDE.md"])
def test_other_files_hold_for_the_whole_project(label):
    assert enforced.folder_of(label) == ""


def test_a_rule_at_the_edge_of_a_shallow_clone_has_no_date(world):
    world.write("CLAUDE.md", f"{RULE}\n")
    world.commit(), world.commit()
    clone = world.at(world.home / "clone")
    world.git("clone", "-q", "--depth=1", world.project.as_uri(), clone.project)
    clone.write("CLAUDE.md", f"{RULE}\n\nBe brief.\n")
    clone.commit()
    assert enforced.date_of_rule(str(clone.project / "CLAUDE.md"), RULE) == ""
    assert enforced.date_of_rule(str(clone.project / "CLAUDE.md"), "Be brief.")
    assert enforced.date_of_rule(str(world.project / "CLAUDE.md"), RULE)


class TestConflicts:
    OURS = guarded(NO_NPM, "L001", "Install packages with pnpm, never npm.", key="web.packages.manager")
    MINE = guarded(NO_PNPM, "L501", "I use npm, never pnpm.", key="js.tools.installer")

    def test_the_project_wins_with_one_notice(self, world):
        world.write(STORE, self.OURS)
        world.write("../.claude/learnings/LEARNINGS.md", self.MINE)
        reply = world.later().start()
        assert "L501 conflicts with the project's L001, which wins here" in told(reply)
        assert "I use npm" not in context(reply)
        assert news(world) == ""
        assert (run(world, "npm install"), run(world, "pnpm add zod")) == ("deny", None)
        assert run(world.at(world.home / "other"), "pnpm add zod") == "deny"

    @pytest.mark.parametrize(
        ("ours", "mine", "has_advice"),
        [
            ("Prefer pnpm to npm.", "Prefer npm to pnpm.", True),
            ("npm breaks the lockfile.", "pnpm is slow here.", True),
            ("This repo uses pnpm, never npm.", "I like npm, never pnpm.", False),
            ("Nimm pnpm, niemals npm.", "Nimm npm, niemals pnpm.", False),
        ],
    )
    def test_checks_that_leave_no_way_conflict_in_any_wording(self, world, ours, mine, has_advice):
        no_npm, no_pnpm = (text if has_advice else text.partition("\n- Instead")[0] for text in (NO_NPM, NO_PNPM))
        world.write(STORE, guarded(no_npm, "L001", ours))
        world.write("../.claude/learnings/LEARNINGS.md", guarded(no_pnpm, "L501", mine))
        assert "L501 conflicts with the project's L001" in news(world)
        assert run(world, "pnpm add zod") is None

    @pytest.mark.parametrize(
        ("summary", "command"),
        [
            ("Never pnpm publish; npm does that.", "pnpm publish"),
            ("pnpm, not npm.", "npm"),
            ("pnpm, not yarn.", "yarn"),
        ],
    )
    def test_checks_that_leave_a_way_do_not(self, world, summary, command):
        world.write(STORE, self.OURS + guarded(f"- On: command\n  - Commands: `{command}`", "L002", summary))
        assert "conflict" not in news(world)

    def test_nor_do_two_halves_of_one_rule(self, world):
        rule, check = "Never use npm or yarn.", "- On: command\n  - Commands: "
        world.write(STORE, guarded(check + "`npm`", "L001", rule) + guarded(check + "`yarn`", "L002", rule))
        assert "conflict" not in news(world)

    def test_two_in_one_store_are_named_and_are_no_duplicates(self, world):
        world.write(STORE, entry("L001", "Use pnpm, never npm.") + entry("L002", "Use npm, never pnpm."))
        assert "L001 and L002 conflict" in news(world)
        assert [row["flags"] for row in world.json("list")] == [[], []]

    def test_the_dialog_says_so(self, world):
        world.write(STORE, self.MINE)
        staged = world.propose(PNPM, checks=[{"on": "command", "commands": ["npm install"]}])
        assert "Conflicts with L501" in world.question(staged)

    @pytest.mark.parametrize(
        ("one", "other"),
        [
            ("Use tabs in Makefiles, never spaces.", "Use spaces in Python, never tabs."),
            ("Use pnpm, never npm.", "Never use npm; use pnpm."),
            ("Use pnpm, never npm.", "Use pnpm, never yarn."),
        ],
    )
    def test_lessons_that_can_both_be_followed(self, one, other):
        assert not Stance(one, "", []).contradicts(Stance(other, "", []))


class TestMissingStores:
    @pytest.fixture(autouse=True)
    def committed(self, world):
        world.write(STORE, entry("L001", "Water the ferns."))
        world.write("src/a.py", "")
        world.commit()
        world.start()

    def test_a_sparse_checkout_is_told_and_refuses_a_save(self, world):
        world.git("sparse-checkout", "set", "--cone", "src")
        assert "missing from this sparse checkout; run `git sparse-checkout add .learnings`" in news(world)
        assert check_fails(world)
        assert "No lessons can be read here" in world.out("list")
        assert "git sparse-checkout add .learnings" in world.bad_draft(PNPM)
        assert "git sparse-checkout add .learnings" in world.bad_draft({"kind": "erase", "text": "ferns"})
        world.git("sparse-checkout", "add", ".learnings")
        assert "ferns" in world.loaded()

    def test_a_deleted_store_is_told(self, world):
        shutil.rmtree(world.project / ".learnings")
        assert f"git restore {STORE}" in news(world)


def test_a_check_that_asks_a_model_says_so_as_it_arrives(world):
    world.write(STORE, guarded("- On: stop\n  - Judge: `Is the plan file still there?`"))
    assert "calls a model on your account" in news(world)
    world.write(STORE, world.read() + guarded(NO_NPM, "L002"))
    assert "model" not in news(world)
