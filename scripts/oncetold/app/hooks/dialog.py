"""The gate in the client: rebuild a question before it is shown, and act on the real answer.

Most questions are not oncetold's, so `decision` is imported only for one that names a proposal.
"""

from __future__ import annotations

from oncetold.app.hooks.event import Event
from oncetold.app.hooks.turn_end import look_at_the_checkout
from oncetold.checks.asking import facts_of_answer
from oncetold.checks.model import PROMPT
from oncetold.clients.protocol import Question
from oncetold.core import jsondata
from oncetold.core.errors import Problem, explain
from oncetold.core.jsondata import mapping, rows, string
from oncetold.core.state import require_writable_state
from oncetold.lessons.cache import load_checks
from oncetold.proposals import staging


def before_question(event: Event) -> None:
    asked = jsondata.dumps(event.input.questions)
    if not any(proposal_id in asked for proposal_id in staging.staged_files(event.project)):
        return
    from oncetold.proposals import decision

    questions, seals = [], {}
    for question in event.input.questions or []:
        parts = [str(mapping(question).get(name)) for name in ("options", "header", "question")]
        proposal = decision.proposal_named_in(event.project, " ".join(parts))
        if proposal is None:
            questions.append(question)
        elif proposal.id not in seals:
            questions.append(decision.question_for(event.project, proposal))
            seals[proposal.id] = decision.seal(proposal, questions[-1]["question"])
    if seals:
        event.reply.questions = questions
    for seal in seals.values():
        event.session.shown.add(event.input.call.id, seal)


def after_question(event: Event) -> None:
    answers = {}
    for text, answer in event.input.answers.items():
        if "[oncetold p-" in text:
            answers[text] = answer
        elif event.checklist.follows(PROMPT):
            event.ledger.note(facts_of_answer(event.checklist, text, answer))
    has_new_checks = False
    for text, answer in answers.items():
        try:
            has_new_checks |= _carry_out(event, text, answer)
        except (Problem, OSError) as error:  # said every time: someone waits to hear that it was saved
            event.reply.for_user.append(f"Not saved yet: {explain(error)}")
            event.reply.for_agent.append(f"oncetold: the answer could not be carried out: {explain(error)}")
    if has_new_checks:
        from oncetold.scanning.past_session import facts_so_far

        event.checklist = load_checks(event.project, event.warn)
        event.ledger.note(facts_so_far(event.project, event.checklist, event.input.transcript))
        if event.checklist.follows_the_disk:
            look_at_the_checkout(event)
    if answers and answers == event.input.answers:
        event.reply.answered = _in_short(event.input.questions or [], answers)


def _carry_out(event: Event, text: str, answer: str) -> bool:
    """Returns whether the answer was a yes to checks."""
    from oncetold.proposals import decision

    proposal = decision.proposal_named_in(event.project, text.rpartition("[oncetold ")[2])
    shown, call_id = event.session.shown, event.input.call.id
    if proposal and not answer:
        waits = f"{proposal.id} waits for `oncetold review` in a terminal. Do not ask again in this session."
        event.reply.for_agent.append(f"oncetold: nothing was written, since no person answered. {waits}")
        return False
    if not (proposal and shown.has(call_id, seal := decision.seal(proposal, text))):
        if proposal:  # a read-only home cannot have noted that it was shown, and the user must hear why
            require_writable_state(event.project)
        event.reply.for_agent.append("oncetold: nothing was written, since no person answered an open proposal.")
        return False
    outcome = decision.decide(event.project, proposal, answer)
    event.reply.for_agent.append(f"oncetold: {outcome.for_agent}")
    if outcome.for_user:
        event.reply.for_user.append(outcome.for_user)
    shown.take(call_id, seal)
    return answer in (proposal.accept, proposal.accept_without_quote) and proposal.drafts_checks


def _in_short(questions: list[Question], answers: dict[str, str]) -> list[tuple[Question, str]]:
    """Shortens the questions that the client repeats afterwards, unless an answer was typed."""
    short = []
    for question in questions:
        text = string(question.get("question"))
        if answers.get(text) not in [option.get("label") for option in rows(question.get("options"))]:
            return []
        first_line, last_line = text.partition("\n")[0], text.rpartition("\n")[2]
        short.append(({**question, "question": f"{first_line} {last_line}"}, answers[text]))
    return short
