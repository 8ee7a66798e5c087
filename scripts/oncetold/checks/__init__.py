"""What a guard can say, how that is stored, and the one judge of it."""
