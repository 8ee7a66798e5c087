"""Finds what past sessions can teach: corrections that no hook saw, and files that the user changed afterwards."""
