"""The page in a real Chromium."""

import json
import os
from contextlib import contextmanager
from itertools import product

import pytest

from oncetold.core import dates
from support import reports
from support.tools import tool
from support.world import World, entry

pytestmark = pytest.mark.extended
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
MARKUP = """</script></style></svg>"'><img src=x.png onerror=alert(1)><script>alert(1)</script>{{ 7*7 }}&amp;"""
LONG_WORD = "w" * 300
ROWS = "#lessons tbody tr:visible"


@pytest.fixture(scope="module")
def browser():
    chromium = tool("chromium")
    if not os.environ.get("REQUIRE_TOOLS"):
        pytest.importorskip("playwright")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    world = World(tmp_path_factory.mktemp("pages"))
    made = {"empty": reports.written(world, "--out", "../empty.html")}
    reports.fill(world)
    made["small"] = reports.written(world, "--out", "../small.html")
    many = [entry(f"LRN-{number}", f"Café rule {number}.", f"a.b.n{number}") for number in range(60)]
    world.write(".learnings/ERRORS.md", "".join(many))
    made["large"] = reports.written(world, "--out", "../large.html")
    made.update(team_pages(tmp_path_factory))
    made["odd"] = odd_page(World(tmp_path_factory.mktemp("odd")), f"{MARKUP} {LONG_WORD}")
    return made


def team_pages(folders):
    """Of two clones: one where the work was done, and one that has only pulled."""
    world = World(folders.mktemp("worker"))
    with reports.weeks_ago(7):
        lesson = world.learn(checks=reports.NPM, summary="Don’t install with npm.", action="Prefer corepack.")
    reports.work(world, lesson, [(3, 2)] * 4 + [(3, 0), (3, 1), (3, 0), (3, 0)])
    world.tool("Bash", command="npm install zod")
    world.save({"kind": "repeats"})
    teammate = reports.teammate_of(world, folders.mktemp("teammate"))
    return {"worker": reports.written(world), "teammate": reports.written(teammate)}


def odd_page(world, text):
    """With this text in every place that a store can fill."""
    guard = f"### Guard\n- Word: `{text}`\n- Instead: {text}\n\n### Metadata"
    guarded = entry("LRN-1", text, "a.b.c", priority="high").replace("### Metadata", guard)
    world.write(".learnings/LEARNINGS.md", guarded + entry("LRN-2", "Other.", "d", status=text))
    change = {"op": "replace", "path": f"{MARKUP}.md", "before": f"old {text}", "after": f"new {text}"}
    row = dict.fromkeys(("id", "at", "kind", "summary", "quote", "link"), text)
    world.write(".learnings/history.jsonl", json.dumps({**row, "lessons": [], "changes": [change]}))
    facts = "".join(f"{name}: {json.dumps(text)}\n" for name in ("claim", "owner", "cadence"))
    world.write(".learnings/loops/brief/loop.md", f"---\n{facts}---\n")
    verdict = {"timestamp": dates.stamp(), "verdict": "off", "assertion": text, "correction": text}
    verdicts = [json.dumps({**verdict, "source": source}) for source in ("chat", text)]
    world.write(".learnings/loops/brief/signals.jsonl", "\n".join(verdicts))
    roster = f"## Roster\n| Agent | Model |\n|---|---|\n| {text} | {text} |\n"
    outcome = f"## Outcome\n- Wall-clock: {text}\n- Tokens: {text}\n"
    record = f"---\nloop_outcome: worked\ndate: {json.dumps(text)}\n---\n## Task\n{text}\n\n{roster}\n{outcome}"
    world.write(world.config / "loops" / "loop-record-odd.md", record)
    return reports.written(world, "--personal")


@pytest.fixture
def visit(browser, pages):
    @contextmanager
    def visiting(name, **options):
        with browser.new_context(**options) as context:
            page = context.new_page()
            page.requests, page.complaints = [], []
            page.on("request", lambda request: page.requests.append(request.url))
            page.on("console", lambda message: page.complaints.append(message.text))
            page.on("pageerror", page.complaints.append)
            page.goto(pages[name].as_uri())
            yield page

    return visiting


def summaries(page):
    return page.locator(f"{ROWS} h3").all_inner_texts()


@pytest.mark.parametrize("name", ["empty", "small", "large", "odd", "worker"])
def test_it_loads_nothing_else_and_runs_cleanly(visit, pages, name):
    with visit(name) as page:
        assert page.requests == [pages[name].as_uri()]
        assert page.complaints == []


@pytest.mark.parametrize("name", ["empty", "small", "large", "odd", "worker"])
def test_nothing_scrolls_sideways(visit, name):
    with visit(name) as page:
        for width in (320, 390, 820, 1280):
            page.set_viewport_size({"width": width, "height": 700})
            assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_markup_in_the_stores_stays_text(visit):
    with visit("odd") as page:
        assert page.locator("img").count() == 0
        assert page.locator("script").count() == 1
        for section in ("#lessons", "#loops", "#runs", "#changes", ".summary"):
            assert MARKUP in page.inner_text(section), section


