import os
import subprocess

import pytest

from oncetold.core import dates

PNPM = "no, I meant pnpm"


def test_subfolders_and_worktrees_are_read_and_lookalikes_are_not(world, transcript, counts):
    tree = world.home / "elsewhere"
    world.commit()
    world.git("worktree", "add", "-q", tree)
    world.at(world.project / "vendor").git("init", "-q")
    for cwd in (world.project, world.project / "admin", tree, tree / "gone"):
        transcript(cwd=cwd).told("ours")
    for cwd in (world.home / "project-admin", world.root / "home-project", world.project / "vendor"):
        transcript(cwd=cwd).told("theirs", "theirs")
    assert counts() == (4, 0, 0)
    assert world.at(tree).json("scan")["turns"] == 4


@pytest.mark.skipif(os.name == "nt", reason="the path is too long for Windows")
def test_a_folder_name_that_was_cut(world, transcript):
    ours, theirs = (world.home / ("long" * 50) / name for name in ("shop", "blog"))
    transcript(cwd=ours).told("ours")
    transcript(cwd=theirs).told("theirs", "theirs")
    assert world.at(ours).json("scan")["turns"] == 1


def test_since_takes_a_date_or_an_age(transcript, counts):
    lines = transcript()
    for days in (50, 20, 1):
        lines.at = dates.stamp(days)
        lines.told("next")
    assert [counts("--since", since)[0] for since in ("2020-01-01", "30d", dates.today(2), "1h")] == [3, 2, 1, 0]


@pytest.mark.parametrize("since", ["soon", "2026-13-45", "01/02/2026", "30", "", "9" * 30 + "d"])
def test_a_bad_since_is_refused(world, since):
    assert "30d" in world.refused("scan", "--since", since)


def test_a_missing_file_is_refused_before_anything_is_stored(world, samples):
    assert "gone.jsonl" in world.refused("scan", samples, "gone.jsonl")
    assert world.json("signals") == []


@pytest.mark.parametrize(("opening", "turns"), [("[]", 2), ('["half', 1)])
def test_an_odd_file_of_the_clients_costs_no_other(transcript, counts, opening, turns):
    odd = transcript()
    odd.path.write_text(f"{opening}\n")
    odd.told(PNPM)
    transcript().told(PNPM)
    assert counts() == (turns, 0, 0)


def test_no_transcripts(world):
    assert "no transcripts" in world.out("scan")


def test_memory_offers_feedback_notes_from_the_main_checkout_and_changes_none(world, transcript):
    memory = transcript().told("next").path.parent / "memory"
    notes = {
        "tabs.md": "---\r\nname: tabs\r\ntype: feedback\r\n---\r\nIndent with tabs.\r\n",
        "utc.md": "---\nname: utc\nmetadata:\n  kind: note\n  type: 'feedback'\n---\n\nStore times in UTC.\n",
        "role.md": "---\ntype: user\ndescription: gives feedback\n---\ntype: feedback\n",
        "MEMORY.md": "- [tabs](tabs.md)\n",
    }
    memory.mkdir()
    for name, text in notes.items():
        (memory / name).write_bytes(text.encode())
    world.commit()
    world.git("worktree", "add", "-q", world.home / "tree")
    tree = world.at(world.home / "tree")
    assert tree.json("scan")["candidates"] == []
    offered = {(found["kind"], found["quote"]) for found in tree.json("scan", "--memory")["candidates"]}
    assert offered == {("memory", "Indent with tabs."), ("memory", "Store times in UTC.")}
    assert world.json("scan", "--memory")["new_signals"] == 0
    assert {path.name: path.read_bytes().decode() for path in memory.iterdir()} == notes


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("flags", [[], ["-S", "-I"]], ids=["with rich", "with no libraries"])
def test_a_terminal_gets_a_progress_bar_if_rich_is_there(world, transcript, flags):
    transcript().told(PNPM)
    ours, theirs = os.openpty()
    argv, env = [world.python, *flags, world.launcher, "scan"], {**world.env, "TERM": "xterm"}
    done = subprocess.run(argv, cwd=world.project, env=env, stdout=subprocess.PIPE, stderr=theirs, timeout=60)
    os.write(theirs, b"end")
    shown = os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)
    assert PNPM.encode() in done.stdout
    assert (b"Reading transcripts" in shown) == (not flags)
    assert world.run("scan").stderr == ""
