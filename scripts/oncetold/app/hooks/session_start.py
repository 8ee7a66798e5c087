"""SessionStart and SubagentStart: the most important lessons and a few notices, within a fixed budget."""

from __future__ import annotations

import os
import re
import time
from collections import Counter
from contextlib import suppress

from oncetold.app.hooks import delivery
from oncetold.app.hooks.delivery import HOW_TO_USE, count_delivery, index_of
from oncetold.app.hooks.event import Event, SessionState
from oncetold.app.hooks.turn_end import look_at_the_checkout
from oncetold.app.install import libraries
from oncetold.app.install.launcher import shell_path, write_launcher
from oncetold.checks.ledger import BEGAN, Fact
from oncetold.core import dates, files, places
from oncetold.core.errors import Problem, explain
from oncetold.core.ids import digest
from oncetold.core.jsondata import integer
from oncetold.core.project import ANCHOR_VARIABLE, LEARNINGS, likely_earlier_state, take_news_of_move
from oncetold.core.settings import Settings
from oncetold.core.state import PRIVATE, Notes, hide_private_folder, told_notes
from oncetold.core.text import counted, one_line, single_quoted
from oncetold.lessons import counters
from oncetold.lessons.homes import nearby_stores
from oncetold.lessons.recall import START_BUDGET, Card
from oncetold.proposals import staging
from oncetold.scanning.signals import Reviews, SignalLog

LOOP_OFFER = "After building something that recurs and makes a judgement, use the oncetold:self-iteration skill."
_HEADING = f"oncetold: lessons that the user approved. {HOW_TO_USE} If a request contradicts one, cite it and ask."
_CALLS_A_MODEL = (
    "Among them, the `judge` check of {} calls a model on your account, at a commit or the end of a turn. "
    '`"reviewer": false` in your oncetold settings turns that off.'
)
_RESERVED = 450  # characters, for the count of those left out and for a line about a failure
_FAULTS_SHOWN, _LONGEST_FAULT = 3, 360
_STILL_RUNNING_SECONDS = 30 * 60


def on_session_start(event: Event) -> None:
    take_news_of_move(event.session_id)  # this start does all that a move needs
    _start(event)
    if event.input.source != "compact":
        with suppress(OSError):  # the first check that needs the ledger will say so
            event.ledger.note([Fact(BEGAN)])  # what other sessions edited until now, this one owes too
            if index_of(event).overview.follows_the_disk:
                look_at_the_checkout(event)


def on_move(event: Event) -> None:
    """Runs at the first prompt after the user has moved the session to another project."""
    line = f"oncetold: the project is now {event.project.root}; no other project's lessons apply."
    event.reply.for_agent.append(line)
    _start(event)


def on_subagent_start(event: Event) -> None:
    if cards := _give_lessons(event):
        count_delivery(event, cards)


def _start(event: Event) -> None:
    for step in (_recover, _put_on_path, _protect_private_files, _add_notices, delivery.forget_unloaded_files):
        try:
            step(event)
        except (Problem, OSError) as error:  # no side task may cost the session its lessons
            event.warn(explain(error))
    cards = _give_lessons(event)
    session, source = event.session, event.input.source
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


def _recover(event: Event) -> None:
    """Deals with what a crash in the middle of a change, or a removed worktree, has left behind."""
    project = event.project
    folders = (staging.unfinished(), project.state_file(staging.FROM_WORKTREES))
    if not (os.path.exists(places.journal()) or any(map(files.names_in, folders))):
        return
    from oncetold.proposals import journal, queue

    if os.path.exists(places.journal()):
        journal.finish_interrupted()
    if event.input.source == "compact":
        return
    if files.names_in(staging.unfinished()) and journal.resume_parked(project):
        event.warn("A change was interrupted while it was being saved; see `oncetold doctor`.")
    if offers := queue.offer_again(project):
        lost = counted(offers, "saved lesson")
        event.reply.tell_both(f"A removed worktree took {lost} with it, now offered again.")


