"""Correct Claude Code once."""

__version__ = "0.1.0"
