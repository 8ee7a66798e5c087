import re

import pytest

from oncetold.core import dates
from support.past import Past
from support.world import NPM_GUARD, PNPM, context, decision, entry, told

KEY, RULES = PNPM["pattern_key"], ".claude/rules/learned.md"
PROMOTE = {"kind": "promote", "lesson": KEY, "rule": "Use pnpm."}
BUN = {**PNPM, "summary": "Install packages with bun.", "action": "Run `bun add`.", "quote": "we moved to bun"}


def only(world, field):
    (row,) = world.json("list")
    return row[field]


def question(staged):
    return staged["ask"]["questions"][0]["question"]


def test_the_entry_is_as_documented(world):
    world.save(PNPM, priority="high", details="npm wrote a second lock file.", trigger="a package is added")
    text = re.sub(r"\d{4}-?\d\d-?\d\d(T[\d:]+Z)?", "DATE", world.read())
    text = re.sub(r"DATE-[0-9A-Z]{4}\]", "DATE-ID]", text)
    assert text[text.index("## [") :].startswith(
        "## [LRN-DATE-ID] web.packages.manager\n\n**Logged**: DATE\n**Priority**: high\n**Status**: active\n"
        "**Area**: web\n\n### Summary\nInstall packages with pnpm, never npm.\n\n### Details\n"
        'npm wrote a second lock file. The user said: "no, I meant pnpm".\n\n### Suggested Action\nRun `pnpm add`.\n\n'
        "### Metadata\n- Source: user_feedback\n- Pattern-Key: web.packages.manager\n- Recurrence-Count: 1\n"
        "- First-Seen: DATE\n- Last-Seen: DATE\n- Keywords: npm, yarn, install, dependency, lockfile\n"
        "- Trigger: a package is added\n- See Also:\n\n---\n"
    )


@pytest.mark.parametrize(
    ("kind", "file", "prefix"), [("error", "ERRORS", "ERR-"), ("feature_request", "FEATURE_REQUESTS", "FR-")]
)
def test_each_type_has_its_file(world, kind, file, prefix):
    assert world.learn(type=kind).startswith(prefix)
    assert only(world, "path").endswith(f"{file}.md")


def test_recurrences_climb_the_ladder(world):
    world.learn()
    replies = [context(world.save(PNPM, quote=f"pnpm, time {n}")) for n in (2, 3, 4)]
    assert ["Flag promote" in reply for reply in replies] == [False, True, True]
    assert "Flag guard" in replies[2]
    assert (only(world, "recurrence_count"), only(world, "flags")) == (4, ["promote", "guard"])
    assert "promote LRN-" in world.loaded()
    assert world.out("show", KEY).count("came up again") == 3


def test_one_occurrence_counts_once(world):
    world.prompt("no, I meant pnpm")
    world.learn()
    assert "already" in world.bad_draft(PNPM)
    world.prompt("no, I meant pnpm")
    first, second = world.propose(PNPM), world.later().propose(PNPM, priority="low")
    world.answer(first), world.answer(second)
    assert (first["kind"], only(world, "recurrence_count")) == ("recur", 2)


def test_a_count_written_by_hand_is_respected(world):
    world.write(".learnings/LEARNINGS.md", entry("L001", "Use pnpm.", KEY, Recurrence_Count="17 (at least)"))
    world.save(PNPM)
    world.write(".learnings/LEARNINGS.md", world.read().replace("18 (at least)", "5"))
    world.save(PNPM, quote="again")
    assert only(world, "recurrence_count") == 6


def test_a_resembling_draft_shows_the_lesson_and_its_rule(world):
    lesson = world.learn()
    world.save(PROMOTE)
    staged = world.propose(BUN, pattern_key="web.dependencies.tool")
    assert staged["similar"][0]["pattern_key"] == KEY
    assert f"{lesson} is a rule in {RULES}" in world.question(staged)


def test_a_rule_that_the_client_loads_is_not_injected(world):
    lesson = world.learn()
    world.save(PROMOTE)
    assert f"- Use pnpm. (lesson {lesson})" in world.read(RULES)
    assert only(world, "status") == "promoted"
    world.hook("InstructionsLoaded", file_path=str(world.project / RULES), load_reason="session_start")
    assert PNPM["summary"] not in str(world.start())
    (world.project / RULES).unlink()
    assert PNPM["summary"] in world.loaded()
    world.save(PNPM, quote="npm again")
    assert only(world, "flags") == ["guard"]


