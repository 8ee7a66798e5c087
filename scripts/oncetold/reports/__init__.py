"""What the stores add up to: counts, health, and what an agent should read before it works."""
