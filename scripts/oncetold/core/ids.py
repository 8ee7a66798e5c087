"""Short names for things: random ones, and ones that follow from a text."""

from __future__ import annotations

import os
import re
from unicodedata import normalize

_PRIME = 0x9E3779B97F4A7BB9


def random_id(prefix: str) -> str:
    return f"{prefix}-{os.urandom(5).hex()}"


def digest(*parts: str) -> str:
    """A 64-bit fingerprint that keeps no secret. It names stored folders, so must never change."""
    data = "\0".join(parts).encode("utf-8", "backslashreplace")
    return f"{int.from_bytes(data + b'fingerprint', 'big') % _PRIME:016x}"


def slug(text: str, limit: int = 60) -> str:
    """A file name that is safe anywhere. Latin letters lose their accents; other scripts stay."""
    letters = []
    for char in normalize("NFC", text):
        bare = normalize("NFKD", char)[0]
        letters.append(bare if bare.isascii() else char)
    text = "".join(letters).casefold().replace("c++", "cpp").replace("c#", "csharp")
    name = "-".join(re.findall(r"[^\W_]+", text))
    return name.encode()[: 2 * limit].decode(errors="ignore")[:limit].strip("-")
