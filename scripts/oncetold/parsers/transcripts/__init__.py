"""Reads Claude Code's transcripts and pasted conversations, a line at a time. The format is internal to the client,
so any field may be missing or of another type."""
