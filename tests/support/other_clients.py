"""Drives the pinned Codex and Copilot CLI in a Host's scratch home, with a made-up key and a scripted API."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager, suppress

import pytest

from support.api import call
from support.client import FAKE_KEY, Host, wait_until
from support.other_apis import ChatApi, ResponsesApi
from support.tools import TOOLS

INSTALLED = TOOLS / "clients" / "node_modules" / ".bin"  # by scripts/check.py
PATIENCE = 120


def pinned_client(name):
    """Never one found on the PATH. Without it the test is skipped, or in CI fails."""
    if not (shutil.which("node") and shutil.which("tmux") and (INSTALLED / name).exists()):
        (pytest.fail if os.environ.get("REQUIRE_CLIENT") else pytest.skip)(f"needs Node, tmux and the pinned {name}")
    return str(INSTALLED / name)


class _OtherHost(Host):
    def __init__(self, root, api):
        binary = pinned_client(self.key)
        super().__init__(root, mode=None)
        self.api.server_close()
        self.binary, self.api, self.url = binary, api, f"http://127.0.0.1:{api.server_port}/v1"
        self.env = {name: self.env[name] for name in ("PATH", "HOME", "SHELL", "LANG", "TMPDIR")}
        self.add_program("node", f'exec "{shutil.which("node")}" "$@"')

    def configure(self, name, text):
        (self.home / name).parent.mkdir(exist_ok=True)
        (self.home / name).write_text(text)

    def plugin(self, *args):
        done = self.run("plugin", *map(str, args))
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def ask_as_printed(self, request):
        """The turn of an agent that puts the question which `propose` has just printed."""
        output = self.last_output(request)
        printed, _ = json.JSONDecoder().raw_decode(output, output.index('{"id"'))
        return call(printed["ask_with"], **printed["ask"])

    @contextmanager
    def tui(self, *args):
        """Waits for the client after hanging up, since it goes on writing to its home for a moment."""
        with super().tui(*args) as tui:
            group = int(tui.tmux("display-message", "-p", "#{pane_pid}"))
            yield tui
        with suppress(ProcessLookupError, AssertionError):
            wait_until(lambda: os.killpg(group, 0), timeout=3)


class Codex(_OtherHost):
    key = "codex"

    def __init__(self, root):
        super().__init__(root, ResponsesApi())
        self.flags = ["--no-daemon"]  # or a background server would outlive the test
        self.env["SCRIPTED_API_KEY"] = FAKE_KEY
        settings = f"""
            model = "gpt-6.3-astra"
            model_provider = "scripted"
            check_for_update_on_startup = false
            sandbox_mode = "workspace-write"
            [sandbox_workspace_write]
            exclude_slash_tmp = true  # the scratch home may be in it, and has to be read-only as a real one is
            [model_providers.scripted]
            name = "scripted"
            base_url = "{self.url}"
            env_key = "SCRIPTED_API_KEY"
            wire_api = "responses"
            [analytics]
            enabled = false
            [projects."{self.project}"]
            trust_level = "trusted"
        """
        self.configure(".codex/config.toml", "\n".join(map(str.strip, settings.splitlines())))

    def shell(self, command, **more):
        return call("exec_command", cmd=command, **more)

    def last_output(self, request):
        results = [item for item in request["input"] if item.get("type") == "custom_tool_call_output"]
        return json.loads(results[-1]["output"][-1]["text"])["output"]

    def trust_the_hooks(self, tui):
        """Codex drops the keys that come just after it has drawn the dialog."""

        def is_chosen():
            tui.keys("2")
            return "› 2. Trust all" in tui.screen()

        tui.screen("Trust all and continue", PATIENCE)
        wait_until(is_chosen)
        tui.keys("Enter")
        wait_until(lambda: "trusted_hash" in (self.home / ".codex" / "config.toml").read_text())

    def headless(self, prompt, *turns, flags=()):
        self.api.script[:] = turns
        argv = [self.binary, "exec", *flags, prompt]
        return subprocess.run(argv, cwd=self.project, env=self.env, input="", capture_output=True, text=True)


class Copilot(_OtherHost):
    key = "copilot"

    def __init__(self, root):
        super().__init__(root, ChatApi())
        self.env.update(COPILOT_PROVIDER_BASE_URL=self.url, COPILOT_PROVIDER_API_KEY=FAKE_KEY)
        self.env.update(COPILOT_MODEL="claude-sonnet-4.5", COPILOT_OFFLINE="true", COPILOT_AUTO_UPDATE="false")
        self.configure(".copilot/config.json", json.dumps({"trustedFolders": [str(self.project)]}))

    def shell(self, command):
        return call("bash", command=command, description="Run it")

    def last_output(self, request):
        return [message for message in request["messages"] if message["role"] == "tool"][-1]["content"]

    def headless(self, prompt, *turns, flags=()):
        self.api.script[:] = turns
        return self.run(*flags, "-p", prompt, timeout=PATIENCE)
