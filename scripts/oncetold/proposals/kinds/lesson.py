"""A new lesson, or more occurrences of known ones."""

from __future__ import annotations

import re

from oncetold.clients.protocol import current_session_id
from oncetold.core import dates
from oncetold.core.errors import Problem
from oncetold.core.jsondata import Row
from oncetold.core.project import LEARNINGS, PERSONAL
from oncetold.core.state import IGNORE_EVERYTHING, PRIVATE, session_notes
from oncetold.core.text import counted, one_line, readable
from oncetold.core.words import same_topic, terms
from oncetold.lessons import faults, history, homes
from oncetold.lessons.entries import LIVE, PREFIXES, PRIORITIES, escape, identity_of
from oncetold.lessons.library import Lesson, neighbours
from oncetold.lessons.tally import fields_of_a_count, id_of_this_turn
from oncetold.masking.levels import mask_credentials, short_quote
from oncetold.masking.names import spans_of
from oncetold.masking.rules import cover_spans
from oncetold.proposals.bookkeeping import is_counted, lagging_count
from oncetold.proposals.changes import Append, Change, Create
from oncetold.proposals.drafts import Draft, asked_in_review, overlap
from oncetold.proposals.entry_changes import Count, pointer_to
from oncetold.proposals.kinds.checks import WrittenRule, drafted_section, set_drafted_checks
from oncetold.proposals.kinds.revise import SCOPES, Revision, added_entry, provisional_id
from oncetold.proposals.proposal import Evidence, Proposal
from oncetold.proposals.templates import render
from oncetold.scanning.signals import ACCEPTED, Signal

KEY = re.compile(r"\w[\w-]*(?:\.\w[\w-]*){2}")
_SHORTEST_QUOTE = 12  # characters; shorter words in the details may be there by chance
_SOURCES = ("conversation", "error", "user_feedback")


class NewEntry:
    """A drafted lesson, as templates/entry.md.j2 takes it."""

    def __init__(self, draft: Draft, rule: WrittenRule | None = None) -> None:
        self.type = draft.choice("type", list(PREFIXES), "learning")
        self.id = provisional_id(self.type)
        self.summary = draft.line("summary", required=not rule)
        self.action = draft.line("action", 2000, required=not rule)
        self.more_fields: dict[str, str] = {}
        if rule:
            self.summary = self.summary or one_line(rule.text, 600)
            self.action = self.action or draft.line("instead", required=False) or self.summary
            self.more_fields.update(rule.fields)
        self.key = draft.keep("pattern_key", draft.unmasked("pattern_key", 120).strip("` ").lower())
        if draft.is_private_key(self.key):
            raise Problem("pattern_key: holds a private name or value; use a general word in its place")
        self.domain = self.key.partition(".")[0]
        self.priority = draft.choice("priority", PRIORITIES, "medium")
        self.source = draft.choice("source", _SOURCES, "error" if self.type == "error" else "user_feedback")
        self.area = [re.sub(r"[^\w ./-]", "", area) for area in _words(draft, "area")] or [self.domain]
        self.keywords = _words(draft, "keywords")
        self.trigger = draft.line("trigger", required=False)
        self.expires = draft.date("expires")
        self.details = draft.text("details", 20_000, required=False)
        self.error = draft.text("error", 20_000, required=False)
        self.reproduction = draft.text("reproduction", 20_000, required=False)
        self.count, self.first_seen = 1, dates.today()
        self.logged = self.checks = ""  # until it is known to be new
        self.see_also: list[str] = []

    def text(self, **changed: str) -> str:
        return render("entry.md.j2", **{**vars(self), **changed})


def _words(draft: Draft, name: str) -> list[str]:
    return [word.strip() for item in draft.lines(name) for word in item.split(",") if word.strip()]


