"""The main job on a Windows Python, under wine: pinned hooks, the .cmd launcher, and Windows locks and paths."""

import json
import shutil
import subprocess
import sysconfig

import pytest

from support.network import loopback_only
from support.tools import tool
from support.world import NPM_GUARD, PNPM, REPO, World, context, decision, told

pytestmark = pytest.mark.extended
ASSEMBLE = "import sys; from oncetold.app.install.plugin import assemble; assemble(sys.argv[1])"
EDIT = "import subprocess; from oncetold.app.cli.deciding import editor_command; subprocess.run(editor_command())"


def on_drive(path):
    return "Z:" + str(path).replace("/", "\\")


class WindowsWorld(World):
    def __init__(self, root):
        super().__init__(root)
        self.wine, self.plugin = tool("wine"), root / "plug in"
        self.env.update(WINEPREFIX=str(root / "wine"), WINEDEBUG="-all", WINEDLLOVERRIDES="mscoree,mshtml=")
        self.env.update(CLAUDE_CONFIG_DIR=on_drive(self.config), TMPDIR=str(root / "tmp"))
        self.env["PYTHONPATH"] = on_drive(sysconfig.get_path("purelib"))  # each library has a pure Python form
        self.python = tool("python.exe", "windows/python.exe")

    def spawn(self, *argv, stdin=b"", **env):
        if "CLAUDE_PROJECT_DIR" in env:
            env["CLAUDE_PROJECT_DIR"] = on_drive(self.project)
        return super().spawn(*argv, stdin=stdin, **env)

    def install(self):
        # Left to start by themselves, wine's services would hold each command's pipes open.
        quietly = {"env": self.env, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "check": True}
        (self.root / "wine").mkdir()
        subprocess.run([tool("wineserver"), "--persistent"], **quietly)
        subprocess.run([self.wine, "wineboot", "--init"], **quietly)
        scripts = on_drive(REPO / "scripts")
        done = self.spawn(self.wine, self.python, "-c", ASSEMBLE, on_drive(self.plugin), PYTHONPATH=scripts)
        assert done.returncode == 0, done.stderr

    def hook_argv(self):
        manifest = json.loads((self.plugin / "hooks" / "hooks.json").read_text())
        hook = manifest["hooks"]["SessionStart"][0]["hooks"][0]
        args = [arg.replace("${CLAUDE_PLUGIN_ROOT}", on_drive(self.plugin)) for arg in hook["args"]]
        return [self.wine, hook["command"], *args]

    def payload(self, event, **fields):
        return super().payload(event, cwd=on_drive(self.project), **fields)

    def run(self, *args, stdin=b"", **env):
        launcher = on_drive(self.config / "oncetold" / "bin" / "oncetold.cmd")
        env = {"CLAUDE_CODE_SESSION_ID": self.session, **env}
        return self.spawn(self.wine, "cmd", "/c", launcher, *map(str, args), stdin=stdin, **env)


@pytest.fixture
def windows(tmp_path):
    tool("wineserver")
    world = WindowsWorld(tmp_path)
    with loopback_only():
        try:
            world.install()
            yield world.at(world.home / "mon café")
        finally:
            world.spawn(tool("wineserver"), "--kill")  # only the server of this test's own prefix
            shutil.rmtree(tmp_path / "wine", ignore_errors=True)


def test_the_main_job_and_what_surrounds_it(windows):
    windows.start()
    assert "self-improvement" in context(windows.prompt(PNPM["quote"]))

    proposal = windows.propose(PNPM, summary="Écrire pnpm, 茶.")
    assert "captured by a hook" in str(windows.ask(proposal)["tool_input"])
    assert "Saved" in told(windows.answer(proposal))
    assert "Écrire pnpm, 茶." in windows.loaded()
    assert "Écrire pnpm, 茶." in windows.out("list")

    windows.save(NPM_GUARD, lesson=PNPM["pattern_key"], paths=["src/gen/**"], blocks=["npm i zod", "src/gen/a.ts"])
    assert decision(windows.tool("PowerShell", command="npm install zod")) == "deny"
    generated = on_drive(windows.project / "src" / "gen" / "a.ts")
    assert decision(windows.tool("Write", file_path=generated, content="")) == "deny"

    report = windows.out("doctor")
    assert "FIX" not in report
    assert "$env:PATH" in report

    windows.write("code.cmd", "@echo editing %1\r\n")
    packages = f"{on_drive(REPO / 'scripts')};{windows.env['PYTHONPATH']}"
    edited = windows.spawn(windows.wine, windows.python, "-c", EDIT, EDITOR="code --wait", PYTHONPATH=packages)
    assert edited.stdout == "editing --wait\n"

    shutil.rmtree(windows.plugin / "scripts")
    assert windows.spawn(*windows.hook_argv(), stdin="{}").returncode == 1
