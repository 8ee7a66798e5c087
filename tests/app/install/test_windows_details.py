import json
import os

import pytest

from oncetold.app.cli.deciding import editor_command
from oncetold.app.cli.installing import terminal_advice
from oncetold.app.install import plugin
from oncetold.core.errors import Problem


def test_a_pinned_hook_whose_plugin_is_gone_blocks_nothing(world):
    plugin.assemble(str(world.root / "plugin"), windows=True)
    manifest = json.loads((world.root / "plugin" / "hooks" / "hooks.json").read_text())
    hook = manifest["hooks"]["PreToolUse"][0]["hooks"][0]
    args = [arg.replace("${CLAUDE_PLUGIN_ROOT}", str(world.root / "gone")) for arg in hook["args"]]
    assert world.spawn(hook["command"], *args, stdin="{}").returncode == 1


@pytest.mark.parametrize(
    ("shell", "windows", "expected"),
    [
        ("", True, "$PROFILE: $env:PATH += ';"),
        ("/usr/bin/bash.exe", True, "~/.bashrc: export PATH="),
        ("/usr/bin/pwsh", False, "$PROFILE: $env:PATH += ':"),
        ("/bin/zsh", False, "~/.zshrc: export PATH="),
        ("/usr/bin/fish", False, "fish_add_path"),
    ],
)
def test_the_advice_on_the_path_is_in_the_users_shell(monkeypatch, shell, windows, expected):
    monkeypatch.setenv("SHELL", shell)
    assert expected in terminal_advice(windows)


@pytest.mark.parametrize("windows", [False, True])
@pytest.mark.parametrize(
    ("setting", "options"), [("{}", []), ('"{}" --wait', ["--wait"]), ("'{}' -n -w", ["-n", "-w"])]
)
def test_an_editor_in_a_folder_with_spaces(world, monkeypatch, windows, setting, options):
    editor = world.write("Program Files/edit.cmd", "")
    editor.chmod(0o700)
    monkeypatch.setenv("VISUAL", setting.format(editor.as_posix()))
    program, *found = editor_command(windows)
    assert os.path.samefile(program, editor)
    assert found == options


@pytest.mark.parametrize(("setting", "cause"), [("no-such-editor -w", "not found"), ('"code -w', "quote")])
def test_a_bad_editor_setting_is_named(monkeypatch, setting, cause):
    monkeypatch.setenv("VISUAL", setting)
    with pytest.raises(Problem, match=cause):
        editor_command()