def lesson(draft: Draft, at_root: bool = False) -> Proposal:
    """`at_root` keeps it in the project's own home even if its domain has a skill."""
    scope = draft.choice("scope", SCOPES, "")
    rule = WrittenRule(draft) if draft.has("enforces") else None
    entry = NewEntry(draft, rule)
    if rule:
        scope, evidence = rule.scope(scope), rule.evidence
    else:
        evidence = draft.evidence()
    related = [draft.lesson_called("see_also", name) for name in draft.lines("see_also")]
    old = draft.lesson("supersedes") if draft.has("supersedes") else None
    why = draft.line("reason", required=False)
    private = draft.keep("private", mask_credentials(readable(draft.unmasked("private", 4000, required=False))))

    known = _with_key(draft, entry, scope, old)
    if rule and known and known.live:
        return rule.for_a_known_lesson(draft, known)
    if known and not known.entry.is_expired:
        return _recurrence(draft, known, evidence)
    old = old or known
    if old:
        related.append(old)
        entry.more_fields["Supersedes"] = old.name
    entry.see_also = [other.name for other in related]
    home = LEARNINGS if at_root else project_home(draft, entry)
    if scope == "personal" or (not scope and old and old.personal):
        home = PERSONAL

    if rule:
        proposal = new_lesson(draft, home, entry, old)
        rule.present(proposal)
    else:
        without_quote = _add_evidence(draft, entry, evidence)
        proposal = new_lesson(draft, home, entry, old)
        proposal.evidence = evidence
        proposal.unquoted[entry.text()] = entry.text(details=without_quote)
    proposal.lessons += [other.entry.identity for other in related]
    if old:
        _supersede(Revision(draft, old), proposal, entry.id, why)
    if private:
        folder = f"{PERSONAL}/private" if home == PERSONAL else PRIVATE
        file = homes.FILES[entry.type].replace(".md", ".local.md")
        proposal.changes.append(Create(f"{folder}/.gitignore", IGNORE_EVERYTHING, if_taken="keep"))
        proposal.changes.append(Append(f"{folder}/{file}", f"\n## {entry.id}\n{private}\n"))
    return proposal


def project_home(draft: Draft, entry: NewEntry) -> str:
    skill = homes.domain_skill(draft.project, entry.domain)
    return f"{skill}/{LEARNINGS}" if skill else LEARNINGS


def _with_key(draft: Draft, entry: NewEntry, scope: str, superseded: Lesson | None) -> Lesson | None:
    """The lesson that has this key. With no scope, a personal one only if it says the same."""

    def counts(other: Lesson) -> bool:
        if scope:
            return other.personal == (scope == "personal")
        if superseded:
            return other.personal == superseded.personal
        return not other.personal or same_topic(set(terms(other.summary)), set(terms(entry.summary)))

    keyed = [other for other in draft.library.lessons if other.key == entry.key and other is not superseded]
    found = [other for other in keyed if other.entry.status != "archived" and counts(other)]
    if not superseded:
        return max(found, key=lambda other: other.live, default=None)
    if any(other.live for other in found):
        raise Problem(f"pattern_key: {found[0].name} has this key too; archive it first, or choose another key")
    return None


def _add_evidence(draft: Draft, entry: NewEntry, evidence: Evidence) -> str:
    """Gives the entry its count and its quote. Returns its details without the quote."""
    signals = draft.signals_of(evidence)
    said = [signal for signal in signals if signal.kind != "approval"]
    entry.count = max(1, len(said))
    entry.first_seen = min([entry.first_seen, *(signal.at[:10] for signal in said if signal.at)])
    evidence.signals = list(dict.fromkeys(evidence.signals + _said_again(draft, signals)))

    details = entry.details = f"{entry.details} {asked_in_review(draft.project, signals)}".strip()
    quoted, spans = f'"{evidence.quote}"', []
    if len(evidence.quote) >= _SHORTEST_QUOTE:
        spans = spans_of(evidence.whole_words, details)
    if not spans and quoted not in details:
        lead = "The user said" if entry.source == "user_feedback" else "Evidence"
        if evidence.source == "review":
            lead = "A reviewer wrote"
        gap = "\n" if "\n" in details else " "
        stop = "." if evidence.quote[-1].isalnum() else ""
        entry.details = f"{details}{gap}{lead}: {quoted}{stop}".strip()
    return cover_spans(details, spans, "…").replace(quoted, '"…"')


