"""The deny-list: reading it however people set it out, and finding its names in a text."""

from __future__ import annotations

import json
import os
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress

from oncetold.core import files
from oncetold.core.errors import Problem
from oncetold.core.project import LEARNINGS, PERSONAL, Project
from oncetold.core.settings import MAX_BYTES
from oncetold.core.text import HOW_TO_CONVERT, TextFile
from oncetold.masking.rules import CLIENT, Span, cover_spans, listed

_FILE_NAME = r"(?i)\.?(deny[ _.-]?(list|names)?|(block|black)[ _.-]?list)([ _.-].*)?(?<!\.sw.)(?<!\.tmp)"
_REFUSAL = "so its names cannot be masked and no text is stored"
_EXACTLY = "exactly: "  # before a JSON string, which is then one name whatever it holds
_BULLET = r"^[-*+•·–—>\s\ufeff]*(\d+[.)](?!\d)|[a-z][.)]\s)?\s*(\[[ xX]\]\s)?"
_COMMENT = r"^#|^//|\s#|(?<=\w\w)#\s|\s//|<!--"
_REMARK = r"[(（]|\s<|\s(?:--?|–|—)\s"
_BETWEEN_NAMES = r"""[,:;|=•→\t，、；：]|\s\s|(?<!\b\w)/|["']\s["']|\s(?:->|aka|a\.k\.a\.)\s"""
_WRAPPING = " \t\"'`“”‘’«»„*_|,;!@®™[]{}()（）<>/\\\ufeff"
_LEGAL_FORMS = listed(
    "ab ag aps asa bhd bv co company corp corporation ev gbr gmbh group holding holdings inc "
    "incorporated kft kg kk limited llc llp lp ltd ltda nv oy oyj plc pllc pte pty pvt sa sarl sas "
    "sdn se sl sp spa srl sro tbk ug a/s"
)
# Those that stand before a name, with titles, and those that no space parts from it.
_BEFORE_A_NAME = r"(?i)^(?:(?:the|dr|prof|mr|mrs|ms|pt|ооо|оао|пао|зао|ао|тов)\.?\s+)+"
_UNSPACED_LEGAL_FORMS = "株式会社|有限会社|合同会社|股份有限公司|有限责任公司|有限公司|주식회사|㈱"
_HEADINGS = listed("the name names client clients customer customers companies people")
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "Ä": "Ae", "Ö": "Oe", "Ü": "Ue"})

# Scripts that put no space after a name: Thai, Lao, Myanmar, Hangul letters, Khmer, CJK.
UNSPACED = ((0xE00, 0xEFF), (0x1000, 0x11FF), (0x1780, 0x17FF), (0x2E80, 0xFAFF), (0xFF66, 0xFFDC), (0x20000, 0x3FFFF))
_SEPARATORS = str.maketrans(dict.fromkeys("-‐‑–—_.,·・'’‘ʼ`´", " "))
_INVISIBLE = dict.fromkeys([*range(0x300, 0x370), 0xAD, 0x200B, 0x200E, 0x200F, 0xFEFF])  # accents too


def denied_names(project: Project) -> list[str]:
    """Raises if a list cannot be read: storing text without it would let the names through."""
    names = []
    for label in deny_lists(project):
        data, place = project.read(label, MAX_BYTES), project.display(label)
        if data is None and os.path.islink(project.path(label)):
            raise Problem(f"{place} is a broken link, {_REFUSAL}; mend or remove it")
        names += names_in(data or b"", place)
    return names


def deny_lists(project: Project) -> list[str]:
    """Each private/deny-list.txt, and any misnamed one, such as denylist.txt or "Deny List.md"."""
    homes = [PERSONAL, *(prefix + LEARNINGS for prefix in project.checkouts())]
    labels = [f"{home}/private/deny-list.txt" for home in homes]
    for folder in [*homes, *(f"{home}/private" for home in homes)]:
        names = files.names_if_readable(project.path(folder))
        near = [f"{folder}/{name}" for name in names if re.fullmatch(_FILE_NAME, name)]
        labels += [label for label in near if os.path.isfile(project.path(label))]
    return list(dict.fromkeys(labels))


def names_in(data: bytes, place: str) -> list[str]:
    file = TextFile(data)
    if "\0" in file.text or file.text.startswith("{\\rtf"):
        raise Problem(f"{place} is not plain text, {_REFUSAL}; save it as plain text in UTF-8")
    if not file.is_unicode:
        raise Problem(f"{place} is not in UTF-8, {_REFUSAL}; {HOW_TO_CONVERT}")
    return list(dict.fromkeys(name for line in file.text.splitlines() for name in _names_on(line)))


def line_for(name: str) -> str:
    """The line of a deny-list that holds this name and no other."""
    if name.isprintable() and _names_on(name) == [name]:
        return name
    return _EXACTLY + json.dumps(name, ensure_ascii=False)


