"""Sets a project up for a team: the plugin in its settings, the merge driver in the clone, the lessons in a file."""

from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import suppress

from oncetold.app.install import plugin
from oncetold.app.install.launcher import write_launcher
from oncetold.core import files, places
from oncetold.core.errors import Problem
from oncetold.core.project import LEARNINGS, Project
from oncetold.core.text import TextFile
from oncetold.lessons.homes import FILES
from oncetold.lessons.sharing import is_ignored, targets_of
from oncetold.proposals.kinds.promote import usual_target
from oncetold.proposals.text_changes import Append

SETTINGS = ".claude/settings.json"
FOR_CI = "In CI, run `oncetold doctor --check`."
# Git takes any failure for a conflict, and leaves our side alone with no markers. So if the command is gone, or fails
# without writing, git's own merge takes over.
_DRIVER = (
    "before=$(git hash-object --stdin <%A); {command} %O %A %B || "
    '{{ test "$before" = "$(git hash-object --stdin <%A)" && git merge-file -L ours -L base -L theirs %A %O %B; }}'
)
# Sharing may start after the driver is installed, and a file with no block merges as it always did.
_USUAL_TARGETS = (
    *("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".claude/CLAUDE.md"),
    *(".claude/rules/*.md", ".github/copilot-instructions.md"),
)
# OWNER/REPO, or an address with no password or token in it
_PORTABLE = re.compile(r"\w[\w-]*/[\w.-]+(?:[#@][\w./-]+)?|(?:https?://|ssh://(?:\w+@)?|\w+@)\w[\w.-]*[:/][^\s@?]+")


def set_up(client: str, project: Project, source: str = "") -> None:
    """Does all that `plugin.register` does, or installs from the team's source in its place."""
    _git(project, "rev-parse", "--git-dir")
    if source and (os.path.exists(source) or not _PORTABLE.fullmatch(source)):
        raise Problem(
            "--source must work on a teammate's machine: give OWNER/REPO, or a git URL with no password in it"
        )
    _enable(client, project, source)
    install_driver(project)
    print("Git will merge this clone's lessons entry by entry. Each teammate runs `oncetold install --team` for that.")
    if is_ignored(project, SETTINGS):
        print(f"Git ignores {SETTINGS}, so teammates will not get it until you stop ignoring it.")
    print(f"Commit {SETTINGS}, and {LEARNINGS}/ once it holds a lesson. {FOR_CI}")
    print(_sharing_line(project))


def _enable(client: str, project: Project, source: str) -> None:
    is_declared = _declares_a_source(project)
    found = source
    if not (source or is_declared):
        found = _own_source()
    if found:
        try:
            _install_from(client, project, found)
            is_declared = True
        except Problem as error:
            plugin.register(client)  # the user is not left without the plugin
            if source:
                raise
            print(f"{found} is not used as the team's source: {error}.")
    else:
        plugin.register(client)
    _plugin_command(client, project.root, "install", plugin.NAME, "--scope", "project")
    print(f"The plugin is enabled for this project in {SETTINGS}.")
    if not is_declared:
        print(
            "That file names no source for it, since yours is a folder on this machine. Each teammate installs it"
            " from a copy of their own, or you can name a repository with `--source OWNER/REPO` or a git URL."
        )


def _install_from(client: str, project: Project, source: str) -> None:
    """The client allows one source for a marketplace's name, so the team's takes the place of the user's."""
    write_launcher()
    for step in (("uninstall", plugin.NAME), ("marketplace", "remove", "oncetold")):
        with suppress(Problem):  # there was nothing to remove
            _plugin_command(client, places.local(), *step)
    _plugin_command(client, project.root, "marketplace", "add", source, "--scope", "project")
    _plugin_command(client, project.root, "install", plugin.NAME)


def _declares_a_source(project: Project) -> bool:
    try:
        return "oncetold" in dict(json.loads(project.read(SETTINGS) or b"{}")).get("extraKnownMarketplaces", ())
    except (ValueError, TypeError) as error:
        raise Problem(f"{SETTINGS} is not a JSON object; mend it, then run this again") from error


def _own_source() -> str:
    """Where this user's copy came from, if a teammate could fetch it from there too."""
    try:
        known = json.loads(files.read(places.config("plugins", "known_marketplaces.json")) or b"")
        source = known["oncetold"]["source"]
        found = str(source.get("repo") or source.get("url") or "")
    except (ValueError, KeyError, TypeError, AttributeError):
        found = ""
    if not found and os.path.exists(places.plugin(".git")):
        command = ["git", "config", "remote.origin.url"]
        origin = os.fsdecode(subprocess.run(command, cwd=places.plugin(), capture_output=True).stdout).strip()
        if ":" in origin:  # to git, OWNER/REPO is a folder
            found = origin
    return found if _PORTABLE.fullmatch(found) else ""


def _plugin_command(client: str, folder: str, *args: str) -> None:
    result = plugin.run_in(folder, client, *args)
    if result.returncode:
        said = " ".join((result.stderr or result.stdout).split())
        raise Problem(f"`claude plugin {args[0]}` failed ({said}); mend that, then run this again")


def install_driver(project: Project) -> None:
    """All inside .git: the command names a path of this machine, so it cannot be committed."""
    write_launcher()
    command = shlex.quote(places.launcher()).replace("%", "%%") + " merge-driver"
    _git(project, "config", "merge.oncetold.name", "oncetold lesson files")
    _git(project, "config", "merge.oncetold.driver", _DRIVER.format(command=command))
    _git(project, "config", "merge.oncetold-shared.name", "instruction files with oncetold's shared lessons")
    _git(project, "config", "merge.oncetold-shared.driver", _DRIVER.format(command=f"{command} --shared"))
    lines = [f"**/{LEARNINGS}/{name} merge=oncetold\n" for name in FILES.values()]
    for name in [*_USUAL_TARGETS, *targets_of(project)]:
        if _driver_of(project, name) == "unspecified":  # the project's own choice stands
            pattern = re.sub(r'[\s"\[\\]', "?", name)
            lines.append(f"/{pattern} merge=oncetold-shared\n")
    path = os.path.join(project.root, _git(project, "rev-parse", "--git-path", "info/attributes"))
    attributes = TextFile(files.read(path) or b"")
    text = attributes.text
    for line in lines:
        text = Append(path, line, once=True).apply(text)
    files.write_private(path, attributes.encode(text), 0o666)


def _driver_of(project: Project, label: str) -> str:
    return _git(project, "check-attr", "merge", "--", label).rpartition(" ")[2]


def _git(project: Project, *args: str) -> str:
    result = subprocess.run(["git", *args], cwd=project.root, capture_output=True)
    if result.returncode:
        raise Problem(f"git says: {os.fsdecode(result.stderr).strip()}; run this inside a clone")
    return os.fsdecode(result.stdout).strip()


def findings(project: Project) -> Iterator[tuple[bool, str]]:
    """For `doctor`. Working alone is no fault."""
    try:
        labels = [f"{LEARNINGS}/{FILES['learning']}", *targets_of(project)]
        has_driver = all(_driver_of(project, label) != "unspecified" for label in labels)
    except (Problem, OSError):  # no clone, so no team
        return
    if has_driver:
        yield True, f"The merge driver is on in this clone. {FOR_CI}"
    else:
        yield True, f"In a team? `oncetold install --team` sets up this clone, so that lessons merge. {FOR_CI}"
    yield True, _sharing_line(project)


def parting_advice(project: Project) -> str:
    try:
        return _sharing_line(project)
    except (Problem, OSError):
        return _offer("AGENTS.md")


def _sharing_line(project: Project) -> str:
    if targets := targets_of(project):
        return f"This project's lessons are shared in {', '.join(targets)}, where agents read them without the plugin."
    return _offer(usual_target(project))


def _offer(target: str) -> str:
    draft = json.dumps({"kind": "share", "target": target})
    command = f"run `echo '{draft}' | oncetold propose`, then `oncetold review`"
    return f"To share a project's lessons with agents that lack the plugin, {command}."
