"""The user's records of multi-agent runs, and what the next plan is told of them."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass

import frontmatter
import yaml

from oncetold.core import files
from oncetold.core.errors import Problem, explain
from oncetold.core.ids import slug
from oncetold.core.markdown import front_matter_end
from oncetold.core.project import CONFIG, Project
from oncetold.core.text import one_line
from oncetold.core.words import terms
from oncetold.loops.records import AGENT, FOLDER, OUTCOMES, RECORD, UNKNOWN, Agent, Note, PastRun, agent_key

_HEADINGS = ("Runs that worked:", "Runs that partly worked:", "Warnings, from runs that failed:")
_LISTED = 5
_AGENTS_LISTED = 12
_TYPES_LISTED = 40
_WIDTH = 300


class RunStore:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.records: list[PastRun] = []  # the newest first
        self.agents: dict[str, Note] = {}  # by `agent_key`
        self.broken: dict[str, str] = {}  # why, by the file's name without .md
        for file in files.names_in(project.path(FOLDER)):
            if file.startswith((RECORD, AGENT)) and file.endswith(".md"):
                self._read(file.removesuffix(".md"))
        self.records.sort(key=lambda record: (record.date, record.name), reverse=True)

    def _read(self, name: str) -> None:
        try:
            text = self.project.read_text(f"{FOLDER}/{name}.md")
            properties = frontmatter.parse(text[: front_matter_end(text)].replace("\r\n", "\n"))[0]
        except (Problem, OSError) as error:
            self.broken[name] = explain(error)
        except (yaml.YAMLError, ValueError, TypeError, RecursionError):
            self.broken[name] = "its front matter is not valid YAML"
        else:
            if not properties:
                self.broken[name] = "it has no front matter"
            elif name.startswith(RECORD):
                self.records.append(PastRun(name, text, properties))
            else:
                self.agents[agent_key(name)] = Note(name, text, properties)

    def note_on(self, key: str) -> Note:
        """The agent's note, or an empty one if it has none."""
        return self.agents.get(key) or Note(AGENT + key, "", {})

    def named(self, wanted: str) -> Note | None:
        """An agent's note or a record. None if nothing here has a name like that."""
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
        """By its file's name, a part of that, or "latest". Of several, the one that waits for its outcome."""
        name = _bare(wanted)
        found = [record for record in self.records if record.name == name]
        if name == "latest":
            found = _unjudged(self.records) or self.records[:1]
        elif not found and name not in self.broken:
            close = [record for record in self.records if slug(name) in record.name.lower()]
            found = _unjudged(close) or close
        if len(found) == 1:
            return found[0]
        if found:
            raise Problem(f"record: several match; ask the user which of {', '.join(run.name for run in found[:8])}")
        for broken, why in self.broken.items():
            if name in broken:
                raise Problem(f"record: {broken}.md is left alone because {why}; mend it by hand")
        raise Problem(f"record: none matches {one_line(name, 80)!r}; `oncetold recall --runs` lists them")


def _bare(name: str) -> str:
    """The file's name without .md, from a path or a [[link]]."""
    return name.replace("\\", "/").rpartition("/")[2].strip("[]").removesuffix(".md")


def _unjudged(runs: list[PastRun]) -> list[PastRun]:
    return [run for run in runs if not run.outcome]


@dataclass
class Setup:
    """One agent on one model. A run counts once, however many copies of the agent it had."""

    key: str
    model: str
    agent: Agent  # from the newest run that worked, else from the newest
    wins: int = 0
    uses: int = 0
    last_loss: PastRun | None = None  # partial or failed


def setups_in(runs: list[PastRun]) -> list[Setup]:
    """Scores each agent on each model over the judged runs. The most proven come first."""
    found: dict[tuple[str, str], Setup] = {}
    for run in [run for run in runs if run.outcome]:
        agents = {(agent_key(agent.name), agent.model.casefold()): agent for agent in run.roster}
        for (key, model), agent in agents.items():
            setup = found.setdefault((key, model), Setup(key, model, agent))
            setup.uses += 1
            if run.outcome != "worked":
                setup.last_loss = setup.last_loss or run
                continue
            if not setup.wins:
                setup.agent = agent
            setup.wins += 1
    # One win and one loss are added, so that 1 of 1 does not beat 9 of 10.
    return sorted(found.values(), key=lambda one: ((one.wins + 1) / (one.uses + 2), bool(one.model)), reverse=True)


def proven_in(runs: list[PastRun]) -> dict[str, Setup]:
    """The best setup of each agent that has won, by its key."""
    best: dict[str, Setup] = {}
    for setup in setups_in(runs):
        if setup.wins:
            best.setdefault(setup.key, setup)
    return best


def runs_for(store: RunStore, text: str) -> list[str]:
    """For `recall --runs`: the runs of that kind, and the agents that they proved."""
    runs = store.records
    if text:
        fit = {run: _fit(run, set(terms(text))) for run in runs}
        runs = sorted(filter(fit.get, runs), key=lambda run: -fit[run])
    skills = _skills_made_from(store.project, {run.name for run in runs})
    lines = [f"The skill {skill} was made from these runs: use it, rather than planning afresh." for skill in skills]
    for outcome, heading in zip(OUTCOMES, _HEADINGS):
        lines += _listed(heading, [_about_a_run(run) for run in runs if run.outcome == outcome])
    lines += _about_agents(store, runs, with_unrecorded=not text)
    if any(run.outcome for run in runs):
        lines.append("`oncetold show NAME` opens a record or an agent's note.")
    else:
        lines.append("No judged run of this kind yet.")
        counts = Counter(name for record in store.records for name in record.task_types)
        if types := [f"{name} ({count})" for name, count in counts.most_common(_TYPES_LISTED)]:
            lines.append(f"Task types on record: {', '.join(types)}")
    lines += _listed("Waiting for an outcome:", list(map(_headline, _unjudged(store.records))))
    return lines + _listed("Skipped:", [f"- {name}.md: {why}" for name, why in store.broken.items()])


