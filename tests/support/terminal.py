"""Runs a command on a real pseudo-terminal."""

import os
import subprocess

import pytest


def at_a_terminal(world, *args, typing, **env):
    pty = pytest.importorskip("pty")
    keyboard, screen = pty.openpty()
    argv, env = [world.python, str(world.launcher), *args], {**world.env, "TERM": "xterm", **env}
    process = subprocess.Popen(argv, cwd=world.project, env=env, stdin=screen, stdout=screen, stderr=screen)
    os.close(screen)
    os.write(keyboard, typing.encode())
    shown = b""
    try:
        while chunk := os.read(keyboard, 4096):
            shown += chunk
    except OSError:  # how Linux says that the other end has closed
        pass
    os.close(keyboard)
    assert process.wait(30) == 0, shown
    return shown.decode()
