"""Each kind of proposal is a function from a draft to changes, and writes nothing."""
