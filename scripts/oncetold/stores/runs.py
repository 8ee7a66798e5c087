"""Records of multi-agent runs, and a note on each kind of agent. Other tools write these files too."""

from __future__ import annotations

import re
from dataclasses import dataclass

import frontmatter
import yaml

from oncetold.base import files
from oncetold.base.errors import Problem, explain
from oncetold.base.fastjson import Row
from oncetold.base.ids import slug
from oncetold.base.project import CONFIG, Project
from oncetold.base.textfile import one_line
from oncetold.parsers.markdown import front_matter_end
from oncetold.parsers.roster import Seat, seats_in

FOLDER = CONFIG + "loops"
RECORD, AGENT = "loop-record-", "agent-type-"
OUTCOMES = ("worked", "partial", "failed")


@dataclass
class Note:
    name: str  # the file's, without .md
    text: str
    properties: Row

    @property
    def label(self) -> str:
        return label_of(self.name)

    def word(self, name: str) -> str:
        return one_line(str(self.properties.get(name) or ""))

    def words(self, name: str) -> list[str]:
        """A list, or a single value, with any [[link]] brackets off. YAML reads an unquoted link as nested lists."""
        value = self.properties.get(name) or []
        items = value if isinstance(value, list) else str(value).split(",")
        return [one_line(str(item)).strip("[]'\" ").partition("|")[0] for item in items]

    @property
    def outcome(self) -> str:
        """Empty until someone has judged the run."""
        return outcome if (outcome := self.word("loop_outcome").lower()) in OUTCOMES else ""

    @property
    def agents(self) -> list[str]:
        return [agent_key(name) for name in self.words("agents_used")]

    @property
    def task_types(self) -> list[str]:
        return [slug(name) for name in self.words("loop_task_type") if slug(name)]

    @property
    def seats(self) -> list[Seat]:
        """The roster's rows, then any agent that only the front matter names."""
        seats = [seat for seat in seats_in(self.text) if agent_key(seat.name)]
        seated = {agent_key(seat.name) for seat in seats}
        return seats + [Seat(key, "", "", []) for key in dict.fromkeys(self.agents) if key and key not in seated]


class RunStore:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.records: list[Note] = []
        self.agents: dict[str, Note] = {}  # by the slug of the agent's name
        self.broken: dict[str, str] = {}  # file name, without .md: why
        for file in files.names_in(project.path(FOLDER)):
            if file.startswith((RECORD, AGENT)) and file.endswith(".md"):
                self._read(project, file.removesuffix(".md"))
        self.records.sort(key=lambda record: (record.word("date"), record.name), reverse=True)

    def _read(self, project: Project, name: str) -> None:
        try:
            text = project.read_text(label_of(name))
            note = Note(name, text, _properties(text))
        except (Problem, OSError) as error:
            self.broken[name] = explain(error)
            return
        if name.startswith(RECORD):
            self.records.append(note)
        else:
            self.agents[slug(name.removeprefix(AGENT))] = note

    def skills_made_from(self, records: list[Note]) -> list[str]:
        """A graduated skill ends by naming its runs, so it is found even after it was moved or renamed."""
        names = {record.name for record in records}
        found = []
        for folder in (".claude/skills", ".agents/skills", CONFIG + "skills"):
            for skill in files.names_in(self.project.path(folder)):
                try:
                    text = self.project.read_text(f"{folder}/{skill}/SKILL.md")
                except (Problem, OSError):
                    continue
                origins = re.findall(r"^Made from the runs?\s(.*?)\.\s*$", text, re.MULTILINE | re.DOTALL)
                if any(name.strip() in names for origin in origins for name in origin.split(",")):
                    found.append(skill)
        return list(dict.fromkeys(found))

    def named(self, wanted: str) -> Note | None:
        """An agent's note or a record, to read. None if nothing here is called anything like that."""
        name = _bare(wanted)
        if name == "latest" and self.records:
            return self.records[0]
        if agent_key(name) in self.agents:
            return self.agents[agent_key(name)]
        known = [*self.broken, *(record.name for record in self.records)]
        if slug(name) and any(name == other or slug(name) in other.lower() for other in known):
            return self.find(name)
        return None

    def find(self, wanted: str) -> Note:
        """By file name or a part of it, or "latest" for the one that waits for its outcome."""
        name = _bare(wanted)
        found = [record for record in self.records if record.name == name]
        if not found and name not in self.broken:
            close = [record for record in self.records if name == "latest" or slug(name) in record.name.lower()]
            found = [record for record in close if not record.outcome] or (close[:1] if name == "latest" else close)
        if len(found) == 1:
            return found[0]
        if found:
            raise Problem(f"record: several match; ask the user which of {', '.join(r.name for r in found[:8])}")
        for broken, why in self.broken.items():
            if name in broken:
                raise Problem(f"record: {broken}.md is left alone because {why}; mend it by hand")
        raise Problem(f"record: none matches {one_line(name, 80)!r}; `oncetold recall --runs` lists them")


def _bare(name: str) -> str:
    """From a path or a [[link]]."""
    return name.replace("\\", "/").rpartition("/")[2].strip("[]").removesuffix(".md")


def agent_key(name: str) -> str:
    return slug(name.removeprefix(AGENT))


def label_of(name: str) -> str:
    return f"{FOLDER}/{name}.md"


def _properties(text: str) -> Row:
    try:
        head = text[: front_matter_end(text)].replace("\r\n", "\n")
        properties = frontmatter.parse(head)[0]
    except (yaml.YAMLError, ValueError, TypeError, RecursionError) as error:
        raise Problem("its front matter is not valid YAML") from error
    if not properties:
        raise Problem("it has no front matter")
    return dict(properties)
