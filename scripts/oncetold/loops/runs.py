"""Records of multi-agent runs, notes on their agents, and what the next plan is told of them."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

import frontmatter
import yaml

from oncetold.core import files
from oncetold.core.errors import Problem, explain
from oncetold.core.ids import slug
from oncetold.core.jsondata import Row
from oncetold.core.markdown import front_matter_end
from oncetold.core.project import CONFIG, Project
from oncetold.core.text import one_line
from oncetold.core.words import terms
from oncetold.loops.records import NOTHING_NOTED, UNKNOWN, Seat, details, free_words, remarks, seats_in, section_text

FOLDER = CONFIG + "loops"
RECORD, AGENT = "loop-record-", "agent-type-"
_GROUPS = {
    "worked": "Runs that worked:",
    "partial": "Runs that partly worked:",
    "failed": "Warnings, from runs that failed:",
}
OUTCOMES = tuple(_GROUPS)
_LISTED = 5
_AGENTS_LISTED = 12
_TYPES_LISTED = 40
_WIDTH = 300


@dataclass(eq=False)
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
    def successes(self) -> int:
        count = self.word("success_count")
        return int(count) if count.isdecimal() and len(count) < 10 else 0


class PastRun(Note):
    """Whatever its record leaves out is empty."""

    @property
    def outcome(self) -> str:
        """Empty until someone has judged the run."""
        outcome = self.word("loop_outcome").lower()
        return outcome if outcome in OUTCOMES else ""

    @property
    def agents(self) -> list[str]:
        return [agent_key(name) for name in self.words("agents_used")]

    @property
    def task_types(self) -> list[str]:
        return [slug(name) for name in self.words("loop_task_type") if slug(name)]

    @cached_property
    def seats(self) -> list[Seat]:
        """The roster's rows, then any agent that only the front matter names."""
        seats = [seat for seat in seats_in(self.text) if agent_key(seat.name)]
        seated = {agent_key(seat.name) for seat in seats}
        return seats + [Seat(key, "", "", []) for key in dict.fromkeys(self.agents) if key and key not in seated]

    @cached_property
    def task(self) -> str:
        return one_line(section_text(self.text, "task"))

    @property
    def pattern(self) -> str:
        return ", ".join(self.words("loop_pattern"))

    @property
    def flow(self) -> str:
        return self.detail("flow") or free_words(self.text, "topology")

    @property
    def lessons(self) -> list[str]:
        return [line for line in remarks(self.text, "lessons") if not line.endswith(NOTHING_NOTED)]

    def detail(self, name: str) -> str:
        """In its own words, such as "~410k" for tokens."""
        return self._details.get(name, "")

    @cached_property
    def _details(self) -> dict[str, str]:
        return details(self.text)


class RunStore:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.records: list[PastRun] = []
        self.agents: dict[str, Note] = {}  # by the slug of the agent's name
        self.broken: dict[str, str] = {}  # file name, without .md: why
        for file in files.names_in(project.path(FOLDER)):
            if file.startswith((RECORD, AGENT)) and file.endswith(".md"):
                self._read(file.removesuffix(".md"))
        self.records.sort(key=lambda record: (record.word("date"), record.name), reverse=True)

    def _read(self, name: str) -> None:
        try:
            text = self.project.read_text(label_of(name))
            properties = _properties(text)
        except (Problem, OSError) as error:
            self.broken[name] = explain(error)
            return
        if name.startswith(RECORD):
            self.records.append(PastRun(name, text, properties))
        else:
            self.agents[agent_key(name)] = Note(name, text, properties)

    def skills_made_from(self, records: list[PastRun]) -> list[str]:
        """A graduated skill ends by naming its runs, so it is found even after it was moved or renamed."""
        names = {record.name for record in records}
        found = []
        for folder in (".claude/skills", ".agents/skills", CONFIG + "skills"):
            for skill in files.names_in(self.project.path(folder)):
                text = self.project.text_if_readable(f"{folder}/{skill}/SKILL.md")
                origins = re.findall(r"^Made\sfrom\sthe\sruns?\s(.*?)\.\s*$", text, re.MULTILINE | re.DOTALL)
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

    def find(self, wanted: str) -> PastRun:
        """By file name or a part of it, or "latest" for the one that waits for its outcome."""
        name = _bare(wanted)
        found = [record for record in self.records if record.name == name]
        if not found and name not in self.broken:
            close = [record for record in self.records if name == "latest" or slug(name) in record.name.lower()]
            unjudged = [record for record in close if not record.outcome]
            found = unjudged or close[: 1 if name == "latest" else None]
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


