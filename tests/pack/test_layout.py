"""The rules that hold the tree together."""

import ast
import graphlib
import json
import re

import frontmatter
import pytest

from oncetold import __version__
from oncetold.app.hooks.dispatch import HANDLERS
from oncetold.app.install.libraries import REQUIREMENTS
from support.world import REPO

PACKAGE = REPO / "scripts" / "oncetold"
# A package may import those before it.
ORDER = ["core", "masking", "clients", "checks", "lessons", "scanning", "proposals", "loops", "app", "launch"]


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            folder = PACKAGE.parent.joinpath(*node.module.split("."))
            for alias in node.names:
                yield f"{node.module}.{alias.name}" if (folder / f"{alias.name}.py").exists() else node.module
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_imports_go_one_way():
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        used = {name.split(".")[1] for name in imports_of(path) if name.startswith("oncetold.")}
        assert used <= set(ORDER[: ORDER.index(own) + 1]), path


def test_no_modules_import_each_other():
    graph = {}
    for path in PACKAGE.rglob("*.py"):
        module = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
        graph[module] = set(imports_of(path)) - {module}
    in_order = list(graphlib.TopologicalSorter(graph).static_order())  # raises an error that names any cycle
    assert set(graph) <= set(in_order)


def test_the_manifests_agree_with_the_code():
    assert json.loads((REPO / ".claude-plugin" / "plugin.json").read_text())["version"] == __version__
    assert set(json.loads((REPO / "hooks" / "hooks.json").read_text())["hooks"]) == set(HANDLERS)
    assert all(f'"{wanted}' in (REPO / "pyproject.toml").read_text() for wanted in REQUIREMENTS.values())


@pytest.mark.parametrize("name", ["closed-loop", "loops-save", "self-improvement", "self-iteration"])
def test_a_skill_is_well_formed(name):
    skill = frontmatter.load(REPO / "skills" / name / "SKILL.md")
    assert list(skill.metadata) == ["name", "description"]  # allowed-tools would cost a permission prompt
    assert skill["name"] == name
    assert len(skill["description"]) < 500
    assert (REPO / "skills" / name / "SKILL.md").stat().st_size < 8000  # Codex may cut a longer one


def test_every_reference_is_named_by_a_skill_and_every_link_leads_somewhere():
    skills = "".join(path.read_text(encoding="utf-8") for path in REPO.glob("skills/*/SKILL.md"))
    assert set(re.findall(r"\}/references/([\w.-]+)", skills)) == {path.name for path in REPO.glob("references/*")}
    for page in [REPO / "README.md", *REPO.glob("docs/*.md")]:
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / link).exists(), (page, link)
