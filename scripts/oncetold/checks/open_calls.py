# moved
from oncetold.checks.call_log import SECOND as SECOND
from oncetold.checks.call_log import end_if_plain as end_if_plain
