"""A project with something in every section of the report, and the page as a reader's text."""

import time
from html.parser import HTMLParser
from pathlib import Path
from unittest import mock

from oncetold.core import dates
from support.loops import Brief
from support.past import Past
from support.world import World

NPM = [{"on": "command", "commands": ["npm install"]}]
DATES = {"summary": "Write dates as ISO 8601.", "action": "Year first.", "pattern_key": "writing.dates.format"}
DATES |= {"quote": "no, the year comes first", "keywords": ["date"]}
RUN = {"kind": "run", "task": "Audit the checkout", "task_type": "audit", "outcome": "worked", "quote": "it worked"}
RUN |= {"worked": "Splitting up", "failed": "", "reusable": "", "wall_clock": "18 min", "tokens": "~240k"}
RUN |= {"roster": [{"agent": "reader", "role": "Reads", "model": "haiku", "tools": ["Read"]}]}
EDIT = {"kind": "edit", "target": "playbooks/brief.md", "confidence": "high", "quote": "start with the decision"}
EDIT |= {"before": "Open with the figures.", "after": "Open with the decision."}


def fill(world):
    world.learn(checks=NPM)
    world.tool("Bash", command="npm install zod")
    repeat(world, world.learn(**DATES), times=2)
    Past(world, at="2020-01-06T09:00:00.000Z").bash("npm install a").bash("npm install b")
    brief = Brief(world)
    brief.run("Supplier delays matter most.")
    brief.judge("off", "--correction", "refunds cost more")
    brief.judge("sound", "--source", "slack:support")
    world.save({"kind": "correction", "process": "brief", "correction": "Rank by money.", "quote": "keep that"})
    world.save(RUN)
    world.write(EDIT["target"], "# Brief\n\nOpen with the figures.\n")
    world.save(EDIT)


def repeat(world, lesson, times=1):
    for _ in range(times):
        world.later().out("note", "I said so before", "--repeat", lesson)


def weeks_ago(weeks):
    """Turns the clock back for the commands and hooks that run in this process."""
    return mock.patch("time.time", return_value=time.time() - weeks * 7 * dates.DAY)


def work(world, lesson, weeks):
    """For each week up to this one, its sessions and how many of them had a repeat of the lesson."""
    for back, (sessions, repeats) in zip(reversed(range(len(weeks))), weeks):
        with weeks_ago(back):
            for number in range(sessions):
                session = world.later()
                session.prompt("carry on")
                if number < repeats:
                    session.out("note", "I said so before", "--repeat", lesson)


def teammate_of(world, root):
    """Another person, with a clone of all that is in the project."""
    world.commit()
    teammate = World(root)
    teammate.git("pull", "-q", world.project, "main")
    return teammate


def written(world, *flags):
    return Path(world.out("report", *flags).strip())


class Words(HTMLParser):
    """`of[id]` is the text of a section; the top of the page is under ""."""

    def __init__(self, html):
        super().__init__()
        self.of, self._section, self._is_code = {}, "head", False
        self.feed(html)
        self.of = {name: " ".join(text.split()) for name, text in self.of.items()}

    def handle_starttag(self, tag, attributes):
        self._is_code = tag in ("style", "script")
        if tag == "section":
            self._section = dict(attributes).get("id", "")
        if tag == "footer":
            self._section = tag

    def handle_data(self, data):
        if not self._is_code:
            self.of[self._section] = self.of.get(self._section, "") + data


def headline(world):
    html = written(world).read_text(encoding="utf-8")
    return Words(html[html.index("<h1>") : html.index("</h1>")]).of["head"]


def sections(world, *flags):
    return Words(written(world, *flags).read_text(encoding="utf-8")).of
