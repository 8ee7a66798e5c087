"""Reads a draft's fields, checked and masked, and finds the evidence that it quotes."""

from __future__ import annotations

import difflib
import os
from collections.abc import Sequence
from functools import cache, cached_property

from oncetold.clients.detection import current_session_id
from oncetold.core import git
from oncetold.core.dates import day_from
from oncetold.core.errors import Problem
from oncetold.core.ids import digest, random_id
from oncetold.core.jsondata import Row
from oncetold.core.project import Project
from oncetold.core.state import session_notes
from oncetold.core.text import one_line, readable
from oncetold.core.words import same_topic, terms
from oncetold.lessons.library import Lesson, Library
from oncetold.masking.levels import mask, mask_credentials, short_quote
from oncetold.masking.names import denied_names, mask_names
from oncetold.masking.personal import details_in, holds
from oncetold.proposals.plan import checked_target
from oncetold.proposals.proposal import Evidence
from oncetold.scanning import citations
from oncetold.scanning.signals import ACCEPTED, References, Signal, SignalLog

MAX_ITEMS = 50
MAX_QUOTE = 300
_TOO_SHORT_TO_PLACE = 8
_OTHER_WORDINGS, _SHORT_QUOTE = 2, 90


class Draft:
    def __init__(self, project: Project, fields: Row) -> None:
        self.project = project
        self.fields = {name: value for name, value in fields.items() if value is not None}
        self.cleaned: Row = {}  # what was read, fit to be stored
        self._asked = {"kind", "quote", "keep"}
        self._kept: dict[str, None] = {}  # what stayed only because of `keep`, in order
        self._lines_holding = cache(lambda *details: git.lines_holding(project, list(details)))

    @cached_property
    def names(self) -> list[str]:
        """Those on the deny-list, and the reviewers whose comments the draft cites."""
        references = self.items("refs") if self.fields.get("refs") else []
        return [*denied_names(self.project), *citations.reviewers(self.project, references)]

    @cached_property
    def library(self) -> Library:
        return Library(self.project)

    @cached_property
    def signals(self) -> dict[str, Signal]:
        """All of the project's, open or not, by id."""
        return {signal.id: signal for signal in SignalLog(self.project).all()}

    def has(self, name: str) -> bool:
        self._asked.add(name)
        return self.fields.get(name) not in (None, "", [])

    def unmasked(self, name: str, limit: int = 500, required: bool = True) -> str:
        """For text that is checked in another way. The caller says what to `keep` of it."""
        value = self.fields[name] if self.has(name) else ""
        if not isinstance(value, str):
            raise Problem(f"{name}: must be text, not {type(value).__name__}")
        if required and not value.strip():
            raise Problem(f"{name}: missing; this kind of draft needs it")
        if len(value) > limit:
            raise Problem(f"{name}: too long at {len(value):,} characters; keep it within {limit:,}")
        return value

    def keep(self, name: str, value: str) -> str:
        if value:
            self.cleaned[name] = value
        return value

    def masked(self, text: str, known: str = "") -> str:
        """Hosts and addresses stay if committed files, the draft's `keep` list or the text `known` hold them."""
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
        items = self.items("keep")
        for item in items:
            if not isinstance(item, str) or not 0 < len(item) <= 300:
                raise Problem("keep: each item must be a host or an address, as it stands in the text")
            if mask_names(mask_credentials(item), self.names) != item:
                raise Problem("keep: a credential or a name on the deny-list is never stored; take it out of `keep`")
        if items:
            self.cleaned["keep"] = items
        return "\n".join(map(str, items))

    def masking_notes(self) -> list[str]:
        """For the dialog, so that nothing is unmasked on the agent's word alone."""
        if not (self._to_keep and self._kept):
            return []
        return [f"Left unmasked on request, for anyone who reads the file to see: {', '.join(self._kept)}"]

    def text(self, name: str, limit: int = 8000, required: bool = True) -> str:
        text = self.masked(readable(self.unmasked(name, limit, required))).strip()
        if required and not text:
            raise Problem(f"{name}: has no visible text")
        return self.keep(name, text)

    def line(self, name: str, limit: int = 600, required: bool = True) -> str:
        return self.keep(name, one_line(self.text(name, limit, required)))

    def choice(self, name: str, options: Sequence[str], default: str | None = None) -> str:
        value = self.unmasked(name, required=False).strip().lower()
        if value not in options and (value or default is None):
            raise Problem(f"{name}: {'must be' if value else 'missing; give'} one of {', '.join(options)}")
        return self.keep(name, value) or default or ""

    def items(self, name: str, required: bool = False) -> list[object]:
        value = self.fields[name] if self.has(name) else []
        if not isinstance(value, (list, str)) or (required and not value):
            raise Problem(f"{name}: must be a list{' with at least one item' if required else ''}")
        if isinstance(value, list) and len(value) > MAX_ITEMS:
            raise Problem(f"{name}: has {len(value)} items; keep it within {MAX_ITEMS}")
        return value if isinstance(value, list) else [value]

    def texts(self, name: str, required: bool = False, exact: bool = False) -> list[str]:
        """With `exact`, an item that masking would change is refused, since it would no longer do its job."""
        found = []
        for item in self.items(name, required):
            if not isinstance(item, str) or not readable(item).strip() or len(item) > 1000:
                raise Problem(f"{name}: each item must be text of 1 to 1,000 characters")
            found.append(self.masked(readable(item).strip()))
            if exact and found[-1] != readable(item).strip():
                raise Problem(f"{name}: {one_line(found[-1], 80)!r} holds a private value, which may not be stored")
        if found:
            self.cleaned[name] = found
        return list(dict.fromkeys(found))

    def lines(self, name: str, required: bool = False, exact: bool = False) -> list[str]:
        return [one_line(text) for text in self.texts(name, required, exact)]

    def number(self, name: str, default: int) -> int:
        value = self.fields[name] if self.has(name) else default
        if isinstance(value, str) and value.isdecimal() and len(value) < 10:  # as `review` reads an edited draft
            value = int(value)
        if type(value) is not int or value < 1:
            raise Problem(f"{name}: must be a whole number from 1 up")
        self.cleaned[name] = value
        return value

    def date(self, name: str) -> str:
        return self.keep(name, day_from(name, self.unmasked(name, required=False)))

    def lesson(self, name: str = "lesson") -> Lesson:
        return self.lesson_called(name, self.keep(name, self.unmasked(name)))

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


