"""The gate in the client: rebuild the question before it is shown, and act on the real answer afterwards."""

from __future__ import annotations

import os
import time
from contextlib import suppress

from oncetold.app.hooks.event import Event
from oncetold.checks.model import PROMPT
from oncetold.clients.actions import Stop
from oncetold.clients.protocol import Question
from oncetold.core import jsondata
from oncetold.core.errors import Problem, explain
from oncetold.core.git import IgnoreRules
from oncetold.core.jsondata import rows, string
from oncetold.core.state import require_writable_state
from oncetold.proposals import staging

_SECONDS = 2
_LAST_BYTES = 16 * 2**20


def before_question(event: Event) -> None:
    asked = jsondata.dumps(event.input.questions)
    if not any(proposal_id in asked for proposal_id in staging.staged_files(event.project)):
        return
    from oncetold.proposals.question import ids_named_in, question_for, seal
    from oncetold.proposals.queue import Queue

    queue, questions, seals = Queue(event.project), [], {}
    for question in event.input.questions or []:
        proposal = next(filter(None, map(queue.get, ids_named_in(question))), None)
        if proposal is None:
            questions.append(question)
        elif proposal.id not in seals:
            questions.append(rebuilt := question_for(queue.checkout_of(proposal), proposal))
            seals[proposal.id] = seal(proposal, rebuilt["question"])
    if seals:
        event.reply.questions = questions
    for question_seal in seals.values():
        event.session.shown.add(event.input.call.id, question_seal)


def after_question(event: Event) -> None:
    answers = {text: answer for text, answer in event.input.answers.items() if "[oncetold p-" in text}
    _follow_other_answers(event, {text: answer for text, answer in event.input.answers.items() if text not in answers})
    has_new_checks = False
    for text, answer in answers.items():
        try:
            has_new_checks |= _carry_out(event, text, answer)
        except (Problem, OSError) as error:  # said every time: someone is waiting to hear that it was saved
            event.reply.for_user.append(f"Not saved yet: {explain(error)}")
            event.reply.for_agent.append(f"oncetold: the answer could not be carried out: {explain(error)}")
    if has_new_checks:
        event.checklist = event.load_checks()
        _fill_ledger(event)
        if event.checklist.follows_the_disk:
            event.look_at_the_checkout()
    if answers and len(answers) == len(event.input.answers):
        event.reply.answered = _in_short(event.input.questions or [], answers)


def _in_short(questions: list[Question], answers: dict[str, str]) -> list[tuple[Question, str]]:
    """The client would repeat the whole text, on the screen and to the agent. After a typed answer, that is useful."""
    short = []
    for question in questions:
        text = string(question.get("question"))
        if answers.get(text) not in [option.get("label") for option in rows(question.get("options"))]:
            return []
        first_line, last_line = text.partition("\n")[0], text.rpartition("\n")[2]
        short.append(({**question, "question": f"{first_line} {last_line}"}, answers[text]))
    return short


def _follow_other_answers(event: Event, answers: dict[str, str]) -> None:
    if answers and event.checklist.follows(PROMPT):
        from oncetold.checks.asking import facts_of_answer

        for question, answer in answers.items():
            event.ledger.note(facts_of_answer(event.checklist, question, answer))


def _carry_out(event: Event, question_text: str, answer: str) -> bool:
    """Whether the answer was a yes to checks."""
    from oncetold.proposals.decision import decide
    from oncetold.proposals.question import ids_named_in, seal
    from oncetold.proposals.queue import Queue

    proposal = next(map(Queue(event.project).get, ids_named_in({"question": question_text})), None)
    shown, call_id = event.session.shown, event.input.call.id
    if proposal and not answer:
        waits = f"{proposal.id} waits for `oncetold review` in a terminal. Do not ask again in this session."
        event.reply.for_agent.append(f"oncetold: nothing was written, since no person answered. {waits}")
        return False
    if not (proposal and shown.has(call_id, seal(proposal, question_text))):
        if proposal:  # a read-only home cannot have noted that it was shown, and the user must hear why
            require_writable_state(event.project)
        event.reply.for_agent.append("oncetold: nothing was written, since no person answered an open proposal.")
        return False
    outcome = decide(event.project, proposal, answer)
    event.reply.for_agent.append(f"oncetold: {outcome.for_agent}")
    event.reply.for_user += filter(None, [outcome.for_user])
    shown.take(call_id, seal(proposal, question_text))
    return answer in (proposal.accept, proposal.accept_without_quote) and "checks" in proposal.draft


def _fill_ledger(event: Event) -> None:
    """Adds what the transcript shows, or nothing: half a session could hold an edit without the test run after it."""
    from oncetold.clients.transcripts.reading import OutOfTime, Transcript
    from oncetold.scanning.past_session import PastSession, Remembered

    checklist = event.checklist
    if not checklist.has_watches or not os.path.isfile(event.input.transcript):
        return
    with IgnoreRules(event.project.root) as is_ignored, suppress(OutOfTime, OSError):
        session = PastSession(checklist, Remembered([event.project.root, event.project.main], is_ignored))
        events = Transcript(event.input.transcript).events(last_bytes=_LAST_BYTES, deadline=time.monotonic() + _SECONDS)
        held = None
        for past in events:
            if held:
                session.evaluate(held)
            held = past
        if held and not isinstance(held.action, Stop):  # the turn goes on, even if the file does not show it yet
            session.evaluate(held)
        event.ledger.note(session.latest_facts())
