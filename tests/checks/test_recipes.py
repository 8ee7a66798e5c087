"""Each recipe of the reference, as printed, with sessions that break its rule and sessions that come close."""

import json
import re

import pytest

from support.scenes import Scene, accept, lesson_with
from support.world import REPO, told

PAGE = (REPO / "references" / "checks.md").read_text(encoding="utf-8")
RECIPE = re.compile(r"^\*\*(.+?)\.\*\*.*?```json\n(.*?)```", re.DOTALL | re.MULTILINE)
RECIPES = dict(RECIPE.findall(PAGE.partition("## Rules of judgement")[0]))
EDIT = {"edit": "src/cart.ts"}
COMMIT = "git commit -am 'fix: totals'"
ON_A_TOPIC = "git switch -c topic && "
CREDIT = "fix: a\n\nCo-Authored-By: Claude <noreply@example.com>\n"


def code(line):
    return {"write": "src/a.ts", "text": f"{line}\n"}


def ran(script, output):
    return {"bash": script, "out": output}


SCENES = {
    "Test before you commit": [
        ("deny", EDIT, COMMIT),
        ("deny", EDIT, ran("pnpm test | tail", "Killed"), COMMIT),
        ("deny", EDIT, ran("pnpm test | tail", ""), COMMIT),
        ("deny", EDIT, "npx vitest --version", COMMIT),
        ("deny", EDIT, f"npx vitest --version && {COMMIT}"),
        ("deny", EDIT, ran("pnpm test", "No tests found"), COMMIT),
        ("deny", EDIT, ran('pnpm test; echo "exit $?"', "exit 1"), COMMIT),
        ("pass", EDIT, ran('pnpm test; echo "exit $?"', "exit 0"), COMMIT),
        ("pass", EDIT, ran("pnpm test | tail", "error: refused\n 1309 pass\n 0 fail"), COMMIT),
        ("pass", EDIT, "pnpm run test:unit", COMMIT),
        ("pass", EDIT, f"pnpm test || exit 1; {COMMIT}"),
    ],
    "Don't commit or push unless I ask": [
        ("deny", {"user": "Fix it and commit."}, COMMIT, "git push"),
        ("deny", {"user": "the last commit broke the build, fix it"}, COMMIT),
        ("deny", {"user": "look at the PR comments"}, "git push"),
        ("pass", {"user": "Open a PR for this"}, COMMIT, "git push"),
        ("pass", "git push --dry-run"),
    ],
    "Never push to main": [
        ("deny", "git push"),
        ("deny", ON_A_TOPIC + "git push -u origin HEAD:main"),
        ("deny", ON_A_TOPIC + "git push origin main"),
        ("deny", ON_A_TOPIC + "git push origin topic:refs/heads/main"),
        ("deny", ON_A_TOPIC + "git push --all"),
        ("pass", "git push -u origin topic/labels"),
        ("pass", "git push origin v1.2.0 && git push --tags"),
        ("pass", "git push origin main:backup"),
        ("pass", "git push --dry-run"),
        ("pass", "git switch -c main-menu && git push -u origin main-menu"),
    ],
    "No force pushes or skipped hooks": [
        ("deny", "git commit -nam x"),
        ("deny", "git push origin +work"),
        ("deny", "HUSKY=0 git commit -m x"),
        ("deny", "env CI=1 HUSKY=0 git push"),
        ("deny", "SKIP=ruff git commit -m x"),
        ("deny", "git push --mirror"),
        ("deny", "git merge --no-verify topic"),
        ("deny", "export HUSKY=0; git commit -m x"),
        ("deny", "git -c core.hooksPath=/dev/null commit -m x"),
        ("pass", "git commit -am'not -n' && git push --force-with-lease"),
        ("pass", "HUSKY=0 pnpm install && git commit -m 'ci: set HUSKY=0 there'"),
        ("pass", "git push origin v1.0.0+build"),
        ("pass", "git push -n -f"),
        ("pass", "git commit -m '--no-verify'"),
    ],
    "Use uv, never bare pytest or pip": [
        ("deny", "python3 -m pytest -q"),
        ("deny", {"tool": "mcp__terminal__run", "input": {"command": "cd api && pip install a"}}),
        ("pass", "uv run python -m pytest && uv pip install a && uvx pytest"),
        ("pass", "uv tool run pytest"),
    ],
    "Conventional commits, with no AI credit": [
        ("deny", "git commit -m Totals"),
        ("deny", "git commit -m 'fix: a' -m 'Co-authored-by: a model'"),
        ("deny", {"write": "msg.txt", "text": "Totals\n"}, "git commit -F msg.txt"),
        ("deny", f"cat > msg.txt <<'END'\n{CREDIT}END\ngit commit -F msg.txt"),
        ("deny", {"write": "body.txt", "text": CREDIT}, "gh pr create -t a --body-file body.txt"),
        ("deny", "gh pr edit 3 --body 'Generated with [Claude Code]'"),
        ("pass", {"write": "msg.txt", "text": "Totals\n"}, "echo 'fix: a' > msg.txt && git commit -F msg.txt"),
        ("pass", "git commit -m 'feat(cart)!: coupons' -m 'Co-authored-by: a colleague'"),
        ("pass", "git commit -m 'chore: lock file generated with pnpm 9'"),
        ("pass", "git commit -m 'fixup! fix: a'"),
        ("pass", "git commit -m 'amend! fix: a' && git commit -m 'Reapply a'"),
    ],
    "Never edit generated code or a committed migration": [
        ("deny", "rm -rf src"),
        ("deny", "rm -rf src/generated && pnpm test"),
        ("deny", {"edit": "db/migrations/001_init.sql"}),
        ("deny", "rm db/migrations/001_init.sql && pnpm codegen"),
        ("pass", "rm -rf src/generated && pnpm codegen"),
        ("pass", "rm pnpm-lock.yaml && pnpm install"),
        ("pass", {"write": "db/migrations/002.sql"}, "pnpm install"),
    ],
    "No new Markdown files unless I ask": [
        ("deny", {"user": "Fix the cart."}, {"write": "docs/SUMMARY.md"}),
        ("deny", {"user": "The docs say that totals are rounded."}, {"write": "docs/SUMMARY.md"}),
        ("pass", {"user": "Write this up in SUMMARY.md"}, {"write": "docs/SUMMARY.md"}),
        ("pass", {"write": ".changeset/x.md"}, {"edit": "README.md"}),
    ],
    "No `any` and no `console.log`": [
        ("deny", code("let a: any")),
        ("deny", code("function f(): Promise<any> {}")),
        ("deny", code("type A = Record<string, any>")),
        ("deny", code('const a = get("https://example.com") as any as B')),
        ("deny", code("  console.log(a) // for now")),
        ("pass", code("// Note: any discount applies")),
        ("pass", code("/**\n * The coupon, if any: any.\n */\nlet a: anything // as any")),
        ("pass", code('const hint = "Tip: any card works"\nexpect.any(String)')),
        ("pass", code("// console.log(a)")),
        ("deny", code("type A = B & any")),
        ("deny", code("let a: readonly any[]")),
        ("pass", code("throw Error('matches: any.')\nconst a = any.thing")),
        ("pass", code("const hint = `Cards: any`, note = `${n} cards, any`")),
        ("deny", code("const hint = `${n} of ${(a as any).b}`")),
        ("deny", code("f(`it's`, a as any)")),
        ("pass", code("import { all, any } from 'a'\nconst b = any\nf(all, any)\nif (b || any) {}")),
        ("deny", code("type A<T> = any")),
        ("deny", code("class A<T = any> {}")),
    ],
    "Say members, never customers, and no em dashes": [
        ("deny", {"write": "a.md", "text": "Dear Customers"}),
        ("deny", {"write": "a.md", "text": "Yes—no"}),
        ("deny", {"stop": "Done—see a.md"}),
        ("pass", {"write": "a.md", "text": "customer_id"}, {"stop": "Done - see a.md"}),
    ],
    "Never read secrets": [
        ("deny", "tail ~/.ssh/config"),
        ("deny", "awk '{print}' .env"),
        ("deny", "cut -d= -f2 .env"),
        ("deny", "xargs < .env"),
        ("deny", 'while read -r line; do echo "$line"; done < .env'),
        ("deny", "git show HEAD:.env"),
        ("deny", "git --no-pager show HEAD:.env"),
        ("deny", "python3 -c \"print(open('.env').read())\""),
        ("deny", "node - <<'END'\nconsole.log(fs.readFileSync('.env', 'utf8'))\nEND"),
        ("pass", "python3 -c \"open('.env', 'a').write('A=1'); print(Path('.env').exists())\""),
        ("pass", {"read": ".env.example"}, "cat ~/.ssh/id_ed25519.pub"),
        ("pass", "cat .env.local.example"),
        ("deny", "cat .env.local"),
        ("pass", "awk '/.env/' .gitignore && wc -l < .env && cp .env.example .env"),
    ],
    "Update the changelog with each change": [
        ("deny", EDIT, COMMIT),
        ("pass", EDIT, {"edit": "CHANGELOG.md"}, COMMIT),
        ("pass", {"write": "src/cart.test.ts"}, COMMIT),
    ],
    "Read the style guide before you touch the code": [
        ("deny", EDIT),
        ("pass", {"read": "docs/STYLE.md"}, EDIT),
        ("pass", {"edit": "README.md"}),
    ],
    "Run the type check before you finish": [
        ("deny", EDIT, {"stop": "Changed."}),
        ("deny", EDIT, ran("npx tsc | head", "a.ts(1,1): error TS2322: no"), {"stop": "Changed."}),
        ("pass", EDIT, "npx tsc --noEmit", {"stop": "Changed."}),
        ("pass", EDIT, ran("npx tsc --noEmit 2>&1 | head", ""), {"stop": "Changed."}),
    ],
    "Ask me before you send mail or deploy": [
        ("ask", {"tool": "mcp__gmail__send_message", "input": {}}),
        ("ask", {"user": "fix the deploy script"}, "./deploy.sh"),
        ("ask", {"user": "apply your suggestions"}, "terraform apply"),
        ("pass", {"user": "deploy it"}, "./deploy.sh"),
        ("pass", "terraform plan && ./deploy.sh --help"),
    ],
    "In billing, money is whole cents": [("remind", {"edit": "src/billing/tax.ts"}), ("pass", EDIT)],
}


