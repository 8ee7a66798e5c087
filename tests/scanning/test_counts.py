import json
import random

import pytest

from oncetold.clients.transcripts.reading import records_of
from oncetold.core.project import Project
from oncetold.scanning.findings import Findings
from oncetold.scanning.hand_edits import written_files
from oncetold.scanning.survey import Survey

ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252")


def test_the_samples_alone_together_and_again(world, counts, samples):
    session, fork = samples / "session.jsonl", samples / "fork.jsonl"
    assert counts(session) == (8, 5, 4)
    assert counts(fork) == (5, 0, 1)
    assert counts(session, fork) == counts(fork, session, session) == counts(samples) == (11, 5, 5)
    assert world.json("scan", samples)["damaged_lines"] == 1
    assert "1 damaged line" in world.out("scan", fork)


@pytest.mark.parametrize(
    ("steps", "turns"),
    [
        ("enqueue dequeue user", 1),
        ("enqueue remove attachment", 1),
        ("enqueue absorbed", 1),
        ("enqueue absorbed-without-text", 1),
        ("enqueue absorbed attachment", 1),
        ("enqueue attachment absorbed", 1),
        ("enqueue absorbed reply attachment", 1),
        ("enqueue absorbed user", 1),
        ("enqueue remove", 0),
        ("enqueue absorbed from-a-peer", 0),
        ("enqueue absorbed reply user", 2),
        ("enqueue remove attachment enqueue absorbed", 2),
        ("enqueue absorbed enqueue dequeue user", 2),
        ("enqueue enqueue absorbed absorbed attachment", 2),
    ],
)
def test_a_queued_message_is_one_turn(transcript, counts, steps, turns):
    lines, attached = transcript(), {"type": "queued_command", "prompt": "yes", "commandMode": "prompt"}
    absorbed = {"operation": "remove", "reason": "absorbed_mid_turn"}
    forms = {
        "enqueue": lambda: lines.line("queue-operation", operation="enqueue", content="yes"),
        "dequeue": lambda: lines.line("queue-operation", operation="dequeue"),
        "remove": lambda: lines.line("queue-operation", operation="remove"),
        "absorbed": lambda: lines.line("queue-operation", content="yes", **absorbed),
        "absorbed-without-text": lambda: lines.line("queue-operation", **absorbed),
        "attachment": lambda: lines.line("attachment", attachment=attached),
        "from-a-peer": lambda: lines.line("attachment", attachment={**attached, "origin": {"kind": "peer"}}),
        "user": lambda: lines.user("yes"),
        "reply": lines.reply,
    }
    for second, step in enumerate(steps.split()):
        lines.at = f"2026-03-02T09:00:{second:02}.000Z"
        forms[step]()
    lines.path.with_name("copy.jsonl").write_bytes(lines.path.read_bytes())
    assert counts() == (turns, 0, 0)


def test_machines_take_no_turns(transcript, counts):
    lines = transcript().user("no, check again", turnOrigin="scheduled").user("no, stop", promptSource="system")
    lines.line("queue-operation", operation="remove", reason="absorbed_mid_turn", content="<task-notification>done")
    assert counts() == (0, 0, 0)


def test_words_typed_into_dialogs_are_candidates_but_not_turns(world, transcript, counts):
    lines = transcript().denied("rm -r build", "keep the artefacts", isSidechain=True)
    lines.user([{"type": "tool_result", "content": "ok"}, {"type": "text", "text": "no, I meant pnpm"}])
    assert counts() == (0, 0, 0)
    assert {signal["quote"] for signal in world.json("signals")} == {"keep the artefacts", "no, I meant pnpm"}


@pytest.mark.parametrize("filler", ["A", '\\"é\n'])
def test_a_turn_with_a_huge_image_counts(world, transcript, filler):
    image = {"type": "image", "source": {"data": filler * 3_000_000}}
    transcript().reply().user([image, {"type": "text", "text": 'no, I meant "pnpm"'}]).told("next")
    report = world.json("scan")
    assert (report["turns"], report["damaged_lines"]) == (2, 0)
    assert report["candidates"][0]["quote"] == 'no, I meant "pnpm"'


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_transcript_in_any_encoding_and_under_any_name(world, encoding):
    line = json.dumps({"type": "user", "message": {"content": "no, I meant café"}}, ensure_ascii=False)
    report = world.json("scan", world.write("saved.txt", f"half a line\r\n{line}{line}\r\n".encode(encoding)))
    assert (report["turns"], report["damaged_lines"], report["candidates"][0]["quote"]) == (2, 1, "no, I meant café")


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("label", ["User:", "Human:", "You:", "**User:**", "**User**:", "## User\n", "[10:02] USER:"])
def test_pasted_text_with_labels(world, samples, label, encoding):
    text = (samples / "labelled.txt").read_text("utf-8").replace("User:", label).replace("\n", "\r\n")
    report = json.loads(world.out("scan", "--json", "-", stdin=text.encode(encoding)))
    (candidate,) = report["candidates"]
    assert (report["turns"], candidate["quote"]) == (3, "no, I meant pnpm in the café repo")
    assert candidate["context"].startswith("said: I ran npm install")


def test_the_clients_export(world, samples):
    report = world.json("scan", samples / "export.txt")
    (candidate,) = report["candidates"]
    assert (report["turns"], candidate["quote"]) == (3, "no, I meant pnpm in the café repo")
    assert candidate["context"] == "Bash(npm install react-day-picker)"
    again = world.out("scan", "--json", "-", stdin=(samples / "export.txt").read_bytes())
    assert json.loads(again)["new_signals"] == 0


def test_a_coloured_paste_whose_replies_have_no_mark(world):
    text = "\x1b[2m> Add zod.\x1b[0m\n\nI ran npm.\n\n> no, I meant pnpm\n\nSwitched.\n"
    report = world.json("scan", world.write("paste.txt", text))
    (candidate,) = report["candidates"]
    assert (report["turns"], candidate["quote"], candidate["context"]) == (2, "no, I meant pnpm", "said: I ran npm.")


def test_text_without_speakers_is_reported(world):
    done = world.run("scan", world.write("notes.txt", "Some notes.\n"))
    assert (done.returncode, "found no turns" in done.stderr) == (0, True)


def mutated(value, draw):
    if draw.random() < 0.04:
        return draw.choice([None, True, -1, 1e300, 10**30, "", "\ud800\0", "user", [], [[]], [None], {}, {"type": []}])
    if isinstance(value, dict):
        return {name: mutated(item, draw) for name, item in value.items() if draw.random() > 0.02}
    return [mutated(item, draw) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("seed", range(4))
def test_odd_shapes_cost_no_more_than_their_own_lines(world, transcript, samples, seed):
    draw, path = random.Random(seed), transcript().path
    records = list(records_of((samples / "session.jsonl").read_text("utf-8").splitlines()))
    records = [{**record, "cwd": str(world.project)} for record in records]
    last = {"type": "user", "message": {"content": "from now on keep the last line"}, "timestamp": "2999-01-01"}
    for _ in range(25):
        lines = [json.dumps(mutated(record, draw)) for record in records]
        lines = [line[: draw.randrange(len(line))] if draw.random() < 0.05 else line for line in lines]
        path.write_text("\n".join([*lines, json.dumps(last)]))
        findings = Findings({})
        list(findings.collect(Survey().read([str(path)])))
        assert findings.all()[-1].text == last["message"]["content"]
        assert all(written_files(Project(str(world.project))))
