"""Offers another repository's lessons: those that are new, or have changed there but not here.

They are read from its git objects, so nothing is checked out or run. An imported lesson says where
it came from, with a fingerprint of its words, which tells which side has changed since. A copy that
lost a name to the deny-list has a second one, since teammates' lists differ.
"""

from __future__ import annotations

import json
import os
import re
import tempfile
from collections.abc import Sequence

from oncetold.core.errors import Problem
from oncetold.core.git import GitError, NoRepository, git_text, run_git
from oncetold.core.ids import digest
from oncetold.core.jsondata import Row
from oncetold.core.project import LEARNINGS, Project
from oncetold.core.text import TextFile, one_line
from oncetold.lessons import homes
from oncetold.lessons.entries import PRIORITIES
from oncetold.lessons.library import MAX_CHARACTERS, Lesson, Library, lessons_in
from oncetold.masking.levels import mask
from oncetold.masking.names import denied_names
from oncetold.proposals.drafts import Draft
from oncetold.proposals.kinds import revise
from oncetold.proposals.kinds.checks import example_lines, set_drafted_checks
from oncetold.proposals.kinds.lesson import KEY, NewEntry, new_lesson, project_home
from oncetold.proposals.proposal import Evidence, Proposal
from oncetold.proposals.queue import Queue
from oncetold.proposals.staging import SKIP, Declined

MAX_OFFERS = 100
FETCH_SECONDS = 90  # a client stops a command after two minutes
_FIELD = "Imported-From"
_ORIGIN = re.compile(r"(?P<source>.*) \(version (?P<version>\w+)(?:, masked (?P<masked>\w+))?\)")
_TAKEN_OVER = ("priority", "keywords", "trigger", "expires", "details", "error", "reproduction", "action", "summary")
_URL = re.compile(r"(?:https?|ssh|git|file)://|(?:\w[\w.-]*@)?\w[\w.-]+:(?!:|//)")
_SECRET_PARTS = re.compile(r"(?<=://).*@|^[^/]*@|[?#].*")  # a user and password, or a query
_OFFLINE = ("-c", "protocol.allow=never")  # a partial clone would fetch what it lacks, in a way that it chooses


def stage_lessons(project: Project, given: str) -> tuple[list[Proposal], list[str]]:
    """`given` is a folder or a git URL. Returns the proposals, and why others were left out."""
    source, lessons = _read_source(given)
    library, queue, names = Library(project), Queue(project), denied_names(project)
    source = mask(one_line(source.removesuffix(".git"), 200), names)
    waiting = {proposal.subject: proposal.id for proposal in queue.all()}
    latest = {_key_of(lesson): lesson for lesson in sorted(lessons, key=lambda lesson: lesson.live)}
    staged: list[Proposal] = []
    refused = []
    for key, lesson in latest.items():
        try:
            proposal = _offer(library, names, source, key, lesson)
            if proposal and len(staged) == MAX_OFFERS:
                refused.append(f"more than {MAX_OFFERS} are new; decide on these, then import again for the rest")
                break
            if proposal:
                queue.stage(proposal, replacing=waiting.get(proposal.subject, ""))
                staged.append(proposal)
        except Problem as error:
            refused.append(f"{one_line(key, 120)}: {error}")
    return staged, refused


def _offer(library: Library, names: list[str], source: str, key: str, theirs: Lesson) -> Proposal | None:
    """The proposal for one of the source's lessons; None if there is nothing to ask."""
    keyed = [lesson for lesson in library.lessons if lesson.key == key and not lesson.personal]
    ours = max(keyed, key=lambda lesson: lesson.live, default=None)
    is_retired = theirs.entry.status == "archived"
    if not (theirs.live or (is_retired and ours)) or (ours and ours.entry.status == "archived"):
        return None
    version = masked = "archived"
    if not is_retired:
        version, masked = _fingerprint(theirs), _fingerprint(theirs, names)
    subject, occurrence = f"import {key}", f"o-{digest(key, version)}"
    saved = [row["id"] for row in library.history.rows if row.get("occurrence") == occurrence]
    was_taken_back = saved and (ours is None or saved[-1] in library.history.undone)
    if was_taken_back or Declined(library.project).was_said(SKIP, subject, occurrence):
        return None
    if ours and not _is_behind(ours, source, version, masked):
        return None

    fields = {"kind": "lesson", "pattern_key": key, **_fields_of(theirs)}
    if ours and is_retired:
        fields = {"kind": "archive", "lesson": ours.place, "reason": f"archived in {source}"}
    elif theirs.stored_checks.problems:
        raise Problem(f"its checks cannot be read ({theirs.stored_checks.problems[0]}); mend them there")
    draft = Draft(library.project, fields)
    draft.library = library
    versions = version if masked == version else f"{version}, masked {masked}"
    proposal = _proposal(draft, ours, f"{source} (version {versions})")
    proposal.draft = draft.cleaned
    proposal.subject, proposal.evidence = subject, Evidence(occurrence=occurrence, source="import")
    proposal.card += [f"Imported from {source}, as {key}.", *example_lines(proposal)]
    return proposal


