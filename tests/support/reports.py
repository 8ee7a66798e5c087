"""A project with something in every section of the report, and the page as a reader's text."""

from html.parser import HTMLParser
from pathlib import Path

from support.loops import Brief
from support.past import Past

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
    dates = world.learn(**DATES)
    repeat(world, dates, times=2)
    Past(world, at="2020-01-06T09:00:00.000Z").bash("npm install a").bash("npm install b")
    brief = Brief(world)
    brief.run("Supplier delays matter most.")
    brief.judge("off", "--correction", "refunds cost more")
    brief.judge("sound", "--source", "slack:support")
    world.save({"kind": "correction", "process": "brief", "correction": "Rank by money.", "quote": "keep that"})
    world.save(RUN)
    world.write(EDIT["target"], "# Brief\n\nOpen with the figures.\n")
    world.save(EDIT)
    return dates


def repeat(world, lesson, times=1):
    for _ in range(times):
        world.later().out("note", "I said so before", "--repeat", lesson)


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


def sections(world, *flags):
    return Words(written(world, *flags).read_text(encoding="utf-8")).of
