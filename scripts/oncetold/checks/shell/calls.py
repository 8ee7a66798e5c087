# moved
from oncetold.checks.shell.command import BACKGROUND as BACKGROUND
from oncetold.checks.shell.command import SEQUENCE as SEQUENCE
from oncetold.checks.shell.command import Call as Call
from oncetold.checks.shell.command import all_options as all_options
from oncetold.checks.shell.command import output_of as output_of
from oncetold.checks.shell.command import split_options as split_options
