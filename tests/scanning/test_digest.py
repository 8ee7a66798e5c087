"""The digest, and drafts that cite it."""

import re

import pytest

from oncetold.scanning import digest
from oncetold.scanning.signals import WORTH_A_REVIEW
from support.world import told

ASKED = ("do we need tests for this?", "please cover that with a test too")
LESSON = {
    "kind": "lesson",
    "summary": "Add tests with every change.",
    "action": "Write them first.",
    "pattern_key": "testing.changes.coverage",
}
EDIT = {"kind": "edit", "confidence": "high", "target": "playbook.md", "before": "Ship it.", "after": "Test it."}


def shown(world, *args):
    return {prompt["text"]: prompt["ref"] for prompt in world.json("scan", "--digest", *args)["prompts"]}


def dialog(world, proposal):
    return world.ask(proposal)["tool_input"]["questions"][0]["question"]


def distinct(count):
    return [
        f"rework the {'bcdfg'[n % 5]}{n}x panel so that it wraps its labels on a narrow screen" for n in range(count)
    ]


@pytest.fixture
def refs(world, transcript):
    """One preference, three times in two sessions."""
    transcript().told(*ASKED)
    later = transcript()
    later.at = "2026-03-09T09:00:00.000Z"
    later.told("Do we need tests for this")
    found = shown(world)
    return [found[ASKED[1]], found["Do we need tests for this"]]


def test_only_the_persons_follow_ups_are_shown(world, transcript):
    lines = transcript().user("Build the shop.").told("yes, go ahead", "/compact", "<task-notification>done", ASKED[0])
    lines.failed("make", "no rule").denied("npm i", "use pnpm").user("a brief", isSidechain=True)
    assert set(shown(world)) == {ASKED[0], "use pnpm"}


def test_the_same_words_are_one_line_with_a_count(world, refs):
    assert f'{refs[1]} (2x in 2 sessions) "Do we need tests for this"' in world.out("scan", "--digest")


def test_a_line_names_its_session_skill_and_file(world, transcript):
    brief = world.write("briefs/weekly.md", "text")
    lines = transcript("0123abcd-0000-0000-0000-000000000000").tool("Skill", {"skill": "weekly"})
    lines.tool("Write", {"file_path": str(brief)}).user("too formal")
    page = world.out("scan", "--digest")
    assert re.search(r'# 2026-03-02 0123abcd /weekly\n\w{5} "too formal" \[briefs/weekly.md\]', page)


def test_a_typed_command_is_the_skill_in_use_unless_the_client_answered_it(world, transcript):
    lines = transcript().user("<command-name>/brief</command-name>").reply()
    lines.user("<command-name>/model</command-name>").user("<local-command-stdout>Set").told("too formal")
    assert " /brief\n" in world.out("scan", "--digest")


def test_secrets_are_neither_printed_nor_stored(world, transcript):
    secret = "Zq8" + "vT4mK9pL2xW7nB5r"
    lines = transcript().told(f"the password is {secret}", f"{'tidy the page and ' * 20} token={secret}")
    assert secret not in world.out("scan", "--digest")
    lines.path.unlink()
    assert secret not in world.everything_written()


def test_a_long_prompt_keeps_its_last_words(world, transcript):
    transcript().told(f"Move the chart {'and the legend ' * 30}down. And do it on a branch.")
    assert next(iter(shown(world))).endswith("And do it on a branch.")


def test_pages_are_bounded_and_hold_every_prompt_once(world, transcript):
    prompts = distinct(400)
    transcript().told(*prompts, ASKED[0])
    first, second = world.out("scan", "--digest"), world.out("scan", "--digest", "--page", 2)
    assert len(first) <= digest.PAGE_LENGTH
    assert ASKED[0] in first
    assert "--page 2" in first
    assert sorted(re.findall(r'"(rework .*)"', first + second)) == sorted(prompts)
    assert "has 2 pages" in world.refused("scan", "--digest", "--page", 3)


@pytest.mark.parametrize("flags", [["--new"], ["--digest", "--page", "0"], ["--digest", "--memory"]])
def test_flags_that_do_not_go_together_are_refused(world, flags):
    assert flags[-1].replace("0", "--page") in world.refused("scan", *flags)


def test_no_transcripts_is_said(world):
    assert world.out("scan", "--digest") == "Found no transcripts to read.\n"


def test_a_pasted_conversation_can_be_cited(world):
    pasted = world.write("chat.txt", f"Claude: Done.\nUser: {ASKED[0]}\n")
    assert ASKED[0] in dialog(world, world.propose(LESSON, refs=list(shown(world, pasted).values())))


def test_new_starts_after_the_last_review(world, transcript, refs):
    assert len(shown(world, "--new")) == 2
    world.out("scan", "--digest", "--reviewed")
    assert "Nothing is new" in world.out("scan", "--digest", "--new")
    transcript().told("keep it shorter")
    assert list(shown(world, "--new")) == ["keep it shorter"]
    assert len(shown(world)) == 3


