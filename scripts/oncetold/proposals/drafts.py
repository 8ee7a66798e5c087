"""Reads a draft's fields, checked and masked, and finds the evidence that it quotes."""

from __future__ import annotations

import difflib
import os
from collections.abc import Sequence
from functools import cache, cached_property

from oncetold.clients.protocol import current_session_id
from oncetold.core import git
from oncetold.core.dates import day_from
from oncetold.core.errors import Problem
from oncetold.core.ids import digest, random_id
from oncetold.core.jsondata import Row, string
from oncetold.core.project import Project
from oncetold.core.state import session_notes
from oncetold.core.text import counted, one_line, readable
from oncetold.lessons.library import Lesson, Library
from oncetold.masking.levels import mask, mask_credentials, short_quote
from oncetold.masking.names import denied_names, mask_names
from oncetold.masking.personal import details_in, holds
from oncetold.proposals.plan import checked_target
from oncetold.proposals.proposal import Evidence
from oncetold.scanning.signals import ACCEPTED, COMMENT, References, Signal, SignalLog

MAX_ITEMS = 50
MAX_QUOTE = 300
_TOO_SHORT_TO_PLACE = 8  # characters
_OTHER_WORDINGS = 2


class Draft:
    """The agent's JSON. A method checks a field and notes it in `cleaned`, or raises a Problem."""

    def __init__(self, project: Project, fields: Row) -> None:
        self.project = project
        self.fields = {name: value for name, value in fields.items() if value is not None}
        self.cleaned: Row = {}  # what was read, fit to be stored
        self._asked = {"kind", "quote", "keep"}
        self._kept: dict[str, None] = {}  # what stayed unmasked only because of `keep`, in order
        self._lines_holding = cache(lambda *details: git.lines_holding(project, list(details)))

    @cached_property
    def library(self) -> Library:
        return Library(self.project)

    # Fields

    def has(self, name: str) -> bool:
        self._asked.add(name)
        return self.fields.get(name) not in (None, "", [])

    def keep(self, name: str, value: str) -> str:
        if value:
            self.cleaned[name] = value
        return value

    def unmasked(self, name: str, limit: int = 500, required: bool = True) -> str:
        """The text as it was given. It is in `cleaned` only once the caller passes it to `keep`."""
        value = self.fields[name] if self.has(name) else ""
        if not isinstance(value, str):
            raise Problem(f"{name}: must be text, not {type(value).__name__}")
        if required and not value.strip():
            raise Problem(f"{name}: missing; this kind of draft needs it")
        if len(value) > limit:
            raise Problem(f"{name}: too long at {len(value):,} characters; keep it within {limit:,}")
        return value

    def exact(self, name: str, limit: int = 500, required: bool = True) -> str:
        """A name of something that exists, which masking would spoil."""
        return self.keep(name, self.unmasked(name, limit, required).strip())

    def text(self, name: str, limit: int = 8000, required: bool = True) -> str:
        text = self.masked(readable(self.unmasked(name, limit, required))).strip()
        if required and not text:
            raise Problem(f"{name}: has no visible text")
        return self.keep(name, text)

    def line(self, name: str, limit: int = 600, required: bool = True) -> str:
        return self.keep(name, one_line(self.text(name, limit, required)))

    def choice(self, name: str, options: Sequence[str], default: str | None = None) -> str:
        value = self.unmasked(name, required=False).strip().lower()
        if value in options:
            return self.keep(name, value)
        if value:
            raise Problem(f"{name}: must be one of {', '.join(options)}")
        if default is None:
            raise Problem(f"{name}: missing; give one of {', '.join(options)}")
        return default

    def items(self, name: str, required: bool = False) -> list[object]:
        value = self.fields[name] if self.has(name) else []
        if isinstance(value, str):
            return [value]
        if required and not (value and isinstance(value, list)):
            raise Problem(f"{name}: must be a list with at least one item")
        if not isinstance(value, list):
            raise Problem(f"{name}: must be a list")
        if len(value) > MAX_ITEMS:
            raise Problem(f"{name}: has {len(value)} items; keep it within {MAX_ITEMS}")
        return value

    def texts(self, name: str, required: bool = False, exact: bool = False) -> list[str]:
        """With `exact`, an item that masking would change, and so spoil, is refused."""
        found = []
        for item in self.items(name, required):
            text = readable(string(item)).strip()
            if not text or len(string(item)) > 1000:
                raise Problem(f"{name}: each item must be text of 1 to 1,000 characters")
            found.append(self.masked(text))
            if exact and found[-1] != text:
                raise Problem(f"{name}: {one_line(found[-1], 80)!r} holds a private value, which may not be stored")
        if found:
            self.cleaned[name] = found
        return list(dict.fromkeys(found))

    def lines(self, name: str, required: bool = False, exact: bool = False) -> list[str]:
        return [one_line(text) for text in self.texts(name, required, exact)]

    def number(self, name: str, default: int) -> int:
        value = self.fields[name] if self.has(name) else default
        if isinstance(value, str) and value.isdecimal() and len(value) < 10:  # as `review` reads it
            value = int(value)
        if type(value) is not int or value < 1:
            raise Problem(f"{name}: must be a whole number from 1 up")
        self.cleaned[name] = value
        return value

    def flag(self, name: str) -> bool:
        value = str(self.has(name) and self.fields[name]).lower()  # `review` reads it as text
        if value not in ("true", "false"):
            raise Problem(f"{name}: must be true or false")
        self.cleaned[name] = value == "true"
        return value == "true"

    def date(self, name: str) -> str:
        return self.keep(name, day_from(name, self.unmasked(name, required=False)))

    def lesson(self, name: str = "lesson") -> Lesson:
        return self.lesson_called(name, self.exact(name))

    def lesson_called(self, name: str, wanted: str) -> Lesson:
        try:
            return self.library.find(wanted)
        except Problem as error:
            raise Problem(f"{name}: {error}") from error

    def target(self, name: str) -> str:
        """The label of a file that may be written, named from the checkout's root or in full."""
        written = self.unmasked(name, 1000).strip()
        try:
            real = checked_target(self.project, written)
        except Problem as error:
            raise Problem(f"{name}: {error}") from error
        if os.path.isdir(real):
            raise Problem(f"{name}: {written} is a folder; name a file")
        return self.keep(name, self.project.label(real))

    def refuse_unread_fields(self) -> None:
        """A misspelt `expires` that was dropped in silence would make a lesson last for ever."""
        for name in self.fields.keys() - self._asked:
            close = difflib.get_close_matches(name, self._asked, n=1)
            cure = f"did you mean {close[0]}?" if close else f"the fields are {', '.join(sorted(self._asked))}"
            raise Problem(f"{one_line(name, 40)}: no such field; {cure}")

    # Masking

    @cached_property
    def names(self) -> list[str]:
        """The names to mask: the deny-list, and the reviewers whose comments the draft cites."""
        reviewers = {row["author"] for rows in self._references.values() for row in rows if row.get("author")}
        return [*denied_names(self.project), *sorted(reviewers)]

    def masked(self, text: str, known: str = "") -> str:
        """A host or an address stays if `known`, a committed file or `keep` holds it."""
        details = [detail for detail in details_in(text) if not holds(known, detail)]
        public = [detail for detail in details if holds(self._lines_holding(*details), detail)]
        wanted = [detail for detail in details if detail not in public and holds(self._to_keep, detail)]
        result = mask(text, self.names, "\n".join([known, *public, *wanted]))
        self._kept.update(dict.fromkeys(detail for detail in wanted if detail in result))
        return result

    def is_private_key(self, key: str) -> bool:
        as_words = key.replace(".", " ")  # as a whole, a key can look like a host name
        return mask(as_words, self.names) != as_words

    @cached_property
    def _to_keep(self) -> str:
        items = list(map(string, self.items("keep")))
        for item in items:
            if not 0 < len(item) <= 300:
                raise Problem("keep: each item must be a host or an address, as it stands in the text")
            if mask_names(mask_credentials(item), self.names) != item:
                raise Problem("keep: a credential or a name on the deny-list is never stored; take it out of `keep`")
        if items:
            self.cleaned["keep"] = items
        return "\n".join(items)

    def masking_notes(self) -> list[str]:
        """Tells the user what `keep` left unmasked, so that the agent's word is not enough."""
        if not (self._to_keep and self._kept):
            return []
        return [f"Left unmasked on request, for anyone who reads the file to see: {', '.join(self._kept)}"]

    # Evidence

    def evidence(self, required: bool = True) -> Evidence:
        """What the draft quotes or cites, with the open signals that a decision will close."""
        if self.has("refs"):
            return self._cited_evidence()
        quote = self.keep("quote", one_line(self.text("quote", 20_000, required), MAX_QUOTE))
        ids, session, as_heard = self._named_signals(), current_session_id(), self._quote_as_heard()
        best = max(
            (signal for signal in reversed(self.signals.values()) if quote and overlap(as_heard, signal.quote)),
            key=lambda signal: (not signal.outcome, signal.id in ids, signal.session == session, signal.at),
            default=None,
        )
        if best and best.outcome and not (best.outcome == ACCEPTED and session in ("", best.session)):
            best = None  # said again in another session, where no hook caught it
        if best is None:
            return Evidence(quote, False, ids, ids[0] if ids else self._occurrence_of(quote))
        if not best.outcome and best.id not in ids:
            ids = [*ids, best.id]
        captured = best.source != "agent" and best.kind != "memory" and _plain(as_heard) in _plain(best.quote)
        if captured:
            quote = self.keep("quote", as_heard)
        return Evidence(quote, captured, ids, best.id, best.source)

    def _cited_evidence(self) -> Evidence:
        """The quote is the first prompt cited, or the one that holds the draft's own `quote`."""
        if all(signal.is_ruled_out for signal in self.cited):
            raise Problem("refs: the user has declined or dismissed these prompts; leave this one out")
        wanted = self._quote_as_heard()
        lead = next((signal for signal in self.cited if overlap(wanted, signal.quote)), self.cited[0])
        ids = [signal.id for signal in self.cited]
        return Evidence(self.keep("quote", lead.quote), lead.source != "agent", ids, lead.id, lead.source)

    def _quote_as_heard(self) -> str:
        """The quote, masked and cut as a signal's is, so that the two can be compared."""
        return short_quote(self.unmasked("quote", 20_000, required=False), self.names, MAX_QUOTE)

    def _occurrence_of(self, quote: str) -> str:
        """Words that no hook caught are one occurrence until the user speaks again."""
        session = current_session_id()
        turn = session_notes(self.project, session).get("turn")
        return f"o-{digest(session, str(turn), _plain(quote))}" if turn else random_id("o")

    @cached_property
    def signals(self) -> dict[str, Signal]:
        """All of the project's signals, open or not, by id."""
        return {signal.id: signal for signal in SignalLog(self.project).all()}

    def signals_of(self, evidence: Evidence) -> list[Signal]:
        return self.cited or [self.signals[name] for name in evidence.signals]

    def _named_signals(self) -> list[str]:
        ids = list(dict.fromkeys(map(str, self.items("signals"))))
        for name in ids:
            if name not in self.signals or self.signals[name].outcome:
                raise Problem(f"signals: {one_line(name, 40)!r} is not an open signal; `oncetold signals` lists them")
        if ids:
            self.cleaned["signals"] = ids
        return ids

    @cached_property
    def _references(self) -> dict[str, list[Row]]:
        """For each of `refs`, a signal's row for each time that its words were said."""
        wanted = [str(item).strip().lower() for item in self.items("refs")]
        shown = References(self.project).signal_rows() if wanted else {}
        return {reference: shown.get(reference, []) for reference in wanted}

    @cached_property
    def cited(self) -> list[Signal]:
        """The signals behind `refs`, and then any that the draft names. Empty without `refs`."""
        if not self._references:
            return []
        outcomes = {signal.id: signal.outcome for signal in self.signals.values()}
        cited = {}
        for reference, rows in self._references.items():
            if not rows:
                cure = "copy it from the start of a line of `oncetold scan --digest`"
                raise Problem(f"refs: {one_line(reference, 40)!r} is not in a recent digest; {cure}")
            for row in rows:
                quote = short_quote(row["quote"], self.names, MAX_QUOTE)  # the deny-list may have grown
                cited[row["id"]] = Signal({**row, "quote": quote, "outcome": outcomes.get(row["id"])})
        self.cleaned["refs"] = list(self._references)
        for name in self._named_signals():
            cited.setdefault(name, self.signals[name])
        return list(cited.values())


