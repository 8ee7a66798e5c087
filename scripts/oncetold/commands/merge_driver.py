"""`oncetold merge-driver`"""

from __future__ import annotations

import argparse
import os
import shlex
import subprocess

from oncetold.base import files, places
from oncetold.base.errors import Problem
from oncetold.base.project import LEARNINGS, Project, find_project
from oncetold.base.textfile import TextFile
from oncetold.gate.changes.base import Desk
from oncetold.gate.changes.text import Append
from oncetold.install.launcher import write_launcher
from oncetold.parsers import merging
from oncetold.parsers.entries import Entry, id_stem, renamed
from oncetold.stores.homes import FILES

_INCOMING = "GITHEAD_"  # a merge, but not a rebase, names the other commit in a variable that starts so
# Git takes any failure for a conflict, and leaves our side alone with no markers. So if the command is gone, or fails
# without writing, git's own merge takes over.
_DRIVER = (
    "before=$(git hash-object --stdin <%A); {launcher} merge-driver %O %A %B || "
    '{{ test "$before" = "$(git hash-object --stdin <%A)" && git merge-file -L ours -L base -L theirs %A %O %B; }}'
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("versions", nargs="*", metavar="BASE OURS THEIRS", help="as git passes them")
    parser.add_argument("--install", action="store_true", help="switch it on in this clone")


def run(args: argparse.Namespace) -> int:
    if args.install:
        _install(find_project())
        return 0
    if len(args.versions) != 3:
        raise Problem("git runs this with three files; to switch it on, run `oncetold merge-driver --install`")
    base, ours, theirs = (TextFile(files.read(path) or b"") for path in args.versions)
    if merging.disagree(ours.text, theirs.text, base.text):
        labels = ("-L", "ours", "-L", "base", "-L", "theirs")
        subprocess.run(["git", "merge-file", *labels, args.versions[1], args.versions[0], args.versions[2]])
        return 1
    merged = merging.merge(*_with_unique_ids(ours.text, theirs.text, base.text), base.text)
    with open(args.versions[1], "wb") as file:
        file.write(ours.encode(merged))
    return 0


def _with_unique_ids(ours: str, theirs: str, base: str) -> tuple[str, str]:
    """A driver sees one file, so a lesson that another file cites keeps its id. If both are cited, a repair does it."""
    desk = Desk(find_project(), also_taken=ours + theirs)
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


def _install(project: Project) -> None:
    """All inside .git: the command names a path of this machine, so it cannot be committed."""
    write_launcher()
    _git(project, "config", "merge.oncetold.name", "oncetold lesson files")
    launcher = shlex.quote(places.launcher()).replace("%", "%%")
    _git(project, "config", "merge.oncetold.driver", _DRIVER.format(launcher=launcher))
    path = os.path.join(project.root, _git(project, "rev-parse", "--git-path", "info/attributes"))
    attributes = TextFile(files.read(path) or b"")
    text = attributes.text
    for name in FILES.values():
        text = Append(path, f"**/{LEARNINGS}/{name} merge=oncetold\n", once=True).apply(text)
    files.write_private(path, attributes.encode(text), 0o666)
    print("Git will now merge this clone's lesson files entry by entry.")


def _git(project: Project, *args: str) -> str:
    result = subprocess.run(["git", *args], cwd=project.root, capture_output=True)
    if result.returncode:
        raise Problem(f"git says: {os.fsdecode(result.stderr).strip()}; run this inside a clone")
    return os.fsdecode(result.stdout).strip()
