"""Labels a prompt by a list of cues."""

from __future__ import annotations

from oncetold.noticing.speech import own_words

_CUES = {
    "none": ("no problem", "no worries"),
    "rule": ("from now on", "remember", "always use", "never", "for this week"),
    "retry": ("try again", "still fails", "still failing", "same error", "didn't work"),
    "correction": ("no,", "i meant", "that's wrong", "i told you", "again?!", "you wrote", "not what i asked"),
    "approval": ("that fixed it", "looks good", "perfect"),
}
_WRAP_UPS = ("that's all", "that's it for", "wrap up", "we're done", "done for today", "ship it", "good night")


def detect(
    prompt: str, first_turn: bool = False, after_denial: bool = False, cues: dict[str, list[str]] | None = None
) -> str:
    """One of correction, retry, rule, approval and none. `cues` are the user's own phrases for each."""
    text = own_words(prompt)[:2000].lower()
    for label, phrases in _CUES.items():
        if any(phrase.lower() in text for phrase in (*phrases, *(cues or {}).get(label, ()))):
            return label
    return "none"


def is_wrap_up(prompt: str) -> bool:
    return any(phrase in own_words(prompt)[-200:].lower() for phrase in _WRAP_UPS)
