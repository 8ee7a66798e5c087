"""Each way of installing, followed by the main job in the real client."""

import json
import shutil
import sys

import pytest

from support.api import ask_as_printed, bash, last_tool_output, proposing, say
from support.client import allow, answering
from support.git_server import serving
from support.world import PNPM, REPO

pytestmark = pytest.mark.extended
WITH_A_CHECK = {**PNPM, "checks": [{"on": "command", "commands": ["npm install"]}], "instead": "Use pnpm, as agreed."}


@pytest.fixture
def clone(world):
    """The working tree, less what git ignores."""
    listed = world.at(REPO).git("ls-files", "-z", "--cached", "--others", "--exclude-standard").stdout
    clone = world.at(world.root / "served" / "oncetold.git")
    for name in listed.split("\0"):
        if (REPO / name).is_file() and not name.startswith("tests/"):
            clone.write(name, (REPO / name).read_bytes())
    return clone


def assert_the_main_job_runs(host):
    with host.session() as session:
        session.send(PNPM["quote"], proposing(WITH_A_CHECK), ask_as_printed, decide=answering("Save"))
    assert len(session.prompts) == 1
    assert host.api.model_saw("oncetold: Saved")
    with host.session() as session:
        session.send("add zod", bash("npm install zod"), say("I was stopped."))
    assert PNPM["summary"] in json.dumps(host.api.turns[-2])
    assert WITH_A_CHECK["instead"] in last_tool_output(host.api.turns[-1])


def assert_every_hook_is_there(host):
    (installed,) = host.config.glob("plugins/cache/oncetold/oncetold/*/hooks")
    folders = (installed, REPO / "hooks")
    names = [sorted(path.name for path in folder.iterdir()) for folder in folders]
    modules = [json.loads((folder / "hooks.json").read_text()).get("modules") for folder in folders]
    assert names[0] == names[1]
    assert modules[0] == modules[1]


@pytest.mark.parametrize("target", [".", ".claude-plugin/plugin.json"])
def test_the_plugin_is_valid(bare_host, target):
    done = bare_host.run("plugin", "validate", "--strict", str(REPO / target))
    assert done.returncode == 0, done.stdout


def test_from_a_clone_on_a_machine_that_has_only_python(newcomer, bare_host, clone):
    newcomer.launcher = clone.project / "scripts" / "run.py"
    bare_host.put_on_path_of(newcomer)
    printed = newcomer.out("install")
    shutil.rmtree(clone.project)
    assert "no, I meant pnpm" in printed

    line = next(line for line in printed.splitlines() if "~/.bashrc: " in line).partition("~/.bashrc: ")[2]
    assert "To upgrade" in newcomer.spawn("bash", "-c", f"{line}; oncetold install").stdout

    bare_host.add_program("python3", "exit 127")
    assert_the_main_job_runs(bare_host)
    assert_every_hook_is_there(bare_host)


def test_from_a_wheel_and_out_again_keeping_the_lessons(newcomer, bare_host, clone):
    built = clone.spawn(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", str(newcomer.root))
    assert built.returncode == 0, built.stderr
    (wheel,) = newcomer.root.glob("*.whl")
    installed = newcomer.spawn(sys.executable, "-m", "pip", "--python", newcomer.python, "install", str(wheel))
    assert installed.returncode == 0, installed.stderr
    newcomer.launcher = newcomer.root / "bare" / "bin" / "oncetold"
    bare_host.put_on_path_of(newcomer)
    assert "stops: 1" in newcomer.out("demo")
    bare_host.add_program("python3", "exit 127")
    assert newcomer.python in newcomer.out("install")
    assert newcomer.out("install")
    assert_the_main_job_runs(bare_host)
    assert_every_hook_is_there(bare_host)

    newcomer.out("uninstall")
    assert "oncetold" not in bare_host.run("plugin", "list").stdout
    assert PNPM["summary"] in newcomer.out("list")


def test_from_a_git_url_with_the_libraries_fetched_in_the_first_session(newcomer, bare_host, clone):
    clone.git("init", "-q", "-b", "main")
    clone.commit()
    with serving(clone.project.parent, clone.env) as url:
        for step in (("marketplace", "add", f"{url}/oncetold.git"), ("install", "oncetold@oncetold")):
            done = bare_host.run("plugin", *step)
            assert done.returncode == 0, done.stderr
    bare_host.add_program("python3", f'exec "{newcomer.python}" "$@"')
    bare_host.env.update({name: value for name, value in newcomer.env.items() if name.startswith("PIP_")})
    with bare_host.session() as session:
        session.send("hello", bash("oncetold setup"), decide=allow)
    assert_the_main_job_runs(bare_host)
    assert_every_hook_is_there(bare_host)


def test_from_a_clone_as_a_marketplace(bare_host, world, clone):
    bare_host.project = clone.project
    for step in (("marketplace", "add", "./"), ("install", "oncetold@oncetold")):
        assert bare_host.run("plugin", *step).returncode == 0
    bare_host.project = world.project
    assert_the_main_job_runs(bare_host)
    assert "installed and enabled" in world.out("doctor")
