"""Short names for things: random ones, and ones that follow from a text."""

from __future__ import annotations

import os
import re
import unicodedata

_PRIME = 0x9E3779B97F4A7BB9


def random_id(prefix: str) -> str:
    return f"{prefix}-{os.urandom(5).hex()}"


def digest(*parts: str) -> str:
    """A stable 64-bit fingerprint. It keeps no secret, and must never change: it names stored folders."""
    data = "\0".join(parts).encode("utf-8", "backslashreplace")
    return f"{int.from_bytes(data + b'fingerprint', 'big') % _PRIME:016x}"


def slug(text: str, limit: int = 60) -> str:
    """A name that is safe as a file name anywhere. Latin letters lose their accents; other scripts stay."""
    text = "".join(map(_without_accent, unicodedata.normalize("NFC", text)))
    text = text.casefold().replace("c++", "cpp").replace("c#", "csharp")
    name = "-".join(re.findall(r"[^\W_]+", text))
    return name.encode()[: 2 * limit].decode(errors="ignore")[:limit].strip("-")


def _without_accent(char: str) -> str:
    bare = unicodedata.normalize("NFKD", char)[0]
    return bare if bare.isascii() else char
