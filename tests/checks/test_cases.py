"""Rules as people give them, each with sessions that keep or break it."""

import json
from pathlib import Path

import pytest

from oncetold.core.errors import Problem
from support.scenes import Scene, accept, lesson_with

RULES = json.loads(Path(__file__).with_name("cases.json").read_text(encoding="utf-8"))["rules"]


def each(part):
    return [
        pytest.param(rule, case, id=f"{rule['name']}: {name}")
        for rule in RULES
        for name, case in rule.get(part, {}).items()
    ]


@pytest.mark.parametrize(("rule", "scenario"), each("scenarios"))
def test_a_scenario_ends_as_written(shop, guard, rule, scenario):
    guard(rule["checks"], rule["instead"])
    if "branch" in rule:
        shop.git("switch", "-qc", rule["branch"])
    result, *steps = scenario
    assert Scene(shop).play(*steps) == result


@pytest.mark.parametrize(("rule", "checks"), each("refused"))
def test_a_draft_is_refused(shop, rule, checks):
    with pytest.raises(Problem, match="checks: item 1"):
        accept(shop, lesson_with(checks, rule["instead"]))
