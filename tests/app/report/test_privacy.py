"""What stays off a page that is made to be forwarded."""

import json

import pytest

from oncetold.core import dates
from support.loops import CLAIM, Brief
from support.reports import DATES, EDIT, NPM, RUN, repeat, sections, written
from support.world import decision, entry

PERSONAL = {"scope": "personal", "summary": "Call me captain.", "action": "Say captain.", "quote": "I am the captain"}
PERSONAL |= {"pattern_key": "me.address.captain", "keywords": ["captain"]}
ILL = {"summary": "Ask no review of whoever has migraines.", "action": "Spare those with migraines."}
ILL |= {"quote": "she has migraines, leave her be", "details": "It is migraines.", "keywords": ["migraines"]}
MENDED = {"summary": "Ask the rota for a review.", "action": "See the rota.", "details": "It is fair."}
MENDED |= {"keywords": ["rota"]}


def html(world, *flags):
    return written(world, *flags).read_text(encoding="utf-8")


def test_a_personal_lesson_is_in_no_text_and_no_count_unless_asked_for(world):
    world.learn(**DATES)
    Brief(world).run("Supplier delays matter most.")
    repeat(world, world.learn(**PERSONAL, checks=NPM, area="brief"), times=3)
    assert decision(world.tool("Bash", command="npm install zod")) == "deny"
    assert "captain" not in html(world)
    assert "No repeat or stop has been counted" in sections(world)[""]
    page = sections(world, "--personal")
    assert "Includes personal" in page["head"]
    assert "3 repeats" in page[""]
    assert [name for name in page if "captain" in page[name]] == ["", "lessons", "loops", "changes"]


@pytest.mark.parametrize("folder", ["project", "another"])
def test_runs_are_of_any_project_and_so_personal(world, folder):
    world.save(RUN)
    here = world.at(world.home / folder)
    assert RUN["task"] not in html(here)
    assert RUN["task"] in sections(here, "--personal")["runs"]


def test_runs_can_be_left_out(world):
    world.save(RUN)
    assert "runs" not in sections(world, "--personal", "--no-runs")


@pytest.mark.parametrize("is_ignored_at_first", [True, False])
def test_an_edit_to_a_file_that_git_ignores_stays_out(world, is_ignored_at_first):
    world.write(".gitignore", "playbooks/\n" * is_ignored_at_first)
    world.write(EDIT["target"], "Open with the figures.\n")
    world.save(EDIT)
    world.write(".gitignore", "playbooks/\n")
    assert "changes" not in sections(world)
    assert "Open with the decision." in sections(world, "--personal")["changes"]


def test_the_lessons_of_a_skill_that_git_ignores_stay_out(world):
    world.write(".gitignore", ".claude/\n")
    world.write(".claude/skills/mine/.learnings/LEARNINGS.md", entry("LRN-1", "Use tabs.", "a.b.c"))
    assert "lessons" not in sections(world)


@pytest.mark.parametrize("rules", [".gitignore", ".git/info/exclude", "../.config/git/ignore"])
def test_a_store_that_git_ignores_stays_out_whole(world, rules):
    world.write(rules, ".learnings/\n")
    world.learn(**DATES)
    Brief(world)
    world.write(EDIT["target"], "Open with the figures.\n")
    world.save(EDIT)
    page = sections(world)
    assert list(page) == ["head", "", "footer"]
    assert "oncetold report --personal" in page[""]
    assert "--personal" in world.run("report").stderr
    assert DATES["summary"] in sections(world, "--personal")["lessons"]


def test_an_ignored_store_stays_out_of_a_worktrees_page(world):
    world.write(".gitignore", ".learnings/\n")
    world.commit()
    world.learn(**DATES)
    world.git("worktree", "add", "-q", world.home / "topic")
    topic = world.at(world.home / "topic")
    assert "ISO 8601" not in html(topic)
    assert "ISO 8601" in html(topic, "--personal")


def test_a_loop_whose_verdicts_git_ignores_stays_out(world):
    world.write(".gitignore", "signals.jsonl\n")
    Brief(world).judge("off", "--correction", "she has migraines")
    assert "migraines" not in html(world)


def test_a_store_that_git_tracks_is_shared_whatever_gitignore_says(world):
    world.learn(**DATES)
    world.commit()
    world.write(".gitignore", ".learnings/\n")
    assert DATES["summary"] in sections(world)["lessons"]


def test_text_that_was_revised_out_is_off_the_page(world):
    lesson = world.learn(**ILL)
    world.save({"kind": "recur", "lesson": lesson, "quote": "migraines, I said"})
    world.save({"kind": "revise", "lesson": lesson, **MENDED})
    assert "migraines" not in html(world)
    assert "Summary: Ask the rota for a review." in sections(world)["changes"]
    assert "migraines" in sections(world, "--personal")["changes"]


def test_the_words_of_a_rule_go_when_it_is_reworded(world):
    world.write("CLAUDE.md", "# Rules\n")
    world.write("AGENTS.md", "# Agents\n")
    world.save({"kind": "share", "target": "AGENTS.md"})
    lesson = world.learn(**ILL)
    promote = {"kind": "promote", "lesson": lesson, "target": "CLAUDE.md"}
    world.save(promote, rule=ILL["summary"])
    world.save({"kind": "revise", "lesson": lesson, **MENDED})
    world.save(promote, rule=MENDED["summary"])
    assert "migraines" not in html(world)


