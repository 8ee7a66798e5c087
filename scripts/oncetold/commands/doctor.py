"""`oncetold doctor`"""

from __future__ import annotations

import argparse

from oncetold.base.project import find_project
from oncetold.commands.streams import print_lines
from oncetold.install import team
from oncetold.reports import health
from oncetold.reports.installation import installation
from oncetold.stores.lessons import Library


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--check", action="store_true", help="for CI: exit 1 on markers, duplicate ids or a secret")


def run(args: argparse.Namespace) -> int:
    project = find_project()
    if args.check:
        faults = health.committed_faults(Library(project, partial=True))
        print_lines(faults or ["The lesson files are sound."])
        return 1 if faults else 0
    findings = [*installation(project), *health.stores(project), *team.findings(project)]
    print_lines([f"{'ok ' if is_well else 'FIX'} {line}" for is_well, line in findings])
    return 0