@dataclass
class Setup:
    """One agent on one model. A run counts once, however many copies of the agent it had."""

    agent: str
    model: str
    seat: Seat  # from the newest run that worked, else from the newest
    wins: int = 0
    lost: list[PastRun] = field(default_factory=list)  # partial or failed

    @property
    def uses(self) -> int:
        return self.wins + len(self.lost)


def by_outcome(runs: list[PastRun]) -> dict[str, list[PastRun]]:
    """Runs that nobody has judged yet are under ""."""
    return {outcome: [run for run in runs if run.outcome == outcome] for outcome in (*OUTCOMES, "")}


def setups_in(runs: list[PastRun]) -> list[Setup]:
    """Over the judged runs, the most proven first."""
    found: dict[tuple[str, str], Setup] = {}
    for run in filter(lambda run: run.outcome, runs):
        seats = {(agent_key(seat.name), seat.model.casefold()): seat for seat in run.seats}
        for (agent, model), seat in seats.items():
            setup = found.setdefault((agent, model), Setup(agent, model, seat))
            if run.outcome != "worked":
                setup.lost.append(run)
                continue
            if not setup.wins:
                setup.seat = seat
            setup.wins += 1
    # One win and one loss are added, so that 1 of 1 does not beat 9 of 10.
    return sorted(found.values(), key=lambda one: ((one.wins + 1) / (one.uses + 2), bool(one.model)), reverse=True)


def proven_in(runs: list[PastRun]) -> list[Setup]:
    """The best setup of each agent that has won."""
    best: dict[str, Setup] = {}
    for setup in setups_in(runs):
        if setup.wins:
            best.setdefault(setup.agent, setup)
    return list(best.values())


def runs_for(store: RunStore, text: str) -> list[str]:
    """What the agent reads before it plans: the runs of that kind, and the agents that they proved."""
    runs = store.records
    if text:
        fit = {run: _fit(run, set(terms(text))) for run in runs}
        runs = sorted(filter(fit.get, runs), key=lambda run: -fit[run])
    made = store.skills_made_from(runs)
    lines = [f"The skill {skill} was made from these runs: use it, rather than planning afresh." for skill in made]
    groups = by_outcome(runs)
    for outcome, heading in _GROUPS.items():
        lines += _listed(heading, [_run_lines(run) for run in groups[outcome]])
    lines += _agents(store, runs, with_unrecorded=not text)
    if any(run.outcome for run in runs):
        lines.append("`oncetold show NAME` opens a record or an agent's note.")
    else:
        lines += ["No judged run of this kind yet.", *_task_types(store)]
    lines += _listed("Waiting for an outcome:", [_headline(run) for run in store.records if not run.outcome])
    return lines + _listed("Skipped:", [f"- {name}.md: {why}" for name, why in store.broken.items()])


def _fit(record: PastRun, wanted: set[str]) -> int:
    """The task's type and tags count for more than its wording, of which one word is not enough."""
    tags = [tag for tag in record.words("tags") if tag not in ("loop-record", "plan-with-loops")]
    by_type = len(wanted & set(terms(" ".join([*record.words("loop_task_type"), *tags]))))
    by_task = len(wanted & set(terms(one_line(record.task, 160))))
    return 3 * by_type + (by_task if by_task >= min(2, len(wanted)) else 0)


def _listed(heading: str, lines: list[str], limit: int = _LISTED) -> list[str]:
    more = [f"  and {len(lines) - limit} more"] if len(lines) > limit else []
    return [heading, *lines[:limit], *more] if lines else []


