"""Correct Claude Code once."""

__version__ = "0.2.0"
