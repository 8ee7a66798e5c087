"""Whether the user has asked for something, as far as its words and their place in the sentence can tell."""

from __future__ import annotations

from collections.abc import Sequence

from oncetold.clients.speech import own_words, persons_text
from oncetold.core.text import comparable, positions_of

_MAX_LENGTH = 20_000
_MAX_MENTIONS = 5  # of one word in one clause
_QUOTES = {'"': '"', "“": "”", "„": "“", "«": "»", "「": "」", "`": "`", "'": "'", "‘": "'"}
_BEFORE_A_COMMAND = ("run", "do", "execute", "just", "then", "and", "please", "now")
_SENTENCE_ENDS = (". ", "! ", "? ", "。", "！", "？")
_CLAUSE_ENDS = (",", ";", ": ", " - ", " -- ", "—", "–", "，", " but ", "(", ")")
_NEGATIONS = frozenset(
    "no not never dont doesnt didnt cant cannot wont shouldnt without nor neither "  # noqa: SIM905
    "nicht kein keine nie ne nunca sin não non не нет nope nah".split()
)
_PUTTING_OFF = ("skip", "avoid", "wait")  # these end at an "and", as a negation does not
_UNSPACED_NEGATIONS = ("不", "别", "勿", "ない")
_NOT_FOR_THE_AGENT = (" i'll ", " ill ", " i will ", " let me ", " i'm going to ", " hold off ")
_STILL_A_REQUEST = ("don't forget", "dont forget", "do not forget", "why not", "why don't you")
_POLITE = ("can you", "could you", "would you", "will you", "can u ", "please", "pls", "plz")
_QUESTION_OPENERS = ("why", "did", "who", "what", "what's", "which")
_YES = frozenset(
    "y yes yep yeah yup ya ok okay k sure proceed continue lgtm agreed approved alright fine great "  # noqa: SIM905
    "perfect absolutely definitely ja oui si sí sim да はい 好 好的 可以 👍".split()
)
_ALSO_A_YES = ("do it", "do that", "do so", "do both", "go", "go on", "good")
_OPENS_A_YES = ("go ahead", "go for it")
_MAX_WORDS_OF_A_YES = 5
_PUNCTUATION = str.maketrans(dict.fromkeys(',.;:!?-—–"*()。，！', " "))


def typed_in(prompt: str) -> str:
    """A slash command's name counts too. Empty if no person wrote the prompt."""
    return own_words(prompt) or own_words(persons_text(prompt).removeprefix("/"))


class Request:
    def __init__(self, typed: str) -> None:
        if len(typed) > _MAX_LENGTH:
            typed = f"{typed[: _MAX_LENGTH // 2]}\n{typed[-_MAX_LENGTH // 2 :]}"
        self._typed = typed

    def asks_for(self, words: Sequence[str]) -> bool:
        everything = comparable(self._typed)
        words = [word for word in map(comparable, words) if word in everything]
        sentences = _sentences(_unquoted(_own_lines(self._typed))) if words else []
        return any(_asks(clause, word) for clause in _clauses_of_requests(sentences) for word in words)

    @property
    def is_a_yes(self) -> bool:
        text = comparable(self._typed[:200])
        words = text.translate(_PUNCTUATION).split()
        if len(words) > _MAX_WORDS_OF_A_YES or "?" in text or _is_negated(" ".join(words)):
            return False
        if words in (["please"], ["please", "do"]) or not _YES.isdisjoint(words):
            return True
        rest = " ".join([word for word in words if word not in ("please", "thanks")])
        return rest.startswith(_OPENS_A_YES) or any(f" {rest}".endswith(f" {phrase}") for phrase in _ALSO_A_YES)


def offers(message: str, words: Sequence[str]) -> bool:
    """Whether a question in the agent's message holds one of the words."""
    questions = [sentence for sentence in _sentences(_own_lines(message[-_MAX_LENGTH:])) if _is_a_question(sentence)]
    return any(positions_of(comparable(word), question) for question in questions for word in words)


def _own_lines(text: str) -> list[str]:
    unfenced = "\n".join(text.split("```")[::2])
    return [comparable(line) for line in unfenced.splitlines() if not line.lstrip().startswith(">")]


def _unquoted(lines: list[str]) -> list[str]:
    text = "\n".join(lines)
    kept = []
    at = 0
    while at < len(text):
        end = _end_of_a_quote(text, at)
        is_a_command = text[at] == "`" and text[max(0, at - 10) : at].rstrip().endswith(_BEFORE_A_COMMAND)
        if end < 0:
            kept.append(text[at])
        elif is_a_command:
            kept.append(text[at + 1 : end])
        at = max(at, end) + 1
    return "".join(kept).split("\n")


def _end_of_a_quote(text: str, at: int) -> int:
    """Negative if none opens here. An apostrophe neither opens nor closes one."""
    closer = _QUOTES.get(text[at])
    if closer is None or (closer == "'" and text[at - 1 : at].isalnum()):
        return -1
    end = text.find(closer, at + 1)
    while closer == "'" and end >= 0 and text[end + 1 : end + 2].isalnum():
        end = text.find(closer, end + 1)
    return end


def _sentences(lines: list[str]) -> list[str]:
    text = "\n".join(lines)
    for end in _SENTENCE_ENDS:
        text = text.replace(end, end + "\n")
    return [sentence.strip() for sentence in text.split("\n")]


def _is_a_question(sentence: str) -> bool:
    return sentence.rstrip("!*_)\"' ").endswith(("?", "？"))


def _clauses_of_requests(sentences: list[str]) -> list[str]:
    clauses = []
    for sentence in sentences:
        is_polite = any(phrase in sentence for phrase in (*_POLITE, *_STILL_A_REQUEST))
        if _is_a_question(sentence) and not is_polite:
            continue
        for end in _CLAUSE_ENDS:
            sentence = sentence.replace(end, "\n")
        clauses += [c for c in sentence.split("\n") if is_polite or c.partition(" ")[0] not in _QUESTION_OPENERS]
    return clauses


def _asks(clause: str, word: str) -> bool:
    for phrase in _STILL_A_REQUEST:
        clause = clause.replace(phrase, "")
    for at in positions_of(word, clause)[:_MAX_MENTIONS]:
        before = f" {clause[:at]} ".replace(" let me know ", " ")
        is_for_the_agent = not any(sign in before for sign in _NOT_FOR_THE_AGENT)
        if is_for_the_agent and not _is_negated(before.replace(" so ", " then ").rpartition(" then ")[2]):
            return True
    return False


def _is_negated(text: str) -> bool:
    words = text.replace("-", "_").translate(_PUNCTUATION).split()  # "no-op" and "--no-edit" deny nothing
    if any(word in _NEGATIONS or word.endswith("n't") for word in words):
        return True
    if any(word in _PUTTING_OFF for word in f" {' '.join(words)} ".rpartition(" and ")[2].split()):
        return True
    return any(sign in text for sign in _UNSPACED_NEGATIONS)
