"""Finding the lessons that matter now, at a cost that does not grow with the library."""
