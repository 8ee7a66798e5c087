"""Labels a prompt: the user's own phrases first, then the weighted sum of the cue families that it holds."""

from __future__ import annotations

from oncetold.noticing.features import find_features
from oncetold.noticing.languages import read_rows
from oncetold.noticing.prose import typed_lines
from oncetold.noticing.tokens import fold, is_unspaced
from oncetold.parsers.speech import own_words

SIGNALS = ("rule", "retry", "correction")
# A prompt that is a signal is a correction, unless one of these families says more.
_KINDS = (("rule", ("standing", "convention")), ("retry", ("persisting", "lingering")))
_ACCEPTED_PLAN = "Implement the following plan:"  # the client's words; the plan's "never" and "always" are the agent's


def detect(
    prompt: str, first_turn: bool = False, after_denial: bool = False, cues: dict[str, list[str]] | None = None
) -> str:
    """One of correction, retry, rule, approval and none. `cues` are the user's own phrases for each."""
    words = own_words(prompt)
    if words.startswith(_ACCEPTED_PLAN):
        return "none"
    lines = typed_lines(words)
    own_label = _label_by_own_cues(lines, cues) if cues else None
    if own_label:
        return own_label
    features = in_context(find_features(lines), first_turn)
    if score(features, read_weights()) > 0:
        return next((kind for kind, families in _KINDS if not features.keys().isdisjoint(families)), "correction")
    if after_denial and _redirects(features):
        return "correction"
    return "approval" if "praise" in features and "malfunction" not in features else "none"


def is_wrap_up(prompt: str) -> bool:
    """Whether the user is finishing up."""
    features = find_features(typed_lines(own_words(prompt)), only=("wrap_up", "carrying_on"))
    return "wrap_up" in features and "carrying_on" not in features


def in_context(features: dict[str, float], first_turn: bool) -> dict[str, float]:
    """A first prompt has nothing to correct, but it may well state a rule."""
    return {**features, "first_turn": 1.0} if first_turn and "standing" not in features else features


def read_weights() -> dict[str, float]:
    return {name: float(weight) for name, weight in read_rows("weights.txt")}


def score(features: dict[str, float], weights: dict[str, float]) -> float:
    """Above zero for a signal."""
    return weights["bias"] + sum([weights.get(name, 0.0) * strength for name, strength in features.items()])


def _redirects(features: dict[str, float]) -> bool:
    is_steering = not features.keys().isdisjoint(("redirect", "prohibition", "contrast", "unwanted", "expectation"))
    return is_steering and features.keys().isdisjoint(("canned", "assent", "long"))


def _label_by_own_cues(lines: str, cues: dict[str, list[str]]) -> str | None:
    text = f" {' '.join(fold(lines).split())} "
    for label in ("none", *SIGNALS, "approval"):
        phrases = " ".join(fold("\0".join(cues.get(label, ()))).split())  # in one piece: there may be thousands
        if any(_says(text, phrase.strip()) for phrase in set(phrases.split("\0"))):
            return label
    return None


def _says(text: str, phrase: str) -> bool:
    """Whether the phrase stands in the text as whole words."""
    if not phrase or phrase not in text:
        return False
    gaps = text.split(phrase)
    return any(
        not _joins(before[-1:] or phrase[-1], phrase[0]) and not _joins(phrase[-1], after[:1] or phrase[0])
        for before, after in zip(gaps, gaps[1:])
    )


def _joins(left: str, right: str) -> bool:
    return (left + right).isalnum() and not is_unspaced(max(left, right))
