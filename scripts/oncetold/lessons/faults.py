"""Why a lesson or a check that looks active is not in force, and the cure.

Session start tells the user of each fault once, and `doctor` lists them all.
"""

from __future__ import annotations

import difflib
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from oncetold.checks.model import CHANGED, EDIT, READ, WAS_READ, Check
from oncetold.checks.storage import read_checks
from oncetold.core import dates, files, git, globs
from oncetold.core.errors import Problem
from oncetold.core.markdown import Line, hidden_spans, lines_of, opener_of
from oncetold.core.project import LEARNINGS, Project
from oncetold.core.text import HOW_TO_CONVERT, has_stray_bytes, one_line, with_newline
from oncetold.lessons import enforced, entries, homes, merging
from oncetold.lessons.conflicts import Stance
from oncetold.lessons.entries import Entry, parse_entries
from oncetold.lessons.history import is_committed
from oncetold.lessons.library import Lesson, Library
from oncetold.lessons.renames import Tree
from oncetold.lessons.rules import Rulebook, instruction_files

MAX_WITH_CHECKS = 1000
_MAX_SLIPS = 20  # of one kind in one place
_KNOWN_STATUSES = {status for statuses in entries.STATUSES.values() for status in statuses}
_NO_DATE = re.compile(r"(?i)\W*(?:never|none|no|n/a|null|permanent)?\W*")
_ACTIVE = re.compile(r"(?i)\W*status[*_ ]*[:：][*_ ]*active\s*$")
_CHECK_TITLE = re.compile(r"(?i) *[#*_]+ *(?:(?:checks?|guard(?:rail)?s?|enforcement) ?)+(?:\W*$|\W*:)")
_CHECK_AS_METADATA = re.compile(r"(?i)\W*(?:(?:checks?|guards?)[-_ ]?)+[*_ ]*[:：]")
_CHECK_FIELD = re.compile(r"(?i)(?:^|[,|{])[^\w,|{]*(?:commands?|paths?|words?|pattern|tools?)[*_`\" ]*[:：|]")


class Fault(NamedTuple):
    label: str  # of the lesson file
    text: str  # the cause and the cure
    fails_the_check: bool = False  # `doctor --check`, if that file is committed


def _error(label: str, cause: str, cure: str) -> Fault:
    return Fault(label, f"{cause}; {cure}.", fails_the_check=True)


def find_faults(book: Rulebook, tree: Tree) -> list[Fault]:
    """All faults, the gravest first."""
    library = book.library
    found = [
        *(Fault(label, why, fails_the_check=True) for label, why in library.unread.items()),
        *missing_stores(library.project),
        *_misread_files(library),
        *_misnamed_files(library.project),
        *_unread_parts(library),
        *_stray_lines(library),
        *_unknown_statuses(library),
        *_contradictions(library),
        *_lost_rules(book, tree),
        *_stale_paths(library, tree),
    ]
    return list(dict.fromkeys(found))


def conflict_notes(lessons: list[Lesson], summary: str, action: str, checks: str, is_personal: bool) -> list[str]:
    """What a new lesson contradicts, for its dialog. `checks` is the text of its section."""
    stored = read_checks(checks)
    stance = Stance(summary, stored.instead or action, stored.checks)
    notes = []
    for other in lessons:
        if stance.contradicts(other.stance):
            outcome = "Both cannot be followed, so replace or archive that one."
            if other.personal != is_personal:
                outcome = "In this project, the project's lesson wins over the personal one."
            notes.append(f'Conflicts with {other.name}: "{one_line(other.summary, 120)}" {outcome}')
    return notes


def require_stores(project: Project) -> None:
    """Refuses a change while the store is missing, since a new file would replace the team's."""
    if os.path.isdir(project.path(".git")) and not os.path.exists(project.path(".git/info/sparse-checkout")):
        return
    for fault in missing_stores(project):
        if fault.label == LEARNINGS and fault.fails_the_check:
            raise Problem(fault.text)


