"""Stop has the agent propose at a natural break. SessionEnd can ask nothing, so it leaves the rest for next time."""

from __future__ import annotations

from oncetold.hooks.event import Event
from oncetold.stores.session_state import scheduled_fingerprint

_MAX_LISTED = 5


def on_stop(event: Event) -> None:
    moment, session = event.input, event.session
    _remember_scheduled_prompts(event)
    if not event.in_subagent and (event.checks_follow("stop") or event.checks_follow("prompt")):
        from oncetold.hooks.guarding import guard_stop

        guard_stop(event, event.checklist())
    if event.reply.decision:
        return
    if not session.at_break or moment.stop.is_continued or event.in_subagent or moment.has_background_work:
        return
    if moment.is_planning:  # nothing can be proposed there; the first turn after it will ask
        return
    unproposed = session.unproposed.all()
    with session:  # before the reply: if this fails, it would ask at every turn
        session.at_break.clear()
        session.unproposed.clear()
    # Continuing would change the result of an unattended run. Where the client does not say, the signals just wait.
    if moment.is_attended and unproposed:
        _ask_for_proposals(event, unproposed)


def propose_at_the_break(event: Event) -> None:
    """The user sees whatever a hook says at the end of a turn, so the agent gets its part now, out of sight."""
    if event.input.is_attended and not event.session.at_break:
        event.reply.for_agent.append(
            "oncetold: if asked later what is worth a lesson, offer only what will still matter in three months. "
            "If nothing will, end the turn without comment."
        )
    event.session.at_break.set()


def on_session_end(event: Event) -> None:
    from oncetold.stores.upkeep import tidy_daily

    event.session.ended.set()
    tidy_daily(event.project)


def _remember_scheduled_prompts(event: Event) -> None:
    """They come back looking exactly like typed ones."""
    prompts = set(map(scheduled_fingerprint, event.input.scheduled_prompts))
    if new := prompts.difference(event.session.scheduled.all()):
        event.session.scheduled.add(*new)


def _ask_for_proposals(event: Event, unproposed: list[str]) -> None:
    from oncetold.base import files
    from oncetold.stores import staging
    from oncetold.stores.signals import SignalLog

    staged = b"".join([files.read(path) or b"" for path in staging.staged_files(event.project).values()])
    signals = [s for s in SignalLog(event.project).open() if s.id in unproposed and s.id.encode() not in staged]
    if signals:
        quotes = [f'- "{signal.quote[:160]}"' for signal in signals[-_MAX_LISTED:]]
        event.reply.for_agent += ["oncetold: is any of this worth a lesson? (self-improvement)", *quotes]