def test_a_target_that_would_not_load_gets_a_warning(world):
    world.learn()
    assert "Note" not in question(world.propose(PROMOTE, target="AGENTS.md")).replace("Note: Its count", "")
    world.write("CLAUDE.md", "# Notes\n")
    staged = world.propose(PROMOTE, target="AGENTS.md")
    assert "only when there is no CLAUDE.md" in world.question(staged)
    world.answer(staged)
    assert PNPM["summary"] in world.loaded()


def test_a_domain_keeps_its_lessons_and_rules_with_its_skill(world):
    skill = "---\nname: web\n---\n# Web\n\n## Styling\nUse tokens.\n\n## Packages\n- Pin versions.\n\n## Tests\n"
    world.write(".claude/skills/web/SKILL.md", skill)
    world.learn(area=["web", "ops"])
    world.save(PROMOTE)
    assert "pnpm" in world.read(".claude/skills/web/.learnings/LEARNINGS.md")
    assert "- Pin versions.\n- Use pnpm." in world.read(".claude/skills/web/SKILL.md")
    assert "pnpm" in world.out("recall", "--domain", "ops")
    assert "pnpm" not in world.out("recall", "--domain", "docs")


def test_a_reversal_leaves_only_the_new_lesson(world):
    original = "\ufeff# Notes\r\n\r\n## Conventions\r\nBe brief."
    world.write("CLAUDE.md", original)
    old = world.learn()
    open_together = [
        world.propose(PROMOTE, target="CLAUDE.md"),
        world.propose(NPM_GUARD, lesson=old),
        world.propose(PNPM),
    ]
    assert all("Saved" in told(world.answer(staged)) for staged in reversed(open_together))
    world.save(BUN, supersedes=old)
    assert world.read("CLAUDE.md") == original
    assert world.tool("Bash", command="npm i x") == {}
    assert "bun" in world.loaded()
    assert "pnpm" not in world.loaded()
    assert "we moved to bun" in world.out("show", old)
    assert [row["status"] for row in world.json("list")] == ["archived", "active"]
    world.answer(world.json("undo"))
    assert "Use pnpm." in world.read("CLAUDE.md")
    assert decision(world.tool("Bash", command="npm i x")) == "deny"
    assert only(world, "status") == "promoted"


def test_tidying_is_a_question_and_can_be_undone(world):
    alike = [entry(f"L10{n}", f"Keep release notes short and {word}.") for n, word in enumerate(("plain", "clear"))]
    original = "".join([*alike, entry("L200", "Water the ferns.", logged=dates.today())])
    world.write(".learnings/LEARNINGS.md", original)
    assert ["duplicate" in row["flags"] for row in world.json("list")] == [True, True, False]
    world.save({"kind": "archive", "lesson": "L101", "reason": "same as L100"})
    assert "clear" in world.read()
    assert "clear" not in world.loaded()
    world.answer(world.json("undo", "L101"))
    assert world.read() == original
    assert "no accepted change" in world.refused("undo")


def test_old_expired_and_overlong_lessons_are_flagged(world):
    today = dates.today()
    entries = [entry("L001", "Ancient.", Last_Seen=dates.today(400)), entry("L002", "Passing.", Expires=dates.today(1))]
    entries += [entry("L003", "Lengthy. " * 201, logged=today), entry("L004", "Current.", logged=today, Expires=today)]
    world.write(".learnings/LEARNINGS.md", "".join(entries))
    assert [row["flags"] for row in world.json("list")] == [["stale"], ["expired"], ["extract"], []]
    assert [word in world.loaded() for word in ("Ancient", "Passing", "Current")] == [True, False, True]


def test_a_rule_with_an_end_shows_it(world):
    assert f"Expires: {dates.today(-7)}" in world.question(world.propose(PNPM, expires="7d"))


def test_revise(world):
    error = world.learn(type="error")
    assert "status" in world.bad_draft({"kind": "revise", "lesson": error, "status": "implemented"})
    world.save({"kind": "revise", "lesson": error, "summary": "Reworded.", "details": "New.", "status": "resolved"})
    assert (only(world, "summary"), only(world, "status")) == ("Reworded.", "resolved")
    assert "Reworded" not in world.loaded()