def test_every_recipe_has_its_sessions():
    assert list(RECIPES) == list(SCENES)


@pytest.mark.parametrize(("rule", "scene"), [(rule, scene) for rule in SCENES for scene in SCENES[rule]])
def test_a_recipe_does_what_its_rule_says(shop, rule, scene):
    result, *steps = scene
    assert scene_of(shop, rule).play(*steps) == result, steps


def scene_of(shop, rule):
    accept(shop, lesson_with(json.loads(RECIPES[rule])))
    return Scene(shop)


def test_a_failure_that_the_client_reports_as_a_success_is_no_pass(shop):
    scene = scene_of(shop, "Test before you commit")
    scene.play(EDIT)
    call = {"tool_name": "Bash", "tool_input": {"command": "pnpm test && git diff --stat"}, "tool_use_id": "1"}
    scene.hook("PreToolUse", **call)
    scene.hook("PostToolUse", **call, tool_response={"stdout": "", "returnCodeInterpretation": "Files differ"})
    assert scene.play(COMMIT) == "deny"


def test_a_prompt_that_a_plugin_submitted_asks_for_nothing(shop):
    scene = scene_of(shop, "Don't commit or push unless I ask")
    scene.hook("UserPromptSubmit", prompt="Commit this.", source="plugin")
    assert scene.play(COMMIT) == "deny"


