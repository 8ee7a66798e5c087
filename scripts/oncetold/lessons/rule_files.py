# moved
from oncetold.lessons.rules import MEMORY_FILES as MEMORY_FILES
from oncetold.lessons.rules import PERSONAL_RULES_FILE as PERSONAL_RULES_FILE
from oncetold.lessons.rules import RULES_FILE as RULES_FILE
from oncetold.lessons.rules import Rulebook as Rulebook
from oncetold.lessons.rules import instruction_files as instruction_files
from oncetold.lessons.rules import text_or_nothing as text_or_nothing
from oncetold.lessons.rules import why_not_loaded as why_not_loaded
