"""What a client's module provides: a hook's input, and the reply to it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

from oncetold.clients.actions import Outcome, Prompt, Stop, ToolCall
from oncetold.core.jsondata import Row

Question = Row  # question, header, multiSelect, and options with a label and a description each

ALLOW, ASK, DENY = "allow", "ask", "deny"
_STRICTNESS = ("", ALLOW, ASK, DENY)
TOLD = "The user was told: "  # leads a line for the agent that repeats one for the user


class HookInput:
    """A client fills in the parts that the event has. The others stay empty."""

    def __init__(self, name: str, session: str, folder: str) -> None:
        self.name = name  # as in hooks.dispatch.HANDLERS
        self.session = session
        self.folder = folder
        self.session_folder = ""  # where the session is, if a call can name another folder and no variable says so
        self.agent = ""  # a subagent's id
        self.transcript = ""
        self.time = ""  # as the client gives it, if it does
        self.is_attended = False  # known to have a person watching
        self.source = ""  # of a session's start: startup, resume, fork, clear or compact
        self.is_loading_files = False  # at a start: the client is about to say which files it loads
        self.instructions = ""  # at a start: their text, from a client that does not name them
        self.loaded_file = ""  # an instruction file that the client has put into the context
        self.is_loaded_on_demand = False  # for a file that was read, so a compaction may drop it
        self.may_overtake_the_start = False  # the client runs the first prompt's hook beside the start's
        self.is_planning = False  # the client is in plan mode, where nothing can be proposed
        self.prompt = Prompt("")
        self.call = ToolCall("", {}, [])
        self.parent_call = ""  # the id of the call that this one is part of
        self.outcome = Outcome(None)
        self.results: list[tuple[ToolCall, str]] = []  # of a whole batch, refused calls included
        self.questions: list[Question] | None = None  # when the call is a dialog
        self.answers: dict[str, str] = {}  # by the question's text; empty text where no person answered
        self.stop = Stop("")
        self.has_background_work = False
        self.scheduled_prompts: list[str] = []


class Reply:
    """Handlers fill this in before their bookkeeping, so that a full disk does not cost the agent its lessons."""

    def __init__(self) -> None:
        self.for_agent: list[str] = []
        self.for_user: list[str] = []
        self.decision = ""
        self.reason = ""  # the user may see it too
        self.questions: list[Question] = []  # to be shown in place of the agent's
        self.answered: list[tuple[Question, str]] = []  # in short, for the agent to see in place of the whole dialog
        self.script = ""  # to be run in place of the agent's
        self.given: Row = {}  # the rest of that call's input

    def decide(self, decision: str, reason: str) -> None:
        """The strictest decision stands. At the end of a turn, DENY sends the agent back."""
        if _STRICTNESS.index(decision) >= _STRICTNESS.index(self.decision):
            self.decision = decision
            self.reason = reason

    def tell_both(self, line: str) -> None:
        self.for_user.append(line)
        self.for_agent.append(TOLD + line)

    def message_for_user(self) -> str:
        return "\n".join([f"oncetold: {line}" for line in self.for_user])

    def reason_to_go_on(self) -> str:
        """For a client in which the agent hears nothing at the end of a turn unless it is sent back."""
        return self.reason if self.decision == DENY else "\n".join(self.for_agent)


if TYPE_CHECKING:
    from oncetold.core.jsondata import Row


class Client(Protocol):
    KEY: str  # as in `install --client`
    NAME: str
    DIALOG_TOOL: str  # the agent calls it with `dialog_input`
    QUESTIONS_AT_ONCE: int
    INSTRUCTION_FILES: tuple[str, ...]  # globs of the project's files that it loads; new rules go to the first
    SKILL_FOLDER: str  # where it finds a project's skills
    # What it has. hooks/stand_ins.py makes up for the rest.
    SETS_THE_PATH: bool  # a hook can set variables for the agent's shell
    DESCRIBES_SKILLS: bool  # the agent is told when to open each

    def event_name(self, payload: Row) -> str:
        """As in hooks.dispatch.HANDLERS; empty for an event that is to be passed over."""

    def decode(self, payload: Row) -> HookInput:
        """Takes fields of any shape without raising. Tools get Claude Code's names, as checks write them."""

    def encode(self, event_name: str, reply: Reply) -> Row:
        """What the hook prints."""

    def can_ask(self, moment: HookInput) -> bool:
        """Whether a hook can put a call to the user in this session."""

    def dialog_input(self, questions: list[Question]) -> Row:
        """The input of the tool that puts questions to the user."""

    def session_id(self) -> str:
        """Of the session in whose shell this process runs; empty outside one."""

    def home(self, *parts: str) -> str:
        """In the folder of the user's settings for this client."""