def test_search_by_keyboard_reaches_folded_rows(visit):
    with visit("large") as page:
        assert page.locator(ROWS).count() == 20
        for _ in range(page.locator("nav a").count() + 1):
            page.keyboard.press("Tab")
        page.keyboard.type("CAFE 57.")
        assert summaries(page) == ["Café rule 57."]
        assert page.get_by_role("status").inner_text() == "1 of 62 match"


def test_search_finds_what_the_user_said(visit):
    with visit("small") as page:
        page.get_by_role("searchbox").fill("year comes")
        assert summaries(page) == ["Write dates as ISO 8601."]


@pytest.mark.parametrize("words", ["lockfile", "web.packages.manager", "corepack", "don't", "`npm install`"])
def test_search_finds_a_keyword_a_key_an_action_or_plain_quotes(visit, words):
    with visit("worker") as page:
        page.get_by_role("searchbox").fill(words)
        assert page.get_by_role("status").inner_text() == "1 of 1 match"


def test_after_back_the_box_and_the_list_agree(visit, pages):
    with visit("large") as page:
        page.get_by_role("searchbox").press_sequentially("57.")
        page.goto(pages["empty"].as_uri())
        page.go_back()
        assert (page.get_by_role("searchbox").input_value(), page.locator(ROWS).count()) in [("", 20), ("57.", 1)]


@pytest.mark.parametrize("name", ["worker", "teammate"])
def test_two_clones_have_one_headline_and_one_chart(visit, name):
    with visit(name) as page:
        assert page.inner_text("h1") == "Repeated corrections fell from 6.7 to 0.8 per 10 sessions."
        assert page.locator(".chart.repeats .value").all_text_contents() == list("22220100")


@pytest.mark.parametrize("name", ["small", "worker"])
def test_the_labels_of_a_chart_keep_apart(visit, name):
    with visit(name) as page:
        for width, labels in product((320, 390, 700, 1200), (".week", ".sum")):
            page.set_viewport_size({"width": width, "height": 700})
            boxes = [label.bounding_box() for label in page.locator(f".chart.repeats {labels}:visible").all()]
            gaps = [right["x"] - left["x"] - left["width"] for left, right in zip(boxes, boxes[1:])]
            assert [gap for gap in gaps if gap < 6] == [], (width, labels)


@pytest.mark.parametrize("width", [390, 1280])
def test_sorting_by_keyboard(visit, width):
    with visit("large", viewport={"width": width, "height": 700}) as page:
        page.get_by_role("searchbox").press("Tab")
        page.keyboard.press("Enter")
        assert summaries(page)[:3] == ["Café rule 0.", "Café rule 1.", "Café rule 2."]
        page.keyboard.press("Space")
        assert summaries(page)[0] == "Write dates as ISO 8601."
        page.get_by_role("button", name="Stops").press("Enter")
        assert summaries(page)[0] == "Install packages with pnpm, never npm."
        assert page.locator("th[aria-sort=descending]").inner_text() == "Stops"


def test_show_all_moves_on_to_the_next_row(visit):
    with visit("large") as page:
        page.get_by_role("button", name="Show all 62").press("Enter")
        assert page.locator(ROWS).count() == 62
        assert page.evaluate("document.activeElement.sectionRowIndex") == 20


def test_a_long_passage_opens_by_keyboard(visit):
    with visit("small") as page:
        passage = page.get_by_text("# Feedback loop: brief")
        assert not passage.is_visible()
        page.locator("summary", has_text="brief/loop.md").press("Enter")
        assert passage.is_visible()


def test_without_scripts_every_row_shows(visit):
    with visit("large", java_script_enabled=False) as page:
        assert page.locator(ROWS).count() == 62
        assert not page.get_by_role("searchbox").is_visible()


def brightness(page, quality):
    colour = page.evaluate(f"getComputedStyle(document.body).{quality}")
    return sum(map(int, colour.removeprefix("rgb(").removesuffix(")").split(","))) / 3


@pytest.mark.parametrize(("scheme", "is_light"), [("light", True), ("dark", False)])
def test_it_follows_the_colour_scheme(visit, scheme, is_light):
    with visit("small", color_scheme=scheme) as page:
        assert (brightness(page, "backgroundColor") > 200) == is_light
        assert (brightness(page, "color") < 60) == is_light


def test_paper_gets_every_row_in_dark_ink_and_no_controls(visit):
    with visit("large", color_scheme="dark") as page:
        page.emulate_media(media="print")
        assert page.locator(ROWS).count() == 62
        assert page.get_by_text("Comes up with: date").evaluate("text => text.checkVisibility()")
        assert brightness(page, "color") < 60
        assert page.locator("input:visible, nav:visible, .more:visible").count() == 0
