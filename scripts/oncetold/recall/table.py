"""A hash table in one file, read a bucket at a time: a header line, a line of offsets, then the buckets."""

from __future__ import annotations

from oncetold.base import fastjson
from oncetold.base.fastjson import Row
from oncetold.base.ids import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO, Any

_OFFSET_WIDTH, _CHECK_WIDTH = 10, 16


class CorruptTable(ValueError):
    pass


def encode_table(header: Row, values: Row) -> bytes:
    buckets: list[Row] = [{} for _ in range(len(values) + 1)]
    for key, value in values.items():
        buckets[_bucket_of(key, len(buckets))][key] = value
    lines = [_checked_line(bucket) for bucket in buckets]
    offsets, position = [], 0
    for line in lines:
        offsets.append(f"{position:0{_OFFSET_WIDTH}d}")
        position += len(line)
    return "".join([_checked_line({**header, "buckets": len(buckets)}), *offsets, "\n", *lines]).encode()


class Table:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.header = self._read_line()
        self._offsets = file.tell()
        self._buckets = self._offsets + self.header["buckets"] * _OFFSET_WIDTH + 1

    def get(self, key: str) -> Any:
        number = _bucket_of(key, self.header["buckets"])
        self._file.seek(self._offsets + number * _OFFSET_WIDTH)
        offset = self._file.read(_OFFSET_WIDTH)
        if not offset.isdigit():
            raise CorruptTable
        self._file.seek(self._buckets + int(offset))
        return self._read_line().get(key)

    def close(self) -> None:
        self._file.close()

    def _read_line(self) -> Row:
        line = self._file.readline().decode("latin-1")
        if digest(line[_CHECK_WIDTH:]) != line[:_CHECK_WIDTH]:
            raise CorruptTable
        return dict(fastjson.loads(line[_CHECK_WIDTH:]))


def _bucket_of(key: str, buckets: int) -> int:
    return int(digest(key), 16) % buckets


def _checked_line(row: Row) -> str:
    text = fastjson.dumps(row) + "\n"
    return digest(text) + text
