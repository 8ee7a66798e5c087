"""Past sessions, as each client stores them."""
