"""Puts a past session's deeds to the judge, and keeps the ledger as the hooks would have."""

from __future__ import annotations

from oncetold.base.fastjson import Row
from oncetold.checks.judge import Ruling, judge
from oncetold.checks.model import PROMPT, STOP, Checklist
from oncetold.checks.replay_workspace import Remembered
from oncetold.checks.triggers import may_matter
from oncetold.checks.turns import facts_of_answer, facts_of_stop
from oncetold.conversation.actions import Outcome, Prompt, Stop, ToolCall
from oncetold.conversation.deeds import Deed
from oncetold.conversation.ledger import NEVER, SUCCEEDED, Fact, Ledger, tag_of
from oncetold.conversation.results import settle
from oncetold.parsers.shell.walk import commands_in

_AROUND_OUR_OWN = ("oncetold", "cd", "cat", "echo", "printf")


class Hindsight(Ledger):
    """Here a call's result comes with the call, so only the facts that count are kept, and none needs a search."""

    def __init__(self) -> None:
        super().__init__()
        self._latest: dict[str, int] = {}

    def last(self, key: str) -> int:
        return self._latest.get(key, NEVER)

    def last_damage(self) -> int:
        return NEVER

    def add(self, keys: list[str]) -> None:
        for key in keys:
            self._latest[key] = len(self.data)
            self.data.append(0)  # the judge takes a position from the length

    def latest_facts(self) -> list[Fact]:
        """The last of each kind, in order, which is all that a check asks."""
        return [Fact(key) for key in sorted(self._latest, key=self.last)]


class PastSession:
    def __init__(self, checklist: Checklist, triggers: Row, workspace: Remembered) -> None:
        self.ledger = Hindsight()
        self._checklist = checklist
        self._triggers = triggers
        self._workspace = workspace
        self._follows_turns = checklist.follows(STOP) or checklist.follows(PROMPT)
        self._calls: set[int] = set()

    def hear(self, deed: Deed) -> Ruling | None:
        """None if no check bears on it. What a check would have stopped did happen, and so goes into the ledger."""
        action = deed.action
        self._workspace.before(deed)
        if isinstance(action, ToolCall):
            return self._hear_a_call(action, deed)
        if isinstance(action, Prompt):
            self._workspace.trust_the_record()
        if not self._follows_turns:
            return None
        ruling = judge(self._checklist, action, self.ledger, self._workspace)
        facts = ruling.facts
        if isinstance(action, Stop) and ruling.firings:
            facts = facts_of_stop(self._checklist, action, is_sent_back=False)
        self.ledger.add([fact.key for fact in facts])
        return ruling

    def _hear_a_call(self, call: ToolCall, deed: Deed) -> Ruling | None:
        if deed.key:  # a subagent's call can be both in its own file and in the session's
            if hash(deed.key) in self._calls:
                return None
            self._calls.add(hash(deed.key))
        ruling = None
        if may_matter(self._triggers, call) and not _is_our_own(call):
            ruling = judge(self._checklist, call, self.ledger, self._workspace)
            if ruling.facts and deed.outcome:
                self.ledger.add(_keys_that_count(ruling.facts, call, deed.outcome))
        for question, answer in deed.answers.items():
            if "[oncetold p-" not in question:
                self.ledger.add([fact.key for fact in facts_of_answer(self._checklist, question, answer)])
        self._workspace.after(call, deed)
        return ruling


def _keys_that_count(facts: list[Fact], call: ToolCall, outcome: Outcome) -> list[str]:
    needs_no_output = all(fact.condition <= SUCCEEDED for fact in facts)
    if needs_no_output and outcome.succeeded and not outcome.is_unfinished:
        return [fact.key for fact in facts]
    ledger = Ledger()
    ledger.note(facts, tag_of(call))
    settle(ledger, call, outcome)
    positions = {fact.key: ledger.last(fact.key) for fact in facts}
    return [key for key in sorted(positions, key=positions.__getitem__) if positions[key] != NEVER]


def _is_our_own(call: ToolCall) -> bool:
    """A draft names what it forbids, and so does its dialog. The hooks put neither to the judge."""
    run = call.run
    if run is None:
        return "questions" in call.given and "[oncetold p-" in str(call.given["questions"])
    if "oncetold" not in run.script:
        return False
    commands = commands_in(run.script, run.is_powershell)
    programs = {command.words[0] for command in commands}
    writes = any(command.writes for command in commands)
    return "oncetold" in programs and programs.issubset(_AROUND_OUR_OWN) and not writes
