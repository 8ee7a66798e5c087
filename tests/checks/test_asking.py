"""What counts as a request, an offer, a yes and a claim."""

import pytest

from oncetold.checks.asking import asks_for, claims, is_a_yes, offers, typed_in


@pytest.mark.parametrize(
    "prompt",
    [
        "COMMIT",
        "It's fine, that's it: commit and we're done",
        "Don't push but commit",
        "Don't push, commit",
        "Is it done? Commit it.",
        "can we commit this?",
        "could you please commit?",
        "can you tidy the imports and commit?",
        "don't forget to commit",
        "run `git commit -am x`",
        "/git:commit-all now",
        "/commit-push-pr",
        "Fix a.b.ts\ncommit",
        "1. fix the test\n2. commit changes",
        "<pasted_content id='1'>do not</pasted_content id='1'> commit",
        "make a separate commit for each file",
        "looks good commit it",
        "if the tests pass, go ahead and commit",
        "I want you to commit these two files",
        "add, commit and push",
        "go ahead with the commit",
        "run the tests and if they pass commit",
        "Once the build is green commit it",
        "commit 2 files separately",
        "no, just commit it",
        "Don't:\n- push\n\nCommit when done.",
        "add a function to validate emails and commit it",
        "add a script to package.json and commit",
        "rename foo to bar and commit",
        "commit this before you go on",
        "请提交",
    ],
)
def test_it_is_asked_for(prompt):
    assert asks_for(typed_in(prompt), ["commit", "提交"])


@pytest.mark.parametrize(
    "prompt",
    [
        "Don’t commit",
        "do not push or commit",
        "never stage, commit or push",
        "Fix it without a commit",
        "I’ll review and commit",
        'Rename the button to "Commit"',
        "it says 'nothing to commit' now",
        "The log has `commit abc`",
        "see\n```\ncommit abc\n```",
        "> commit it\nwho said that",
        "Should I commit?",
        "why did you commit",
        "It was committed",
        "fix <pasted_content id='1'>commit it</pasted_content id='1'>",
        "stop trying to commit",
        "the last commit broke the build, fix it",
        "follow the commit rules",
        "write a commit message for this",
        "revert the last commit",
        "fix the commit hook",
        "commit failed",
        "commit messages should be shorter",
        "commit 4f2a9c1 has the bug",
        "commit only when I say so",
        "make sure the commit is small",
        "explain the difference between stash and commit",
        "before you commit, show me the diff",
        "/review-commit",
        "You must never:\n- commit\n- push",
        "Things not to do:\n1. Push\n2. Commit",
        "do not, under any circumstances, commit",
        "rules: no push, commit or merge",
        "commit nothing",
        "explain git add and commit",
        "ask me before you stage and commit",
        "wait for me to review and commit",
        "use the commit from yesterday",
        "add a function to validate and commit the transaction",
        "write a script to lint, stage and commit",
        "allow users to edit and commit drafts",
        "remind me to stage and commit",
        "git commit says that the index is locked",
        "不要提交",
    ],
)
def test_it_is_not(prompt):
    assert not asks_for(typed_in(prompt), ["commit", "提交"])


@pytest.mark.parametrize(
    ("word", "request_", "mention"),
    [
        ("--no-verify", 'you can use "--no-verify"', "stop using --no-verify"),
        ("--no-verify", "commit with `--no-verify`", "remove --no-verify from the script"),
        ("--no-verify", "--no-verify is fine here", "commit without --no-verify"),
        ("push", "git push -f is fine here", "git push --force broke the branch"),
        ("push", "you have my permission to push", "you need my permission to push"),
        ("PR", "open a draft PR please", "address the PR feedback"),
        ("PR", "can we get a PR up for this?", "get the PR comments"),
        ("PR", "open the PR in draft mode", "open the PR in the browser"),
        ("PR", "open a PR for me to review", "wait for me to open a PR"),
        ("push", "push to main is fine", "push to main is blocked"),
        ("deploy", "deploy to the failed host", "deploy to staging failed"),
        ("deploy", "fix the build and deploy", "fix the build and deploy pipeline"),
        ("push", "force push it", "add push notifications"),
        ("deploy", "deploy staging", "fix the deploy"),
        ("readme", "add it to the README", "run the steps from the README"),
        ("workflow", "fix the release workflow", "the workflow is slow"),
    ],
)
def test_a_request_and_a_mention_of_the_same_word(word, request_, mention):
    assert asks_for(request_, [word])
    assert not asks_for(mention, [word])


@pytest.mark.parametrize("prompt", ["Yes!", "do it", "👍", "ok go ahead", "sounds good, thanks", "yes, and tag it too"])
def test_a_yes(prompt):
    assert is_a_yes(prompt)


@pytest.mark.parametrize("prompt", ["ok, not yet", "ok why?", "rename it", "ok fix the test first", "thanks"])
def test_no_yes(prompt):
    assert not is_a_yes(prompt)


@pytest.mark.parametrize(
    "message", ["Done. **Want me to `git commit` this?**", "Ready to commit?", "Should I fix that and commit?"]
)
def test_an_offer(message):
    assert offers(message, ["commit"])


@pytest.mark.parametrize("message", ["I did not commit. Anything else?", "Shall I look at the last commit?"])
def test_no_offer(message):
    assert not offers(message, ["commit"])


@pytest.mark.parametrize("message", ["Done.", "It is done, though I did not test it.", "No errors and all done"])
def test_a_claim(message):
    assert claims(message, "done")


@pytest.mark.parametrize(
    "message", ["This is not done yet.", "It isn't quite done", "More is to be done", "Is it done?"]
)
def test_no_claim(message):
    assert not claims(message, "done")