def missing_stores(project: Project) -> Iterator[Fault]:
    """The stores that git has and the disk has not."""
    store = project.path(LEARNINGS)
    if os.path.lexists(store) and not os.path.isdir(store):
        cause = f"{LEARNINGS} is a file or a broken link, so its lessons are missing"
        yield _error(LEARNINGS, cause, "restore it")
    in_skills = [f"{folder}/*/{LEARNINGS}/*" for folder in homes.SKILL_FOLDERS]
    try:
        listed = git.listed_files(project.root, LEARNINGS, *in_skills)
    except git.GitError as error:
        yield Fault(LEARNINGS, f"Checks that ask git may not hold: {error}.")
        return
    for path, state in listed.items():
        is_an_empty_submodule = path == LEARNINGS and not files.names_if_readable(store)
        is_absent = homes.is_lesson_file(path) and not os.path.lexists(project.path(path))
        home = path.rpartition("/")[0] or path
        cause = f"The lessons in {home}/ are missing"
        if state == git.SKIPPED and (is_absent or is_an_empty_submodule):
            cure = f"run `git sparse-checkout add {home}`"
            yield _error(home, f"{cause} from this sparse checkout", cure)
        elif is_an_empty_submodule and not os.path.islink(store):
            yield Fault(home, f"{cause}; run `git submodule update --init {home}`.")
        elif is_absent:
            cure = f"run `git restore {path}`, or commit its removal"
            yield Fault(home, f"The lessons in {path} are missing; {cure}.")


def _misnamed_files(project: Project) -> Iterator[Fault]:
    """Files whose lessons do not load, such as LESSONS.md or Notepad's LEARNINGS.md.txt."""
    for home in homes.homes(project):
        for name in files.names_if_readable(project.path(home))[:_MAX_SLIPS]:
            label = f"{home}/{name}"
            if homes.is_lesson_file(label) or not name.lower().endswith((".md", ".markdown", ".txt")):
                continue
            if any(entry.is_live for entry in parse_entries(project.text_if_readable(label))):
                lessons = f"The active lessons in {one_line(project.display(label), 100)}"
                cure = f"move them to {homes.FILES['learning']}, beside it"
                yield Fault(label, f"{lessons} do not load from that file; {cure}.")


def _misread_files(library: Library) -> Iterator[Fault]:
    for label, file in library.files.items():
        name = library.project.display(label)
        if not file.is_unicode:
            cause = f"{name} is not in UTF-8, so some of its letters may read wrong"
            yield _error(label, cause, HOW_TO_CONVERT)
        for number, names in hidden_by_a_slip(file.text)[:_MAX_SLIPS]:
            cause = f"{name}:{number} opens a code fence or comment that is not closed"
            yield _error(label, f"{cause}, which hides {one_line(', '.join(names), 100)}", "close it")


def hidden_by_a_slip(text: str) -> list[tuple[int, list[str]]]:
    """The line of each fence or comment whose end was forgotten, and the entries that it hides."""
    lines = with_newline(text).split("\n")
    spans, odd = hidden_spans(lines)
    # One missing end pairs the later ones up wrongly, until one is left over or opens inside a block.
    for start, end in spans:
        opener = opener_of(lines[start])
        if opener == "<!--":
            opens_again = any(opener in line for line in lines[start + 1 : end + 1])
        else:
            opens_again = any(opener_of(line).startswith(opener) for line in lines[start + 1 : end])
        if opens_again:
            odd.append(start)
    last_odd = {opener_of(lines[at])[0]: at for at in sorted(odd)}  # by the kind of opener
    found = []
    for start, end in spans:
        inside = lines[start + 1 : end]
        # Past the cache, which holds whole files.
        if hidden := [entry for entry in parse_entries.__wrapped__("\n".join(inside)) if entry.status]:
            above = inside[: hidden[0].heading.number - 1]
            holds_an_entrys_end = any(line.startswith("### Metadata") for line in above)
            if holds_an_entrys_end or last_odd.get(opener_of(lines[start])[0], -1) >= start:
                found.append((start + 1, [entry.id or entry.title for entry in hidden]))
    return found


