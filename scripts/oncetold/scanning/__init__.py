"""Finding corrections: in a prompt as it is typed, and in past sessions."""
