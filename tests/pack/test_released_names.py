"""A program written against a release keeps working. The lists are frozen: add a file, never change one."""

import importlib
import inspect
from pathlib import Path

import pytest

LISTS = sorted((Path(__file__).parent / "fixtures").glob("names-*.txt"))
MODULES = [line.partition(":")[::2] for path in LISTS for line in path.read_text().splitlines()]


def find(module, dotted):
    owner, _, name = dotted.rpartition(".")
    holder = getattr(module, owner) if owner else module
    declared = [field for kind in getattr(holder, "__mro__", ()) for field in getattr(kind, "__annotations__", ())]
    return None if name in declared else getattr(holder, name)


def assert_takes(function, released):
    """Both the shortest and the longest call that the release allowed must still bind, each argument to its name."""
    star = next((at for at, name in enumerate(released) if name.startswith("*")), len(released))
    positional = released[:star]
    keywords = [name for name in released[star:] if not name.startswith("*")]
    signature = inspect.signature(function)
    required = [name for name in positional if not name.endswith("=")]
    signature.bind(*required, **{name: name for name in keywords if not name.endswith("=")})
    names = [name.rstrip("=") for name in positional]
    bound = signature.bind(*names, **{name.rstrip("="): name.rstrip("=") for name in keywords})
    assert list(bound.arguments) == list(bound.arguments.values())


@pytest.mark.parametrize(("module_name", "names"), MODULES, ids=[name for name, _ in MODULES])
def test_a_released_module_keeps_its_names_and_signatures(module_name, names):
    module = importlib.import_module(module_name)
    for item in filter(None, names.strip().split(", ")):
        name, is_a_function, parameters = item.rstrip(")").partition("(")
        found = find(module, name)
        if is_a_function:
            assert_takes(found, parameters.split())
    assert module.__name__ == module_name
