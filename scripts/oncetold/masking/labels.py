"""What comes after a word such as "password", in many languages. It needs no `re`."""

from __future__ import annotations

from collections.abc import Iterator

from oncetold.masking.credentials import is_labelled_secret, is_set_literally, is_token
from oncetold.masking.rules import (
    COMMON,
    CREDENTIAL,
    FILLERS,
    HINTS,
    LINKS,
    MARKS,
    PASSWORDS,
    PHRASES,
    QUALIFIERS,
    UNSPACED_LINKS,
    Found,
    Span,
    cover_spans,
)
from oncetold.masking.shapes import (
    has_digit,
    has_inner_symbol,
    is_file_name,
    is_harmless,
    is_known_form,
    is_term,
    is_word_chain,
    looks_like_password,
    looks_like_token,
    mixes_case,
    segments,
)

REACH = 300  # characters after a label
LEAD = 50  # characters before it
LONG_WORD = 9
NEAR = 8  # words after a label
_NEAR_A_HINT = 4
_SHORTEST_CODE = 6
_EVERYDAY = ("pin", "salt", "sig", "signature", "license", "licence", "unlock", "alarm", "combination", "код", "código")
_HOLDS_A_SECRET = ("api_key", "api-key", "api key", "apikey", "client_secret", "_pass", "sessionid", "sessid")
_MAY_HOLD_A_SECRET = (
    *("token", "secret", "credential", "bearer", "authorization"),
    *("_key", "access key", "accesskey", "accountkey", "secret key"),
)
QUOTES = {'"': '"', "'": "'", "`": "`", "“": "”", "‘": "’", "«": "»", "„": "“", "「": "」", "『": "』"}
ASSIGNS = ":=>：＝"
VALUE_FOLLOWS = (
    "--password",
    "requirepass",
    "IDENTIFIED BY",
    "PASSWORD",
    "asło to",
    "alasana on",
    "pw",
    "pass is",
    ":",
)
WORD_ENDINGS = ("ed", "ing", "ly", "able", "ion", "ions", "ment", "ments", "ity", "ive", "ness", "less", "ance", "ence")
OFFERS = ("try", "it's", "its")
STOPS = ",;<>(){}，。、；" + '"`'
WORD_ENDS = STOPS + UNSPACED_LINKS + "=：＝ \t\r\n\xa0\u3000"


def mask_labelled(text: str, bluntly: bool = True) -> str:
    """Bluntly, even a plain word goes. Otherwise the value has to look like a secret."""
    lowered = text.replace("İ", "i").lower()  # the one letter that grows when lowered
    spans: list[Span] = []
    for labels in (PHRASES, PASSWORDS, HINTS):
        for start, end in _find_labels(text, lowered, labels):
            if _is_inside_id(text, start):
                continue
            if bluntly:
                spans += _any_values(text, end, labels)
            elif lowered[start:end] not in _EVERYDAY:
                spans += _odd_values(text, end, labels, lowered[start:end])
            if labels is PASSWORDS:
                leading = _secret_before(text, start)
                spans += [span for span in leading if bluntly or is_labelled_secret(Found(text, *span))]
    return cover_spans(text, sorted(spans), CREDENTIAL)


def _find_labels(text: str, lowered: str, labels: list[str]) -> Iterator[Span]:
    for label in labels:
        start = lowered.find(label)
        while start >= 0:
            end = start + len(label)
            is_ending = len(label) > 5 or not label.isascii() or not _is_inside_word(text, start)
            if is_ending and not (label.isascii() and _is_inside_word(text, end)):
                yield start, end
            start = lowered.find(label, end)


def _is_inside_id(text: str, index: int) -> bool:
    _, prefix, slug = text[max(index - REACH, 0) : index].rpartition("loop-")
    return bool(prefix) and text[index - 1] == "-" and f"a{slug}".replace("-", "").isalnum()


def _is_inside_word(text: str, index: int) -> bool:
    pair = text[max(index - 1, 0) : index + 1]
    return len(pair) == 2 and pair.isascii() and pair.isalpha() and not (pair[0].islower() and pair[1].isupper())


