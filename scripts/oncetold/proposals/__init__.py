"""From a draft to a question, and from a person's yes to changed files."""
