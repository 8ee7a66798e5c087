"""Drives a real Claude Code client. It gets a scratch home, a made-up key and nothing of the caller's environment."""

from __future__ import annotations

import importlib.util
import json
import os
import queue
import shlex
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from support.api import Json, MockApi, Turn
from support.world import World

Decider = Callable[[Json], Json]  # can_use_tool request -> allow(...) or deny(...)
FAKE_KEY = "made-up-key-for-the-mock-api"


def bundled_client() -> Path | None:
    """The binary inside the pinned claude-agent-sdk wheel; never one found on the PATH."""
    spec = importlib.util.find_spec("claude_agent_sdk")
    return Path(spec.origin).parent / "_bundled" / ("claude.exe" if os.name == "nt" else "claude") if spec else None


def wait_until(is_done: Callable[[], object], timeout: float = 30) -> None:
    deadline = time.monotonic() + timeout
    while not is_done():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)


def allow(request: Json, **extra: Any) -> Json:
    return {"behavior": "allow", "updatedInput": {**request["input"], **extra}}


def deny(request: Json, message: str = "Denied by the test.") -> Json:
    return {"behavior": "deny", "message": message}


def denying_slowly(world: World, message: str) -> Decider:
    """The client abandons the PermissionRequest hook once it has an answer. A person is slower than the hook."""

    def decide(request: Json) -> Json:
        wait_until(lambda: any('"prompted":["' in path.read_text() for path in world.state("sessions").glob("*.json")))
        return deny(request, message)

    return decide


def answering(*labels: str) -> Decider:
    """A user who answers a dialog's questions with `labels` and refuses every permission prompt."""

    def decide(request: Json) -> Json:
        if request["tool_name"] != "AskUserQuestion":
            return deny(request)
        return allow(request, answers=dict(zip((q["question"] for q in request["input"]["questions"]), labels)))

    return decide


class Session:
    """A headless multi-turn session over stream-json. `events` keeps all client output."""

    def __init__(self, process: subprocess.Popen[str], api: MockApi) -> None:
        self.process, self.api = process, api
        self.events: list[Json] = []
        self.prompts: list[Json] = []  # permission prompts and questions put to the user
        self._lines: queue.Queue[str] = queue.Queue()
        threading.Thread(target=self._pump, daemon=True).start()

    def _pump(self) -> None:
        for line in self.process.stdout or ():
            self._lines.put(line)
        self._lines.put("")

    def write(self, message: Json) -> None:
        print(json.dumps(message), file=self.process.stdin, flush=True)

    def send(self, prompt: str, *turns: Turn, decide: Decider = deny) -> Json:
        """Send a prompt, let the model play `turns`, and return the result event."""
        self.api.script[:] = turns
        self.write({"type": "user", "message": {"role": "user", "content": prompt}})
        return self.wait(decide)

    def wait(self, decide: Decider = deny, timeout: float = 60) -> Json:
        """Answer prompts until the next result event. Raises queue.Empty on silence."""
        while line := self._lines.get(timeout=timeout):
            self.events.append(event := json.loads(line))
            if event["type"] == "result":
                return dict(event)
            if event["type"] == "control_request" and event["request"]["subtype"] == "can_use_tool":
                self.prompts.append(event["request"])
                answer = {"subtype": "success", "request_id": event["request_id"]}
                self.write({"type": "control_response", "response": {**answer, "response": decide(event["request"])}})
        raise RuntimeError(f"client exited with status {self.process.wait()} before giving a result")


class Tui:
    """The interactive client, on a private tmux server."""

    def __init__(self, socket: Path, env: dict[str, str]) -> None:
        self.base, self.env = ["tmux", "-u", "-f", os.devnull, "-S", str(socket)], env

    def tmux(self, *args: str) -> str:
        return subprocess.run([*self.base, *args], env=self.env, capture_output=True, text=True).stdout

    def keys(self, *keys: str) -> None:
        for key in keys:  # tmux key names ("Enter", "Down", "C-c") or plain text
            self.tmux("send-keys", "--", key)
            time.sleep(0.4)

    def screen(self, until: str = "", timeout: float = 30) -> str:
        deadline = time.monotonic() + timeout
        while until not in (text := self.tmux("capture-pane", "-p", "-J", "-S", "-500")):
            if time.monotonic() > deadline:
                raise TimeoutError(f"{until!r} never appeared on:\n{text}")
            time.sleep(0.2)
        return text


