"""The first session after a marketplace install, which brings no libraries."""

import json
import tempfile

import pytest

from support.api import ask_as_printed, bash, last_tool_output, proposing
from support.client import allow, answering
from support.tools import tool
from support.world import PNPM, context, decision, told

pytestmark = pytest.mark.extended


@pytest.fixture
def first_host(newcomer, host):
    host.add_program("python3", f'exec "{newcomer.python}" "$@"')
    host.env.update({name: value for name, value in newcomer.env.items() if name.startswith("PIP_")})
    return host


def test_the_libraries_come_on_a_yes_and_the_first_correction_takes_one_dialog(newcomer, first_host):
    with first_host.session("--allowedTools=Bash") as session:
        session.send("add zod", bash("oncetold setup"), decide=allow)
        assert first_host.api.model_saw("oncetold is not set up")
        session.send(PNPM["quote"], proposing(PNPM), ask_as_printed, decide=answering("Save"))
    assert [prompt["tool_name"] for prompt in session.prompts] == ["Bash", "AskUserQuestion"]
    assert "jinja2" in session.prompts[0]["decision_reason"]
    assert PNPM["summary"] in newcomer.read()
    assert "setup" not in newcomer.loaded()


def test_a_no_downloads_nothing(newcomer, first_host):
    with first_host.session("--allowedTools=Bash") as session:
        session.send("add zod", bash("oncetold setup"))
    assert not (newcomer.home / ".cache" / "oncetold").exists()


def test_in_the_clients_sandbox_setup_names_the_way_round(newcomer, first_host):
    tool("bwrap")
    tool("socat")
    sandbox = {"enabled": True, "failIfUnavailable": True}
    (first_host.config / "settings.json").write_text(json.dumps({"sandbox": sandbox}))
    with tempfile.TemporaryDirectory() as short:  # the sandbox's sockets go there, and their paths have a limit
        first_host.env["TMPDIR"] = short
        with first_host.session() as session:
            session.send("add zod", bash("oncetold setup"), decide=allow)
    assert "! oncetold setup" in last_tool_output(first_host.api.turns[-1])


def test_the_offer_stands_until_the_user_has_been_asked(newcomer):
    assert "oncetold setup" in told(newcomer.start())
    assert "oncetold setup" in newcomer.loaded()
    assert decision(newcomer.tool("Bash", command="oncetold setup")) == "ask"
    assert "oncetold setup" not in newcomer.loaded()


def test_a_kept_draft_brings_the_offer_back(newcomer):
    newcomer.tool("Bash", command="oncetold setup")
    newcomer.bad_draft(PNPM)
    assert "oncetold setup" in newcomer.loaded()


def test_it_is_not_offered_in_the_middle_of_work(newcomer):
    assert "setup" not in context(newcomer.start("compact"))
    assert "oncetold setup" not in context(newcomer.prompt(PNPM["quote"]))