def _said_again(draft: Draft, signals: list[Signal]) -> list[str]:
    """The open signals in which the user said the same in that session."""
    topics = [(signal.session, set(terms(signal.quote))) for signal in signals]
    others = [one for one in draft.signals.values() if one.is_users and one.kind != "approval" and not one.outcome]
    return [
        other.id
        for other in others
        if any(other.session == session and same_topic(topic, set(terms(other.quote))) for session, topic in topics)
    ]


def new_lesson(draft: Draft, home: str, entry: NewEntry, superseded: Lesson | None = None) -> Proposal:
    """Gives the entry its time and its checks, and proposes it. The caller adds the evidence."""
    if not KEY.fullmatch(entry.key):
        raise Problem("pattern_key: must be domain.topic.aspect in lower case, such as web.packages.manager")
    namesakes = [other for other in draft.library.lessons if other.key == entry.key]
    # Key and time name a lesson for good, so two with one key never get the same second.
    taken = {other.entry.value("Logged") for other in namesakes}
    stamps = (dates.stamp(-ahead / dates.DAY) for ahead in range(len(taken) + 1))
    entry.logged = next(stamp for stamp in stamps if stamp not in taken)
    entry.checks = drafted_section(draft, entry.action)
    what = "lesson and its check" if entry.checks else "lesson"
    proposal = Proposal(
        kind="lesson",
        title=f"Save this personal {what}, for every project?" if home == PERSONAL else f"Save this {what}?",
        summary=f"{entry.id} {entry.summary}",
        changes=[added_entry(home, entry.type, entry.id, entry.text())],
        subject=f"lesson {home} {entry.key}",
        lessons=[identity_of(entry.key, entry.logged)],
    )

    others = [other for other in draft.library.in_force if other is not superseded]
    notes = faults.conflict_notes(others, entry.summary, entry.action, entry.checks, is_personal=home == PERSONAL)
    close = neighbours(others, entry.key, set(terms(" ".join([entry.summary, *entry.keywords]))))
    for other in close:
        resembles = f'Resembles {other.name} ({other.key}): "{one_line(other.summary, 120)}"'
        notes.append(f"{resembles} {_rule_note(draft, other)}".strip())
    for other in namesakes:
        if other.entry.status == "archived":
            notes.append(f"{other.name} had this key and was archived: {other.entry.value('Archived')}")
    proposal.notes += notes
    if close:
        hint = "If one is the same lesson, propose again with its key. If one is reversed, add `supersedes`."
        proposal.hints.update(similar=list(map(_described, close)), hint=hint)
    return proposal


def _rule_note(draft: Draft, other: Lesson) -> str:
    targets = ", ".join(map(draft.project.display, other.entry.values("Promoted-To")))
    return f"{other.name} is a rule in {targets}; check that the two agree." if targets else ""


def _described(other: Lesson) -> Row:
    return {"id": other.name, "pattern_key": other.key, "summary": other.summary, "status": other.entry.status}


def _supersede(revision: Revision, proposal: Proposal, new_id: str, why: str) -> None:
    draft, old = revision.draft, revision.lesson
    if old.entry.status == "archived":
        raise Problem(f"supersedes: {old.name} is archived already; leave the field out")
    reason = f"superseded by {new_id}"
    if history.may_quote(draft.project, proposal.changes[0].path, into=old.label):
        proposal.unquoted[escape(f"{reason}: {proposal.evidence.quote}")] = reason
        reason += f": {why or proposal.evidence.quote}"
    revision.add_to_field("See Also", new_id)
    revision.archive(reason)
    proposal.title = f"Replace {old.name} with this lesson?"
    proposal.changes[:0] = revision.changes  # first, since the old lesson may hold the key
    proposal.notes[:0] = revision.notes
    if old.checks and not draft.has("checks"):
        proposal.hints["afterwards"] = "The old lesson's checks go too. If the new lesson needs one, offer it."


def recur(draft: Draft) -> Proposal:
    return _recurrence(draft, draft.lesson(), draft.evidence())


