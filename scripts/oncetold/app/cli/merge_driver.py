"""`oncetold merge-driver`"""

from __future__ import annotations

import argparse
import os
import subprocess

from oncetold.app.install import team
from oncetold.core import files
from oncetold.core.errors import Problem, Stale
from oncetold.core.project import find_project
from oncetold.core.text import TextFile
from oncetold.lessons import merging, sharing
from oncetold.lessons.entries import Entry, id_stem, renamed
from oncetold.proposals.changes import ApplyContext

_INCOMING = "GITHEAD_"  # a merge, but not a rebase, names the other commit in a variable that starts so


def configure_merge_driver(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("versions", nargs="*", metavar="BASE OURS THEIRS", help="as git passes them")
    parser.add_argument("--install", action="store_true", help="switch it on in this clone")
    parser.add_argument(
        "--shared", action="store_true", help="the files are instructions, which may hold shared lessons"
    )


def run_merge_driver(args: argparse.Namespace) -> int:
    if args.install:
        team.install_driver(find_project())
        print("Git will now merge this clone's lesson files entry by entry.")
        return 0
    if len(args.versions) != 3:
        raise Problem("git runs this with three files; to switch it on, run `oncetold merge-driver --install`")
    if args.shared:
        return _merge_instructions(*args.versions)
    base, ours, theirs = (TextFile(files.read(path) or b"") for path in args.versions)
    if merging.disagree(ours.text, theirs.text, base.text):
        _merge_as_git_does(*args.versions)
        return 1
    merged = merging.merge(*_with_unique_ids(ours.text, theirs.text, base.text), base.text)
    with open(args.versions[1], "wb") as file:
        file.write(ours.encode(merged))
    return 0


def _merge_as_git_does(base: str, ours: str, theirs: str) -> int:
    labels = ("-L", "ours", "-L", "base", "-L", "theirs")
    return min(1, abs(subprocess.run(["git", "merge-file", *labels, ours, base, theirs]).returncode))


def _merge_instructions(*paths: str) -> int:
    """Gives each version the merged block, and leaves the user's own text to git, conflicts and all."""
    versions = [TextFile(files.read(path) or b"") for path in paths]
    try:
        texts = _with_merged_blocks(*(version.text for version in versions))
    except Stale:  # damaged markers: there is no telling whose text is whose
        return _merge_as_git_does(*paths)
    if all(version.can_hold(text) for version, text in zip(versions, texts)):
        for path, version, text in zip(paths, versions, texts):
            with open(path, "wb") as file:
                file.write(version.encode(text))
    return _merge_as_git_does(*paths)


def _with_merged_blocks(base: str, ours: str, theirs: str) -> tuple[str, str, str]:
    if not (sharing.is_tidy(ours) and sharing.is_tidy(theirs)):
        return base, ours, theirs
    items = sharing.merged_items(*map(sharing.items_in, (ours, theirs, base)))
    if sharing.blocks_in(base):
        base = sharing.rewritten(base, items)
    return base, sharing.rewritten(ours, items), sharing.rewritten(theirs, items)


def _with_unique_ids(ours: str, theirs: str, base: str) -> tuple[str, str]:
    """A driver sees one file, so a lesson that another file cites keeps its id. If both are cited, a repair does it."""
    desk = ApplyContext(find_project(), also_taken=ours + theirs)
    own, other = merging.by_name(ours, base), merging.by_name(theirs, base)
    holders = {entry.id: name for name, entry in own.items()}
    inherited = merging.by_name(base, base)
    incoming = next((name.removeprefix(_INCOMING) for name in os.environ if name.startswith(_INCOMING)), "")
    for name, entry in other.items():
        if name in own or name in inherited or holders.get(entry.id) in inherited.keys() - other.keys():
            continue  # one lesson, reworded on one side
        if not entry.id or entry.id not in holders:
            continue
        if not _is_cited_elsewhere(entry, incoming):
            theirs = renamed(theirs, entry.id, desk.next_id(id_stem(entry.id), personal=False))
        elif not _is_cited_elsewhere(own[holders[entry.id]], "HEAD"):
            ours = renamed(ours, entry.id, desk.next_id(id_stem(entry.id), personal=False))
    return ours, theirs


def _is_cited_elsewhere(entry: Entry, commit: str) -> bool:
    if entry.status == "promoted" or not commit:
        return entry.status == "promoted"
    search = ["git", "grep", "-lwF", "-e", entry.id or "", commit, "--", "*.md"]
    return len(subprocess.run(search, capture_output=True).stdout.splitlines()) > 1
