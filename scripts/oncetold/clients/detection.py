# moved
from oncetold.clients.protocol import current_client as current_client
from oncetold.clients.protocol import current_session_id as current_session_id
