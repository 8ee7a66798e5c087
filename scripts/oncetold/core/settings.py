"""The project's settings over the user's own. Committed ones can only narrow what is allowed."""

from __future__ import annotations

from oncetold.core import jsondata
from oncetold.core.errors import Problem, explain
from oncetold.core.jsondata import Row
from oncetold.core.project import LEARNINGS, PERSONAL, Project
from oncetold.core.text import has_stray_bytes, readable

MAX_BYTES = 256 * 1024
_CUE_LABELS = ("correction", "retry", "rule", "approval", "none")
_SWITCHES = {"signals": "no signals are stored", "reviewer": "no model reviews a change"}  # when off
_SHAPES = {
    "signals": (bool, "true or false"),
    "reviewer": (bool, "true or false"),
    "cues": (dict, f"an object that maps {', '.join(_CUE_LABELS)} to lists of phrases"),
    "targets": (list, "a list of globs"),
    "code_home": (str, "a folder"),
    "notes_home": (str, "a folder"),
    "high_bar": (int, "a whole number"),
    "med_bar": (int, "a whole number"),
}


class Settings:
    """What cannot be read turns `signals` and `reviewer` off, as it may have been meant to."""

    def __init__(self, project: Project) -> None:
        self.problems: list[str] = []  # files or values that could not be used
        self.ignored: list[str] = []  # names that are no setting here
        personal, shared = both = self._load(project, PERSONAL), self._load(project, LEARNINGS)
        if shared.get("notes_home"):
            self.ignored.append("notes_home in the project's config.json (only personal settings may name it)")
        self.signals = all(layer.get("signals", True) for layer in both)
        self.reviewer = all(layer.get("reviewer", True) for layer in both)
        self.notes_home: str | None = personal.get("notes_home")
        self.targets: list[list[str]] = [layer["targets"] for layer in both if "targets" in layer]
        self.code_homes: list[str] = [layer["code_home"] for layer in both if "code_home" in layer]
        self.high_bar: int = (personal | shared).get("high_bar", 1)
        self.med_bar: int = (personal | shared).get("med_bar", 2)
        self.cues: dict[str, list[str]] = {}
        for layer in both:
            for label, phrases in layer.get("cues", {}).items():
                self.cues.setdefault(label, []).extend(phrases)

    def _load(self, project: Project, home: str) -> Row:
        place = project.display(f"{home}/config.json")
        try:
            text = project.read_text(f"{home}/config.json", MAX_BYTES)
            written = jsondata.loads(readable(text) if text.strip() else "{}")
        except (Problem, OSError) as error:
            return self._report(explain(error), *_SWITCHES)
        except ValueError as error:
            cure = "mend it: JSON takes straight double quotes, no comments, and no comma after a last item"
            return self._report(f"{place} is not JSON ({error}), so its settings are not used; {cure}", *_SWITCHES)
        if not isinstance(written, dict):
            return self._report(f"{place} is not a JSON object, so its settings are not used; mend it", *_SWITCHES)
        if has_stray_bytes(text):
            self._report(f"{place} is not in UTF-8, so some of its letters may read wrong; save it as UTF-8")
        usable: Row = {}
        off: Row = {}
        for name, value in {name.strip().lower(): value for name, value in written.items()}.items():
            switches = [switch for switch in _SWITCHES if switch[:5] in name]  # that it is, or may mean
            if name in _SHAPES and type(value) is _SHAPES[name][0] and _holds_only_text(value):
                usable[name] = _trimmed(value)
            elif name in _SHAPES:
                off |= self._report(f"{name} in {place} must be {_SHAPES[name][1]}", *switches)
            elif switches and value is False:
                off |= self._report(f"{name[:40]!r} in {place} is no setting; write {switches[0]!r}", switches[0])
            else:
                self.ignored.append(f"{name[:40]!r} in {place} (no such setting)")
        return usable | off

    def _report(self, problem: str, *switches: str) -> Row:
        """Records the problem, and returns the settings that turn these switches off."""
        if switches:
            problem += ". Until then, " + " and ".join(_SWITCHES[name] for name in switches)
        self.problems.append(problem)
        return dict.fromkeys(switches, False)


def _trimmed(value: object) -> object:
    if isinstance(value, list):
        return [_trimmed(item) for item in value]
    return value.strip() if isinstance(value, str) else value


def _holds_only_text(value: object) -> bool:
    if isinstance(value, dict):
        return all(k in _CUE_LABELS and isinstance(v, list) and _holds_only_text(v) for k, v in value.items())
    return not isinstance(value, list) or all(isinstance(item, str) for item in value)