def evidence_of(draft: Draft, required: bool = True) -> tuple[Evidence, list[Signal]]:
    """The evidence, and the open signals that the proposal will settle."""
    if draft.has("refs"):
        return _cited_evidence(draft)
    quote = draft.keep("quote", one_line(draft.text("quote", 20_000, required), MAX_QUOTE))
    signals, session = _named(draft), current_session_id()
    blunt = short_quote(draft.unmasked("quote", 20_000, required), draft.names, MAX_QUOTE)
    alike = [signal for signal in draft.signals.values() if quote and overlap(blunt, signal.quote)]
    alike.sort(key=lambda signal: (not signal.outcome, signal in signals, signal.session == session, signal.at))
    best = alike[-1] if alike else None
    if best and best.outcome and not (best.outcome == ACCEPTED and session in ("", best.session)):
        best = None  # said again in another session, where no hook caught it
    if best is None:
        occurrence = signals[0].id if signals else _occurrence_of(draft, quote, session)
        return Evidence(quote, False, [signal.id for signal in signals], occurrence), signals
    if not best.outcome and best not in signals:
        signals.append(best)
    captured = best.source != "agent" and best.kind != "memory" and _plain(blunt) in _plain(best.quote)
    shown = draft.keep("quote", blunt if captured else quote)
    return Evidence(shown, captured, [signal.id for signal in signals], best.id, best.source), signals


