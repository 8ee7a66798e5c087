import os

import pytest

from support.bare_python import bare_python, offline_pip, pack_wheels


@pytest.fixture(scope="session")
def wheels(tmp_path_factory):
    return pack_wheels(tmp_path_factory.mktemp("wheels"))


@pytest.fixture
def newcomer(world, wheels):
    """A user whose Python has none of the libraries."""
    if os.name != "posix":
        pytest.skip("the venv is laid out for POSIX")
    world.python = bare_python(world)
    world.env.update(offline_pip(wheels))
    return world
