"""The `oncetold` command."""
