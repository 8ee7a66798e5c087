"""`oncetold uninstall`"""

from __future__ import annotations

import argparse

from oncetold.base.project import find_project
from oncetold.commands.install import configure_the_client
from oncetold.install import plugin, team


def configure(parser: argparse.ArgumentParser) -> None:
    configure_the_client(parser)


def run(args: argparse.Namespace) -> None:
    plugin.unregister(plugin.find_client(args.claude or args.client, args.client), args.client)
    print("Uninstalled. Your lessons, rules and run records are all still there.")
    print(team.parting_advice(find_project()))
