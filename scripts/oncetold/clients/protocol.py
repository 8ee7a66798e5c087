"""What a client's module provides: a hook's input, and the reply to it."""

# Annotations are not postponed here: every hook imports this, and NamedTuple would compile each one.

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Optional, Protocol

from oncetold.clients.actions import NOTHING, Outcome, Prompt, Stop, ToolCall
from oncetold.core.jsondata import Row

Question = Row  # question, header, multiSelect, and options with a label and a description each

ALLOW, ASK, DENY = "allow", "ask", "deny"
_STRICTNESS = ("", ALLOW, ASK, DENY)
TOLD = "The user was told: "  # leads a line for the agent that repeats one for the user


class HookInput(NamedTuple):
    """A client fills in the parts that the event has. The others stay empty."""

    name: str  # as in hooks.dispatch.HANDLERS
    session: str
    folder: str
    session_folder: str = ""  # where the session is, if a call can name another folder and no variable says so
    agent: str = ""  # a subagent's id
    transcript: str = ""
    time: str = ""  # as the client gives it, if it does
    is_attended: bool = False  # known to have a person watching
    is_planning: bool = False  # the client is in plan mode, where nothing can be proposed

    source: str = ""  # of a session's start: startup, resume, fork, clear or compact
    is_loading_files: bool = False  # at a start: the client is about to say which files it loads
    instructions: str = ""  # at a start: their text, from a client that does not name them
    loaded_file: str = ""  # an instruction file that the client has put into the context
    is_loaded_on_demand: bool = False  # for a file that was read, so a compaction may drop it

    prompt: Prompt = Prompt("")
    may_overtake_the_start: bool = False  # the client runs the first prompt's hook beside the start's

    call: ToolCall = ToolCall("", {}, ())
    parent_call: str = ""  # the id of the call that this one is part of
    outcome: Outcome = Outcome(None)
    seconds: Optional[float] = None  # for which the call ran, without any wait at a permission prompt
    results: Sequence[tuple[ToolCall, str]] = ()  # of a whole batch, refused calls included
    questions: Optional[list[Question]] = None  # when the call is a dialog
    answers: Mapping[str, str] = NOTHING  # by the question's text; empty text where no person answered

    stop: Stop = Stop("")
    has_background_work: bool = False
    background_commands: Sequence[str] = ()  # the scripts that are still running at the end of a turn
    scheduled_prompts: Sequence[str] = ()


class Reply:
    """Handlers fill this in before their bookkeeping, so that a full disk does not cost the agent its lessons."""

    def __init__(self) -> None:
        self.for_agent: list[str] = []
        self.for_user: list[str] = []
        self.decision = ""
        self.reason = ""  # the user may see it too
        self.may_be_repeated = False  # the denied call will pass if the agent makes it again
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
        return "\n".join(f"oncetold: {line}" for line in self.for_user)

    def reason_to_go_on(self) -> str:
        """For a client in which the agent hears nothing at the end of a turn unless it is sent back."""
        if self.decision == DENY:
            return self.reason
        return "\n".join(self.for_agent)


class Client(Protocol):
    KEY: str  # as in `install --client`
    NAME: str
    DIALOG_TOOL: str  # the agent calls it with `dialog_input`
    QUESTIONS_AT_ONCE: int
    INSTRUCTION_FILES: tuple[str, ...]  # globs of the project's files that it loads; new rules go to the first
    SKILL_FOLDER: str  # where it finds a project's skills
    # What it has. app/hooks/other_clients.py makes up for the rest.
    SETS_THE_PATH: bool  # a hook can set variables for the agent's shell
    DESCRIBES_SKILLS: bool  # the agent is told when to open each
    SHOWS_NOTICES: bool  # a hook can put a line on the screen, and needs no agent to pass it on

    def event_name(self, payload: Row) -> str:
        """As in hooks.dispatch.HANDLERS; empty for an event that is to be passed over."""

    def decode(self, payload: Row) -> HookInput:
        """Takes fields of any shape without raising. Tools get Claude Code's names, as checks write them."""

    def encode(self, event_name: str, reply: Reply) -> Row:
        """What the hook prints."""

    def can_ask(self, hook: HookInput) -> bool:
        """Whether a hook can put a call to the user in this session."""

    def dialog_input(self, questions: list[Question]) -> Row:
        """The input of the tool that puts questions to the user."""

    def session_id(self) -> str:
        """Of the session in whose shell this process runs; empty outside one."""

    def home(self, *parts: str) -> str:
        """In the folder of the user's settings for this client."""
