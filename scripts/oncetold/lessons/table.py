"""A hash table in one file, read a bucket at a time: a header line, a line of offsets, then the buckets."""

from __future__ import annotations

from typing import IO, Any

from oncetold.core import jsondata
from oncetold.core.ids import digest
from oncetold.core.jsondata import Row

_OFFSET_WIDTH, _CHECK_WIDTH = 10, 16


class CorruptTable(ValueError):
    pass


def encode_table(header: Row, values: Row) -> bytes:
    from json import JSONEncoder  # a slow import, but several times quicker than fastjson on this much

    encode = JSONEncoder(separators=(",", ":"), check_circular=False).encode
    count = len(values) + 1
    buckets: dict[int, Row] = {}
    for key, value in values.items():
        buckets.setdefault(_bucket_of(key, count), {})[key] = value
    lines = [_checked_line("{}")]  # every empty bucket points here
    offsets = ["0" * _OFFSET_WIDTH] * count
    position = len(lines[0])
    for number, bucket in buckets.items():
        line = _checked_line(encode(bucket))
        lines.append(line)
        offsets[number] = str(position).zfill(_OFFSET_WIDTH)
        position += len(line)
    return "".join([_checked_line(encode({**header, "buckets": count})), *offsets, "\n", *lines]).encode()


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
        return dict(jsondata.loads(line[_CHECK_WIDTH:]))


def _bucket_of(key: str, buckets: int) -> int:
    return int(digest(key), 16) % buckets


def _checked_line(text: str) -> str:
    line = text + "\n"
    return digest(line) + line
