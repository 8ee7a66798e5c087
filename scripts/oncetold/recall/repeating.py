"""What the index holds for the sake of repeats: accepted edits to match prompts against, and what the counts say."""

from __future__ import annotations

from functools import cache

from oncetold.base.errors import Problem
from oncetold.base.fastjson import Row, string
from oncetold.base.ids import digest
from oncetold.base.textfile import one_line
from oncetold.recall.matching import Wording
from oncetold.stores.lessons import Library

_MAX_EDITS = 200
_MAX_WORDS = 900


def edits_to_match(library: Library) -> dict[Wording, Row]:
    """A card for each playbook edit whose words still stand. It counts as loaded: it is named, never delivered."""

    @cache
    def text_of(label: str) -> str:
        try:
            return " ".join(library.project.read_text(label).split())
        except (Problem, OSError):
            return ""

    found = {}
    for row in _standing_edits(library)[-_MAX_EDITS:]:
        change = row["changes"][0]
        added, path = _added_by(change), string(change.get("path"))
        if added and added[:_MAX_WORDS] in text_of(path):
            wording = Wording(added[:_MAX_WORDS], [], string(row.get("quote"))[:_MAX_WORDS], "", "", "")
            line = f"- [{one_line(row['id'], 40)}] In {one_line(path, 80)}: {one_line(added, 200)}"
            found[wording] = {"identity": row["id"], "line": line, "type": "edit", "live": True, "loaded": True}
    return found


def count_news(library: Library) -> Row:
    """`unwritten` stands for the repeats that no file has yet. A delivery ends the silence of those in `silent`."""
    identities = [lesson.entry.identity for lesson in library.in_force]
    unwritten = [repeat.id for identity in identities for repeat in library.tally.unwritten(identity)]
    silent = [lesson for lesson in library.in_force if not lesson.checks and "retire" in library.flags(lesson)]
    return {"unwritten": digest(*unwritten) if unwritten else "", "silent": [one.entry.identity for one in silent]}


def _standing_edits(library: Library) -> list[Row]:
    try:
        history = library.history
    except (Problem, OSError):  # the library has reported it
        return []
    return [row for row in history.rows if row["kind"] == "edit" and row["changes"] and row["id"] not in history.undone]


def _added_by(change: Row) -> str:
    """A passage often quotes the line beside which the new one goes."""
    before = string(change.get("before")).strip()
    after = string(change.get("after") or change.get("text")).strip()
    return " ".join(after.removeprefix(before).removesuffix(before).split())
