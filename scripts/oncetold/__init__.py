"""Correct Claude Code once."""

__version__ = "0.3.0"
