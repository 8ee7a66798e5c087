"""Logs of one JSON object a line. A torn line costs that line and no other."""

from __future__ import annotations

import os

from oncetold.base import fastjson, files
from oncetold.base.fastjson import Row

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


def encode(rows: Iterable[Row]) -> bytes:
    return "".join([fastjson.dumps(row) + "\n" for row in rows]).encode()


def append(path: str, rows: Iterable[Row], mode: int = files.PRIVATE_FILE) -> None:
    """One write in append mode, so parallel writers never interleave."""
    data = encode(rows)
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


def parse(data: bytes | None) -> tuple[list[Row], list[bytes]]:
    """The rows, and the lines that are damaged."""
    rows, damaged = [], []
    for line in (data or b"").splitlines():
        try:
            row = fastjson.loads(line)
        except ValueError:
            row = None
        if isinstance(row, dict):
            rows.append(row)
        elif line.strip():
            damaged.append(line)
    return rows, damaged


def tail(path: str, size: int) -> list[Row]:
    """The rows in the last `size` bytes, at a cost that does not grow with the log."""
    try:
        descriptor = files.open_regular(path)
    except FileNotFoundError:
        return []
    with open(descriptor, "rb") as file:
        file.seek(max(0, os.fstat(descriptor).st_size - size))
        return parse(file.read())[0]
