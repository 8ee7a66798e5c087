"""Short names for things: random ones, and ones that follow from a text."""

from __future__ import annotations

import os

_PRIME = 0x9E3779B97F4A7BB9


def random_id(prefix: str) -> str:
    return f"{prefix}-{os.urandom(5).hex()}"


def digest(*parts: str) -> str:
    """A stable 64-bit fingerprint. It tells texts apart and keeps no secret: hashlib is too slow an import."""
    data = "\0".join(parts).encode("utf-8", "backslashreplace")
    return f"{int.from_bytes(data + b'fingerprint', 'big') % _PRIME:016x}"


def slug(text: str, limit: int = 60) -> str:
    """A name that is safe as a file name anywhere. Latin letters lose their accents; other scripts stay."""
    if not text.isascii():
        import unicodedata

        pairs = [(unicodedata.normalize("NFKD", char)[0], char) for char in unicodedata.normalize("NFC", text)]
        text = "".join([bare if bare.isascii() else char for bare, char in pairs])
    text = text.casefold().replace("c++", "cpp").replace("c#", "csharp")
    name = "-".join("".join([char if char.isalnum() else " " for char in text]).split())
    return name.encode()[: 2 * limit].decode(errors="ignore")[:limit].strip("-")
