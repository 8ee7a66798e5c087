"""The allow-list that lifts a permission prompt."""

import shutil
import subprocess

import pytest

from oncetold.checks.shell.plain import plain_call

BODY = """{"quote": "it's $(a) `b` ; c | d > e \\\\", "x": "EOF"}"""

PLAIN = [
    ("tool", ["tool"]),
    ("\n  tool \t list --json \n\n", ["tool", "list", "--json"]),
    ("./bin/tool.exe --key=a.b:c,d @e +1 50%", ["./bin/tool.exe", "--key=a.b:c,d", "@e", "+1", "50%"]),
    ("'Café Notes/tool' café", ["Café Notes/tool", "café"]),
    ("tool '$(a) `b` ; * ~ \\' ''", ["tool", "$(a) `b` ; * ~ \\", ""]),
    ('tool "it\'s (a; b) # * ~ !"', ["tool", "it's (a; b) # * ~ !"]),
    ('tool "\\$5 \\`a\\` \\" \\\\ \\n"', ["tool", '$5 `a` " \\ \\n']),
    ("tool 'it'\\''s' a\\ b --c='d e'", ["tool", "it's", "a b", "--c=d e"]),
    ("tool 'two\nlines'", ["tool", "two\nlines"]),
    ("tool \\\n  --json", ["tool", "--json"]),
    (f"tool --json <<'EOF'\n{BODY}\nEOF", ["tool", "--json"]),
    (f'tool << "END_1"\n{BODY}\nEND_1\n \n', ["tool"]),
    (f"tool<<\\EOF --json\n{BODY}\nEOF\n", ["tool", "--json"]),
    ("tool <<-'EOF'\n\t{}\n\tEOF", ["tool"]),
    ("tool <<'EOF'\nEOF", ["tool"]),
    ("tool <<'EOF'\n EOF\nEOF \n\tEOF\nEOF)\nEOF\r\nother\nEOF", ["tool"]),
    ("tool <<'EOF'\nends in a backslash \\\nEOF", ["tool"]),
    ('tool --json <<< \'{"a": "$b"}\'', ["tool", "--json"]),
    ('tool <<<"text" --json', ["tool", "--json"]),
]

NOT_PLAIN = {
    "nothing": ["", " \n", "''", "<<< a"],
    "chains": ["tool; a", "tool;", "tool && a", "tool || a", "tool | a", "tool &", "tool\na", "tool\ra", "(tool)"],
    "expansions": ["tool $a", "tool $(a)", "tool `a`", 'tool "$a"', 'tool "`a`"', 'tool "\\\\$a"', "tool $'a'"],
    "globs and marks": ["tool *", "tool a?", "tool [a]", "tool {a,b}", "tool ~", "tool a=~", "tool !a", "tool # a"],
    "zsh": ["tool =ls", "tool ''=ls", "tool a==ls", "tool ^a", "tool a#", "tool 'a''b'", "tool <1-2>", "noglob tool"],
    "prefixes": ["A=1 tool", "A+=1 tool", "A='b c' tool", "! tool", "time tool", "coproc tool", "%1"],
    "redirects": ["tool > a", "tool >> a", "tool < a", "tool 2>&1", "tool <(a)", "tool <> a", "tool <&3"],
    "broken quotes": ["tool 'a", 'tool "a', "tool \\", "tool a\\\nb", 'tool "a\\"'],
    "odd characters": ["tool a\0", "tool '\x1b[2J'", "tool\u00a0a", "tool\x0ba", "tool <<'EOF'\nE\0OF\na\nEOF"],
    "here-strings": ["tool <<<", "tool <<< $a", 'tool <<< "$(a)"', "tool <<< a <<< b", "tool 3<<< a", "tool <<< a; b"],
    "delimiters": [
        "tool <<EOF\n{}\nEOF",
        "tool <<''\n\n",
        "tool <<'E'OF\nEOF\na\nE",
        "tool <<'EOF''X'\nEOFX\na\nEOF",
        "tool <<$'EOF'\nEOF",
        "tool 3<<'EOF'\nEOF",
        "tool <<'A' <<'B'\nA\nB",
        "tool <<'EOF' | a\nEOF",
        "tool <<'EOF' > a\nEOF",
        "tool <<'EOF'; a\nEOF",
        "tool <<'EOF' $(a)\nEOF",
        "tool <<'EOF'\r\nEOF\r\n",
    ],
    "terminators": [
        "tool <<'EOF'",
        "tool <<'EOF'\n{}",
        "tool <<'EOF'\n{}\n EOF",
        "tool <<'EOF'\n{}\nEOF\na",
        "tool <<'EOF'\n{}\nEOF\n\r",
        "tool <<'EOF'\nEOF\na\nEOF",
        "tool <<'EOF'\n\\\nEOF\na\nEOF",
        "tool <<-'EOF'\n\tEOF\na\nEOF",
        "tool <<'EOF'\nE\x01OF\na\nEOF",
    ],
}


@pytest.mark.parametrize(("script", "words"), PLAIN)
def test_a_plain_call_gives_its_words(script, words):
    assert plain_call(script) == words


@pytest.mark.parametrize("script", [script for scripts in NOT_PLAIN.values() for script in scripts])
def test_anything_else_is_refused(script):
    assert plain_call(script) is None


@pytest.mark.parametrize("shell", [name for name in ("bash", "zsh") if shutil.which(name)])
@pytest.mark.parametrize(("script", "words"), [row for row in PLAIN if row[1][0] == "tool"])
def test_the_shell_makes_that_one_call_and_no_other(shell, script, words, tmp_path):
    stub = "tool() { printf '%s\\0' tool \"$@\"; }\n"
    env = {"PATH": str(tmp_path), "HOME": str(tmp_path)}
    command = [shutil.which(shell), "-c", stub + script]
    result = subprocess.run(command, cwd=tmp_path, env=env, input=b"", capture_output=True)
    assert (result.stdout.decode().split("\0")[:-1], result.stderr) == (words, b"")
