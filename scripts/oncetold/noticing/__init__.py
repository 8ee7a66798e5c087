"""Guesses what a prompt is. A match is a hint: the agent judges and the user decides."""
