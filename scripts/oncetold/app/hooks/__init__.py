"""A handler for each event of a client. Hooks use the standard library alone."""
