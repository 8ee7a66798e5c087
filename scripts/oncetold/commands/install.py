"""`oncetold install`"""

from __future__ import annotations

import argparse
import sys

from oncetold.install import libraries, plugin


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--claude", default="claude", metavar="PATH", help="the Claude Code program, if not on the PATH"
    )


def run(args: argparse.Namespace) -> None:
    client = plugin.find_client(args.claude)
    libraries.ensure()
    plugin.register(client)
    print(f"Installed, with the hooks pinned to {sys.executable}. Start a new Claude Code session.")
