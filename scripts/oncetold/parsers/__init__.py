"""Text in, structure out: lesson files, shell commands, transcripts."""
