import json
import os
import shutil
from pathlib import Path

import pytest

from support.disk import DiskScene
from support.scenes import accept, apart, lesson_with

FILES = json.loads(Path(__file__).with_name("cases.json").read_text(encoding="utf-8"))["files"]


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """Does something to a project the first time, and gives later tests a copy of the result."""
    copies = {}

    def make(world, name, work):
        if name in copies:
            shutil.rmtree(world.project)
            shutil.copytree(copies[name], world.project)
        else:
            work()
            copies[name] = shutil.copytree(world.project, tmp_path_factory.mktemp("made") / "project")

    return make


@pytest.fixture
def shop(world, monkeypatch, made_once):
    """A small project with one commit, whose user is the scratch one."""
    for name in ("HOME", "USERPROFILE", "TMPDIR"):
        monkeypatch.setenv(name, world.env[name])

    def fill():
        for name, text in FILES.items():
            world.write(name, text)
        world.commit()

    made_once(world, "shop", fill)
    return world


@pytest.fixture
def guard(shop, made_once):
    """Saves and commits a lesson with these checks. Call it before anything else changes the shop."""

    def save(checks, instead="Do the other thing."):
        def work():
            accept(shop, lesson_with(list(checks), instead))
            shop.commit()

        made_once(shop, json.dumps([checks, instead]), work)

    return save


@pytest.fixture
def scene_with(shop, guard):
    """`pnpm` adds $TEXT to a file, and `tidy` puts a space after each colon."""
    programs = {
        "pnpm": '[ -z "$INTO" ] || echo "$TEXT" >> "$INTO"; echo 3 passed',
        "tidy": "sed -i.bak 's/: */: /' src/*.ts && rm src/*.bak",
    }
    for name, script in programs.items():
        shop.write(f"../bin/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)
    shop.env["PATH"] = f"{shop.home / 'bin'}{os.pathsep}{shop.env['PATH']}"

    def start(*checks):
        with apart():
            guard(checks)
        return DiskScene(shop)

    return start
