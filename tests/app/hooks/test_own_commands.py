"""Which of the agent's calls of `oncetold` are spared the permission prompt."""

import pytest

from support.world import decision


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        *[("--digest comments.json --page 2", "allow"), ("--digest -", "allow")],
        *[("comments.json", None), ("--digest notes.txt", None), ("--digest ../outside.json", None)],
    ],
)
def test_review_comments_saved_in_the_project_are_read_unasked(world, arguments, expected):
    for name in ("comments.json", "notes.txt", "../outside.json"):
        world.write(name, "[]")
    assert decision(world.tool("Bash", command=f"oncetold scan {arguments}")) == expected
