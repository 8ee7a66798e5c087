"""Text for files and terminals. Needs the libraries, so no hook imports it."""
