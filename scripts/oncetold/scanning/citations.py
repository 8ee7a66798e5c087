"""What a draft may say of the prompts or review comments that it cites. Code counts them; the agent only chooses."""

from __future__ import annotations

from collections.abc import Sequence

from oncetold.core.jsondata import string
from oncetold.core.project import Project
from oncetold.core.text import counted
from oncetold.masking.names import mask_names
from oncetold.scanning.signals import COMMENT, OUTSIDER, References, Signal


def times_asked(said: list[Signal], names: Sequence[str]) -> list[str]:
    """A sentence for the user's own prompts, and one for review comments."""
    own = [signal for signal in said if signal.kind != COMMENT]
    sentences = []
    if len(own) == 1:
        sentences.append(f"You asked for this once, {_when(own)}.")
    elif own:
        sentences.append(f"You asked for this {len(own):,} times in {counted(_places(own), 'session')}, {_when(own)}.")
    if in_review := asked_in_review(said, names):
        sentences.append(in_review)
    return sentences


def asked_in_review(said: list[Signal], names: Sequence[str]) -> str:
    """Fit for a committed file: it links to a comment and names no one. Empty if no review comment is cited."""
    comments = [signal for signal in said if signal.kind == COMMENT]
    if not comments:
        return ""
    sentence = (
        f"Asked for in {counted(len(comments), 'review comment')} in {counted(_places(comments), 'pull request')}"
    )
    if outsiders := sum(map(_is_outsiders, comments)):
        sentence += f" ({outsiders:,} from outside the team)"
    links = [string(comment.row.get("link")) for comment in sorted(comments, key=_is_outsiders)]
    public = [link for link in links if link and mask_names(link, names) == link]
    if not public:
        return f"{sentence}."
    return f"{sentence}, such as <{public[0]}>."


def reviewers(project: Project, references: Sequence[object]) -> list[str]:
    """The logins of those who wrote the cited comments, to be masked in the draft."""
    if not references:
        return []
    shown = References(project).signal_rows()
    rows = [row for reference in references for row in shown.get(str(reference).strip().lower(), [])]
    return sorted({row["author"] for row in rows if row.get("author")})


def _is_outsiders(comment: Signal) -> bool:
    return comment.row.get("standing") == OUTSIDER


def _places(said: list[Signal]) -> int:
    return len({signal.session for signal in said})


def _when(said: list[Signal]) -> str:
    days = sorted(signal.at[:10] for signal in said)
    if days[0] == days[-1]:
        return f"on {days[0]}"
    return f"from {days[0]} to {days[-1]}"
