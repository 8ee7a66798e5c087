"""Two clones of one project, and lessons saved as release 0.2.0 saved them."""

from unittest import mock

from oncetold.lessons import merging
from support.world import World


def clone_of(world, folder):
    world.commit()
    other = World(folder)
    other.git("pull", "-q", world.project, "main")
    return other


def hosted_merge(ours, theirs):
    """Whether they merge with no driver and no attributes."""
    ours.commit()
    theirs.commit()
    ours.write(".git/info/attributes", "* !merge\n")
    return ours.git("pull", "--no-rebase", "--no-edit", theirs.project, "main", check=False).returncode == 0


def as_in_0_2():
    """Inside `with`, a new lesson goes at the end and gets the next number, so two branches clash."""
    return mock.patch.multiple(merging, _ending=_next_number, neighbour_for=lambda *_: merging.END, PLACES=0)


def _next_number(attempt, _words):
    return f"{attempt + 1:03}"