def _recurrence(draft: Draft, known: Lesson, evidence: Evidence) -> Proposal:
    if known.entry.status == "archived":
        raise Problem(f"lesson: {known.name} is archived; propose a new lesson if it holds again")
    revision = Revision(draft, known)
    if known.entry.status not in (*LIVE, "implemented", "wont_fix"):
        revision.activate()
    if known.entry.is_expired:
        revision.notes.append(f"It expired on {known.entry.expires}, and does not load until that date is changed.")
    revision.changes.append(_count_again(draft, known, evidence))
    question = "Count it again, and enforce it?" if set_drafted_checks(revision) else "Count it again?"
    if note := _rule_note(draft, known):
        revision.notes.append(note)
    proposal = revision.proposal("recur", f"This has come up before. {question}", "came up again")
    proposal.evidence = evidence
    proposal.subject += evidence.occurrence if evidence.signals else evidence.quote
    hint = "This key is known, so only its count goes up. If the user reversed it, propose again with `supersedes`."
    proposal.hints.update(existing=_described(known), hint=hint)
    return proposal


def _count_again(draft: Draft, lesson: Lesson, evidence: Evidence) -> Count:
    """Raises the count. It names the noted repeats that it covers, so that none counts twice."""
    identity, tally = lesson.entry.identity, draft.library.tally
    if draft.cited:
        said = [signal for signal in draft.cited if signal.outcome != ACCEPTED]  # or it is counted
        times, sessions, covered = [signal.at for signal in said], [signal.session for signal in said], []
        for repeat in tally.noted(identity):  # a digest has no turns, so any prompt of its session will do
            if repeat.session in sessions:
                sessions.remove(repeat.session)
                covered.append(repeat.id)
    else:
        signal = draft.signals.get(evidence.occurrence)
        times, covered = [signal.at if signal else dates.stamp()], _repeat_of_the_quote(draft, identity, evidence)
    written = {repeat.id for repeat in tally.noted(identity) if repeat not in tally.unwritten(identity)}
    step = len(times) - len(written.intersection(covered))
    if step < 1 or is_counted(draft.library.history, identity, evidence):
        field = "refs" if draft.cited else "quote"
        raise Problem(f"{field}: this occurrence is counted in {lesson.name} already; there is nothing to propose")
    new = [name for name in covered if name not in written]
    pointer = {**pointer_to(lesson.entry), **fields_of_a_count(draft.project, new, times[:step])}
    return Count(lesson.label, pointer, step, dates.today())


def _repeat_of_the_quote(draft: Draft, identity: str, evidence: Evidence) -> list[str]:
    """The id of the repeat that was noted for these words, or else this turn's, if any."""
    tally = draft.library.tally
    session, noted = current_session_id(), tally.noted(identity)
    for repeat in noted:
        if repeat.signal == evidence.occurrence != "":
            return [repeat.id]
    signal = draft.signals.get(evidence.occurrence)
    turn = str(session_notes(draft.project, session).get("turn"))
    if signal and (signal.session, signal.turn) != (session, turn):
        return []  # an earlier prompt, of which there is no note
    this_turn = id_of_this_turn(draft.project, session, identity)
    if this_turn in [repeat.id for repeat in noted]:
        return [this_turn]
    quote = short_quote(evidence.quote, draft.names)
    same_words = [repeat.id for repeat in noted if repeat.session == session and overlap(quote, repeat.quote)]
    if same_words and not signal:
        return same_words[-1:]
    if this_turn and not tally.is_in_the_file(this_turn):
        return [this_turn]
    return []


def repeats(draft: Draft) -> Proposal:
    """One dialog for every lesson whose count lags."""
    changes: list[Change] = []
    identities, notes, total = [], [], 0
    for lesson in draft.library.lessons:
        if count := lagging_count(draft.library, lesson, apart_from=[]):
            changes.append(count)
            identities.append(lesson.entry.identity)
            total += count.step
            last = draft.library.tally.unwritten(lesson.entry.identity)[-1]
            words = f': "{one_line(short_quote(last.quote, draft.names), 80)}"' if last.quote else "."
            notes.append(f"{lesson.name} was last repeated on {last.at[:10]}, as the agent reported{words}")
    if not changes:
        raise Problem("kind: every noted repeat is in its lesson's count already; there is nothing to propose")
    title = f"You had to ask again. Add {counted(total, 'repeat')} to the counts in the lesson files?"
    summary = f"{counted(total, 'repeat')} counted"
    return Proposal("recur", title, summary, changes, "repeats", lessons=identities, notes=notes)
