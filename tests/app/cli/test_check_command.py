"""`oncetold check`: the project's checks on the working tree, the index and a branch."""

import json
import os
import shutil
import sys

import pytest

from oncetold.checks import diffs
from support.scenes import lesson_with
from support.tools import tool
from support.world import REPO

NO_ANY = {"on": "edit", "paths": ["*.ts"], "pattern": r"\bas any\b"}
GENERATED = {"on": "edit", "paths": ["gen/**"]}
CHANGELOG = {"on": "command", "commands": ["git commit"], "after": ["src/**"], "needs": {"changed": ["CHANGELOG.md"]}}
PREFIXED = {"on": "command", "commands": ["git commit"], "in": "message", "unless": r"\A(feat|fix): "}
OLD = "".join(f"let v{number} = 1 as any;\n" for number in range(4))


def with_checks(world, *checks, **fields):
    world.save(lesson_with(list(checks), "Name the type."), **fields)
    world.write("src/old.ts", OLD)
    world.commit()
    world.git("switch", "-qc", "topic")
    return world.json("list")[-1]["id"]


def check(world, *arguments):
    done = world.run("check", "--json", *arguments)
    found = [(row["path"], row["line"], row["level"]) for row in json.loads(done.stdout)["findings"]]
    return done.returncode, found


@pytest.fixture(params=["working tree", "index", "branch"])
def checked(request, world):
    def run():
        if request.param == "working tree":
            return check(world)
        world.git("add", "-A")
        if request.param == "index":
            return check(world, "--staged")
        world.git("commit", "-qm", "fix: it")
        return check(world, "--base", "main")

    return run


def test_each_new_line_that_breaks_a_check_is_an_error(world, checked):
    with_checks(world, NO_ANY)
    world.write("src/old.ts", OLD + "let w = 2 as any;\n")
    world.write("two words/顧客.ts", "\r\nx as any\r\ny as any\r\n")
    expected = [("src/old.ts", 5, "error"), ("two words/顧客.ts", 2, "error"), ("two words/顧客.ts", 3, "error")]
    assert checked() == (1, expected)


def test_moved_text_a_binary_file_and_an_excused_line_pass(world, checked):
    with_checks(world, NO_ANY)
    (world.project / "src" / "old.ts").rename(world.project / "moved.ts")
    world.write("video.ts", b"G@\x00\x10\0\0 as any \0")
    world.write("a.ts", "x as any // oncetold: allow rules.case.one\n")
    assert checked() == (0, [])


@pytest.mark.parametrize("rule", [GENERATED, {**NO_ANY, "then": "ask"}])
def test_a_ban_on_a_path_and_a_question_are_warnings(world, checked, rule):
    with_checks(world, rule)
    world.write("gen/a.ts", "x as any\n")
    assert checked() == (0, [("gen/a.ts", 1, "warning")])


@pytest.mark.parametrize(("has_entry", "result"), [(False, (1, [("src/a.ts", 1, "error")])), (True, (0, []))])
def test_a_change_that_needs_another(world, checked, has_entry, result):
    with_checks(world, CHANGELOG)
    world.write("src/a.ts", "1\n")
    if has_entry:
        world.write("CHANGELOG.md", "- A\n")
    assert checked() == result


def test_the_file_that_had_to_change_is_named(world):
    with_checks(world, CHANGELOG)
    world.write("src/a.ts", "1\n")
    assert "Keep to the rule. (CHANGELOG.md has not changed)" in world.run("check").stdout


def test_a_change_that_takes_out_the_lesson_that_it_breaks_is_pointed_out(world):
    with_checks(world, NO_ANY)
    world.write(".learnings/LEARNINGS.md", "# Learnings\n")
    world.write("a.ts", "x as any\n")
    world.commit()
    notice = "This changes the lessons too (.learnings/LEARNINGS.md)"
    assert notice in world.out("check", "--base", "main")
    assert notice in world.run("check", "--base", "main", "--json").stderr
    assert f"::notice::{notice}" in world.run("check", "--base", "main", GITHUB_ACTIONS="true").stdout


def test_the_index_is_checked_and_not_the_disk(world):
    with_checks(world, NO_ANY)
    world.write("a.ts", "x as any\n")
    assert check(world, "--staged") == (0, [])
    world.git("add", "a.ts")
    world.write("a.ts", "x\n")
    assert check(world, "--staged") == (1, [("a.ts", 1, "error")])


