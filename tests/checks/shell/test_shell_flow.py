"""What the parser keeps about each command: folder, text, message, and how long its success is certain."""

import random

import pytest

from oncetold.checks.effects import EVERY_BRANCH, message_of, pushed_branches
from oncetold.checks.shell.parser import commands_in


def named(script, program="x", powershell=False):
    return next(command for command in commands_in(script, powershell) if command.words[0] == program)


def runs(script, pattern, powershell=False):
    return any(command.matches(pattern) for command in commands_in(script, powershell))


@pytest.mark.parametrize(
    ("script", "folder"),
    [
        ("cd a && cd b; x", "a/b"),
        ("(cd a && y); x", ""),
        ("y $(cd a; pwd) && x", ""),
        ("cd a | y; x", ""),
        ("cd a & x", ""),
        ("cd a; cd /b; cd -; x", "a"),
        ("pushd a; y; popd; x", ""),
        ("cd; x", "~"),
        ("cd a; bash -c 'cd b && x'", "a/b"),
        ("f() { cd b; x; }; cd a; f", "a/b"),
    ],
)
def test_the_folder(script, folder):
    assert named(script).folder == folder


@pytest.mark.parametrize(
    ("script", "is_certain_at_y", "is_proved"),
    [
        ("x && y", True, True),
        ("x && z && y;", True, True),
        ("x; y", False, False),
        ("x\ny", False, False),
        ("x || y", False, False),
        ("x || exit 1; y", True, True),
        ("x && z || exit\nz; y", True, True),
        ("x || exit 0; y", False, False),
        ("x || exit 1 | z; y", False, False),
        ("x || exit 1 & y", False, False),
        ("(x || exit 1); y", False, False),
        ("z || x || exit 1; y", False, False),
        ("x; z || exit 1; y", False, False),
        ("set -e; x; y", False, False),
        ("x && y || z", True, False),
        ("z || x && y", False, False),
        ("x && (z || y)", True, True),
        ("(z; x) && y", True, True),
        ("(x; z) && y", False, False),
        ("! x && y", False, False),
        ("x & y", False, False),
        ("if x; then y; fi", True, False),
        ("if x; then z; else y; fi", False, False),
        ("z $(x) && y", False, False),
        ("timeout 5 bash -c 'z; x' && y", True, True),
        ("bash -c 'x; z' && y", False, False),
        ("f() { x; }; f && y", True, True),
        ("x; f() { z; }; y", False, False),
    ],
)
def test_how_long_success_is_certain(script, is_certain_at_y, is_proved):
    until = named(script).certain_until
    place_of_y = [command.words[0] for command in commands_in(script)].index("y")
    assert (until is None or place_of_y < until) == is_certain_at_y
    assert (until is None) == is_proved


@pytest.mark.parametrize(
    ("script", "is_hidden"),
    [
        ("x | tail", True),
        ("(z && x) | tail", True),
        ("z | x", False),
        ("set -euo pipefail; x | tail", False),
        ("set -o pipefail; set +o pipefail; x | tail", True),
        ("bash -o pipefail -c 'x | tail'", False),
    ],
)
def test_a_pipe_hides_the_result_without_pipefail(script, is_hidden):
    assert named(script).is_hidden_by_pipe == is_hidden


@pytest.mark.parametrize(
    ("script", "text"),
    [
        ("z && A=1 sudo x 'a b' 2>&1|head -3 >log; y", "A=1 sudo x a b 2>&1 | head -3 > log"),
        ("A=1 bash -c 'y; x 1' | cat", "A=1 bash -c x 1 | cat"),
        ("export A=1; x; export B=2", "x\nexport A=1"),
        ("x <<E\none\nE", "x\none"),
        ("x \"$(cat <<'E'\none\nE\n)\"", "x one"),
    ],
)
def test_the_text(script, text):
    assert named(script).text == text


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("git -C a commit -qam one --message=two", ("one\n\ntwo", True)),
        ("git commit -m 'costs $5'", ("costs $5", True)),
        ("git commit -F - <<E\none\nE", ("one", True)),
        ("gh pr create --body two -t one", ("one\n\ntwo", True)),
        ("gh pr edit 3 --body two", ("two", False)),
        ('git commit -m "fix: $WHAT"', None),
        ("git commit -F notes.txt", None),
        ("git commit --amend", None),
        ("git commit --amend --no-edit --trailer a:b", ("a:b", False)),
        ("git commit --squash HEAD -m more", ("more", False)),
        ("git commit -F msg.txt", ("filed", True)),
        ("git commit --file=msg.txt --trailer a:b", ("filed\n\na:b", True)),
        ("git commit -F - < msg.txt", ("filed", True)),
        ("cat msg.txt | git commit -F -", ("filed", True)),
        ('git commit -m "fix: $(cat msg.txt)"', ("fix: filed", True)),
        ('git commit -m "$(cat notes.txt)"', None),
        ("gh pr create -t one --body-file msg.txt", ("one\n\nfiled", True)),
    ],
)
def test_the_message(script, message):
    assert message_of(commands_in(script)[-1], {"msg.txt": "filed\n"}.get) == message


