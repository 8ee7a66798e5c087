"""What `recall` prints: lessons on a topic, or a process's corrections and what waits for its owner."""

from __future__ import annotations

from oncetold.base import clock
from oncetold.base.project import Project
from oncetold.base.textfile import counted, one_line
from oncetold.gate.proposal import SKIP
from oncetold.recall import build
from oncetold.recall.index import Index
from oncetold.reports.loop_steps import how_to_propose, steps_for
from oncetold.stores.declined import Declined
from oncetold.stores.lessons import Lesson, Library
from oncetold.stores.loops import ENDED, PAUSED, Loop
from oncetold.stores.verdicts import Verdict, VerdictLog, subject_of

MAX_MATCHES, MAX_LISTED = 3, 40
_RECENT_DAYS = 14


def lessons_for(project: Project, text: str, domain: str) -> list[str]:
    if text and not domain:
        return [card.line for card in Index(project).search(text)[:MAX_MATCHES]]
    lessons = _in_domain(Library(project), domain)
    if text:
        matched = [card.identity for card in Index(project).search(text)]
        lessons.sort(key=lambda lesson: lesson.entry.identity not in matched)
    rest = [f"{len(lessons) - MAX_LISTED} more; name a topic to find them."] if len(lessons) > MAX_LISTED else []
    return [*map(build.line_of, lessons[:MAX_LISTED]), *rest]


def corrections_for(loop: Loop) -> list[str]:
    """What the user approved, and then the loop's steps. Nothing else is given as something to apply."""
    if loop.status == ENDED:
        return [f"The feedback loop of {loop.name} has ended. There is nothing to apply, and nothing to ask."]
    library, log = Library(loop.project), VerdictLog(loop)
    lessons = _in_domain(library, loop.name)
    dated = [f"{build.line_of(lesson)} ({lesson.entry.date('Logged')})" for lesson in lessons]
    approved = [*loop.corrections_in_force(), *dated]
    heading = f"Corrections for {loop.name}. Apply them, and say which one shaped the output, with its date:"
    lines = [heading, *approved] if approved else [f"No corrections are in force for {loop.name}."]
    if loop.status == PAUSED:
        return [*lines, "", "The feedback loop is paused, so ask nobody for a verdict."]
    return [*lines, "", *steps_for(loop, log), *_what_waits(log, library)]


def _what_waits(log: VerdictLog, library: Library) -> list[str]:
    loop, lines = log.loop, []
    recently = clock.stamp(max(_RECENT_DAYS, 2 * loop.days))
    if flagged := flagged_corrections(log, library):
        waiting = counted(len(flagged), "correction")
        lines.append(f"Flagged: {waiting} given twice but not approved. Afterwards, see `oncetold show {loop.name}`.")
    if conflicts := [pair for pair in log.conflicts() if pair[1].timestamp > recently]:
        calls = counted(len({own.id for own, _ in conflicts}), "call")
        lines.append(f"Others disagree with the owner on {calls}; the owner's verdict stands.")
    lines += offers(loop, [], [group for group in suggestions(log, library) if group[-1].timestamp > recently])
    return ["", *lines] if lines else []


def flagged_corrections(log: VerdictLog, library: Library) -> list[list[Verdict]]:
    return _not_skipped(log.repeated(_lesson_texts(log.loop, library)), library)


def suggestions(log: VerdictLog, library: Library) -> list[list[Verdict]]:
    """What other people than the owner have said twice."""
    return _not_skipped(log.suggested(_lesson_texts(log.loop, library)), library)


def offers(loop: Loop, flagged: list[list[Verdict]], suggested: list[list[Verdict]]) -> list[str]:
    lines = []
    for group in flagged[-MAX_MATCHES:]:
        lines += [flag_line(group), *how_to_keep(loop, group)]
    for group in suggested[-MAX_MATCHES:]:
        people = " and ".join(dict.fromkeys(one_line(verdict.person, 60) for verdict in group[-10:]))
        lines += [
            f"Unapproved suggestion from {people}, given {len(group)} times: {_quoted(group)}",
            f"Work as before. Unless that has been done, {ask_the_owner(loop)}",
            *how_to_keep(loop, group),
        ]
    return lines


def ask_the_owner(loop: Loop) -> str:
    return f"pass it on to {loop.fact('owner')} with the output, as an unapproved suggestion. Only if they agree:"


def how_to_keep(loop: Loop, group: list[Verdict]) -> list[str]:
    ids = [verdict.id for verdict in group[-10:]]
    draft = {"kind": "correction", "process": loop.name, "correction": "THE POINT, AS AN INSTRUCTION", "verdicts": ids}
    return how_to_propose(draft)


def flag_line(group: list[Verdict]) -> str:
    ids = ", ".join(verdict.id for verdict in group[-10:])
    advice = "If it is one point, offer it as a `correction`, with `replaces` if it changes an approved one."
    return f"Flagged: {_quoted(group)} was given {len(group)} times ({ids}). {advice}"


def conflict_line(own: Verdict, other: Verdict) -> str:
    why = f" ({one_line(other.correction, 200)})" if other.correction else ""
    claim = one_line(own.assertion, 200)
    return f'Conflict on "{claim}": the owner says {own.verdict}, {one_line(other.source)} says {other.verdict}{why}.'


def _quoted(group: list[Verdict]) -> str:
    return " / ".join(dict.fromkeys(f'"{one_line(verdict.correction, 300)}"' for verdict in group[-3:]))


def _lesson_texts(loop: Loop, library: Library) -> list[str]:
    return [lesson.entry.text for lesson in library.lessons if loop.name in lesson.domains]


def _not_skipped(groups: list[list[Verdict]], library: Library) -> list[list[Verdict]]:
    declined = Declined(library.project)
    return [group for group in groups if not declined.sightings(SKIP, subject_of(group))]


def _in_domain(library: Library, domain: str) -> list[Lesson]:
    return build.by_importance(
        [lesson for lesson in library.in_force if not domain or domain.lower() in lesson.domains]
    )
