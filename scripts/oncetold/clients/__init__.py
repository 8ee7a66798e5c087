"""The agent clients, a module each. Nothing outside this folder reads or writes a client's JSON."""

from __future__ import annotations

from oncetold.clients import claude

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncetold.base.fastjson import Row
    from oncetold.clients.protocol import Client


def client_of(payload: Row) -> Client:
    """The client that sent this to a hook."""
    return claude


def current_client() -> Client:
    """The client in whose shell a command runs. A person's own terminal counts as Claude Code."""
    return claude
