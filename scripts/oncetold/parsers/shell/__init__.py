"""Shell scripts as agents write them: what would run, and whether a script is one plain call."""

from oncetold.parsers.shell.command import Command
from oncetold.parsers.shell.plain import plain_call
from oncetold.parsers.shell.walk import commands_in

__all__ = ["Command", "commands_in", "plain_call"]
