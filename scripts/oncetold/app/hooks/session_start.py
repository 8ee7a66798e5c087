"""SessionStart and SubagentStart: the most important lessons and a few notices, within a fixed budget."""

from __future__ import annotations

import os
import re
import time
from collections import Counter

from oncetold.app.hooks import loaded_files
from oncetold.app.hooks.event import HOW_TO_USE, Event, SessionState, count_delivery, deliver
from oncetold.app.install import launcher, libraries
from oncetold.core import dates, files, places
from oncetold.core.errors import Problem, explain
from oncetold.core.ids import digest
from oncetold.core.jsondata import integer
from oncetold.core.project import LEARNINGS, likely_earlier_state, take_news_of_move
from oncetold.core.settings import Settings
from oncetold.core.state import PRIVATE, Notes, hide_private_folder, told_notes
from oncetold.core.text import counted, one_line
from oncetold.lessons import counters
from oncetold.lessons.cards import START_BUDGET, Card, Overview
from oncetold.lessons.homes import nearby_stores
from oncetold.proposals import staging
from oncetold.scanning.signals import Reviews, SignalLog

LOOP_OFFER = "After building something that recurs and makes a judgement, use the oncetold:self-iteration skill."
_STILL_RUNNING_SECONDS = 30 * 60
_OTHER_STORES = "next_door"  # as the notes on disk have it

_RESERVED = 450  # for the count of those left out, and for a line about a failure
_FAULTS_SHOWN, _LONGEST_FAULT = 3, 360
_CALLS_A_MODEL = (
    "Among them, the `judge` check of {} calls a model on your account, at a commit or the end of a turn. "
    '`"reviewer": false` in your oncetold settings turns that off.'
)
_HEADING = f"oncetold: lessons that the user approved. {HOW_TO_USE} If a request contradicts one, cite it and ask."


def on_session_start(event: Event) -> None:
    source = event.input.source
    steps = (_finish_saving, _put_on_path, _hide_private_folder, _add_notices, loaded_files.forget_what_is_gone)
    for step in steps:
        try:
            step(event)
        except (Problem, OSError) as error:  # no side task may cost the session its lessons
            event.warn(explain(error))
    cards = _load_lessons(event)
    session = event.session
    with session:
        if source not in ("resume", "fork"):
            session.delivered.clear()
            session.reminded.clear()
        earlier = session.delivered.all()
        new = [card for card in cards if card.identity not in earlier]
        session.delivered.add(*[card.identity for card in new])
        session.fixes.clear()
        session.started.set()
        session.ended.clear()
        session.fresh.set(source in ("startup", "clear"))
    count_delivery(event, new)


def on_subagent_start(event: Event) -> None:
    if cards := _load_lessons(event):
        count_delivery(event, cards)


def after_a_move(event: Event, name: str) -> None:
    if name not in ("SessionStart", "UserPromptSubmit") or not take_news_of_move(event.session_id):
        return
    if name == "UserPromptSubmit":
        line = f"oncetold: the project is now {event.project.root}; no other project's lessons apply."
        event.reply.for_agent.append(line)
        on_session_start(event)


def _hide_private_folder(event: Event) -> None:
    if os.path.isdir(event.project.path(PRIVATE)):
        hide_private_folder(event.project)


def _put_on_path(event: Event) -> None:
    launcher.put_on_path(event.project)


def _finish_saving(event: Event) -> None:
    if os.path.exists(places.journal()):
        from oncetold.proposals.journal import finish_interrupted

        finish_interrupted()


