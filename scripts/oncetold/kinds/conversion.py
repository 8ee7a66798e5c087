"""The repair that converts a file to UTF-8. A library suggests the code page, and the user sees the result."""

from __future__ import annotations

from oncetold.base.codepages import CODE_PAGES, decoded, likely_code_pages
from oncetold.base.errors import Outside, Problem
from oncetold.base.fastjson import Row
from oncetold.base.textfile import TextFile, one_line
from oncetold.gate.changes.encoding import Convert, fingerprint
from oncetold.gate.proposal import Proposal
from oncetold.kinds.draft import Draft
from oncetold.policy.settings import deny_lists
from oncetold.recall.instructions import MEMORY_FILES, RULES_FILE
from oncetold.stores import homes

_HINT = "If the text in the question is garbled, propose again with the `encoding` whose reading makes sense."


def conversion(draft: Draft) -> Proposal | None:
    """Of the draft's `target`, or else of the first file that needs it. One at a time, as code pages may differ."""
    project = draft.project
    labels = [*deny_lists(project), *homes.lesson_files(project), RULES_FILE, *MEMORY_FILES, "AGENTS.md"]
    if draft.has("target"):
        labels = [draft.target("target")]
    for label in labels:
        try:
            data = project.read(label) or b""
        except Outside:
            continue
        if not TextFile(data).is_unicode:
            return _proposal(draft, label, data)
    if draft.has("target") or draft.has("encoding"):
        raise Problem("target: there is no such file in an older encoding, so nothing to convert")
    return None


def _proposal(draft: Draft, label: str, data: bytes) -> Proposal:
    name = draft.project.display(label)
    if b"\0" in data:
        raise Problem(f"target: {name} is not text; name a text file")
    code_page = draft.keep("encoding", draft.unmasked("encoding", 30, required=False).strip())
    likely = likely_code_pages(data)
    if not (code_page or likely):
        raise Problem(f"encoding: that of {name} cannot be told; give it, such as cp1251, or save the file as UTF-8")
    change = Convert(label, code_page or likely[0], fingerprint(data))
    proposal = Proposal("repair", "Convert this file to UTF-8?", f"converted {name}", [change], f"convert {label}")
    proposal.notes.append("Save only if this text reads right. If it does not, say which language it is in.")
    proposal.hints.update(readings=_readings(data, [*likely, *CODE_PAGES]), hint=_HINT)
    return proposal


def _readings(data: bytes, code_pages: list[str]) -> Row:
    """The longest line that is in doubt, in each code page that can read the file."""
    line = max([line for line in data.splitlines() if not TextFile(line).is_unicode], key=len, default=b"")
    readings = {}
    for code_page in code_pages:
        reading = decoded(line, code_page, "replace")
        if "\ufffd" not in reading:
            readings[code_page] = one_line(reading, 80)
    return readings
