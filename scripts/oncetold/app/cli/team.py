"""`install --team` and `merge-driver`: the plugin in a project's settings, and lesson files that merge."""

from __future__ import annotations

import argparse
import json
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from oncetold.app.install.launcher import write_launcher
from oncetold.app.install.plugin import NAME, Program
from oncetold.clients.workarounds import settings_in
from oncetold.core import files, places
from oncetold.core.errors import Problem, Stale, explain
from oncetold.core.git import GitError, git_text, ignored, run_git
from oncetold.core.jsondata import mapping, string
from oncetold.core.project import LEARNINGS, Project, find_project
from oncetold.core.state import PRIVATE, hide_private_folder
from oncetold.core.text import TextFile
from oncetold.lessons import block, faults, homes, merging
from oncetold.lessons.history import is_committed
from oncetold.lessons.sharing import is_ignored, targets_of
from oncetold.proposals import journal
from oncetold.proposals.changes import Append
from oncetold.proposals.plan import Plan, change_between

SETTINGS = ".claude/settings.json"
_FOR_CI = "In CI, run `oncetold check --base origin/main` and `oncetold doctor --check`."
_NO_SOURCE = (
    "That file names no source for it, since yours is a folder on this machine. Each teammate installs it"
    " from a copy of their own, or you can name a repository with `--source OWNER/REPO` or a git URL."
)
# Git takes any failure for a conflict, and leaves our side alone with no markers. So if the command is gone, or fails
# without writing, git's own merge takes over.
_DRIVER = (
    "before=$(git hash-object --stdin <%A); {launcher} merge-driver --marker-size %L %O %A %B || "
    '{{ test "$before" = "$(git hash-object --stdin <%A)" && '
    "git merge-file --marker-size=%L -L ours -L base -L theirs %A %O %B; }}"
)
# Release 0.2.0 put this on instruction files. Git tells no driver of `-X theirs`, so those are left to git now.
_OLD_ATTRIBUTE = re.compile(r"^.* merge=oncetold-shared\r?\n?", re.MULTILINE)
# OWNER/REPO, or an address with no password or token in it
_PORTABLE = re.compile(r"\w[\w-]*/[\w.-]+(?:[#@][\w./-]+)?|(?:https?://|ssh://(?:\w+@)?|\w+@)\w[\w.-]*[:/][^\s@?]+")


def set_up(claude: Program, project: Project, source: str = "") -> None:
    """Installs the plugin, from the team's source if there is one, and enables it for the project."""
    run_git(project.root, "rev-parse", "--git-dir")  # fails outside a repository
    if source and (os.path.exists(source) or not _PORTABLE.fullmatch(source)):
        cure = "give OWNER/REPO, or a git URL with no password in it"
        raise Problem(f"--source must work on a teammate's machine: {cure}")
    has_a_source = _declares_a_source(project)
    if source or not has_a_source:
        has_a_source = _install_for_a_team(claude, project, source)
    else:
        claude.register()
    claude.require("install", NAME, "--scope", "project", folder=project.root)
    print(f"The plugin is enabled for this project in {SETTINGS}.")
    if has_a_source:
        print(f"Each teammate runs `claude plugin install {NAME} --scope project` once, in their clone.")
    else:
        print(_NO_SOURCE)
    set_up_merges(project)
    if is_ignored(project, SETTINGS):
        print(f"Git ignores {SETTINGS}, so teammates will not get it until you stop ignoring it.")
    print(f"Commit {SETTINGS}. {_FOR_CI}")
    print(parting_advice(project))


def _install_for_a_team(claude: Program, project: Project, named_source: str) -> bool:
    """Says whether the project's settings now name a source. If not, this user gets a copy as usual."""
    source = named_source or _own_source()
    if not source:
        claude.register()
        return False
    try:
        write_launcher()
        claude.forget()  # it allows one source for a marketplace's name
        claude.require("marketplace", "add", source, "--scope", "project", folder=project.root)
        claude.require("install", NAME, folder=project.root)
    except Problem as error:
        claude.register()
        if named_source:
            raise
        print(f"{source} is not used as the team's source: {explain(error)}.")
        return False
    return True


def _declares_a_source(project: Project) -> bool:
    try:
        return "oncetold" in dict(json.loads(project.read(SETTINGS) or b"{}")).get("extraKnownMarketplaces", ())
    except (ValueError, TypeError) as error:
        raise Problem(f"{SETTINGS} is not a JSON object; mend it, then run this again") from error


def _own_source() -> str:
    """Where this user's copy came from, if a teammate could fetch it from there too."""
    known = settings_in(places.config("plugins", "known_marketplaces.json"))
    source = mapping(mapping(known.get("oncetold")).get("source"))
    found = string(source.get("repo") or source.get("url"))
    if not found and os.path.exists(places.plugin(".git")):
        with suppress(GitError):
            origin = git_text(places.plugin(), "config", "remote.origin.url")
            if ":" in origin:  # to git, OWNER/REPO is a folder
                found = origin
    return found if _PORTABLE.fullmatch(found) else ""


def set_up_merges(project: Project) -> None:
    install_driver(project)
    print("Git will merge this clone's lessons entry by entry. In another, run `oncetold merge-driver --install`.")
    if os.path.isdir(project.path(PRIVATE)):  # a deny-list may have been written before any session
        hide_private_folder(project)
    if written := add_slots(project):
        print(f"Commit {', '.join(written)} before anyone branches, so that the branches' new lessons merge.")


