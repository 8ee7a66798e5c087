"""What a prompt, an answer in a dialog and the end of a turn add to the ledger."""

from __future__ import annotations

from oncetold.checks.asking import Request, offers, typed_in
from oncetold.checks.matching import names_any
from oncetold.checks.model import ASKED, PROMPT, STOP, Checklist
from oncetold.checks.past import PROMPTED, SENT_BACK, SPOKE, TURN_ENDED
from oncetold.checks.steps import names_of_a_skill
from oncetold.conversation.actions import Prompt, Stop
from oncetold.conversation.ledger import Fact, Ledger, key_of
from oncetold.parsers.speech import persons_text


def facts_of_prompt(checklist: Checklist, prompt: Prompt, ledger: Ledger) -> list[Fact]:
    if not persons_text(prompt.text):
        return []
    typed = typed_in(prompt.text)
    facts = [Fact(TURN_ENDED)] if was_sent_back(ledger) else []
    facts.append(Fact(PROMPTED))
    request = Request(typed)
    skill = names_of_a_skill("".join(typed.split()[:1])) if prompt.text.lstrip().startswith("/") else []
    for watch in checklist.watches_on(PROMPT):
        if watch.kind != ASKED:
            holds = names_any(watch.names, skill)
        else:
            holds = request.asks_for(watch.names) or (request.is_a_yes and _was_just_offered(watch.key, ledger))
        if holds:
            facts.append(Fact(watch.key))
    return facts


def facts_of_answer(checklist: Checklist, question: str, answer: str) -> list[Fact]:
    """Choosing "Commit now" in a dialog asks for it as much as typing that does."""
    request = Request(answer)
    return [
        Fact(watch.key)
        for watch in checklist.watches_on(PROMPT)
        if watch.kind == ASKED
        if request.asks_for(watch.names) or (request.is_a_yes and offers(question, watch.names))
    ]


def facts_of_stop(checklist: Checklist, stop: Stop, is_sent_back: bool) -> list[Fact]:
    offered = [Fact(_offer_of(watch.key)) for watch in checklist.watches_on(STOP) if offers(stop.message, watch.names)]
    return [Fact(SENT_BACK if is_sent_back else TURN_ENDED), Fact(SPOKE), *offered]


def was_sent_back(ledger: Ledger) -> bool:
    """In this turn."""
    return ledger.last(SENT_BACK) > ledger.last(TURN_ENDED)


def _was_just_offered(key: str, ledger: Ledger) -> bool:
    return ledger.last(_offer_of(key)) > ledger.last(SPOKE) > ledger.last(PROMPTED)


def _offer_of(key: str) -> str:
    return key_of(key, "offered")