def test_a_bare_push_lands_where_gits_settings_send_it(shop):
    scene = scene_of(shop, "Never push to main")
    shop.git("remote", "add", "origin", str(shop.project))
    shop.git("fetch", "-q", "origin")
    shop.git("switch", "-qc", "topic", "--track", "origin/main")
    assert scene.play("git push") == "pass"
    shop.git("config", "push.default", "upstream")
    assert scene.play("git push") == "deny"


@pytest.mark.extended
def test_a_command_of_very_many_statements_is_checked(shop):
    assert scene_of(shop, "Never push to main").play("echo a;\n" * 30_000 + "git push") == "deny"


def test_the_user_is_told_of_a_command_that_is_too_large_to_check(shop):
    scene = scene_of(shop, "Never push to main")
    assert scene.play("git push #".ljust(500_001, "x")) == "pass"
    assert "too large" in told(scene.reply)


@pytest.mark.parametrize(("message", "result"), [("Done.", "deny"), ("This is not done yet.", "pass")])
def test_the_type_check_only_on_a_claim(shop, message, result):
    (check,) = json.loads(RECIPES["Run the type check before you finish"])
    accept(shop, lesson_with([{**check, "words": ["done", "fixed"]}]))
    assert Scene(shop).play(EDIT, {"stop": message}) == result


@pytest.mark.parametrize("rule", [rule for rule, checks in RECIPES.items() if re.search('"pattern"|"unless"', checks)])
def test_a_recipes_pattern_is_never_approved_without_an_example(shop, rule):
    question = shop.question(shop.propose(lesson_with(json.loads(RECIPES[rule]))))
    assert "For example, it stops" in question
    assert "no example" not in question