@pytest.mark.parametrize("before", [ILL["summary"], "whoever has migraines"])
def test_the_words_of_a_rule_go_when_an_edit_replaces_them(world, before):
    world.write("CLAUDE.md", "# Rules\n")
    lesson = world.learn(**ILL)
    world.save({"kind": "promote", "lesson": lesson, "target": "CLAUDE.md"}, rule=ILL["summary"])
    world.save({"kind": "revise", "lesson": lesson, **MENDED})
    world.save(EDIT, target="CLAUDE.md", before=before, after="those on leave")
    assert "migraines" not in html(world)


@pytest.mark.parametrize("by_hand", [lambda text: text.replace("migraines", "leave"), lambda text: ""])
def test_text_that_was_taken_out_by_hand_is_off_the_page(world, by_hand):
    world.learn(**ILL)
    world.write(".learnings/LEARNINGS.md", by_hand(world.read()))
    assert "migraines" not in html(world)


@pytest.mark.parametrize(("old", "new"), [("\n", "\r\n"), ("\n", "  \n"), ("with pnpm", "with\npnpm")])
def test_a_file_that_was_only_formatted_has_lost_no_text(world, old, new):
    world.learn()
    before = sections(world)["changes"]
    world.write(".learnings/LEARNINGS.md", world.read().replace(old, new))
    assert sections(world)["changes"] == before


def test_an_undone_lesson_keeps_only_its_summary(world):
    world.save({"kind": "undo", "change": world.learn(**{**ILL, "summary": "Spare her."})})
    assert "migraines" not in html(world)


def test_what_an_edit_only_took_out_is_off_the_page(world):
    world.write(EDIT["target"], "Skip the review, she has migraines.\n")
    world.save(EDIT, before="review, she has migraines.", after="review.", quote="drop the migraines")
    assert "migraines" not in html(world)


def test_a_new_check_keeps_the_lessons_quote_and_drops_the_old_check(world):
    lesson = world.learn(checks=[{"on": "edit", "words": ["migraines"]}])
    world.save({"kind": "guard", "lesson": lesson, "checks": NPM, "instead": "Run `pnpm add`."})
    assert "no, I meant pnpm" in sections(world)["lessons"]
    assert "migraines" not in html(world)


@pytest.mark.parametrize("flags", [pytest.param([], marks=pytest.mark.extended), ["--personal"]])
@pytest.mark.parametrize("secret", ["ghp_" + "a1B2c3D4e5F6" * 3, "ops@initech.io", "/home/someone/keys", "Globex"])
def test_whatever_a_lesson_would_mask_is_masked_in_every_part(world, secret, flags):
    text = f"Ask {secret} first."
    world.write(".learnings/private/deny-list.txt", "globex\n")
    world.write(".learnings/LEARNINGS.md", entry("LRN-1", text, "a.b.c", priority="high", Keywords=text))
    world.write("play.md", text)
    change = {"op": "replace", "path": "play.md", "before": f"Tell {secret}.", "after": text}
    row = {"id": "h-1", "at": dates.stamp(), "kind": "edit", "summary": text, "quote": text, "link": text}
    world.write(".learnings/history.jsonl", json.dumps({**row, "lessons": [], "changes": [change]}))
    world.write(".learnings/loops/brief/loop.md", f"---\nclaim: {text}\nowner: {text}\n---\n")
    verdict = {"timestamp": dates.stamp(), "verdict": "off", "assertion": text, "correction": text, "source": text}
    world.write(".learnings/loops/brief/signals.jsonl", json.dumps(verdict))
    record = (
        f"---\nloop_outcome: worked\n---\n## Task\n{text}\n\n## Roster\n| Agent | Model |\n|---|---|\n| a | {text} |\n"
    )
    world.write(world.config / "loops" / "loop-record-odd.md", record)
    page = html(world, *flags)
    assert "first." in page
    assert secret.lower() not in page.lower()


def test_a_name_that_is_also_a_verdict_does_not_cost_the_page(world):
    Brief(world).judge("sound")
    world.write(".learnings/private/deny-list.txt", "Sound\n")
    assert "1 of 1 sound" in sections(world)["loops"]


def test_what_a_loop_has_withdrawn_or_replaced_is_off_the_page(world):
    Brief(world)
    correction = {"kind": "correction", "process": "brief"}
    world.save(correction, correction="Skip the migraines.", quote="no migraines")
    world.save(correction, replaces="migraines")
    world.save(correction, correction="Rank by money.", quote="money first")
    world.save(correction, replaces="money", correction="Rank by cash.")
    world.save({"kind": "loop", "process": "brief", "claim": "The top risk is right.", "quote": "a new claim"})
    changes = sections(world)["changes"]
    assert "Rank by cash." in changes
    assert [words for words in ("migraines", "money", CLAIM, "<!--", "timestamp") if words in changes] == []
    assert "Skip the migraines." in sections(world, "--personal")["changes"]