def _load_lessons(event: Event) -> list[Card]:
    reply = event.reply
    notes, reply.for_agent = reply.for_agent, []
    room = START_BUDGET - _RESERVED - len(_HEADING) - sum(len(line) + 11 for line in notes + reply.for_user)
    overview = event.index.overview
    if event.input.is_loading_files:
        loaded_files.wait_for(event, overview.awaited)
    loaded = loaded_files.loaded_among(event, list({label for card in overview.cards for label in card.files}))
    due = [card for card in overview.cards if loaded.isdisjoint(card.files)]
    if sum(len(card.line) + 1 for card in due) > room:
        # A check holds without its lesson's words, so those yield first where the rules are given again.
        due.sort(key=lambda card: card.guarded and (event.in_subagent or bool(card.files)))
    cards = []
    for card in due:
        room -= len(card.line) + 1
        if room < 0:
            break
        cards.append(card)
    if cards:
        deliver(event, _HEADING, cards)
    if left_out := len(due) - len(cards) + overview.further_cards:
        reply.for_agent.append(f"{left_out} more lessons are left out; `oncetold recall TOPIC` finds them.")
    reply.for_agent += notes
    return cards


def _add_notices(event: Event) -> None:
    event.reply.for_agent.append(LOOP_OFFER)
    if flagged := event.index.overview.flagged:
        flags = [f"{flag} {names[0][:60]}{_more(len(names))}" for flag, names in flagged.items()]
        event.reply.for_agent.append(f"Flagged, to offer when it next comes up: {'; '.join(flags)}.")
    if event.input.source == "compact":
        _corrections_of_this_session(event)
        return
    for problem in Settings(event.project).problems[:2]:
        event.warn(problem)
    told = told_notes(event.project)
    with told:
        _about_faults(event, told)
        if not told.get("started"):
            _about_an_earlier_name(event)
        told.set(started=dates.stamp())
        if libraries.is_due(event.project):
            event.reply.for_user.append(libraries.FOR_USER)
            event.reply.for_agent.append(libraries.FOR_AGENT)
        _about_arrivals(event, told)
        _about_the_store(event, told)
        _about_other_stores(event, told)
        _about_what_was_left_undone(event)
        _about_what_waits(event, told)
    _about_loops(event)


def _more(count: int) -> str:
    return f" and {count - 1} more" if count > 1 else ""


def _corrections_of_this_session(event: Event) -> None:
    """Compaction may have summarised them away. They never reach another session."""
    recent = SignalLog(event.project).recent()
    own = [signal for signal in recent if signal.session == event.session_id and signal.source == "hook"]
    unsettled = [signal for signal in own if signal.kind in ("correction", "denial", "rule") and not signal.outcome]
    if said := " ".join(f'"{one_line(signal.quote, 160)}"' for signal in unsettled[-3:]):
        event.reply.for_agent.append(f"Earlier in this session the user said: {said}")


def _about_faults(event: Event, told: Notes) -> None:
    """Each is told once, and again if it comes back after it was cured. Each checkout has its own.

    What a headless run was told, a person has yet to see.
    """
    name = f"faults {digest(event.project.root, str(event.input.is_attended))}"
    faults = {digest(re.sub(r":\d+", "", fault)): fault for fault in event.index.overview.faults}  # lines shift
    new = [fault for key, fault in faults.items() if key not in told.items(name)]
    event.reply.for_user += [one_line(fault, _LONGEST_FAULT) for fault in new[:_FAULTS_SHOWN]]
    if new[_FAULTS_SHOWN:]:
        event.reply.for_user.append(f"`oncetold doctor` lists these and {len(new) - _FAULTS_SHOWN} more.")
    told.set(**{name: list(faults)})


def _about_arrivals(event: Event, told: Notes) -> None:
    marks = event.index.overview.marks
    fingerprint = digest(*marks)
    if fingerprint == told.get("marks"):
        return
    new = Counter(mark[0] for mark in counters.acknowledge(event.project, marks))
    if news := [counted(new[mark], f"new {noun}") for mark, noun in (("l", "lesson"), ("g", "check")) if new[mark]]:
        event.reply.for_user.append(f"{' and '.join(news)} arrived through git or an edit; see `oncetold list`.")
    if new["j"] and Settings(event.project).reviewer:
        event.reply.for_user.append(_CALLS_A_MODEL.format(counted(new["j"], "lesson")))
    told.set(marks=fingerprint)


