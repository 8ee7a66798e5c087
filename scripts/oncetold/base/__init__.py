"""Errors, paths, files and text: what every other layer stands on."""
