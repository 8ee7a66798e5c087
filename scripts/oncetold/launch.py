"""The one entry point. Each way in imports only its own part, since a hook runs at every tool call."""

import os
import sys


def main() -> int:
    if os.name == "posix" and sys.getfilesystemencoding() != "utf-8" and not sys.flags.utf8_mode:
        # The client sends paths as UTF-8, whatever the locale says.
        isolation = ["-S", "-I"] if sys.flags.isolated else []
        os.execv(sys.executable, [sys.executable, *isolation, "-X", "utf8", *sys.argv])
    arguments = sys.argv[1:]
    if arguments == ["hook"]:
        from oncetold.app.hooks.dispatch import answer_client

        answer_client()
        return 0
    if len(arguments) == 2 and arguments[0] == "reviewer-replies":
        from oncetold.app.hooks.reviewing import answer_module

        answer_module(arguments[1])
        return 0
    if arguments == ["codex-dialog"]:
        from oncetold.clients.codex_server import serve

        serve()
        return 0
    from oncetold.app.cli.main import run

    return run(arguments)
