"""What passes between a client and a hook, what a client's module provides, and which client is calling."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Optional

from oncetold.clients.actions import NOTHING, Outcome, Prompt, Stop, ToolCall
from oncetold.core.jsondata import Row, string

Question = Row  # question, header, multiSelect, and options with a label and a description each

# The supported clients, each with the variables that name the session in its shell. The module of the same name has
# its `CLIENT`. A client that was started from another's shell has the variables of both, and the first here counts.
SUPPORTED = {
    "codex": ("CODEX_SESSION_ID", "CODEX_THREAD_ID"),
    "copilot": ("COPILOT_AGENT_SESSION_ID",),
    "claude": ("CLAUDE_CODE_SESSION_ID",),
}
_IN_UNSUPPORTED_SHELLS = ("GEMINI_CLI", "CURSOR_AGENT", "OPENCODE")

ALLOW, ASK, DENY = "allow", "ask", "deny"
_STRICTNESS = ("", ALLOW, ASK, DENY)
TOLD = "The user was told: "  # leads a line for the agent that repeats one for the user


class HookInput(NamedTuple):
    """A client fills in the parts that the event has. The others stay empty."""

    name: str  # as in hooks.dispatch.HANDLERS; empty for an event that is to be passed over
    session: str
    folder: str
    session_folder: str = ""  # where the session is, if a call can name another folder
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

    call: ToolCall = ToolCall("", {}, ())
    parent_call: str = ""  # the id of the call that this one is part of
    outcome: Outcome = Outcome(None)
    seconds: Optional[float] = None  # for which the call ran, without any wait at a permission prompt
    results: Sequence[tuple[ToolCall, str]] = ()  # of a whole batch, refused calls included
    questions: Optional[list[Question]] = None  # when the call is a dialog
    answers: Mapping[str, str] = NOTHING  # by the question's text; empty where no person answered

    stop: Stop = Stop("")
    has_background_work: bool = False
    background_commands: Sequence[str] = ()  # the scripts that still run at the end of a turn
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
        self.answered: list[tuple[Question, str]] = []  # for the agent, in place of the whole dialog
        self.script = ""  # to be run in place of the agent's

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


class Client:
    """An agent client. A subclass sets what differs from these defaults."""

    KEY: str  # as in SUPPORTED and `install --client`
    NAME: str
    HOME_VARIABLE: str  # moves its folder, which is otherwise ~/.KEY
    DIALOG_TOOL: str  # the agent calls it with `dialog_input`
    QUESTIONS_AT_ONCE = 1
    INSTRUCTION_FILES: tuple[str, ...] = ("AGENTS.md",)  # globs of what it loads; rules go to the first
    SKILL_FOLDER = ".agents/skills"

    # Where it differs from Claude Code, app/hooks/other_clients.py makes up for it.
    SETS_THE_PATH = False  # a hook can set variables for the agent's shell
    DESCRIBES_SKILLS = True  # the agent is told when to open each
    SHOWS_NOTICES = True  # a hook can put a line on the screen
    STARTS_BEFORE_A_PROMPT = True  # the first prompt's hook waits for that of the session's start

    MANIFEST: str  # the plugin's folder that holds its plugin.json
    ADD, REMOVE = "install", "uninstall"  # after `KEY plugin`
    AFTER_INSTALL = ""  # what the user still has to do

    def decode(self, payload: Row) -> HookInput:
        """Takes fields of any shape without raising. Tools get Claude Code's names, as checks write them."""
        raise NotImplementedError

    def encode(self, hook: HookInput, reply: Reply) -> Row:
        """What the hook prints."""
        raise NotImplementedError

    def can_ask(self, hook: HookInput) -> bool:
        """Whether a hook can put a call to the user in this session."""
        return False

    def dialog_input(self, questions: list[Question]) -> Row:
        """The input of the tool that puts questions to the user."""
        return {"questions": questions}

    def home(self, *parts: str) -> str:
        """A path in the folder of the user's settings for this client."""
        folder = os.environ.get(self.HOME_VARIABLE) or os.path.expanduser(f"~/.{self.KEY}")
        return os.path.join(folder, *parts)

    def has_the_plugin(self) -> bool:
        """Whether the user's settings enable it."""
        raise NotImplementedError

    def hooks_status(self, last_start: float) -> tuple[bool, str]:
        """For `doctor`: whether the hooks work, and a line to print. `last_start` is 0 if none has run."""
        if last_start:
            return True, f"{self.NAME} has the plugin, and its hooks are firing."
        install = f"oncetold install --client {self.KEY}"
        cure = f"start it and send a prompt. Without python3, run `{install}`"
        return False, f"{self.NAME} has the plugin, but no hook has fired in it; {cure}."

    def decision_fields(self, hook: HookInput, reply: Reply) -> Row:
        """The decision on a call and its new input, in Claude Code's form."""
        fields: Row = {}
        if reply.decision:
            fields.update(permissionDecision=reply.decision, permissionDecisionReason=reply.reason)
        if reply.questions:  # this also drops any answers that the agent filled in
            fields["updatedInput"] = self.dialog_input(reply.questions)
        elif reply.script and reply.decision != DENY:
            fields["updatedInput"] = {**hook.call.given, "command": reply.script}
        return fields


