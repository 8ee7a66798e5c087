"""The history that git shares, whichever of its files holds a change."""

import json


def history_paths(world):
    store = world.project / ".learnings"
    return [*store.glob("history.jsonl"), *sorted(store.glob("history/*.jsonl"))]


def history_text(world):
    return "".join(path.read_text(encoding="utf-8") for path in history_paths(world))


def history_rows(world):
    """Oldest first."""
    return sorted(map(json.loads, history_text(world).splitlines()), key=lambda row: (row["at"], row.get("nth", 0)))
