"""The lessons that another repository commits. They are read from its objects: nothing is checked out or run."""

from __future__ import annotations

import os
import re
import tempfile
from dataclasses import dataclass

from oncetold.core.errors import Problem
from oncetold.core.git import GitError, NoRepository, run_git
from oncetold.core.project import LEARNINGS
from oncetold.core.text import TextFile, one_line
from oncetold.lessons import homes
from oncetold.lessons.library import MAX_CHARACTERS, Lesson, lessons_in

FETCH_SECONDS = 90  # a client stops a command after two minutes
_URL = re.compile(r"(?:https?|ssh|git|file)://|(?:\w[\w.-]*@)?\w[\w.-]+:(?!:|//)")
_SECRET_PARTS = re.compile(r"(?<=://).*@|^[^/]*@|[?#].*")  # a user and password, or a query
_OFFLINE = ("-c", "protocol.allow=never")  # a partial clone would fetch what it lacks, in a way that it chooses


@dataclass
class Source:
    name: str  # with no credential, and no path of this machine
    lessons: list[Lesson]


def read_source(given: str) -> Source:
    """`given` is a folder or a git URL."""
    folder = os.path.realpath(os.path.expanduser(given))
    if given and os.path.isdir(folder):
        folder = folder.removesuffix(os.sep + LEARNINGS)
        return _read(folder, "HEAD", os.path.basename(folder))
    public = _SECRET_PARTS.sub("", given)
    if not _URL.match(given):
        raise Problem(f"{one_line(public, 200)!r} is no folder, and no https, ssh, git or file URL; check the spelling")
    name = public.rpartition("://")[2].rstrip("/").removesuffix("/.git")
    if given.startswith("file:"):
        name = name.rpartition("/")[2]
    with tempfile.TemporaryDirectory() as scratch:
        try:
            _fetch(given, scratch)
        except GitError as error:
            cause = re.sub(r"(?<=://)\S*@|\?[^\s']*", "", str(error).replace(given, public))
            raise Problem(cause.replace(f"in {scratch}", f"on {name}")) from None
        return _read(scratch, "refs/heads/source", name)


def _fetch(url: str, scratch: str) -> None:
    run_git(scratch, "init", "--quiet", "--bare", "--template=")
    settings = ["gc.auto=0", "maintenance.auto=false", "http.lowSpeedLimit=1", f"http.lowSpeedTime={FETCH_SECONDS}"]
    if re.match(r"https?://[^/]*:[^/]*@", url):  # a helper would save the URL's password
        settings.append("credential.helper=")
    options = [word for setting in settings for word in ("-c", setting)]
    fetch = [*options, "--git-dir=.", "fetch", "--quiet", "--no-tags"]
    wanted = ["--no-recurse-submodules", "--", url, "HEAD:refs/heads/source"]
    try:
        run_git(scratch, *fetch, "--depth=1", *wanted, seconds=FETCH_SECONDS)
    except GitError as error:
        if "shallow" not in str(error):  # which a plain web server cannot be
            raise
        run_git(scratch, *fetch, *wanted, seconds=FETCH_SECONDS)


def _read(folder: str, commit: str, name: str) -> Source:
    try:
        if not run_git(folder, *_OFFLINE, "rev-parse", "--quiet", "--verify", commit, worst_status=1):
            raise Problem(f"{name} has no commit, and only committed lessons are imported; commit them there first")
    except NoRepository:
        raise Problem(f"{folder} is no git repository, and only committed lessons are imported; name one") from None
    listing = run_git(folder, *_OFFLINE, "ls-tree", "-r", "-l", "-z", commit, "--", LEARNINGS, *homes.SKILL_FOLDERS)
    lessons, room = [], MAX_CHARACTERS
    for line in filter(None, os.fsdecode(listing).split("\0")):
        about, _, label = line.partition("\t")
        mode, _, blob, size = about.split()
        if not (mode.startswith("100") and homes.is_lesson_file(label)):  # neither a link nor a submodule
            continue
        if (room := room - int(size)) < 0:
            raise Problem(f"the lessons of {name} are over the limit of {MAX_CHARACTERS // 2**20} MB; split them there")
        file = TextFile(run_git(folder, *_OFFLINE, "cat-file", "blob", blob))
        if not file.is_unicode:
            raise Problem(f"{one_line(label)} of {name} is not in UTF-8; convert it there, and commit that")
        lessons += lessons_in(file.text, label)
    if not lessons:
        raise Problem(f"{name} commits no lessons in {LEARNINGS}/; commit them there first, or name another source")
    return Source(name.removesuffix(".git"), lessons)
