"""Turns text into the terms by which lessons, prompts and signals are compared."""

from __future__ import annotations

_SEPARATORS = dict.fromkeys(map(ord, '!"#$%&()*+,-./:;<=>?@[\\]^_`{|}~“”‘«»—–…¿¡。，、！？：；「」（）'), " ")
_SEPARATORS.update(dict.fromkeys(map(ord, "'’"), ""))
_STOP_WORDS = frozenset(
    """a about actually after again all already also always am an and any are as at be because been before being but by
    can cant could did didnt do does doesnt dont for from get go got had has have he her here him his how i id if ill im
    in instead into is isnt it its ive just keep let lets like me mean meant more much must my need never next no not now
    of off ok okay on once one only or other our out over please rather really remember said say she should so some still
    stop than that thats the their them then there these they this those time to told too up us use used uses using very
    want was way we were what whats when where which while who why will with without wont would wrong yes you your youre""".split()  # noqa: SIM905
)
_PLACEHOLDERS = ("[CREDENTIAL]", "[CONTACT]", "[SERVER_IP]", "[HOST]", "[USER]", "[CLIENT]")
_SUFFIXES = ("ations", "ation", "ings", "ing", "ies", "ied", "ers", "er", "ed", "es", "ly", "s")


def terms(text: str) -> list[str]:
    """Stems without stop words, in order. Chinese, Japanese and Korean come as pairs of characters."""
    for placeholder in _PLACEHOLDERS if "[" in text else ():
        text = text.replace(placeholder, " ")
    found = []
    for word in text.lower().translate(_SEPARATORS).split():
        if word.isascii() or max(word) < "\u2e80":
            if len(word) > 1 and word not in _STOP_WORDS and not word.isdigit():
                found.append(_stem(word))
        else:
            found += terms("".join([char if char < "\u2e80" else " " for char in word]))
            found += [a + b for a, b in zip(word, word[1:]) if min(a, b) >= "\u2e80"]
    return found


def likeness(first: set[str], second: set[str]) -> float:
    """The share of their terms that two texts have in common, from 0 to 1."""
    return 2 * len(first & second) / (len(first) + len(second)) if first and second else 0.0


def same_topic(first: set[str], second: set[str]) -> bool:
    return likeness(first, second) >= 0.5


def _stem(word: str) -> str:
    for suffix in _SUFFIXES if word.endswith(_SUFFIXES) and not word.endswith("ss") else ():
        if word.endswith(suffix) and len(word) - len(suffix) >= 3:
            word = word[: -len(suffix)]
            break
    if len(word) > 3 and (word[-1] in "ey" or word[-1] == word[-2]):
        return word[:-1]
    return word
