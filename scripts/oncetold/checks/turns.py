"""What the ledger keeps of the conversation: where turns begin and end, what the user asked for, what was offered."""

from __future__ import annotations

from collections.abc import Sequence

from oncetold.checks.asking import asks_for, is_a_yes, offers, typed_in
from oncetold.checks.ledger import PROMPTED, SPOKE, TURN_ENDED, Fact, Ledger, key_of, was_sent_back
from oncetold.checks.model import ASKED, PROMPT, STOP, Checklist
from oncetold.clients.actions import Prompt, Stop
from oncetold.clients.speech import persons_text


def facts_of_prompt(checklist: Checklist, prompt: Prompt, ledger: Ledger) -> list[Fact]:
    if not persons_text(prompt.text):
        return []
    typed = typed_in(prompt.text)
    facts = [Fact(TURN_ENDED)] if was_sent_back(ledger) else []
    facts.append(Fact(PROMPTED))
    for watch in checklist.watches_on(PROMPT):
        if watch.kind == ASKED:
            holds = asks_for(typed, watch.names) or (_was_just_offered(watch.key, ledger) and is_a_yes(typed))
        else:
            holds = prompt.text.lstrip().startswith("/") and _starts_a_skill(typed, watch.names)
        if holds:
            facts.append(Fact(watch.key))
    return facts


def facts_of_answer(checklist: Checklist, question: str, answer: str) -> list[Fact]:
    """Choosing "Commit now" in a dialog asks for it as much as typing that does."""
    return [
        Fact(watch.key)
        for watch in checklist.watches_on(PROMPT)
        if watch.kind == ASKED
        if asks_for(answer, watch.names) or (is_a_yes(answer) and offers(question, watch.names))
    ]


def facts_of_speech(checklist: Checklist, stop: Stop) -> list[Fact]:
    offered = [watch for watch in checklist.watches_on(STOP) if offers(stop.message, watch.names)]
    return [Fact(SPOKE), *(Fact(_offer_of(watch.key)) for watch in offered)]


def _starts_a_skill(typed: str, names: Sequence[str]) -> bool:
    from oncetold.checks.matching import names_any
    from oncetold.checks.steps import names_of_a_skill

    return names_any(names, names_of_a_skill("".join(typed.split()[:1])))


def _was_just_offered(key: str, ledger: Ledger) -> bool:
    return ledger.last(_offer_of(key)) > ledger.last(SPOKE) > ledger.last(PROMPTED)


def _offer_of(key: str) -> str:
    return key_of(key, "offered")
