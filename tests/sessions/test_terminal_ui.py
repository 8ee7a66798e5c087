import shutil

import pytest

from support.api import ask_as_printed, bash, proposing, say
from support.client import wait_until
from support.world import PNPM

pytestmark = [pytest.mark.extended, pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")]


def test_stop_brings_up_the_dialog_and_save_writes_the_lesson(host, world):
    said = "From now on, always use pnpm."
    host.api.script[:] = [say("Will do."), proposing({**PNPM, "quote": said}), ask_as_printed, say("All set.")]
    with host.tui() as tui:
        tui.screen("No lessons yet")
        tui.keys(said, "Enter")
        screen = tui.screen("Write exactly this")
        assert PNPM["summary"] in screen
        assert "Stop hook" in screen
        assert "❯ 1. Skip" in screen
        tui.keys("Down", "Enter")
        assert "oncetold: Saved" in tui.screen("All set.")
    assert PNPM["summary"] in world.loaded()


@pytest.mark.parametrize("details", ["npm wrote a second lock file.", "Why it matters.\n" * 30], ids=["short", "long"])
def test_three_answers_fit_a_small_terminal_and_the_third_leaves_the_quote_out(host, world, details):
    said = "no, I meant pnpm, you walrus"
    checks = [{"on": "command", "commands": ["npm install"]}]
    draft = {**PNPM, "quote": said, "details": details, "checks": checks}
    host.api.script[:] = [proposing(draft), ask_as_printed, say("All set.")]
    with host.tui() as tui:
        tui.tmux("resize-window", "-x", "100", "-y", "32")
        tui.screen("No lessons yet")
        tui.keys(said, "Enter")
        tui.screen("Write exactly this")
        visible = tui.tmux("capture-pane", "-p")
        tui.keys("Down", "Down", "Enter")
        tui.screen("All set.")
    wanted = ["Save this lesson and its check?", "this quote will be committed", "3. Save without the quote"]
    assert [words for words in wanted if words not in visible] == []
    assert "more lines" not in visible
    assert PNPM["summary"] in world.read()
    assert "walrus" not in world.read()


def test_feedback_typed_into_a_permission_dialog_is_noticed(host, world):
    host.api.script[:] = [bash("touch a"), say("Understood.")]
    with host.tui() as tui:
        tui.screen("No lessons yet")
        tui.keys("make a file", "Enter")
        tui.screen("Do you want to proceed")
        tui.keys("Up", "Tab", "put it in docs", "Enter")
        wait_until(lambda: world.json("signals"))
    assert [(signal["kind"], signal["quote"]) for signal in world.json("signals")] == [("denial", "put it in docs")]