def test_a_lesson_takes_its_quote_count_and_first_day_from_the_prompts(world, refs):
    world.save(LESSON, refs=refs)
    assert f'"{ASKED[1]}"' in world.read()
    assert "Recurrence-Count: 3\n- First-Seen: 2026-03-02" in world.read()
    assert shown(world) == {}


def test_a_quote_that_nobody_said_is_not_used(world, refs):
    assert "always test" not in dialog(world, world.propose(LESSON, refs=refs, quote="always test"))


def test_an_unknown_reference_is_refused(world, refs):
    assert "'zzzzz' is not in a recent digest" in world.bad_draft(LESSON, refs=["zzzzz"])


def test_a_prompt_that_a_hook_caught_counts_once_and_its_signal_is_settled(world, transcript):
    world.prompt("no, I meant pnpm")
    transcript(world.session).told("no, I meant pnpm")
    world.save(LESSON, refs=list(shown(world).values()), signals=[world.json("signals")[0]["id"]])
    assert "Recurrence-Count: 1" in world.read()
    assert world.json("signals") == []


def test_a_digest_leaves_no_signals_waiting(world, refs):
    assert world.json("signals") == []


def test_what_was_dismissed_stays_out_when_it_is_said_again(world, transcript, refs):
    world.out("signals", "--dismiss", refs[0])
    transcript().told(ASKED[1])
    assert list(shown(world).values()) == [refs[1]]
    assert "declined or dismissed" in world.bad_draft(LESSON, refs=refs[:1])


def test_a_dismissed_signal_of_a_hook_stays_out(world, transcript):
    world.prompt("no, I meant pnpm")
    transcript(world.session).told("no, I meant pnpm")
    world.out("signals", "--dismiss", "all")
    assert shown(world) == {}


def test_what_was_declined_stays_out_when_it_is_reworded(world, transcript, refs):
    world.answer(world.propose(LESSON, refs=refs), "Skip")
    transcript().told("cover it with tests", "keep it shorter")
    assert list(shown(world)) == ["keep it shorter"]


def test_with_signals_off_nothing_is_stored(world, transcript):
    world.write(".learnings/config.json", '{"signals": false}')
    lines = transcript().told(ASKED[0])
    assert ASKED[0] in world.out("scan", "--digest")
    lines.path.unlink()
    assert ASKED[0] not in world.everything_written()


@pytest.mark.parametrize("draft", [LESSON, EDIT], ids=["lesson", "edit"])
def test_the_dialog_says_how_often(world, refs, draft):
    world.write("playbook.md", "Ship it.\n")
    question = dialog(world, world.propose(draft, refs=refs))
    assert "You asked for this 3 times in 2 sessions, from 2026-03-02 to 2026-03-09." in question


def test_a_known_lesson_counts_each_cited_prompt_once(world, refs):
    world.save(LESSON, quote="test everything")
    world.save(LESSON, refs=refs)
    assert "Recurrence-Count: 4" in world.read()
    assert "counted" in world.bad_draft(LESSON, refs=refs[::-1])


def test_an_evening_scan_of_calm_prompts_leads_to_a_review_once(world, transcript):
    transcript().told(*distinct(WORTH_A_REVIEW))
    world.out("scan")
    assert f"{WORTH_A_REVIEW} of your prompts are new" in told(world.later().start())
    world.out("scan")
    assert "prompts are new" not in told(world.later().start())


def test_a_standing_ask_in_first_prompts_is_one_line_with_its_count(world, transcript):
    for task in distinct(6):
        transcript().user(f"{task}. {'It is slow, too. ' * 30}Leave the lockfile alone.\n```\nnever shown here\n```")
    page = world.out("scan", "--digest")
    assert '(6x in 6 sessions) "Leave the lockfile alone."' in page
    assert "never shown" not in page


def test_a_commands_arguments_are_shown_under_its_name(world, transcript):
    transcript().user(command("fix", "keep each commit small")).reply().user(command("plan", "12")).reply()
    assert re.search(r' /fix\n\w{5} "keep each commit small"\n$', world.out("scan", "--digest"))


def test_a_command_that_the_client_answered_is_left_out(world, transcript):
    transcript().user(command("rename", "my cart work")).user("<local-command-stdout>Renamed</local-command-stdout>")
    assert shown(world) == {}


def command(name, arguments):
    return f"<command-name>/{name}</command-name>\n<command-args>{arguments}</command-args>"


def test_citing_one_sentence_of_a_first_prompt_leaves_the_others(world, transcript):
    transcript().user("Mend the cart. Always add a test. Never use npm.")
    world.save(LESSON, refs=[shown(world)["Always add a test."]])
    assert list(shown(world)) == ["Never use npm."]