def how_often(draft: Draft) -> list[str]:
    """For the dialog of a draft that cites a digest: what was counted, and some of the other wordings."""
    if "refs" not in draft.cleaned:
        return []
    said = cited_signals(draft)
    notes = citations.times_asked(said, denied_names(draft.project))
    others = {signal.quote: signal.at[:10] for signal in said if signal.quote != draft.cleaned["quote"]}
    for quote, day in list(others.items())[:_OTHER_WORDINGS]:
        notes.append(f'Also, on {day}: "{one_line(quote, _SHORT_QUOTE)}"')
    return notes


def _cited_evidence(draft: Draft) -> tuple[Evidence, list[Signal]]:
    """The quote is the first prompt cited, or the one that holds the draft's own `quote`."""
    said = cited_signals(draft)
    if all(signal.is_ruled_out for signal in said):
        raise Problem("refs: the user has declined or dismissed these prompts; leave this one out")
    wanted = short_quote(draft.unmasked("quote", 20_000, required=False), draft.names, MAX_QUOTE)
    lead = next((signal for signal in said if overlap(wanted, signal.quote)), said[0])
    quote = draft.keep("quote", lead.quote)
    ids = [signal.id for signal in said]
    return Evidence(quote, lead.source != "agent", ids, lead.id, lead.source), said


def cited_signals(draft: Draft) -> list[Signal]:
    """A signal for each time that a cited prompt was said, and then any signals that the draft names."""
    shown = References(draft.project).signal_rows()
    outcomes = {signal.id: signal.outcome for signal in draft.signals.values()}
    references = [str(item).strip().lower() for item in draft.items("refs")]
    cited = {}
    for reference in references:
        if not shown.get(reference):
            cure = "copy it from the start of a line of `oncetold scan --digest`"
            raise Problem(f"refs: {one_line(reference, 40)!r} is not in a recent digest; {cure}")
        for row in shown[reference]:
            quote = short_quote(row["quote"], draft.names, MAX_QUOTE)  # the deny-list may have grown since
            cited[row["id"]] = Signal({**row, "quote": quote, "outcome": outcomes.get(row["id"])})
    draft.cleaned["refs"] = references
    for signal in _named(draft):
        cited.setdefault(signal.id, signal)
    return list(cited.values())


def said_again(draft: Draft, signals: list[Signal]) -> list[str]:
    """The other open signals in which the user said the same in that session. One decision settles them all."""
    topics = [(signal.session, set(terms(signal.quote))) for signal in signals]
    others = [one for one in draft.signals.values() if one.is_users and one.kind != "approval" and not one.outcome]
    return [
        other.id
        for other in others
        if any(other.session == session and same_topic(topic, set(terms(other.quote))) for session, topic in topics)
    ]


def _named(draft: Draft) -> list[Signal]:
    open_signals = {signal.id: signal for signal in draft.signals.values() if not signal.outcome}
    ids = list(dict.fromkeys(map(str, draft.items("signals"))))
    if unknown := [name for name in ids if name not in open_signals]:
        raise Problem(f"signals: {one_line(unknown[0], 40)!r} is not an open signal; `oncetold signals` lists them")
    if ids:
        draft.cleaned["signals"] = ids
    return [open_signals[name] for name in ids]


def _occurrence_of(draft: Draft, quote: str, session: str) -> str:
    """Words that no hook caught are one occurrence until the user speaks again."""
    turn = session_notes(draft.project, session).get("turn")
    return f"o-{digest(session, str(turn), _plain(quote))}" if turn else random_id("o")


def overlap(quote: str, said: str) -> bool:
    short, long = sorted((_plain(quote), _plain(said)), key=len)
    return bool(short) and (short == long or (len(short) >= _TOO_SHORT_TO_PLACE and short in long))


def _plain(text: str) -> str:
    return text.casefold().strip(" .…\"'“”")
