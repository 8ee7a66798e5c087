"""Getting the libraries, with real pip."""

import sys

import pytest

from oncetold.app.install import pip
from oncetold.core.errors import Problem
from support.tools import tool
from support.world import PNPM, REPO

pytestmark = pytest.mark.extended
ABSENT_FOR_A_HOOK = (
    f"import sys; sys.path.insert(0, {str(REPO / 'scripts')!r}); from oncetold.app.install import libraries; "
    "print(len(libraries.absent_for_commands()))"
)


def a_hook_misses_libraries(world, **env):
    return int(world.spawn(world.python, "-S", "-I", "-c", ABSENT_FOR_A_HOOK, **env).stdout) > 0


def test_pips_variables_on_where_to_install_do_not_get_in_the_way(newcomer):
    elsewhere = str(newcomer.root / "elsewhere")
    newcomer.env.update(PIP_USER="true", PIP_NO_DEPS="1", PIP_PREFIX=elsewhere, PIP_ROOT=elsewhere)
    newcomer.out("setup")
    assert newcomer.propose(PNPM)["kind"] == "lesson"


@pytest.mark.parametrize("section", ["global", "install"])
def test_nor_do_those_in_its_file(newcomer, section):
    settings = "user = true\nrequire-virtualenv = true\nprefix = /elsewhere\n"
    newcomer.write(newcomer.home / ".config" / "pip" / "pip.conf", f"[{section}]\n{settings}")
    newcomer.out("setup")
    assert newcomer.propose(PNPM)["kind"] == "lesson"


def test_pip_installs_outside_a_venv_though_told_to_require_one(newcomer):
    newcomer.env.update(PIP_REQUIRE_VIRTUALENV="true", PIP_REQUIRE_VENV="true")
    program = "import sys; from oncetold.app.install.pip import download; download(['mdurl'], sys.argv[1])"
    target = newcomer.root / "cache" / "libraries"
    done = newcomer.spawn(sys._base_executable, "-c", program, str(target), PYTHONPATH=str(REPO / "scripts"))
    assert (target / "mdurl").is_dir(), done.stderr


def test_a_relative_constraints_file_is_found_and_no_module_of_the_project_runs(newcomer):
    project = newcomer.at(newcomer.home / "my project")
    project.write("constraints.txt", "jinja2>=3\n")
    for module in ("pip", "logging"):
        project.write(f"{module}.py", "raise SystemExit('the project ran')")
    done = project.run("setup", PIP_CONSTRAINT="constraints.txt")
    assert done.returncode == 0, done.stderr


def test_constraints_that_cannot_be_met_are_named(newcomer):
    newcomer.write("constraints.txt", "jinja2<3\n")
    assert "PIP_CONSTRAINT" in newcomer.run("setup", PIP_CONSTRAINT="constraints.txt").stderr


def test_an_installer_that_hangs_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setattr(pip, "_PATIENCE", 0.01)
    with pytest.raises(Problem, match="had not finished"):
        pip.download(["--no-index", "mdurl"], str(tmp_path / "libraries"))


def test_a_failed_download_gives_pips_reason_and_leaves_nothing(newcomer):
    done = newcomer.run("setup", PIP_FIND_LINKS=str(newcomer.project))
    assert done.returncode == 2
    assert "No matching distribution" in done.stderr
    assert list((newcomer.home / ".cache" / "oncetold").iterdir()) == []


def test_a_read_only_home_is_put_down_to_the_sandbox(newcomer):
    read_only = [tool("bwrap"), "--ro-bind", "/", "/", "--dev", "/dev"]
    done = newcomer.spawn(*read_only, newcomer.python, str(newcomer.launcher), "setup")
    assert "sandbox" in done.stderr
    assert "! oncetold setup" in done.stderr
    assert done.returncode == 2


def test_a_hook_sees_the_libraries_come(newcomer):
    assert a_hook_misses_libraries(newcomer)
    newcomer.out("setup")
    assert not a_hook_misses_libraries(newcomer)


def test_a_hook_sees_the_libraries_of_its_venv(world):
    assert not a_hook_misses_libraries(world)
