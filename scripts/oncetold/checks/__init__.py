"""What a check is, and whether an action breaks it."""
