"""Hosts and addresses that are known already stay. Credentials and deny-listed names never do."""

import pytest

from oncetold.masking.levels import mask
from support.world import PNPM

DETAILS = ["ops@mail.corp.test", "db.internal", "10.0.0.12", "+1 202-555-0143", "/home/otter/app"]


@pytest.mark.parametrize("detail", DETAILS)
def test_a_known_detail_stays(detail):
    assert mask(f"Use {detail} now.", known=f"It says <{detail}>.") == f"Use {detail} now."


@pytest.mark.parametrize(
    ("text", "known", "expected"),
    [
        ("10.0.0.1", "10.0.0.12", "[SERVER_IP]"),
        ("bo@corp.com", "jo.bo@corp.com", "[CONTACT]"),
        ("db.internal", "olddb.internal", "[HOST]"),
        ("/home/otter/app", "the otter swims", "/home/[USER]/app"),
        ("DB_PASSWORD=otter42maple", "DB_PASSWORD=otter42maple", "DB_PASSWORD=[CREDENTIAL]"),
    ],
)
def test_what_is_only_like_a_known_detail_goes(text, known, expected):
    assert mask(text, known=known) == expected


def test_a_denied_name_goes_from_a_known_host():
    assert mask("db.globex.internal", ["Globex"], known="db.globex.internal") == "db.[CLIENT].internal"


def test_a_host_in_a_committed_file_stays_in_a_lesson(world):
    world.write("compose.yml", "url: https://build.corp.internal/\n")
    world.commit()
    world.learn(action="Push to build.corp.internal, not db.corp.internal.")
    assert "Push to build.corp.internal, not [HOST]." in world.read()


def test_a_host_that_is_only_staged_goes(world):
    world.commit()
    world.write("compose.yml", "url: https://build.corp.internal/\n")
    world.git("add", "-A")
    world.learn(action="Push to build.corp.internal.")
    assert "Push to [HOST]." in world.read()


def test_the_user_can_keep_an_address(world):
    world.learn(action="Ask ops@corp.internal about 10.0.0.12.", keep=["ops@corp.internal"])
    assert "Ask ops@corp.internal about [SERVER_IP]." in world.read()


def test_keep_works_for_another_kind(world):
    world.save(
        {"kind": "promote", "lesson": world.learn(), "rule": "Use npm.corp.internal.", "keep": "npm.corp.internal"}
    )
    assert "Use npm.corp.internal." in world.read(".claude/rules/learned.md")


@pytest.mark.parametrize("item", ["db.globex.internal", "postgres://app:otter42maple@db.internal"])
def test_a_denied_name_or_a_credential_cannot_be_kept(world, item):
    world.write(".learnings/private/deny-list.txt", "Globex\n")
    assert "never stored" in world.bad_draft(PNPM, action=f"Use {item}.", keep=[item])
