"""`oncetold uninstall`"""

from __future__ import annotations

import argparse

from oncetold.base.project import find_project
from oncetold.commands.install import configure
from oncetold.install import plugin, team

__all__ = ["configure", "run"]


def run(args: argparse.Namespace) -> None:
    plugin.unregister(plugin.find_client(args.claude))
    print("Uninstalled. Your lessons, rules and run records are all still there.")
    print(team.parting_advice(find_project()))
