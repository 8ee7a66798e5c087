"""How well a model answers the reviewer's requests, on turns of real sessions.

    python3 benchmarks/reviewer.py SESSIONS OUT    writes the request for each case, as NNN.txt under OUT
    python3 benchmarks/reviewer.py SESSIONS OUT    again, once each has its reply in NNN.reply: prints the scores

SESSIONS is a folder that holds the sessions as ID.jsonl, at any depth; docs/figures.md says where they are published.
data/reviewer-cases.json names each turn, the rules that it is asked about, and the one that the user's next message
shows to be broken, if any. The rules and labels are a model's.
"""

import json
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "scripts"))

from oncetold.checks import reviewer
from oncetold.checks.diffs import ADDED, MODIFIED, FileChange
from oncetold.checks.matching import covers_path
from oncetold.checks.model import Guarded
from oncetold.clients.actions import Edit, Prompt, Stop
from oncetold.clients.speech import persons_text
from oncetold.clients.transcripts.reading import Transcript

DATA = json.loads(Path(__file__).with_name("data").joinpath("reviewer-cases.json").read_text())


def turn_of(path, prompt_key):
    """Its prompt and the two before, what its editing tools changed, and its last message."""
    prompts, texts, message, root, has_begun = [], {}, "", "", False
    for event in Transcript(str(path)).events():
        root = root or event.folder
        if isinstance(event.action, Prompt):
            if has_begun:
                break
            prompts.append(persons_text(event.action.text))
            has_begun = event.key == prompt_key
        elif has_begun and isinstance(event.action, Stop):
            message = event.action.message
        elif has_begun and event.outcome and event.outcome.succeeded:
            note_edits(event, root, texts)
    changes = [FileChange(name, name, MODIFIED if old else ADDED, old, new) for name, (old, new) in texts.items()]
    return prompts[-3:], [change for change in changes if change.before != change.after], message


def note_edits(event, root, texts):
    for edit in event.action.actions:
        if not (isinstance(edit, Edit) and edit.path.startswith(f"{root}/")):
            continue
        name = edit.path.removeprefix(f"{root}/")
        first, latest = texts.get(name, (None, "" if event.existed.get(edit.path) is False else None))
        before = event.originals.get(edit.path, latest)
        after = edit.applied_to(before)
        if before is not None and after is not None:
            texts[name] = (before if first is None else first, after)


def requests_of(case, sessions):
    prompts, changes, message = turn_of(sessions[case["session"]], case["prompt"])
    questions = []
    for name in case["rules"]:
        rule = DATA["rules"][name]
        chosen = [change for change in changes if covers_path(rule["paths"], change.path)]
        hunks = [hunk for change in chosen for hunk in reviewer.hunks_of(change)]
        if hunks:
            questions.append(reviewer.Question(Guarded(name, summary=rule["rule"]), rule["judge"], hunks))
    files = [f"{change.path} ({change.status})" for change in changes]
    work = reviewer.Work(prompts, files, reviewer.LAST_MESSAGE, message)
    return reviewer.requests_for(questions, work)[0] if questions else []


def found_in(requests, out, number):
    """The lessons found broken. None until every request has its reply."""
    found, is_answered = set(), True
    for part, request in enumerate(requests):
        path = out / f"{number:03}{'abcd'[part] if part else ''}.txt"
        if path.with_suffix(".reply").exists():
            findings = reviewer.findings_in(path.with_suffix(".reply").read_text(), request.questions, request.context)
            found |= {finding.question.lesson.name for finding in findings or ()}
        else:
            path.write_text(f"{request.body['system']}\n{request.body['prompt']}")
            is_answered = False
    return found if is_answered else None


def main(folder, out):
    sessions = {path.stem: path for path in Path(folder).rglob("*.jsonl")}
    counts = {"tuning": Counter(), "held-back": Counter()}
    for number, case in enumerate(DATA["cases"]):
        name = "held-back" if case["held_back"] else "tuning"
        (out / name).mkdir(parents=True, exist_ok=True)
        requests = requests_of(case, sessions)
        found = found_in(requests, out / name, number)
        if found is None:
            counts[name]["unanswered"] += 1
        elif case["broken"]:
            counts[name].update(corrected=1, caught=int(case["broken"] in found))
        elif requests:
            counts[name].update(accepted=1, flagged=int(bool(found)))
    for name, count in counts.items():
        caught = f"caught {count['caught']} of {count['corrected']} corrected turns"
        flagged = f"flagged {count['flagged']} of {count['accepted']} accepted ones"
        print(f"{name}: {caught}, {flagged}; {count['unanswered']} wait for a reply")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
