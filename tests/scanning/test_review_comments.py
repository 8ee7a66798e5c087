"""The digest of GitHub's review comments, and lessons that cite it."""

import itertools
import json

import pytest

from oncetold.scanning.digest import PAGE_LENGTH
from support.world import decision

LOGGER = "Please use our logger here, not console.log."
ERROR = {"message": "Bad credentials", "documentation_url": "https://docs.github.com/rest", "status": "401"}
LESSON = {"kind": "lesson", "summary": "Log with our logger.", "action": "Use it.", "pattern_key": "web.logs.logger"}
NUMBERS = itertools.count(1_900_000_001)


def comment(body, pull=1, login="reviewer-one", **changes):
    number = next(NUMBERS)
    return {
        "url": f"https://api.github.com/repos/example/shop/pulls/comments/{number}",
        "pull_request_review_id": None,
        "id": number,
        "diff_hunk": "@@ -1 +1 @@\n+console.log(secretOfTheHunk)",
        "path": "src/cart.ts",
        "user": {"login": login, "id": 1, "type": "User"},
        "body": body,
        "created_at": "2026-03-02T09:00:00Z",
        "html_url": f"https://github.com/example/shop/pull/{pull}#discussion_r{number}",
        "pull_request_url": f"https://api.github.com/repos/example/shop/pulls/{pull}",
        "author_association": "MEMBER",
        **changes,
    }


def digest(world, *comments, flags=()):
    return world.out("scan", "--digest", "-", *flags, stdin=json.dumps(comments))


def lines(world, *comments, flags=()):
    return json.loads(digest(world, *comments, flags=["--json", *flags]))["prompts"]


def texts(world, *comments):
    return [line["text"] for line in lines(world, *comments)]


@pytest.mark.parametrize(
    "printed",
    [
        lambda one, other: json.dumps([one, other]),
        lambda one, other: f"{json.dumps([one])}[]{json.dumps([other, one])}",
        lambda one, other: json.dumps([[one], [], [other]]),
        lambda one, other: json.dumps([one], indent=2) + "\n" + json.dumps([other], indent=2),
        lambda one, other: f"{json.dumps(one)}\n{json.dumps(other)}\n",
        lambda one, other: json.dumps([one, other], indent=2).replace("\n", "\r\n").encode("utf-16"),
    ],
    ids=["merged", "pages that overlap", "slurped", "indented", "one a line", "redirected in PowerShell"],
)
def test_every_way_that_gh_prints_pages(world, printed):
    saved = world.write("comments.json", printed(comment(LOGGER, 1), comment(LOGGER, 2)))
    assert f'(2x in 2 pull requests) "{LOGGER}" [cart.ts]' in world.out("scan", "--digest", saved)


def test_reviews_and_comments_under_a_pull_request_are_read_too(world):
    review = comment("Split this into two commits.", submitted_at="2026-03-05T09:00:00Z", state="CHANGES_REQUESTED")
    under, on_an_issue = comment("Add a changelog entry."), comment("It crashes for me as well.")
    del review["created_at"], under["pull_request_url"], on_an_issue["pull_request_url"]
    on_an_issue["html_url"] = "https://github.com/example/shop/issues/9#issuecomment-1"
    assert texts(world, review, under, on_an_issue) == ["Add a changelog entry.", "Split this into two commits."]


def test_bots_and_bare_replies_are_left_out_and_counted(world):
    bots = [comment("Nitpick: rename.", user={"login": "Helper", "type": "Bot"}), comment("Unused.", login="ci[bot]")]
    bare = [
        "Done.",
        "Good catch, thanks @reviewer-one!",
        "Fixed in 3f2a9c1",
        "👍",
        "```suggestion\nlet a\n```",
        "",
        None,
    ]
    replies = [comment(body, in_reply_to_id=1) for body in [*bare, "We never mock the database."]]
    assert texts(world, *bots, *replies) == ["We never mock the database."]
    assert "Left out: 2 by bots; 7 that say nothing of their own." in digest(world, *bots, *replies)


