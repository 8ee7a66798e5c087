import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncetold.checks.shell.plain import literal, plain_powershell_call
from support.tools import pwsh

PLAIN = {
    "oncetold list --json": (["oncetold", "list", "--json"], None),
    "oncetold note 'it''s $(x); a | b'": (["oncetold", "note", "it's $(x); a | b"], None),
    "oncetold note 'it’’s'": (["oncetold", "note", "it’s"], None),
    'oncetold note "it\'s; fine"': (["oncetold", "note", "it's; fine"], None),
    "& 'C:\\A B\\oncetold' stats\n": (["C:\\A B\\oncetold", "stats"], None),
    "'{}' | oncetold propose": (["oncetold", "propose"], "{}"),
    '@\'\n{"a": "$x `n it\'s"}\n\'@ | oncetold propose': (["oncetold", "propose"], '{"a": "$x `n it\'s"}'),
    "@' \r\n{\r\n '@\r\n'@|oncetold propose\r\n": (["oncetold", "propose"], "{\n '@"),
}
NOT_PLAIN = [
    *("", "& ", "'oncetold' list", "oncetold list; rm x", "oncetold list\nrm x", "oncetold list\rrm x"),
    *("oncetold list | iex", "oncetold list > x", "oncetold list && rm x", "oncetold list &", "oncetold list # x"),
    *("oncetold note $x", "oncetold note (rm x)", "oncetold note @x", "oncetold note {x}", "oncetold note a,b"),
    *('oncetold note "$(rm x)"', 'oncetold note "a`"', 'oncetold note "a”; rm x; “b"', "oncetold note --% x"),
    *("oncetold note 'a’; rm x; ‘b'", "oncetold note 'a'b", "oncetold note 'open", "oncetold note a`\nb"),
    *("$x = oncetold list", "cat x | oncetold propose", '@"\n$(rm x)\n"@ | oncetold propose'),
    *("@'\n{}\n'@; rm x | oncetold propose", "@'\n{}\n'@ | oncetold propose\nrm x", "@'{}\n'@ | oncetold propose"),
    *("@'\n’@; rm x; @'\n'@ | oncetold propose", "@'\na\r'@; rm x; @'\n'@ | oncetold propose"),
]
# For each script, the value of every element of its one pipeline, as PowerShell's own parser has it.
READ_WITH_POWERSHELL = """
[Console]::In.ReadToEnd() | ConvertFrom-Json | ForEach-Object {
    $tree = [Management.Automation.Language.Parser]::ParseInput($_, [ref]$null, [ref]$null)
    $parts = $tree.EndBlock.Statements.PipelineElements | ForEach-Object { $_.Expression; $_.CommandElements }
    ConvertTo-Json -Compress -EscapeHandling EscapeNonAscii @($parts | Where-Object { $_ } | ForEach-Object Value)
}
"""


@pytest.mark.parametrize("script", PLAIN)
def test_a_plain_call_is_read(script):
    assert plain_powershell_call(script) == PLAIN[script]


@pytest.mark.parametrize("script", NOT_PLAIN)
def test_anything_else_is_refused(script):
    assert plain_powershell_call(script) is None


@given(st.text("ab '\"‘’‚‛“”$`@|;\n\\"))
def test_a_literal_reads_back_as_its_text(text):
    assert plain_powershell_call(f"{literal(text)} | a {literal(text)}") == (["a", text], text)


@pytest.mark.extended
def test_powershell_reads_the_plain_calls_alike(world):
    scripts = [script.replace("\r\n", "\n") for script in PLAIN]
    command = [pwsh(), "-NoProfile", "-Command", READ_WITH_POWERSHELL]
    printed = subprocess.check_output(command, input=json.dumps(scripts), text=True, env=world.env)
    expected = [[piped, *words] if piped else words for words, piped in PLAIN.values()]
    assert [json.loads(line) for line in printed.splitlines()] == expected