def _words_after(text: str, start: int, labels: list[str]) -> Iterator[tuple[Found, list[str], bool]]:
    """Each word near a label, with the words passed on the way and whether "is" or ":" announces it."""
    lead, end = text[max(start - LEAD, 0) : start], start
    passed: list[str] = []
    for first, last in _words(text, start):
        word, gap = text[first:last], text[end:first]
        assigned = any(map(gap.__contains__, ASSIGNS)) and (labels is not HINTS or passed in ([], ["value"]))
        announced = word != "value" and (assigned or (labels is PHRASES and "\n" in gap))
        if len(passed) == NEAR or (not assigned and _has_moved_on(gap, word, passed)):
            return
        is_last = text[last : last + 2] in ("", ".", ". ", ".\n", ", ") or text[last] in "\r\n"
        if labels is not HINTS and not announced and word != "value":
            announced = _announces(lead, passed, is_last) or _stands_out(lead, word, passed, is_last)
        yield Found(text, first, last), passed, announced
        passed.append(word.lower())
        end = last


def _any_values(text: str, start: int, labels: list[str]) -> Iterator[Span]:
    """Odd words near the label, and the word that is announced, however plain."""
    for found, _, announced in _words_after(text, start, labels):
        word = found.value
        if announced and (word in MARKS or not _is_common(word)):
            is_phrase = labels is PHRASES or (word not in MARKS and _is_word_list(text, found.end))
            yield found.start, _phrase_end(text, found.end) if is_phrase else found.end
            return
        if _is_odd(word, quoted=found.before[-1:] in QUOTES and labels is not HINTS):
            yield found.start, found.end


def _odd_values(text: str, start: int, labels: list[str], label: str) -> Iterator[Span]:
    """The nearer a word is to the label, and the surer the label, the less odd it has to look."""
    following = text[start : start + 2].lstrip("-/.+@")[:1]
    if (following.isascii() and following.isalnum()) or following == "}":
        return  # the label is part of a longer name or of a variable: password-reset, ${PASSWORD}
    lead = text[max(start - LEAD, 0) : start]
    is_sure = (labels is not HINTS and label not in ("secret", "cookie:")) or lead.lower().endswith("_pass")
    for found, passed, announced in _words_after(text, start, labels):
        if found.value in MARKS:
            return
        is_next = passed in ([], ["value"])
        is_said = announced and (is_next or passed[-1] in (*LINKS, *FILLERS, "is", "was", "be", "to"))
        is_a_count = found.value.isdigit() and len(found.value) < _SHORTEST_CODE
        if is_sure and (is_said or (is_next and has_digit(found.value) and not is_a_count)):
            is_secret = is_labelled_secret(found)
        elif label == "secret" and is_next and is_set_literally(found):
            is_secret = True
        elif is_next or passed == ["basic"] or passed[-1] in ("is", "was", "be"):
            is_secret = is_token(found) or _is_value_of(lead, found)
        else:
            is_secret = is_token(found) and (is_sure or len(passed) <= _NEAR_A_HINT)
        if is_secret:
            yield found.start, found.end


def _is_value_of(lead: str, found: Found) -> bool:
    """Right after a key's or a token's name, a value need not look random."""
    name, value = lead.lower(), found.value
    is_a_variable = value.isupper() and "_" in value
    is_a_type = is_term("".join(segments(value)[:2]))  # Uint8Array
    if is_a_variable or is_a_type or " " in value or value.startswith("--") or is_harmless(found):
        return False
    if name.endswith(_HOLDS_A_SECRET) or lead.endswith(("_KEY", "_TOKEN", "_SECRET")):
        return looks_like_password(value) or looks_like_token(value)
    return name.endswith(_MAY_HOLD_A_SECRET) and looks_like_token(value)


def _has_moved_on(gap: str, word: str, passed: list[str]) -> bool:
    """Whether a new line or sentence has begun, other than one such as "Try this" or "It's this"."""
    return (gap[:2] in (". ", "? ") and word.lower() not in (*OFFERS, "it")) or ("\n" in gap and bool(passed))


def _announces(lead: str, passed: list[str], is_last: bool) -> bool:
    """Whether the value comes now: after "password is" or "set the password to", but not "password form is"."""
    words = [word for word in passed if word not in FILLERS]
    if not words:
        return lead.endswith(VALUE_FOLLOWS)
    if words[-1] == "to":
        return any(verb in f"{lead} {words[0]}".lower() for verb in ("set", "chang", "updat", "rotat"))
    if words[-1] in ("is", "was", "are", "be", "been"):
        return len(words) == 1 or words[0] in QUALIFIERS or words[-2] == "it"
    return words[-1] in LINKS or (words[-1] in OFFERS and is_last)


