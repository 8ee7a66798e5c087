"""`oncetold uninstall`"""

from __future__ import annotations

import argparse

from oncetold.commands.install import configure
from oncetold.install import plugin

__all__ = ["configure", "run"]


def run(args: argparse.Namespace) -> None:
    plugin.unregister(plugin.find_client(args.claude))
    print("Uninstalled. Your lessons, rules and run records are all still there.")
