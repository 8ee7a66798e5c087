"""The commands that a page of the project prints."""

import re

from support.world import REPO


def commands_in_page(page):
    blocks = re.findall(r"^```bash\n(.*?)^```", (REPO / page).read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    return re.findall(r"^oncetold [^\n]*<<'EOF'\n.*?\nEOF$|^oncetold [^\n]*", "".join(blocks), re.DOTALL | re.MULTILINE)


def skill_commands(name):
    return commands_in_page(f"skills/{name}/SKILL.md")


def with_example_files(world):
    world.write("playbooks/board-update.md", "# Board update\n\nOpen with the key figures.\n")
    world.write("briefs/weekly.md", "# Weekly brief\n\nRank this week's risks.\n")
    return world
