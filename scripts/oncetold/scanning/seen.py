"""Remembers millions of keys in about ten bytes each, where a set would take a hundred."""

from __future__ import annotations

from collections import defaultdict
from hashlib import blake2b


class Seen:
    def __init__(self) -> None:
        self._buckets: defaultdict[bytes, bytearray] = defaultdict(bytearray)

    def is_new(self, key: str) -> bool:
        """True the first time only."""
        fingerprint = blake2b(key.encode("utf-8", "surrogatepass"), digest_size=10).digest()
        bucket, rest = self._buckets[fingerprint[:2]], fingerprint[2:]
        if rest in bucket:
            return False
        bucket += rest
        return True