def _about_the_store(event: Event, told: Notes) -> None:
    overview = event.index.overview
    if overview.needs_repair:
        cure = "Ask your agent for an oncetold repair."
        event.reply.tell_both(f"A merge left markers, duplicate ids or stray rules. {cure}")
    if overview.pending > integer(told.get("pending")):
        waiting = counted(overview.pending, "pending lesson")
        event.reply.tell_both(f"{waiting} in .learnings/ will not load until approved; see `oncetold adopt`.")
    if not told.get("scan"):
        _offer_a_first_step(event, overview)
    told.set(pending=overview.pending, scan=True)


def _offer_a_first_step(event: Event, overview: Overview) -> None:
    offers = ['"what do I keep telling you?" to scan past sessions for corrections']
    if overview.to_enforce:
        offers.insert(0, f'"enforce my {overview.to_enforce}" to turn its rules into checks')
    has_lessons = overview.entries or overview.faults or nearby_stores(event.project)
    opening = "You can say" if has_lessons else "No lessons yet. Say"
    event.reply.tell_both(f"{opening} {', or '.join(offers)}.")


def _about_other_stores(event: Event, told: Notes) -> None:
    """The user hears of each once. The agent always does, since it may go and work there."""
    folders = nearby_stores(event.project)
    if not folders:
        return
    names = ", ".join(one_line(folder, 80) for folder in folders[:3]) + _more(len(folders) - 2)
    line = f"Lessons in {names} belong to another project and do not load here."
    event.reply.for_agent.append(f"{line} Before working there, read its {LEARNINGS}/.")
    if not set(folders).issubset(told.items(_OTHER_STORES)):
        event.reply.for_user.append(f"{line} Start the session there, or move it with /cd.")
        told.set(**{_OTHER_STORES: folders})


def _about_an_earlier_name(event: Event) -> None:
    earlier = likely_earlier_state(event.project)
    if earlier and files.names_in(os.path.join(earlier, "proposals")):
        line = f"If this folder was renamed, its proposals still wait in {earlier}; copy them to {event.project.state}."
        event.reply.for_user.append(line)


def _about_what_was_left_undone(event: Event) -> None:
    if files.names_in(staging.unfinished()):
        from oncetold.proposals.journal import resume_parked

        if resume_parked(event.project):
            event.warn("A change was interrupted while it was being saved; see `oncetold doctor`.")
    if files.names_in(event.project.state_file(staging.FROM_WORKTREES)):
        from oncetold.proposals.queue import offer_again

        if offers := offer_again(event.project):
            lost = counted(offers, "saved lesson")
            event.reply.tell_both(f"A removed worktree took {lost} with it, now offered again.")


def _about_what_waits(event: Event, told: Notes) -> None:
    log = SignalLog(event.project)
    signals = [signal for signal in log.open() if signal.kind != "approval" and signal.session != event.session_id]
    sessions = {signal.session for signal in signals[-50:]}
    running = {session for session in sessions if _is_running(event, session)}
    queued = [signal.id for signal in signals if signal.session not in running]
    proposals = list(staging.staged_files(event.project))
    newest = [*queued[-100:], *proposals[-100:]]
    if not set(newest).issubset(told.items("waiting")):
        parts = [counted(len(ids), noun) for ids, noun in ((queued, "signal"), (proposals, "proposal")) if ids]
        event.reply.tell_both(f"{' and '.join(parts)} waiting from earlier; /oncetold:review goes through them.")
        told.set(waiting=newest)
    elif notice := Reviews(event.project).take_notice():
        event.reply.tell_both(notice)
    if log.damaged:
        event.reply.for_user.append(f"Set aside {counted(len(log.damaged), 'damaged line')} of {log.path}.")
        log.compact()


def _is_running(event: Event, session_id: str) -> bool:
    """A session that crashed never ends, so one that has gone quiet counts as over."""
    state = SessionState(event.project, session_id)
    if not state.started or state.ended:
        return False
    return os.stat(state.path).st_mtime > time.time() - _STILL_RUNNING_SECONDS


def _about_loops(event: Event) -> None:
    project = event.project
    if any(os.path.isdir(project.path(f"{checkout}{LEARNINGS}/loops")) for checkout in project.checkouts()):
        from oncetold.app.hooks.loops import at_session_start

        at_session_start(event)