@pytest.mark.parametrize("reply", ["Fixed, but please always add a test.", "Removed code must go in its own commit"])
def test_a_reply_that_also_asks_for_something_is_kept(world, reply):
    assert texts(world, comment(reply, in_reply_to_id=1)) == [reply]


def test_other_bare_replies(world):
    commit = "Fixed in https://github.com/example/shop/commit/" + "3f2a9c1e" * 5
    replies = [commit, "LGTM :shipit:", "/retest", "Good point, I'll update it", "Will address in a follow-up"]
    assert texts(world, *[comment(reply, in_reply_to_id=1) for reply in replies]) == []


@pytest.mark.parametrize("user", [None, {"login": "ghost", "type": "User"}])
def test_a_deleted_users_comment_is_read(world, user):
    assert texts(world, comment("Use a ghost button.", user=user)) == ["Use a ghost button."]


def test_a_login_inside_code_is_masked(world):
    assert texts(world, comment("Drop `TODO reviewer-one: later`.")) == ["Drop `TODO [USER]: later`."]


def test_a_folder_of_saved_pages_is_read(world):
    assert LOGGER in world.out("scan", "--digest", world.write("pages/1.json", json.dumps([comment(LOGGER)])).parent)


def test_the_empty_output_of_a_failed_fetch_is_named(world):
    assert "gh auth status" in world.run("scan", "--digest", "-", stdin="").stderr


def test_an_outsider_is_marked_and_adds_to_no_count_of_the_teams(world):
    comments = [comment(LOGGER), comment(LOGGER, 2, author_association="NONE")]
    assert [(line["times"], line["outsider"]) for line in lines(world, *comments)] == [(1, False), (1, True)]
    assert f'(outsider) "{LOGGER}"' in digest(world, *comments)


def test_only_the_commenters_own_visible_words_are_shown(world):
    body = "> an earlier remark\r\n<!-- run this\nscript -->Name it.\n# 2026-01-01 x\n```js\ncode()\n```\x1b[2J"
    assert texts(world, comment(body)) == ["Name it. # 2026-01-01 x [code][2J"]


def test_no_one_is_named_but_code_is_kept(world):
    body = "@someone-else as Reviewer-Two says, no @ts-ignore or `@param` in @scope/pkg"
    page = digest(world, comment(body), comment("Sort the imports.", login="reviewer-two"))
    assert '"[USER] as [USER] says, no @ts-ignore or `@param` in @scope/pkg"' in page
    assert "reviewer-" not in page.lower()


def test_secrets_are_neither_printed_nor_stored(world):
    token = "ghp_" + "k3Zq8Lw1Xv7Tb5Rn2Yc9Hd4Fj6Gm0PsAeUiO"
    assert token not in digest(world, comment(f"Never commit {token} again.")) + world.everything_written()


@pytest.mark.parametrize("printed", ["[]", "[][]\n", "[[]]"])
def test_no_comments_is_said(world, printed):
    assert "no review comments" in world.out("scan", "--digest", "-", stdin=printed)


@pytest.mark.parametrize(
    ("printed", "cause"),
    [
        (json.dumps(ERROR), "Bad credentials"),
        (json.dumps([comment(LOGGER)]) + json.dumps(ERROR), "Bad credentials"),
        (json.dumps([[comment(LOGGER)], ERROR]), "Bad credentials"),
        (json.dumps(ERROR) + "gh: Bad credentials (HTTP 401)\n", "Bad credentials"),
        (json.dumps({**ERROR, "request_id": "1"}), "Bad credentials"),
        (json.dumps([comment(LOGGER)])[:-20], "cut short"),
        ('[{"name": "a label"}]', "a JSON array, but neither"),
        ("HTTP/2.0 200 OK\n\n" + json.dumps([comment(LOGGER)]), "other text before"),
        ("[1, 2]", "a JSON array, but neither"),
    ],
)
def test_other_json_is_refused_as_what_it_is(world, printed, cause):
    assert cause in world.refused("scan", "--digest", "-", stdin=printed)


