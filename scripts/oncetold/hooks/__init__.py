"""A handler for each event of the client. Standard library only, and as little of it as will do."""
