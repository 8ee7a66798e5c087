"""`oncetold setup`"""

from __future__ import annotations

import argparse

from oncetold.base import files
from oncetold.base.errors import Problem, explain
from oncetold.base.project import find_project
from oncetold.commands.streams import warn
from oncetold.install import libraries
from oncetold.stores.drafts import kept_drafts


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = f"They go into {libraries.cache_folder()}, with pip or uv. Hooks need none of them."


def run(args: argparse.Namespace) -> None:
    libraries.ensure()
    print("The libraries are ready.")
    from oncetold.kinds.registry import stage_draft

    project = find_project()
    for path, fields in kept_drafts(project).items():
        try:
            proposal = stage_draft(project, fields)
        except Problem as error:
            warn(f"the kept draft {path} was refused: {explain(error)}")
            continue
        files.remove(path)
        print(f"Staged the kept draft. `oncetold show {proposal.id} --json` prints its question.")
