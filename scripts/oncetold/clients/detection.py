# moved
from typing import Any

from oncetold.clients import claude, protocol
from oncetold.clients.protocol import client_named as client_named
from oncetold.clients.protocol import current_session_id as current_session_id


def current_client() -> Any:
    """Until no caller compares it with the module."""
    client = protocol.current_client()
    return claude if client.KEY == "claude" else client
