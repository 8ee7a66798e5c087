"""Everyday ways of committing: in parts, by amending, from a patch, in a worktree and through a conflict."""

import os

import pytest

from support.disk import ANY, COMMIT, FINE, GENERATED, NO_ANY, STOP, TESTS_FIRST, by_hand, typed
from support.world import reason

pytestmark = pytest.mark.skipif(os.name == "nt", reason="runs POSIX commands")

CART, API = "src/cart.ts", "src/generated/api.ts"
CHANGELOG = {**TESTS_FIRST, "needs": {"changed": ["CHANGELOG.md"]}}
NO_NOTES = {"on": "edit", "paths": ["*.md"], "new": True}


def run(script, **more):
    return {"run": script, **more}


def on_a_branch(text, name=CART):
    script = f"git switch -qc theirs; echo '{text}' >> {name}; git commit -qam theirs; git switch -q main"
    return {"user_runs": script}


STAGE, TAKE_OUT = run("git add -A"), run(f"perl -ni -e 'print unless /any/' {CART}")
AS_STAGED, AMEND = "git commit -m 'Add a thing'", "git commit -qa --amend --no-edit"
WITH_AN_ENTRY = (typed(FINE), typed("x", "CHANGELOG.md"), run("git add -A && git commit -qm work"), STOP)
MAIL, APPLY = {"user_runs": "git format-patch -1 --stdout theirs > ../mail"}, run("git am -q ../mail")
XARGS = "git ls-files 'src/c*.ts' | xargs perl -pi -e 's/total/{}/'"
PULL = "git pull -q . theirs"
UNDO = run("git reset --soft HEAD~")
BESIDE_A_WORKTREE = (run("git worktree add -q ../linked"), {"edit": CART}, {"edit": "../linked/README.md"})
COMMIT_THERE = run("git -C ../linked commit -qam docs")
STORIES = {
    "staged, and mended with -a": (NO_ANY, "pass", typed(ANY), STAGE, TAKE_OUT, COMMIT),
    "staged, and staged again": (NO_ANY, "pass", typed(ANY), STAGE, TAKE_OUT, f"git add src && {AS_STAGED}"),
    "staged, and committed by name": (NO_ANY, "pass", typed(ANY), STAGE, TAKE_OUT, f"{AS_STAGED} {CART}"),
    "the user's staged line": (NO_ANY, "pass", by_hand(ANY), STAGE, TAKE_OUT, typed(FINE), AS_STAGED),
    "a staged file that is deleted": (NO_NOTES, "deny", typed("x", "N.md"), STAGE, run("rm N.md"), AS_STAGED),
    "a renamed file is not new": (NO_NOTES, "pass", run("git mv README.md INTRO.md"), run(COMMIT), STOP),
    "unless it comes from other paths": (NO_NOTES, "deny", f"mv {CART} NOTES.md"),
    "nor does it owe anything": ({**CHANGELOG, "new": True}, "pass", run(f"git mv {CART} src/b.ts"), COMMIT),
    "a rebase through a conflict": (
        *(NO_ANY, "pass", on_a_branch(ANY), typed(FINE), run(COMMIT), run("git rebase theirs", exit=1)),
        *(
            run(f"perl -ni -e 'print unless /^[<=>]/' {CART}"),
            STAGE,
            run("GIT_EDITOR=true git rebase --continue"),
            STOP,
        ),
    ),
    "a mailed patch": (NO_ANY, "deny", on_a_branch(ANY), MAIL, APPLY, STOP),
    "a mailed patch to generated code": (GENERATED, "deny", on_a_branch(FINE, API), MAIL, APPLY, STOP),
    "a harmless mailed patch": (NO_ANY, "pass", on_a_branch(FINE), MAIL, by_hand(ANY, "a.ts"), APPLY, STOP),
    "xargs after a pull": (NO_ANY, "deny", on_a_branch(FINE), run(f"{PULL} && {XARGS.format('a: any')}"), STOP),
    "xargs on a pulled file": (NO_ANY, "pass", on_a_branch(ANY), run(f"{PULL} && {XARGS.format('sum')}"), STOP),
    "xargs beside a pulled file": (
        *(GENERATED, "pass", on_a_branch(FINE, API), typed(FINE), run(COMMIT)),
        *(run(f"{PULL} --rebase && {XARGS.format('sum')}"), STOP),
    ),
    "amending a commit with an entry": (CHANGELOG, "pass", *WITH_AN_ENTRY, typed(FINE), run(AMEND), STOP),
    "in the call that edits": (CHANGELOG, "pass", *WITH_AN_ENTRY, run(f"{typed(FINE)['run']}\n{AMEND}"), STOP),
    "amending one without": (CHANGELOG, "deny", typed(FINE), AMEND),
    "a new commit after one with an entry": (CHANGELOG, "deny", *WITH_AN_ENTRY, typed(FINE), COMMIT),
    "an entry whose commit was taken back": (CHANGELOG, "pass", *WITH_AN_ENTRY, UNDO, typed(FINE), COMMIT),
    "an edit in another worktree": (TESTS_FIRST, "pass", *BESIDE_A_WORKTREE, COMMIT_THERE),
    "is still owed in its own": (TESTS_FIRST, "deny", *BESIDE_A_WORKTREE, COMMIT_THERE, COMMIT),
    "an amendment needs its tests": (TESTS_FIRST, "deny", typed(FINE), AMEND),
    "a generator's output": (GENERATED, "pass", run(f"pnpm codegen > {API}"), STOP),
    "through a runner and a formatter": (GENERATED, "pass", f"npx openapi-typescript a.yml | prettier > {API}"),
    "a script's output": (GENERATED, "pass", f"python3 tools/gen.py > {API}"),
    "typed code's output": (GENERATED, "deny", f"python3 -c 'print(1)' > {API}"),
    "typed text through a program": (GENERATED, "deny", f"echo eAo= | base64 -d > {API}"),
    "output that is appended": (GENERATED, "deny", f"date-stamp >> {API}"),
    "output outside the project": ({"on": "edit", "paths": ["~/.zshrc"]}, "deny", "starship init zsh > ~/.zshrc"),
}


@pytest.mark.parametrize("name", STORIES)
def test_a_story_ends_as_written(scene_with, name):
    check, result, *steps = STORIES[name]
    assert scene_with(check).play(*steps) == result


def test_a_line_that_is_only_staged_is_named_as_such(scene_with):
    scene = scene_with(NO_ANY)
    assert scene.play(typed(ANY), STAGE, TAKE_OUT, AS_STAGED) == "deny"
    assert f"still staged: {CART}:" in reason(scene.reply)
