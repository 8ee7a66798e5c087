# moved
from oncetold.checks.shell.command import ANY as ANY
from oncetold.checks.shell.command import Command as Command
from oncetold.checks.shell.command import fits as fits
from oncetold.checks.shell.command import from_subcommand as from_subcommand
from oncetold.checks.shell.command import pattern_words as pattern_words
from oncetold.checks.shell.parser import commands_in as commands_in
from oncetold.checks.shell.parser import read_commands as read_commands
from oncetold.checks.shell.words import MAX_SCRIPT_LENGTH as MAX_SCRIPT_LENGTH