def _put_on_path(event: Event) -> None:
    """The client hands what is written to its env file to the agent's shell."""
    write_launcher()
    if env_file := os.environ.get("CLAUDE_ENV_FILE"):
        folder = single_quoted(shell_path(os.path.dirname(places.launcher())))
        root = single_quoted(event.project.root)
        with open(env_file, "ab") as file:
            file.write(os.fsencode(f'\nexport PATH={folder}:"$PATH"\nexport {ANCHOR_VARIABLE}={root}\n'))


def _protect_private_files(event: Event) -> None:
    if os.path.isdir(event.project.path(PRIVATE)):
        hide_private_folder(event.project)


def _give_lessons(event: Event) -> list[Card]:
    """Gives as many lessons as fit beside the notices, and puts the lessons first."""
    reply, overview = event.reply, index_of(event).overview
    notices, reply.for_agent = reply.for_agent, []
    room = START_BUDGET - _RESERVED - len(_HEADING)
    room -= sum(len(f"oncetold: {line}\n") for line in notices + reply.for_user)
    if event.input.is_loading_files:
        delivery.wait_until_loaded(event, overview.awaited)
    loaded = delivery.loaded_among(event, {label for card in overview.cards for label in card.files})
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
        delivery.deliver(event, _HEADING, cards)
    if left_out := len(due) - len(cards) + overview.further_cards:
        reply.for_agent.append(f"{left_out} more lessons are left out; `oncetold recall TOPIC` finds them.")
    reply.for_agent += notices
    return cards


def _add_notices(event: Event) -> None:
    project, reply = event.project, event.reply
    reply.for_agent.append(LOOP_OFFER)
    if flagged := index_of(event).overview.flagged:
        flags = [f"{flag} {names[0][:60]}{_and_more(names[1:])}" for flag, names in flagged.items()]
        reply.for_agent.append(f"Flagged, to offer when it next comes up: {'; '.join(flags)}.")
    if event.input.source == "compact":
        _repeat_corrections(event)
        return
    for problem in Settings(project).problems[:2]:
        event.warn(problem)
    told = told_notes(project)
    with told:
        _about_faults(event, told)
        _about_an_earlier_name(event, told)
        told.set(started=dates.stamp())
        if libraries.is_due(project):
            reply.for_user.append(libraries.FOR_USER)
            reply.for_agent.append(libraries.FOR_AGENT)
        _about_arrivals(event, told)
        _about_the_store(event, told)
        _about_other_stores(event, told)
        _about_what_waits(event, told)
    if project.has_loops():
        from oncetold.app.hooks.loops import at_session_start

        at_session_start(event)


def _and_more(rest: list[str]) -> str:
    return f" and {len(rest)} more" if rest else ""


def _repeat_corrections(event: Event) -> None:
    """Repeats this session's own corrections, which a compaction may have summarised away."""
    quotes = []
    for signal in SignalLog(event.project).recent():
        is_own = signal.session == event.session_id and signal.source == "hook"
        if is_own and signal.kind in ("correction", "denial", "rule") and not signal.outcome:
            quotes.append(f'"{one_line(signal.quote, 160)}"')
    if quotes:
        event.reply.for_agent.append(f"Earlier in this session the user said: {' '.join(quotes[-3:])}")


def _about_faults(event: Event, told: Notes) -> None:
    """Each fault is told once, and again if it comes back after it was cured. Each checkout has its own.

    What a headless run was told, a person has yet to see.
    """
    name = f"faults {digest(event.project.root, str(event.input.is_attended))}"
    faults = {}
    for fault in index_of(event).overview.faults:
        faults[digest(re.sub(r":\d+", "", fault))] = fault  # line numbers shift
    new = [fault for key, fault in faults.items() if key not in told.items(name)]
    event.reply.for_user += [one_line(fault, _LONGEST_FAULT) for fault in new[:_FAULTS_SHOWN]]
    if rest := new[_FAULTS_SHOWN:]:
        event.reply.for_user.append(f"`oncetold doctor` lists these{_and_more(rest)}.")
    told.set(**{name: list(faults)})