def _unread_parts(library: Library) -> Iterator[Fault]:
    """Checks that are not used, and last days that are not understood."""
    unused = sum(bool(lesson.checks) for lesson in library.in_force) - MAX_WITH_CHECKS
    if unused > 0:
        cause = f"The checks of only {MAX_WITH_CHECKS:,} lessons are used, which leaves out {unused:,}"
        yield _error(LEARNINGS, f"{cause}: those of the least important", "archive some")
    for lesson in [lesson for lesson in library.lessons if lesson.live]:
        label, lead, stored = lesson.label, f"{lesson.name} at {lesson.place}", lesson.stored_checks
        for problem in stored.problems:
            yield Fault(label, f"{lead} has a check that is not used. {problem}", fails_the_check=True)
        if any(lesson.entry.check_sections.values()) and not (stored.checks or stored.problems):
            cure = "start each with a line such as `- On: command`, or ask your agent to write it"
            yield _error(label, f"{lead} has a section for checks in which none can be read", cure)
        written = one_line(lesson.entry.expiry_text, 40)
        days = dates.possible_days(written)
        if len(days) != 1 and not _NO_DATE.fullmatch(written):
            doubt = f"could be {' or '.join(days)}" if days else "is not read as a date, so it never expires"
            yield _error(label, f'{lead} has Expires "{written}", which {doubt}', "write YYYY-MM-DD")


def _stray_lines(library: Library) -> Iterator[Fault]:
    """Lessons without an id, and checks outside their section."""
    live = {lesson.place: lesson for lesson in library.lessons if lesson.live}
    for label, file in library.files.items():
        name, text = library.project.display(label), merging.resolved(file.text)
        lines, found = lines_of(text), parse_entries(text)
        for line in _statuses_without_an_entry(found, lines)[:_MAX_SLIPS]:
            cause = f"The lesson at {name}:{line.number} has no id, so it does not load"
            yield _error(label, cause, "start its heading with one, as in `## [L001] Title`")
        # A heading of the entry's own level ends it, so all lines up to the next entry are looked at.
        ends = [entry.heading.number - 1 for entry in found[1:]] + [len(lines)]
        for entry, end in zip(found, ends):
            lesson = live.get(f"{label}:{entry.heading.number}")
            if lesson and (stray := _stray_check(entry, lines[entry.heading.number : end])):
                cause = f"{lesson.name} has a check at {name}:{stray.number} that is not used"
                heading = f"{'#' * (entry.level + 1)} Guard checks"
                yield _error(label, cause, f"put its lines under one heading `{heading}`")


def _statuses_without_an_entry(found: list[Entry], lines: list[Line]) -> list[Line]:
    """Each `Status: active` that is in no entry and no template for one."""
    own = {line.number for entry in found for line in entry.lines}
    for entry in found:  # one that has lost its heading shows as a second status in the entry above
        if status := entry.field("Status"):
            below = [line for line in entry.lines if line.number > status.line.number + 1]
            own -= {line.number for line in below if line.text.startswith("**")}
    strays, is_a_template = [], False
    for line in lines:
        if line.heading:
            is_a_template = bool(entries.PLACEHOLDER.search(line.text))
        elif _ACTIVE.match(line.text) and not (line.number in own or line.hidden or is_a_template):
            strays.append(line)
    return strays


def _stray_check(entry: Entry, lines: list[Line]) -> Line | None:
    """A check's line outside its section. `Command:` counts only under a title or by `Instead:`."""
    sections = filter(None, map(entry.section, entries.CHECK_TITLES))
    read = {line.number for section in sections for line in section.body}
    others = [line for line in lines if line.text and line.number not in read]
    has_advice = any(entries.CHECK_ADVICE.match(line.text) and not line.hidden for line in others)
    is_titled = False
    for line in others:
        if line.heading or _CHECK_TITLE.match(line.text):
            is_titled = bool(_CHECK_TITLE.match(line.text))
        is_a_field = _CHECK_FIELD.search(line.text) and (is_titled or has_advice)
        if (is_a_field or entries.CHECK_OPENING.match(line.text)) and (is_titled or not line.hidden):
            return line
    if metadata := entry.section("Metadata"):
        return next((line for line in metadata.body if _CHECK_AS_METADATA.match(line.text)), None)
    return None


def _unknown_statuses(library: Library) -> Iterator[Fault]:
    """A slip of the pen is named by itself. Other tools' statuses are only counted."""
    cure = "write `**Status**: active`, or see `oncetold adopt`"
    foreign = []
    for lesson in library.lessons:
        status = lesson.entry.status or ""
        if status in _KNOWN_STATUSES or status.startswith("pending"):
            continue
        has = f'has the status "{one_line(status, 40)}"' if status else "has no status"
        cause = f"{lesson.name} {has}, so it does not load"
        is_close = difflib.get_close_matches(status.partition(" ")[0], entries.LIVE, cutoff=0.8)
        is_a_slip = is_close and not status.startswith(("in", "un", "~"))
        if is_a_slip or (lesson.entry.check_sections and not status):
            yield _error(lesson.label, cause, cure)
        else:
            foreign.append((lesson.label, cause))
    if foreign:
        label, cause = foreign[0]
        if len(foreign) > 1:
            cause += f", like {len(foreign) - 1:,} more"
        yield Fault(label, f"{cause}; {cure}.")


