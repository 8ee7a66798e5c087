"""Runs the pack's entry point in this process, with the folder, environment and streams of a new one."""

import io
import os
import subprocess
import sys
import tempfile
from unittest import mock

from oncetold import launch


def run_in_process(argv, arguments, stdin, folder, env):
    streams = {
        "stdin": _input(stdin),
        "stdout": io.TextIOWrapper(io.BytesIO(), encoding="utf-8"),
        "stderr": io.TextIOWrapper(io.BytesIO(), encoding="utf-8"),
    }
    before = os.getcwd()
    with (
        mock.patch.dict(os.environ, env, clear=True),
        mock.patch.multiple(sys, argv=["oncetold", *arguments], **streams),
    ):
        os.chdir(folder)
        tempfile.tempdir = None  # it remembers TMPDIR
        try:
            status = launch.main()
        except SystemExit as stop:  # --help and --version
            status = stop.code
        finally:
            os.chdir(before)
            tempfile.tempdir = None
            streams["stdin"].close()
    return subprocess.CompletedProcess(argv, status, _written(streams["stdout"]), _written(streams["stderr"]))


def _input(data):
    """A real file, since some commands read its descriptor."""
    file = tempfile.TemporaryFile()  # noqa: SIM115
    file.write(data)
    file.seek(0)
    return io.TextIOWrapper(file, encoding="utf-8")


def _written(stream):
    stream.flush()
    return stream.buffer.getvalue()
