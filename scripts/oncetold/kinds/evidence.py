"""Finds the moment that a draft's quote comes from, or the prompts of a digest that it cites."""

from __future__ import annotations

from oncetold.base.errors import Problem
from oncetold.base.ids import digest, random_id
from oncetold.base.textfile import counted, one_line
from oncetold.gate.proposal import Evidence
from oncetold.kinds.draft import Draft
from oncetold.masking import short_quote
from oncetold.parsers.words import same_topic, terms
from oncetold.stores.references import References
from oncetold.stores.sessions import current_session_id, session_notes
from oncetold.stores.signals import ACCEPTED, Signal, SignalLog

MAX_QUOTE = 300
_TOO_SHORT_TO_PLACE = 8
_OTHER_WORDINGS, _SHORT_QUOTE = 2, 90


def evidence_of(draft: Draft, required: bool = True) -> tuple[Evidence, list[Signal]]:
    """The evidence, and the open signals that the proposal will settle."""
    if draft.has("refs"):
        return _cited_evidence(draft)
    quote = draft.keep("quote", one_line(draft.text("quote", 20_000, required), MAX_QUOTE))
    known, session = SignalLog(draft.project).all(), current_session_id()
    signals = _named(draft, known)
    blunt = short_quote(draft.unmasked("quote", 20_000, required), draft.names, MAX_QUOTE)
    alike = [signal for signal in known if quote and _overlap(blunt, signal.quote)]
    alike.sort(key=lambda signal: (not signal.outcome, signal in signals, signal.session == session, signal.at))
    best = alike[-1] if alike else None
    if best and best.outcome and not (best.outcome == ACCEPTED and session in ("", best.session)):
        best = None  # said again in another session, where no hook caught it
    if best is None:
        occurrence = signals[0].id if signals else _moment(draft, quote, session)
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
    said = _cited(draft)
    days = sorted(signal.at[:10] for signal in said)
    when = f"on {days[0]}" if days[0] == days[-1] else f"from {days[0]} to {days[-1]}"
    if len(said) == 1:
        return [f"You asked for this once, {when}."]
    sessions = counted(len({signal.session for signal in said}), "session")
    notes = [f"You asked for this {len(said):,} times in {sessions}, {when}."]
    others = {signal.quote: signal.at[:10] for signal in said if signal.quote != draft.cleaned["quote"]}
    for quote, day in list(others.items())[:_OTHER_WORDINGS]:
        notes.append(f'Also, on {day}: "{one_line(quote, _SHORT_QUOTE)}"')
    return notes


def times_to_count(draft: Draft) -> int:
    """By how much a known lesson's count goes up. A cited prompt that has led to a yes is counted already."""
    if not draft.has("refs"):
        return 1
    times = len([signal for signal in _cited(draft) if signal.outcome != ACCEPTED])
    if not times:
        raise Problem("refs: these prompts are counted already; there is nothing to propose")
    return times


def _cited_evidence(draft: Draft) -> tuple[Evidence, list[Signal]]:
    """The quote is the first prompt cited, or the one that holds the draft's own `quote`."""
    said = _cited(draft)
    if all(signal.is_ruled_out for signal in said):
        raise Problem("refs: the user has declined or dismissed these prompts; leave this one out")
    wanted = short_quote(draft.unmasked("quote", 20_000, required=False), draft.names, MAX_QUOTE)
    lead = next((signal for signal in said if _overlap(wanted, signal.quote)), said[0])
    quote = draft.keep("quote", lead.quote)
    ids = [signal.id for signal in said]
    return Evidence(quote, lead.source != "agent", ids, lead.id, lead.source), said


def _cited(draft: Draft) -> list[Signal]:
    """A signal for each time that a cited prompt was said, and then any signals that the draft names."""
    shown, known = References(draft.project).signal_rows(), SignalLog(draft.project).all()
    outcomes = {signal.id: signal.outcome for signal in known}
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
    for signal in _named(draft, known):
        cited.setdefault(signal.id, signal)
    return list(cited.values())


def said_again(draft: Draft, signals: list[Signal]) -> list[str]:
    """The other open signals in which the user said the same in that session. One decision settles them all."""
    if not signals:
        return []
    topics = [(signal.session, set(terms(signal.quote))) for signal in signals]
    others = [other for other in SignalLog(draft.project).open() if other.is_users and other.kind != "approval"]
    return [
        other.id
        for other in others
        if any(other.session == session and same_topic(topic, set(terms(other.quote))) for session, topic in topics)
    ]


def _named(draft: Draft, known: list[Signal]) -> list[Signal]:
    open_signals = {signal.id: signal for signal in known if not signal.outcome}
    ids = list(dict.fromkeys(map(str, draft.items("signals"))))
    if unknown := [name for name in ids if name not in open_signals]:
        raise Problem(f"signals: {one_line(unknown[0], 40)!r} is not an open signal; `oncetold signals` lists them")
    if ids:
        draft.cleaned["signals"] = ids
    return [open_signals[name] for name in ids]


def _moment(draft: Draft, quote: str, session: str) -> str:
    """Words that no hook caught are one occurrence until the user speaks again."""
    turn = session_notes(draft.project, session).get("turn")
    return f"o-{digest(session, str(turn), _plain(quote))}" if turn else random_id("o")


def _overlap(quote: str, said: str) -> bool:
    short, long = sorted((_plain(quote), _plain(said)), key=len)
    return bool(short) and (short == long or (len(short) >= _TOO_SHORT_TO_PLACE and short in long))


def _plain(text: str) -> str:
    return text.casefold().strip(" .…\"'“”")
