"""Draft in, changes out. Nothing here writes."""
