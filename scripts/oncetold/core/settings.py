"""The project's settings over the user's own. Committed ones can only narrow: none weakens masking or reaches out."""

from __future__ import annotations

from oncetold.core import jsondata
from oncetold.core.errors import Problem, explain
from oncetold.core.jsondata import Row
from oncetold.core.project import LEARNINGS, PERSONAL, Project

MAX_BYTES = 256 * 1024
_CUE_LABELS = ("correction", "retry", "rule", "approval", "none")
_SHAPES = {
    "signals": (bool, "true or false"),
    "cues": (dict, f"an object that maps {', '.join(_CUE_LABELS)} to lists of phrases"),
    "targets": (list, "a list of globs"),
    "code_home": (str, "a folder"),
    "notes_home": (str, "a folder"),
    "high_bar": (int, "a whole number"),
    "med_bar": (int, "a whole number"),
}


class Settings:
    def __init__(self, project: Project) -> None:
        self.problems: list[str] = []  # files or values that could not be used
        self.ignored: list[str] = []  # names that are no setting here
        self._may_forbid_signals = False
        personal, shared = self._load(project, PERSONAL), self._load(project, LEARNINGS)
        if shared.pop("notes_home", None):
            self.ignored.append("notes_home in the project's config.json (only personal settings may name it)")
        both = (personal, shared)
        self.signals: bool = all(layer.get("signals", True) for layer in both) and not self._may_forbid_signals
        self.notes_home: str | None = personal.get("notes_home")
        self.targets: list[list[str]] = [layer["targets"] for layer in both if "targets" in layer]
        self.code_homes: list[str] = [layer["code_home"] for layer in both if "code_home" in layer]
        self.high_bar: int = {**personal, **shared}.get("high_bar", 1)
        self.med_bar: int = {**personal, **shared}.get("med_bar", 2)
        self.cues: dict[str, list[str]] = {}
        for layer in both:
            for label, phrases in layer.get("cues", {}).items():
                self.cues.setdefault(label, []).extend(phrases)

    def _load(self, project: Project, home: str) -> Row:
        place = project.display(f"{home}/config.json")
        try:
            written = jsondata.loads(project.read_text(f"{home}/config.json", MAX_BYTES).strip() or "{}")
        except (Problem, OSError) as error:
            self._stop_signals(explain(error))
            return {}
        except ValueError:
            written = None
        if not isinstance(written, dict):
            self._stop_signals(f"{place} is not a JSON object, so its settings are not used; mend or remove it")
            return {}
        return {name.lower(): value for name, value in written.items() if self._usable(name.lower(), value, place)}

    def _stop_signals(self, problem: str) -> None:
        """What cannot be read may have been meant to switch them off."""
        self._may_forbid_signals = True
        self.problems.append(f"{problem}. Until then, no signals are stored")

    def _usable(self, name: str, value: object, place: str) -> bool:
        if name not in _SHAPES:
            self.ignored.append(f"{name[:40]!r} in {place} (no such setting)")
            return False
        kind, shape = _SHAPES[name]
        if type(value) is kind and _holds_only_text(value):
            return True
        report = self._stop_signals if name == "signals" else self.problems.append
        report(f"{name} in {place} must be {shape}")
        return False


def _holds_only_text(value: object) -> bool:
    if isinstance(value, dict):
        return all(k in _CUE_LABELS and isinstance(v, list) and _holds_only_text(v) for k, v in value.items())
    return not isinstance(value, list) or all(isinstance(item, str) for item in value)
