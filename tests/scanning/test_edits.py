import pytest

from oncetold.scanning.formatting import wording_of


@pytest.fixture
def wrote(world, transcript):
    def write(name, text, **fields):
        return transcript().tool("Write", {"file_path": str(world.write(name, text)), "content": text}, **fields)

    return write


def changed(output):
    return [line for line in output.splitlines() if line[:1] in ("+", "-") and line[:3] not in ("+++", "---")]


def test_the_users_change_is_shown_and_nothing_is_stored(world, wrote):
    lines, path = wrote("app.py", "a = 1\nb = 1\nc = 1\n"), str(world.project / "app.py")
    lines.tool("Edit", {"file_path": path, "old_string": "1", "new_string": "2", "replace_all": True})
    lines.tool("MultiEdit", {"file_path": path, "edits": [{"old_string": "a = 2", "new_string": "a = 3"}]})
    lines.tool("Edit", {"file_path": path, "old_string": "b = 2", "new_string": "b = 9"}, is_error=True)
    world.write("app.py", "a = 3\nb = 2\ncount = 2\n")
    before = world.everything_written()
    assert changed(world.out("edits")) == ["-c = 2", "+count = 2"]
    assert world.everything_written() == before


def test_the_latest_write_of_any_session_is_the_agents_version(world, transcript):
    for day, text in (("05", "new\n"), ("01", "old\n")):
        lines = transcript()
        lines.at = f"2026-03-{day}T09:00:00.000Z"
        lines.tool("Write", {"file_path": str(world.write("a.txt", "mine\n")), "content": text})
    assert changed(world.out("edits")) == ["-new", "+mine"]


def test_a_change_made_in_the_dialog_is_the_users(world, wrote):
    wrote("a.txt", "proposed\n", toolUseResult={"content": "amended\n", "userModified": True})
    world.write("a.txt", "amended\n")
    assert changed(world.out("edits")) == ["-proposed", "+amended"]


@pytest.mark.parametrize("saved", [b"one\r\ntwo\r\n", b"one \ntwo", "one\ntwo\n".encode("utf-16")])
def test_line_ends_and_encodings_are_no_change(world, wrote, saved):
    wrote("a.txt", "one\ntwo\n")
    world.write("a.txt", saved)
    assert world.out("edits").startswith("No edits: nothing has changed")


def test_files_outside_the_project_are_left_alone(world, wrote):
    wrote("../outside.txt", "theirs\n")
    world.write("../outside.txt", "changed\n")
    assert "do not show the agent writing" in world.out("edits")
    assert "inside the project" in world.refused("edits", "../outside.txt")
    assert "no file" in world.refused("edits", "missing.txt")


def test_output_is_masked_and_capped_and_can_be_narrowed(world, wrote):
    token = "ghp_" + "k3Zq8Lw1Xv7Tb5Rn2Yc9Hd4Fj6Gm0PsAeUiO"
    for number in range(12):
        wrote(f"{number}.txt", "start\n")
        world.write(f"{number}.txt", f"key {token}\n" + "a longer line of text\n" * 900)
    output = world.out("edits")
    assert token not in output
    assert "+key [CREDENTIAL]" in output
    assert len(output) < 20_000
    assert "4 more files left out" in output
    assert world.out("edits", "3.txt").count("(now)") == 1


def test_a_deleted_file_and_one_that_cannot_be_rebuilt_are_named(world, wrote):
    lines = wrote("gone.txt", "text\n")
    (world.project / "gone.txt").unlink()
    lines.tool("Edit", {"file_path": str(world.write("b.txt", "mine\n")), "old_string": "x", "new_string": "its"})
    output = world.out("edits")
    assert "gone.txt has been deleted" in output
    assert "b.txt may have changed" in output


@pytest.mark.parametrize(
    ("name", "left", "now"),
    [
        ("a.md", "Sales rose 5%.", "Sales rose -5%."),
        ("a.md", "Keep it > 5.", "Keep it = 5."),
        ("a.md", "# Plan", "## Plan"),
        ("a.md", "a part", "apart"),
        ("a.md", "Run `rm -rf ./ build`.", "Run `rm -rf ./build`."),
        ("a.md", "```\nif a:\n    b()\n```", "```\nif a:\nb()\n```"),
        ("a.py", "x = (a + b) * c", "x = a + b * c"),
        ("a.py", "if a:\n    b()\n    c()", "if a:\n    b()\nc()"),
        ("a.py", "x = (a,)", "x = (a)"),
        ("a.py", "x = f()", "x = f"),
        ("a.py", "x = 'a b'", "x = 'a  b'"),
        ("a.py", "x = '1'", "x = 1"),
        ("a.md", "One.\n\nTwo.", "One. Two."),
        ("a.md", "- a\n  - b", "- a\n- b"),
        ("a.md", "Run:\n\n    if a:\n        b()", "Run:\n\n    if a:\n    b()"),
        ("a.md", "---\na:\n  b: 1\n---\nText.", "---\na:\nb: 1\n---\nText."),
        ("a.md", "Sort by _id.", "Sort by *id."),
        ("a.py", "x = table[1,]", "x = table[1]"),
        ("a.py", "# not able", "# notable"),
        ("a.css", "a .b {}", "a.b {}"),
        ("a.css", "a :hover {}", "a:hover {}"),
        ("a.js", "x = i++ + j", "x = i + ++j"),
        ("a.c", "x = a & &b;", "x = a && b;"),
        ("a.js", "f(a, b)", "f(ab)"),
        ("a.js", "// f()", "f()"),
        ("a.rs", "fn f() {\n    g();\n}", "fn f() {\n    g()\n}"),
        ("a.sh", 'echo "$a"', "echo '$a'"),
        ("a.yml", "a:\n  b: 1", "a:\nb: 1"),
        ("a.csv", "1,,2", "1,2,"),
    ],
)
def test_a_small_change_of_meaning_is_shown(world, wrote, name, left, now):
    wrote(name, left)
    world.write(name, now)
    assert changed(world.out("edits"))


@pytest.mark.parametrize(
    ("name", "left", "formatted"),
    [
        (
            "a.py",
            "if a:\n\tx = f('it\\'s',1)+g #why",
            'if a:\n\n    x = (\n        f(\n"it\'s", 1,\n) + g\n    )  # why\n',
        ),
        ("a.py", "from a import b, c", "from a import (\n    b,\n    c,\n)\n"),
        ("a.tsx", "const f = x => {return <A b='c'/>}", 'const f = (x) => {\n  return (\n    <A b="c" />\n  );\n};\n'),
        ("a.css", "a>b,c{color:#fff;content:'x'}", 'a > b,\nc {\n  color: #fff;\n  content: "x";\n}\n'),
        ("a.md", "# A\nSome _long\ntext_:\n* b\n    * `c` d", "# A\n\nSome *long text*:\n\n- b\n  - `c`\n    d\n"),
        ("a.json", '{"a":[1,2]}', '{\n  "a": [1, 2]\n}\n'),
        ("a.md", "* __one__ a*b\n|a|b|\n|-|-|", "- **one** a\\*b\n\n| a | b |\n| ---- | --- |\n"),
    ],
)
def test_a_formatters_work_is_no_change(name, left, formatted):
    assert wording_of(name, left) == wording_of(name, formatted)
