"""Lessons and rules: their files, counts, recall and sharing."""