def _names_on(line: str) -> list[str]:
    """The entry and the names in it: "Globex, Initech Inc. (clients)" gives both companies."""
    if line.startswith(_EXACTLY + '"'):
        with suppress(ValueError):
            return [json.loads(line.removeprefix(_EXACTLY))]
    entry = re.split(_COMMENT, re.sub(rf"{_BULLET}|https?://(www\.)?", "", line))[0]
    main, *remarks = re.split(_REMARK, entry)
    parts = [part for part in re.split(_BETWEEN_NAMES, main) if not re.fullmatch(r"\s*\d{1,4}\s*", part)]
    parts += [part for remark in remarks for part in re.split(_BETWEEN_NAMES, remark) if part != part.lower()]
    parts = [" ".join(part.split()).strip(_WRAPPING) for part in parts]
    names = [name.strip(_WRAPPING) for name in (entry, *parts, *(bare for part in parts for bare in _bare(part)))]
    names += [name.replace(" & ", " and ") for name in names]
    names += [name.translate(_UMLAUTS) for name in names]
    no_names = ["", *_LEGAL_FORMS, *_HEADINGS]
    return [name for name in dict.fromkeys(names) if re.sub(r"[^\w/]|_", "", name.lower()) not in no_names]


def _bare(name: str) -> list[str]:
    """The names without title, middle initial, domain ending or legal form, which ends one."""
    name = re.sub(_BEFORE_A_NAME, "", re.sub(_UNSPACED_LEGAL_FORMS, " ", name))
    name = re.sub(r"(?<=\w\w) [A-Z]\.(?= [A-Z]\w)", "", name)
    if domain := re.fullmatch(r"(?:www\.)?([\w-]{4,})\.[A-Za-z]{2,3}", name):
        return [domain[1]]
    words = name.split()
    ends = [at for at, word in enumerate(words) if at and word.lower().replace(".", "") in _LEGAL_FORMS]
    starts = [0, *(end + 1 for end in ends)]
    return [" ".join(words[start:end]) for start, end in zip(starts, ends or [len(words)])]


def mask_names(text: str, names: Sequence[str]) -> str:
    return cover_spans(text, _spans(names, text), CLIENT) if names else text


def spans_of(name: str, text: str) -> list[Span]:
    return _spans([name], text)


def _spans(names: Sequence[str], text: str) -> list[Span]:
    run_together = _fold(text)
    present = [(name, letters) for name in names if (letters := _fold(name)) and letters in run_together]
    if not present:
        return []
    folded, origins = _letters_of(text)
    spans = []
    for name, letters in present:
        at = -1
        while (at := folded.find(letters, at + 1)) >= 0:
            start, end = origins[at], origins[at + len(letters) - 1] + 1
            splits_a_character = origins[at + len(letters)] < end
            while "\u0300" <= text[end : end + 1] <= "\u036f":
                end += 1
            is_whole = not (splits_a_character or _joins(text, start) or _joins(text, end))
            if is_whole and _breaks(text[start:end].lower()) <= _breaks(name):  # "Notable" is not "not able"
                spans.append((start, end))
    return sorted(spans)


def _fold(text: str) -> str:
    """The text without its case, its accents and whatever parts its words."""
    text = text.translate(_SEPARATORS)
    if not text.isascii():
        # One at a time, because normalising a long run of accents takes quadratic time.
        text = "".join(unicodedata.normalize("NFKD", char) for char in text.replace("ı", "i"))
    return "".join(text.casefold().translate(_INVISIBLE).split())


def _letters_of(text: str) -> tuple[str, list[int]]:
    """The folded text, and where in `text` each of its characters, and its end, came from."""
    forms = {char: _fold(char) for char in set(text)}
    origins = [index for index, char in enumerate(text) for _ in forms[char]]
    return "".join(forms[char] for char in text), [*origins, len(text)]


def _breaks(name: str) -> set[int]:
    """After how many letters each word ends. Case marks an end too, as in AcmeCorp."""
    origins = _letters_of(name)[1][:-1]
    return {at for at, origin in enumerate(origins) if at and not _joins(name, origin)}


def _joins(text: str, index: int) -> bool:
    """Whether one word goes on across `index`. GlobexClient, IGlobex and globex2 are two each."""
    left, right = text[max(index - 1, 0) : index], text[index : index + 1]
    if not (_is_spaced_letter(left) and _is_spaced_letter(right)) or left.isdigit() != right.isdigit():
        return False
    starts_a_word = right.isupper() and (left.islower() or text[index + 1 : index + 2].islower())
    return not starts_a_word


def _is_spaced_letter(char: str) -> bool:
    is_letter = char.isalnum() or "\u0300" <= char <= "\u036f" or (bool(char) and ord(char) in _INVISIBLE)
    return is_letter and not any(low <= ord(char) <= high for low, high in UNSPACED)