def _about_an_earlier_name(event: Event, told: Notes) -> None:
    if told.get("started"):
        return
    earlier = likely_earlier_state(event.project)
    if earlier and files.names_in(os.path.join(earlier, "proposals")):
        cure = f"copy them to {event.project.state}"
        event.reply.for_user.append(f"If this folder was renamed, its proposals still wait in {earlier}; {cure}.")


def _about_arrivals(event: Event, told: Notes) -> None:
    marks = index_of(event).overview.marks
    fingerprint = digest(*marks)
    if fingerprint == told.get("marks"):
        return
    new = Counter(mark[0] for mark in counters.acknowledge(event.project, marks))
    if news := _counts({"new lesson": new["l"], "new check": new["g"]}):
        event.reply.for_user.append(f"{news} arrived through git or an edit; see `oncetold list`.")
    if new["j"] and Settings(event.project).reviewer:
        event.reply.for_user.append(_CALLS_A_MODEL.format(counted(new["j"], "lesson")))
    told.set(marks=fingerprint)


def _counts(by_noun: dict[str, int]) -> str:
    return " and ".join(counted(count, noun) for noun, count in by_noun.items() if count)


def _about_the_store(event: Event, told: Notes) -> None:
    reply, overview = event.reply, index_of(event).overview
    if overview.needs_repair:
        reply.tell_both("A merge left markers, duplicate ids or stray rules. Ask your agent for an oncetold repair.")
    if overview.pending > integer(told.get("pending")):
        waiting = counted(overview.pending, "pending lesson")
        reply.tell_both(f"{waiting} in .learnings/ will not load until approved; see `oncetold adopt`.")
    if not told.get("scan"):
        offer = '"what do I keep telling you?" to scan past sessions for corrections.'
        if overview.to_enforce:
            offer = f'"enforce my {overview.to_enforce}" to turn its rules into checks, or {offer}'
        if overview.entries or overview.faults or nearby_stores(event.project):
            reply.tell_both(f"You can say {offer}")
        else:
            reply.tell_both(f"No lessons yet. Say {offer}")
    told.set(pending=overview.pending, scan=True)


def _about_other_stores(event: Event, told: Notes) -> None:
    """The user hears of each once. The agent always does, since it may go and work there."""
    folders = nearby_stores(event.project)
    if not folders:
        return
    names = ", ".join(one_line(folder, 80) for folder in folders[:3]) + _and_more(folders[3:])
    line = f"Lessons in {names} belong to another project and do not load here."
    event.reply.for_agent.append(f"{line} Before working there, read its {LEARNINGS}/.")
    if not set(folders).issubset(told.items("next_door")):  # as earlier releases named the note
        event.reply.for_user.append(f"{line} Start the session there, or move it with /cd.")
        told.set(next_door=folders)


def _about_what_waits(event: Event, told: Notes) -> None:
    log = SignalLog(event.project)
    signals = [signal for signal in log.open() if signal.kind != "approval"]
    signals = [signal for signal in signals if signal.session != event.session_id]
    sessions = {signal.session for signal in signals[-50:]}
    running = {session for session in sessions if _is_running(event, session)}
    queued = [signal.id for signal in signals if signal.session not in running]
    proposals = list(staging.staged_files(event.project))
    newest = [*queued[-100:], *proposals[-100:]]
    if not set(newest).issubset(told.items("waiting")):
        waiting = _counts({"signal": len(queued), "proposal": len(proposals)})
        event.reply.tell_both(f"{waiting} waiting from earlier; /oncetold:review goes through them.")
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
    return files.modified(state.path) > time.time() - _STILL_RUNNING_SECONDS
