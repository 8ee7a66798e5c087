"""A diff, for a person at a terminal. Stored text is never read as markup."""

from __future__ import annotations

from rich.console import Console
from rich.text import Text

_DIFF_STYLES = (("+++", "bold"), ("---", "bold"), ("+", "green"), ("-", "red"), ("@@", "cyan"))


def print_diff(title: str, diff: str, closing: str) -> None:
    console = Console(soft_wrap=True)
    console.print(Text(f"\n{title}", style="bold"))
    for line in diff.splitlines():
        style = next((style for lead, style in _DIFF_STYLES if line.startswith(lead)), "")
        console.print(Text(line, style=style))
    console.print(Text(closing, style="yellow"))