def add_slots(project: Project) -> list[str]:
    """Two branches that each create a file conflict, so all three are made now. Returns the files that changed."""
    faults.require_stores(project)
    labels = [homes.spellings(project, f"{LEARNINGS}/{name}")[0] for name in homes.FILES.values()]
    labels += [label for label in homes.lesson_files(project) if is_committed(label) and label not in labels]
    private = ignored(project, labels) or set()
    with journal.write_lock():
        plan = Plan(project, [])
        for label in labels:
            if label not in private:
                found = plan.file(label).before
                name = label.rpartition("/")[2].removesuffix(".md").upper()
                text = found or Path(places.plugin("templates", "starters", f"{name}.md")).read_text("utf-8")
                plan.add(change_between(label, found, merging.with_slots(text)))
        for target in targets_of(project):
            if text := plan.file(target).before or "":
                plan.add(change_between(target, text, block.with_slots(text)))
        for file in plan.files:
            os.makedirs(os.path.dirname(file.path), exist_ok=True)
            mode = 0o666 if file.data is None else os.stat(file.path).st_mode
            files.write_private(file.path, file.result or b"", mode)
    return [file.label for file in plan.files]


def install_driver(project: Project) -> None:
    """Writes only inside .git: the command names a path of this machine, so it cannot be committed."""
    path = _attributes_file(project)
    write_launcher()
    launcher = shlex.quote(places.launcher()).replace("%", "%%")
    run_git(project.root, "config", "merge.oncetold.name", "oncetold lesson files")
    run_git(project.root, "config", "merge.oncetold.driver", _DRIVER.format(launcher=launcher))
    attributes = TextFile(files.read(path) or b"")
    text = _OLD_ATTRIBUTE.sub("", attributes.text)
    for name in homes.FILES.values():
        text = Append(path, f"**/{LEARNINGS}/{name} merge=oncetold\n", once=True).apply(text)
    files.write_private(path, attributes.encode(text), 0o666)


def _attributes_file(project: Project) -> str:
    return os.path.join(project.root, git_text(project.root, "rev-parse", "--git-path", "info/attributes"))


def findings(project: Project) -> Iterator[tuple[bool, str]]:
    """For `doctor`. Working alone is no fault."""
    try:
        attributes = TextFile(files.read(_attributes_file(project)) or b"").text
    except (Problem, OSError):  # no clone, so no team
        return
    if _OLD_ATTRIBUTE.search(attributes):
        cure = "run `oncetold merge-driver --install`"
        yield False, f"An older merge driver is on AGENTS.md and its like, where it ignores `-X theirs`; {cure}."
    if "merge=oncetold" in attributes:
        yield True, f"The merge driver is on in this clone. {_FOR_CI}"
    else:
        yield True, f"In a team? `oncetold install --team` sets up this clone, so that lessons merge. {_FOR_CI}"
    yield True, parting_advice(project)


def parting_advice(project: Project) -> str:
    target = "AGENTS.md"
    with suppress(Problem, OSError, ImportError):  # `doctor` runs without the libraries too
        if targets := ", ".join(targets_of(project)):
            return f"This project's lessons are shared in {targets}, where agents read them without the plugin."
        from oncetold.proposals.kinds.promote import usual_target

        target = usual_target(project)
    draft = json.dumps({"kind": "share", "target": target})
    command = f"run `echo '{draft}' | oncetold propose`, then `oncetold review`"
    return f"To share a project's lessons with agents that lack the plugin, {command}."


def configure_merge_driver(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("versions", nargs="*", metavar="BASE OURS THEIRS", help="as git passes them")
    parser.add_argument("--install", action="store_true", help="switch it on in this clone")
    parser.add_argument("--marker-size", type=int, default=7, metavar="N", help="the length of a conflict marker")
    parser.add_argument("--shared", action="store_true", help="an instruction file, as clones set up by 0.2.0 say")


def run_merge_driver(args: argparse.Namespace) -> int:
    if args.install:
        install_driver(find_project())
        print("Git will now merge this clone's lesson files entry by entry.")
        return 0
    if len(args.versions) != 3:
        raise Problem("git runs this with three files; to switch it on, run `oncetold merge-driver --install`")
    base, ours, theirs = args.versions
    if args.shared:
        _settle_the_block(args.versions)
    elif _merge_lessons(base, ours, theirs):
        return 0
    options = (f"--marker-size={args.marker_size}", "-L", "ours", "-L", "base", "-L", "theirs")
    try:
        run_git(os.getcwd(), "merge-file", *options, "--", ours, base, theirs, seconds=60)
    except GitError:  # it has marked the conflicts
        return 1
    return 0


def _merge_lessons(*paths: str) -> bool:
    """Writes the result over our version, and says whether there was one."""
    base, ours, theirs = (TextFile(files.read(path) or b"") for path in paths)
    if merging.disagree(ours.text, theirs.text, base.text):
        return False
    merged = merging.merge(ours.text, theirs.text, base.text)
    if not ours.can_hold(merged):
        return False
    Path(paths[1]).write_bytes(ours.encode(merged))
    return True


def _settle_the_block(paths: list[str]) -> None:
    """Gives all three versions of an instruction file the same shared block, and leaves the rest to git."""
    versions = [TextFile(files.read(path) or b"") for path in paths]
    with suppress(Stale):  # damaged markers: there is no telling whose text is whose
        texts = block.with_merged_blocks(*(version.text for version in versions))
        if all(version.can_hold(text) for version, text in zip(versions, texts)):
            for path, version, text in zip(paths, versions, texts):
                Path(path).write_bytes(version.encode(text))