def _contradictions(library: Library) -> Iterator[Fault]:
    for first, second in library.conflicts:
        if first.personal == second.personal:
            cause = f"{first.name} and {second.name} conflict: each forbids what the other asks for"
            yield Fault(second.label, f"{cause}. Archive one with `oncetold archive ID REASON`.")
        else:
            cause = f"Your personal lesson {second.name} conflicts with the project's {first.name}"
            yield Fault(second.label, f"{cause}, which wins here. Yours still holds in other projects.")


def _lost_rules(book: Rulebook, tree: Tree) -> Iterator[Fault]:
    library = book.library
    for lesson in library.without_their_rule:
        if not tree.is_skipped(enforced.file_of(lesson.entry)):
            what_happened, cure = _why_lost(lesson.entry, tree)
            cause = f"The rule that {lesson.name} enforces {what_happened}"
            cure += f", or run `oncetold archive {lesson.name} REASON`"
            yield Fault(lesson.label, f"{cause}, so the lesson and its checks are off; {cure}.")
    for lesson in library.in_force:
        for label in book.files_that_lost(lesson):
            cause = f"The rule of {lesson.name} is no longer in {library.project.display(label)}"
            cure = f"If it no longer holds, run `oncetold archive {lesson.name} REASON`"
            yield Fault(lesson.label, f"{cause}, so the lesson loads in its place. {cure}.")


def _why_lost(entry: Entry, tree: Tree) -> tuple[str, str]:
    """What happened to the rule that the entry enforces, and the cure."""
    project, label, rule = tree.project, enforced.file_of(entry), entry.value("Rule-Text")
    name, text = one_line(project.display(label), 100), project.text_if_readable(label)
    if has_stray_bytes(text):
        return f"is not found in {name}, which is not in UTF-8", "save it as UTF-8"
    if not text and files.size_of(project.path(label)):
        return f"is in {name}, which cannot be read", "check that file's size, permissions and links"
    others = [other for other in instruction_files(project) if other != label]
    moved = [other for other in others if enforced.lines_of_rule(enforced.text_of(project, other), rule)]
    if not (moved or text) and is_committed(label):
        moved = tree.moved(f"/{label}") or []
    if moved:
        new_name = one_line(moved[0], 100)
        return f"moved from {name} to {new_name}", f'say "enforce my {new_name}" to follow it'
    return f"was removed from {name} or reworded", f'say "enforce my {name}" to follow a rewording'


def _stale_paths(library: Library, tree: Tree) -> Iterator[Fault]:
    """One fault for each glob, with all the lessons that have it."""
    holders = defaultdict(list)
    needing_files = set()  # a mere ban on a deleted file still keeps it from coming back
    for lesson in [lesson for lesson in library.in_force if is_committed(lesson.label)]:
        for check in lesson.checks:
            is_narrowed = check.words or check.pattern or check.unless or check.need or check.judge
            for glob in _globs_of(check):
                holders[glob].append(lesson)
                if is_narrowed or check.on not in (EDIT, READ):
                    needing_files.add(glob)
    for glob, lessons in holders.items():
        if moved := tree.moved(glob):
            offer = one_line(" and ".join(f"`{new}`" for new in moved), 160)
            outcome = f"they moved to {offer}. Ask your agent to give it the new paths."
        elif moved is not None and glob in needing_files:
            outcome = "they were deleted. Ask your agent to update or drop the check."
        else:
            continue
        names = one_line(", ".join(dict.fromkeys(lesson.name for lesson in lessons)), 90)
        cause = f"A check of {names} names `{one_line(glob, 80)}`, which no longer matches a file"
        yield Fault(lessons[0].label, f"{cause}: {outcome}")


def _globs_of(check: Check) -> list[str]:
    written = [*check.paths, *check.after]
    if check.need in (CHANGED, WAS_READ):
        written += check.needed
    return [one for glob in written for one in globs.expanded(glob.removeprefix("!"))]