def test_what_main_did_is_not_the_branchs_doing_even_while_it_is_merged(world):
    with_checks(world, NO_ANY)
    world.write("mine.ts", "x\n")
    world.commit()
    world.git("switch", "-q", "main")
    world.write("theirs.ts", "x as any\n")
    world.commit()
    world.git("switch", "-q", "topic")
    assert check(world, "--base", "main") == (0, [])
    world.git("merge", "--no-commit", "main")
    assert check(world, "--staged") == (0, [])
    world.write("mine.ts", "x as any\n")
    assert check(world) == (1, [("mine.ts", 1, "error")])


def test_a_clean_result_is_one_line(world):
    with_checks(world, NO_ANY)
    assert world.out("check") == "0 errors and 0 warnings in 0 changed files.\n"


@pytest.mark.parametrize(
    ("message", "status"),
    [
        ("fix: totals\n", 0),
        ("\ufeff# Please enter a message\r\n\r\nfix: totals\r\n", 0),
        ("fixup! fix: totals\n", 0),
        ("totals\n# ------------------------ >8 ------------------------\nfix: in the diff\n", 1),
    ],
)
def test_a_message_is_read_as_git_will_store_it(world, message, status):
    with_checks(world, PREFIXED)
    assert check(world, "--message", world.write("../message", message))[0] == status


def test_each_message_of_a_branch_is_checked(world):
    with_checks(world, PREFIXED)
    world.git("commit", "-qm", "stuff", "--allow-empty")
    name = world.git("log", "-1", "--format=commit %h").stdout.strip()
    world.git("commit", "-qm", "fix: it", "--allow-empty")
    assert check(world, "--base", "main") == (1, [(name, 1, "error")])


def test_a_pull_requests_merge_commit_answers_only_for_its_branch(world):
    with_checks(world, {**NO_ANY, "branches": ["topic"]})
    world.write("mine.ts", "x as any\n")
    world.commit()
    world.git("switch", "-q", "main")
    world.write("theirs.ts", "x as any\n")
    world.commit()
    world.git("switch", "-q", "--detach")
    world.git("merge", "-m", "Merge topic into main", "topic")
    world.env["GITHUB_HEAD_REF"] = "topic"
    assert check(world, "--base", "main") == (1, [("mine.ts", 1, "error")])


def test_a_check_on_a_branch_is_said_to_be_skipped_on_a_detached_head(world):
    lesson = with_checks(world, {**NO_ANY, "branches": ["topic"]})
    world.git("switch", "-q", "--detach")
    assert world.json("check")["skipped"] == [lesson]


def test_a_repository_with_no_commit_is_checked(world):
    world.save(lesson_with([NO_ANY], "Name the type."))
    world.write("a.ts", "x as any\n")
    assert check(world) == (1, [("a.ts", 1, "error")])


@pytest.mark.skipif(os.name != "posix", reason="needs links")
def test_what_lies_beyond_a_link_is_not_the_projects(world, checked):
    with_checks(world, NO_ANY)
    (world.project / "src").rename(world.home / "elsewhere")
    (world.project / "src").symlink_to(world.home / "elsewhere")
    world.write("src/old.ts", "x as any\n" + OLD)
    assert checked() == (0, [])


def test_a_file_that_became_a_folder_is_not_called_unread(world):
    with_checks(world, NO_ANY)
    (world.project / "src" / "old.ts").unlink()
    world.write("src/old.ts/index.ts", "1\n")
    assert world.run("check").stderr == ""


def test_a_finding_names_the_lesson_and_what_to_do(world):
    lesson = with_checks(world, NO_ANY)
    world.write("a.ts", "x as any\n")
    assert world.run("check").stdout.splitlines() == [
        f"a.ts:1: error: {lesson}: Keep to the rule. Instead: Name the type.",
        "1 error and 0 warnings in 1 changed file.",
    ]


@pytest.mark.skipif(os.name != "posix", reason="Windows has no such names")
def test_github_gets_annotations_that_a_file_name_cannot_forge(world):
    lesson = with_checks(world, NO_ANY)
    world.write("a,1%\n::notice::.ts", "x as any\n")
    annotation, _ = world.run("check", GITHUB_ACTIONS="true").stdout.splitlines()
    assert annotation.startswith(f"::error file=a%2C1%25%0A%3A%3Anotice%3A%3A.ts,line=1,title=oncetold {lesson}::")


