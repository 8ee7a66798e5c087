"""What oncetold tells about its own work: the page, stats, the changelog and the stores' health."""