def _is_behind(ours: Lesson, source: str, version: str, masked: str) -> bool:
    """Whether it has changed there and not here. Raises if it differs for another reason."""
    origin = _ORIGIN.fullmatch(ours.entry.value(_FIELD))
    own_version = _fingerprint(ours)
    if own_version in (version, masked) or (origin and origin["version"] == version):
        return False
    if origin is None or _repository(origin["source"]) != _repository(source):
        if version == "archived":
            return False
        raise Problem(f"{ours.name} has this key here and did not come from {source}, so it stays as it is")
    if own_version != (origin["masked"] or origin["version"]):
        raise Problem(f"it has changed there, but {ours.name} was changed here too, so it stays as it is")
    return True


def _fingerprint(lesson: Lesson, names: Sequence[str] = ()) -> str:
    """The same for a lesson and for its imported copy, which is masked and may be wrapped anew."""
    texts = [value if isinstance(value, str) else json.dumps(value) for value in _fields_of(lesson).values()]
    return digest(*(one_line(mask(text, names)) for text in texts))[-8:]


def _proposal(draft: Draft, ours: Lesson | None, origin: str) -> Proposal:
    if draft.choice("kind", ("lesson", "archive")) == "archive":
        return revise.archive(draft)
    entry = NewEntry(draft)
    draft.keep("quote", entry.summary)  # for a person who edits the draft in `review`
    if ours is None:
        entry.more_fields[_FIELD] = origin
        return new_lesson(draft, project_home(draft, entry), entry)
    draft.keep("supersedes", ours.name)
    revision = revise.Revision(draft, ours)
    if draft.has("checks"):
        set_drafted_checks(revision)
    else:
        revision.set_checks(None)
    revision.set_field(_FIELD, origin)
    revision.reword({name: getattr(entry, name) for name in _TAKEN_OVER})
    if ours.entry.status == "promoted":
        revision.notes.append(revise.OLD_RULE_STAYS)
    return revision.proposal("revise", "Take over this lesson's new version?", "was imported again")


def _fields_of(lesson: Lesson) -> Row:
    """The lesson as a draft. Counts, dates, links and the quote stay behind."""
    entry = lesson.entry
    action = one_line(entry.action or entry.other_words or lesson.summary)
    fields: Row = {
        "type": lesson.type,
        "summary": lesson.summary,
        "action": action,
        "details": revise.without_quotes(entry.prose("Details")),
        "error": entry.prose("Error"),
        "reproduction": entry.prose("Reproduction"),
        "priority": entry.priority if entry.priority in PRIORITIES else "medium",
        "keywords": ", ".join(dict.fromkeys(entry.values("Keywords"))),
        "trigger": entry.value("Trigger"),
        "expires": entry.expires,
    }
    if lesson.checks:
        fields["checks"] = json.loads(json.dumps([check.fields for check in lesson.checks]))
        fields["instead"] = (lesson.stored_checks.instead or action).replace("**", "")
    return fields


def _key_of(lesson: Lesson) -> str:
    """Its key, or a made-up one if it has none of the usual form."""
    if KEY.fullmatch(lesson.key):
        return lesson.key
    return f"imported.lesson.{digest(lesson.key or lesson.entry.identity)[-6:]}"


def _repository(name: str) -> str:
    """The last part of a source's name, which a clone's folder and its URL share."""
    return re.split("[/:]", name)[-1].lower()


def _read_source(given: str) -> tuple[str, list[Lesson]]:
    """The source's name, which has no credential and no path of this machine, and its lessons."""
    folder = os.path.realpath(os.path.expanduser(given))
    if given and os.path.isdir(folder):
        folder = folder.removesuffix(os.sep + LEARNINGS)
        name = os.path.basename(folder)
        return name, _lessons_at(folder, "HEAD", name)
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
        return name, _lessons_at(scratch, "refs/heads/source", name)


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


def _lessons_at(folder: str, commit: str, name: str) -> list[Lesson]:
    try:
        if not run_git(folder, *_OFFLINE, "rev-parse", "--quiet", "--verify", commit, worst_status=1):
            raise Problem(f"{name} has no commit on its current branch; commit its lessons there first")
    except NoRepository:
        raise Problem(f"{folder} is no git repository, and only committed lessons are imported; name one") from None
    listing = git_text(folder, *_OFFLINE, "ls-tree", "-r", "-l", "-z", commit, "--", LEARNINGS, *homes.SKILL_FOLDERS)
    lessons, room = [], MAX_CHARACTERS
    for line in filter(None, listing.split("\0")):
        about, _, label = line.partition("\t")
        mode, _, blob, size = about.split()
        if not (mode.startswith("100") and homes.is_lesson_file(label)):  # neither a link nor a submodule
            continue
        room -= int(size)
        if room < 0:
            raise Problem(f"the lessons of {name} are over the limit of {MAX_CHARACTERS // 2**20} MB; split them there")
        file = TextFile(run_git(folder, *_OFFLINE, "cat-file", "blob", blob))
        if not file.is_unicode:
            raise Problem(f"{one_line(label)} of {name} is not in UTF-8; convert it there, and commit that")
        lessons += lessons_in(file.text, label)
    if not lessons:
        raise Problem(f"{name} commits no lessons in {LEARNINGS}/; commit them there first, or name another source")
    return lessons
