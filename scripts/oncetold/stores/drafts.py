"""Drafts that could not be staged for want of the libraries, kept until `setup` has run."""

from __future__ import annotations

import json

from oncetold.base import fastjson, files
from oncetold.base.fastjson import Row
from oncetold.base.ids import digest
from oncetold.base.project import Project
from oncetold.masking import mask
from oncetold.policy.settings import denied_names
from oncetold.stores import staging

_MAX_DEPTH = 4


def keep_draft(project: Project, fields: Row) -> None:
    text = json.dumps(_masked(fields, denied_names(project), _MAX_DEPTH))
    staging.save(project, f"draft-{digest(text)}.json", text.encode())


def kept_drafts(project: Project) -> dict[str, Row]:
    """By path."""
    found = {}
    for path in staging.staged_files(project, "draft-").values():
        try:
            found[path] = dict(fastjson.loads(files.read(path, staging.MAX_BYTES) or b""))
        except (ValueError, TypeError):
            found[path] = {}
    return found


def _masked(value: object, names: list[str], depth: int) -> object:
    if not depth:
        return None
    if isinstance(value, dict):
        return {mask(name, names): _masked(item, names, depth - 1) for name, item in value.items()}
    if isinstance(value, list):
        return [_masked(item, names, depth - 1) for item in value]
    return mask(value, names) if isinstance(value, str) else value
