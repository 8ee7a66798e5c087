"""Hosts and addresses that are known already stay. Credentials and deny-listed names never do."""

import pytest

from oncetold.masking import mask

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
