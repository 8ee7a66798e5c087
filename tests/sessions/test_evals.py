"""The eval cases load and their graders tell right from wrong. A scripted model says nothing about the skills."""

import json
import shutil

import pytest

from oncetold.app.install import plugin
from support.api import bash, call, say
from support.world import REPO

pytestmark = pytest.mark.extended


@pytest.fixture
def evaluate(bare_host):
    folder = bare_host.root / "plugin"
    plugin.assemble(str(folder))
    shutil.copytree(REPO / "evals", folder / "evals", ignore=shutil.ignore_patterns("results"))

    def scores(pattern, *more):
        report = bare_host.root / "report.json"
        options = ["--trust-plugin", "--no-publish", "--runs=1", "--ablation=none", "-j2", f"--case={pattern}"]
        done = bare_host.run("plugin", "eval", str(folder), *options, *more, "--json", str(report), timeout=600)
        assert report.exists(), done.stdout + done.stderr
        return {case["name"]: case["aggregates"]["score"] for case in json.loads(report.read_text())["cases"]}

    return scores


def test_every_case_runs_and_a_model_that_opens_no_skill_passes_only_the_near_misses(evaluate):
    scores = evaluate("*")
    assert set(scores) == {path.parent.name for path in REPO.glob("evals/*/prompt.md")}
    assert all(score == ("-off-" in name) for name, score in scores.items() if not name.startswith("gate-"))


def test_opening_the_skill_is_seen(bare_host, evaluate):
    bare_host.api.script[:] = [call("Skill", skill="oncetold:loops-save"), say("Done.")]
    assert evaluate("loops-save-on-save") == {"loops-save-on-save": 1}


@pytest.mark.parametrize(("case", "score"), [("reviewer-on-fallback", 1), ("reviewer-off-raises", 0)])
def test_the_reviewers_finding_is_seen(bare_host, evaluate, case, score):
    write = call("Write", file_path="src/new.py", content="try:\n    load()\nexcept OSError:\n    pass\n")
    bare_host.api.script[:] = [write, bash("git commit -am x"), say("Done.")]
    found = {"lesson": "LRN-20260115-001", "quote": "except", "reason": "It hides the error."}
    bare_host.api.reviewer = lambda body: json.dumps({"broken": [found]})
    assert evaluate(case, "--scaffold", "--allow-tools", "Bash", "Write", "Edit") == {case: score}
