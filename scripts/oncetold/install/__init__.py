"""Getting the pack, its launcher and its libraries onto a machine."""