def _stands_out(lead: str, word: str, passed: list[str], is_last: bool) -> bool:
    """A Latin word after a label in another script, or a long word that ends the line just after a label."""
    if "\u036f" < lead[-1] < "\u1e00" or _is_unspaced(lead[-1]):
        return word.isascii()
    return is_last and len(word) >= LONG_WORD and len(passed) <= 1


def _words(text: str, start: int) -> Iterator[Span]:
    """The words from `start` on. Quoted text is one word, and a change of script ends one."""
    stop = min(start + REACH, len(text))
    while start < stop:
        char = text[start]
        close = text.find(QUOTES[char], start + 1, stop) if _opens_quote(text, start) else -1
        if close > start + 1 and "\n" not in text[start:close]:
            yield start + 1, close - text.endswith("\\", start + 2, close)  # \"escaped\" quotes
            start = close + 1
        elif char.isspace() or char in ASSIGNS + STOPS + "].?|*\\" or char in QUOTES:
            start += 1
        else:
            end = _word_end(text, start, stop)
            yield start, end
            start = end


def _opens_quote(text: str, index: int) -> bool:
    before = text[max(index - 2, 0) : index].rstrip("\\")[-1:]
    return text[index] in QUOTES and not (before.isascii() and before.isalnum())


def _word_end(text: str, start: int, stop: int) -> int:
    unspaced, end = _is_unspaced(text[start]), start + 1
    if text[start] in UNSPACED_LINKS:
        return end
    while end < stop and not _ends_a_word(text, end) and _is_unspaced(text[end]) == unspaced:
        end += 1
    return start + max(len(text[start:end].rstrip(".?:'*\\]|")), 1)


def _ends_a_word(text: str, index: int) -> bool:
    """A password may hold a comma or a semicolon, but in a;b=c and a&b=c the next setting begins."""
    if text[index] not in ",;&":
        return text[index] in WORD_ENDS
    following = text[index + 1 : index + 30]
    name, assigned, _ = following.partition("=")
    return not following[:1].isalnum() or (bool(assigned) and name.replace(" ", "_").isidentifier())


def _is_unspaced(char: str) -> bool:
    return char >= "\u2e80"


def _is_common(word: str) -> bool:
    lowered = word.lower()
    if (
        lowered in COMMON
        or lowered in LINKS
        or lowered in FILLERS
        or len(word) < 3
        or _is_unspaced(word[0])
        or word.startswith(("${", "--"))
    ):
        return True
    return word.isalpha() and word.islower() and word.endswith(WORD_ENDINGS)


def _is_odd(word: str, quoted: bool) -> bool:
    if len(word) < 4 or any(map(word.__contains__, MARKS)) or is_file_name(word) or is_term(word):
        return False
    if has_digit(word):
        return not is_known_form(word) and not ("." in word and word.replace(".", "").lstrip("v").isdigit())
    return quoted or has_inner_symbol(word) or is_word_chain(word) or (len(word) >= 10 and mixes_case(word[1:]))


def _phrase_end(text: str, start: int) -> int:
    """The end of the sentence, or of the paragraph, since a list of words or codes may take several lines."""
    rest = text[start : start + REACH].partition("\n\n")[0]
    if "1. " not in text[max(start - LEAD, 0) : start]:
        rest = rest.partition(". ")[0]
    return start if rest[:1] in QUOTES.values() else start + len(rest.rstrip(". \r\n"))


def _is_word_list(text: str, start: int) -> bool:
    """Whether two more words follow that no sentence would put there, as in a password of several words."""
    words = text[start : start + REACH].partition("\n")[0].split(" ")[:3]
    return len(words) == 3 and not words[0] and all(word.isalnum() and not _is_common(word) for word in words[1:])


def _secret_before(text: str, end: int) -> Iterator[Span]:
    """The value in "use value as the password" and "value is my password"."""
    lead = text[max(end - REACH, 0) : end]
    for link in (" as the ", " as my ", " as ", " is the ", " is my ", " for the "):
        if lead.endswith(link):
            word = lead[: -len(link)].rpartition(" ")[2]
            if not _is_common(word) and (link != " for the " or _is_odd(word, quoted=False)):
                yield end - len(link) - len(word), end - len(link)
