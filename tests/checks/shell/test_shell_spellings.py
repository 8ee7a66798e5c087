"""The table of spellings and look-alikes, against the parser and against real bash."""

import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

from oncetold.checks.shell.command import Command
from oncetold.checks.shell.parser import commands_in

# Everything else that a row names is a stub, or is missing from the PATH.
REAL = ("bash", "sh", "cat", "env", "find", "flock", "nice", "nohup", "setsid", "stdbuf", "timeout", "xargs")
STUBS = ("npm", "pnpm", "git", "pip", "rm", "ssh", "docker", "python3", "grep", "tail", "install")
STUB = """#!/bin/sh
line=${0##*/}
for word; do line="$line\x1f$word"; done
printf '%s\x1e' "$line" >> 'LOG'
"""


class Row(NamedTuple):
    pattern: str
    script: str
    runs: bool
    confirmable: bool


def read_rows():
    rows, pattern = [], ""
    for line in Path(__file__).with_name("shell_spellings.txt").read_text(encoding="utf-8").splitlines():
        mark, _, text = line.replace("<TAB>", "\t").partition(" ")
        if mark == "=":
            pattern = text
        elif mark == "|":
            rows[-1] = rows[-1]._replace(script=f"{rows[-1].script}\n{text}")
        elif mark.startswith(("+", "-")):
            rows.append(Row(pattern, text, runs=mark.startswith("+"), confirmable="?" not in mark))
    return rows


ROWS = read_rows()


def script_of(row):
    return row.script


def bash_is_modern():
    bash = shutil.which("bash")
    return bool(bash) and subprocess.run([bash, "-c", "((BASH_VERSINFO >= 5))"], env={}).returncode == 0


@pytest.fixture
def run_in_bash(tmp_path):
    log = tmp_path / "calls.log"
    log.touch()
    for folder in ("bin", "web", "api", ".venv/bin"):
        (tmp_path / folder).mkdir(parents=True)
    for name in REAL:
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    for name in (*(f"bin/{stub}" for stub in STUBS), "deploy.sh", ".venv/bin/pip"):
        (tmp_path / name).write_text(STUB.replace("LOG", str(log)))
        (tmp_path / name).chmod(0o755)

    def run(script):
        env = {"PATH": str(tmp_path / "bin"), "HOME": str(tmp_path)}
        # Capturing the output also waits for background jobs, which hold the pipes open.
        subprocess.run(["bash", "-c", f"{script}\n\nwait"], cwd=tmp_path, env=env, input=b"", capture_output=True)
        return [Command(call.split("\x1f")) for call in log.read_text().split("\x1e") if call]

    return run


@pytest.mark.parametrize("row", ROWS, ids=script_of)
def test_the_parser_agrees_with_the_label(row):
    assert any(command.matches(row.pattern) for command in commands_in(row.script)) == row.runs


@pytest.mark.parametrize("row", [row for row in ROWS if not row.runs], ids=script_of)
def test_a_look_alike_is_understood_rather_than_given_up_on(row):
    assert commands_in(f"marker\n{row.script}")[0].words == ["marker"]


@pytest.mark.skipif(not (all(map(shutil.which, REAL)) and bash_is_modern()), reason="needs bash 5 and GNU tools")
@pytest.mark.parametrize("row", [row for row in ROWS if row.confirmable], ids=script_of)
def test_bash_agrees_with_the_label(row, run_in_bash):
    assert any(command.matches(row.pattern) for command in run_in_bash(row.script)) == row.runs
