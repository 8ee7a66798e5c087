"""JSON."""

from __future__ import annotations

import json
from typing import Any

Row = dict[str, Any]  # a JSON object


def loads(data: str | bytes) -> Any:
    """Raises ValueError for anything that is not one JSON value."""
    text = data.decode("utf-8", "replace") if isinstance(data, bytes) else data
    try:
        return json.loads(text.strip("\ufeff \t\r\n"))
    except RecursionError as error:
        raise ValueError("nested too deeply") from error


def dumps(value: object) -> str:
    """Compact and pure ASCII, so that it survives any stream."""
    return json.dumps(value, separators=(",", ":"))


def string(value: object) -> str:
    """For JSON that others wrote: a value of another type reads as empty. The same goes for the next three."""
    return value if isinstance(value, str) else ""


def integer(value: object) -> int:
    return value if isinstance(value, int) else 0


def mapping(value: object) -> Row:
    return value if isinstance(value, dict) else {}


def rows(value: object) -> list[Row]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
