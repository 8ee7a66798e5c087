"""What a draft may say of the prompts or review comments that it cites. Code does the counting."""

from __future__ import annotations

from collections.abc import Sequence

from oncetold.core.project import Project
from oncetold.core.text import counted
from oncetold.masking.names import mask_names
from oncetold.scanning.signals import COMMENT, References, Signal


def times_asked(said: list[Signal], names: Sequence[str]) -> list[str]:
    """A sentence for the user's own prompts, and one for review comments."""
    sentences = []
    if own := [signal for signal in said if signal.kind != COMMENT]:
        first, last = min(signal.at[:10] for signal in own), max(signal.at[:10] for signal in own)
        when = f"on {first}" if first == last else f"from {first} to {last}"
        sessions = counted(len({signal.session for signal in own}), "session")
        times = "once" if len(own) == 1 else f"{len(own):,} times in {sessions}"
        sentences.append(f"You asked for this {times}, {when}.")
    if in_review := asked_in_review(said, names):
        sentences.append(in_review)
    return sentences


def asked_in_review(said: list[Signal], names: Sequence[str]) -> str:
    """A sentence that counts the comments, links to one and names no one. Empty with none."""
    comments = [signal for signal in said if signal.kind == COMMENT]
    if not comments:
        return ""
    pull_requests = counted(len({comment.session for comment in comments}), "pull request")
    sentence = f"Asked for in {counted(len(comments), 'review comment')} in {pull_requests}"
    if outsiders := sum(comment.is_outsiders for comment in comments):
        sentence += f" ({outsiders:,} from outside the team)"
    for comment in sorted(comments, key=lambda comment: comment.is_outsiders):
        if comment.link and mask_names(comment.link, names) == comment.link:
            return f"{sentence}, such as <{comment.link}>."
    return f"{sentence}."


def reviewers(project: Project, references: Sequence[object]) -> list[str]:
    """The logins of those who wrote the cited comments, to be masked in the draft."""
    shown = References(project).signal_rows() if references else {}
    rows = [row for reference in references for row in shown.get(str(reference).strip().lower(), [])]
    return sorted({row["author"] for row in rows if row.get("author")})
