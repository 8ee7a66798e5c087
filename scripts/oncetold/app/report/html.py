"""Renders a page as one file of HTML. Every value is escaped, and the page's policy lets it load nothing."""

from __future__ import annotations

import base64
import hashlib
import re
from datetime import date
from functools import cache

import jinja2
from markupsafe import Markup, escape

from oncetold import __version__
from oncetold.app.report.stats import PER_SESSIONS
from oncetold.core import places
from oncetold.core.dates import monday_of
from oncetold.core.jsondata import Row
from oncetold.core.text import counted, readable
from oncetold.proposals.tracked import ADDED, KEPT, Piece, pieces

_CODE = re.compile(r"(?<!`)(`+)(?!`)(.{1,500}?)(?<!`)\1(?!`)")
_OUR_HEAD = re.compile(
    rb"<!doctype html>.{0,100}\"Content-Security-Policy\".{0,600}<title>[^<]*, oncetold report of [^<]*</title>",
    re.DOTALL,
)
_LONGEST_KEPT, _LONGEST_CHANGED = 240, 1500  # characters of one piece of a passage
_BRIEF_LINES = 3


def as_html(page: Row) -> str:
    style, script = _asset("page.css"), _asset("page.js")
    policy = f"default-src 'none'; style-src '{_hash(style)}'; script-src '{_hash(script)}'"
    template = _environment().get_template("page.html.j2")
    return template.render(page=page, style=style, script=script, policy=policy)


def is_a_report(head: bytes) -> bool:
    """Whether a file that begins so was written by this or an earlier release."""
    return bool(_OUR_HEAD.match(head))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(places.plugin("templates", "report")),
        undefined=jinja2.StrictUndefined,
        autoescape=True,
        finalize=_fit_to_show,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(version=__version__, per_sessions=PER_SESSIONS)
    environment.filters.update(counted=counted, day=_day, monday=monday_of, rate=_rate, times=_times)
    environment.filters.update(with_code=_with_code, tracked=_tracked, is_brief=_is_brief)
    return environment


def _asset(name: str) -> Markup:
    with open(places.plugin("templates", "report", name), encoding="utf-8") as file:
        return Markup(file.read())


def _hash(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _fit_to_show(value: object) -> object:
    if isinstance(value, str) and not isinstance(value, Markup):
        return readable(value)
    return value


def _day(text: str, with_year: bool = True) -> str:
    """Stored dates may have been written by hand; one that cannot be read is shown as it is."""
    try:
        day = date.fromisoformat(text[:10])
    except ValueError:
        return text
    if with_year:
        return f"{day.day} {day:%b %Y}"
    return f"{day.day} {day:%b}"


def _rate(rate: float) -> str:
    """Rounding never makes "seldom" into "never"."""
    if 0 < rate < 0.05:
        return "<0.1"
    return f"{rate:,.1f}".removesuffix(".0")


def _times(number: int) -> str:
    return {1: "once", 2: "twice"}.get(number, f"{number:,} times")


def _with_code(text: str) -> Markup:
    escaped = str(escape(readable(text)))
    return Markup(_CODE.sub(r"<code>\2</code>", escaped))


def _is_brief(passages: list[Row]) -> bool:
    """Whether to show them unasked. What replaces some words always is; a whole new file seldom."""
    added = [one["before"] + one["after"] for one in passages if not (one["before"] and one["after"])]
    return sum(len(text.strip().splitlines()) for text in added) <= _BRIEF_LINES


def _tracked(passage: Row) -> list[Piece]:
    if not passage["before"]:  # most changes only add, and comparing is the slow part
        return [_shortened(Piece(ADDED, passage["after"].strip()))]
    # Without the backticks, since a piece may end between two.
    before, after = (_CODE.sub(r"\2", passage[name].strip()) for name in ("before", "after"))
    return [_shortened(piece) for piece in pieces(before, after)]


def _shortened(piece: Piece) -> Piece:
    limit = _LONGEST_KEPT if piece.kind == KEPT else _LONGEST_CHANGED
    left_out = len(piece.text) - limit
    if left_out < limit / 2:
        return piece
    start, end = piece.text[: limit // 2], piece.text[-limit // 2 :]
    return Piece(piece.kind, f"{start} [… {left_out:,} characters …] {end}")
