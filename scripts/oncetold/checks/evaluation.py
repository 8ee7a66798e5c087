"""Which checks fire on what the agent does. The hooks and replay both ask here, and nothing here writes."""

from __future__ import annotations

from oncetold.checks.asking import Request, offers, typed_in
from oncetold.checks.conditions import PROMPTED, SENT_BACK, SPOKE, TURN_ENDED, Past, covers, is_listed, names_any
from oncetold.checks.ledger import Fact, Ledger, key_of
from oncetold.checks.model import ASKED, EDIT, PROMPT, READ, STOP, Check, Checklist
from oncetold.checks.steps import Step, names_of_a_skill, steps_of
from oncetold.checks.texts import Stopwatch, TooSlow
from oncetold.checks.workspace import Workspace
from oncetold.clients.actions import Prompt, Stop, ToolCall
from oncetold.clients.speech import persons_text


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


class Violation:
    def __init__(self, check: Check, step: Step, why_no_run_counts: str) -> None:
        self.check = check
        self.step = step
        self.why_no_run_counts = why_no_run_counts

    def matched(self) -> str:
        """The word, the command's name or the file that it is about; empty if there is no such thing."""
        check, step = self.check, self.step
        if check.words and (text := step.text(check.in_message)):
            return next(filter(text.gains_word, check.words))
        if step.kind in (EDIT, READ):
            return step.name
        command = step.command
        return next((pattern for pattern in check.commands if command and command.matches(pattern)), "")


class Result:
    """The sets hold lessons, by their position in the checklist."""

    def __init__(self) -> None:
        self.firings: list[Violation] = []  # at most one for each check
        self.facts: list[Fact] = []  # for the ledger, if the action goes ahead
        self.occasions: set[int] = set()  # a check is on this command, tool or file, whatever came of it
        self.unknown: set[int] = set()  # it might have fired, but something that it asks cannot be known
        self.too_slow: set[int] = set()


def evaluate(checklist: Checklist, action: ToolCall | Stop | Prompt, ledger: Ledger, workspace: Workspace) -> Result:
    hearing = _Hearing(checklist, ledger)
    if isinstance(action, ToolCall):
        hearing.hear(steps_of(action, checklist, workspace))
        return hearing.ruling

    ruling = hearing.ruling
    if isinstance(action, Prompt):
        ruling.facts = facts_of_prompt(checklist, action, ledger) if checklist.follows(PROMPT) else []
        return ruling
    if not (action.is_continued or was_sent_back(ledger)):
        step = Step(STOP, [], "", workspace)
        step.said = action.message
        hearing.hear([step])
    ruling.facts = facts_of_stop(checklist, action, is_sent_back=bool(ruling.firings))
    return ruling


class _Hearing:
    def __init__(self, checklist: Checklist, ledger: Ledger) -> None:
        self.ruling = Result()
        self._checklist = checklist
        self._past = Past(ledger)
        self._stopwatch = Stopwatch()

    def hear(self, steps: list[Step]) -> None:
        fired: set[Check] = set()
        for step in steps:
            routes, signs = step.routes, step.signs
            for route in routes:
                for check in self._checklist.checks_on(route, signs):
                    if check not in fired and self._fires(check, step):
                        fired.add(check)
                        self.ruling.firings.append(Violation(check, step, self._past.why_no_run_counts(check, step)))
            for route in routes if step.kind != STOP else ():
                for watch in self._checklist.watches_on(route, signs):
                    self._past.notice(watch, step)
        self.ruling.facts = self._past.facts

    def _fires(self, check: Check, step: Step) -> bool:
        if not _is_on(check, step):
            return False
        self.ruling.occasions.add(check.owner)
        is_certain = True
        try:
            for test in (
                _on_its_branch,
                _holds_its_words,
                self._follows_its_past,
                _is_as_new,
                self._holds_its_patterns,
            ):
                holds = test(check, step)
                if holds is False:
                    return False
                is_certain &= holds is not None
        except TooSlow:
            self.ruling.too_slow.add(check.owner)
            is_certain = False
        if not is_certain:
            self.ruling.unknown.add(check.owner)
        return is_certain

    def _follows_its_past(self, check: Check, step: Step) -> bool:
        return not check.keys or self._past.holds(check, step)

    def _holds_its_patterns(self, check: Check, step: Step) -> bool | None:
        if not (check.pattern or check.unless or check.in_message):
            return True
        text = step.text(check.in_message)
        if text is None:
            return False if step.deletes else None
        if check.pattern and not text.gains_match(check.pattern, check.pattern_literals, self._stopwatch):
            return False
        if not check.unless:
            return True
        if text.has_match(check.unless, check.unless_literals, self._stopwatch):
            return False
        return text.is_whole or None


def _is_on(check: Check, step: Step) -> bool:
    if check.calls and not (step.command and is_listed(check.calls, step.command)):
        return False
    if check.tools and not names_any(check.tools, step.tools):
        return False
    if check.paths:
        return covers(check.paths, step)
    return step.kind not in (EDIT, READ) or step.is_inside


def _on_its_branch(check: Check, step: Step) -> bool | None:
    if not check.branches:
        return True
    branch = step.branch
    return None if branch is None else names_any(check.branches, [branch])


def _is_as_new(check: Check, step: Step) -> bool | None:
    if check.new is None or step.kind != EDIT:
        return True
    return step.creates if check.new else step.workspace.is_committed(step.path)


def _holds_its_words(check: Check, step: Step) -> bool | None:
    if not check.words:
        return True
    text = step.text(check.in_message)
    if text is None:
        return False if step.deletes else None
    return any(map(text.gains_word, check.words))
