"""The parts of a record, whatever shape they come in."""

from __future__ import annotations

import re
from datetime import datetime, timezone

from oncetold.base.fastjson import Row, string

_CLIENT_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z", re.ASCII)
_MILLISECONDS_FROM = 1e11


def content_of(record: Row) -> object:
    message = record.get("message")
    return message.get("content") if type(message) is dict else message


def blocks(content: object, kind: str) -> list[Row]:
    if type(content) is not list:
        return []
    return [block for block in content if type(block) is dict and block.get("type") == kind]


def text_of(content: object) -> str:
    if type(content) is not list:
        return string(content)
    texts = [block.get("text") if type(block) is dict and block.get("type") == "text" else block for block in content]
    return "\n".join([text for text in texts if type(text) is str])


def stamp_of(value: object) -> str:
    """In the form of `clock.stamp`, from ISO text or a count since 1970. Empty if it is neither."""
    if type(value) is str and _CLIENT_TIME.fullmatch(value):
        return value[:19] + "Z"
    try:
        if isinstance(value, (int, float)):
            moment = datetime.fromtimestamp(value / 1000 if value > _MILLISECONDS_FROM else value, timezone.utc)
        else:
            moment = datetime.fromisoformat(re.sub(r"\.\d+", "", string(value)).replace("Z", "+00:00"))
        in_utc = moment.astimezone(timezone.utc) if moment.tzinfo else moment
    except (ValueError, OverflowError, OSError):
        return ""
    return in_utc.isoformat()[:19] + "Z"