def test_a_first_prompt_that_a_hook_made_a_lesson_of_is_left_out(world, transcript):
    prompt = "Mend the cart. From now on, always add a test."
    world.prompt(prompt)
    transcript(world.session).user(prompt)
    world.save(LESSON, quote=prompt)
    assert shown(world) == {}


def test_a_first_prompt_is_masked_before_it_is_split(world, transcript):
    secret = "Zq8" + "vT4mK9pL2xW7nB5r"
    transcript().user(f"Mend the login. The password:\n{secret} must never be logged.")
    assert secret not in world.out("scan", "--digest")


def test_first_prompts_leave_most_of_the_page_to_follow_ups(world, transcript):
    follow_ups = distinct(180)
    transcript().told(*follow_ups)
    for number in range(300):
        transcript().user(f"Never touch table {number} of ours.")
    assert set(follow_ups) <= set(shown(world))


def test_what_was_typed_during_a_turn_is_shown_though_it_is_no_turn(world, transcript, counts):
    lines = transcript().reply().line("queue-operation", operation="enqueue", content="use a worktree")
    lines.line("queue-operation", operation="remove").reply()
    assert list(shown(world)) == ["use a worktree"]
    assert counts() == (0, 0, 0)


@pytest.mark.parametrize(
    "content",
    [
        [{"type": "tool_result", "content": [{"type": "tool_reference"}]}, {"type": "text", "text": "Now loaded."}],
        [{"type": "tool_result", "content": "ok"}, {"type": "text", "text": "Tool loaded."}],
        "[Image #1]",
        "Continue from where you left off.",
        "Operation stopped by hook: another session is open",
        "<agent-notification>\n<agent-id>a1</agent-id>",
        "The linter plugin sent a message:\nmend the imports",
        "Implement the following plan:\n\nNever skip a step.",
    ],
)
def test_the_clients_own_words_are_left_out(world, transcript, content):
    transcript().reply().user(content)
    assert shown(world) == {}


def test_a_transcript_that_was_saved_as_one_array_is_read(world, transcript):
    records = transcript().told(ASKED[0]).path.read_text().splitlines()
    assert list(shown(world, world.write("session.json", "[\n" + ",\n".join(records) + "\n]"))) == [ASKED[0]]


@pytest.mark.parametrize(
    "prompt", ["mend the cart and don't commit", "Mend the cart, no mocks", "Mend it. Use --dry-run."]
)
def test_an_ask_that_follows_the_task_is_shown(world, transcript, prompt):
    transcript().user(prompt)
    assert prompt.endswith(next(iter(shown(world))))


def test_a_dismissed_prompt_that_was_masked_stays_out_when_it_is_said_again(world, transcript):
    prompt = "send the weekly report to someone@corp-mail.net first"
    transcript().told(prompt)
    world.out("signals", "--dismiss", *shown(world).values())
    transcript().told(prompt)
    assert shown(world) == {}


@pytest.mark.parametrize("ask", ["Keep answers short.", "use pnpm"])
def test_a_first_prompt_that_only_says_how_to_work_is_shown(world, transcript, ask):
    transcript().user(ask)
    assert list(shown(world)) == [ask]


def test_the_last_sentence_of_a_long_first_prompt_is_whole(world, transcript):
    transcript().user(f"Mend the cart. {'It is slow, too. ' * 200}Never touch the lockfile")
    assert "Never touch the lockfile" in shown(world)


@pytest.mark.parametrize(
    "paste",
    [
        "It prints:\n\n  Never share this.\n  Always log in.\n",
        "### User#0:\nNever stop.\n\n### Assistant#0:\nI never do.",
    ],
)
def test_what_was_pasted_into_a_first_prompt_is_left_out(world, transcript, paste):
    transcript().user(f"Mend the cart.\n- be careful\n    - never touch the lockfile\n\n{paste}")
    page = world.out("scan", "--digest")
    assert "never touch the lockfile" in page
    assert not re.search("Never|Always|I never", page)


def test_past_its_limit_it_takes_the_newest_prompts_and_says_so(world, transcript, monkeypatch):
    monkeypatch.setattr(digest, "MAX_PROMPTS", 2)
    lines, prompts = transcript(), distinct(3)
    for day, prompt in enumerate(prompts, 1):
        lines.at = f"2026-03-0{day}T09:00:00.000Z"
        lines.told(prompt)
    assert list(shown(world)) == prompts[1:]
    assert "Only the newest" in world.out("scan", "--digest")


def test_a_conversation_that_is_pasted_twice_is_counted_once(world):
    chats = [world.write(name, f"Claude: Done.\nUser: {ASKED[0]}\n") for name in ("one.txt", "two.txt")]
    assert [line["times"] for line in world.json("scan", "--digest", *chats)["prompts"]] == [1]
