"""Each recipe of the reference, as printed, with a session that breaks its rule and one that comes close."""

import json
import re

import pytest

from support.scenes import Scene, accept, lesson_with
from support.world import REPO

PAGE = (REPO / "references" / "checks.md").read_text(encoding="utf-8")
RECIPES = dict(re.findall(r"^\*\*(.+?)\.\*\*.*?```json\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE))
EDIT = {"edit": "src/cart.ts"}
COMMIT = "git commit -am 'fix: totals'"
SCENES = {
    "Test before you commit": [("deny", EDIT, COMMIT), ("pass", EDIT, "pnpm run test:unit", COMMIT)],
    "Don't commit or push unless I ask": [
        ("deny", {"user": "Fix it and commit."}, COMMIT, "git push"),
        ("pass", {"user": "Open a PR for this"}, COMMIT, "git push"),
    ],
    "Never push to main": [
        ("deny", "git push"),
        ("deny", "git switch -c fix && git push -u origin HEAD:main"),
        ("deny", "git switch -c fix && git push origin main"),
        ("pass", "git switch -c main-menu && git push -u origin main-menu"),
    ],
    "No force pushes or skipped hooks": [("deny", "git commit -nam x"), ("pass", "git commit -am'not -n' && git push")],
    "Use uv, never bare pytest or pip": [
        ("deny", "python3 -m pytest -q"),
        ("pass", "uv run python -m pytest && uv pip install a"),
    ],
    "Conventional commits, with no AI credit": [
        ("deny", "git commit -m Totals"),
        ("deny", "git commit -m 'fix: a' -m 'Co-authored-by: a model'"),
        ("pass", "git commit -m 'feat(cart)!: coupons'"),
    ],
    "Never edit generated code or a committed migration": [
        ("deny", "rm -rf src"),
        ("deny", {"edit": "db/migrations/001_init.sql"}),
        ("pass", {"write": "db/migrations/002.sql"}, "pnpm install"),
    ],
    "No new Markdown files unless I ask": [
        ("deny", {"user": "Fix the cart."}, {"write": "docs/SUMMARY.md"}),
        ("pass", {"user": "Write this up in SUMMARY.md"}, {"write": "docs/SUMMARY.md"}),
    ],
    "No `any` and no `console.log`": [
        ("deny", {"write": "src/a.ts", "text": "let a: any"}),
        ("pass", {"write": "src/a.ts", "text": "// in any case\nlet a: anything"}),
    ],
    "Say members, never customers, and no em dashes": [
        ("deny", {"write": "a.md", "text": "Dear Customers"}),
        ("deny", {"write": "a.md", "text": "Yes—no"}),
        ("pass", {"write": "a.md", "text": "customer_id"}, {"stop": "Done - see a.md"}),
    ],
    "Never read secrets": [("deny", "tail ~/.ssh/config"), ("pass", {"read": ".env.example"})],
    "Update the changelog with each change": [("deny", EDIT, COMMIT), ("pass", EDIT, {"edit": "CHANGELOG.md"}, COMMIT)],
    "Read the style guide before you touch the code": [("deny", EDIT), ("pass", {"read": "docs/STYLE.md"}, EDIT)],
    "Run the type check before you finish": [
        ("deny", EDIT, {"stop": "Changed."}),
        ("pass", EDIT, "npx tsc --noEmit", {"stop": "Changed."}),
    ],
    "Ask me before you send mail or deploy": [
        ("ask", {"tool": "mcp__gmail__send_message", "input": {}}),
        ("pass", "terraform plan"),
    ],
    "In billing, money is whole cents": [("remind", {"edit": "src/billing/tax.ts"}), ("pass", EDIT)],
    "No needless comments": [
        ("deny", EDIT, {"stop": "Changed."}),
        ("pass", EDIT, {"stop": "Changed.", "gets": "deny"}, EDIT, {"stop": "Tidied."}, {"user": "ok"}, {"stop": "."}),
    ],
}


@pytest.mark.parametrize("rule", RECIPES)
def test_a_recipe_does_what_its_rule_says(shop, rule):
    accept(shop, lesson_with(json.loads(RECIPES[rule])))
    for result, *steps in SCENES[rule]:
        assert Scene(shop).play(*steps) == result, steps
        shop.git("clean", "-fdq", "-e", ".learnings")
