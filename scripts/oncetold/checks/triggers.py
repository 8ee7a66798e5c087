"""A first look at a call, which lets most of them pass before any check is loaded or any script parsed."""

from __future__ import annotations

from oncetold.conversation.actions import Edit, Read, Run, ToolCall

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncetold.base.fastjson import Row

# What a script must hold, in the form that `bare` gives it, if it writes or reads a file.
SIGNS_OF_WRITING = (">", " tee ", " rm ", " unlink ", " truncate ", " cp ", " mv ", " sed ", " perl ", "begin patch")
SIGNS_OF_READING = (" cat ", " less ", " more ", " head ", " tail ", " sed ", "grep ", " rg ")
_SIGNS_IN_POWERSHELL = ("pwsh", "powershell", "cmd")
_BARE = str.maketrans(dict.fromkeys("\\'\"") | dict.fromkeys("\t\n;&|(){}`/=", " "))


def bare(script: str) -> str:
    script = script.replace("\\\n", "").replace("2>&1", "").replace(">/dev/null", "").replace("> /dev/null", "")
    return f" {script.lower().translate(_BARE)} "


def may_matter(triggers: Row, call: ToolCall) -> bool:
    """`triggers` has the `kinds` of action that are followed, and `signs`: for each command, words that it needs."""
    for action in call.actions:
        if isinstance(action, Run):
            if _may_hold_a_command(triggers["signs"], action):
                return True
        elif {Edit: "edit", Read: "read"}.get(type(action), "tool") in triggers["kinds"]:
            return True
    return False


def _may_hold_a_command(signs: list[list[str]], run: Run) -> bool:
    script = bare(run.script)
    if run.is_powershell or any(sign in script for sign in _SIGNS_IN_POWERSHELL):  # where commands have aliases
        return bool(signs)
    return any(words[0] in script and all(word in script for word in words) for words in signs)
