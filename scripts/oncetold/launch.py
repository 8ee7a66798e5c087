"""Sends a hook straight to its handler, before the command line's slower imports."""

import gc
import os
import sys


def main() -> int:
    if os.name == "posix" and sys.getfilesystemencoding() != "utf-8" and not sys.flags.utf8_mode:
        # The client sends paths as UTF-8, whatever the locale says.
        isolation = ["-S", "-I"] if sys.flags.isolated else []
        os.execv(sys.executable, [sys.executable, *isolation, "-X", "utf8", *sys.argv])
    gc.disable()  # the process is short, and collecting while a large library is parsed doubles its time
    if sys.argv[1:] == ["hook"]:
        from oncetold.hooks.dispatch import answer_client

        answer_client()
        os._exit(0)  # all is written; tearing the interpreter down would cost a tenth of the hook's time
    if sys.argv[1:] == ["codex-dialog"]:
        from oncetold.clients.codex_server import serve

        gc.enable()
        serve()
        return 0
    from oncetold.commands.cli import run

    arguments = sys.argv[1:]
    if arguments[:1] == ["--escaped"]:  # see install/calls.py
        from urllib.parse import unquote

        arguments = [unquote(argument.removesuffix(".")) for argument in arguments[1:]]
    return run(arguments)
