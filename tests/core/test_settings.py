"""The two config.json files."""

import pytest

from oncetold.core.project import Project
from oncetold.core.settings import Settings

SHARED, PERSONAL = ".learnings/config.json", "../.claude/learnings/config.json"


def settings(world):
    return Settings(Project(str(world.project)))


def test_the_reviewer_is_on_by_default(world):
    assert settings(world).reviewer


@pytest.mark.parametrize(("off", "on"), [(SHARED, PERSONAL), (PERSONAL, SHARED)])
def test_either_file_switches_the_reviewer_off(world, off, on):
    world.write(off, '{"reviewer": false}')
    world.write(on, '{"reviewer": true}')
    assert not settings(world).reviewer
    assert settings(world).signals


@pytest.mark.parametrize("text", ['{"reviewer": "no"}', '{"reviewer": false'])
def test_what_cannot_be_read_switches_the_reviewer_off_and_says_so(world, text):
    world.write(SHARED, text)
    assert not settings(world).reviewer
    assert "no model reviews" in settings(world).problems[0]
