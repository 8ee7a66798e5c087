"""Labels a prompt: the user's own phrases first, then the weighted sum of the cues in its prose."""

from __future__ import annotations

from functools import cache

from oncetold.clients.speech import ACCEPTED_PLAN, own_words
from oncetold.core.text import comparable, positions_of
from oncetold.scanning.cues import Passage, fold, languages_of, read_cues, read_rows, tokenize, tokens_per_word

HEAD, TAIL = 1500, 500  # people complain before a paste or after it
QUOTED = "quoted"  # takes the place of a quotation, so that a cue can still say "not <something>"

_FENCE = "```"
_MACHINE_STARTS = (
    *"><{}|│┃⎿✗✘×●⏺",
    *("$ ", "# ", "##", "#!", "//", "/*", "+ ", "++", "@@", "---", "==="),
    *("npm err", "npm warn", "traceback", 'file "', "e   ", "assert ", "uncaught ", "caused by"),
)
_LEVELS = ("ERROR", "WARN", "INFO", "DEBUG", "FATAL", "FAIL", "TRACE", "PASS")
_LOG_LABELS = ("error:", "warning:", "fatal:", "hint:", "exception:", "panic:", "remote:", "stderr:", "stdout:")
_PASTE_LEADS = (
    *("log", "logs", "output", "error", "errors", "trace", "traceback", "says", "saying", "prints", "printed"),
    *("message", "email", "e-mail", "mail", "ticket", "transcript"),
    *("translate", "summarize", "summarise", "proofread", "text", "reply"),
)
_SOMEONE_ELSES = ("this feedback", "this comment", "this review", "these comments", "review comment", "pr comment")
_QUOTES = (("[Image", "]"), "``", '""', "„“", "“”", "«»", "「」", "『』", "‘’")  # each an opener and a closer

_FIRST_WORDS, _LAST_WORDS = 130, 40
_OPENING, _CLOSING = 45, 15
_BURIED = 0.6  # in the middle of a long prompt a cue more often describes the task than the agent's work
_LONG = 70
_EXASPERATION = ("?!", "!?", "??", "!!!", "？？", "！！", "？！", ":(", ":/ ")

SIGNALS = ("rule", "retry", "correction")
# A prompt that is a signal is a correction, unless one of these families says more.
_KINDS = (("rule", ("standing", "convention")), ("retry", ("persisting", "lingering")))


def typed_lines(text: str) -> str:
    """The start and the end of the text, without fenced code, log lines and announced pastes."""
    kept: list[str] = []
    announced = pasting = False
    for line in _outside_fences(text).splitlines():
        if not line.strip():
            pasting = False
        elif announced or pasting:
            announced, pasting = False, True
        elif not _is_machine_line(line):
            line, announced = _before_paste(line)
            kept.append(line)
    return "\n".join(kept)


def without_quotes(text: str) -> str:
    for name in ("CLAUDE.md", "AGENTS.md"):  # cues name these
        text = text.replace(f"`{name}`", name)
    for marks in _QUOTES:
        text = _drop_between(text, marks[0], marks[1])
    return _drop_between(f" {text}", " '", "'")


def _outside_fences(text: str) -> str:
    text = text.replace("~~~", _FENCE)
    if len(text) <= HEAD + TAIL:
        return _unfenced(text)
    in_fence = text.count(_FENCE, 0, len(text) - TAIL) % 2
    tail = _unfenced(_FENCE * in_fence + text[-TAIL:])
    # The cut falls inside a line, which has then lost whatever marked it as a log.
    return _unfenced(text[:HEAD]) + "\n\n" + tail.split("\n", 1)[-1]


def _unfenced(text: str) -> str:
    return "\n>\n\n".join(text.split(_FENCE)[::2])


def _is_machine_line(line: str) -> bool:
    start = line.lstrip()[:40]
    if line.startswith(("    ", "\t")) or start.lower().startswith(_MACHINE_STARTS):
        return True
    if start.startswith("["):
        return not start.startswith(("[Image", "[Pasted"))
    first = start.split()[0]
    is_stamped = first[0].isdigit() and (":" in first[:-1] or first.count("-") > 1 or first.count("/") > 1)
    return is_stamped or start.startswith(_LEVELS) or line.rstrip().endswith(("{", ");"))


def _before_paste(line: str) -> tuple[str, bool]:
    """The line up to a paste such as "Error: ...", and whether it announces one on the lines below."""
    if ":" not in line:
        return line, False
    lead, _, rest = f"{line} ".partition(": ")
    if len(lead) < len(line) and _announces_paste(lead.lower()):
        return lead, not rest.strip()
    for label in _LOG_LABELS:
        at = line.lower().find(label)
        if at >= 0:
            line = line[: at + len(label)]
    return line, False


