"""Values that a script gives its own variables, so that `PM=npm; $PM install` can be read."""

from __future__ import annotations

UNKNOWN = ""


class Variables:
    def __init__(self) -> None:
        self._values: dict[str, str] = {}
        self._assigned: list[str] = []

    def get(self, name: str, never_assigned: str = UNKNOWN) -> str:
        return self._values.get(name, never_assigned)

    def assign(self, name: str, value: str) -> None:
        self._values[name] = value
        self._assigned.append(name)

    def mark(self) -> int:
        return len(self._assigned)

    def forget_since(self, mark: int) -> None:
        """After a branch or a subshell, whose assignments may or may not hold."""
        for name in self._assigned[mark:]:
            self._values[name] = UNKNOWN
        del self._assigned[mark:]
