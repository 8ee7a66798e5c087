"""A lesson moves between the project and the personal store."""

from support.world import NPM_GUARD, PNPM, decision, told


def move(lesson, scope):
    return {"kind": "revise", "lesson": lesson, "scope": scope}


def elsewhere(world):
    other = world.at(world.home / "other", "session-2")
    other.git("init", "-q")
    return other


def test_a_projects_lesson_becomes_personal_with_its_count_and_its_check(world):
    lesson = world.learn()
    world.save(NPM_GUARD, lesson=lesson)
    world.save(PNPM, quote="pnpm, again")
    world.save(move(lesson, "personal"))
    assert lesson not in world.read()
    assert [(row["id"], row["recurrence_count"]) for row in world.json("list")] == [(lesson, 2)]
    assert decision(elsewhere(world).tool("Bash", command="npm i x")) == "deny"


def test_a_move_takes_the_rule_out_and_an_undo_puts_all_back(world):
    world.write("CLAUDE.md", "# Rules\n")
    lesson = world.learn()
    world.save({"kind": "promote", "lesson": lesson, "rule": "Use pnpm.", "target": "CLAUDE.md"})
    before = world.read(), world.read("CLAUDE.md")
    world.save(move(lesson, "personal"))
    assert world.read("CLAUDE.md") == "# Rules\n"
    assert world.json("list")[0]["status"] == "active"
    assert "Saved" in told(world.answer(world.json("undo")))
    assert (world.read(), world.read("CLAUDE.md")) == before
    assert elsewhere(world).json("list") == []


def test_no_personal_text_is_committed_unseen(world):
    hidden = {"quote": "ugh, walrus broke it", "area": ["narwhal"]}
    lesson = world.learn(scope="personal", details="Bluefinch needs it.", **hidden)
    world.write(".learnings/private/deny-list.txt", "Bluefinch\n")
    staged = world.propose(move(lesson, "project"))
    question = world.question(staged)
    assert f"will be committed, as {PNPM['pattern_key']}" in question
    assert "[CLIENT] needs it." in question
    world.answer(staged)
    world.commit()
    shared = world.git("log", "-p").stdout.lower()
    assert "with pnpm" in shared
    assert [word for word in ("walrus", "narwhal", "bluefinch") if word in shared] == []
    assert elsewhere(world).json("list") == []


def test_the_personal_history_of_a_moved_lesson_stays_off_the_page(world):
    lesson = world.learn(scope="personal", quote="ugh, walrus broke it")
    world.save(move(lesson, "project"))
    world.out("report", "--out", "page.html")
    assert "with pnpm" in world.read("page.html")
    assert "walrus" not in world.read("page.html")


def test_details_that_follow_the_quote_move_along(world):
    lesson = world.learn(scope="personal", details='The user said: "no, I meant pnpm".\n\nIt is "quicker".')
    world.save(move(lesson, "project"))
    assert 'It is "quicker".' in world.read()
    assert "I meant" not in world.read()


def test_undoing_a_move_into_the_project_gives_the_whole_lesson_back(world):
    lesson = world.learn(scope="personal", quote="ugh, walrus broke it")
    personal = world.config / "learnings" / "LEARNINGS.md"
    before = personal.read_text()
    world.save(move(lesson, "project"))
    world.answer(world.json("undo"))
    assert personal.read_text() == before
    world.commit()
    assert "walrus" not in world.git("log", "-p").stdout


def test_a_move_is_undone_only_in_its_own_project(world):
    world.save(move(world.learn(), "personal"))
    change = world.json("list", "--history")[-1]["id"]
    assert "undo it there" in elsewhere(world).refused("undo", change)


def test_a_key_that_is_taken_there_is_refused(world):
    mine = world.learn(scope="personal")
    world.save(PNPM, scope="project", summary="Use yarn.", quote="yarn here")
    assert "has this key" in world.bad_draft(move(mine, "project"))


def test_a_move_changes_nothing_else(world):
    assert "priority: a move" in world.bad_draft(move(world.learn(), "personal"), priority="high")


def test_a_move_to_where_it_is_says_so(world):
    assert "is a project lesson already" in world.bad_draft(move(world.learn(), "project"))
