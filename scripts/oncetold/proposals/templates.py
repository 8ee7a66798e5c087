"""Renders the plugin's templates. A user's text is only ever a value, so it cannot forge a tag."""

from __future__ import annotations

import json
import re
from functools import cache

import jinja2

from oncetold.core import places
from oncetold.lessons.entries import escape

_PLAIN_YAML = re.compile(r"(?!(?:y|n|yes|no|on|off|true|false|null)$)[a-z][a-z0-9_-]*", re.IGNORECASE)


def render(template: str, /, **values: object) -> str:
    return _environment().get_template(template).render(**values)


@cache
def _environment() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(places.plugin("templates"))
    environment = jinja2.Environment(
        loader=loader, undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters.update(inert=escape, yaml=yaml_value, quoted=_quoted)
    environment.filters["cell"] = lambda text: text.replace("|", "\\|")
    return environment


def yaml_value(value: str | list[str]) -> str:
    """JSON is valid YAML. Quotes keep `no`, `off` and [[links]] from being misread."""
    if isinstance(value, list):
        return f"[{', '.join(map(yaml_value, value))}]"
    return value if _PLAIN_YAML.fullmatch(value) else json.dumps(value, ensure_ascii=False)


def _quoted(text: str) -> str:
    return "\n".join(f"  > {line}".rstrip() for line in text.splitlines() or ["(nothing)"])
