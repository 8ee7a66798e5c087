"""What `recall` prints: lessons on a topic, a process's corrections, or past runs."""

from __future__ import annotations

from oncetold.base import clock
from oncetold.base.project import Project
from oncetold.base.textfile import counted, one_line
from oncetold.gate.proposal import SKIP
from oncetold.recall import build
from oncetold.recall.index import Index
from oncetold.stores.declined import Declined
from oncetold.stores.lessons import Lesson, Library
from oncetold.stores.loops import Loop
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
    """Only what the user approved. The words of other verdicts stay out, since this guides the run."""
    library, log = Library(loop.project), VerdictLog(loop)
    lessons = _in_domain(library, loop.name)
    dated = [f"{build.line_of(lesson)} ({lesson.entry.date('Logged')})" for lesson in lessons]
    approved = [*loop.corrections_in_force(), *dated]
    heading = f"Corrections for {loop.name}. Apply them, and say which one shaped the output, with its date:"
    lines = [heading, *approved] if approved else [f"No corrections are in force for {loop.name}."]
    if flagged := flagged_corrections(log, library):
        waiting = counted(len(flagged), "correction")
        lines.append(f"Flagged: {waiting} given twice but not approved. Afterwards, see `oncetold show {loop.name}`.")
    if conflicts := [pair for pair in log.conflicts() if pair[1].timestamp > clock.stamp(_RECENT_DAYS)]:
        lines.append(
            f"Others disagree with the owner on {counted(len(conflicts), 'call')}; the owner's verdict stands."
        )
    claim = f'"{loop.fact("claim")}"'
    return [*lines, f"When you deliver, state this run's claim ({claim}) so that the user can say if it is off."]


def flagged_corrections(log: VerdictLog, library: Library) -> list[list[Verdict]]:
    lessons = [lesson.entry.text for lesson in library.lessons if log.loop.name in lesson.domains]
    declined = Declined(library.project)
    return [group for group in log.repeated(lessons) if not declined.sightings(SKIP, subject_of(group))]


def flag_line(group: list[Verdict]) -> str:
    said = " / ".join(dict.fromkeys(f'"{one_line(verdict.correction, 300)}"' for verdict in group[-3:]))
    ids = ", ".join(verdict.id for verdict in group[-10:])
    advice = "If it is one point, offer it as a `correction`, with `replaces` if it changes an approved one."
    return f"Flagged: {said} was given {len(group)} times ({ids}). {advice}"


def conflict_line(own: Verdict, other: Verdict) -> str:
    why = f" ({one_line(other.correction, 200)})" if other.correction else ""
    claim = one_line(own.assertion, 200)
    return f'Conflict on "{claim}": the owner says {own.verdict}, {one_line(other.source)} says {other.verdict}{why}.'


def _in_domain(library: Library, domain: str) -> list[Lesson]:
    return build.by_importance(
        [lesson for lesson in library.in_force if not domain or domain.lower() in lesson.domains]
    )
