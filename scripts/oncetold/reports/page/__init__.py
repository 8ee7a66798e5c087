"""The page that `oncetold report` writes: who may see what, the facts, and their HTML."""
