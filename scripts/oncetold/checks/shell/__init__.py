"""Shell scripts as agents write them: what would run, and whether a script is one plain call."""
