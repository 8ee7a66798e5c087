"""The one way to change anything that guides the agent: stage, ask, apply."""
