"""What a scan must not mistake, miss or mix."""

import json

import pytest

from oncetold.clients.speech import denial_feedback, persons_text
from oncetold.scanning import topics
from oncetold.scanning.detector import detect
from support.past import Past

PNPM = "no, I meant pnpm"
REFUSAL = "Permission for this tool use was denied. The tool use was rejected (eg. if it was a file edit)."
NOTE = "---\ntype: feedback\n---\nIndent with tabs.\n"


def quotes(world, *args, **env):
    return [found["quote"] for found in json.loads(world.run("scan", "--json", *args, **env).stdout)["candidates"]]


@pytest.mark.parametrize("lead", ["", "PreToolUse:Bash hook error: "])
def test_our_own_stops_are_no_repeated_error(world, transcript, lead):
    stop = f"{lead}Stopped by oncetold lesson LRN-20260302-001: use pnpm."
    transcript().failed("npm i", stop).failed("npm i", stop)
    assert quotes(world) == []


@pytest.mark.parametrize(
    "prompt",
    [
        f"{PNPM}\n<system-reminder>Never mention this.</system-reminder>",
        f"{PNPM} <system-reminder>one</system-reminder>\n\n<system-reminder>two</system-reminder>",
        f"<system_instruction>\nAlways work in this folder.\n</system_instruction>\n\n{PNPM}",
        f'<system-instruction source="host">Rename the branch.</system-instruction>{PNPM}',
        f"{PNPM}\nBase directory for this skill: /skills/tidy\n\nNever skip a step.",
    ],
)
def test_machine_text_around_a_prompt_is_dropped(prompt):
    assert persons_text(prompt) == PNPM


def test_a_tag_that_the_person_talks_about_stays():
    prompt = "why is <system-reminder>x</system-reminder> in the log?"
    assert persons_text(prompt) == prompt


def test_a_skills_body_in_an_export_is_no_turn(world, counts):
    body = "> Base directory for this skill: /skills/tidy\n\n  From now on, always tidy up.\n\n"
    assert counts(world.write("export.txt", f"> tidy up\n\n⏺ Skill(tidy)\n\n{body}⏺ Done.\n")) == (1, 0, 0)


@pytest.mark.parametrize(("rest", "feedback"), [(" Try a different approach.", ""), (f" The user said:\n{PNPM}", PNPM)])
def test_of_a_refusal_in_a_subagent_only_the_persons_words_count(rest, feedback):
    assert denial_feedback(REFUSAL + rest) == feedback


def test_the_hook_takes_no_signal_from_a_subagents_plain_refusal(world):
    call = {"tool_name": "Bash", "tool_input": {"command": "make"}}
    world.hook("PermissionRequest", **call)
    world.hook("PostToolBatch", tool_calls=[{**call, "tool_response": f"{REFUSAL} Try a different approach instead."}])
    assert world.json("signals") == []


@pytest.mark.parametrize(
    "prompt",
    [
        "add that to CLAUDE.md",
        "note this gotcha in AGENTS.md",
        "can you put the steps in `CLAUDE.md`?",
        "please document the port numbers in @.claude/CLAUDE.md",
        "update CLAUDE.md so the next session knows",
        "that belongs in AGENTS.md",
        "save this as a memory",
        "put a short note about the flaky port in CLAUDE.md",
        "I wonder if we should add this to AGENTS.md",
        "worth documenting in CLAUDE.md?",
        "let's update CLAUDE.md",
        "CLAUDE.md should mention this",
        "add a line to .cursorrules about it",
        "record that in your instructions",
        "log a learning about this",
        "document this gotcha so future sessions know",
        "schreib das bitte in die CLAUDE.md",
        "ajoute ça dans le CLAUDE.md",
        "añade esto al CLAUDE.md",
        "把这个写到CLAUDE.md里",
        "これをCLAUDE.mdに追記して",
        "добавь это в CLAUDE.md",
    ],
)
def test_a_request_to_remember_is_a_rule(prompt):
    assert detect(prompt) == "rule"


@pytest.mark.parametrize(
    "prompt",
    [
        "what is in CLAUDE.md?",
        "add that to README.md",
        "store the parsed rows in memory first",
        "add a login page as described in CLAUDE.md",
        "add a rule for port 443 to the firewall",
    ],
)
def test_other_talk_of_files_and_memory_is_no_signal(prompt):
    assert detect(prompt) == "none"


def test_a_plan_that_the_client_hands_back_is_not_the_users_rule():
    assert detect("Implement the following plan:\n\n# Keys\n\nFrom now on, always use random keys.") == "none"


@pytest.mark.parametrize(
    ("second", "count"),
    [
        ("No, I meant pnpm!", "you said this 2 times in 2 sessions\n"),
        ("no, I said to use pnpm", "you said this once; other signals share words with it\n"),
    ],
)
def test_only_the_same_words_are_counted(world, second, count):
    for words in (PNPM, second):
        Past(world).user("add zod").say("Added.").user(words)
    assert count in world.out("scan")


def test_requests_that_only_name_the_same_instruction_file_are_separate_topics(world, transcript):
    for subject in ("the ports", "our tabs", "the release steps"):
        transcript().told(f"add {subject} to AGENTS.md")
    assert [(found["times"], found["similar"]) for found in world.json("scan")["candidates"]] == [(1, 0)] * 3


def test_transcripts_in_a_folder_that_the_user_named_are_found_by_where_they_started(world, transcript):
    folder = world.config / "projects" / "work"
    folder.mkdir(parents=True)
    for lines in (transcript().told(PNPM), transcript(cwd=world.home / "other").told("no, I meant yarn")):
        lines.path.rename(folder / lines.path.name)
    assert quotes(world) == [PNPM]


def test_memory_in_a_folder_that_the_user_named_is_found(world):
    world.write(world.config / "projects" / "work" / "memory" / "tabs.md", NOTE)
    assert quotes(world, "--memory", CLAUDE_CODE_PROJECT_DIR_NAME="work") == ["Indent with tabs."]


@pytest.mark.parametrize("settings", ["../.claude/settings.json", ".claude/settings.local.json"])
def test_relocated_memory_is_found(world, settings):
    world.write(settings, '\ufeff{"autoMemoryDirectory": "~/notes"}')
    world.write("../notes/tabs.md", NOTE)
    assert quotes(world, "--memory") == ["Indent with tabs."]


def test_a_files_scan_shows_that_files_findings_alone(world, transcript):
    world.prompt("no, I meant the staging database")
    world.prompt(PNPM)
    assert quotes(world, transcript(world.session).told(PNPM).path) == [PNPM]


def test_a_paste_without_speakers_gives_the_reason_and_no_topics(world):
    world.prompt(PNPM)
    done = world.run("scan", world.write("paste.txt", "some words\n"))
    assert "found no turns" in done.stderr
    assert PNPM not in done.stdout


def test_the_comparisons_for_one_text_are_bounded(monkeypatch):
    compared = []
    cosine = topics._Group.cosine
    monkeypatch.setattr(topics._Group, "cosine", lambda one, other: compared.append(1) or cosine(one, other))
    names = [f"{first}q{second}x" for first in "bcdfghjklm" for second in "bcdfghjklm"]
    texts = [
        " ".join(names[number * step % 97] for step in (1, 3, 7, 11, 29)) + f" z{number}z" for number in range(2000)
    ]
    topics.grouped(texts, 0.9)
    assert len(compared) <= 12 * len(texts)


def test_detect_refuses_a_line_past_its_limit(world):
    assert "line 1 is over the limit" in world.refused("detect", stdin=b"x" * (65 * 2**20))
