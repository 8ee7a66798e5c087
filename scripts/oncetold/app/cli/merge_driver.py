"""`oncetold merge-driver`: git runs it to merge a lesson file, in the clones where it is switched on."""

from __future__ import annotations

import argparse
import os
from contextlib import suppress
from pathlib import Path

from oncetold.app.install import team
from oncetold.core import files
from oncetold.core.errors import Problem, Stale
from oncetold.core.git import GitError, run_git
from oncetold.core.project import find_project
from oncetold.core.text import TextFile
from oncetold.lessons import block, merging


def configure_merge_driver(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("versions", nargs="*", metavar="BASE OURS THEIRS", help="as git passes them")
    parser.add_argument("--install", action="store_true", help="switch it on in this clone")
    parser.add_argument("--marker-size", type=int, default=7, metavar="N", help="the length of a conflict marker")
    parser.add_argument("--shared", action="store_true", help="an instruction file, as clones set up by 0.2.0 say")


def run_merge_driver(args: argparse.Namespace) -> int:
    if args.install:
        team.install_driver(find_project())
        print("Git will now merge this clone's lesson files entry by entry.")
        return 0
    if len(args.versions) != 3:
        raise Problem("git runs this with three files; to switch it on, run `oncetold merge-driver --install`")
    versions = [TextFile(files.read(path) or b"") for path in args.versions]
    base, ours, theirs = (version.text for version in versions)
    if args.shared:
        _settle_the_block(args.versions, versions)
    elif not merging.disagree(ours, theirs, base):
        merged = merging.merge(ours, theirs, base)
        if versions[1].can_hold(merged):
            Path(args.versions[1]).write_bytes(versions[1].encode(merged))
            return 0
    return _merge_as_git_does(args.versions, args.marker_size)


def _settle_the_block(paths: list[str], versions: list[TextFile]) -> None:
    with suppress(Stale):  # damaged markers: there is no telling whose text is whose
        texts = block.with_merged_blocks(*(version.text for version in versions))
        if all(version.can_hold(text) for version, text in zip(versions, texts)):
            for path, version, text in zip(paths, versions, texts):
                Path(path).write_bytes(version.encode(text))


def _merge_as_git_does(paths: list[str], marker_size: int) -> int:
    base, ours, theirs = paths
    options = (f"--marker-size={marker_size}", "-L", "ours", "-L", "base", "-L", "theirs")
    try:
        run_git(os.getcwd(), "merge-file", *options, "--", ours, base, theirs, seconds=60)
    except GitError:  # it has marked the conflicts
        return 1
    return 0
