"""git is run with a time limit and no program of the repository's, and its refusals are named."""

import os
import subprocess

import pytest

from oncetold.core.git import GitError, IgnoreRules, NoRepository, ask_git, run_git


def git(folder, *arguments):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
    subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True)


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    folder = tmp_path / "shop"
    folder.mkdir()
    (folder / "a.txt").write_text("one\n")
    (folder / ".gitattributes").write_text("*.txt filter=my.own diff=own\n")
    git(folder, "init")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "First")
    return folder


def test_no_program_of_the_repository_runs(repository, tmp_path):
    trace = tmp_path / "ran"
    program = repository / ".git" / "hooks" / "post-index-change"
    program.parent.mkdir(exist_ok=True)
    program.write_text(f"#!/bin/sh\necho $0 $* >> '{trace}'\n")
    program.chmod(0o755)
    for key in ("core.fsmonitor", "filter.my.own.clean", "filter.my.own.smudge", "diff.own.textconv", "diff.external"):
        git(repository, "config", key, str(program))
    git(repository, "config", "filter.my.own.required", "true")
    (repository / "a.txt").write_text("two\n")
    folder = str(repository)

    assert run_git(folder, "status", "--porcelain") == b" M a.txt\n"
    assert b"+two" in run_git(folder, "--literal-pathspecs", "-c", "color.ui=never", "diff", "HEAD")
    assert b"+one" in run_git(folder, "log", "--patch")
    assert b"two" in run_git(folder, "blame", "a.txt")
    assert run_git(folder, "cat-file", "--filters", "HEAD:a.txt") == b"one\n"
    run_git(folder, "add", "a.txt")
    assert not trace.exists()


def test_the_environment_is_left_alone(repository):
    before = dict(os.environ)
    run_git(str(repository), "status")
    assert dict(os.environ) == before


def test_a_status_up_to_the_worst_is_an_answer(repository):
    assert run_git(str(repository), "config", "no.such", worst_status=1) == b""
    assert ask_git(str(repository), "config", "no.such") is None


def test_a_failure_quotes_git(repository):
    with pytest.raises(GitError, match=r"fatal: .*nowhere"):
        run_git(str(repository), "log", "nowhere")


def test_a_folder_in_no_repository_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    with pytest.raises(NoRepository, match="git init"):
        run_git(str(tmp_path), "status")


def test_a_patch_is_plain_whatever_colours_the_user_likes(repository):
    git(repository, "config", "color.diff", "always")
    assert b"\n+one\n" in run_git(str(repository), "log", "--patch")


def test_a_repository_of_another_user_is_named_with_the_cure(repository, monkeypatch):
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    with pytest.raises(GitError, match=r"git config --global --add safe.directory"):
        run_git(str(repository), "status")


def test_a_git_in_the_project_is_not_taken_for_the_installed_one(repository, monkeypatch):
    (repository / "git").touch(0o755)
    monkeypatch.chdir(repository)
    monkeypatch.setenv("PATH", ".")
    with pytest.raises(GitError, match="not installed"):
        run_git(str(repository), "status")


def test_a_git_that_hangs_is_given_up(tmp_path, monkeypatch):
    (tmp_path / "git").write_text("#!/bin/sh\nexec sleep 30\n")
    (tmp_path / "git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    with pytest.raises(GitError, match="timed out"):
        run_git(str(tmp_path), "status", seconds=0.1)
    with IgnoreRules(str(tmp_path), seconds=0.1) as is_ignored:
        assert not is_ignored("a.log")


def test_ignore_rules_answer_on_after_a_path_that_git_refuses(repository):
    (repository / ".gitignore").write_text("*.log\n!kept.log\n")
    with IgnoreRules(str(repository)) as is_ignored:
        answers = [is_ignored(path) for path in ("a.log", "kept.log", "../outside.log", "b/c.log", "a.txt")]
    assert answers == [True, False, False, True, False]
