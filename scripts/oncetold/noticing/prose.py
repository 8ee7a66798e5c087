"""Keeps the sentences of a prompt and drops its code, logs and quotations, whose cues are somebody else's."""

from __future__ import annotations

HEAD, TAIL = 1500, 500  # people complain before a paste or after it
QUOTED = "quoted"  # stands in for a quotation, so that a cue can still say "not <something>"

_FENCE = "```"
_MACHINE_STARTS = (
    *(
        ">",
        "$ ",
        "# ",
        "##",
        "#!",
        "//",
        "/*",
        "<",
        "{",
        "}",
        "|",
        "+ ",
        "++",
        "@@",
        "---",
        "===",
        "│",
        "┃",
        "⎿",
        "✗",
        "✘",
        "×",
        "●",
        "⏺",
    ),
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
_QUOTES = (
    ("[Image", "]"),
    ("`", "`"),
    ('"', '"'),
    ("„", "“"),
    ("“", "”"),
    ("«", "»"),
    ("「", "」"),
    ("『", "』"),
    ("‘", "’"),
)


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
    for opener, closer in _QUOTES:
        if opener in text:
            text = _drop_between(text, opener, closer)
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