def test_a_change_to_text_that_has_moved_on_is_refused(world):
    staged = world.propose({"kind": "revise", "lesson": world.learn(), "summary": "Mine."})
    world.write(".learnings/LEARNINGS.md", world.read().replace(PNPM["summary"], "Theirs."))
    assert "Not saved" in told(world.answer(staged))
    assert only(world, "summary") == "Theirs."


def test_extract_makes_a_skill_and_a_pointer(world):
    world.write("skills/web/SKILL.md", "# Web\n")
    world.save(
        {"kind": "extract", "lesson": world.learn(), "name": "add-pkg", "description": "Use: yes", "body": "1. Go"}
    )
    assert world.read(".claude/skills/add-pkg/SKILL.md").startswith('---\nname: add-pkg\ndescription: "Use: yes"\n')
    assert "add-pkg skill" in world.read("skills/web/SKILL.md")
    assert only(world, "status") == "promoted"


def test_personal_lessons_load_everywhere_unless_the_project_says_otherwise(world):
    world.learn(scope="personal")
    elsewhere = world.at(world.home / "other")
    assert "pnpm" in elsewhere.loaded()
    assert world.git("status", "--porcelain").stdout == ""
    world.save(BUN, scope="project")
    assert "bun" in world.loaded()
    assert "pnpm" not in world.loaded()
    assert "bun" not in elsewhere.loaded()


def test_pending_entries_load_only_once_adopted(world):
    pending = entry("L001", "Picked.", status="pending") + entry("L002", "Left.", status="Pending")
    world.write(".learnings/LEARNINGS.md", pending + "## 2026-02-20: Weigh parcels\n")
    first = world.start()
    assert "2 pending" in told(first)
    assert "Picked" not in context(first)
    assert "pending" not in world.loaded()
    names = [row["id"] for row in world.json("adopt")]
    world.answer(world.json("adopt", names[0], names[2]))
    assert [words in world.loaded() for words in ("Picked", "Left.", "Weigh parcels")] == [True, False, True]
    assert world.json("list")[2]["id"].startswith("LRN-")


def test_an_ambiguous_id_names_both_places(world):
    world.write(".learnings/LEARNINGS.md", entry("L001", "One.") + entry("L001", "Two."))
    places = re.findall(r"\.learnings/LEARNINGS.md:\d+", world.refused("show", "L001"))
    world.save({"kind": "archive", "lesson": places[1], "reason": "wrong"})
    assert [row["status"] for row in world.json("list")] == ["active", "archived"]


@pytest.mark.parametrize(("encoding", "summary"), [("utf-16", "茶."), ("utf-8-sig", "茶."), ("cp1252", "Tea.")])
def test_adding_to_a_file_keeps_its_bytes(world, encoding, summary):
    original = entry("L001", "Café first.").replace("\n", "\r\n").encode(encoding)
    path = world.write(".learnings/LEARNINGS.md", original)
    world.learn(summary=summary)
    assert path.read_bytes().startswith(original)
    assert [row["summary"] for row in world.json("list")] == ["Café first.", summary]


def test_a_file_in_an_older_encoding_gets_no_second_one(world):
    world.write(".learnings/LEARNINGS.md", entry("L001", "Café first.").encode("cp1252"))
    assert "not in UTF-8" in world.bad_draft(PNPM, summary="Crème 茶 next.")


def test_a_conversion_that_was_guessed_wrong_is_undone_and_made_again(world):
    original = entry("L001", "Először tesztelj.").encode("cp1250")
    path = world.write(".learnings/LEARNINGS.md", original)
    world.save({"kind": "repair", "encoding": "cp1252"})
    assert "Elõször" in world.read()
    assert "Saved" in told(world.answer(world.json("undo")))
    assert path.read_bytes() == original
    world.save({"kind": "repair", "encoding": "cp1250"})
    assert "Először" in world.read()


def test_a_conversion_is_not_undone_over_a_later_edit(world):
    world.write(".learnings/LEARNINGS.md", entry("L001", "Café first.").encode("cp1252"))
    world.save({"kind": "repair", "encoding": "cp1252"})
    world.write(".learnings/LEARNINGS.md", world.read() + entry("L002", "茶 next."))
    assert "has changed since it was converted" in world.refused("undo")