def _announces_paste(lead: str) -> bool:
    return lead.endswith(_SOMEONE_ELSES) or any(word in _PASTE_LEADS for word in lead.split()[-3:])


def _drop_between(text: str, opener: str, closer: str) -> str:
    kept: list[str] = []
    while True:
        before, _, rest = text.partition(opener)
        if closer not in rest:
            return f" {QUOTED} ".join([*kept, text])
        kept.append(before)
        text = rest.partition(closer)[2]
        if closer == "'" and text[:1].isalpha():  # that was an apostrophe inside the quotation
            text = text.split(closer, 1)[-1]


def find_features(lines: str, only: tuple[str, ...] = ()) -> dict[str, float]:
    """Each family found in `typed_lines`, with its strength, and the manner of writing."""
    text = without_quotes(lines)
    tokens = tokenize(fold(text))
    scale = tokens_per_word(tokens)
    features = _manner(text, len(tokens) // scale)
    if len(tokens) > (_FIRST_WORDS + _LAST_WORDS) * scale:
        tokens = [*tokens[: _FIRST_WORDS * scale], ".", *tokens[-_LAST_WORDS * scale :]]
    if not tokens:
        return features
    for language in languages_of(tokens):
        for family, strength in _families(tokens, language, scale, only).items():
            features[family] = max(strength, features.get(family, 0.0))
    return features


def _manner(text: str, length: int) -> dict[str, float]:
    shouted = [word for word in text.split() if word.isalpha() and word.isupper() and len(word) > 1]
    traits = {
        "long": length > _LONG,
        "shouting": len(shouted) >= max(3, length / 3) or "NOT" in shouted,
        "exclaiming": any(marks in text for marks in _EXASPERATION),
    }
    return {trait: 1.0 for trait, holds in traits.items() if holds}


def _families(tokens: list[str], language: str, scale: int, only: tuple[str, ...]) -> dict[str, float]:
    cues = dict(read_cues(language))
    passage = _prepare(tokens, cues, with_stems=language != "en")
    found = {}
    wanted = cues.keys() & only if only else cues.keys()
    for family in wanted:
        ends = 0
        for pattern in passage.candidates(cues[family]):
            ends |= passage.ends(pattern)
        if ends:
            is_prominent = ends % (1 << _OPENING * scale) or ends.bit_length() > passage.size - _CLOSING * scale
            found[family] = 1.0 if is_prominent else _BURIED
    return found


def _prepare(tokens: list[str], cues: dict[str, list[str]], with_stems: bool) -> Passage:
    """Applies the sections that say how to read the language, and takes them out of `cues`."""
    passage = Passage(_respelt(tokens, cues.pop("spellings", [])), with_stems)
    for line in cues.pop("classes", []):
        name, *words = line.split()
        passage.define(name, words)
    passage.skip_fillers(" ".join(cues.pop("fillers", [])).split())
    passage.hide_phrases(" ".join(cues.pop("idioms", [])).split())
    for pattern in passage.candidates(cues.pop("suppositions", [])):
        passage.hide_clauses_after(pattern)
    return passage


def _respelt(tokens: list[str], lines: list[str]) -> list[str]:
    pairs = " ".join(lines).replace("=", " ").split()
    spellings = dict(zip(pairs[::2], pairs[1::2]))
    return "_".join(spellings.get(token, token) for token in tokens).split("_")


def detect(
    prompt: str, first_turn: bool = False, after_denial: bool = False, cues: dict[str, list[str]] | None = None
) -> str:
    """One of correction, retry, rule, approval and none. `cues` are the user's own phrases for each."""
    words = own_words(prompt)
    if words.startswith(ACCEPTED_PLAN):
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
    if first_turn and "standing" not in features:
        return {**features, "first_turn": 1.0}
    return features


@cache
def read_weights() -> dict[str, float]:
    return {name: float(weight) for name, weight in read_rows("weights.txt")}


def score(features: dict[str, float], weights: dict[str, float]) -> float:
    """Above zero for a signal."""
    return weights["bias"] + sum(weights.get(name, 0.0) * strength for name, strength in features.items())


def _redirects(features: dict[str, float]) -> bool:
    is_steering = not features.keys().isdisjoint(("redirect", "prohibition", "contrast", "unwanted", "expectation"))
    return is_steering and features.keys().isdisjoint(("canned", "assent", "long"))


def _label_by_own_cues(lines: str, cues: dict[str, list[str]]) -> str | None:
    text = comparable(fold(lines))
    for label in ("none", *SIGNALS, "approval"):
        phrases = comparable(fold("\0".join(cues.get(label, ())))).split("\0")  # in one piece: there may be thousands
        if any(positions_of(phrase, text) for phrase in map(str.strip, phrases) if phrase in text):
            return label
    return None
