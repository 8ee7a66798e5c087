"""Where things are kept: lessons and their history in git, everything else on this machine."""