@pytest.mark.parametrize(
    ("arguments", "branches"),
    [
        ("", ["upstream"]),
        ("-o ci.skip origin", ["upstream"]),
        ("-u origin HEAD", ["here"]),
        ('origin "$(git branch --show-current)"', ["here"]),
        ("-u origin topic/labels v1.2.0", ["topic/labels", "v1.2.0"]),
        ("origin +topic:refs/heads/main", ["main"]),
        ("origin main:topic", ["topic"]),
        ("origin :main", ["main"]),
        ("origin --delete main", ["main"]),
        ("origin refs/tags/main tag main", []),
        ("--tags", []),
        ("-n origin main", []),
        ("--recurse-submodules check origin", ["upstream"]),
        ("--all", [EVERY_BRANCH]),
        ("--mirror backup", [EVERY_BRANCH]),
        ("origin $BRANCH", None),
    ],
)
def test_where_a_push_lands(arguments, branches):
    assert pushed_branches(commands_in(f"git push {arguments}")[-1], "here", lambda _: "upstream") == branches


@pytest.mark.parametrize(
    ("pattern", "stopped", "spared"),
    [
        ("git push", "git -C api push", "git stash push"),
        ("git push", "rtk git push", "git checkout -b push"),
        ("git push", "devbox run git push", "git -C push status"),
        ("git push", "nix develop .#ci -c git push", "nix build git push"),
        ("npm install", "npm --prefix web install", "npm exec playwright install"),
        ("pnpm test", "pnpm --filter web test", "pnpm add test"),
        ("git push", 'g() { git "$1"; }; g push', 'g() { git "$2"; }; g push pull'),
        ("git push", 'G=git; g() { $G pu"$1"; }; g sh', "f() { shift; }; g() { git push; }"),
        ("make test", "make lint test", "make tests"),
        ("git push -f", "git push -uf", "git push --follow-tags"),
        ("git commit -n", "git commit -nmdone", "git commit -uno -am'done'"),
        ("git commit --no-verify", "git commit -m -m --no-verify", "git commit -m '--no-verify'"),
        ("git commit -n", "git commit -mtrim -n", "git commit -am -n"),
        ("git merge --no-verify", "git merge -m a --no-verify b", "git merge --message --no-verify b"),
        ("git commit -m wip", "git commit -m wip", "git commit -m done"),
        ("rm -rf", "rm -fvr a", "rm -r a"),
        ("rm -r -f", "rm -rf a", "rm -f a"),
        ("kubectl --context prod", "kubectl get pods --context=prod", "kubectl --context=dev get pods"),
        ("bun run test*", "bun run test:unit", "bun run pretest"),
        ("git push *:main", "git push origin HEAD:main", "git push origin HEAD:maintenance"),
        (r"git add \*", "git add *", "git add a"),
        ("x.sh", "bash -e tools/x.sh", "bash -n x.sh"),
        ("python manage.py migrate", "python3 manage.py migrate", "python3 other.py migrate"),
    ],
)
def test_patterns(pattern, stopped, spared):
    assert runs(stopped, pattern)
    assert not runs(spared, pattern)


@pytest.mark.parametrize(
    "script",
    [
        "cd web; if ($?) { npm install zod }",
        "& npm install",
        "& 'C:\\Program Files\\nodejs\\npm.cmd' install",
        "$out = npm install",
        "$out=npm install 2>&1",
        "[string]$out = NPM install",
        "try { npm install } catch { exit 1 }",
        "foreach ($p in $all) {\r\n  npm install $p\r\n}",
        "$all | ForEach-Object { npm install $_ }",
        'Write-Host "got $(npm install)"',
        "if (-not (Test-Path a)) { npm `\n install }",
        "cmd /c npm install",
        "Invoke-Expression 'npm install'",
        "$env:CI = 'true'; npm install > $null",
    ],
)
def test_powershell_runs_it(script):
    assert runs(script, "npm install", powershell=True)


@pytest.mark.parametrize(
    "script",
    [
        "Write-Host 'it''s; npm install'",
        'git commit -m "a `"; npm install"',
        "# npm install",
        "<# a\nnpm install #> ls",
        "$text = @'\nnpm install\n'@",
        "$text = 'npm install'",
        "'npm' -eq 'install'",
        "Select-String -Pattern 'npm install' -Path a\\b.md",
    ],
)
def test_powershell_only_mentions_it(script):
    assert commands_in(script, True)
    assert not runs(script, "npm install", powershell=True)


def test_powershell_keeps_folder_success_and_cmdlets():
    script = "Set-Location a\\b; x; if ($?) { Remove-Item -Recurse -Path 'c\\d' }"
    assert named(script, powershell=True).folder == "a/b"
    assert named(script, powershell=True).certain_until is None
    assert named(script, "rm", powershell=True).words == ["rm", "-r", "c/d"]
    assert runs(script, "Remove-Item -Recurse", powershell=True)


def test_in_powershell_or_exit_shows_no_success():
    assert named("x || exit 1; y", powershell=True).certain_until == 1


def test_random_powershell_never_raises():
    pieces = [*" \n;|&(){}'\"`$@#><=.\\", "if", " in ", "$?", "@'\n", "\n'@", "x", "2>", "<#", "#>", "set-content"]
    rng = random.Random(1)
    for _ in range(5000):
        script = "".join(rng.choices(pieces, k=rng.randint(1, 10)))
        assert all(command.words for command in commands_in(script, True)), script
