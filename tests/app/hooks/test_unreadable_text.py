"""What the library and the dialog do with what masking and decoding report."""

import pytest

from support.world import PNPM, context, entry, told

SENTENCES = {"cp1251": "Всегда используй pnpm.", "cp1250": "Vždy spouštěj pnpm.", "gbk": "总是使用pnpm安装依赖。"}


@pytest.mark.parametrize("encoding", SENTENCES)
def test_lessons_in_an_older_encoding_load_as_far_as_they_can_and_the_user_is_told(world, encoding):
    text = entry("L001", SENTENCES[encoding]) + entry("L002", "Wrap at 80.")
    world.write(".learnings/LEARNINGS.md", text.encode(encoding))
    reply = world.start()
    assert "pnpm" in context(reply)
    assert "Wrap at 80." in context(reply)
    assert "not in UTF-8" in told(reply)
    assert "not in UTF-8" in world.out("doctor")


def test_the_dialog_names_what_was_kept(world):
    staged = world.propose(PNPM, action="Use db.internal.", keep=["db.internal"])
    assert "Left unmasked on request" in world.ask(staged)["tool_input"]["questions"][0]["question"]
