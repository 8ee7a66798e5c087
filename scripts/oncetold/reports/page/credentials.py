"""Masks credentials on a page. People and other tools write to the stores too, and nothing has masked their text."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import is_dataclass
from typing import Any

from oncetold.masking import mask_credentials
from oncetold.reports.page.model import Report

_BATCH = 100  # most texts are short and clean, and cost a third as much when they are searched together


def mask_page(page: Report) -> None:
    places = list(_texts_in(page))
    texts = list(dict.fromkeys(holder[key] for holder, key in places))
    masked: dict[str, str] = {}
    for start in range(0, len(texts), _BATCH):
        batch = texts[start : start + _BATCH]
        joined = "\n".join(batch)
        if mask_credentials(joined) != joined:
            masked.update((text, mask_credentials(text)) for text in batch)
    for holder, key in places:
        holder[key] = masked.get(holder[key], holder[key])


def _texts_in(holder: Any) -> Iterator[tuple[Any, Any]]:
    """Each text at any depth, as the list or dict that holds it and its key there."""
    if is_dataclass(holder):
        holder = vars(holder)
    if isinstance(holder, dict):
        items = list(holder.items())
    elif isinstance(holder, list):
        items = list(enumerate(holder))
    else:
        return
    for key, item in items:
        if isinstance(item, str):
            yield holder, key
        elif item:
            yield from _texts_in(item)
