"""The ways in: hooks, commands, installing and the report."""
