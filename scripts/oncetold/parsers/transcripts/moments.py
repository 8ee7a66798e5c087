"""What a conversation comes down to."""

from __future__ import annotations

from dataclasses import dataclass

TURN, REJECTION, TOOL_ERROR = "turn", "rejection", "tool error"
ASIDE = "aside"  # typed into a dialog beside a yes, or beside a host's bare no: a person's words, but no turn
SIDE_REJECTION = "side rejection"  # of a subagent's call
REFUSED = "refused by the user"  # the text of a tool error whose words are reported as an aside
KEPT_OF_AN_ACTION = 1000  # more than masking looks at for a quote


@dataclass
class Moment:
    kind: str
    text: str  # of a rejection, the feedback
    key: str  # the same in every copy of the line; empty if the line has no identity
    session: str
    time: object  # as the line has it
    action: str  # what the agent had just done
    first_turn: bool = False
    after_denial: bool = False
    is_pasted: bool = False
    skill: str = ""  # the last one that the session opened
    document: str = ""  # the text file that the agent had just written or, failing that, read
