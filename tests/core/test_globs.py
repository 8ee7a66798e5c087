import random
import shutil
import subprocess

import pytest

from oncetold.core.globs import is_too_wide, matches

# A pattern, the paths that it covers, and paths that it does not.
TABLE = [
    ("gen", ["gen", "gen/a.ts", "web/gen/a/b.ts"], ["generated/a", "regen", "gen.ts", "Gen", ""]),
    ("gen/", ["gen/a.ts", "web/gen/a/b.ts"], ["gen", "web/gen", "generated/a"]),
    ("/gen", ["gen", "gen/a"], ["web/gen/a"]),
    ("./gen/", ["gen/a"], ["web/gen/a"]),
    ("web/gen", ["web/gen", "web/gen/a"], ["app/web/gen/a", "web/gens"]),
    ("*.lock", ["uv.lock", "a/b/uv.lock", ".lock", "a.lock/b"], ["uv.lock.bak", "lock"]),
    (".env*", [".env", "web/.env.local"], ["a.env"]),
    ("src/*.py", ["src/a.py"], ["src/a/b.py", "lib/src/a.py"]),
    ("src/*", ["src/a", "src/a/b"], ["src", "srcs/a"]),
    ("src/**", ["src/a", "src/a/b"], ["src", "lib/src/a"]),
    ("src/**/*.py", ["src/a.py", "src/a/b/c.py"], ["src/a.pyc", "srca.py", "lib/src/a.py"]),
    ("**/gen/*.ts", ["gen/a.ts", "a/b/gen/a.ts"], ["regen/a.ts", "gen/a/b.ts"]),
    ("a**b", ["ab", "axb"], ["a/b"]),
    ("**", ["a", "a/b"], [""]),
    ("./", ["a", "a/b"], [""]),
    ("", [], ["a", "a/b", ""]),
    ("a?c", ["abc", "aéc"], ["ac", "a/c", "abbc"]),
    ("v[0-9a].md", ["v1.md", "va.md"], ["vb.md", "v10.md", "v-.md"]),
    ("a[!0-9]b", ["axb"], ["a1b", "a/b"]),
    ("[]-]", ["]", "-"], ["a"]),
    ("app/[id]/page.tsx", ["app/[id]/page.tsx"], ["app/id/page.tsx"]),
    ("*.{js,ts{,x}}", ["a.js", "b/a.ts", "a.tsx"], ["a.jsx", "a."]),
    ("{*.lock,gen/**,dist/}", ["a/uv.lock", "gen/a", "web/dist/a"], ["web/gen/a", "dist"]),
    ("{web,api}/gen", ["web/gen/a", "api/gen"], ["app/web/gen"]),
    ("{{name}}/a,b", ["{{name}}/a,b"], ["name/a"]),
    ("{a,{{name}}}/[z-a]", ["{{name}}/[z-a]"], ["a/b"]),
    ("a[b{c,d", ["a[b{c,d"], ["ab", "d"]),
    ("\\*\\[a]\\{b,c}\\", ["*[a]{b,c}\\"], ["xab"]),
    ("Café Notes/", ["Café Notes/a b.md", "Cafe\u0301 Notes/a"], ["Cafe Notes/a"]),
]


@pytest.mark.parametrize(("pattern", "covered", "spared"), TABLE, ids=[row[0] for row in TABLE])
def test_what_a_pattern_covers(pattern, covered, spared):
    assert [path for path in covered + spared if matches(pattern, path)] == covered


@pytest.mark.parametrize(
    ("pattern", "path"),
    [
        ("*a" * 200, "a" * 400),
        ("**/a/" * 200 + "a", "a/" * 400 + "a"),
    ],
    ids=["stars", "folders"],
)
def test_patterns_that_would_stall_a_backtracking_matcher(pattern, path):
    assert matches(pattern, path)
    assert not matches(pattern + "z", path)


@pytest.mark.parametrize("pattern", ["{a,aa}" * 200, "{b," * 5000 + "a" + "}" * 5000], ids=["in a row", "nested"])
def test_braces_that_spell_out_too_many_patterns_are_given_up(pattern):
    assert is_too_wide(pattern)
    assert not matches(pattern, "z")


def test_the_braces_of_a_large_monorepo_are_spelled_out():
    assert not is_too_wide("{apps,libs,packages,tools}/*/{src,test,e2e}/**/*.{spec,test}.{js,jsx,ts,tsx,mjs,cjs}")


def test_random_patterns_cover_what_git_would_ignore(tmp_path):
    def git(*arguments, stdin=""):
        env = {"HOME": str(tmp_path), "GIT_CONFIG_NOSYSTEM": "1"}
        command = [shutil.which("git"), *arguments]
        return subprocess.run(command, cwd=tmp_path, env=env, input=stdin, capture_output=True, text=True).stdout

    rng = random.Random(4)
    git("init")
    paths = sorted({"/".join(rng.choices(["a", "b", "ab", "ba.c"], k=rng.randint(1, 4))) for _ in range(150)})
    for _ in range(100):
        names = rng.choices(["a", "b", "*", "**", "a*", "*.c", "?", "?b", "[a-b]", "[!a]*"], k=rng.randint(1, 3))
        pattern = rng.choice(["", "/"]) + "/".join(names) + rng.choice(["", "/"])
        (tmp_path / ".gitignore").write_text(pattern)
        ignored = git("check-ignore", "--stdin", stdin="\n".join(paths)).split()
        assert [path for path in paths if matches(pattern, path)] == ignored, pattern
