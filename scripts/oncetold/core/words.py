"""Turns text into the terms by which lessons, prompts and signals are compared."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import groupby
from unicodedata import normalize

_SEPARATORS = dict.fromkeys(map(ord, '!"#$%&()*+,-./:;<=>?@[\\]^_`{|}~“”„‘«»—–…→•·¿¡。、・「」『』【】《》'), " ")
_SEPARATORS.update(dict.fromkeys(map(ord, "'’"), ""))
_STOP_WORDS = frozenset(
    """a about actually after again all already also always am an and any are as at be because been before being but by
    can cant could did didnt do does doesnt doing dont for from get gets getting go goes going got had has have
    having he her here him his how i id if ill im in instead into is isnt it its ive just keep keeps let lets like
    me mean meant more much must my need needed needs never next no not now of off ok okay on once one only or other
    our out over please rather really remember said say says she should so some still stop than that thats the their
    them then there these they this those time times to told too up us use used uses using very want wanted wants
    was way we went were what whats when where which while who why will with without wont would wrong yes you your
    youre""".split()  # noqa: SIM905
)
_PLACEHOLDER = re.compile(r"\[(?:CREDENTIAL|CONTACT|SERVER_IP|HOST|USER|CLIENT)\]")
_IRREGULAR = dict(
    pair.split(">")
    for pair in """ran>run wrote>write written>write broke>break broken>break built>build made>make sent>send paid>pay
    bought>buy caught>catch threw>throw thrown>throw took>take taken>take gave>give given>give found>find kept>keep
    lost>lose hid>hide hidden>hide spelt>spell froze>freeze frozen>freeze woke>wake slept>sleep chose>choose
    overwrote>overwrite overwritten>overwrite rewrote>rewrite rewritten>rewrite indices>index apis>api uris>uri prs>pr
    menus>menu cookies>cookie emojis>emoji
    payment>pay payments>pay approval>approve removal>remove failure>fail failures>fail""".split()  # noqa: SIM905
)
_CONSONANTS = "bcdfghjklmnpqrstvwxz"
# An ending, what replaces it, and the letters that must be left before it.
_DERIVATIONS = (
    ("ization", "is", 3),
    ("isation", "is", 3),
    ("iz", "is", 3),
    ("yz", "ys", 3),
    ("ification", "ify", 3),
    ("allation", "al", 4),
    ("ation", "", 4),
    ("at", "", 4),
    ("tion", "t", 4),
    ("ssion", "ss", 4),
    ("ment", "", 5),
    ("our", "or", 3),
    ("ly", "", 5),
)
_UNCHANGED = frozenset(["production", "news", "https", "canvas", "alias", "format", "reformat", "redis", "pandas"])
_FIRST_CJK = "\u2e80"
_CHINESE_GRAMMAR = frozenset("的了是在我你他她它们們这這那请請把被和与與或吗嗎呢吧啊不别別也都就还還又很而给給")
_KOREAN_PARTICLES = frozenset("은는을를에의")


def terms(text: str) -> list[str]:
    """Stems without stop words, in order."""
    return [term for term in map(term_of, words(text)) if term]


def words(text: str) -> list[str]:
    """The words, in lower case and without accents. Unspaced text comes in word-sized pieces."""
    text = _PLACEHOLDER.sub(" ", text)
    text = text.lower() if text.isascii() else _folded(text)
    spaced = text.replace("c++", "cpp").replace("c#", "csharp").translate(_SEPARATORS).split()
    if text.isascii():
        return spaced
    found = []
    for word in spaced:
        if word.isascii() or max(word) < _FIRST_CJK:
            found.append(word)
        else:
            for script, run in groupby(word, _script_of):
                found += _pieces(script, "".join(run), word)
    return found


@lru_cache(maxsize=2**16)
def term_of(word: str) -> str:
    """The stem; empty for a stop word, and for a number that is no status code or port."""
    if word in _STOP_WORDS or (len(word) < 2 and word < _FIRST_CJK):
        return ""
    if word.isdigit():
        return word if 3 <= len(word) <= 4 else ""
    if word.isascii():
        return _stem(_IRREGULAR.get(word, word))
    if "а" <= word[0] <= "я":
        return word.rstrip("аеиоуыьэюя")[:5] or word
    return word


def likeness(first: set[str], second: set[str]) -> float:
    """The share of their terms that two texts have in common, from 0 to 1."""
    return 2 * len(first & second) / (len(first) + len(second)) if first and second else 0.0


def same_topic(first: set[str], second: set[str]) -> bool:
    return likeness(first, second) >= 0.5


def _stem(word: str) -> str:
    if word in _UNCHANGED:
        return word
    word = _uninflected(word)
    if len(word) > 3 and word[-1] == "e" and not _is_short(word[:-1]):
        word = word[:-1]
    if len(word) > 5 and word.endswith("ll"):
        return word[:-1]
    if word not in _UNCHANGED:
        for ending, replacement, least in _DERIVATIONS:
            if word.endswith(ending) and len(word) - len(ending) >= least:
                return word[: -len(ending)] + replacement
    return word


def _uninflected(word: str) -> str:
    if len(word) > 4 and word.endswith(("ies", "ied")):
        return word[:-3] + "y"
    if len(word) > 3 and word[-1] == "s" and word[-2] not in "sui":
        word = word[:-1]
    stem = word.removesuffix("ed") if word[-1] == "d" else word.removesuffix("ing")
    if stem == word or len(stem) < 3 or word.endswith("eed") or not stem.strip(_CONSONANTS):  # "speed", "string"
        return word
    if len(stem) > 3 and stem[-1] == stem[-2] and stem[-1] in "bdgmnprt":
        return stem[:-1]
    return stem + "e" if _is_short(stem) else stem


def _is_short(stem: str) -> bool:
    """One syllable, which a final e makes into another word: "plan" and "plane"."""
    rest = stem.lstrip(_CONSONANTS)
    return len(rest) == 2 and rest[1] in _CONSONANTS and rest[1] not in "wx"


def _folded(text: str) -> str:
    """Also makes full-width letters plain, and drops emoji."""
    kept = [char for char in normalize("NFKD", text).casefold() if not "\u0300" <= char <= "\u036f"]
    is_symbol = {char: char >= "\u2000" and not char.isalnum() and char not in "’\u3099\u309a" for char in set(kept)}
    return normalize("NFC", "".join(" " if is_symbol[char] else char for char in kept))


def _script_of(char: str) -> str:
    if char < _FIRST_CJK:
        return "letters"
    if "\u3040" <= char <= "\u30ff":
        return "hiragana" if char < "\u30a0" else "katakana"
    if "\uac00" <= char <= "\ud7af":
        return "hangul"
    return "grammar" if char in _CHINESE_GRAMMAR else "han"


def _pieces(script: str, run: str, word: str) -> list[str]:
    """Korean puts its endings after a stem of about two syllables. Japanese writes its own in hiragana."""
    if script == "letters":
        return [run]
    if script == "katakana":
        return [run.rstrip("ー")[:4] or run]
    if script == "hangul":
        stem = run[0] if run[1:] in _KOREAN_PARTICLES else run[:2]
        return [stem] if word.startswith(run) else []
    if script == "han" or (script == "hiragana" and run == word):
        return [run[at : at + 2] for at in range(max(1, len(run) - 1))]
    return []
