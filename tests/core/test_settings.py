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


@pytest.mark.parametrize("text", ['{"reviewer": "no"}', '{"review": false}', '{"reviewer": false'])
def test_what_cannot_be_read_switches_the_reviewer_off_and_says_so(world, text):
    world.write(SHARED, text)
    assert not settings(world).reviewer
    assert "no model reviews" in settings(world).problems[0]


def test_a_slip_in_the_json_is_named_with_its_line(world):
    world.write(SHARED, '{\n  // ours\n  "med_bar": 3\n}')
    assert "line 2" in settings(world).problems[0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_settings_are_read_as_people_save_and_type_them(world, encoding):
    world.write(SHARED, '{"Targets ": [" café/** "]}\r\n'.encode(encoding))
    assert settings(world).targets == [["café/**"]]
    assert bool(settings(world).problems) == (encoding == "cp1252")
