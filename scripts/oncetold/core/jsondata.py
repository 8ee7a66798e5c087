"""JSON that others wrote, and logs of one object a line, where a torn line costs no other."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator
from typing import Any

from oncetold.core import files

Row = dict[str, Any]  # a JSON object


def loads(data: str | bytes) -> Any:
    """Raises ValueError for anything that is not one JSON value."""
    text = data.decode("utf-8", "replace") if isinstance(data, bytes) else data
    try:
        return json.loads(text.strip("\ufeff \t\r\n"))
    except RecursionError as error:
        raise ValueError("nested too deeply") from error


def object_in(data: str | bytes) -> Row | None:
    """None for anything that is not one JSON object."""
    try:
        value = loads(data)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def dumps(value: object) -> str:
    """Compact and pure ASCII, so that it survives any stream."""
    return json.dumps(value, separators=(",", ":"))


def string(value: object) -> str:
    """The value, or an empty one if it is of another type. The same goes for the next three."""
    return value if isinstance(value, str) else ""


def integer(value: object) -> int:
    return value if isinstance(value, int) else 0


def mapping(value: object) -> Row:
    return value if isinstance(value, dict) else {}


def rows(value: object) -> list[Row]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def strings_in(given: object) -> Iterator[str]:
    pending = [given]
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict):
            pending += reversed(value.values())
        elif isinstance(value, list):
            pending += reversed(value)


def encode_lines(rows: Iterable[Row]) -> bytes:
    return "".join(dumps(row) + "\n" for row in rows).encode()


def append_lines(path: str, rows: Iterable[Row], mode: int = files.PRIVATE_FILE) -> None:
    """One write in append mode, so parallel writers never interleave."""
    data = encode_lines(rows)
    with open(files.open_regular(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, mode), "r+b", buffering=0) as file:
        if size := file.seek(0, os.SEEK_END):
            file.seek(size - 1)
            if file.read(1) != b"\n":
                data = b"\n" + data
        try:
            while data:
                data = data[file.write(data) :]
        except OSError as error:
            error.filename = path
            raise


def parse_lines(data: bytes | None) -> tuple[list[Row], list[bytes]]:
    """The rows, and the lines that are damaged."""
    rows, damaged = [], []
    for line in (data or b"").splitlines():
        row = object_in(line)
        if row is not None:
            rows.append(row)
        elif line.strip():
            damaged.append(line)
    return rows, damaged


def last_lines(path: str, size: int) -> list[Row]:
    """The rows in the last `size` bytes, at a cost that does not grow with the log."""
    return parse_lines(files.read_end(path, size))[0]
