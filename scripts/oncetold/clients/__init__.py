"""The agent clients. Nothing outside this package reads or writes a client's JSON."""
