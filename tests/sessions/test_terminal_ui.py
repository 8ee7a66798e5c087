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


def test_feedback_typed_into_a_permission_dialog_is_noticed(host, world):
    host.api.script[:] = [bash("touch a"), say("Understood.")]
    with host.tui() as tui:
        tui.screen("No lessons yet")
        tui.keys("make a file", "Enter")
        tui.screen("Do you want to proceed")
        tui.keys("Up", "Tab", "put it in docs", "Enter")
        wait_until(lambda: world.json("signals"))
    assert [(signal["kind"], signal["quote"]) for signal in world.json("signals")] == [("denial", "put it in docs")]
