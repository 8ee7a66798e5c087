"""How a tool call and its failure are told from others. The hooks and the scan must agree on this."""

from __future__ import annotations

from oncetold.base.fastjson import mapping, string


def described(tool: object, tool_input: object) -> str:
    given = mapping(tool_input)
    return f"{string(tool)} {string(given.get('command') or given.get('file_path'))}".strip()


def failure_shape(error: str) -> str:
    """The end of the message, without the exit code and other numbers."""
    message = error.partition("\n")[2] if error.startswith("Exit code") else error
    return "".join([char for char in message[-600:] if not char.isdigit()]).strip()
