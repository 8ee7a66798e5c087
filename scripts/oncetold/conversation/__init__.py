"""What goes on in a session, in terms that belong to no client."""