def test_checks_that_need_a_session_are_skipped_and_counted(world):
    lesson = with_checks(world, {"on": "command", "commands": ["npm install"]}, {**NO_ANY, "judge": "Is it a type?"})
    world.write("a.ts", "x as any\n")
    assert world.json("check") == {"findings": [], "skipped": [lesson]}
    assert "Skipped checks of 1 lesson" in world.out("check")


def test_personal_lessons_are_not_used(world):
    with_checks(world, NO_ANY, scope="personal")
    world.write("a.ts", "x as any\n")
    assert world.json("check") == {"findings": [], "skipped": []}


def test_it_checks_the_repository_that_it_is_run_in_and_writes_nothing(world):
    with_checks(world, NO_ANY)
    world.write("a.ts", "x as any\n")
    before = world.everything_written()
    assert world.at(world.project / "src").run("check", ONCETOLD_PROJECT=str(world.root)).returncode == 1
    assert world.everything_written() == before


def test_a_file_that_was_not_read_is_named(world, monkeypatch):
    with_checks(world, NO_ANY)
    monkeypatch.setattr(diffs, "MAX_TEXT_BYTES", 5)
    world.write("big.ts", "x as any\n")
    assert "big.ts" in world.run("check").stderr


def test_a_check_that_cannot_be_read_is_named(world):
    lesson = with_checks(world, NO_ANY)
    world.write(".learnings/LEARNINGS.md", world.read().replace("- Pattern:", "- Patern:"))
    assert f"a check of {lesson} cannot be read" in world.run("check").stderr


@pytest.mark.parametrize("base", ["origin/main", "", "0" * 40, "--all"])
def test_a_missing_base_is_no_clean_result(world, base):
    with_checks(world, NO_ANY)
    assert "fetch-depth: 0" in world.refused("check", f"--base={base}")


def test_a_shallow_clone_is_no_clean_result(world):
    with_checks(world, NO_ANY)
    world.commit()
    world.git("clone", "-q", "--depth=1", world.project.as_uri(), "../shallow")
    assert "git fetch --unshallow" in world.at(world.home / "shallow").refused("check", "--base", "origin/topic")


def test_a_checkout_without_its_lessons_is_no_clean_result(world):
    with_checks(world, NO_ANY)
    world.git("sparse-checkout", "set", "src")
    assert "git sparse-checkout add" in world.refused("check")


def test_a_folder_that_is_no_repository_is_refused(world):
    assert "not in a git repository" in world.at(world.root / "plain").refused("check")


def test_a_missing_message_file_is_refused(world):
    assert "--message" in world.refused("check", "--message", "nowhere")


@pytest.mark.extended
def test_the_workflow_in_the_docs_passes_actionlint(world):
    page = (REPO / "docs" / "teams.md").read_text(encoding="utf-8")
    (workflow,) = [block.partition("```")[0] for block in page.split("```yaml\n")[1:] if "runs-on:" in block]
    done = world.spawn(tool("actionlint", "actionlint/bin/actionlint"), "-", stdin=workflow)
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.extended
def test_pre_commit_runs_both_hooks_from_a_git_url(world, tmp_path):
    source = world.at(world.root / "oncetold")
    for name in filter(None, world.git("-C", REPO, "ls-files", "-co", "--exclude-standard", "-z").stdout.split("\0")):
        if not name.startswith(("tests/", "evals/")) and (REPO / name).is_file():
            shutil.copy(REPO / name, source.write(name, ""))
    source.git("init", "-q")
    source.commit()
    revision = source.git("rev-parse", "HEAD").stdout.strip()
    hooks = [{"id": "oncetold"}, {"id": "oncetold-message"}]
    config = {"repos": [{"repo": source.project.as_uri(), "rev": revision, "hooks": hooks}]}
    world.write(".pre-commit-config.yaml", json.dumps(config))
    with_checks(world, NO_ANY, PREFIXED)
    world.env.update({name: value for name, value in os.environ.items() if name.startswith(("PIP_", "SSL_"))})
    install = ("install", "--install-hooks", "-t", "pre-commit", "-t", "commit-msg")
    installed = world.spawn(sys.executable, "-m", "pre_commit", *install)
    assert installed.returncode == 0, installed.stdout

    world.write("src/old.ts", OLD + "x as any\n")
    assert "src/old.ts:5: error" in world.git("commit", "-am", "fix: it", check=False).stderr
    world.write("src/old.ts", OLD + "x\n")
    assert "COMMIT_EDITMSG:1: error" in world.git("commit", "-am", "stuff", check=False).stderr
    world.git("commit", "-am", "fix: it")
    assert world.git("log", "--format=%s", "main..").stdout == "fix: it\n"
