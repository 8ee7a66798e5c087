"""Replaces secrets and private names with placeholders."""