def _task_types(store: RunStore) -> list[str]:
    counts = Counter(name for record in store.records for name in record.task_types)
    types = ", ".join(f"{name} ({count})" for name, count in counts.most_common(_TYPES_LISTED))
    return [f"Task types on record: {types}"] if types else []


def _headline(run: PastRun) -> str:
    agents = [agent_key(seat.name) + (f" ({seat.model})" if seat.model else "") for seat in run.seats]
    facts = {"type": ", ".join(run.task_types), "pattern": run.pattern, "agents": ", ".join(dict.fromkeys(agents))}
    task = f": {one_line(run.task, 160)}" if run.task else ""
    return f"- {run.name}{task} ({_labelled(facts) or UNKNOWN})"


def _run_lines(run: PastRun) -> str:
    lines = [
        _labelled({"Circuit breaker": run.detail("termination")}) or _labelled({"Flow": run.flow}),
        _labelled({"Time": run.detail("wall_clock"), "Tokens": run.detail("tokens"), "Shipped": run.detail("shipped")}),
        _labelled({"Outcome": free_words(run.text, "outcome")}),
        *run.lessons[:6],
    ]
    return "\n".join([_headline(run), *(f"  {one_line(line, _WIDTH)}" for line in lines if line)])


def _labelled(facts: dict[str, str]) -> str:
    return "; ".join(f"{label}: {value}" for label, value in facts.items() if value)


def _agents(store: RunStore, runs: list[PastRun], with_unrecorded: bool) -> list[str]:
    """An agent is proven by runs of this kind. Its scores are over all runs."""
    everywhere = setups_in(store.records)
    best = {setup.agent: setup for setup in proven_in(runs)}
    unproven = {setup.agent: setup for setup in reversed(setups_in(runs)) if setup.agent not in best}
    proven = [_agent_lines(store, setup, everywhere) for setup in best.values()]
    if with_unrecorded:
        proven += [_carried_over(note) for key, note in store.agents.items() if key not in best and note.successes]
    others = [_agent_lines(store, setup, everywhere) for setup in unproven.values()]
    return [
        *_listed("Proven agents:", proven, _AGENTS_LISTED),
        *_listed("Agents with no win at this kind of task:", others),
    ]


def _agent_lines(store: RunStore, named: Setup, everywhere: list[Setup]) -> str:
    note = store.agents.get(named.agent) or Note(AGENT + named.agent, "", {})
    setups = [setup for setup in everywhere if setup.agent == named.agent]
    kit = [named.model or note.word("agent_model"), *(named.seat.tools or note.words("agent_tools"))]
    scores = ", ".join(f"{setup.wins} of {setup.uses} {_on(setup)}" for setup in setups)
    if note.successes > sum(setup.wins for setup in setups):
        scores += f"; its note counts {note.successes} in all"
    role = named.seat.role or note.word("agent_role")
    lines = [f"- {note.name} ({', '.join(filter(None, kit)) or UNKNOWN}): {role}; worked in {scores}"]
    struggles = remarks(note.text, "when it struggled")
    praise = "\n".join(remarks(note.text, "when it did well"))
    for setup in setups:
        for run in setup.lost[:1]:
            link = f" ([[{run.name}]])"
            told = [remark for remark in struggles if remark.endswith(link)]
            if link in praise and not told:  # the run fell short for another reason
                continue
            struggles = [remark for remark in struggles if remark not in told]
            how = "".join(f": {remark.removesuffix(link)}" for remark in told[-1:])
            verb = "Struggled" if told else "Took part"
            lines.append(f"  {verb} {_on(setup)} in {run.name} ({run.outcome}){one_line(how, _WIDTH)}")
    return "\n".join([*lines, *(f"  Struggled: {one_line(remark, _WIDTH)}" for remark in struggles[-1:])])


def _on(setup: Setup) -> str:
    return f"as {setup.model}" if setup.model else f"with the model {UNKNOWN}"


def _carried_over(note: Note) -> str:
    """An agent whose wins are in its note alone."""
    kit = ", ".join([note.word("agent_model"), *note.words("agent_tools")])
    return f"- {note.name} ({kit}): {note.word('agent_role')}; worked in {note.successes}"