def overlap(quote: str, said: str) -> bool:
    short, long = sorted((_plain(quote), _plain(said)), key=len)
    return bool(short) and (short == long or (len(short) >= _TOO_SHORT_TO_PLACE and short in long))


def _plain(text: str) -> str:
    return text.casefold().strip(" .…\"'“”")


def notes_on_citations(draft: Draft) -> list[str]:
    """For the dialog: how often the cited words were said, and some of their other wordings."""
    notes = []
    if own := [signal for signal in draft.cited if signal.kind != COMMENT]:
        days = sorted(signal.at[:10] for signal in own)
        when = f"on {days[0]}" if days[0] == days[-1] else f"from {days[0]} to {days[-1]}"
        sessions = counted(len({signal.session for signal in own}), "session")
        times = "once" if len(own) == 1 else f"{len(own):,} times in {sessions}"
        notes.append(f"You asked for this {times}, {when}.")
    if in_review := asked_in_review(draft.project, draft.cited):
        notes.append(in_review)
    others = {signal.quote: signal.at[:10] for signal in draft.cited if signal.quote != draft.cleaned.get("quote")}
    for quote, day in list(others.items())[:_OTHER_WORDINGS]:
        notes.append(f'Also, on {day}: "{one_line(quote, 90)}"')
    return notes


def asked_in_review(project: Project, said: list[Signal]) -> str:
    """A sentence for a committed file: it links to a review comment and names no one."""
    comments = [signal for signal in said if signal.kind == COMMENT]
    if not comments:
        return ""
    pull_requests = counted(len({comment.session for comment in comments}), "pull request")
    sentence = f"Asked for in {counted(len(comments), 'review comment')} in {pull_requests}"
    if outsiders := sum(comment.is_outsiders for comment in comments):
        sentence += f" ({outsiders:,} from outside the team)"
    names = denied_names(project)
    for comment in sorted(comments, key=lambda comment: comment.is_outsiders):
        if comment.link and mask_names(comment.link, names) == comment.link:
            return f"{sentence}, such as <{comment.link}>."
    return f"{sentence}."
