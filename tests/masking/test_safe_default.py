"""A secret goes for how it looks, whatever form it stands in, and what a lesson needs stays."""

from pathlib import Path

import pytest

from oncetold.masking.levels import mask, mask_credentials, short_quote
from support import secret_forms
from support.secret_cases import leaks

LOOK_ALIKES = (Path(__file__).parent / "look_alikes.txt").read_text("utf-8").splitlines()


@pytest.mark.parametrize("form", secret_forms.TUNED)
def test_a_secret_goes_from_any_form(form):
    masked = {value: mask_credentials(form.replace("<S>", value)) for value in secret_forms.values(1).values()}
    assert [text for value, text in masked.items() if leaks(value, text)] == []


@pytest.mark.parametrize("value", ["Sup3rS3cret", "abc123def456", "otter2secret"])
@pytest.mark.parametrize(
    "form",
    [
        "API_KEY=<S>",
        "the token for the staging api is <S>",
        "Authorization: Basic <S>",
        "login admin/<S>",
        "Authorization: Bearer <S>",
        "ENV DB_PASS <S>",
        'os.getenv("API_KEY", "<S>")',
        "Cookie: sessionid=<S>",
        "app:<S>@tcp(db:3306)",
        "openssl enc -pass pass:<S>",
    ],
)
def test_a_labelled_value_goes_though_it_does_not_look_random(form, value):
    assert mask(form.replace("<S>", value)) == form.replace("<S>", "[CREDENTIAL]")


@pytest.mark.parametrize("text", LOOK_ALIKES)
def test_what_a_lesson_needs_stays(text):
    assert mask(text) == text


@pytest.mark.parametrize("word", ["UserProfile2.test.tsx", "PROJ-12345", "FR-20260115-003", "useAuthV2", "13.0.1.2"])
def test_a_captured_quote_keeps_names_and_ids(word):
    assert short_quote(f"no, I meant {word} there") == f"no, I meant {word} there"


@pytest.mark.parametrize(
    "detail",
    ["https://jenkins.globex.io/docs", "docs.corp.globex.com", "ssh globex.com", "globex.com:5432", "ping 52.14.9.3"],
)
def test_a_company_s_own_machine_goes(detail):
    assert mask(f"Use {detail} now") != f"Use {detail} now"