def _fit(run: PastRun, wanted: set[str]) -> int:
    """The task's type and tags count for more than its wording, of which one word is not enough."""
    tags = [tag for tag in run.words("tags") if tag not in ("loop-record", "plan-with-loops")]
    by_type = len(wanted.intersection(terms(" ".join([*run.words("loop_task_type"), *tags]))))
    by_task = len(wanted.intersection(terms(one_line(run.task, 160))))
    if by_task < min(2, len(wanted)):
        by_task = 0
    return 3 * by_type + by_task


def _skills_made_from(project: Project, runs: set[str]) -> list[str]:
    """A graduated skill ends by naming its runs, so it is found even after it was moved or renamed."""
    found = []
    for folder in (".claude/skills", ".agents/skills", CONFIG + "skills"):
        for skill in files.names_in(project.path(folder)):
            text = project.text_if_readable(f"{folder}/{skill}/SKILL.md")
            origins = re.findall(r"^Made\sfrom\sthe\sruns?\s(.*?)\.\s*$", text, re.MULTILINE | re.DOTALL)
            if skill not in found and any(name.strip() in runs for name in ",".join(origins).split(",")):
                found.append(skill)
    return found


def _listed(heading: str, items: list[str], limit: int = _LISTED) -> list[str]:
    if len(items) > limit:
        return [heading, *items[:limit], f"  and {len(items) - limit} more"]
    return [heading, *items] if items else []


def _labelled(**facts: str) -> str:
    return "; ".join(f"{label}: {value}" for label, value in facts.items() if value)


def _headline(run: PastRun) -> str:
    agents = [f"{agent_key(agent.name)} ({agent.model})".removesuffix(" ()") for agent in run.roster]
    facts = _labelled(type=", ".join(run.task_types), pattern=run.pattern, agents=", ".join(dict.fromkeys(agents)))
    task = f": {one_line(run.task, 160)}" if run.task else ""
    return f"- {run.name}{task} ({facts or UNKNOWN})"


def _about_a_run(run: PastRun) -> str:
    details = run.details
    lines = [
        f"Circuit breaker: {details['termination']}" if details["termination"] else _labelled(Flow=run.flow),
        _labelled(Time=details["wall_clock"], Tokens=details["tokens"], Shipped=details["shipped"]),
        _labelled(Outcome=run.free_words("Outcome")),
        *run.lessons[:6],
    ]
    return "\n  ".join([_headline(run), *(one_line(line, _WIDTH) for line in lines if line)])


def _about_agents(store: RunStore, runs: list[PastRun], with_unrecorded: bool) -> list[str]:
    """An agent is proven by runs of this kind. Its scores are over all runs."""
    everywhere, best = setups_in(store.records), proven_in(runs)
    unproven = {setup.key: setup for setup in reversed(setups_in(runs)) if setup.key not in best}
    proven = [_about_an_agent(store, setup, everywhere) for setup in best.values()]
    for key, note in store.agents.items():
        if with_unrecorded and key not in best and note.successes:  # its wins are in its note alone
            kit = ", ".join([note.word("agent_model"), *note.words("agent_tools")])
            proven.append(f"- {note.name} ({kit}): {note.word('agent_role')}; worked in {note.successes}")
    others = [_about_an_agent(store, setup, everywhere) for setup in unproven.values()]
    lines = _listed("Proven agents:", proven, _AGENTS_LISTED)
    return lines + _listed("Agents with no win at this kind of task:", others)


def _about_an_agent(store: RunStore, best: Setup, everywhere: list[Setup]) -> str:
    note = store.note_on(best.key)
    setups = [setup for setup in everywhere if setup.key == best.key]
    struggles, praise = note.remarks("When it struggled"), "\n".join(note.remarks("When it did well"))
    scores, losses = [], []
    for setup in setups:
        on_model = f"as {setup.model}" if setup.model else f"with the model {UNKNOWN}"
        scores.append(f"{setup.wins} of {setup.uses} {on_model}")
        if run := setup.last_loss:
            link, where = f" ([[{run.name}]])", f"{on_model} in {run.name} ({run.outcome})"
            if told := [remark for remark in struggles if remark.endswith(link)]:
                losses.append(f"Struggled {where}" + one_line(f": {told[-1].removesuffix(link)}", _WIDTH))
                struggles = [remark for remark in struggles if remark not in told]
            elif link not in praise:  # else the run fell short for another reason
                losses.append(f"Took part {where}")
    if struggles:
        losses.append(f"Struggled: {one_line(struggles[-1], _WIDTH)}")
    kit = filter(None, [best.model or note.word("agent_model"), *(best.agent.tools or note.words("agent_tools"))])
    role = best.agent.role or note.word("agent_role")
    line = f"- {note.name} ({', '.join(kit) or UNKNOWN}): {role}; worked in {', '.join(scores)}"
    if note.successes > sum(setup.wins for setup in setups):
        line += f"; its note counts {note.successes} in all"
    return "\n  ".join([line, *losses])