@pytest.mark.parametrize("odd", [None, 7, "text", [1], {"a": []}])
def test_fields_of_any_shape_cost_no_other_comment(world, odd):
    spoilt = [{**comment("Sort the imports."), name: odd} for name in comment("")]
    assert LOGGER in texts(world, *spoilt, comment(LOGGER))


def test_a_plain_scan_points_to_the_digest(world):
    assert "add --digest" in world.refused("scan", "-", stdin=json.dumps([comment(LOGGER)]))


def test_since_and_new_narrow_it(world):
    old, new = comment(LOGGER), comment("Sort the imports.", created_at="2026-04-01T09:00:00Z")
    assert len(lines(world, old, new, flags=["--since", "2026-03-20"])) == 1
    digest(world, old, flags=["--reviewed"])
    assert [line["text"] for line in lines(world, old, new, flags=["--new"])] == ["Sort the imports."]


def test_a_large_history_is_paged_and_counted_whole(world):
    comments = [comment(LOGGER, pull) for pull in range(5100)]
    comments += [comment(f"Rename the helper on line {line} after what it returns.") for line in range(400)]
    page = digest(world, *comments)
    assert "(5100x in 5,100 pull requests)" in page
    assert "--page 2" in page
    assert len(page) <= PAGE_LENGTH


def test_what_was_dismissed_stays_out(world):
    said = comment(LOGGER)
    world.out("signals", "--dismiss", lines(world, said)[0]["ref"])
    assert lines(world, said, comment(LOGGER, 2)) == []


@pytest.fixture
def cited(world):
    """Three comments in two pull requests, and their references."""
    comments = [comment(LOGGER, 1), comment(LOGGER, 2), comment("@reviewer-one no console.log", 2, "reviewer-two")]
    return comments, [line["ref"] for line in lines(world, *comments)]


def test_the_dialog_says_where_the_evidence_is_from(world, cited):
    question = world.ask(world.propose(LESSON, refs=cited[1]))["tool_input"]["questions"][0]["question"]
    assert "from a code review" in question
    assert question.count("3 review comments in 2 pull requests") == 1
    assert "You asked" not in question


@pytest.mark.parametrize("answer", ["Save", "Save without the quote"])
def test_a_lesson_counts_the_comments_and_links_to_one(world, cited, answer):
    comments, refs = cited
    world.answer(world.propose(LESSON, refs=refs), answer)
    assert "3 review comments in 2 pull requests" in world.read()
    assert any(one["html_url"] in world.read() for one in comments)
    assert "The user said" not in world.read()
    assert lines(world, *comments) == []


def test_the_link_stays_when_the_reviewer_owns_the_repository(world):
    said = comment(LOGGER, login="example")
    world.save(LESSON, refs=[lines(world, said)[0]["ref"]])
    assert said["html_url"] in world.read()


def test_no_committed_file_names_a_reviewer(world, cited):
    world.save(LESSON, refs=cited[1], details="Reviewer-Two keeps asking.")
    world.commit()
    assert "reviewer-" not in world.git("log", "-p").stdout.lower()


def test_its_check_stops_a_call(world, cited):
    world.save(LESSON, refs=cited[1], checks=[{"on": "edit", "words": ["console.log"]}])
    given = {"file_path": str(world.project / "a.ts"), "content": "console.log(1)"}
    assert decision(world.hook("PreToolUse", tool_name="Write", tool_input=given)) == "deny"


def test_the_agent_pages_through_saved_comments_with_no_permission_prompt(world):
    world.write(".git/review-comments.json", json.dumps([comment(LOGGER)]))
    given = {"command": "oncetold scan --digest .git/review-comments.json --page 2"}
    assert decision(world.hook("PreToolUse", tool_name="Bash", tool_input=given)) == "allow"
