"""JSON through the standard library's C core.

`import json` pulls in `re` and nearly doubles the time of a hook. The scanner underneath it needs neither.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Row = dict[str, "Any"]  # a JSON object


class _Options:
    strict = True
    object_hook = object_pairs_hook = array_hook = None
    parse_float = parse_constant = float
    parse_int = int


try:
    from _json import encode_basestring_ascii, make_scanner

    _scan: Any = make_scanner(_Options())  # type: ignore[arg-type]
except (ImportError, AttributeError, TypeError):  # the core is private, so any Python may change it
    import json

    _scan = json.JSONDecoder().raw_decode
    encode_basestring_ascii = json.dumps


def loads(data: str | bytes) -> Any:
    """Raises ValueError for anything that is not one JSON value."""
    text = (data.decode("utf-8", "replace") if isinstance(data, bytes) else data).strip("\ufeff \t\r\n")
    try:
        value, end = _scan(text, 0)
    except (StopIteration, RecursionError, SystemError) as error:  # SystemError: its own error class is not loaded
        raise ValueError("not JSON") from error
    if end != len(text):
        raise ValueError("text after the JSON value")
    return value


def dumps(value: object) -> str:
    """Compact and pure ASCII, so that it survives any stream."""
    if isinstance(value, str):
        return encode_basestring_ascii(value)
    if isinstance(value, dict):
        return "{" + ",".join([f"{encode_basestring_ascii(key)}:{dumps(item)}" for key, item in value.items()]) + "}"
    if isinstance(value, (list, tuple)):
        return "[" + ",".join([dumps(item) for item in value]) + "]"
    if value is None or isinstance(value, bool):
        return "null" if value is None else str(value).lower()
    if isinstance(value, (int, float)):
        return repr(value)
    raise TypeError(f"{type(value).__name__} is not JSON")


def string(value: object) -> str:
    """For JSON that others wrote: a value of another type reads as empty. The same goes for the next three."""
    return value if isinstance(value, str) else ""


def integer(value: object) -> int:
    return value if isinstance(value, int) else 0


def mapping(value: object) -> Row:
    return value if isinstance(value, dict) else {}


def rows(value: object) -> list[Row]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
