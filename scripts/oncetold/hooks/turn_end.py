"""Stop has the agent propose at a natural break. SessionEnd can ask nothing, so it leaves the rest for next time."""

from __future__ import annotations

from oncetold.hooks.event import SKILL, Event

_MAX_LISTED = 5


def on_stop(event: Event) -> None:
    moment, session = event.moment, event.session
    _remember_scheduled_prompts(event)
    if not session.at_break or moment.stop.is_continued or event.in_subagent or moment.has_background_work:
        return
    unproposed = session.unproposed.all()
    with session:  # before the reply: if this fails, it would ask at every turn
        session.at_break.clear()
        session.unproposed.clear()
    # Continuing would change the result of an unattended run. Where the client does not say, the signals just wait.
    if moment.is_attended and unproposed:
        _ask_for_proposals(event, unproposed)


def on_session_end(event: Event) -> None:
    from oncetold.stores.upkeep import tidy_daily

    event.session.ended.set()
    tidy_daily(event.project)


def _remember_scheduled_prompts(event: Event) -> None:
    """They come back looking exactly like typed ones."""
    if prompts := event.moment.scheduled_prompts:
        from oncetold.hooks.prompt import scheduled_fingerprint

        if new := set(map(scheduled_fingerprint, prompts)).difference(event.session.scheduled.all()):
            event.session.scheduled.add(*new)


def _ask_for_proposals(event: Event, unproposed: list[str]) -> None:
    from oncetold.base import files
    from oncetold.stores import staging
    from oncetold.stores.signals import SignalLog

    staged = b"".join([files.read(path) or b"" for path in staging.staged_files(event.project).values()])
    signals = [s for s in SignalLog(event.project).open() if s.id in unproposed and s.id.encode() not in staged]
    if signals:
        request = f"oncetold: if any of these will still matter in three months, offer it with {SKILL}."
        quotes = [f'- {signal.kind}: "{signal.quote[:160]}"' for signal in signals[-_MAX_LISTED:]]
        event.reply.for_agent += [f"{request} If none will, end the turn without comment.", *quotes]
