"""Checks that a dataclass built from stored JSON holds what its annotations say."""

from __future__ import annotations

from dataclasses import fields
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

_Record = TypeVar("_Record", bound="DataclassInstance")


def checked(record: _Record) -> _Record:
    for field in fields(record):
        if not _fits(getattr(record, field.name), str(field.type)):
            raise TypeError(f"{field.name} is not {field.type}")
    return record


def _fits(value: object, annotation: str) -> bool:
    if annotation == "list[str]":
        return isinstance(value, list) and all(isinstance(item, str) for item in value)
    if annotation == "dict[str, str]":
        return isinstance(value, dict) and all(isinstance(item, str) for item in value.values())
    plain = {"str": (str,), "str | None": (str, type(None)), "int": (int,), "bool": (bool,), "Row": (dict,)}
    return isinstance(value, plain.get(annotation, object))
