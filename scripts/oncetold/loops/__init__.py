"""Feedback loops of recurring processes, and records of multi-agent runs."""
