"""The public names of a source tree. To freeze a release's: python3 tests/support/public_names.py > FILE"""

import ast
from pathlib import Path


def parameters_of(function):
    """In order. `=` marks one with a default, and `*` stands before those that go by keyword only."""
    args = function.args
    positional = [*args.posonlyargs, *args.args]
    first_optional = len(positional) - len(args.defaults)
    names = [arg.arg + "=" * (at >= first_optional) for at, arg in enumerate(positional)]
    if args.vararg or args.kwonlyargs:
        names.append("*" + (args.vararg.arg if args.vararg else ""))
    names += [arg.arg + "=" * (default is not None) for arg, default in zip(args.kwonlyargs, args.kw_defaults)]
    return names + ([f"**{args.kwarg.arg}"] if args.kwarg else [])


def names_in(body, prefix=""):
    for node in body:
        if isinstance(node, ast.FunctionDef) and (node.name == "__init__" or not node.name.startswith("_")):
            signature = "" if node.decorator_list else f"({' '.join(parameters_of(node))})"
            yield prefix + node.name + signature
        elif isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
            yield prefix + node.name
            yield from names_in(node.body, f"{node.name}.")
        elif isinstance(node, (ast.Assign, ast.AnnAssign)):
            for name in assigned_by(node):
                if name == "__all__":
                    yield from ast.literal_eval(node.value)
                elif not name.startswith("_") and name != "TYPE_CHECKING":
                    yield prefix + name


def assigned_by(node):
    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    return [part.id for target in targets for part in ast.walk(target) if isinstance(part, ast.Name)]


def lines_for(source):
    for path in sorted(source.glob("oncetold/**/*.py")):
        module = ".".join(path.relative_to(source).with_suffix("").parts).removesuffix(".__init__")
        names = names_in(ast.parse(path.read_text(encoding="utf-8")).body)
        yield f"{module}: {', '.join(names)}".rstrip()


if __name__ == "__main__":
    print("\n".join(lines_for(Path(__file__).resolve().parents[2] / "scripts")))