class _Unsupported(Client):
    """Any other client that picks the plugin up. No handler runs in it, and it is told so once."""

    KEY, NAME = "unsupported", "this client"
    DIALOG_TOOL = "nothing in this client; the user decides with `oncetold review` in a terminal"

    def decode(self, payload: Row) -> HookInput:
        """The client's name takes the place of the session, so once a session is once for the client."""
        client = "Cursor" if "cursor_version" in payload else "Gemini CLI"
        event = string(payload.get("hook_event_name")).lower()
        shows_a_reply = event in ("sessionstart", "beforeagent", "posttooluse")
        return HookInput("Unsupported" if shows_a_reply else "", client, folder="")

    def encode(self, hook: HookInput, reply: Reply) -> Row:
        message = reply.message_for_user()
        if not message:
            return {}
        return {"systemMessage": message, "additional_context": f"Tell the user: {message}"}


def client_named(key: str) -> Client:
    """Its module is imported on demand, so that a hook pays for no other client."""
    client: Client = __import__(f"oncetold.clients.{key}", fromlist=["CLIENT"]).CLIENT
    return client


def other_clients() -> list[Client]:
    """The supported ones besides Claude Code."""
    return [client_named(key) for key in SUPPORTED if key != "claude"]


def client_of(payload: Row) -> Client:
    """The client that sent this to a hook. The payload counts for more than variables, which a child inherits."""
    transcript = os.path.basename(str(payload.get("transcript_path") or ""))
    if "cursor_version" in payload or ("timestamp" in payload and transcript.startswith("session-")):
        return _Unsupported()
    if "timestamp" in payload and transcript in ("", "events.jsonl"):
        return client_named("copilot")
    if transcript.startswith("rollout-"):
        return client_named("codex")
    if not transcript and ("turn_id" in payload or "PLUGIN_ROOT" in os.environ):
        return client_named("codex")  # in a session that keeps no transcript
    return client_named("claude")


def current_client() -> Client:
    """The client in whose shell a command runs. A person's own terminal counts as Claude Code."""
    for key, variables in SUPPORTED.items():
        if any(map(os.environ.get, variables)):
            return client_named(key)
    if any(map(os.environ.get, _IN_UNSUPPORTED_SHELLS)):
        return _Unsupported()
    return client_named("claude")


def current_session_id() -> str:
    """The session in which a command runs; empty in a person's terminal."""
    for variables in SUPPORTED.values():
        for variable in variables:
            if session_id := os.environ.get(variable):
                return session_id
    return ""