def test_different_drafts_of_one_session_all_wait_and_get_their_own_ids(world):
    world.write(".learnings/LEARNINGS.md", "## 2026-02-20: One\n\n## 2026-02-21: Two\n\n" + entry("L001", "Three."))
    drafts = [{"kind": "adopt", "lessons": [row["id"]]} for row in world.json("adopt")]
    drafts += [{"kind": "revise", "lesson": "L001", **field} for field in ({"priority": "low"}, {"trigger": "soon"})]
    assert all("Saved" in told(world.answer(staged)) for staged in list(map(world.propose, drafts)))
    assert len({row["id"] for row in world.json("list")}) == 3


def test_a_superseded_lesson_is_not_revived_beside_its_successor(world):
    old = world.learn()
    world.save(BUN, supersedes=old)
    assert "has this key now" in world.bad_draft({"kind": "revise", "lesson": old, "status": "active"})


def test_an_undo_gives_back_the_very_bytes(world):
    original = entry("L001", "Café first.", "a.b.c", Recurrence_Count=1).replace("\n\n---", "\n- See Also:\n\n---")
    path = world.write(".learnings/LEARNINGS.md", original.encode("cp1252"))
    recurrence = {"kind": "recur", "lesson": "L001", "quote": "again"}
    for draft in (recurrence, {**PNPM, "supersedes": "L001"}, PNPM):
        world.save(draft)
        world.answer(world.json("undo"))
        assert path.read_bytes() == original.encode("cp1252")


def test_a_recurrence_and_a_repeat_that_was_noted_earlier_count_once_each(world):
    lesson = world.learn()
    world.prompt("no, pnpm, as I said")
    world.out("note", "no, pnpm, as I said", "--repeat", lesson)
    world.later().save(PNPM, quote="pnpm, yet again")
    assert world.json("list")[0]["recurrence_count"] == 3
    world.answer(world.json("undo"))
    assert world.json("list")[0]["recurrence_count"] == 1


def test_a_repair_finds_a_rule_in_a_private_file(world):
    lesson = world.learn()
    world.save(PROMOTE, target="CLAUDE.local.md")
    assert "nothing to repair" in world.bad_draft({"kind": "repair"})
    world.write(".learnings/ERRORS.md", entry(lesson, "The build needs the VPN.", "build.network.vpn"))
    world.save({"kind": "repair"})
    ids = {row["pattern_key"]: row["id"] for row in world.json("list")}
    assert len(set(ids.values())) == 2
    assert f"(lesson {ids[KEY]})" in world.read("CLAUDE.local.md")


def test_any_kind_may_cite_a_digest_in_place_of_a_quote(world):
    world.learn()
    Past(world).user("Build the shop.").say("Done.").user("we have dropped pnpm, stop bringing it up")
    (prompt,) = world.json("scan", "--digest")["prompts"]
    staged = world.propose({"kind": "archive", "lesson": KEY, "reason": "dropped", "refs": [prompt["ref"]]})
    assert f'Evidence (captured by a scan): "{prompt["text"]}"' in world.question(staged)


def test_a_repair_is_advised_for_a_shared_id_and_not_for_a_shared_key(world):
    twins = entry("L001", "One.", "a.b.c") + entry("L002", "Two.", "a.b.c") + entry("L002", "Three.", "d.e.f")
    world.write(".learnings/LEARNINGS.md", twins)
    assert "repair" in world.refused("show", "L002")
    assert "repair" not in world.refused("show", "a.b.c")


def test_an_expired_lesson_is_given_a_cure_that_works(world):
    lesson = world.learn(expires="2020-01-01")
    assert "revise its `expires`" in world.bad_draft(NPM_GUARD, lesson=lesson)
    staged = world.propose({"kind": "recur", "lesson": lesson, "quote": "pnpm, again"})
    assert "It expired on 2020-01-01" in world.question(staged)
    world.save({"kind": "revise", "lesson": lesson, "remove": ["expires"]})
    world.save(NPM_GUARD, lesson=lesson)


def test_a_last_day_for_a_promoted_lesson_warns_that_its_rule_stays(world):
    lesson = world.learn()
    world.save({"kind": "promote", "lesson": lesson, "rule": "Use pnpm."})
    staged = world.propose({"kind": "revise", "lesson": lesson, "expires": "2w"})
    assert "Its rule does not expire" in world.question(staged)
