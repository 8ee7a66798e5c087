"""What a run must do to keep its loop alive. A fresh session knows nothing of the loop but these lines."""

from __future__ import annotations

import json
import shlex

from oncetold.base.fastjson import Row
from oncetold.base.textfile import one_line
from oncetold.stores.loop_runs import LocalRun, LocalRuns
from oncetold.stores.loops import Loop, gist
from oncetold.stores.verdicts import VerdictLog

_CHOICES = "VERDICT is sound, partly or off. Leave out --correction if they gave no reason, and never insist on one."


def steps_for(loop: Loop, log: VerdictLog) -> list[str]:
    owners = ", also called ".join(loop.owner_names)
    surface = loop.fact("surface")
    if surface == "slack":
        thumbs = 'End the post with it, and then the line "👍 or 👎, and a word on why if you like".'
        steps = [_read_the_thread(loop, log), _state_the_claim(loop, thumbs), _note_the_claim(loop)]
    elif surface == "app":
        buttons = "Put it beside the app's 👍 and 👎. The app records those itself."
        steps = [_state_the_claim(loop, buttons), _note_the_claim(loop), _record_a_reaction(loop)]
    elif surface == "handoff":
        ask_later = f"Note it, so that a later session asks how it went down:\n   {_note(loop)} --due 3d"
        steps = [_state_the_claim(loop, "Put it in what is handed over."), ask_later, _record_a_reaction(loop)]
    else:
        question = "Ask one question about it that a word can answer, unless the user has no time."
        steps = [_state_the_claim(loop, question), _note_the_claim(loop), _record_a_reaction(loop)]
    return [
        f"Steps of this feedback loop, to follow in this run ({loop.fact('cadence')}; who decides: {owners}):",
        *[f"{number}. {step}" for number, step in enumerate(steps, 1)],
        "To pause or end the loop, or change its owner or claim, use the oncetold:self-iteration skill.",
    ]


def how_to_propose(draft: Row) -> list[str]:
    """For an agent that has not opened the skill."""
    return [
        "oncetold propose --json <<'EOF'",
        json.dumps(draft, ensure_ascii=False),
        "EOF",
        "Then put the `ask` that it prints to the user, unchanged. Nothing is written unless they pick Save.",
    ]


def _state_the_claim(loop: Loop, then: str) -> str:
    claim = loop.fact("claim")
    return f'When you deliver, state this run\'s claim: one sentence that gives the particulars of "{claim}" {then}'


def _note(loop: Loop) -> str:
    return f"oncetold note 'CLAIM' --process {loop.name}"


def _note_the_claim(loop: Loop) -> str:
    later = "If it can only be judged later, say when in place of never, such as --due 2w."
    return f"Note it, so that verdicts attach to this run:\n   {_note(loop)} --due never\n   {later}"


def _record_a_reaction(loop: Loop) -> str:
    command = f"oncetold verdict {loop.name} --verdict VERDICT --correction 'THEIR WORDS'"
    others = "For another person's verdict add --source 'NAME'."
    when = "When the user reacts, if only with a thumb, record it here and not as a lesson:"
    return "\n   ".join([when, command, _CHOICES, others])


def _read_the_thread(loop: Loop, log: VerdictLog) -> str:
    last = next((run for run in reversed(LocalRuns(loop).all()) if run.claim), None)
    claim = shlex.quote(last.claim if last else "THE CLAIM IN THAT POST")
    command = f"oncetold verdict {loop.name} --assertion {claim} --source 'slack:NAME'"
    lines = [
        "Before you write, read the reactions and replies to the last post in Slack, if there is one.",
        "If you cannot reach Slack, ask the user to paste them. Record each person's verdict, once:",
        f"{command} --verdict VERDICT --correction 'THEIR WORDS'",
        _CHOICES,
        "Follow what that prints. A correction that is saved now applies to this run too.",
    ]
    if last:
        lines.append(f"That claim was posted on {last.at[:10]}; if there is a newer post, give its claim instead.")
        lines.append(f"Recorded on it so far: {_recorded_on(last, log) or 'nothing'}.")
    return "\n   ".join(lines)


def _recorded_on(run: LocalRun, log: VerdictLog) -> str:
    """A reply that was recorded twice would count as said twice."""
    later = [verdict for verdict in log.standing if verdict.timestamp >= run.at and verdict.run in ("", run.id)]
    verdicts = [verdict for verdict in later if gist(verdict.assertion) == gist(run.claim)]
    last_words = {one_line(verdict.source, 60): verdict.verdict for verdict in verdicts}
    return ", ".join([f"{source} {verdict}" for source, verdict in last_words.items()][-10:])
