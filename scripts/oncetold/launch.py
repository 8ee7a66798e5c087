"""Sends a hook straight to its handler, before the command line's slower imports."""

import gc
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec, SourceFileLoader
else:  # importlib itself is a slow import
    ModuleSpec, SourceFileLoader = type(__spec__), type(__loader__)


class _OwnModules:
    """Goes straight to this package's files. The usual search lists each folder, a fifth of a hook's imports."""

    @staticmethod
    def find_spec(name: str, path: "Sequence[str] | None" = None, target: object = None) -> "ModuleSpec | None":
        if not (path and name.startswith("oncetold.")):
            return None
        stem = f"{path[0]}{os.sep}{name.rpartition('.')[2]}"
        is_package = os.access(stem, os.F_OK)
        file = f"{stem}{os.sep}__init__.py" if is_package else f"{stem}.py"
        spec = ModuleSpec(name, SourceFileLoader(name, file), origin=file)
        spec.has_location = True
        spec.cached = ""  # the loader works it out for itself
        spec.submodule_search_locations = [stem] if is_package else None
        return spec


def main() -> int:
    if os.name == "posix" and sys.getfilesystemencoding() != "utf-8" and not sys.flags.utf8_mode:
        # The client sends paths as UTF-8, whatever the locale says.
        isolation = ["-S", "-I"] if sys.flags.isolated else []
        os.execv(sys.executable, [sys.executable, *isolation, "-X", "utf8", *sys.argv])
    gc.disable()  # the process is short, and collecting while a large library is parsed doubles its time
    if sys.argv[1:] == ["hook"]:
        sys.meta_path.insert(0, _OwnModules)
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
