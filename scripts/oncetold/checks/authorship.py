# moved
from oncetold.checks.call_log import CALLS as CALLS
from oncetold.checks.call_log import CLOCK_LAG as CLOCK_LAG
from oncetold.checks.call_log import EDITOR as EDITOR
from oncetold.checks.call_log import HISTORIES as HISTORIES
from oncetold.checks.call_log import KEPT_DAYS as KEPT_DAYS
from oncetold.checks.call_log import MAX_WRITTEN_BYTES as MAX_WRITTEN_BYTES
from oncetold.checks.call_log import PROGRAM as PROGRAM
from oncetold.checks.call_log import WRITTEN as WRITTEN
from oncetold.checks.file_history import key_of_file as key_of_file
from oncetold.checks.file_history import look_at_changes as look_at_changes