class Host:
    """A scratch home, a scratch project and a mock API under `root`. Use with `with`."""

    def __init__(self, root: Path, plugins: Sequence[Path] = (), mode: str | None = "default") -> None:
        self.root, self.home = root, root / "home"
        self.project, self.config = self.home / "project", self.home / ".claude"
        for folder in (self.project, self.config, root / "tmp"):
            folder.mkdir(parents=True, exist_ok=True)
        self.binary, self.api = str(bundled_client()), MockApi()
        self.flags = [f"--plugin-dir={p}" for p in plugins] + ([f"--permission-mode={mode}"] if mode else [])
        path = os.pathsep.join([str(root / "bin"), "/usr/bin", "/bin"])
        if not (root / "bin").exists():  # python3 with the pack's libraries, and no `oncetold` but the plugin's own
            (root / "bin").mkdir()
            self.add_program("python3", f'exec {shlex.quote(sys.executable)} "$@"')
        self.env = {
            "PATH": path, "HOME": str(self.home), "SHELL": "/bin/bash", "LANG": "C.UTF-8",
            "TMPDIR": str(root / "tmp"), "CLAUDE_CONFIG_DIR": str(self.config), "ANTHROPIC_API_KEY": FAKE_KEY,
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{self.api.server_port}",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1",
        }  # fmt: skip
        if not (state := self.config / ".claude.json").exists():  # the scratch user has done first-run setup
            state.write_text(json.dumps({
                "hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": [FAKE_KEY[-20:]]},
                "projects": {str(self.project): {"hasTrustDialogAccepted": True}},
            }))  # fmt: skip

    def add_program(self, name: str, script: str) -> None:
        (self.root / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.root / "bin" / name).chmod(0o755)

    def put_on_path_of(self, world: World) -> None:
        """So that the user's commands find this client as `claude`."""
        world.env.update(self.env)
        self.add_program("claude", f'exec {shlex.quote(self.binary)} "$@"')

    def __enter__(self) -> Host:
        threading.Thread(target=self.api.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exc: object) -> None:
        self.api.shutdown()
        self.api.server_close()

    def run(self, *args: str, timeout: float = 90) -> subprocess.CompletedProcess[str]:
        """One command, such as run("plugin", "validate", path) or run(*host.flags, "-p", "hi")."""
        return subprocess.run([self.binary, *args], cwd=self.project, env=self.env, input="",
                              capture_output=True, text=True, timeout=timeout)  # fmt: skip

    @contextmanager
    def session(self, *args: str) -> Iterator[Session]:
        stream = ["-p", "--verbose", "--input-format=stream-json", "--output-format=stream-json"]
        argv = [self.binary, *stream, "--permission-prompt-tool=stdio", *self.flags, *args]
        process = subprocess.Popen(argv, cwd=self.project, env=self.env, text=True, encoding="utf-8",
                                   stdin=subprocess.PIPE, stdout=subprocess.PIPE)  # fmt: skip
        try:
            yield Session(process, self.api)
            assert process.stdin is not None
            process.stdin.close()  # end of input ends the session, so SessionEnd hooks run
            process.wait(timeout=30)
        finally:
            process.kill()
            process.wait()

    def dialog_in_a_small_terminal(self, prompt: str) -> str:
        """What a first session shows at 100 by 32, once the prompt has led to a proposal's dialog."""
        with self.tui() as tui:
            tui.tmux("resize-window", "-x", "100", "-y", "32")
            tui.screen("No lessons yet")
            tui.keys(prompt, "Enter")
            tui.screen("Write exactly this")
            return tui.tmux("capture-pane", "-p")

    @contextmanager
    def tui(self, *args: str) -> Iterator[Tui]:
        tui = Tui(self.root / f"{uuid.uuid4().hex[:4]}.sock", self.env)
        env = ["env", "-i", "TERM=tmux-256color", *(f"{k}={v}" for k, v in self.env.items())]
        command = shlex.join([*env, self.binary, *self.flags, *args]) + "; echo CLIENT-EXITED; read -r _"
        tui.tmux("new-session", "-d", "-x", "120", "-y", "60", "-c", str(self.project), command)
        try:
            yield tui
        finally:
            tui.tmux("kill-server")  # only the server on this private socket
